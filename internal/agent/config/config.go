// Package config is what the manager and the DPU agent agree on before they
// first speak: where the agent's files are, and the file that tells it who it is.
package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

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
)

// Agent tells a DPU agent how to reach the API server, and which DPU it is.
type Agent struct {
	// Server is the API server's https URL.
	Server string `json:"server"`
	// CA holds the PEM certificates that the server is verified against.
	CA []byte `json:"ca"`
	// Token is short-lived. The agent trades it for one that lasts.
	Token string `json:"token"`

	// Namespace, Name and UID identify the DPU object.
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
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
	for _, f := range []struct{ name, value string }{
		{"server", a.Server}, {"ca", string(a.CA)}, {"token", a.Token},
		{"namespace", a.Namespace}, {"name", a.Name}, {"uid", string(a.UID)},
	} {
		if f.value == "" {
			return fmt.Errorf("the agent's configuration has no %s", f.name)
		}
	}
	if u, err := url.Parse(a.Server); err != nil || u.Scheme != "https" || u.Host == "" {
		return errors.New("the server in the agent's configuration is not an https URL")
	}
	return nil
}
