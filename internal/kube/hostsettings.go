package kube

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

// HostSettings is what the DPFOperatorConfig says about the agents of trusted hosts, with the defaults filled in.
type HostSettings struct {
	// Bridge is the host's bridge to the management network.
	Bridge string
	// Timeout is how long a tool, a device or a download on the host may go without an answer.
	Timeout   time.Duration
	DNSPolicy corev1.DNSPolicy
}

// hostSettingsOf reads a config, which may be nil. It returns nil unless the mode is host-trusted.
func hostSettingsOf(config *operatorv1.DPFOperatorConfig) *HostSettings {
	if config == nil || config.Spec.DeploymentMode != operatorv1.DeploymentModeHostTrusted {
		return nil
	}
	provisioning := config.Spec.ProvisioningController
	return &HostSettings{
		Bridge:    cmp.Or(ptr.Deref(config.Spec.Networking, operatorv1.Networking{}).DPUNodeOOBBridgeName, "br-dpu"),
		Timeout:   time.Duration(ptr.Deref(provisioning.DMSTimeout, 300)) * time.Second,
		DNSPolicy: cmp.Or(provisioning.HostAgentDNSPolicy, corev1.DNSClusterFirstWithHostNet),
	}
}
