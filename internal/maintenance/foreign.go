package maintenance

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const signalKind = "DPUNodeMaintenance"

// foreignSignals serves the DPUNodeMaintenances that others create. Each is a
// requestor whose change is nothing but its node effect. The change is
// confirmed as soon as the host is clear; from then on the object's requestors
// keep the host stopped, as they do on any signal.
type foreignSignals struct{ kube.Env }

func setupForeignSignals(mgr manager.Manager, env kube.Env) error {
	return builder.ControllerManagedBy(mgr).Named("dpunodemaintenance").
		For(&signal{}).
		Watches(&maintenancev1.HostMaintenance{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
			return kube.RequestorRequests(o, signalKind)
		})).
		Complete(kube.Quietly(foreignSignals{env}))
}

// Reconcile registers the object's change, and removes the object when its last requestor has left.
func (r foreignSignals) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	s, err := kube.Find[signal](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || s == nil || isManaged(s) {
		return reconcile.Result{}, err
	}
	name := "dpunodemaintenance/" + s.Namespace + "/" + s.Name
	before := s.DeepCopy()
	if len(s.Spec.Requestor) == 0 || s.DeletionTimestamp != nil {
		if err := kube.WithdrawChange(ctx, r.Client, s.Spec.DPUNodeName, name); err != nil {
			return reconcile.Result{}, err
		}
		controllerutil.RemoveFinalizer(s, provisioningv1.DPUNodeMaintenanceFinalizer)
		if err := kube.Patch(ctx, r.Client, before, s); err != nil || before.DeletionTimestamp != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		return reconcile.Result{}, client.IgnoreNotFound(r.Client.Delete(ctx, s, client.Preconditions{ResourceVersion: &s.ResourceVersion}))
	}
	if controllerutil.AddFinalizer(s, provisioningv1.DPUNodeMaintenanceFinalizer) {
		return reconcile.Result{}, kube.Patch(ctx, r.Client, before, s)
	}

	host, err := kube.Find[maintenancev1.HostMaintenance](ctx, r.Client, "", s.Spec.DPUNodeName)
	if err != nil {
		return reconcile.Result{}, err
	}
	if host != nil && host.HasTurn(name, string(s.UID)) {
		if err := markApplied(ctx, r.Client, s, host.Status.Stop, r.Clock.Now()); err != nil {
			return reconcile.Result{}, err
		}
	}
	config, err := r.OperatorConfig(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	change := maintenancev1.Change{
		Name:      name,
		Requestor: maintenancev1.Requestor{Kind: signalKind, Namespace: s.Namespace, Name: s.Name},
		Revision:  string(s.UID),
		Stage:     maintenancev1.StagePlaybook,
		State:     maintenancev1.ChangePending,
	}
	if s.Spec.NodeEffect != nil {
		change.Effects = kube.EffectsOf(*s.Spec.NodeEffect)
	}
	if !change.Effects.Immediate {
		change.Limits = []maintenancev1.Limit{kube.SettingsOf(config).UnavailableNodes}
	}
	if isApplied(s) {
		change.State = maintenancev1.ChangeConfirmed
	}
	return reconcile.Result{}, kube.ApplyChange(ctx, r.Client, s.Spec.DPUNodeName, change)
}
