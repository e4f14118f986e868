// Package v1alpha1 is the maintenance protocol: requestors register changes on
// a host, and one coordinator stops the host once for all of them.
//
// +kubebuilder:object:generate=true
// +groupName=maintenance.pitcrew.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of these types.
var GroupVersion = schema.GroupVersion{Group: "maintenance.pitcrew.dev", Version: "v1alpha1"}

// AddToScheme registers these types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&HostMaintenance{}, &HostMaintenanceList{},
		&MaintenancePolicy{}, &MaintenancePolicyList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
