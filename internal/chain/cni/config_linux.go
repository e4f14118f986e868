package cni

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"

	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
)

// The MTUs that Ethernet devices take.
const minMTU, maxMTU = 68, 65535

// netConf is a network's configuration, with what Multus and the runtime add to it.
type netConf struct {
	types.NetConf
	Bridge string `json:"bridge"`
	MTU    int    `json:"mtu"`
	// InterfaceType is the type of a representor's port, if the switch supports it.
	InterfaceType string `json:"interface_type"`
	DeviceID      string `json:"deviceID"`
	SocketFile    string `json:"socket_file"`
	Sysfs         string `json:"sysfs"`

	// VLAN and Trunk belong to other plugins of this name. They are refused, since ignoring them would join networks.
	VLAN  int               `json:"vlan"`
	Trunk []json.RawMessage `json:"trunk"`

	Args struct {
		CNI struct {
			MTU int `json:"mtu"`
		} `json:"cni"`
	} `json:"args"`
	RuntimeConfig struct {
		MAC      string `json:"mac"`
		DeviceID string `json:"deviceID"`
	} `json:"runtimeConfig"`
}

// attachment is one interface of one container.
type attachment struct {
	*skel.CmdArgs
	conf  netConf
	ovs   ovs.Client
	sysfs switchdev.Sysfs
	// id marks all that belongs to the attachment, and podPortID tells the chains whose port it is.
	id, podPortID string
	deviceID      string
	mtu           int
	mac           string
}

func attachmentID(containerID, ifName string) string {
	sum := sha256.Sum256([]byte(containerID + "/" + ifName))
	return hex.EncodeToString(sum[:8])
}

// vethName is the name of the host's end of an attachment's pair, which is as long as a name can be.
func vethName(id string) string { return fmt.Sprintf("veth%.11s", id) }

// load reads a request. It refuses only what no command could work with, so that DEL gets through after a refused ADD.
func load(args *skel.CmdArgs) (*attachment, error) {
	a := &attachment{CmdArgs: args, id: attachmentID(args.ContainerID, args.IfName)}
	if err := json.Unmarshal(args.StdinData, &a.conf); err != nil {
		return nil, types.NewError(types.ErrDecodingFailure, "the network's configuration cannot be read", err.Error())
	}
	env := map[string]string{}
	for pair := range strings.SplitSeq(args.Args, ";") {
		key, value, _ := strings.Cut(pair, "=")
		env[key] = value
	}
	if namespace, pod := env["K8S_POD_NAMESPACE"], env["K8S_POD_NAME"]; namespace != "" && pod != "" {
		a.podPortID = ports.PodPortID(namespace, pod, args.IfName)
	}
	a.conf.Bridge = cmp.Or(a.conf.Bridge, ports.Bridge)
	a.ovs, a.sysfs = ovs.Client{Socket: cmp.Or(strings.TrimPrefix(a.conf.SocketFile, "unix:"), installedSocket())}, switchdev.Sysfs(a.conf.Sysfs)
	a.deviceID, a.mac = cmp.Or(a.conf.RuntimeConfig.DeviceID, a.conf.DeviceID), cmp.Or(a.conf.RuntimeConfig.MAC, env["MAC"])
	a.mtu = cmp.Or(a.conf.Args.CNI.MTU, a.conf.MTU, ports.DefaultMTU)
	return a, nil
}

// installedSocket returns what SetRunDir left, or "".
func installedSocket() string {
	self, _ := os.Executable()
	socket, _ := os.ReadFile(filepath.Join(filepath.Dir(self), socketFile))
	return string(socket)
}

func (a *attachment) validate() error {
	invalid := func(format string, args ...any) error {
		return types.NewError(types.ErrInvalidNetworkConfig, fmt.Sprintf(format, args...), "")
	}
	if err := ovs.CheckName(a.conf.Bridge); err != nil {
		return invalid("bridge: %v", err)
	}
	if a.mtu < minMTU || a.mtu > maxMTU {
		return invalid("mtu must be from %d to %d, not %d", minMTU, maxMTU, a.mtu)
	}
	if a.conf.VLAN != 0 || len(a.conf.Trunk) > 0 {
		return invalid("vlan and trunk are not supported: put an interface of type vlan in the chain")
	}
	if mac, err := net.ParseMAC(a.mac); a.mac != "" && (err != nil || len(mac) != 6 || mac[0]&1 != 0) {
		return invalid("mac must be a unicast Ethernet address, not %.40q", a.mac)
	}
	return nil
}
