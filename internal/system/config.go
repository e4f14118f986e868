// Package system serves the DPFOperatorConfig.
package system

import (
	"context"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/version"
)

// +kubebuilder:rbac:groups=operator.dpu.nvidia.com,resources=dpfoperatorconfigs/status,verbs=update

type reconciler struct{ kube.Env }

// Setup adds the controller that says whether DPUs can be provisioned under the config.
func Setup(mgr manager.Manager, env kube.Env) error {
	return builder.ControllerManagedBy(mgr).Named("dpfoperatorconfig").
		For(&operatorv1.DPFOperatorConfig{}).
		Complete(kube.Quietly(reconciler{env}))
}

// Reconcile writes the config's status.
func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	config, err := kube.Find[operatorv1.DPFOperatorConfig](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || config == nil {
		return reconcile.Result{}, err
	}
	before := config.DeepCopy()
	conditions := kube.Conditions{List: &config.Status.Conditions, Generation: config.Generation, Now: r.Clock.Now()}
	switch problem := kube.SettingsOf(config).Problem; {
	case config.Namespace != r.Namespace || config.Name != operatorv1.ConfigName:
		conditions.False(operatorv1.ConditionReady, "NotUsed", "only "+r.Namespace+"/"+operatorv1.ConfigName+" is used")
	case config.Spec.Overrides != nil && ptr.Deref(config.Spec.Overrides.Paused, false):
		conditions.False(operatorv1.ConditionReady, "Paused", "spec.overrides.paused is set; to stop a rollout, use: pitcrew rollout pause")
	case problem != "":
		conditions.False(operatorv1.ConditionReady, "Incomplete", problem)
	default:
		conditions.Set(operatorv1.ConditionReady, true, "Success", "")
	}
	config.Status.ObservedGeneration, config.Status.Version = config.Generation, version.Version
	return reconcile.Result{}, client.IgnoreNotFound(kube.UpdateStatus(ctx, r.Client, before, config))
}
