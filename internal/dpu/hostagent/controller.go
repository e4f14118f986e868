// Package hostagent is the manager's side of host-trusted mode. It runs an agent on
// each host that has cards, tells it what to do, and publishes what it finds.
//
// Each agent has an account of its own, which reaches only that host's DPUNode and
// orders. The orders are a function of what the API server holds, so the manager
// may die at any point, and an agent is never told of an attempt that is not stored.
package hostagent

import (
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=pods,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=serviceaccounts;secrets,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,namespace=dpf-operator-system,resources=roles;rolebindings,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes;dpudevices,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes/status,verbs=update;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices/status,verbs=update

const (
	// Stack is the value of workload.StackLabel on the agents' objects.
	Stack = "host-agent"
	// indexByHost finds the DPUDevices that are labelled with a DPUNode.
	indexByHost = "hostagent.host"
)

type reconciler struct {
	kube.Env
	applier *workload.Applier
	server  *install.Server
}

// host is one machine with all that concerns its agent. Any of the objects may be nil.
type host struct {
	*reconciler
	name     string
	now      time.Time
	config   *operatorv1.DPFOperatorConfig
	settings kube.Settings
	node     *corev1.Node
	dpuNode  *provisioningv1.DPUNode
	stop     *maintenancev1.HostMaintenance
	pod      *corev1.Pod
	// devices are those that the DPUNode lists.
	devices []*provisioningv1.DPUDevice
	dpus    []provisioningv1.DPU
	// podProblem says why the pod could not be made.
	podProblem string
	// again is when to come back if no event arrives, or zero.
	again time.Duration
}

// Setup adds the controller. Its requests are named after Nodes, in the manager's namespace.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, server *install.Server) error {
	applier, err := workload.NewApplier(mgr, workload.Options{
		Stack: Stack, Namespace: env.Namespace,
		Kinds: []client.Object{&corev1.ServiceAccount{}, &rbacv1.Role{}, &rbacv1.RoleBinding{}, &corev1.Secret{}, &corev1.Pod{}},
	})
	if err != nil {
		return err
	}
	err = kube.Index(ctx, mgr.GetFieldIndexer(), indexByHost, func(device *provisioningv1.DPUDevice) []string {
		return []string{device.Labels[provisioningv1.DPUNodeNameLabel]}
	})
	if err != nil {
		return err
	}

	// In zero-trust mode only an agent's leftovers, and the config itself, cause work.
	hosts := func(names func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
			if config, err := env.OperatorConfig(ctx); err == nil && kube.SettingsOf(config).Host == nil {
				return nil
			}
			return kube.Request(env.Namespace, names(object))
		})
	}
	controllers := builder.ControllerManagedBy(mgr).Named("hostagent").
		WithOptions(kube.PerHost(func(host reconcile.Request) bool { return kube.Stopped(ctx, env.Cache, host.Name) })).
		Watches(&corev1.Node{}, hosts(client.Object.GetName), builder.WithPredicates(kube.Changed(func(old, updated *corev1.Node) bool {
			return !maps.Equal(old.Labels, updated.Labels)
		}))).
		Watches(&provisioningv1.DPUNode{}, hosts(client.Object.GetName)).
		Watches(&maintenancev1.HostMaintenance{}, hosts(client.Object.GetName)).
		Watches(&provisioningv1.DPU{}, kube.Map(func(_ context.Context, dpu *provisioningv1.DPU) []reconcile.Request {
			if dpu.Status.DeploymentMode == provisioningv1.DeploymentModeZeroTrust {
				return nil
			}
			return kube.Request(env.Namespace, dpu.Spec.DPUNodeName)
		})).
		Watches(&provisioningv1.DPUDevice{}, hosts(func(device client.Object) string { return device.GetLabels()[provisioningv1.DPUNodeNameLabel] })).
		Watches(&provisioningv1.DPUDevice{}, kube.ByIndex(env.Cache, &provisioningv1.DPUNodeList{}, kube.IndexDPUNodeByDevice),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&operatorv1.DPFOperatorConfig{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
			requests := kube.Requests(ctx, env.Cache, &corev1.NodeList{})
			for i := range requests {
				requests[i].Namespace = env.Namespace
			}
			return append(requests, kube.Requests(ctx, env.Cache, &provisioningv1.DPUNodeList{})...)
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	for _, source := range applier.Sources(handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		return kube.Request(env.Namespace, object.GetLabels()[provisioningv1.DPUNodeNameLabel])
	})) {
		controllers = controllers.WatchesRawSource(source)
	}
	return controllers.Complete(kube.Quietly(&reconciler{Env: env, applier: applier, server: server}))
}

