package workload

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// ApplyUncached is for a few objects in a cluster where an Applier's watches would cost more than a read now and then.
// It applies them in order, unless the last one says that they all have been. It mends no edit and prunes nothing.
func ApplyUncached(ctx context.Context, c client.Client, objects []client.Object) error {
	hash, last := kube.JSONHash(objects), objects[len(objects)-1]
	gvk, err := c.GroupVersionKindFor(last)
	if err != nil {
		return err
	}
	live, err := empty[client.Object](c.Scheme(), gvk)
	if err != nil {
		return err
	}
	if err := client.IgnoreNotFound(c.Get(ctx, client.ObjectKeyFromObject(last), live)); err != nil || live.GetAnnotations()[appliedAnnotation] == hash {
		return err
	}
	for _, object := range objects {
		if gvk, err = c.GroupVersionKindFor(object); err != nil {
			return err
		}
		object.GetObjectKind().SetGroupVersionKind(gvk)
		object.SetAnnotations(kube.Merged(object.GetAnnotations(), map[string]string{appliedAnnotation: hash}))
		body, err := json.Marshal(object)
		if err == nil {
			err = c.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, body), client.ForceOwnership)
		}
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", gvk.Kind, object.GetName(), err)
		}
	}
	return nil
}
