package node

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// bindingKey is the external ID by which ovn-controller knows a device as a logical port.
const bindingKey = "iface-id"

// bindPorts puts each port of the chassis on the integration bridge.
func (p *planner) bindPorts(next *plan) {
	wanted, bound := p.chassis.Spec.Ports, map[string]bool{}
	for _, port := range next.state.Ports {
		bound[port.IDs[bindingKey]] = true
	}
	next.ports = make([]vpcv1.ChassisPortStatus, len(wanted))
	holders := map[string]string{}
	// A port that has its device goes first, so that a newcomer cannot take it.
	for _, turn := range []bool{true, false} {
		for i := range wanted {
			if bound[wanted[i].Name] != turn {
				continue
			}
			status := &next.ports[i]
			status.Name = wanted[i].Name
			if err := p.bind(next, &wanted[i], status, holders); err != nil {
				status.Problem = kube.Truncate(err.Error())
			}
		}
	}
}

// keepPorts leaves the way out, and the ports that the chassis still has, as they are and as they were reported.
func (p *planner) keepPorts(next *plan) {
	next.held[vpcv1.ExternalBridge] = true
	devices := map[string]string{}
	for name, port := range next.state.Ports {
		if _, claimed := claimIn(port.IDs); claimed {
			devices[port.IDs[bindingKey]] = name
		}
	}
	for _, wanted := range p.chassis.Spec.Ports {
		if device := devices[wanted.Name]; device != "" {
			next.held[device] = true
			next.ports = append(next.ports, vpcv1.ChassisPortStatus{Name: wanted.Name, Device: device, MAC: p.reportedAddress(wanted.Name, device)})
		}
	}
}

func (p *planner) bind(next *plan, wanted *vpcv1.ChassisPort, status *vpcv1.ChassisPortStatus, holders map[string]string) error {
	device, problem := p.deviceOf(wanted, next.state)
	if device == "" {
		return problem
	}
	current := next.state.Ports[device]
	switch {
	case holders[device] != "":
		return fmt.Errorf("%s is in use by interface %s", device, holders[device])
	case current != nil && current.Bridge != vpcv1.IntegrationBridge:
		return fmt.Errorf("port %s is on bridge %s, not %s", device, current.Bridge, vpcv1.IntegrationBridge)
	case current != nil && current.Bonded:
		return fmt.Errorf("port %s is part of an Open vSwitch bond", device)
	case current != nil && wanted.Service == nil && ports.IsPodPortID(current.IDs[ports.IDKey]):
		return fmt.Errorf("port %s belongs to a pod", device)
	}
	holders[device] = wanted.Interface
	ids, mtu := map[string]string{bindingKey: wanted.Name}, int(p.chassis.Spec.MTU)
	if current == nil {
		next.hold(nil, &ovs.Port{
			Name: device, Bridge: vpcv1.IntegrationBridge,
			Type: cmp.Or(p.PortType, next.state.DeviceType(vpcv1.IntegrationBridge, ovs.TypeDPDK)),
		}, mtu, ids)
		return nil
	}
	if c, _ := claimIn(current.IDs); c.Created && current.IDs[bindingKey] != wanted.Name {
		// It is released, and comes back under a new number. The flows of its
		// earlier network then no longer reach it, even if ovn-controller is not there to delete them.
		return nil
	}
	if wanted.Service != nil {
		mtu = 0 // That is for the pod's network to say.
	}
	next.hold(current, current, mtu, ids)
	mac, err := p.addressOf(wanted, current)
	status.Device, status.MAC = device, mac
	switch {
	case problem != nil:
		return problem
	case current.Problem() != "":
		return errors.New(current.Problem())
	case status.MAC != "" || wanted.AnyMAC:
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("the function behind %s has no MAC address: give it one, or set annotation %s", device, vpcv1.UnknownMACAnnotation)
}

// deviceOf returns "" for a service that has no pod yet. A device that comes with an error is to be bound all the same.
func (p *planner) deviceOf(wanted *vpcv1.ChassisPort, state *ovs.State) (string, error) {
	if wanted.Service != nil {
		return p.podDevice(wanted, state)
	}
	device, err := ports.Representor(p.representors, wanted.PF, wanted.VF)
	if err == nil {
		err = ovs.CheckName(device)
	}
	if err != nil {
		return "", err
	}
	return device, nil
}

func (p *planner) podDevice(wanted *vpcv1.ChassisPort, state *ovs.State) (string, error) {
	namespace, _, _ := strings.Cut(p.chassis.Spec.VPC, "/")
	i := ports.Interface{Namespace: namespace, InterfaceDefinition: svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypeService, Service: wanted.Service}}
	live := slices.DeleteFunc(slices.Clone(p.pods), func(pod corev1.Pod) bool { return !i.Serves(&pod) || kube.PodEnded(&pod) })
	if len(live) == 0 {
		return "", nil
	}
	portOf := func(pod *corev1.Pod) (device string) {
		id := ports.PodPortID(pod.Namespace, pod.Name, wanted.Service.InterfaceName)
		for name, port := range state.Ports {
			if port.IDs[ports.IDKey] == id {
				device = max(device, name)
			}
		}
		return device
	}
	pod, err := i.Pod(live)
	if err == nil {
		return portOf(pod), nil
	}
	// There is one address, and the pod that has it keeps it.
	for n := range live {
		if device := portOf(&live[n]); device != "" && state.Ports[device].IDs[bindingKey] == wanted.Name {
			return device, fmt.Errorf("%w, and only %s is connected", err, live[n].Name)
		}
	}
	return "", err
}

