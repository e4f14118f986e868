package deployment

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file builds the objects that a deployment wants. It changes none of its inputs.

func (in inputs) childMeta(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: in.Namespace, Name: name, Annotations: map[string]string{},
		Labels:          kube.Merged(labels, map[string]string{svcv1.OwnedByDPUDeploymentLabel: owner(in.DPUDeployment)}),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(in.DPUDeployment, svcv1.GroupVersion.WithKind("DPUDeployment"))},
	}
}

// placed selects the deployment's nodes that run one revision.
func (in inputs) placed(label, revision string) map[string]string {
	return map[string]string{svcv1.OwnedByDPUDeploymentLabel: owner(in.DPUDeployment), label: revision}
}

// clusterSelector takes every cluster that a DPUSet may use, and those that its DPUs have yet
// to leave. One selector can cover several only by the keys that all of them have.
func (in inputs) clusterSelector() *metav1.LabelSelector {
	var selectors []map[string]string
	for _, set := range in.Spec.DPUs.DPUSets {
		selectors = append(selectors, set.DPUClusterSelector)
	}
	if len(selectors) == 0 {
		return nil
	}
	selectors = append(selectors, in.occupied...)
	var common []metav1.LabelSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(selectors[0])) {
		var allowed []string
		for _, selector := range selectors {
			if value, ok := selector[key]; ok {
				allowed = append(allowed, value)
			}
		}
		if len(allowed) == len(selectors) {
			slices.Sort(allowed)
			common = append(common, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: slices.Compact(allowed)})
		}
	}
	if common == nil {
		return nil
	}
	return &metav1.LabelSelector{MatchExpressions: common}
}

// service builds one revision of a service, and its interfaces.
func (in inputs) service(key, name string, chartValues *runtime.RawExtension) (*svcv1.DPUService, []*svcv1.DPUServiceInterface) {
	template, configuration := in.templates[key].DeepCopy(), in.configurations[key].DeepCopy()
	settings := configuration.Spec.ServiceConfiguration
	label := placementLabel(in.DPUDeployment, key, settings.DeployInCluster)
	ofKey := map[string]string{svcv1.DPUDeploymentServiceLabel: key}

	nodes := in.placed(label, name)
	if settings.DeployInCluster {
		delete(nodes, svcv1.OwnedByDPUDeploymentLabel) // A host's DPUs may belong to several deployments.
	}
	var term corev1.NodeSelectorTerm
	for _, key := range slices.Sorted(maps.Keys(nodes)) {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{nodes[key]}})
	}
	service := &svcv1.DPUService{ObjectMeta: in.childMeta(name, ofKey), Spec: svcv1.DPUServiceSpec{
		HelmChart: svcv1.HelmChart{Source: template.Spec.HelmChart.Source, Values: chartValues},
		ServiceID: serviceID(in.DPUDeployment, key),
		ServiceDaemonSet: &svcv1.ServiceDaemonSetValues{
			NodeSelector:   &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
			UpdateStrategy: settings.ServiceDaemonSet.UpdateStrategy,
			// The placement label tells this revision's pods from those of the others, which have the same service ID.
			Labels:      kube.Merged(settings.ServiceDaemonSet.Labels, ofKey, map[string]string{label: name}),
			Annotations: settings.ServiceDaemonSet.Annotations,
			Resources:   settings.ServiceDaemonSet.Resources,
		},
		DeployInCluster: settings.DeployInCluster,
		ConfigPorts:     settings.ConfigPorts,
	}}
	for _, source := range []map[string]string{template.Labels, configuration.Labels} {
		if value, critical := source[svcv1.CriticalLabel]; critical {
			service.Labels[svcv1.CriticalLabel] = value
		}
	}
	if !settings.DeployInCluster {
		service.Spec.DPUClusterSelector, service.Spec.Security = in.clusterSelector(), template.Spec.Security
	}

	var interfaces []*svcv1.DPUServiceInterface
	for _, wanted := range configuration.Spec.Interfaces {
		i := &svcv1.DPUServiceInterface{ObjectMeta: in.childMeta(interfaceName(key, name, wanted), ofKey)}
		i.Spec.DPUClusterSelector = in.clusterSelector()
		set := &i.Spec.Template.Spec
		set.NodeSelector = &metav1.LabelSelector{MatchLabels: in.placed(label, name)}
		set.Template.ObjectMeta.Labels = portLabels(in.DPUDeployment, key, wanted.Name)
		set.Template.Spec.InterfaceType = svcv1.InterfaceTypeService
		set.Template.Spec.Service = &svcv1.ServiceDef{
			ServiceID: service.Spec.ServiceID, Network: wanted.Network, InterfaceName: wanted.Name, VirtualNetwork: wanted.VirtualNetwork,
		}
		interfaces, service.Spec.Interfaces = append(interfaces, i), append(service.Spec.Interfaces, i.Name)
	}
	return service, interfaces
}

