package deployment

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// holdsInterval is how often a deployment that is all but gone looks for hosts that still wait for it.
const holdsInterval = 2 * time.Second

// finalize removes the children and then lets the deployment go. The DPUSets go
// last, because the others need their DPUs to clean up on.
func (v *visit) finalize(ctx context.Context) (reconcile.Result, error) {
	d, before := v.DPUDeployment, v.DeepCopy()
	var result reconcile.Result
	// Deleting with --cascade=orphan takes the owner references off, which must leave the fleet running.
	if controllerutil.ContainsFinalizer(d, metav1.FinalizerOrphanDependents) {
		return result, nil
	}
	if err := v.holdSets(ctx, nil, verdict{}); err != nil {
		return result, err
	}
	v.have = v.have.controlledBy(d)

	err := errors.Join(
		v.unpauseDeleted(ctx),
		remove(ctx, v, svcv1.ConditionDPUServiceChainsReconciled, "DPUServiceChain", v.have.chains, func(c *svcv1.DPUServiceChain) []metav1.Condition { return c.Status.Conditions }),
		remove(ctx, v, svcv1.ConditionDPUServiceInterfacesReconciled, "DPUServiceInterface", v.have.interfaces, func(i *svcv1.DPUServiceInterface) []metav1.Condition { return i.Status.Conditions }),
		remove(ctx, v, svcv1.ConditionDPUServicesReconciled, "DPUService", v.have.services, func(s *svcv1.DPUService) []metav1.Condition { return s.Status.Conditions }),
	)
	if err == nil && len(v.verdicts) == 0 {
		err = remove(ctx, v, svcv1.ConditionDPUSetsReconciled, "DPUSet", v.have.sets, func(s *provisioningv1.DPUSet) []metav1.Condition { return s.Status.Conditions })
	}
	if err == nil && len(v.verdicts) == 0 {
		result.RequeueAfter, err = holdsInterval, v.awaitHolds(ctx)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(v.verdicts) > 0 {
		v.verdicts.write(d, v.Clock.Now())
		return result, client.IgnoreNotFound(kube.UpdateStatus(ctx, v.Client, before, d))
	}
	if err := v.release(ctx, func(client.Object) bool { return false }); err != nil {
		return reconcile.Result{}, err
	}
	controllerutil.RemoveFinalizer(d, svcv1.DPUDeploymentFinalizer)
	return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, v.Client, before, d))
}

func (c children) controlledBy(d *svcv1.DPUDeployment) children {
	return children{controlled(c.services, d), controlled(c.interfaces, d), controlled(c.chains, d), controlled(c.sets, d)}
}

func controlled[T metav1.Object](objects []T, d *svcv1.DPUDeployment) []T {
	return slices.DeleteFunc(objects, func(o T) bool { return !metav1.IsControlledBy(o, d) })
}

// remove deletes objects, and gives a stage a verdict that names them and what each says holds it up.
func remove[T client.Object](ctx context.Context, v *visit, stage, kind string, objects []T, conditions func(T) []metav1.Condition) error {
	left := verdict{reason: svcv1.ReasonAwaitingDeletion}
	for _, object := range objects {
		if err := v.delete(ctx, object); err != nil {
			return err
		}
		cause := kind + " " + object.GetName() + " is being deleted"
		ready := meta.FindStatusCondition(conditions(object), svcv1.ConditionReady)
		if object.GetDeletionTimestamp() != nil && ready != nil && ready.Status == metav1.ConditionFalse && ready.ObservedGeneration == object.GetGeneration() {
			cause += ": " + kube.Unmet(conditions(object), object.GetGeneration(), svcv1.ConditionReady)
		}
		left.causes = append(left.causes, cause)
	}
	if !left.met() {
		v.verdicts[stage] = left
	}
	return nil
}

// awaitHolds keeps the deployment while a host is held for it. With the DPUs gone, only it tells its requestors from others'.
func (v *visit) awaitHolds(ctx context.Context) error {
	var signals provisioningv1.DPUNodeMaintenanceList
	if err := v.Cache.List(ctx, &signals, client.InNamespace(v.inputs.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	left := verdict{reason: svcv1.ReasonAwaitingDeletion}
	for i := range signals.Items {
		if s := &signals.Items[i]; slices.ContainsFunc(s.Spec.Requestor, func(name string) bool { return strings.HasPrefix(name, owner(v.DPUDeployment)+"_") }) {
			left.causes = append(left.causes, "the stop of host "+s.Spec.DPUNodeName+" has not ended")
		}
	}
	if !left.met() {
		v.verdicts[svcv1.ConditionDPUSetsReconciled] = left
	}
	return nil
}
