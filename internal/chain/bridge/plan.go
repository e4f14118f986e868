package bridge

import (
	"cmp"
	"maps"
	"slices"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// planner decides, from one reading of the switch, what it should be like. It touches nothing.
type planner struct {
	Bridge
	Objects
	state        *ovs.State
	representors switchdev.Ports

	claims claims
	// needs are by port name.
	needs map[string]*need
	links map[InterfaceKey]link
	// podPorts are by the ID that the CNI plugin gave them.
	podPorts map[string][]*ovs.Port
	// heirs holds the IDs of the interfaces that take over DPF's ports. An uplink may be older than its mark, so it is not among them.
	heirs map[string]bool
	// kept says, by device, whether any physical interface asks that its port stay.
	kept map[string]bool
	// trunks holds the names of the ports that have VLANs.
	trunks map[string]bool
}

func newPlanner(b Bridge, objects Objects, state *ovs.State, representors switchdev.Ports) *planner {
	p := &planner{
		Bridge: b, Objects: objects, state: state, representors: representors,
		claims: claims{}, needs: map[string]*need{}, links: map[InterfaceKey]link{}, podPorts: map[string][]*ovs.Port{},
		heirs: map[string]bool{}, kept: map[string]bool{}, trunks: map[string]bool{},
	}
	for _, i := range objects.Interfaces {
		if i.InterfaceType == svcv1.InterfaceTypePhysical {
			p.kept[i.Physical.InterfaceName] = p.kept[i.Physical.InterfaceName] || keeps(i)
		} else if i.VirtualNetworkName() == "" {
			p.heirs[i.ID()] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(state.Ports)) {
		if id := state.Ports[name].IDs[ports.IDKey]; ports.IsPodPortID(id) {
			p.podPorts[id] = append(p.podPorts[id], state.Ports[name])
		}
	}
	p.linkInterfaces()
	return p
}

func (p *planner) linkInterfaces() {
	held := map[string]bool{}
	for _, port := range p.state.Ports {
		held[port.IDs[ports.IDKey]] = true
	}
	// An interface that has its port goes first, so that a newcomer cannot take it. A VLAN follows its parent.
	rank := func(i *ports.Interface) int {
		switch {
		case i.InterfaceType == svcv1.InterfaceTypeVLAN:
			return 2
		case held[i.ID()]:
			return 0
		}
		return 1
	}
	for turn := range 3 {
		for n := range p.Interfaces {
			if i := &p.Interfaces[n]; !i.Leaving && rank(i) == turn {
				p.links[KeyOf(*i)] = p.link(*i)
			}
		}
	}
}

// transaction returns the next step towards the ports that are needed. It is empty once they are as they should be.
func (p *planner) transaction(wired bool) *ovs.Transaction {
	t := &ovs.Transaction{}
	for _, name := range slices.Sorted(maps.Keys(p.needs)) {
		t.Put(p.state.Ports[name], p.wanted(p.needs[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(p.state.Ports)) {
		p.release(t, p.state.Ports[name])
	}
	if bridge, exists := p.state.Bridges[ports.Bridge]; exists {
		timeout := ""
		if wired && p.Timeout > 0 {
			timeout = p.Timeout.String()
		}
		t.PutBridgeID(ports.Bridge, timeoutKey, bridge.IDs[timeoutKey], timeout)
	}
	return t
}

func (p *planner) wanted(n *need) *ovs.Port {
	current, c := p.state.Ports[n.name], claim{Created: true}
	if current == nil {
		current = &ovs.Port{Name: n.name}
	} else {
		c, _ = p.claimOn(current)
	}
	port := c.Unmarked(claimKey, current)
	if c.Created {
		switch port.Bridge, port.Peer = n.bridge, n.peer; {
		case n.peer != "":
			port.Type = ovs.TypePatch
		case current.Bridge == "" || current.Type == ovs.TypePatch || p.PortType != "":
			port.Type = cmp.Or(p.PortType, p.state.DeviceType(n.bridge, ovs.TypeDPDK))
		}
	}
	c.Keep, c.Down = n.keep, c.Down || current.Down && current.Number > 0
	c.Fit(port, n.mtu)
	c.Mark(claimKey, port, n.ids, n.portIDs)
	return port
}

// claimOn returns a port's claim. A representor or a patch that DPF's controller added for one of the interfaces counts as ours.
func (p *planner) claimOn(port *ovs.Port) (claim, bool) {
	if _, marked := port.IDs[claimKey]; !marked && p.heirs[port.IDs[ports.IDKey]] {
		return claim{Created: true}, true
	}
	return p.claims.on(port)
}

// spent returns the claim on a port that is no longer needed.
func (p *planner) spent(port *ovs.Port) (claim, bool) {
	if p.needs[port.Name] != nil {
		return claim{}, false
	}
	c, claimed := p.claimOn(port)
	// The annotation may have changed at the last moment, so the interfaces that are still in sight have the say.
	if keep, inSight := p.kept[port.Name]; inSight {
		c.Keep = keep
	}
	return c, claimed
}

// foundDown returns the ports that are about to be released, and whose devices were down.
func (p *planner) foundDown() (down []*ovs.Port) {
	for _, port := range p.state.Ports {
		if c, ok := p.spent(port); ok && c.Down && !c.Keep && port.Number > 0 {
			down = append(down, port)
		}
	}
	return down
}

// release undoes what was done to a port, if it is no longer needed.
func (p *planner) release(t *ovs.Transaction, current *ovs.Port) {
	if c, ok := p.spent(current); ok {
		c.Release(t, claimKey, current)
	}
}

// require records ports as needed, if all of them can be had.
func (p *planner) require(needs []need) Problem {
	for _, n := range needs {
		if problem := p.obstacle(n); !problem.None() {
			return problem
		}
	}
	for _, n := range needs {
		if first := p.needs[n.name]; first != nil {
			n.ids, n.portIDs, n.keep = kube.Merged(n.ids, first.ids), kube.Merged(n.portIDs, first.portIDs), n.keep || first.keep
		}
		p.needs[n.name] = &n
	}
	return Problem{}
}
