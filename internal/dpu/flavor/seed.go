package flavor

import (
	"fmt"

	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// seed is what cloud-init needs on the first boot of a new OS.
type seed struct{ userData, metaData, network string }

// RenderSeed returns the files of a NoCloud volume, by name: user-data, meta-data and network-config. They
// hold credentials. Of the flavor's bfcfgParameters only the password applies, since there is no bf.cfg.
func RenderSeed(in Input) (map[string][]byte, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	_, s, errs := prepare(in)
	if len(errs) > 0 {
		return nil, fmt.Errorf("DPUFlavor %s: %w", in.Flavor.Name, errs.ToAggregate())
	}
	return map[string][]byte{"user-data": []byte(s.userData), "meta-data": []byte(s.metaData), "network-config": []byte(s.network)}, nil
}

func writeSeed(in Input, parameters []parameter, files []file) (seed, error) {
	var passwordHash string
	for _, p := range parameters {
		if p.key == passwordKey {
			passwordHash = p.value
		}
	}
	userData, err := writeUserData(in, passwordHash, files)
	return seed{userData: userData, metaData: fmt.Sprintf("instance-id: %q\n", in.Agent.UID), network: netplan(in)}, err
}

// netplan brings up the out-of-band port or, in host-trusted mode, the two links through the host.
func netplan(in Input) string {
	text := "network:\n  version: 2\n  ethernets:\n"
	if in.Agent.Relay == "" {
		text += "    oob_net0:\n      dhcp4: true\n"
	} else {
		text += "    " + config.RelayInterface + ":\n      link-local: []\n      addresses: [\"fe80::2/64\"]\n" +
			"    pf0vf0:\n      optional: true\n"
		if in.MTU != 0 {
			text += fmt.Sprintf("      mtu: %d\n", in.MTU)
		}
		// The bridge gets an address only after the first reboot, and boots must not wait for it.
		text += "  bridges:\n    " + config.HostBridge + ":\n      interfaces: [pf0vf0]\n      optional: true\n      dhcp4: true\n"
	}
	if in.MTU != 0 {
		text += fmt.Sprintf("      dhcp4-overrides:\n        use-mtu: false\n      mtu: %d\n", in.MTU)
	}
	return text
}
