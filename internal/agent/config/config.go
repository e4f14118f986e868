// Package config is what the manager and the DPU agent agree on before they
// first speak: where the agent's files are, and the file that tells it who it is.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// The agent's places on a DPU.
const (
	// Path holds an Agent, as JSON.
	Path = "/etc/pitcrew/agent.json"
	// BinaryPath is the pitcrew binary.
	BinaryPath = "/usr/local/bin/pitcrew"
	// StateDir holds what the agent remembers from one boot to the next.
	StateDir = "/var/lib/pitcrew"
	// Unit is the systemd unit that runs the agent.
	Unit = "pitcrew-agent.service"
	// WorkloadAPISocket is where the DPU's SPIRE agent gives out identities.
	WorkloadAPISocket = "/run/spire/agent.sock"
	// LabelScriptsDir holds programs that print labels for the DPU's Node.
	LabelScriptsDir = "/var/lib/dpf/dpuagent/node-label-scripts"
)

// In host-trusted mode a DPU reaches the manager through its host, which relays TCP.
const (
	// RelayInterface is the DPU's end of the link, and RelayHost the host's address on it.
	RelayInterface = "tmfifo_net0"
	RelayHost      = "fe80::1%" + RelayInterface
	// RelayImagePort leads to the manager's image server, and RelayAPIPort to the API server.
	RelayImagePort = 11029
	RelayAPIPort   = 11030
	// HostBridge is the DPU's way to its cluster, through the host's first virtual function.
	HostBridge = "br-comm-ch"
)

// Agent tells a DPU agent how to reach the API server, and which DPU it is.
type Agent struct {
	// Server is the API server's https URL.
	Server string `json:"server"`
	// CA holds the PEM certificates that the server is verified against.
	CA []byte `json:"ca"`
	// Token is short-lived. The agent trades it for one that lasts.
	Token string `json:"token"`
	// SPIFFE takes the place of Token.
	SPIFFE *SPIFFE `json:"spiffe,omitempty"`
	// Relay is a host:port to dial in place of the server's. TLS still ends at the server.
	Relay string `json:"relay,omitempty"`

	// EastWest is set if the agent is to configure the host's east-west NICs.
	EastWest *EastWest `json:"eastWest,omitempty"`

	// Namespace, Name and UID identify the DPU object.
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// SPIFFE describes the JWT-SVID with which an agent authenticates.
type SPIFFE struct {
	ID       string `json:"id"`
	Audience string `json:"audience"`
	// Issuer is the one that the API server trusts.
	Issuer string `json:"issuer"`
}

// EastWest describes a host's east-west NICs.
type EastWest struct {
	Count int `json:"count"`
	// FirmwareURL serves the firmware that they must run, if there is any. FirmwareSHA256 is its digest in hex.
	FirmwareURL    string `json:"firmwareURL,omitempty"`
	FirmwareSHA256 string `json:"firmwareSHA256,omitempty"`
}

// Parse reads and checks the content of the file at Path.
func Parse(data []byte) (Agent, error) {
	var a Agent
	if err := json.Unmarshal(data, &a); err != nil {
		return Agent{}, fmt.Errorf("the agent's configuration is not valid JSON: %w", err)
	}
	return a, a.validate()
}

// Marshal checks the configuration and returns the content of the file at Path.
func (a Agent) Marshal() ([]byte, error) {
	if err := a.validate(); err != nil {
		return nil, err
	}
	data, err := json.MarshalIndent(a, "", "  ")
	return append(data, '\n'), err
}

func (a Agent) validate() error {
	type required struct{ name, value string }
	credential := []required{{"token", a.Token}}
	if s := a.SPIFFE; s != nil {
		credential = []required{{"spiffe.id", s.ID}, {"spiffe.audience", s.Audience}, {"spiffe.issuer", s.Issuer}}
	}
	for _, f := range slices.Concat([]required{{"server", a.Server}, {"ca", string(a.CA)}}, credential,
		[]required{{"namespace", a.Namespace}, {"name", a.Name}, {"uid", string(a.UID)}}) {
		if f.value == "" {
			return fmt.Errorf("the agent's configuration has no %s", f.name)
		}
	}
	if u, err := url.Parse(a.Server); err != nil || u.Scheme != "https" || u.Host == "" {
		return errors.New("the server in the agent's configuration is not an https URL")
	}
	return nil
}
