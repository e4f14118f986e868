package kube

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

// Settings is what the DPFOperatorConfig says about provisioning, with the defaults filled in.
type Settings struct {
	// Problem says why no DPU can be provisioned under this config, if none can.
	Problem string

	UnavailableNodes maintenancev1.Limit
	Installations    maintenancev1.Pool

	SiblingWait    time.Duration
	InstallTimeout time.Duration
	// RemovalTimeout is zero for none.
	RemovalTimeout time.Duration

	// Registry is the host:port at which BMCs and DPUs reach the manager over HTTP.
	Registry string
	// APIServer is the management cluster's URL as spec.overrides gives it. Only host-trusted mode can do without.
	APIServer      string
	MTU            int
	StaticClusters bool

	// Host is nil unless the mode is host-trusted.
	Host *HostSettings
	// PodCIDR is the range of the pods in each DPU cluster.
	PodCIDR string
	// ReadyTaints is whether a host is tainted while a critical service is down on one of its DPUs.
	ReadyTaints bool
}

// SettingsOf reads a config, which may be nil.
func SettingsOf(config *operatorv1.DPFOperatorConfig) Settings {
	var spec operatorv1.DPFOperatorConfigSpec
	if config != nil {
		spec = config.Spec
	}
	const poolPrefix = "DPFOperatorConfig spec.provisioningController."
	provisioning := spec.ProvisioningController
	overrides := ptr.Deref(spec.Overrides, operatorv1.Overrides{})
	duration := func(d *metav1.Duration, fallback time.Duration) time.Duration {
		return ptr.Deref(d, metav1.Duration{Duration: fallback}).Duration
	}
	s := Settings{
		UnavailableNodes: maintenancev1.Limit{Pool: maintenancev1.Pool{
			Name: poolPrefix + "maxUnavailableDPUNodes", Max: ptr.Deref(provisioning.MaxUnavailableDPUNodes, 50),
		}},
		Installations: maintenancev1.Pool{
			Name: poolPrefix + "maxDPUParallelInstallations", Max: ptr.Deref(provisioning.MaxDPUParallelInstallations, 50),
		},
		SiblingWait:    duration(provisioning.MultiDPUOperationsSyncWaitTime, 30*time.Second),
		InstallTimeout: cmp.Or(duration(provisioning.OSInstallTimeout, 0), time.Hour),
		RemovalTimeout: duration(provisioning.NodeEffectRemovalTimeout, 0),
		Registry:       registryAddress(provisioning),
		MTU:            int(ptr.Deref(ptr.Deref(spec.Networking, operatorv1.Networking{}).ControlPlaneMTU, 1500)),
		StaticClusters: spec.StaticClusterManager != nil && !spec.StaticClusterManager.Disabled(),
		PodCIDR:        cmp.Or(ptr.Deref(spec.Flannel, operatorv1.FlannelConfiguration{}).PodCIDR, "10.244.0.0/14"),
		ReadyTaints:    spec.DPUServiceController == nil || !ptr.Deref(spec.DPUServiceController.DisableDPUReadyTaints, false),
	}
	if overrides.KubernetesAPIServerVIP != "" && overrides.KubernetesAPIServerPort != nil {
		s.APIServer = "https://" + net.JoinHostPort(overrides.KubernetesAPIServerVIP, strconv.Itoa(int(*overrides.KubernetesAPIServerPort)))
	}
	if s.Host = hostSettingsOf(config); s.Host != nil {
		if given := provisioning.Registry; given == nil || cmp.Or(given.LoadBalancerAddress, given.Address) == "" {
			// This is the chart's Service, which a host's agent can look up.
			s.Registry = "pitcrew-images." + config.Namespace + ".svc:8080"
		}
	}

	switch {
	case config == nil:
		s.Problem = "there is no DPFOperatorConfig named " + operatorv1.ConfigName + " in the manager's namespace"
	case provisioning.Disabled():
		s.Problem = "DPFOperatorConfig spec.provisioningController.disable is set"
	case s.APIServer == "" && s.Host == nil:
		s.Problem = "DPFOperatorConfig needs spec.overrides.kubernetesAPIServerVIP and kubernetesAPIServerPort, where DPUs reach the API server"
	case s.Registry == "":
		s.Problem = "DPFOperatorConfig needs spec.provisioningController.registry.loadBalancerAddress as http://host:port, where BMCs and DPUs reach the manager"
	}
	return s
}

// registryAddress prefers the current field to the two deprecated ones.
func registryAddress(provisioning operatorv1.ProvisioningControllerConfiguration) string {
	registry := ptr.Deref(provisioning.Registry, operatorv1.RegistryConfiguration{})
	address := cmp.Or(registry.LoadBalancerAddress, registry.Address)
	if via := provisioning.InstallInterface; address == "" && via != nil && via.InstallViaRedfish != nil {
		address = via.InstallViaRedfish.BFBRegistryAddress
	}
	parsed, err := url.Parse("http://" + strings.TrimPrefix(address, "http://"))
	if err != nil || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/") != "" {
		return ""
	}
	if parsed.Port() == "" && registry.LoadBalancerAddress == "" && registry.Port != nil {
		return net.JoinHostPort(parsed.Hostname(), strconv.Itoa(int(*registry.Port)))
	}
	return parsed.Host
}
