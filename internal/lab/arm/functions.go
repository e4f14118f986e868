package arm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
)

// ScalableFunction is one that exists in the current boot.
type ScalableFunction struct {
	Device string `json:"device"`
	Number int    `json:"sfnum"`
	MAC    string `json:"hw_addr"`
	// Trust is "on" or "off".
	Trust string `json:"trust"`
}

// ScalableFunctions returns those of the current boot, in the order of their creation.
func (m *Machine) ScalableFunctions() []ScalableFunction {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.system == nil {
		return nil
	}
	return slices.Clone(m.system.functions)
}

func (s *system) mlnxSF(_ context.Context, p process) error {
	if slices.Equal(p.args, []string{"--action", "show", "--json"}) {
		shown := map[string]ScalableFunction{}
		for i, sf := range s.machine.ScalableFunctions() {
			shown[fmt.Sprintf("pci/%s/%d", sf.Device, 229376+i)] = sf
		}
		return json.NewEncoder(p.stdout).Encode(shown)
	}
	args, trust := p.args, "off"
	if len(args) == 9 && args[8] == "--enable-trust" {
		args, trust = args[:8], "on"
	}
	if len(args) != 8 || args[0] != "--action" || args[1] != "create" || args[2] != "--device" || args[4] != "--sfnum" || args[6] != "--hwaddr" {
		return errUsage
	}
	number, err := strconv.Atoi(args[5])
	if err != nil || number < 0 || !isUnicast(args[7]) {
		return errUsage
	}
	sf := ScalableFunction{Device: args[3], Number: number, MAC: args[7], Trust: trust}
	return s.locked(func() error {
		f := s.machine.firmware
		room := 0
		if port := f.port(sf.Device); port != nil && slices.Contains(f.ports, port) {
			room = port.number("PF_TOTAL_SF") * port.number("PER_PF_NUM_SF")
		} else if f.SocketDirect && sf.Device == secondLink {
			room = 1
		}
		for _, other := range s.functions {
			if other.Device != sf.Device {
				continue
			}
			if room--; other.Number == sf.Number {
				return errors.New("mlx5_core: SF already exist. Choose different sfnum")
			}
		}
		if room <= 0 {
			return errors.New("kernel answers: No space left on device")
		}
		s.functions = append(s.functions, sf)
		return nil
	})
}

func isUnicast(text string) bool {
	mac, err := net.ParseMAC(text)
	return err == nil && len(mac) == 6 && mac[0]&1 == 0
}
