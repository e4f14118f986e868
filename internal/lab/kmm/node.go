package kmm

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pitcrew/pitcrew/internal/kube"
	kmmapi "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

func current(wanted *kmmapi.WantedModule, loaded *kmmapi.LoadedModule) bool {
	return wanted != nil && loaded != nil && wanted.Version == loaded.Version && equality.Semantic.DeepEqual(wanted.Config, loaded.Config)
}

// tolerates counts a cordon as the taint that a cluster's node controller makes of it.
func tolerates(module *kmmapi.Module, node *corev1.Node) bool {
	taints := slices.Clone(node.Spec.Taints)
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return module.Untolerated(taints) == nil
}

// visit is one reconcile of one Node.
type visit struct {
	*Operator
	node    *corev1.Node
	config  *kmmapi.NodeModulesConfig
	modules []kmmapi.Module
	result  reconcile.Result
}

// reconcileNode takes one step at a time, so that each shows in the API as it does with the real one.
func (o *Operator) reconcileNode(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var modules kmmapi.ModuleList
	if err := o.client.List(ctx, &modules, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	config, err := kube.Find[kmmapi.NodeModulesConfig](ctx, o.client, "", request.Name)
	if err != nil || (config == nil && len(modules.Items) == 0) {
		return reconcile.Result{}, err
	}
	node, err := kube.Find[corev1.Node](ctx, o.client, "", request.Name)
	switch {
	case err != nil || (node == nil && config == nil):
		return reconcile.Result{}, err
	case config != nil && (node == nil || !metav1.IsControlledBy(config, node)):
		return reconcile.Result{}, client.IgnoreNotFound(o.client.Delete(ctx, config))
	}

	v := &visit{Operator: o, node: node, config: config, modules: modules.Items}
	for _, step := range []func(context.Context) error{v.schedule, v.label, v.work} {
		if err := step(ctx); err != nil || v.config == nil {
			return v.result, err
		}
	}
	return v.result, nil
}

// schedule writes what the Node should have.
func (v *visit) schedule(ctx context.Context) error {
	var wanted []kmmapi.WantedModule
	for i := range v.modules {
		if entry := v.want(&v.modules[i]); entry != nil {
			wanted = append(wanted, *entry)
		}
	}
	slices.SortFunc(wanted, func(a, b kmmapi.WantedModule) int {
		return strings.Compare(a.Namespace+"/"+a.Name, b.Namespace+"/"+b.Name)
	})
	spec := (&kmmapi.NodeModulesConfigSpec{Modules: wanted}).DeepCopy()
	switch {
	case v.config != nil:
		before := v.config.DeepCopy()
		v.config.Spec = *spec
		return kube.Patch(ctx, v.client, before, v.config)
	case len(wanted) == 0:
		return nil
	}
	v.config = &kmmapi.NodeModulesConfig{Spec: *spec, ObjectMeta: metav1.ObjectMeta{
		Name: v.node.Name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(v.node, corev1.SchemeGroupVersion.WithKind("Node"))},
	}}
	return v.client.Create(ctx, v.config)
}

// want returns the Node's entry for a Module, or nil.
func (v *visit) want(module *kmmapi.Module) *kmmapi.WantedModule {
	key, kernel := client.ObjectKeyFromObject(module), kmmapi.Kernel(v.node)
	version, held := v.node.Labels[kmmapi.VersionLabel(key)], v.config.Wanted(key)
	switch {
	case module.DeletionTimestamp != nil || !selects(module, v.node) || !tolerates(module, v.node) || module.Mapping(kernel) == nil:
		return nil
	case version == "" || (held != nil && held.Version != version):
		return nil
	case held == nil && v.config.Loaded(key) != nil:
		return nil // The old version is still to be unloaded.
	case version != module.Version() || check(module) != nil:
		return held
	case !v.exists(module.Image(kernel)):
		v.result.RequeueAfter = retryInterval
		return held
	}
	return &kmmapi.WantedModule{
		Namespace: module.Namespace, Name: module.Name, Version: version,
		ServiceAccountName: module.Spec.ModuleLoader.ServiceAccountName, Config: module.Config(kernel),
	}
}

// label marks the Node for each module that is loaded as it should be. A reboot does not take the mark off.
func (v *visit) label(ctx context.Context) error {
	before := v.node.DeepCopy()
	maps.DeleteFunc(v.node.Labels, func(key, _ string) bool {
		return strings.HasPrefix(key, "kmm.node.kubernetes.io/") && strings.HasSuffix(key, ".ready")
	})
	for i := range v.config.Status.Modules {
		loaded := &v.config.Status.Modules[i]
		if key := (client.ObjectKey{Namespace: loaded.Namespace, Name: loaded.Name}); current(v.config.Wanted(key), loaded) {
			metav1.SetMetaDataLabel(&v.node.ObjectMeta, kmmapi.ReadyLabel(key), "")
		}
	}
	return kube.Patch(ctx, v.client, before, v.node)
}

