package flavor

import (
	"encoding/json"
	"errors"
	"net"
	"strconv"

	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	spireUnit       = "spire-agent.service"
	spireConfigPath = "/etc/spire/agent/agent.conf"
	spireBundlePath = "/etc/spire/agent/bundle.pem"
)

// SPIRE is what the SPIRE agent on a DPU needs to find its server and to trust it.
type SPIRE struct {
	// Server is host:port.
	Server, TrustDomain string
	// Bundle holds the server's root certificates, as PEM.
	Bundle string
}

// files configures the SPIRE agent that the image brings. SPIRE reads JSON as it does HCL.
func (s *SPIRE) files() ([]file, error) {
	if s == nil {
		return nil, nil
	}
	host, portText, err := net.SplitHostPort(s.Server)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || host == "" {
		return nil, errors.New("the SPIRE server's address is not host:port")
	}
	type object = map[string]any
	plugin := func(name string, data object) []object { return []object{{name: object{"plugin_data": data}}} }
	const dataDir = "/var/lib/spire/agent"
	text, err := json.MarshalIndent(object{
		"agent": object{
			"data_dir": dataDir, "socket_path": config.WorkloadAPISocket, "server_address": host, "server_port": port,
			"trust_domain": s.TrustDomain, "trust_bundle_path": spireBundlePath,
		},
		"plugins": object{
			"NodeAttestor":     plugin("dpu_hw", object{}),
			"KeyManager":       plugin("disk", object{"directory": dataDir}),
			"WorkloadAttestor": plugin("unix", object{}),
		},
	}, "", "  ")
	return []file{
		{path: spireBundlePath, content: s.Bundle, permissions: "0644"},
		{path: spireConfigPath, content: string(text) + "\n", permissions: "0644"},
	}, err
}
