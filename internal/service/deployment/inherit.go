package deployment

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// This file lets a revision that DPF made keep the names and selectors that DPF gave it. Ours
// would mean the same, but the change would restart its pods and rewire their ports on hosts in service.

// placementKey returns the node label that selects a revision, given the one that a new revision has.
func placementKey(service *svcv1.DPUService, fresh string) string {
	if set := service.Spec.ServiceDaemonSet; service.Spec.DeployInCluster && set != nil && set.NodeSelector != nil {
		for _, term := range set.NodeSelector.NodeSelectorTerms {
			for _, r := range term.MatchExpressions {
				if strings.HasPrefix(r.Key, svcv1.InClusterVersionLabelPrefix) && slices.Equal(r.Values, []string{service.Name}) {
					return r.Key
				}
			}
		}
	}
	return fresh
}

// mayRunOn names every revision for a DPU that DPF left waiting for new labels. Until it is adopted, nothing says which its Node has.
func (c children) mayRunOn(dpu *provisioningv1.DPU) (names []string) {
	if dpu.Status.Progress != nil || !ptr.Deref(dpu.Status.PostProvisioningNodeEffect, false) {
		return nil
	}
	for _, service := range c.services {
		names = append(names, service.Name)
	}
	for _, chain := range c.chains {
		names = append(names, chain.Name)
	}
	return names
}

// generated reports whether a pod label is one that no configuration may set.
func generated(key, _ string) bool {
	return strings.Contains(key, "dpu.nvidia.com/") && !strings.HasSuffix(key, "/custom-flows")
}

// inherit edits a wanted revision and its interfaces, if DPF made the one of that name. Only ours name themselves on their pods.
func (c children) inherit(service *svcv1.DPUService, interfaces []*svcv1.DPUServiceInterface) {
	old := named(c.services, service.Name)
	if old == nil || old.Spec.ServiceDaemonSet == nil || slices.Contains(slices.Collect(maps.Values(old.Spec.ServiceDaemonSet.Labels)), old.Name) {
		return
	}
	has, wants := old.Spec.ServiceDaemonSet.DeepCopy(), service.Spec.ServiceDaemonSet
	wants.NodeSelector = has.NodeSelector
	maps.DeleteFunc(wants.Labels, generated)
	maps.DeleteFunc(has.Labels, func(key, value string) bool { return !generated(key, value) })
	maps.Copy(wants.Labels, has.Labels)

	for n, wanted := range interfaces {
		port := wanted.Spec.Template.Spec.Template.Spec.Service
		for _, name := range old.Spec.Interfaces {
			i := named(c.interfaces, name)
			if i == nil {
				continue
			}
			if def := i.Spec.Template.Spec.Template.Spec.Service; def != nil && def.InterfaceName == port.InterfaceName && def.VirtualNetwork == port.VirtualNetwork {
				wanted.Name, service.Spec.Interfaces[n] = name, name
				keepSpelling(&wanted.Spec.Template.Spec.NodeSelector, i.Spec.Template.Spec.NodeSelector)
			}
		}
	}
	if slices.Equal(slices.Sorted(slices.Values(service.Spec.Interfaces)), slices.Sorted(slices.Values(old.Spec.Interfaces))) {
		service.Spec.Interfaces = slices.Clone(old.Spec.Interfaces)
	}
}

// inheritChain is inherit for the chain.
func (c children) inheritChain(chain *svcv1.DPUServiceChain) {
	if old := named(c.chains, chain.Name); old != nil {
		keepSpelling(&chain.Spec.Template.Spec.NodeSelector, old.Spec.Template.Spec.NodeSelector)
	}
}

// keepSpelling replaces a wanted selector of plain labels with one that says the same.
func keepSpelling(wanted **metav1.LabelSelector, old *metav1.LabelSelector) {
	if labels, err := metav1.LabelSelectorAsMap(old); err == nil && maps.Equal(labels, (*wanted).MatchLabels) {
		*wanted = old.DeepCopy()
	}
}
