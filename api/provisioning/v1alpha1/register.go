// Package v1alpha1 holds the kinds of provisioning.dpu.nvidia.com, which
// describe DPUs, the hosts they sit in and the software they should run.
//
// +kubebuilder:object:generate=true
// +groupName=provisioning.dpu.nvidia.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "provisioning.dpu.nvidia.com", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&BFB{}, &BFBList{},
		&BlueFieldSoftware{}, &BlueFieldSoftwareList{},
		&DPU{}, &DPUList{},
		&DPUCluster{}, &DPUClusterList{},
		&DPUDevice{}, &DPUDeviceList{},
		&DPUDiscovery{}, &DPUDiscoveryList{},
		&DPUFlavor{}, &DPUFlavorList{},
		&DPUFlavorTemplate{}, &DPUFlavorTemplateList{},
		&DPUNode{}, &DPUNodeList{},
		&DPUNodeMaintenance{}, &DPUNodeMaintenanceList{},
		&DPUSet{}, &DPUSetList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
