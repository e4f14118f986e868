// Package v1alpha1 holds the kinds that say which of a DPU's functions its host offers to pods.
//
// +kubebuilder:object:generate=true
// +groupName=noderesources.dpu.nvidia.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "noderesources.dpu.nvidia.com", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &NodeSRIOVDevicePluginConfig{}, &NodeSRIOVDevicePluginConfigList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
