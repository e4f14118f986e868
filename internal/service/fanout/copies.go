package fanout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func (c *copier[P]) carryOut(ctx context.Context, parent client.ObjectKey, goal intent) (report, error) {
	served, err := c.served(ctx)
	if err != nil {
		return report{}, err
	}
	if goal.wanted != nil {
		return c.apply(ctx, served, parent, goal.wanted)
	}
	var claim string
	var reader client.Reader = c.cluster.Client
	if goal.fault != nil {
		reader = c.cluster.Cache // Other clusters wait for the claim, so it must not wait for writes.
	}
	leaving, err := c.prune(ctx, reader, served, parent, func(_ CopyKind, object client.Object) bool {
		switch {
		case goal.forfeited != nil:
			claim = object.GetAnnotations()[c.kind.Shares.Annotation]
			return !goal.forfeited(claim)
		case goal.onlyStamped != "":
			return object.GetAnnotations()[stampAnnotation] != goal.onlyStamped
		default:
			return goal.fault != nil
		}
	})
	return report{present: leaving != "" || goal.fault != nil, unready: leaving, claim: claim}, err
}

// prune deletes a parent's copies but for those to keep, and describes those that it did not keep.
func (c *copier[P]) prune(ctx context.Context, reader client.Reader, kinds []CopyKind, parent client.ObjectKey, keep func(CopyKind, client.Object) bool) (string, error) {
	var leaving []string
	var errs []error
	for _, kind := range kinds {
		_, list := kind.empty()
		copies, err := Items[client.Object](ctx, reader, list, client.InNamespace(parent.Namespace), client.MatchingLabels(c.kind.Owner.Labels(parent)))
		errs = append(errs, err)
		for _, object := range copies {
			if !keep(kind, object) {
				errs = append(errs, Delete(ctx, c.cluster, Clone(object)))
				leaving = append(leaving, beingDeleted(kind, object))
			}
		}
	}
	return kube.Some(leaving), errors.Join(errs...)
}

func beingDeleted(kind CopyKind, object client.Object) string {
	text := fmt.Sprintf("%s %s is being deleted", KindOf(object), object.GetName())
	if cause := kind.unready(object); cause != "" && object.GetDeletionTimestamp() != nil {
		text += ": " + cause
	}
	return text
}

// apply writes the wanted copy. One under another name goes first, but only once the way is clear.
func (c *copier[P]) apply(ctx context.Context, served []CopyKind, parent client.ObjectKey, wanted client.Object) (report, error) {
	isWanted := func(kind CopyKind) bool { return kind.is(wanted) }
	kind := c.kind.Copies[slices.IndexFunc(c.kind.Copies, isWanted)]
	if !slices.ContainsFunc(served, isWanted) {
		crd, provider := kind.definition()
		return report{failure: fmt.Sprintf("the CRD %s is missing; it comes with %s", crd, provider)}, nil
	}
	current, _ := kind.empty()
	err := c.cluster.Client.Get(ctx, client.ObjectKeyFromObject(wanted), current)
	missing := apierrors.IsNotFound(err)
	if missing {
		current = Clone(wanted)
	} else if err != nil {
		return report{}, err
	}
	before := Clone(current)
	kind.assign(current, wanted)
	if !c.mayTake(parent, before, current) {
		return report{present: true, failure: fmt.Sprintf("%s %s exists and belongs to something else; delete it, or use another name",
			KindOf(current), client.ObjectKeyFromObject(current))}, nil
	}
	if current.GetDeletionTimestamp() != nil {
		return report{present: true, pending: beingDeleted(kind, before)}, nil
	}
	// Two pools with the same addresses must not exist side by side.
	leaving, err := c.prune(ctx, c.cluster.Client, served, parent, func(kind CopyKind, object client.Object) bool {
		return isWanted(kind) && object.GetName() == wanted.GetName()
	})
	if err != nil || leaving != "" {
		return report{present: true, pending: leaving}, err
	}

	SyncMetadata(current, wanted.GetLabels(), wanted.GetAnnotations())
	if missing {
		err = Create(ctx, c.cluster, current)
	} else {
		err = kube.Patch(ctx, c.cluster.Client, before, current)
	}
	return report{present: true, unready: kind.unready(current)}, err
}

// mayTake reports whether overwriting an object loses nobody's work: it is this
// parent's, or was until its labels were taken off, or has the wanted spec anyway.
func (c *copier[P]) mayTake(parent client.ObjectKey, found, respecified client.Object) bool {
	if owner, ok := c.kind.Owner.Of(found.GetLabels()); ok && owner == parent {
		return true
	}
	record := found.GetAnnotations()[provisioningv1.LastAppliedLabelsAnnotation]
	if strings.Contains(record, fmt.Sprintf("%q:%q", c.kind.Owner.NameLabel, parent.Name)) {
		return true
	}
	return found.GetLabels()[c.kind.Owner.NameLabel] == "" && equality.Semantic.DeepEqual(found, respecified)
}
