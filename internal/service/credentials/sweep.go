package credentials

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// made is a Secret or ServiceAccount of ours.
type made struct {
	kind    string
	cluster client.ObjectKey
	key     client.ObjectKey
}

// sweep deletes all that was made for a request, in any cluster that can be read, but for what is kept.
// Going by the objects' own marks, it also finds what a crash or an outage kept out of the status.
// It reports whether anything was left, and then a wait to come back after unless an event will.
func (r *reconciler) sweep(ctx context.Context, request client.ObjectKey, targets []target, kept ...made) (left bool, again time.Duration, err error) {
	var deletions []func(context.Context) error
	for _, t := range targets {
		kinds := []string{"ServiceAccount"}
		if t.key.Name == "" {
			kinds = append(kinds, "Secret")
		} else if !t.readable(ctx) {
			continue
		}
		for _, kind := range kinds {
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind + "List"))
			if err := t.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
				return true, 0, err
			}
			for i := range list.Items {
				item := &list.Items[i]
				key, uid := client.ObjectKeyFromObject(item), item.UID
				if ownerOf(item) != request || item.DeletionTimestamp != nil || slices.Contains(kept, made{kind, t.key, key}) {
					continue
				}
				deletions = append(deletions, func(ctx context.Context) error {
					object := metadataOf(kind)
					object.Namespace, object.Name = key.Namespace, key.Name
					if err := t.direct.Delete(ctx, object, client.Preconditions{UID: &uid}); client.IgnoreNotFound(err) != nil {
						return fmt.Errorf("deleting %s %s: %w", kind, key, err)
					}
					return nil
				})
			}
		}
	}
	if len(deletions) == 0 {
		r.sweeps.Forget(request)
		r.sweepPacer.Forget(request)
		return false, 0, nil
	}
	if early := r.sweepPacer.Early(request, r.Clock.Now(), retryDelay); early > 0 {
		return true, early, nil
	}
	err, done := r.sweeps.Run(request, "", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		var group errgroup.Group
		for _, deletion := range deletions {
			group.Go(func() error { return deletion(ctx) })
		}
		return group.Wait()
	})
	if !done {
		return true, 0, nil
	}
	r.sweepPacer.Mark(request, r.Clock.Now())
	return true, retryDelay, err
}
