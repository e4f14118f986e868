// Package v1beta1 holds the kinds that run Ansible on the hosts of an OpenStack data plane.
//
// +kubebuilder:object:generate=true
// +groupName=dataplane.openstack.org
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "dataplane.openstack.org", Version: "v1beta1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&OpenStackDataPlaneDeployment{}, &OpenStackDataPlaneDeploymentList{},
		&OpenStackDataPlaneNodeSet{}, &OpenStackDataPlaneNodeSetList{},
		&OpenStackDataPlaneService{}, &OpenStackDataPlaneServiceList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
