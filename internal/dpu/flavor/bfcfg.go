package flavor

import (
	"errors"
	"fmt"
	"path"
	"strings"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor/sandbox"
)

const (
	seedDir = "/var/lib/cloud/seed/nocloud-net"
	// marker ends each here-document. No line inside one can equal it: the
	// documents are YAML mappings, whose lines hold a key or are indented.
	marker = "PITCREW_EOF"
)

// bfcfg is the input of a custom template, and so its exported names are an interface.
type bfcfg struct {
	// Hostname is the DPU's name, and Namespace its namespace.
	Hostname, Namespace string
	// Parameters are the flavor's bfcfgParameters as lines of shell.
	Parameters string
	// MetaData and Netplan are the content of those files.
	MetaData, Netplan string
	Flavor            *provisioningv1.DPUFlavorSpec

	userData string
	seeded   bool
}

// UserData returns the cloud-config that sets the OS and its agent up.
func (c *bfcfg) UserData() string {
	c.seeded = true
	return c.userData
}

// WriteSeed returns the shell commands that write all of cloud-init's files, for the body of bfb_modify_os.
func (c *bfcfg) WriteSeed() string {
	var b strings.Builder
	b.WriteString("\tlocal root=/mnt\n")
	for _, f := range []struct{ path, content string }{
		// The network is configured here rather than by cloud-init, so that it is up before cloud-init needs it.
		{"/etc/cloud/cloud.cfg.d/dpf.cfg", "network:\n  config: disabled\n"},
		{"/etc/netplan/90-pitcrew-oob.yaml", c.Netplan},
		{seedDir + "/meta-data", c.MetaData},
		{seedDir + "/user-data", c.UserData()},
	} {
		fmt.Fprintf(&b, "\n\tmkdir -p \"$root%s\" || return\n", path.Dir(f.path))
		fmt.Fprintf(&b, "\tcat >\"$root%s\" <<'%s' || return\n%s%[2]s\n", f.path, marker, f.content)
		fmt.Fprintf(&b, "\tchmod 0600 \"$root%s\" || return\n", f.path)
	}
	return b.String()
}

// writeBFCfg lays out bf.cfg. The installer sources it, and calls
// bfb_modify_os once the new root file system is mounted at /mnt.
func writeBFCfg(in Input, parameters []parameter, s seed) ([]byte, error) {
	var lines strings.Builder
	for _, p := range parameters {
		fmt.Fprintln(&lines, p)
	}
	c := &bfcfg{
		Hostname: in.Hostname, Namespace: in.Agent.Namespace, Parameters: lines.String(),
		MetaData: s.metaData, Netplan: s.network, Flavor: &in.Flavor.Spec, userData: s.userData,
	}
	if in.Template == "" {
		return []byte("# Rendered by pitcrew for one DPU. It holds credentials.\n" + c.Parameters + "\nbfb_modify_os()\n{\n" + c.WriteSeed() + "}\n"), nil
	}
	text, err := sandbox.Render("bf.cfg", in.Template, c)
	switch {
	case err != nil:
		return nil, err
	case !c.seeded:
		return nil, errors.New("the template uses neither .WriteSeed nor .UserData, so the DPU would get no agent")
	}
	return []byte(text), checkShell(text)
}