func portLabels(d *svcv1.DPUDeployment, key, interfaceName string) map[string]string {
	return map[string]string{svcv1.ServiceLabel: serviceID(d, key), svcv1.InterfaceLabel: interfaceName}
}

func (in inputs) switches() []svcv1.Switch {
	var switches []svcv1.Switch
	for _, wanted := range in.Spec.ServiceChains.DeepCopy().Switches {
		s := svcv1.Switch{ServiceMTU: wanted.ServiceMTU}
		for _, port := range wanted.Ports {
			match := port.ServiceInterface
			if service := port.Service; service != nil {
				match = &svcv1.ServiceIfc{MatchLabels: portLabels(in.DPUDeployment, service.Name, service.InterfaceName), IPAM: service.IPAM}
			}
			s.Ports = append(s.Ports, svcv1.Port{ServiceInterface: *match})
		}
		switches = append(switches, s)
	}
	return switches
}

func (in inputs) chain(name string) *svcv1.DPUServiceChain {
	chain := &svcv1.DPUServiceChain{ObjectMeta: in.childMeta(name, nil)}
	chain.Spec.DPUClusterSelector = in.clusterSelector()
	set := &chain.Spec.Template.Spec
	set.NodeSelector = &metav1.LabelSelector{MatchLabels: in.placed(svcv1.DPUServiceChainVersionKey, name)}
	set.Template.Spec.Switches = in.switches()
	return chain
}

// sets builds the DPUSets that put the planned revisions on their nodes, in a stop if disruptive.
func (in inputs) sets(placement map[string]string, disruptive bool) []*provisioningv1.DPUSet {
	var requestors []string
	for _, revision := range placement {
		requestors = append(requestors, owner(in.DPUDeployment)+"_"+revision)
	}
	slices.Sort(requestors)

	var sets []*provisioningv1.DPUSet
	for i := range in.Spec.DPUs.DPUSets {
		dpus := in.Spec.DPUs.DeepCopy()
		wanted := dpus.DPUSets[i]
		cluster := &provisioningv1.ClusterSpec{
			NodeLabels: kube.Merged(placement, map[string]string{svcv1.OwnedByDPUDeploymentLabel: owner(in.DPUDeployment)}),
		}
		if len(wanted.DPUClusterSelector) > 0 {
			cluster.Selector = &metav1.LabelSelector{MatchLabels: wanted.DPUClusterSelector}
		}
		sets = append(sets, &provisioningv1.DPUSet{ObjectMeta: in.childMeta(in.Name+"-"+wanted.NameSuffix, nil), Spec: provisioningv1.DPUSetSpec{
			Strategy:          dpus.DPUSetStrategy,
			DPUNodeSelector:   cmp.Or(wanted.DPUNodeSelector, wanted.NodeSelector),
			DPUSelector:       wanted.DPUSelector,
			DPUDeviceSelector: wanted.DPUDeviceSelector,
			DPUTemplate: provisioningv1.DPUTemplate{Annotations: wanted.DPUAnnotations, Spec: provisioningv1.DPUTemplateSpec{
				BFB: provisioningv1.BFBReference{Name: dpus.BFB}, BlueFieldSoftware: softwareReference(dpus.BlueFieldSoftware),
				DPUFlavor: dpus.Flavor, DPUFlavorTemplate: dpus.FlavorTemplate,
				AstraEnabled: dpus.AstraEnabled, SecureBoot: dpus.SecureBoot, Cluster: cluster,
				NodeEffect: provisioningv1.NodeEffect{Action: dpus.NodeEffect, UpgradePolicy: provisioningv1.UpgradePolicy{
					ApplyOnLabelChange: &disruptive, NodeMaintenanceAdditionalRequestors: slices.Clone(requestors),
				}},
			}},
		}})
	}
	return sets
}
