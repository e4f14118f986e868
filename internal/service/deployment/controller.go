// Package deployment serves DPUDeployments. It turns one into DPUServices, their
// interfaces, a chain and DPUSets, and moves nodes from one revision of them to the next.
package deployment

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpudeployments;dpuservicetemplates;dpuserviceconfigurations,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpudeployments/status;dpudeployments/finalizers,verbs=update
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservices;dpuserviceinterfaces;dpuservicechains,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpusets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=bfbs;bluefieldsoftwares;dpuflavors;dpuflavortemplates,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus;dpuclusters;dpunodemaintenances,verbs=get;list;watch

type reconciler struct{ kube.Env }

// visit is one reconcile of one deployment.
type visit struct {
	*reconciler
	inputs
	have     children
	verdicts verdicts
}

// Setup adds the DPUDeployment controller.
func Setup(mgr manager.Manager, env kube.Env) error {
	inNamespace := kube.Map(func(ctx context.Context, o client.Object) []reconcile.Request {
		return kube.Requests(ctx, env.Cache, &svcv1.DPUDeploymentList{}, client.InNamespace(o.GetNamespace()))
	})
	owner := func(_ context.Context, o client.Object) []reconcile.Request {
		if namespace, name, ok := strings.Cut(o.GetLabels()[svcv1.OwnedByDPUDeploymentLabel], "_"); ok {
			return kube.Request(namespace, name)
		}
		return nil
	}
	relabelled := kube.Changed(func(old, updated *provisioningv1.DPU) bool {
		return !maps.Equal(old.Spec.Cluster.NodeLabels, updated.Spec.Cluster.NodeLabels) || !maps.Equal(appliedLabels(old), appliedLabels(updated))
	})
	b := builder.ControllerManagedBy(mgr).Named("dpudeployment").
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
		For(&svcv1.DPUDeployment{}).
		Watches(&provisioningv1.DPUCluster{}, kube.All(env.Cache, &svcv1.DPUDeploymentList{}), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		// A pass looks at every DPU.
		Watches(&provisioningv1.DPU{}, kube.Gathered(time.Second/4, owner), builder.WithPredicates(relabelled))
	for _, kind := range []client.Object{&svcv1.DPUService{}, &svcv1.DPUServiceInterface{}, &svcv1.DPUServiceChain{}, &provisioningv1.DPUSet{}} {
		b = b.Watches(kind, kube.Map(owner))
	}
	for _, kind := range []client.Object{
		&provisioningv1.BFB{}, &provisioningv1.BlueFieldSoftware{}, &provisioningv1.DPUFlavor{}, &provisioningv1.DPUFlavorTemplate{},
		&svcv1.DPUServiceTemplate{}, &svcv1.DPUServiceConfiguration{},
	} {
		b = b.Watches(kind, inNamespace)
	}
	return b.Complete(kube.Quietly(&reconciler{Env: env}))
}

// Reconcile brings a deployment's children into line, or removes them, and reports on them.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	d, err := kube.Find[svcv1.DPUDeployment](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || d == nil {
		return reconcile.Result{}, err
	}
	before := d.DeepCopy()
	if d.DeletionTimestamp == nil && controllerutil.AddFinalizer(d, svcv1.DPUDeploymentFinalizer) {
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.Client, before, d))
	}
	v := &visit{reconciler: r, inputs: inputs{DPUDeployment: d}, verdicts: verdicts{}}
	if err := v.listChildren(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if d.DeletionTimestamp != nil {
		return v.finalize(ctx)
	}
	if err := v.gather(ctx); err != nil {
		return reconcile.Result{}, err
	}
	err = v.rollOut(ctx)
	if err != nil && !errors.Is(err, errRefused) {
		return reconcile.Result{}, err
	}
	v.verdicts.write(d, r.Clock.Now())
	return reconcile.Result{}, errors.Join(err, client.IgnoreNotFound(kube.UpdateStatus(ctx, r.Client, before, d)))
}

func (v *visit) owned() []client.ListOption {
	return []client.ListOption{client.InNamespace(v.inputs.Namespace), client.MatchingLabels{svcv1.OwnedByDPUDeploymentLabel: owner(v.DPUDeployment)}}
}

func (v *visit) listChildren(ctx context.Context) error {
	return errors.Join(
		list(ctx, v.Client, &svcv1.DPUServiceList{}, &v.have.services, v.owned()...),
		list(ctx, v.Client, &svcv1.DPUServiceInterfaceList{}, &v.have.interfaces, v.owned()...),
		list(ctx, v.Client, &svcv1.DPUServiceChainList{}, &v.have.chains, v.owned()...),
		list(ctx, v.Client, &provisioningv1.DPUSetList{}, &v.have.sets, v.owned()...),
	)
}

// list appends a list's items to a slice, sorted by name.
func list[T client.Object](ctx context.Context, reader client.Reader, empty client.ObjectList, into *[]T, options ...client.ListOption) error {
	if err := reader.List(ctx, empty, options...); err != nil {
		return err
	}
	err := meta.EachListItem(empty, func(item runtime.Object) error {
		if typed, ok := item.(T); ok {
			*into = append(*into, typed)
		}
		return nil
	})
	slices.SortFunc(*into, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return err
}

func appliedLabels(dpu *provisioningv1.DPU) map[string]string {
	if dpu.Status.Progress == nil {
		return nil
	}
	return dpu.Status.Progress.NodeLabels
}

// surveyDPUs notes the clusters that the DPUs are in, and returns the names
// of the revisions that a node runs or has been told to run.
func (v *visit) surveyDPUs(ctx context.Context) (sets.Set[string], error) {
	var dpus provisioningv1.DPUList
	var clusters provisioningv1.DPUClusterList
	if err := errors.Join(v.Cache.List(ctx, &dpus, append(v.owned(), client.UnsafeDisableDeepCopy)...), v.Cache.List(ctx, &clusters)); err != nil {
		return nil, err
	}
	for _, cluster := range clusters.Items {
		if slices.ContainsFunc(dpus.Items, func(dpu provisioningv1.DPU) bool {
			return dpu.Spec.Cluster.Name == cluster.Name && dpu.Spec.Cluster.Namespace == cluster.Namespace
		}) {
			v.occupied = append(v.occupied, cluster.Labels)
		}
	}
	names := sets.New[string]()
	add := func(labels map[string]string) {
		for key, value := range labels {
			if strings.HasPrefix(key, svcv1.Prefix) {
				names.Insert(value)
			}
		}
	}
	for _, set := range v.have.sets {
		add(nodeLabels(set))
	}
	for i := range dpus.Items {
		add(dpus.Items[i].Spec.Cluster.NodeLabels)
		add(appliedLabels(&dpus.Items[i]))
		names.Insert(v.have.mayRunOn(&dpus.Items[i])...)
	}
	return names, nil
}

func nodeLabels(set *provisioningv1.DPUSet) map[string]string {
	if cluster := set.Spec.DPUTemplate.Spec.Cluster; cluster != nil {
		return cluster.NodeLabels
	}
	return nil
}
