// Package v1alpha1 holds the kinds of svc.dpu.nvidia.com: services on DPUs, and the networks between them.
//
// +kubebuilder:object:generate=true
// +groupName=svc.dpu.nvidia.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: "svc.dpu.nvidia.com", Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&DPUDeployment{}, &DPUDeploymentList{},
		&DPUService{}, &DPUServiceList{},
		&DPUServiceChain{}, &DPUServiceChainList{},
		&DPUServiceConfiguration{}, &DPUServiceConfigurationList{},
		&DPUServiceCredentialRequest{}, &DPUServiceCredentialRequestList{},
		&DPUServiceIPAM{}, &DPUServiceIPAMList{},
		&DPUServiceInterface{}, &DPUServiceInterfaceList{},
		&DPUServiceNAD{}, &DPUServiceNADList{},
		&DPUServiceTemplate{}, &DPUServiceTemplateList{},
		&NodeServiceInterfaces{}, &NodeServiceInterfacesList{},
		&ServiceChain{}, &ServiceChainList{},
		&ServiceChainSet{}, &ServiceChainSetList{},
		&ServiceInterface{}, &ServiceInterfaceList{},
		&ServiceInterfaceSet{}, &ServiceInterfaceSetList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
