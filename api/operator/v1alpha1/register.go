// Package v1alpha1 holds DPFOperatorConfig, the one kind of
// operator.dpu.nvidia.com, which configures the whole installation.
//
// +kubebuilder:object:generate=true
// +groupName=operator.dpu.nvidia.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "operator.dpu.nvidia.com", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &DPFOperatorConfig{}, &DPFOperatorConfigList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
