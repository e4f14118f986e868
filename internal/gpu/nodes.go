package gpu

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/driver"
	"github.com/pitcrew/pitcrew/internal/gpu/operand"
	"github.com/pitcrew/pitcrew/internal/gpu/upgrade"
	"github.com/pitcrew/pitcrew/internal/gpu/vfio"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

// nodePlan is what should be so for one Node that the DeviceConfig has claimed.
type nodePlan struct {
	upgrade.Plan
	node *corev1.Node
	// leaving is true for a Node that is being given up.
	leaving bool
	binding vfio.Plan
	// edited is the Node as it should be, or nil if it is so already.
	edited *corev1.Node
}

// planNodes decides for every claimed Node. While the spec is refused it gives none up.
func (p *pass) planNodes(ctx context.Context) []nodePlan {
	selected := make(map[string]bool, len(p.selected))
	for _, node := range p.selected {
		selected[node.Name] = true
	}
	var (
		plans   []nodePlan
		hosts   []upgrade.Host
		indexes []int
	)
	hasModule := p.module != nil && p.module.DeletionTimestamp == nil && metav1.IsControlledBy(p.module, p.config) && (p.refusal != "" || p.driver.Module != nil)
	for _, node := range p.nodes {
		if !claims(p.config, node.Name) {
			continue
		}
		plan := nodePlan{node: node, leaving: p.refusal == "" && !selected[node.Name]}
		switch problem := p.driver.Unsupported[node.Name]; {
		case problem != "":
			plan.Waiting = problem
		case hasModule && !plan.leaving:
			hosts = append(hosts, upgrade.Host{Node: node, Modules: p.nodeModules[node.Name], Maintenance: p.maintenances[node.Name]})
			indexes = append(indexes, len(plans))
		case p.refusal != "" || (p.driver.Module != nil && !plan.leaving):
			// The Module is missing for now, which is no reason to forget anything.
			plan.Version, plan.Status = node.Labels[kmm.VersionLabel(p.key)], p.config.Status.NodeModuleStatus[node.Name]
			plan.Waiting = "the Module has not been applied"
		}
		plans = append(plans, plan)
	}
	if hasModule {
		for i, plan := range p.rollout(ctx).Decide(hosts) {
			plans[indexes[i]].Plan = plan
		}
	}
	for i := range plans {
		p.planBinding(&plans[i])
		p.planLabels(&plans[i])
	}
	return plans
}

func (p *pass) rollout(ctx context.Context) *upgrade.Rollout {
	utils := &p.config.Spec.CommonConfig.UtilsContainer
	return &upgrade.Rollout{
		Config: p.config, Module: p.module, Frozen: p.refusal != "", Now: p.now,
		Unavailable: func(image string) string { return p.unavailable(ctx, image) },
		RebootPod: maintenancev1.RebootPod{
			Namespace: p.key.Namespace, Image: p.Images.Mirrored(operand.UtilsImage(p.config)), ImagePullPolicy: utils.ImagePullPolicy,
			ImagePullSecret: gpuv1.Name(utils.ImageRegistrySecret), ServiceAccountName: operand.UtilsAccount,
		},
	}
}

func (p *pass) worker(node *corev1.Node) *corev1.Pod {
	return p.workers[vfio.WorkerName(p.config, node.Name)]
}

func (p *pass) anyBinding() bool {
	return slices.ContainsFunc(p.nodes, func(node *corev1.Node) bool { return vfio.Recorded(p.config, node) != "" })
}

