package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// obstacle is what a stage waits for. It goes into the status, and a watch ends the wait.
type obstacle struct {
	set     func(kube.Stages, string, string)
	message string
	// unconnected marks the wait for a cluster.
	unconnected bool
}

func (o obstacle) Error() string { return o.message }

func pendingf(format string, args ...any) error {
	return obstacle{kube.Stages.Pending, fmt.Sprintf(format, args...), false}
}

func failuref(format string, args ...any) error {
	return obstacle{kube.Stages.Failure, fmt.Sprintf(format, args...), false}
}

func leavingf(format string, args ...any) error {
	return obstacle{kube.Stages.AwaitingDeletion, fmt.Sprintf(format, args...), false}
}

// report sets a stage from how it ended, and returns an error that calls for another try.
func report(stages kube.Stages, stage string, err error) error {
	known, ok := errors.AsType[obstacle](err)
	switch {
	case ok:
		known.set(stages, stage, known.message)
		return nil
	case err == nil:
		stages.Success(stage)
	case !apierrors.IsConflict(err):
		stages.Error(stage, err.Error())
	}
	return err
}

func (s shared) stages(object client.Object, conditions *[]metav1.Condition, types ...string) kube.Stages {
	return kube.Stages{Conditions: kube.Conditions{List: conditions, Generation: object.GetGeneration(), Now: s.Clock.Now()}, Types: types}
}

// served refuses other namespaces, because plugins know a volume by its name alone.
func (s shared) served(object client.Object) error {
	if object.GetNamespace() != s.Namespace {
		return failuref("storage is served only in namespace %s", s.Namespace)
	}
	return nil
}

func keyOf(ref storagev1.ObjectReference) client.ObjectKey {
	return client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
}

// reach returns the link to a cluster, or an obstacle.
func (s shared) reach(ref storagev1.ObjectReference) (*remote.Cluster, error) {
	if cluster := s.clusters.Get(keyOf(ref)); cluster != nil {
		return cluster, nil
	}
	return nil, obstacle{kube.Stages.Pending, fmt.Sprintf("DPUCluster %s is not connected", keyOf(ref)), true}
}

// reachToClean returns nil for a cluster that no longer exists, since nothing is left in it to clean up.
func (s shared) reachToClean(ctx context.Context, ref storagev1.ObjectReference) (*remote.Cluster, error) {
	if found, err := kube.Find[provisioningv1.DPUCluster](ctx, s.Cache, ref.Namespace, ref.Name); found == nil {
		return nil, err
	}
	return s.reach(ref)
}

func (s shared) setFinalizer(ctx context.Context, object client.Object, name string, edit func(client.Object, string) bool) error {
	before, _ := object.DeepCopyObject().(client.Object)
	edit(object, name)
	return client.IgnoreNotFound(kube.Patch(ctx, s.Client, before, object))
}

// retryAfter turns an error into a steady retry, which is in the status and need not be logged.
func retryAfter(failure, saving error) (reconcile.Result, error) {
	if saving = client.IgnoreNotFound(saving); saving != nil || apierrors.IsConflict(failure) {
		return reconcile.Result{}, errors.Join(failure, saving)
	}
	if failure != nil {
		return reconcile.Result{RequeueAfter: 5 * time.Second}, nil
	}
	return reconcile.Result{}, nil
}

// connecting reports whether a visit failed only because the manager has just started. That is not worth a write.
func (s shared) connecting(err error) bool {
	known, ok := errors.AsType[obstacle](err)
	return ok && known.unconnected && s.Clock.Since(s.started()) < connectGrace
}

// remove deletes an object in a DPU cluster, and returns an obstacle until it is gone.
// It asks the server, since a cache may not have one that was made just before a crash.
func remove[T any, P interface {
	*T
	client.Object
}](ctx context.Context, cluster *remote.Cluster, key client.ObjectKey) error {
	object, err := kube.Find[T, P](ctx, cluster.Direct, key.Namespace, key.Name)
	if object == nil {
		return err
	}
	if object.GetDeletionTimestamp() == nil {
		if err := cluster.Client.Delete(ctx, object); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	kind, _ := cluster.Client.GroupVersionKindFor(object) // It has just been read.
	return leavingf("waiting for %s %s to go from DPUCluster %s", kind.Kind, key.Name, cluster.Key)
}
