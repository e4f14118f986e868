package maintenance

import (
	"context"
	"fmt"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
)

// +kubebuilder:rbac:groups=maintenance.pitcrew.dev,resources=maintenancepolicies/status,verbs=update

// reportInterval spaces out a policy's status, which would otherwise follow every host that comes and goes.
const reportInterval = 3 * time.Second

// policyReconciler writes the admitter's reports into the policies' status.
type policyReconciler struct {
	kube.Env
	admission *admitter
	written   kube.Pacer
}

func setupPolicies(mgr manager.Manager, env kube.Env, admission *admitter) error {
	served := kube.Optional{CRD: nodemaintenance.CRD}
	return builder.ControllerManagedBy(mgr).Named("maintenancepolicy").
		For(&maintenancev1.MaintenancePolicy{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(&admission.reported).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, kube.All(env.Cache, &maintenancev1.MaintenancePolicyList{}), builder.WithPredicates(served.Definition())).
		Complete(kube.Quietly(&policyReconciler{Env: env, admission: admission}))
}

// Reconcile brings a policy's status up to date.
func (r *policyReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	policy, err := kube.Find[maintenancev1.MaintenancePolicy](ctx, r.Client, "", request.Name)
	if err != nil || policy == nil {
		r.written.Forget(request.NamespacedName)
		return reconcile.Result{}, err
	}
	report, ok := r.admission.report(policy)
	if !ok {
		return reconcile.Result{}, nil // The admitter wakes the policy.
	}
	before, now := policy.DeepCopy(), r.Clock.Now()
	report.Status.ObservedGeneration, report.Status.Conditions = policy.Generation, policy.Status.Conditions
	report.Status.DeepCopyInto(&policy.Status)
	conditions := kube.Conditions{List: &policy.Status.Conditions, Generation: policy.Generation, Now: now}
	if report.Reason == "" {
		conditions.True(maintenancev1.ConditionAdmitting)
	} else {
		conditions.False(maintenancev1.ConditionAdmitting, string(report.Reason), report.Message)
	}
	if err := r.showServing(ctx, policy, conditions); err != nil || equality.Semantic.DeepEqual(before.Status, policy.Status) {
		return reconcile.Result{}, err
	}
	if early := r.written.Early(request.NamespacedName, now, reportInterval); early > 0 && before.Status.ObservedGeneration == policy.Generation {
		return reconcile.Result{RequeueAfter: early}, nil
	}
	if err := kube.UpdateStatus(ctx, r.Client, before, policy); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	r.written.Mark(request.NamespacedName, now)
	return reconcile.Result{}, nil
}

func (r *policyReconciler) showServing(ctx context.Context, policy *maintenancev1.MaintenancePolicy, conditions kube.Conditions) error {
	if !policy.Spec.ServeNodeMaintenance {
		conditions.Remove(maintenancev1.ConditionServingNodeMaintenance)
		return nil
	}
	found, err := kube.HasCRD(ctx, r.Cache, nodemaintenance.CRD)
	if found {
		conditions.True(maintenancev1.ConditionServingNodeMaintenance)
	} else {
		conditions.False(maintenancev1.ConditionServingNodeMaintenance, "CRDMissing", fmt.Sprintf("CustomResourceDefinition %s is not installed", nodemaintenance.CRD))
	}
	return err
}
