package node

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// claimKey is the external ID that holds a claim, on the switch, a bridge or a port.
	claimKey = "pitcrew-vpc"
	// addressKey, on the external bridge's own port, has the address that its device was given.
	addressKey = "pitcrew-vpc-address"
	remoteKey  = "ovn-remote"
)

// ovnPortKeys mark the ports that ovn-controller adds: its tunnels, and its patches to the external bridge.
var ovnPortKeys = []string{"ovn-chassis-id", "ovn-localnet-port"}

// planner decides what the switch should be like. It changes nothing.
type planner struct {
	Options
	// chassis is nil if the switch is to be none.
	chassis      *vpcv1.OVNChassis
	tunnel       tunnel
	pods         []corev1.Pod
	representors switchdev.Ports
	// tls is nil if there are no certificates, or none yet.
	tls *ovs.TLS
}

// plan is the next step from one reading of the switch. Its transaction is empty once there is none.
type plan struct {
	ovs.Transaction
	state *ovs.State
	// held has the names of the ports that are needed.
	held map[string]bool

	// staleAddress is to leave the external bridge, flush deletes the flows of the other, and down are to be brought down.
	staleAddress string
	flush        bool
	down         []*ovs.Port
	// unbound has the numbers of the ports that stay on the integration bridge but leave a logical port.
	unbound []int

	// refusal says why the switch is left alone, but for the agent's ports that the chassis has lost.
	refusal error
	ports   []vpcv1.ChassisPortStatus
}

// claim is what the agent has changed of the switch, a bridge or a port.
type claim struct {
	ovs.Claim
	// Remote is the southbound database that the agent gave the switch.
	Remote string `json:"remote,omitempty"`
}

// claimIn returns the claim among external IDs. One that is damaged counts as none.
func claimIn(ids map[string]string) (c claim, claimed bool) {
	if text := ids[claimKey]; text == "" || json.Unmarshal([]byte(text), &c) != nil {
		return claim{}, false
	}
	return c, true
}

func encode(c claim) string {
	text, _ := json.Marshal(c) //nolint:errchkjson // It always encodes.
	return string(text)
}

func (p *planner) plan(state *ovs.State) *plan {
	next := &plan{state: state, held: map[string]bool{}}
	if p.chassis != nil {
		if next.refusal = p.refusal(state); next.refusal != nil {
			p.keepPorts(next)
			next.releasePorts()
			return next
		}
		// The bridges are a step of their own, since the type of a port depends on them.
		if next.putBridges(); !next.Empty() {
			return next
		}
		p.bindPorts(next)
		p.putWayOut(next)
	}
	if port := state.Ports[vpcv1.ExternalBridge]; port != nil && port.IDs[addressKey] != p.tunnel.text() {
		next.staleAddress = port.IDs[addressKey]
	}
	next.releasePorts()
	p.putSettings(next)
	if p.chassis == nil && next.Empty() {
		next.dismantle()
	}
	return next
}

// taken reports whether someone else has made the switch a chassis, before the agent came or since.
// That may be one of the same database, as it is with DPF's agent.
func taken(state *ovs.State) bool {
	c, _ := claimIn(state.IDs)
	return state.IDs[remoteKey] != "" && state.IDs[remoteKey] != c.Remote
}

// refusal keeps the agent off a switch that serves another OVN, such as that of OVN-Kubernetes.
func (p *planner) refusal(state *ovs.State) error {
	if taken(state) {
		return fmt.Errorf("the switch is a chassis of %.200s already: if that is no longer in use, remove its external ID %s", state.IDs[remoteKey], remoteKey)
	}
	if p.chassis.Spec.Credentials != nil && state.TLS != nil && !p.ownsTLS(state.TLS) {
		return fmt.Errorf("the switch has the certificate %.200s already, and can have only one: if that is no longer in use, run ovs-vsctl del-ssl", state.TLS.Certificate)
	}
	return nil
}

// userspace says which datapath the bridges are on. Patches join them to that of the chains, and cannot lead to another.
func (n *plan) userspace() bool {
	for _, name := range []string{ports.Bridge, vpcv1.ExternalBridge} {
		if bridge, exists := n.state.Bridges[name]; exists {
			return bridge.Userspace
		}
	}
	return true
}

