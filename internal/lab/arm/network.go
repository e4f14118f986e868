package arm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// maxDownload is well above the size of the real binary.
const maxDownload = 512 << 20

// links are those that netplan brings up.
type links struct{ outOfBand, tmfifo, bridge bool }

func readNetplan(files *fileSystem) (up links) {
	names, _ := files.list("/etc/netplan") // Without the directory there is no network.
	for _, name := range names {
		var plan struct {
			Network struct {
				Ethernets, Bridges map[string]struct {
					DHCP4                 *bool `json:"dhcp4"`
					Addresses, Interfaces []string
				}
			}
		}
		f, err := files.read("/etc/netplan/" + name)
		if err != nil || !strings.HasSuffix(name, ".yaml") {
			continue
		}
		if yaml.Unmarshal(f.data, &plan) != nil {
			return links{} // One bad file stops netplan.
		}
		ethernets, bridge := plan.Network.Ethernets, plan.Network.Bridges["br-comm-ch"]
		if value := ethernets["oob_net0"].DHCP4; value != nil {
			up.outOfBand = *value
		}
		up.tmfifo = up.tmfifo || slices.Contains(ethernets["tmfifo_net0"].Addresses, "fe80::2/64")
		if _, declared := ethernets["pf0vf0"]; declared && bridge.DHCP4 != nil {
			up.bridge = *bridge.DHCP4 && slices.Contains(bridge.Interfaces, "pf0vf0")
		}
	}
	return up
}

func (s *system) linksUp() links {
	s.machine.mu.Lock()
	defer s.machine.mu.Unlock()
	return s.links
}

func (s *system) bridged() bool {
	hostBridge := s.machine.config.HostBridge
	return s.linksUp().bridge && hostBridge != nil && hostBridge()
}

// routed reports whether the card can reach more than its host.
func (s *system) routed() bool { return s.linksUp().outOfBand || s.bridged() }

func (s *system) ip(_ context.Context, p process) error {
	if !slices.Equal(p.args, []string{"-oneline", "-4", "address", "show", "dev", "br-comm-ch"}) {
		return errUsage
	}
	if !s.linksUp().bridge {
		return errors.New(`Device "br-comm-ch" does not exist`) //nolint:staticcheck // These are the tool's words.
	}
	if s.bridged() {
		_, _ = fmt.Fprintf(p.stdout, "9: br-comm-ch    inet %s/8 scope global dynamic br-comm-ch\n", s.machine.address())
	}
	return nil
}

// dialSPIRE reaches the SPIRE agent, which listens only if it runs and its configuration names the socket.
func (s *system) dialSPIRE(ctx context.Context, socket string) (net.Conn, error) {
	var config struct {
		Agent struct {
			Socket string `json:"socket_path"`
			Bundle string `json:"trust_bundle_path"`
		}
	}
	file, err := s.read("/etc/spire/agent/agent.conf")
	if err == nil {
		err = json.Unmarshal(file.data, &config)
	}
	if err == nil {
		_, err = s.read(config.Agent.Bundle)
	}
	standIn := s.machine.config.WorkloadAPI
	if err != nil || config.Agent.Socket != socket || standIn == "" || !s.machine.Active(spireUnit) {
		return nil, fmt.Errorf("dial unix %s: no such file or directory", socket)
	}
	return new(net.Dialer).DialContext(ctx, "unix", standIn)
}

// address is the card's own. It is in the loopback range, so that nothing that dials a Node leaves this host.
func (m *Machine) address() netip.Addr {
	h := fnv.New32a()
	_, _ = io.WriteString(h, m.config.Serial)
	sum := h.Sum(nil)
	return netip.AddrFrom4([4]byte{127, 128 | sum[1], sum[2], 1 + sum[3]%254})
}

// dial is the card's only way out. It resolves no names.
func (s *system) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if s.alive.Err() != nil {
		return nil, errStopped
	}
	if network == "unix" {
		return s.dialSPIRE(ctx, address)
	}
	if target, err := netip.ParseAddrPort(address); err == nil && target.Addr().String() == "fe80::1%tmfifo_net0" {
		if link := s.machine.config.Tmfifo; link != nil && s.linksUp().tmfifo {
			return link(ctx, int(target.Port()))
		}
		return nil, errors.New("network is unreachable: tmfifo_net0 is down")
	}
	if !s.routed() {
		return nil, errors.New("network is unreachable: netplan does not configure oob_net0, and br-comm-ch has no address")
	}
	if port, named := strings.CutPrefix(address, "localhost:"); named {
		address = "127.0.0.1:" + port
	}
	if target, err := netip.ParseAddrPort(address); err != nil || !target.Addr().IsLoopback() {
		return nil, fmt.Errorf("a simulated DPU reaches only loopback addresses, and %s is not one", address)
	}
	return (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
}

// curl downloads one URL to a file. Like the real one, it follows no redirect, and takes an error page for content without --fail.
func (s *system) curl(ctx context.Context, p process) error {
	var url, output string
	var fail bool
	maxTime := time.Hour
	for args := p.args; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "--fail":
			fail = true
		case arg == "--silent" || arg == "--show-error" || arg == "--globoff":
		case arg == "--output" && len(args) > 1:
			output, args = args[1], args[1:]
		case (arg == "--max-time" || arg == "--connect-timeout") && len(args) > 1:
			limit, err := time.ParseDuration(args[1] + "s")
			if err != nil {
				return errUsage
			}
			if arg == "--max-time" {
				maxTime = limit
			}
			args = args[1:]
		case url == "" && strings.HasPrefix(arg, "http://"):
			url = arg
		default:
			return errUsage
		}
	}
	if url == "" || output == "" {
		return errUsage
	}
	ctx, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	body, err := s.download(ctx, url, fail)
	if err != nil {
		return err
	}
	return s.locked(func() error { return s.files.write(output, body, false) })
}

func (s *system) download(ctx context.Context, url string, fail bool) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, errors.New("malformed URL")
	}
	response, err := (&http.Transport{DialContext: s.dial, DisableKeepAlives: true, DisableCompression: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if fail && response.StatusCode >= http.StatusBadRequest {
		return nil, fmt.Errorf("the requested URL returned error: %d", response.StatusCode)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDownload))
}
