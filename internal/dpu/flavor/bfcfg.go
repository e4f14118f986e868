package flavor

import (
	"bytes"
	"fmt"
	"path"
)

const (
	seedDir = "/var/lib/cloud/seed/nocloud-net"
	// marker ends each here-document. No line inside one can equal it: the
	// documents are YAML mappings, whose lines hold a key or are indented.
	marker = "PITCREW_EOF"
)

// writeBFCfg lays out bf.cfg. The installer sources it, and calls
// bfb_modify_os once the new root file system is mounted at /mnt.
func writeBFCfg(in Input, parameters []parameter, files []file) ([]byte, error) {
	var b bytes.Buffer
	b.WriteString("# Rendered by pitcrew for one DPU. It holds credentials.\n")
	var passwordHash string
	for _, p := range parameters {
		fmt.Fprintln(&b, p)
		if p.key == passwordKey {
			passwordHash = p.value
		}
	}
	userData, err := writeUserData(in, passwordHash, files)
	if err != nil {
		return nil, err
	}

	b.WriteString("\nbfb_modify_os()\n{\n\tlocal root=/mnt\n")
	for _, f := range []struct{ path, content string }{
		// The network is configured here rather than by cloud-init, so that it is up before cloud-init needs it.
		{"/etc/cloud/cloud.cfg.d/dpf.cfg", "network:\n  config: disabled\n"},
		{"/etc/netplan/90-pitcrew-oob.yaml", netplan(in.MTU)},
		{seedDir + "/meta-data", fmt.Sprintf("instance-id: %q\n", in.Agent.UID)},
		{seedDir + "/user-data", userData},
	} {
		fmt.Fprintf(&b, "\n\tmkdir -p \"$root%s\" || return\n", path.Dir(f.path))
		fmt.Fprintf(&b, "\tcat >\"$root%s\" <<'%s' || return\n%s%[2]s\n", f.path, marker, f.content)
		fmt.Fprintf(&b, "\tchmod 0600 \"$root%s\" || return\n", f.path)
	}
	b.WriteString("}\n")
	return b.Bytes(), nil
}

func netplan(mtu int) string {
	text := "network:\n  version: 2\n  ethernets:\n    oob_net0:\n      dhcp4: true\n"
	if mtu != 0 {
		text += fmt.Sprintf("      dhcp4-overrides:\n        use-mtu: false\n      mtu: %d\n", mtu)
	}
	return text
}
