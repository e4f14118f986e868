// Package release serves DPUServices. It works out each one's values and clusters, has
// package install carry that out in every cluster, and sums up what the clusters report.
package release

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/chart"
	"github.com/pitcrew/pitcrew/internal/service/configports"
	"github.com/pitcrew/pitcrew/internal/service/install"
	"github.com/pitcrew/pitcrew/internal/service/privilege"
)

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservices,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservices/status,verbs=update

type reconciler struct {
	kube.Env
	clusters *remote.Clusters
	charts   *chart.Store
	ports    *configports.Publisher
	waker    kube.Waker

	mu    sync.Mutex
	sites map[siteKey]*install.Site
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	service, err := kube.Find[svcv1.DPUService](ctx, r.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if service == nil || service.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(service, svcv1.DPUServiceFinalizer) {
		for _, site := range r.allSites() {
			site.Forget(request.NamespacedName)
		}
		return reconcile.Result{}, nil
	}
	if disabled, err := r.holdIfDisabled(ctx, service); disabled || err != nil {
		return reconcile.Result{}, err
	}
	places, err := r.places(ctx, service)
	if err != nil {
		return reconcile.Result{}, err
	}
	if service.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(r.finalize(ctx, service, places))
	}
	return reconcile.Result{}, r.deploy(ctx, service, places)
}

// holdIfDisabled leaves a service's releases as they are while the DPFOperatorConfig turns this controller off.
func (r *reconciler) holdIfDisabled(ctx context.Context, service *svcv1.DPUService) (bool, error) {
	config, err := r.OperatorConfig(ctx)
	if config == nil || config.Spec.DPUServiceController == nil || !config.Spec.DPUServiceController.Disabled() {
		return false, err
	}
	for _, site := range r.allSites() {
		site.Forget(client.ObjectKeyFromObject(service))
	}
	after := service.DeepCopy()
	stages := r.stages(after)
	stages.Pending(svcv1.ConditionApplicationsReconciled, "DPFOperatorConfig spec.dpuServiceController.disable is set")
	stages.Unknown(svcv1.ConditionApplicationsReady)
	return true, r.saveStatus(ctx, service, after, stages)
}

func (r *reconciler) deploy(ctx context.Context, service *svcv1.DPUService, places []*place) error {
	networks, interfaces, err := r.claimInterfaces(ctx, service)
	if err != nil {
		return err
	}
	order, invalid, err := r.plan(ctx, service, networks)
	if err != nil {
		return err
	}
	switch {
	case service.Spec.Paused:
		order.Mode = install.Observe
	case invalid != nil:
		// A selector that cannot be read must not look like one that selects nothing.
		for _, p := range places {
			p.selected = p.recorded
		}
		order.Mode = install.Hold
	case interfaces != none:
		order.Mode = install.Hold
	}

	for _, p := range places {
		p.recorded = p.recorded || p.selected && p.site != nil && order.Mode == install.Install
	}
	if err := r.saveRecord(ctx, service, places); err != nil {
		return err
	}
	give(service, places, order)
	for _, p := range places {
		p.recorded = p.recorded && (p.selected || order.Mode == install.Observe || !p.report.Done())
	}
	if err := r.saveRecord(ctx, service, places); err != nil {
		return err
	}

	after := service.DeepCopy()
	stages := r.stages(after)
	set(stages, svcv1.ConditionDPUServiceInterfaceReconciled, interfaces)
	var portsErr error
	if !undecided(service, places) {
		r.setApplications(stages, places, service.Spec.Paused)
		if portsErr = r.publishPorts(ctx, after, stages, places); apierrors.IsConflict(portsErr) {
			return portsErr
		}
	}
	if invalid != nil {
		stages.Failure(svcv1.ConditionApplicationsReconciled, invalid.Error())
	} else if interfaces != none {
		stages.Unknown(svcv1.ConditionApplicationsReconciled)
	}
	return errors.Join(portsErr, r.saveStatus(ctx, service, after, stages))
}

// plan returns the order for the selected clusters, without its release name, and what is wrong with the spec.
func (r *reconciler) plan(ctx context.Context, service *svcv1.DPUService, networks []network) (order install.Order, invalid, err error) {
	config, err := r.OperatorConfig(ctx)
	if err != nil {
		return order, nil, err
	}
	order = install.Order{
		Source: chart.SourceOf(service.Spec.HelmChart), ServiceID: serviceID(service),
		Privileged: privilege.Allowed(service), RefusePrivileged: privilege.Enforced(config) && !privilege.Allowed(service),
	}
	order.Values, invalid = values(service, networks)
	if _, err := metav1.LabelSelectorAsSelector(service.Spec.DPUClusterSelector); err != nil {
		invalid = errors.New("dpuClusterSelector: " + err.Error())
	}
	return order, errors.Join(invalid, checkServiceID(order.ServiceID)), nil
}

// saveRecord writes the finalizer and clustersAnnotation, and leaves the stored object in service.
func (r *reconciler) saveRecord(ctx context.Context, service *svcv1.DPUService, places []*place) error {
	before := service.DeepCopy()
	controllerutil.AddFinalizer(service, svcv1.DPUServiceFinalizer)
	if names := record(places); len(names) > 0 {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, clustersAnnotation, strings.Join(names, ","))
	} else {
		delete(service.Annotations, clustersAnnotation)
	}
	return kube.Patch(ctx, r.Client, before, service)
}

func (r *reconciler) finalize(ctx context.Context, service *svcv1.DPUService, places []*place) error {
	after := service.DeepCopy()
	stages := r.stages(after)
	if service.Spec.Paused {
		give(service, places, install.Order{Mode: install.Observe})
		stages.AwaitingDeletion(svcv1.ConditionApplicationsReconciled, "nothing is deleted while spec.paused is set")
		return r.saveStatus(ctx, service, after, stages)
	}

	give(service, places, install.Order{Mode: install.Remove})
	left := slices.DeleteFunc(places, func(p *place) bool { return p.report.Done() || !p.recorded && (!p.selected || p.site == nil) })
	if len(left) > 0 {
		if undecided(service, left) {
			return nil
		}
		stages.AwaitingDeletion(svcv1.ConditionApplicationsReconciled, r.worst(left, removalProblem).Message)
		return r.saveStatus(ctx, service, after, stages)
	}
	if err := errors.Join(r.ports.Withdraw(ctx, service), r.releaseInterfaces(ctx, service, nil)); err != nil {
		return err
	}
	controllerutil.RemoveFinalizer(after, svcv1.DPUServiceFinalizer)
	return kube.Patch(ctx, r.Client, service, after)
}
