package hostplugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/vfpool"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/system/report"
)

type pluginConfig = noderesourcesv1.NodeSRIOVDevicePluginConfig

type reconciler struct {
	kube.Env
	applier *workload.Applier
	slot    report.Slot
}

// pass is one look at all hosts.
type pass struct {
	*reconciler
	config   *operatorv1.DPFOperatorConfig
	settings *operatorv1.NodeSRIOVDevicePluginSettings
	configs  map[client.ObjectKey]*use
	// hosts are by the name of their Node.
	hosts   map[string]*host
	outcome report.Outcome
}

// use is a config, with what is in its way.
type use struct {
	*pluginConfig
	invalid  string
	problems []string
	unready  []string
}

type host struct {
	ranges []vfpool.Range
	uses   []*use
	// held keeps the plugin that the host has. Pods rely on its resources, and a mistake must not take them away.
	held bool
}

func enabled(config *operatorv1.DPFOperatorConfig) bool {
	return config != nil && config.Spec.NodeSRIOVDevicePluginController != nil && !config.Spec.NodeSRIOVDevicePluginController.Disabled()
}

func configOf(dpu *provisioningv1.DPU) string {
	return dpu.Annotations[noderesourcesv1.ConfigAnnotation]
}

// hasFunctions reports whether a DPU has come far enough for its host to have virtual functions.
func hasFunctions(dpu *provisioningv1.DPU) bool {
	status := dpu.Status
	serving := func(phase provisioningv1.DPUPhase) bool {
		return phase == provisioningv1.DPUReady || phase == provisioningv1.DPUNodeEffectRemoval
	}
	return serving(status.Phase) || (status.Phase == provisioningv1.DPUError && serving(status.PreviousPhase)) ||
		meta.IsStatusConditionTrue(status.Conditions, provisioningv1.DPUCondHostNetworkReady)
}

// Reconcile gives every host its plugin, and every config its status.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	config, err := r.OperatorConfig(ctx)
	if err != nil || workload.Paused(config) {
		return reconcile.Result{}, err
	}
	p := &pass{reconciler: r, config: config, configs: map[client.ObjectKey]*use{}, hosts: map[string]*host{}}
	if err := p.observe(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if err = p.apply(ctx); apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	} else if err != nil {
		p.outcome.Problems = append(p.outcome.Problems, err.Error())
	}
	r.slot.Post(report.Version(config), p.outcome)
	return reconcile.Result{}, errors.Join(err, p.save(ctx, err))
}

