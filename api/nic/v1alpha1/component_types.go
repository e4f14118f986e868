package v1alpha1

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ImageSpec is a component's image, and what its containers may use.
type ImageSpec struct {
	// Image is the last part of the image's name.
	// +kubebuilder:validation:Pattern=`[a-zA-Z0-9\-]+`
	Image string `json:"image"`

	// Repository is the registry and the path that lead up to it.
	// +kubebuilder:validation:Pattern=`[a-zA-Z0-9\.\-\/]+`
	Repository string `json:"repository"`

	// Version is a tag or, except for the driver, a sha256 digest.
	Version string `json:"version"`

	// ImagePullSecrets name Secrets in the manager's namespace.
	// +kubebuilder:default={}
	// +optional
	ImagePullSecrets []string `json:"imagePullSecrets,omitempty"`

	// ContainerResources has at most one entry for each of the component's containers.
	ContainerResources []ResourceRequirements `json:"containerResources,omitempty"`
}

// ResourceRequirements are the CPU and memory of one container.
type ResourceRequirements struct {
	// Name of the container.
	Name string `json:"name"`

	// Limits are what it cannot exceed.
	Limits corev1.ResourceList `json:"limits,omitempty"`

	// Requests are what is set aside for it.
	Requests corev1.ResourceList `json:"requests,omitempty"`
}

// DevicePluginSpec describes a device plugin.
type DevicePluginSpec struct {
	ImageSpec `json:",inline"`

	// Config is the plugin's config.json. Without it, create the plugin's ConfigMap yourself.
	Config string `json:"config,omitempty"`

	// UseCdi passes devices to containers through the Container Device Interface.
	UseCdi bool `json:"useCdi,omitempty"`
}

// SecondaryNetworkSpec lists CNI plugins.
type SecondaryNetworkSpec struct {
	// Multus attaches a pod to more than one network.
	Multus *MultusSpec `json:"multus,omitempty"`

	// CniPlugins are the reference plugins, such as macvlan and host-device.
	CniPlugins *ImageSpec `json:"cniPlugins,omitempty"`

	// IPoIB is the plugin for IP over InfiniBand.
	IPoIB *ImageSpec `json:"ipoib,omitempty"`

	// IpamPlugin is Whereabouts, which hands out addresses across the cluster.
	IpamPlugin *ImageSpec `json:"ipamPlugin,omitempty"`
}

// MultusSpec describes Multus.
type MultusSpec struct {
	ImageSpec `json:",inline"`

	// Config is its CNI configuration, as JSON. Without it, Multus derives one from the node's default network.
	Config string `json:"config,omitempty"`
}

// IBKubernetesSpec describes ib-kubernetes.
type IBKubernetesSpec struct {
	ImageSpec `json:",inline"`

	// PeriodicUpdateSeconds is the time between its passes over the pods.
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=0
	PeriodicUpdateSeconds *int32 `json:"periodicUpdateSeconds,omitempty"`

	// PKeyGUIDPoolRangeStart is the lowest GUID to hand out, as eight hex bytes with colons.
	PKeyGUIDPoolRangeStart string `json:"pKeyGUIDPoolRangeStart"`

	// PKeyGUIDPoolRangeEnd is the highest.
	PKeyGUIDPoolRangeEnd string `json:"pKeyGUIDPoolRangeEnd"`

	// UfmSecret names a Secret in the manager's namespace with UFM's address and login.
	UfmSecret string `json:"ufmSecret"`
}

// NVIPAMSpec describes nv-ipam.
type NVIPAMSpec struct {
	ImageSpec `json:",inline"`

	// EnableWebhook has nv-ipam check pools as they are written.
	EnableWebhook bool `json:"enableWebhook,omitempty"`
}

// DOCATelemetryServiceSpec describes the telemetry exporter.
type DOCATelemetryServiceSpec struct {
	ImageSpec `json:",inline"`

	// Config replaces the built-in configuration.
	Config *DOCATelemetryServiceConfig `json:"config,omitempty"`
}

// DOCATelemetryServiceConfig says where the exporter's configuration is.
type DOCATelemetryServiceConfig struct {
	// FromConfigMap names a ConfigMap in the manager's namespace.
	FromConfigMap string `json:"fromConfigMap,omitempty"`
}

// Images returns the ImageSpec itself, which lets code treat alike all sections that embed one.
func (i *ImageSpec) Images() *ImageSpec { return i }

// Name returns the image's name without a version.
func (i *ImageSpec) Name() string { return i.Repository + "/" + i.Image }

// Reference returns the image's name with its tag or digest.
func (i *ImageSpec) Reference() string {
	if strings.HasPrefix(i.Version, "sha256:") {
		return i.Name() + "@" + i.Version
	}
	return i.Name() + ":" + i.Version
}
