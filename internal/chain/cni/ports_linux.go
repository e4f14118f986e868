package cni

import (
	"context"
	"errors"
	"fmt"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

const (
	// hbnBridge belongs to HBN, which programs it. A pod's port there reaches the chains by a patch.
	hbnBridge = "br-hbn"

	// The external IDs that say which attachment and network a port belongs to.
	attachmentKey = "pitcrew-attachment"
	networkKey    = "pitcrew-network"
)

// bridges returns those that the attachment needs.
func (a *attachment) bridges() []string {
	if a.conf.Bridge == hbnBridge {
		return []string{hbnBridge, ports.Bridge}
	}
	return []string{a.conf.Bridge}
}

func (a *attachment) checkBridges(state *ovs.State) error {
	for _, bridge := range a.bridges() {
		if _, exists := state.Bridges[bridge]; !exists {
			return fmt.Errorf("bridge %s does not exist", bridge)
		}
	}
	return nil
}

// ports returns the ports that connect the device on the host's side.
func (a *attachment) ports(state *ovs.State, device string) []*ovs.Port {
	ids := func(forChains bool) map[string]string {
		ids := map[string]string{attachmentKey: a.id, networkKey: a.conf.Name}
		if forChains && a.podPortID != "" {
			ids[ports.IDKey] = a.podPortID
		}
		return ids
	}
	port := &ovs.Port{Name: device, Bridge: a.conf.Bridge, MTURequest: a.mtu, IDs: ids(true)}
	if a.deviceID != "" {
		port.Type = state.DeviceType(a.conf.Bridge, a.conf.InterfaceType)
	}
	if a.conf.Bridge != hbnBridge {
		return []*ovs.Port{port}
	}
	near := &ovs.Port{Name: "p" + device + "brhbn", Bridge: hbnBridge, Type: ovs.TypePatch, IDs: ids(false)}
	far := &ovs.Port{Name: "p" + device + "brsfc", Bridge: ports.Bridge, Type: ovs.TypePatch, IDs: ids(true)}
	near.Peer, far.Peer = far.Name, near.Name
	// HBN pairs the patch with the port and with its own interface by these.
	near.IDs["hbn_rep_ofport"], near.IDs["hbn_netdev"] = device, a.IfName
	return []*ovs.Port{port, near, far}
}

// plug adds the attachment's ports. Those that an earlier sandbox left, as it does
// when the node loses power, go in the same transaction.
func (a *attachment) plug(ctx context.Context, state *ovs.State, device, podMAC string) error {
	if err := ovs.CheckName(device); err != nil {
		return err
	}
	wanted := a.ports(state, device)
	if a.conf.Bridge == vpcv1.IntegrationBridge {
		wanted[0].IDs[vpcv1.AttachedMACKey] = podMAC
	}
	stale := map[string]bool{}
	t := &ovs.Transaction{}
	for _, port := range wanted {
		if old := state.Ports[port.Name]; old != nil {
			if old.IDs[attachmentKey] == "" && !ports.IsPodPortID(old.IDs[ports.IDKey]) && old.Type != ovs.TypePatch {
				return fmt.Errorf("%s is a port of bridge %s already, and no pod's", old.Name, old.Bridge)
			}
			stale[old.IDs[attachmentKey]] = true
			t.Replace(old, port)
		} else {
			t.Put(nil, port)
		}
	}
	for _, old := range state.Ports {
		if a.podPortID != "" && old.IDs[ports.IDKey] == a.podPortID {
			stale[old.IDs[attachmentKey]] = true
			t.Remove(old)
		}
	}
	for _, old := range state.Ports {
		if id := old.IDs[attachmentKey]; id != "" && stale[id] {
			t.Remove(old)
		}
	}
	if err := a.ovs.Commit(ctx, t); err != nil {
		return err
	}
	return a.checkPorts(ctx, device)
}

// checkPorts reads the ports back, since the switch also stores those that it cannot open.
func (a *attachment) checkPorts(ctx context.Context, device string) error {
	state, err := a.ovs.Read(ctx)
	if err != nil {
		return err
	}
	for _, want := range a.ports(state, device) {
		switch port := state.Ports[want.Name]; {
		case port == nil || port.Bridge != want.Bridge || port.IDs[attachmentKey] != a.id:
			return fmt.Errorf("bridge %s lacks the pod's port %s", want.Bridge, want.Name)
		case port.Problem() != "":
			return errors.New(port.Problem())
		case port.Peer != want.Peer || port.MTURequest != want.MTURequest || port.IDs[ports.IDKey] != want.IDs[ports.IDKey]:
			return fmt.Errorf("port %s has been changed", port.Name)
		}
	}
	return nil
}

// owns reports whether a port is the attachment's. One that DPF's plugin added is known only by its pod.
func (a *attachment) owns(port *ovs.Port) bool {
	if id := port.IDs[attachmentKey]; id != "" {
		return id == a.id
	}
	return a.podPortID != "" && port.IDs[ports.IDKey] == a.podPortID
}

// unplug removes ports, and returns them. It does not wait for the switch, so a pod can go while that is down.
func (a *attachment) unplug(ctx context.Context, unwanted func(*ovs.Port) bool) (removed []*ovs.Port, err error) {
	state, err := a.ovs.Read(ctx)
	if err != nil {
		return nil, err
	}
	t := &ovs.Transaction{}
	for _, port := range state.Ports {
		if unwanted(port) {
			removed = append(removed, port)
			t.Remove(port)
		}
	}
	return removed, a.ovs.Store(ctx, t)
}
