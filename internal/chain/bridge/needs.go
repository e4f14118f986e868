package bridge

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strings"

	"k8s.io/utils/ptr"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	defaultOVNBridge = "br-ovn"
	// typeKey is the external ID by which other components find the uplinks.
	typeKey = "dpf-type"
	// maxPeerIDBytes keeps one interface from making the whole transaction too long for a command line.
	maxPeerIDBytes = 4096
)

// need is a port that an interface needs.
type need struct {
	name, bridge string
	// peer is set for a patch.
	peer         string
	ids, portIDs map[string]string
	keep         bool
	// mtu is the largest of the switches that use the port.
	mtu int
}

// needsOf returns the ports of an interface that has some of its own, first the one on the chains' bridge.
func (p *planner) needsOf(i ports.Interface) ([]need, Problem) {
	device := need{bridge: ports.Bridge, ids: map[string]string{ports.IDKey: i.ID()}}
	var err error
	switch i.InterfaceType {
	case svcv1.InterfaceTypePhysical:
		device.name, device.keep, device.mtu = i.Physical.InterfaceName, keeps(i), p.UplinkMTU
		device.portIDs = map[string]string{typeKey: svcv1.InterfaceTypePhysical}
	case svcv1.InterfaceTypePF:
		device.name, err = ports.Representor(p.representors, i.PF, nil)
	case svcv1.InterfaceTypeVF:
		device.name, err = ports.Representor(p.representors, nil, i.VF)
	case svcv1.InterfaceTypeOVN:
		far := cmp.Or(ptr.Deref(i.OVN, svcv1.OVN{}).ExternalBridge, defaultOVNBridge)
		return p.patch(i, far, "puplink"+bare(ports.Bridge)+"to"+bare(far), "puplink"+bare(far)+"to"+bare(ports.Bridge), nil)
	case svcv1.InterfaceTypePatch:
		near, far := patchNames(i)
		return p.patch(i, i.Patch.PeerBridge, near, far, i.Patch.PeerExternalIDs)
	default:
		return nil, failure("interfaceType %q is not known to this node", i.InterfaceType)
	}
	if err != nil {
		return nil, pending("%v", err)
	}
	return []need{device}, Problem{}
}

func keeps(i ports.Interface) bool {
	_, annotated := i.Annotations[svcv1.NoopPhysicalRemovalAnnotation]
	return annotated
}

func bare(bridge string) string { return strings.ReplaceAll(bridge, "-", "") }

func patchNames(i ports.Interface) (near, far string) {
	if name := i.Patch.PeerPatchName; name != "" {
		return "p_" + bare(ports.Bridge) + "_to_" + name, name
	}
	hash := fnv.New32a()
	hash.Write([]byte(i.ID()))
	name := func(from, to string) string {
		return fmt.Sprintf("p_%s_to_%s_%08x", bare(from), bare(to), hash.Sum32())
	}
	return name(ports.Bridge, i.Patch.PeerBridge), name(i.Patch.PeerBridge, ports.Bridge)
}

func (p *planner) patch(i ports.Interface, bridge, near, far string, peerIDs map[string]string) ([]need, Problem) {
	size := 0
	for key, value := range peerIDs {
		if size += len(key) + len(value); key == "" || key == claimKey || strings.ContainsRune(key+value, 0) {
			return nil, failure("peerExternalIDs cannot hold the key %.60q with its value", key)
		}
	}
	_, exists := p.state.Bridges[bridge]
	switch {
	case size > maxPeerIDBytes:
		return nil, failure("peerExternalIDs has %d bytes, and may have %d", size, maxPeerIDBytes)
	case bridge == ports.Bridge:
		return nil, failure("a patch cannot lead from %s to itself", bridge)
	case !exists:
		return nil, pending("bridge %.60q does not exist", bridge)
	}
	id := map[string]string{ports.IDKey: i.ID()}
	return []need{
		{name: near, bridge: ports.Bridge, peer: far, ids: id},
		{name: far, bridge: bridge, peer: near, ids: kube.Merged(peerIDs, id)},
	}, Problem{}
}

// obstacle says why a port cannot be had. Interfaces that describe one port in the same way share it.
func (p *planner) obstacle(n need) Problem {
	if err := ovs.CheckName(n.name); err != nil {
		return failure("%v", err)
	}
	if first := p.needs[n.name]; first != nil && (first.bridge != n.bridge || first.peer != n.peer) {
		return failure("interface %s has a different port named %s", first.ids[ports.IDKey], n.name)
	}
	port := p.state.Ports[n.name]
	if port == nil {
		return Problem{}
	}
	switch c, _ := p.claimOn(port); {
	case c.Created:
	case port.Bridge != n.bridge:
		return failure("port %s is on bridge %s, not %s", n.name, port.Bridge, n.bridge)
	case port.Bonded:
		return failure("port %s is part of an Open vSwitch bond, which flows cannot address", n.name)
	case port.Peer != n.peer:
		return failure("port %s exists and is of another kind, or has another peer", n.name)
	case ports.IsPodPortID(port.IDs[ports.IDKey]):
		return failure("port %s belongs to a pod", n.name)
	}
	return Problem{}
}
