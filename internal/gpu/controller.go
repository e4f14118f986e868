package gpu

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/driver"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// pollInterval is for waits that no watch ends, such as for a missing Secret.
const pollInterval = 5 * time.Second

type reconciler struct {
	kube.Env
	applier    *workload.Applier
	controller controller.Controller
	images     images
	written    kube.Pacer
	// unlabelled has, for each DeviceConfig, since when each of its Nodes has lacked a discovered label.
	unlabelled sync.Map
	// adopted has, for each DeviceConfig, its UID once nothing is left to take over from the AMD GPU Operator.
	adopted sync.Map
	// foreign marks the ServiceAccounts that were found to be someone else's.
	foreign kube.Pacer
	// claiming lets one DeviceConfig at a time take on Nodes.
	claiming sync.Mutex

	// These are the kinds of other operators, which may be installed at any time or never.
	modules, nodeModuleConfigs, monitors *kube.Optional
}

// pass is one reconcile of one DeviceConfig. The other objects in it are the cache's own: copy before editing.
type pass struct {
	*reconciler
	config *gpuv1.DeviceConfig
	key    client.ObjectKey
	now    time.Time
	// again is when to come back if no event arrives, or zero.
	again time.Duration

	hasKMM, hasPrometheus bool
	configs               []gpuv1.DeviceConfig
	// nodes are all the cluster's, and selected those that the spec asks for, both in the order of their names.
	nodes, selected []*corev1.Node
	maintenances    map[string]*maintenancev1.HostMaintenance
	nodeModules     map[string]*kmm.NodeModulesConfig
	workers         map[string]*corev1.Pod
	// module is the DeviceConfig's Module, or nil.
	module *kmm.Module

	// refusal says why the spec is not applied.
	refusal string
	driver  driver.Driver
	applied applied
}

// Reconcile brings a DeviceConfig's objects and Nodes as close to its spec as they can come now.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	config, err := kube.Find[gpuv1.DeviceConfig](ctx, r.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if config == nil || (config.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(config, gpuv1.Finalizer)) {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if before := config.DeepCopy(); controllerutil.AddFinalizer(config, gpuv1.Finalizer) {
		if err := kube.Patch(ctx, r.Client, before, config); err != nil {
			return reconcile.Result{}, err
		}
	}
	p := &pass{reconciler: r, config: config, key: request.NamespacedName, now: r.Clock.Now()}
	if err := p.run(ctx); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

func (r *reconciler) forget(key client.ObjectKey) {
	r.written.Forget(key)
	r.images.forget(key)
	r.unlabelled.Delete(key)
	r.adopted.Delete(key)
}

func (p *pass) run(ctx context.Context) error {
	if err := p.observe(ctx); err != nil {
		return err
	}
	if !p.deleting() {
		if err := p.judge(ctx); err != nil {
			return err
		}
	}
	if p.refusal == "" {
		if err := p.claim(ctx); err != nil {
			return err
		}
	}
	if p.refusal == "" {
		// Whatever fails here, hosts that are down must still be seen through.
		p.applied = p.apply(ctx)
	}
	plans := p.planNodes(ctx)
	// The status goes first, since after a stop it alone remembers when the upgrade began.
	if err := p.report(ctx, plans); err != nil {
		return err
	}
	if err := errors.Join(p.applied.err, p.act(ctx, plans)); err != nil || !p.deleting() || len(p.leftovers(plans)) > 0 {
		return err
	}
	if err := p.syncRights(ctx, nil); err != nil {
		return err
	}
	before := p.config.DeepCopy()
	controllerutil.RemoveFinalizer(p.config, gpuv1.Finalizer)
	p.forget(p.key)
	return client.IgnoreNotFound(kube.Patch(ctx, p.Client, before, p.config))
}

func (p *pass) deleting() bool { return p.config.DeletionTimestamp != nil }

func (p *pass) comeBackIn(d time.Duration) { p.again = kube.Sooner(p.again, d) }

// observe reads all that a pass needs. The cache has what earlier passes wrote to hosts, since act waits for that.
// A list through the client would also wait for every other controller's writes, down to the least urgent.
func (p *pass) observe(ctx context.Context) error {
	var (
		configs      gpuv1.DeviceConfigList
		nodes        corev1.NodeList
		maintenances maintenancev1.HostMaintenanceList
		nodeModules  kmm.NodeModulesConfigList
		workers      corev1.PodList
	)
	err := errors.Join(
		p.findOperators(ctx),
		p.Client.List(ctx, &configs, client.UnsafeDisableDeepCopy),
		p.Cache.List(ctx, &maintenances, client.UnsafeDisableDeepCopy),
		p.Cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy),
		p.applier.List(ctx, &workers, client.InNamespace(p.key.Namespace), client.UnsafeDisableDeepCopy),
	)
	if err == nil && p.hasKMM {
		err = errors.Join(p.Cache.List(ctx, &nodeModules, client.UnsafeDisableDeepCopy), p.findModule(ctx))
	}
	if err != nil {
		return err
	}
	p.configs, p.maintenances, p.nodeModules, p.workers = configs.Items, byName(maintenances.Items), byName(nodeModules.Items), byName(workers.Items)
	for i := range nodes.Items {
		p.nodes = append(p.nodes, &nodes.Items[i])
	}
	slices.SortFunc(p.nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	if !p.deleting() {
		p.selected = p.selectNodes()
	}
	return nil
}

// findModule also finds one that the AMD GPU Operator left, which lacks our label until it is applied.
func (p *pass) findModule(ctx context.Context) error {
	var err error
	if p.module, err = kube.Find[kmm.Module](ctx, p.applier, p.key.Namespace, p.key.Name); err == nil && p.module == nil {
		p.module, err = kube.Find[kmm.Module](ctx, p.Cache, p.key.Namespace, p.key.Name)
		if p.module != nil && p.module.Labels[workload.StackLabel] == stack {
			p.module = nil // It has just been deleted.
		}
	}
	return err
}

func (p *pass) matching(selector map[string]string) []*corev1.Node {
	wanted := labels.SelectorFromValidatedSet(selector)
	return slices.DeleteFunc(slices.Clone(p.nodes), func(node *corev1.Node) bool { return !wanted.Matches(labels.Set(node.Labels)) })
}

func byName[T any, P interface {
	*T
	client.Object
}](items []T) map[string]P {
	index := make(map[string]P, len(items))
	for i := range items {
		index[P(&items[i]).GetName()] = &items[i]
	}
	return index
}
