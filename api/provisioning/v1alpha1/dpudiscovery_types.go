package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUDiscovery scans a range of addresses for BlueField BMCs and creates a
// DPUDevice for each.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Last Scan",type=date,JSONPath=`.status.lastScanTime`
// +kubebuilder:printcolumn:name="Found DPUs",type=integer,JSONPath=`.status.foundDPUs`
type DPUDiscovery struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUDiscoverySpec `json:"spec"`
	// +optional
	Status DPUDiscoveryStatus `json:"status,omitzero"`
}

// DPUDiscoveryList is a list of DPUDiscovery objects.
// +kubebuilder:object:root=true
type DPUDiscoveryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUDiscovery `json:"items"`
}

// DPUDiscoverySpec says where to scan and how often.
type DPUDiscoverySpec struct {
	// IPRangeSpec holds the addresses to try.
	IPRangeSpec IPRangeValidationSpec `json:"ipRangeSpec"`

	// ScanInterval is the time between scans, at least 10s.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s')",message="scanInterval must be a duration of at least 10s"
	// +optional
	ScanInterval metav1.Duration `json:"scanInterval,omitzero"`

	// Workers is how many addresses are tried at once. Without it the number
	// follows from the size of the range.
	Workers *int32 `json:"workers,omitempty"`
}

// IPRangeValidationSpec wraps a range of addresses.
type IPRangeValidationSpec struct {
	// IPRange is the range, of at most 65,536 addresses.
	IPRange IPRange `json:"ipRange"`
}

// IPRange is a range of IPv4 addresses that includes both its ends.
type IPRange struct {
	// StartIP is the first address.
	// +kubebuilder:validation:Pattern=`^((25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)\.){3}(25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)$`
	// +kubebuilder:validation:XValidation:rule="self != '0.0.0.0'",message="0.0.0.0 is not the address of a BMC"
	StartIP string `json:"startIP"`

	// EndIP is the last address.
	// +kubebuilder:validation:Pattern=`^((25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)\.){3}(25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)$`
	// +kubebuilder:validation:XValidation:rule="self != '0.0.0.0'",message="0.0.0.0 is not the address of a BMC"
	EndIP string `json:"endIP"`

	// Port is the port on which the BMCs serve Redfish.
	// +kubebuilder:default=443
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// DPUDiscoveryStatus is the result of the latest scan.
type DPUDiscoveryStatus struct {
	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// LastScanTime is when the scan ended.
	LastScanTime *metav1.Time `json:"lastScanTime,omitempty"`

	// FoundDPUs counts the cards that it found.
	// +optional
	FoundDPUs int32 `json:"foundDPUs"`

	// Conditions say what went wrong in the scan. They are a pitcrew extension.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