func (p *pass) observe(ctx context.Context) error {
	var configs noderesourcesv1.NodeSRIOVDevicePluginConfigList
	if err := p.Client.List(ctx, &configs); err != nil {
		return err
	}
	for i := range configs.Items {
		u := &use{pluginConfig: &configs.Items[i]}
		if problems := Validate(u.pluginConfig); len(problems) > 0 {
			u.invalid = problems.ToAggregate().Error()
		}
		p.configs[client.ObjectKeyFromObject(u.pluginConfig)] = u
	}
	if !enabled(p.config) {
		return nil
	}
	p.settings = cmp.Or(p.config.Spec.NodeSRIOVDevicePluginController.DevicePlugin, &operatorv1.NodeSRIOVDevicePluginSettings{})
	var dpus provisioningv1.DPUList
	if err := p.Cache.List(ctx, &dpus, client.MatchingFields{indexUsers: "true"}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	slices.SortFunc(dpus.Items, func(a, b provisioningv1.DPU) int { return cmp.Compare(a.Name, b.Name) })
	for i := range dpus.Items {
		if err := p.add(ctx, &dpus.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

// add gives a DPU's host the ranges of the DPU's config.
func (p *pass) add(ctx context.Context, dpu *provisioningv1.DPU) error {
	node, err := kube.Find[corev1.Node](ctx, p.Cache, "", dpu.Spec.DPUNodeName)
	if node == nil || !hasFunctions(dpu) {
		return err
	}
	h := cmp.Or(p.hosts[node.Name], &host{})
	p.hosts[node.Name] = h
	key := client.ObjectKey{Namespace: dpu.Namespace, Name: configOf(dpu)}
	u := p.configs[key]
	if u == nil {
		p.outcome.Problems = append(p.outcome.Problems, fmt.Sprintf("DPUs name NodeSRIOVDevicePluginConfig %s, which does not exist", key))
	}
	if u == nil || u.invalid != "" {
		h.held = true
		return nil
	}
	device, err := kube.Find[provisioningv1.DPUDevice](ctx, p.Cache, dpu.Namespace, dpu.Spec.DPUDeviceName)
	address := cmp.Or(cmp.Or(device, &provisioningv1.DPUDevice{}).Status.PCIAddress, dpu.Spec.PCIAddress)
	ranges := rangesOf(u.pluginConfig, address, p.settings.DefaultResourcePrefix)
	if ranges == nil {
		h.held, u.problems = true, append(u.problems, fmt.Sprintf("the PCI address of DPU %s on its host is not known", dpu.Name))
	}
	h.ranges, h.uses = append(h.ranges, ranges...), append(h.uses, u)
	return err
}

func (p *pass) apply(ctx context.Context) error {
	var labelled corev1.NodeList
	if err := p.Client.List(ctx, &labelled, client.HasLabels{noderesourcesv1.PluginLabel}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	// groups has the label that each Node should have, and spared the DaemonSets of the hosts that are held.
	groups, spared, ranges := map[string]string{}, map[string]bool{}, map[string][]vfpool.Range{}
	for i := range labelled.Items {
		node := &labelled.Items[i]
		if h := p.hosts[node.Name]; h != nil && h.held {
			spared[daemonSetName(node.Labels[noderesourcesv1.PluginLabel])] = true
		} else {
			groups[node.Name] = ""
		}
	}
	for name, h := range p.hosts {
		if !h.held {
			groups[name] = kube.JSONHash(h.ranges)
			ranges[groups[name]] = h.ranges
		}
	}
	if len(ranges) > 0 && p.settings.InitImage == "" && p.Images.Own == "" {
		return errors.New("the hosts' device plugin needs pitcrew's own image: start the manager with --image")
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if err := p.label(ctx, name, groups[name]); err != nil {
			return err
		}
	}
	if p.config == nil {
		return nil // The DaemonSets have gone with it.
	}
	set := workload.Set{Owner: p.config, Name: stack, Spare: func(o client.Object) bool { return spared[o.GetName()] }}
	order := slices.Sorted(maps.Keys(ranges))
	for _, group := range order {
		set.Objects = append(set.Objects, p.daemonSet(group, ranges[group]))
	}
	outcome, err := p.applier.Sync(ctx, set)
	if err != nil {
		return err
	}
	for name, h := range p.hosts {
		if i, found := slices.BinarySearch(order, groups[name]); found {
			for _, u := range h.uses {
				u.unready = append(u.unready, workload.Lagging(outcome.Live[i:i+1])...)
			}
		}
	}
	p.outcome.Unready = workload.Lagging(outcome.Live)
	return nil
}

// label needs no lock, since it names only a key that this controller owns.
func (p *pass) label(ctx context.Context, name, group string) error {
	node, err := kube.Find[corev1.Node](ctx, p.Client, "", name)
	if node == nil || node.Labels[noderesourcesv1.PluginLabel] == group {
		return err
	}
	patch := client.MergeFrom(node.DeepCopy())
	if delete(node.Labels, noderesourcesv1.PluginLabel); group != "" {
		metav1.SetMetaDataLabel(&node.ObjectMeta, noderesourcesv1.PluginLabel, group)
	}
	return client.IgnoreNotFound(p.Client.Patch(ctx, node, patch))
}

func (p *pass) save(ctx context.Context, applyErr error) error {
	var errs []error
	for _, u := range p.configs {
		before := u.DeepCopy()
		stages := kube.Stages{Conditions: kube.Conditions{List: &u.Status.Conditions, Generation: u.Generation, Now: p.Clock.Now()}}
		switch ready := noderesourcesv1.ConditionReady; {
		case u.invalid != "":
			stages.Failure(ready, u.invalid)
		case !enabled(p.config):
			stages.Pending(ready, "no plugin runs until the DPFOperatorConfig has spec.nodeSRIOVDevicePluginController")
		case len(u.problems) > 0:
			stages.Failure(ready, kube.Some(u.problems))
		case applyErr != nil:
			stages.Error(ready, applyErr.Error())
		case len(u.unready) > 0:
			stages.Pending(ready, kube.Some(u.unready))
		default:
			stages.Success(ready)
		}
		u.Status.ObservedGeneration = u.Generation
		errs = append(errs, client.IgnoreNotFound(kube.UpdateStatus(ctx, p.Client, before, u.pluginConfig)))
	}
	return errors.Join(errs...)
}
