package arm

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// maxDownload is well above the size of the real binary.
const maxDownload = 512 << 20

// hasDHCP reports whether netplan brings the out-of-band port up.
func hasDHCP(files *fileSystem) bool {
	names, _ := files.list("/etc/netplan") // Without the directory there is no network.
	dhcp := false
	for _, name := range names {
		var plan struct {
			Network struct {
				Ethernets map[string]struct {
					DHCP4 *bool `json:"dhcp4"`
				} `json:"ethernets"`
			} `json:"network"`
		}
		f, err := files.read("/etc/netplan/" + name)
		if err != nil || !strings.HasSuffix(name, ".yaml") {
			continue
		}
		if yaml.Unmarshal(f.data, &plan) != nil {
			return false // One bad file stops netplan.
		}
		if value := plan.Network.Ethernets["oob_net0"].DHCP4; value != nil {
			dhcp = *value
		}
	}
	return dhcp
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
	if !s.online {
		return nil, errors.New("network is unreachable: netplan does not configure oob_net0")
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
