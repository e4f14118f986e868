// Package v1alpha1 holds the kinds that give tenants private networks across their DPUs.
//
// +kubebuilder:object:generate=true
// +groupName=vpc.dpu.nvidia.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "vpc.dpu.nvidia.com", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&IsolationClass{}, &IsolationClassList{}, &DPUVPC{}, &DPUVPCList{},
		&DPUVirtualNetwork{}, &DPUVirtualNetworkList{}, &OVNChassis{}, &OVNChassisList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
