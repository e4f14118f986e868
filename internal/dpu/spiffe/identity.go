// Package spiffe registers each card's agent with a SPIRE server that someone
// else runs, by way of the ClusterStaticEntry that SPIRE's controller reads.
package spiffe

import (
	"errors"
	"strings"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

// BundleKey is the key of SPIRE's root certificates in their ConfigMap.
const BundleKey = "bundle.pem"

// ErrNotConfigured is for a DPU with a SPIFFE identity under a config that has none.
var ErrNotConfigured = errors.New("the DPU has a SPIFFE identity, and the DPFOperatorConfig has no spec.security.spiffe")

// Settings returns what a config, which may be nil, says about SPIRE, or nil.
func Settings(config *operatorv1.DPFOperatorConfig) *operatorv1.SPIFFEConfiguration {
	if config == nil || config.Spec.Security == nil {
		return nil
	}
	return config.Spec.Security.SPIFFE
}

// AgentID is the SPIFFE ID of a card's agent, and its user name at the API server.
func AgentID(trustDomain, serial string) string {
	return "spiffe://" + trustDomain + "/dpu/" + strings.ToLower(serial) + "/process/dpu-agent"
}

// parentID is that of the SPIRE agent on the card.
func parentID(trustDomain, serial string) string {
	return "spiffe://" + trustDomain + "/spire/agent/dpu_hw/" + strings.ToLower(serial)
}