func (p *pass) planBinding(plan *nodePlan) {
	node, recorded := plan.node, vfio.Recorded(p.config, plan.node)
	var wanted vfio.Binding
	switch {
	case plan.leaving:
	case p.refusal != "" || (p.driver.Module != nil && plan.Version != p.driver.Module.Version()):
		// The Node keeps what goes with the driver that it has, until its turn.
		wanted = recorded.Again(node)
	default:
		wanted = vfio.Wanted(p.config, node, plan.Version)
	}
	plan.binding = vfio.Decide(p.config, node, p.worker(node), wanted)

	// Virtual functions exist only once GIM is loaded, a whole GPU is free only once
	// KMM has unloaded its driver, and a stop's drain would evict the worker.
	_, loaded := node.Labels[kmm.ReadyLabel(p.key)]
	early := p.module != nil && (!loaded || !p.config.Spec.Driver.UsesKMM())
	host := p.maintenances[node.Name]
	stopped := host != nil && host.Status.Stop != nil
	if plan.binding.Action == gpuv1.LoadVFIO && (stopped || early) {
		plan.binding.Action = ""
	}
	if plan.leaving && !kube.NodeReady(node) {
		plan.binding = vfio.Plan{} // Nothing could run there, and it may never return.
	}
	switch {
	case plan.Waiting != "" || plan.binding.Ready:
	case wanted != "":
		plan.Waiting = "its GPUs are not bound to VFIO yet"
	case plan.binding.Record != "":
		plan.Waiting = "its GPUs are still bound to VFIO"
	}
}

// planLabels works out the Node's labels and annotation. It copies the Node only if one of them changes.
func (p *pass) planLabels(plan *nodePlan) {
	node := plan.node
	edit := func() *metav1.ObjectMeta {
		if plan.edited == nil {
			plan.edited = node.DeepCopy()
		}
		return &plan.edited.ObjectMeta
	}
	label := func(key, value string, wanted bool) {
		switch old, has := node.Labels[key]; {
		case wanted && (!has || old != value):
			metav1.SetMetaDataLabel(edit(), key, value)
		case has && !wanted:
			delete(edit().Labels, key)
		}
	}
	label(kmm.VersionLabel(p.key), plan.Version, plan.Version != "")
	label(p.config.VFIOReadyLabel(), "", plan.binding.Ready)
	switch record := plan.binding.Record; record {
	case vfio.Recorded(p.config, node):
	case "":
		delete(edit().Annotations, p.config.VFIOReadyLabel())
	default:
		metav1.SetMetaDataAnnotation(edit(), p.config.VFIOReadyLabel(), string(record))
	}
	if node.Labels[gpuv1.UpgradeStateLabel] == gpuv1.UpgradeRequired {
		label(gpuv1.UpgradeStateLabel, "", false)
	}
	if p.refusal != "" {
		return
	}
	label(p.config.DriverLabel(), string(p.config.Spec.Driver.DriverType), p.config.Spec.Driver.Enabled() && !plan.leaving)
	for _, component := range []string{operand.NodeLabeller, operand.TestRunner} {
		if operand.Runs(p.config, component) && !plan.leaving {
			continue
		}
		for key := range node.Labels {
			if operand.Writes(component, key) {
				label(key, "", false)
			}
		}
	}
}

// released reports whether nothing of the DeviceConfig is left on a Node, so that another may have it.
func (p *pass) released(plan *nodePlan) bool {
	node := plan.node
	if !plan.leaving || plan.edited != nil || plan.binding.Record != "" || p.registered(node.Name) != nil {
		return false
	}
	// The next owner's modprobe would find this driver, and then lose it. KMM unloads it only where it can run.
	probe := kmm.Module{Spec: kmm.ModuleSpec{Tolerations: driver.Tolerations(&p.config.Spec.Driver, nil)}}
	reachable := kube.NodeReady(node) && probe.Untolerated(node.Spec.Taints) == nil
	return !reachable || (p.nodeModules[node.Name].Loaded(p.key) == nil && p.worker(node) == nil && !p.owedReboot(node.Name))
}

// owedReboot reports whether a host may yet need the DeviceConfig's ServiceAccount for its reboot.
func (p *pass) owedReboot(name string) bool {
	host := p.maintenances[name]
	if host == nil || host.Status.Stop == nil {
		return false
	}
	answer, reboot := host.Status.ChangeStatus(upgrade.ChangeName(p.config)), host.Status.Stop.Reboot
	return answer != nil && (answer.Reboot != maintenancev1.RebootNone || (reboot != nil && reboot.ByPod && !reboot.Finished))
}

func (p *pass) registered(host string) *maintenancev1.Change {
	if p.maintenances[host] == nil {
		return nil
	}
	return p.maintenances[host].Change(upgrade.ChangeName(p.config))
}
