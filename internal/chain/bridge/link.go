package bridge

import (
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

const maxVLAN = 4094

// link is how an interface reaches the chains' bridge.
type link struct {
	// port is nil if it does not, and problem then says why.
	port    *ovs.Port
	problem Problem
	vlan    int
	// mtu is that of the device, which for a pod on another bridge is not the port's.
	mtu         int
	pod         string
	ptp, uplink bool
}

func (p *planner) link(i ports.Interface) link {
	if network := i.VirtualNetworkName(); network != "" {
		return link{problem: failure("it belongs to virtual network %s", network)}
	}
	if _, exists := p.state.Bridges[ports.Bridge]; !exists {
		return link{problem: pending("bridge %s does not exist: the DPUFlavor's OVS script must create it", ports.Bridge)}
	}
	switch i.InterfaceType {
	case svcv1.InterfaceTypeVLAN:
		return p.linkVLAN(i)
	case svcv1.InterfaceTypeService:
		return p.linkPod(i)
	}
	needs, problem := p.needsOf(i)
	if problem.None() {
		problem = p.require(needs)
	}
	if !problem.None() {
		return link{problem: problem}
	}
	for _, n := range needs {
		if port := p.state.Ports[n.name]; port == nil || port.Bridge != n.bridge {
			return link{problem: pending("port %s has not been added to %s", n.name, n.bridge)}
		} else if text := port.Problem(); text != "" {
			return link{problem: fault(text)}
		}
	}
	port := p.state.Ports[needs[0].name]
	return link{port: port, mtu: port.MTU, uplink: i.InterfaceType == svcv1.InterfaceTypePhysical}
}

func (p *planner) linkVLAN(i ports.Interface) link {
	if i.Vlan.VlanID < 1 || i.Vlan.VlanID > maxVLAN {
		return link{problem: failure("vlanID must be from 1 to %d, not %d", maxVLAN, i.Vlan.VlanID)}
	}
	parent, err := p.Interfaces.Parent(i)
	switch {
	case err != nil:
		return link{problem: pending("%v", err)}
	case parent.InterfaceType == svcv1.InterfaceTypeVLAN:
		return link{problem: failure("its parent %s is a VLAN too", parent.Name)}
	}
	l := p.links[KeyOf(parent)]
	if l.port != nil {
		p.trunks[l.port.Name] = true
	}
	l.vlan, l.problem = int(i.Vlan.VlanID), l.problem.within("its parent "+parent.Name)
	return l
}

func (p *planner) linkPod(i ports.Interface) link {
	pod, err := i.Pod(p.Pods)
	if err != nil {
		return link{problem: pending("%v", err)}
	}
	l := link{
		pod: pod.Name, ptp: pod.Labels[svcv1.CustomFlowsLabel] == svcv1.CustomFlowsFirefly,
		problem: pending("pod %s has not attached its interface %s", pod.Name, i.Service.InterfaceName),
	}
	for _, port := range p.podPorts[ports.PodPortID(pod.Namespace, pod.Name, i.Service.InterfaceName)] {
		if text := port.Problem(); text != "" {
			return link{pod: pod.Name, problem: fault(text)}
		}
		l.mtu = max(l.mtu, port.MTU)
		if port.Bridge == ports.Bridge {
			l.port, l.problem = port, Problem{}
		} else if l.port == nil {
			l.problem = failure("pod %s has its interface %s on bridge %s, which does not lead to %s", pod.Name, i.Service.InterfaceName, port.Bridge, ports.Bridge)
		}
	}
	return l
}
