package maintenance

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
	"github.com/pitcrew/pitcrew/internal/maintenance/request"
)

// +kubebuilder:rbac:groups=maintenance.nvidia.com,resources=nodemaintenances,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=maintenance.nvidia.com,resources=nodemaintenances/status,verbs=update

// everyRequest is the key that stands for all NodeMaintenances. None of them lacks a namespace.
var everyRequest = client.ObjectKey{Name: "all"}

// requests serves NodeMaintenances. Each is a change whose turn lasts until the object is deleted.
type requests struct {
	kube.Env
	kind       kube.Optional
	controller controller.Controller
	waker      kube.Waker
}

func setupRequests(mgr manager.Manager, env kube.Env) error {
	err := nodemaintenance.AddToScheme(mgr.GetScheme())
	if err != nil {
		return err
	}
	r := &requests{Env: env, kind: kube.Optional{
		CRD: nodemaintenance.CRD, Kind: &nodemaintenance.NodeMaintenance{}, Cache: mgr.GetCache(), Events: &handler.EnqueueRequestForObject{},
	}}
	all := kube.Map(func(context.Context, client.Object) []reconcile.Request { return kube.Request("", everyRequest.Name) })
	r.controller, err = builder.ControllerManagedBy(mgr).Named("nodemaintenance").
		WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
		WatchesRawSource(&r.waker).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, all, builder.WithPredicates(r.kind.Definition())).
		Watches(&maintenancev1.MaintenancePolicy{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&maintenancev1.HostMaintenance{}, kube.Map(func(_ context.Context, o client.Object) []reconcile.Request {
			return kube.RequestorRequests(o, nodemaintenance.Kind)
		})).
		Build(kube.Quietly(r))
	return err
}

// Reconcile registers a NodeMaintenance's change, answers it, or ends it.
func (r *requests) Reconcile(ctx context.Context, key reconcile.Request) (reconcile.Result, error) {
	installed, err := r.kind.Installed(ctx, r.Env, r.controller)
	if err != nil {
		return reconcile.Result{}, err
	}
	if key.NamespacedName == everyRequest {
		if installed {
			for _, each := range kube.Requests(ctx, r.Cache, &nodemaintenance.NodeMaintenanceList{}) {
				r.waker.Wake(each.NamespacedName)
			}
		}
		return reconcile.Result{}, nil
	}
	var wanted *nodemaintenance.NodeMaintenance
	if installed {
		if wanted, err = kube.Find[nodemaintenance.NodeMaintenance](ctx, r.Client, key.Namespace, key.Name); err != nil {
			return reconcile.Result{}, err
		}
	}
	// One that has been taken on is seen through, even if the policy has since been changed.
	taken := wanted != nil && controllerutil.ContainsFinalizer(wanted, maintenancev1.Finalizer)
	if taken && !request.Over(wanted) {
		return reconcile.Result{}, r.serve(ctx, wanted)
	}
	if err := r.end(ctx, request.ChangeName(key.NamespacedName)); err != nil || wanted == nil {
		return reconcile.Result{}, err
	}
	rules, err := loadRules(ctx, r.Cache)
	if err != nil {
		return reconcile.Result{}, err
	}
	before := wanted.DeepCopy()
	if wanted.DeletionTimestamp != nil {
		controllerutil.RemoveFinalizer(wanted, maintenancev1.Finalizer)
	} else if rules.ServeNodeMaintenance {
		controllerutil.AddFinalizer(wanted, maintenancev1.Finalizer)
	}
	return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.Client, before, wanted))
}

func (r *requests) serve(ctx context.Context, wanted *nodemaintenance.NodeMaintenance) error {
	change, problem := request.Change(wanted)
	var host *maintenancev1.HostMaintenance
	if problem == nil {
		err := kube.ApplyChange(ctx, r.Client, wanted.Spec.NodeName, change)
		if kube.Refused(err) {
			problem = err
		} else if err != nil {
			return err
		}
		if host, err = kube.Find[maintenancev1.HostMaintenance](ctx, r.Client, "", wanted.Spec.NodeName); err != nil {
			return err
		}
	}
	before := wanted.DeepCopy()
	reason, message := request.Progress(host, &change)
	switch wasReady := meta.IsStatusConditionTrue(wanted.Status.Conditions, nodemaintenance.ConditionReady); {
	case problem != nil && wasReady:
		return nil // A bad edit leaves the change as it was, and the Node clear.
	case problem != nil:
		reason, message = nodemaintenance.ReasonPending, fmt.Sprintf("the request cannot be served: %v", problem)
	}
	kube.Conditions{List: &wanted.Status.Conditions, Generation: wanted.Generation, Now: r.Clock.Now()}.
		Set(nodemaintenance.ConditionReady, reason == nodemaintenance.ReasonReady, reason, message)
	return client.IgnoreNotFound(kube.UpdateStatus(kube.For(ctx, host), r.Client, before, wanted))
}

// end confirms a change that has had its turn, and withdraws it once its stop is over. Any other is withdrawn at once.
func (r *requests) end(ctx context.Context, name string) error {
	var hosts maintenancev1.HostMaintenanceList
	if err := r.Cache.List(ctx, &hosts, client.MatchingFields{indexByRequest: name}); err != nil {
		return err
	}
	for i := range hosts.Items {
		host := &hosts.Items[i]
		var err error
		if answer := host.Status.ChangeStatus(name); answer != nil && answer.Started {
			change := *host.Change(name)
			change.State, change.Message = maintenancev1.ChangeConfirmed, ""
			err = kube.ApplyChange(kube.For(ctx, host), r.Client, host.Name, change)
		} else {
			err = kube.WithdrawChange(ctx, r.Client, host.Name, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// indexByRequest finds the hosts that have the change of a NodeMaintenance.
const indexByRequest = "nodemaintenance"

func requestsOn(host *maintenancev1.HostMaintenance) []string {
	var names []string
	for i := range host.Spec.Changes {
		if change := &host.Spec.Changes[i]; change.Requestor.Kind == nodemaintenance.Kind {
			names = append(names, change.Name)
		}
	}
	return names
}
