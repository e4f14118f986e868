// Package v1alpha1 holds DeviceConfig, which describes the software for the hosts' AMD GPUs.
//
// +kubebuilder:object:generate=true
// +groupName=amd.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "amd.com", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &DeviceConfig{}, &DeviceConfigList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
