package fleet

import (
	"slices"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/vpc/plan"
)

// VPCObjects are the objects of vpc.dpu.nvidia.com in the management cluster.
type VPCObjects struct {
	IsolationClasses []*vpcv1.IsolationClass
	VPCs             []*vpcv1.DPUVPC
	VirtualNetworks  []*vpcv1.DPUVirtualNetwork
}

var vpcKinds = []kind{
	kindOf("isolationclasses", func(o *Objects) *[]*vpcv1.IsolationClass { return &o.IsolationClasses }),
	kindOf("dpuvpcs", func(o *Objects) *[]*vpcv1.DPUVPC { return &o.VPCs }),
	kindOf("dpuvirtualnetworks", func(o *Objects) *[]*vpcv1.DPUVirtualNetwork { return &o.VirtualNetworks }),
}

// addVPCs leaves out what is another provisioner's, as the manager does.
func (s *summary) addVPCs(o VPCObjects) {
	if len(o.IsolationClasses) > 0 && !slices.ContainsFunc(o.IsolationClasses, func(c *vpcv1.IsolationClass) bool { return c.Spec.Provisioner == vpcv1.OVNProvisioner }) {
		return
	}
	foreignClasses, foreignVPCs := map[string]bool{}, map[[2]string]bool{}
	for _, x := range sorted(o.IsolationClasses) {
		if foreignClasses[x.Name] = x.Spec.Provisioner != vpcv1.OVNProvisioner; !foreignClasses[x.Name] {
			s.addStaged("IsolationClass", x, x.Status.Conditions)
		}
	}
	for _, x := range sorted(o.VPCs) {
		if foreignClasses[x.Spec.IsolationClassName] || plan.Inherited(x) {
			foreignVPCs[[2]string{x.Namespace, x.Name}] = true
		} else {
			s.addStaged("DPUVPC", x, x.Status.Conditions)
		}
	}
	for _, x := range sorted(o.VirtualNetworks) {
		if !foreignVPCs[[2]string{x.Namespace, x.Spec.VPCName}] {
			s.addStaged("DPUVirtualNetwork", x, x.Status.Conditions)
		}
	}
}
