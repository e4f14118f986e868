package kube

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// conflictDelay is a backstop: the watch usually brings the newer object sooner.
const conflictDelay = 200 * time.Millisecond

// Patch writes what changed in the metadata and spec between before and after,
// and nothing if they are equal. It fails with a conflict unless before is the
// current version. On success after holds the server's object, status included.
func Patch(ctx context.Context, c client.Client, before, after client.Object) error {
	if unchanged(before, after) {
		return nil
	}
	return c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// UpdateStatus is Patch for the status. It sends the whole object, which costs
// the API server less than merging a patch into a custom resource does.
func UpdateStatus(ctx context.Context, c client.Client, before, after client.Object) error {
	if unchanged(before, after) {
		return nil
	}
	return c.Status().Update(ctx, after)
}

// unchanged tries the strict comparison first, which is several times quicker and usually enough.
func unchanged(before, after client.Object) bool {
	return reflect.DeepEqual(before, after) || equality.Semantic.DeepEqual(before, after)
}

// Quietly wraps a reconciler so that a conflict, which only means that the
// cache was a step behind, is tried again without being logged as an error.
func Quietly(inner reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := inner.Reconcile(ctx, request)
		if apierrors.IsConflict(err) {
			return reconcile.Result{RequeueAfter: conflictDelay}, nil
		}
		return result, err
	})
}

// Refused reports whether an API server turned a request down in a way that trying again will not change.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
