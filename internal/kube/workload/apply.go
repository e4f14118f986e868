package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// settled is a version of an object that applying would not change.
type settled struct {
	applied, resourceVersion string
	// content hashes what the last apply left. An admission webhook, or a list
	// entry of someone else's, can keep that different from what was asked for.
	content string
}

// Apply applies one object unless the server has it so already, and returns the
// server's version. An object that is in no set is never deleted.
func (a *Applier) Apply(ctx context.Context, object client.Object) (client.Object, error) {
	gvk, err := a.client.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	wanted, _ := object.DeepCopyObject().(client.Object)
	wanted.GetObjectKind().SetGroupVersionKind(gvk)
	wanted.SetLabels(kube.Merged(wanted.GetLabels(), map[string]string{StackLabel: a.options.Stack}))
	hash := kube.JSONHash(wanted)
	wanted.SetAnnotations(kube.Merged(wanted.GetAnnotations(), map[string]string{appliedAnnotation: hash}))

	live, err := empty[client.Object](a.client.Scheme(), gvk)
	if err != nil {
		return nil, err
	}
	err = a.client.Get(ctx, client.ObjectKeyFromObject(wanted), live)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if err == nil && (live.GetDeletionTimestamp() != nil || a.current(wanted, live, hash)) {
		return live, nil
	}

	if err != nil {
		if err := a.checkFree(ctx, wanted, live); err != nil {
			return nil, err
		}
	}

	fields := contentOf(wanted)
	fields["apiVersion"], fields["kind"] = gvk.ToAPIVersionAndKind()
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	// The answer is decoded over this object, so it must not have the old one's fields.
	if live, err = empty[client.Object](a.client.Scheme(), gvk); err != nil {
		return nil, err
	}
	live.SetNamespace(wanted.GetNamespace())
	live.SetName(wanted.GetName())
	if err := a.client.Patch(ctx, live, client.RawPatch(types.ApplyPatchType, body), client.ForceOwnership); err != nil {
		return nil, fmt.Errorf("applying %s: %w", a.describe(wanted), err)
	}
	a.settle(live, settled{hash, live.GetResourceVersion(), kube.JSONHash(contentOf(live))})
	return live, nil
}

// checkFree refuses a name that someone else's object has. Applying would overwrite that, and pruning delete it.
func (a *Applier) checkFree(ctx context.Context, wanted, existing client.Object) error {
	if !slices.ContainsFunc(a.options.Guarded, func(kind client.Object) bool { return reflect.TypeOf(kind) == reflect.TypeOf(wanted) }) {
		return nil
	}
	if err := a.direct.Get(ctx, client.ObjectKeyFromObject(wanted), existing); err != nil {
		return client.IgnoreNotFound(err)
	}
	if existing.GetAnnotations()[appliedAnnotation] == "" {
		return fmt.Errorf("%s exists and is someone else's; delete it to have it replaced", a.describe(wanted))
	}
	return nil
}

func (a *Applier) current(wanted, live client.Object, hash string) bool {
	a.mu.Lock()
	known := a.settled[live.GetUID()]
	a.mu.Unlock()
	if known.applied == hash && known.resourceVersion == live.GetResourceVersion() {
		return true
	}
	content := contentOf(live)
	now := settled{hash, live.GetResourceVersion(), kube.JSONHash(content)}
	if (known.applied != hash || known.content != now.content) && !contains(content, contentOf(wanted)) {
		return false
	}
	a.settle(live, now)
	return true
}

func (a *Applier) settle(live client.Object, state settled) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.settled[live.GetUID()] = state
}

// contentOf returns an object as JSON would, without what the server keeps changing.
func contentOf(object client.Object) map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		panic(fmt.Sprintf("converting a %T: %v", object, err)) // Every API type converts.
	}
	for _, key := range []string{"apiVersion", "kind", "status"} {
		delete(fields, key)
	}
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		delete(metadata, "resourceVersion")
		delete(metadata, "managedFields")
	}
	return fields
}

// contains reports whether live has all that is wanted. Objects may have more
// fields, since the server fills in defaults. Lists and node selectors may not
// have more entries: one more changes their meaning.
func contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range wanted {
			if !contains(fields[key], value) {
				return false
			}
		}
		selector, selects := wanted["nodeSelector"]
		return !selects || reflect.DeepEqual(fields["nodeSelector"], selector)
	case []any:
		items, _ := live.([]any)
		if len(items) != len(wanted) {
			return false
		}
		for i := range wanted {
			if !contains(items[i], wanted[i]) {
				return false
			}
		}
		return true
	default:
		return live == wanted
	}
}