// Reconcile keeps one host's agent running and told, and its DPUNode and DPUDevices true.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if request.Namespace != r.Namespace || request.Name == "" {
		return reconcile.Result{}, nil
	}
	h, err := r.observe(ctx, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	ctx = kube.For(ctx, h.stop)
	if h.needsAgent() {
		err = h.deploy(ctx)
	} else {
		err = h.withdraw(ctx)
	}
	if h.settings.Host != nil {
		err = errors.Join(err, h.publish(ctx))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: h.again}, nil
}

func (r *reconciler) observe(ctx context.Context, name string) (h *host, err error) {
	h = &host{reconciler: r, name: name, now: r.Clock.Now()}
	if h.config, err = r.OperatorConfig(ctx); err != nil {
		return nil, err
	}
	h.settings = kube.SettingsOf(h.config)
	if h.node, err = kube.Find[corev1.Node](ctx, r.Cache, "", name); err != nil {
		return nil, err
	}
	if h.dpuNode, err = kube.Find[provisioningv1.DPUNode](ctx, r.Client, r.Namespace, name); err != nil {
		return nil, err
	}
	if h.pod, err = kube.Find[corev1.Pod](ctx, r.applier, r.Namespace, provisioningv1.HostAgentPodName(name)); err != nil {
		return nil, err
	}
	var dpus provisioningv1.DPUList
	if err := r.Cache.List(ctx, &dpus, client.InNamespace(r.Namespace), client.MatchingFields{kube.IndexDPUByNode: name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	h.dpus = dpus.Items
	// Read after the DPUs, so that it has the turn for which any of them has begun an attempt.
	if h.stop, err = kube.Find[maintenancev1.HostMaintenance](ctx, r.Cache, "", name); err != nil {
		return nil, err
	}
	if h.dpuNode == nil {
		return h, nil
	}
	for _, ref := range h.dpuNode.Spec.DPUs {
		device, err := kube.Find[provisioningv1.DPUDevice](ctx, r.Client, r.Namespace, ref.Name)
		if err != nil {
			return nil, err
		}
		if device != nil {
			h.devices = append(h.devices, device)
		}
	}
	return h, nil
}

func (h *host) labelled() bool {
	return h.node != nil && h.node.Labels[provisioningv1.DPUEnabledLabel] == "true"
}

// needsAgent keeps an agent for as long as its DPUNode, so a label that vanishes stops nothing.
// A change of mode lets the flash that is under way finish.
func (h *host) needsAgent() bool {
	if h.node == nil || h.config == nil {
		return false
	}
	if h.settings.Host == nil {
		return h.pod != nil && h.flashing()
	}
	return h.labelled() || h.dpuNode != nil
}

// publish writes what follows from the Node and from the agent's report. A DPUSet
// takes a device only once that is labelled, by when its DPUNode has the Node's labels.
func (h *host) publish(ctx context.Context) error {
	if h.dpuNode != nil {
		before := h.dpuNode.DeepCopy()
		if h.node != nil && h.dpuNode.DeletionTimestamp == nil {
			h.again = kube.Sooner(h.again, mirrorLabels(h.node.Labels, &h.dpuNode.ObjectMeta, h.now))
		}
		if err := kube.Patch(ctx, h.Client, before, h.dpuNode); err != nil {
			return client.IgnoreNotFound(err)
		}
		before = h.dpuNode.DeepCopy()
		h.setConditions()
		if err := kube.UpdateStatus(ctx, h.Client, before, h.dpuNode); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return h.publishDevices(ctx)
}