// work does what a worker pod would: it unloads one module, or loads one.
func (v *visit) work(ctx context.Context) error {
	boot, up := v.options.Boot(v.node.Name)
	if !up || !kube.NodeReady(v.node) || boot != v.node.Status.NodeInfo.BootID {
		return nil
	}
	status := &v.config.Status
	for i, loaded := range status.Modules {
		key := client.ObjectKey{Namespace: loaded.Namespace, Name: loaded.Name}
		if current(v.config.Wanted(key), &loaded) || !v.mayRun(key) {
			continue
		}
		if unloaded, err := v.unload(ctx); err != nil || !unloaded {
			return err
		}
		status.Modules = slices.Delete(status.Modules, i, i+1)
		return v.client.Status().Update(ctx, v.config)
	}
	for _, wanted := range v.config.Spec.Modules {
		key := client.ObjectKey{Namespace: wanted.Namespace, Name: wanted.Name}
		loaded := v.config.Loaded(key)
		if loaded != nil && loaded.BootID == boot {
			continue
		}
		if err := v.direct.Get(ctx, client.ObjectKey{Namespace: wanted.Namespace, Name: wanted.ServiceAccountName}, &corev1.ServiceAccount{}); err != nil {
			return err
		}
		v.load(boot, &wanted)
		if loaded == nil {
			status.Modules = append(status.Modules, kmmapi.LoadedModule{})
			loaded = &status.Modules[len(status.Modules)-1]
		}
		*loaded = kmmapi.LoadedModule{
			Namespace: wanted.Namespace, Name: wanted.Name, ServiceAccountName: wanted.ServiceAccountName,
			Version: wanted.Version, Config: *wanted.Config.DeepCopy(), BootID: boot,
		}
		return v.client.Status().Update(ctx, v.config)
	}
	return nil
}

// load is content, like modprobe, with a module that is there already.
func (v *visit) load(boot string, wanted *kmmapi.WantedModule) {
	var loaded *Host
	v.record(v.node.Name, func(h *Host) {
		if h.boot != boot || h.Module == "" {
			h.boot, h.Module, h.Image, h.Parameters = boot, wanted.Config.Modprobe.ModuleName, wanted.Config.ContainerImage, wanted.Config.Modprobe.Parameters
			loaded = new(*h)
		}
	})
	if loaded != nil && v.options.OnLoad != nil {
		v.options.OnLoad(v.node.Name, *loaded)
	}
}

func (v *visit) mayRun(module client.ObjectKey) bool {
	i := slices.IndexFunc(v.modules, func(m kmmapi.Module) bool { return client.ObjectKeyFromObject(&m) == module })
	return i < 0 || tolerates(&v.modules[i], v.node)
}

// unload reports whether the kernel is rid of the module.
func (v *visit) unload(ctx context.Context) (bool, error) {
	if v.Host(v.node.Name).Module == "" {
		return true, nil
	}
	var pods corev1.PodList
	if err := v.direct.List(ctx, &pods, client.MatchingFields{"spec.nodeName": v.node.Name}); err != nil {
		return false, err
	}
	if slices.ContainsFunc(pods.Items, holdsGPU) {
		v.record(v.node.Name, func(h *Host) { h.Refused = true })
		v.result.RequeueAfter = retryInterval
		return false, nil
	}
	v.record(v.node.Name, func(h *Host) { h.Module, h.Image, h.Parameters, h.Unloads = "", "", nil, h.Unloads+1 })
	return true, nil
}

// holdsGPU reports whether a pod has a GPU open: it was given one, mounts one, or is the exporter, which needs neither.
func holdsGPU(pod corev1.Pod) bool {
	given := func(c corev1.Container) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(c.Resources.Limits)), func(n corev1.ResourceName) bool { return strings.HasPrefix(string(n), "amd.com/") })
	}
	mounted := func(v corev1.Volume) bool {
		return v.HostPath != nil && (strings.HasPrefix(v.HostPath.Path, "/dev/dri") || v.HostPath.Path == "/dev/kfd")
	}
	return pod.Status.Phase == corev1.PodRunning && (slices.ContainsFunc(pod.Spec.Containers, given) ||
		slices.ContainsFunc(pod.Spec.Volumes, mounted) || pod.Labels["app.kubernetes.io/name"] == "metrics-exporter")
}
