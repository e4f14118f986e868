package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// Unclaimed selects the objects that are in no stack, and have all of the labels.
func Unclaimed(having ...string) client.MatchingLabelsSelector {
	selector := labels.NewSelector()
	add := func(key string, operator selection.Operator) {
		requirement, err := labels.NewRequirement(key, operator, nil)
		if err != nil {
			panic(err) // The keys are constants.
		}
		selector = selector.Add(*requirement)
	}
	add(StackLabel, selection.DoesNotExist)
	for _, key := range having {
		add(key, selection.Exists)
	}
	return client.MatchingLabelsSelector{Selector: selector}
}

// Adopt makes an object that another operator wrote a member of a set, without changing its content.
// The next Sync then replaces that content, where it would otherwise add to it: a container of
// another name would run beside ours. The object must come from the API server, with its managed fields.
func (a *Applier) Adopt(ctx context.Context, set Set, object client.Object) error {
	adopted, _ := object.DeepCopyObject().(client.Object)
	if err := csaupgrade.UpgradeManagedFields(adopted, authors(object), kube.FieldManager); err != nil {
		return fmt.Errorf("adopting %s: %w", a.describe(object), err)
	}
	adopted.SetLabels(kube.Merged(object.GetLabels(), set.membership(), map[string]string{StackLabel: a.options.Stack}))
	adopted.SetAnnotations(kube.Merged(object.GetAnnotations(), map[string]string{appliedAnnotation: "adopted"}))
	if err := kube.Patch(ctx, a.client, object, adopted); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("adopting %s: %w", a.describe(object), err)
	}
	return nil
}

// authors returns who has written an object's content, as opposed to its status or a label.
func authors(object client.Object) sets.Set[string] {
	names := sets.New[string]()
	for _, entry := range object.GetManagedFields() {
		var fields map[string]json.RawMessage
		if entry.Operation != metav1.ManagedFieldsOperationUpdate || entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		if text, err := entry.FieldsV1.MarshalJSON(); err != nil || json.Unmarshal(text, &fields) != nil {
			continue
		}
		if slices.ContainsFunc([]string{"f:spec", "f:data"}, func(key string) bool { return fields[key] != nil }) {
			names.Insert(entry.Manager)
		}
	}
	return names
}
