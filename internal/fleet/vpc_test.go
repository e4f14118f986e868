package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
)

func TestNothingWaitsForAnotherProvisionersVPC(t *testing.T) {
	var o Objects
	for name, provisioner := range map[string]string{"ours": vpcv1.OVNProvisioner, "theirs": "example.com"} {
		named := metav1.ObjectMeta{Name: name}
		o.IsolationClasses = append(o.IsolationClasses, &vpcv1.IsolationClass{ObjectMeta: named, Spec: vpcv1.IsolationClassSpec{Provisioner: provisioner}})
		o.VPCs = append(o.VPCs, &vpcv1.DPUVPC{ObjectMeta: named, Spec: vpcv1.DPUVPCSpec{IsolationClassName: name}})
		o.VirtualNetworks = append(o.VirtualNetworks, &vpcv1.DPUVirtualNetwork{ObjectMeta: named, Spec: vpcv1.DPUVirtualNetworkSpec{VPCName: name}})
	}
	var waiting []string
	for _, blocker := range Summarize(o).Blockers {
		waiting = append(waiting, blocker.Kind+" "+blocker.Name)
	}
	assert.ElementsMatch(t, []string{"IsolationClass ours", "DPUVPC ours", "DPUVirtualNetwork ours"}, waiting)
}
