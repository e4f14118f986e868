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

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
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
				key := client.ObjectKeyFromObject(item)
				if ownerOf(item) != request || item.DeletionTimestamp != nil || slices.Contains(kept, made{kind, t.key, key}) {
					continue
				}
				heir, err := r.heirOf(ctx, request, made{kind, t.key, key})
				if err != nil {
					return true, 0, err
				}
				object := item.DeepCopy()
				object.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
				deletions = append(deletions, func(ctx context.Context) error { return t.giveUp(ctx, object, heir) })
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

// heirOf returns the namespace/name of another request that shares an account, or "".
func (r *reconciler) heirOf(ctx context.Context, request client.ObjectKey, object made) (string, error) {
	var others svcv1.DPUServiceCredentialRequestList
	if err := r.Client.List(ctx, &others, client.InNamespace(request.Namespace), client.MatchingFields{indexByObject: object.key.Name}); err != nil {
		return "", err
	}
	for i := range others.Items {
		other := &others.Items[i]
		wanted := made{"ServiceAccount", keyOf(other, other.Spec.TargetCluster), keyOf(other, &other.Spec.ServiceAccount)}
		if other.Name != request.Name && other.DeletionTimestamp == nil && wanted == object {
			return client.ObjectKeyFromObject(other).String(), nil
		}
	}
	return "", nil
}

// giveUp hands an object to its heir, whose tokens deleting it would revoke, or else deletes it.
func (t target) giveUp(ctx context.Context, object *metav1.PartialObjectMetadata, heir string) error {
	var err error
	if before := object.DeepCopy(); heir == "" {
		err = t.direct.Delete(ctx, before, client.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion})
	} else {
		after := before.DeepCopy()
		after.Annotations[ownerAnnotation] = heir
		err = kube.Patch(ctx, t.direct, before, after)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("giving up %s %s: %w", object.Kind, client.ObjectKeyFromObject(object), err)
	}
	return nil
}