// addressOf returns the Ethernet address behind a port, or "". If that cannot be read, the one that was reported stands.
func (p *planner) addressOf(wanted *vpcv1.ChassisPort, port *ovs.Port) (string, error) {
	if wanted.Service != nil {
		mac, err := net.ParseMAC(port.IDs[vpcv1.AttachedMACKey])
		if err != nil || len(mac) != 6 {
			return "", fmt.Errorf("port %s has no MAC address in its external ID %s: restart the pod", port.Name, vpcv1.AttachedMACKey)
		}
		return mac.String(), nil
	}
	mac, err := p.representors.Address(port.Name)
	if err != nil {
		return p.reportedAddress(wanted.Name, port.Name), err
	}
	return mac.String(), nil
}

func (p *planner) reportedAddress(name, device string) string {
	for _, earlier := range p.chassis.Status.Ports {
		if earlier.Name == name && earlier.Device == device {
			return earlier.MAC
		}
	}
	return ""
}

// hold claims a port, with external IDs and at least an MTU. Current is nil if it is to be added.
func (n *plan) hold(current, found *ovs.Port, mtu int, ids map[string]string) {
	c, _ := claimIn(found.IDs)
	port := c.Unmarked(claimKey, found)
	c.Created, c.Down = c.Created || current == nil, c.Down || found.Down && found.Number > 0
	c.Fit(port, mtu)
	c.Mark(claimKey, port, ids, nil)
	n.Put(current, port)
	n.held[port.Name] = true
	n.unbind(found, port)
}

// unbind notes a port that leaves its logical port and keeps its number. The flows of
// its earlier network would go on fitting it for as long as ovn-controller is away.
func (n *plan) unbind(before, after *ovs.Port) {
	if id := before.IDs[bindingKey]; id != "" && id != after.IDs[bindingKey] && before.Number > 0 && before.Bridge == vpcv1.IntegrationBridge {
		n.unbound = append(n.unbound, before.Number)
	}
}

// releasePorts undoes what was done to the ports that are no longer needed.
func (n *plan) releasePorts() {
	for _, name := range slices.Sorted(maps.Keys(n.state.Ports)) {
		current := n.state.Ports[name]
		c, claimed := claimIn(current.IDs)
		if !claimed || n.held[name] {
			continue
		}
		if c.Down && current.Number > 0 {
			n.down = append(n.down, current)
		}
		if !c.Created {
			n.unbind(current, c.Unmarked(claimKey, current))
		}
		c.Release(&n.Transaction, claimKey, current)
	}
}