func (n *plan) putBridges() {
	for _, name := range []string{vpcv1.IntegrationBridge, vpcv1.ExternalBridge} {
		wanted := ovs.Bridge{Userspace: n.userspace(), Secure: name == vpcv1.IntegrationBridge}
		if current, exists := n.state.Bridges[name]; exists {
			n.PutBridge(name, &current, wanted)
		} else {
			wanted.IDs = map[string]string{claimKey: encode(claim{Claim: ovs.Claim{Created: true}})}
			n.PutBridge(name, nil, wanted)
		}
	}
}

func (p *planner) putWayOut(next *plan) {
	if port := next.state.Ports[vpcv1.ExternalBridge]; port != nil {
		next.hold(port, port, int(p.chassis.Spec.MTU), map[string]string{addressKey: p.tunnel.text()})
	}
}

// putSettings sets what ovn-controller reads, or puts it back. The claim outlasts that, until dismantle.
func (p *planner) putSettings(next *plan) {
	c, claimed := claimIn(next.state.IDs)
	if p.chassis == nil && !claimed {
		return
	}
	// While new certificates are on their way, the earlier ones stay.
	if unwanted := p.chassis == nil || p.chassis.Spec.Credentials == nil; p.tls != nil || unwanted && p.ownsTLS(next.state.TLS) {
		next.PutTLS(next.state.TLS, p.tls)
	}
	if taken(next.state) {
		return // The settings are now another's.
	}
	ids := kube.Merged(next.state.IDs)
	ovs.Restore(ids, c.IDs)
	settings := map[string]string{}
	if p.chassis != nil {
		settings = map[string]string{
			"system-id": p.chassis.Name, remoteKey: p.chassis.Spec.Southbound, ovn.MarkKey: ovn.Mark(p.chassis.Spec.Owner),
			"ovn-bridge": vpcv1.IntegrationBridge, "ovn-bridge-datapath-type": ovs.Bridge{Userspace: next.userspace()}.Datapath(),
			"ovn-bridge-mappings": vpcv1.PhysicalNetwork + ":" + vpcv1.ExternalBridge, "ovn-encap-type": "geneve",
		}
	}
	if p.tunnel.address.IsValid() {
		settings["ovn-encap-ip"] = p.tunnel.address.Addr().String()
	}
	c.IDs, c.Remote = ovs.Overlay(ids, settings), settings[remoteKey]
	ids[claimKey] = encode(c)
	next.PutSwitchIDs(next.state.IDs, ids)
}

// dismantle is the last step. It takes away what ovn-controller has made for the
// chassis and will not remove, and the bridges that the agent made, once they have no one else's device.
// A switch that another has taken loses only the claims.
func (n *plan) dismantle() {
	_, claimed := claimIn(n.state.IDs)
	abandoned := claimed && n.state.IDs[remoteKey] == ""
	used := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(n.state.Ports)) {
		switch port := n.state.Ports[name]; {
		case abandoned && slices.ContainsFunc(ovnPortKeys, func(key string) bool { return port.PortIDs[key] != "" }) &&
			(port.Bridge == vpcv1.IntegrationBridge || port.Bridge == vpcv1.ExternalBridge):
			n.Remove(port)
		case name != port.Bridge && port.Type != ovs.TypePatch:
			used[port.Bridge] = true
		}
	}
	for _, name := range []string{vpcv1.IntegrationBridge, vpcv1.ExternalBridge} {
		bridge, exists := n.state.Bridges[name]
		switch c, _ := claimIn(bridge.IDs); {
		case taken(n.state):
			n.PutBridgeID(name, claimKey, bridge.IDs[claimKey], "")
		case c.Created && !used[name]:
			n.RemoveBridge(name)
		case name == vpcv1.IntegrationBridge:
			n.flush = exists && abandoned
		}
	}
	if claimed {
		n.PutSwitchIDs(map[string]string{claimKey: n.state.IDs[claimKey]}, nil)
	}
}
