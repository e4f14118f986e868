package cni

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"syscall"

	"github.com/containernetworking/cni/pkg/invoke"
	cnins "github.com/containernetworking/cni/pkg/ns"
	"github.com/containernetworking/cni/pkg/skel"
	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"
	cniversion "github.com/containernetworking/cni/pkg/version"
	"github.com/containernetworking/plugins/pkg/ip"
	"github.com/containernetworking/plugins/pkg/ipam"
	"github.com/containernetworking/plugins/pkg/ns"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/version"
)

// errNotAvailable is the specification's code for a plugin that cannot take an ADD now.
const errNotAvailable = 50

// The reference plugin that asks a DHCP server, and where it looks for its daemon unless it is told.
const dhcpIPAM, defaultDHCPSocket = "dhcp", "/run/cni/dhcp.sock"

// Main serves the one request in the process's environment, and returns the exit code.
func Main() int {
	// The host's network namespace is that of this thread, whatever others enter.
	runtime.LockOSThread()
	verb := func(do func(*attachment, context.Context) error) func(*skel.CmdArgs) error {
		return func(args *skel.CmdArgs) error {
			a, err := load(args)
			if err != nil {
				return err
			}
			return do(a, context.Background())
		}
	}
	failure := skel.PluginMainFuncsWithError(skel.CNIFuncs{
		Add: verb((*attachment).add), Check: verb((*attachment).check), Del: verb((*attachment).del),
		GC: verb((*attachment).collect), Status: verb((*attachment).status),
	}, cniversion.VersionsStartingFrom("0.3.0"), "CNI plugin "+Name+" of pitcrew "+version.Version)
	if failure == nil {
		return 0
	}
	_ = failure.Print() // The exit code says the same.
	return 1
}

// add attaches the pod, or leaves nothing behind.
func (a *attachment) add(ctx context.Context) (err error) {
	if err := a.validate(); err != nil {
		return err
	}
	result, err := a.previousResult()
	if err != nil {
		return err
	}
	pod, err := a.openVacant()
	if err != nil {
		return err
	}
	defer pod.Close()
	state, err := a.ovs.Read(ctx)
	if err != nil {
		return types.NewError(types.ErrTryAgainLater, "Open vSwitch cannot be reached", err.Error())
	}
	if err := a.checkBridges(state); err != nil {
		return err
	}
	host, err := a.hostSide()
	if err != nil {
		return err
	}

	defer func() {
		if err == nil {
			return
		}
		if undoErr := errors.Join(a.del(ctx), host.restore()); undoErr != nil {
			err = fmt.Errorf("%w (and while undoing that: %w)", err, undoErr)
		}
	}()
	sides, err := a.connect(pod, host, state.Bridges[a.conf.Bridge].Userspace)
	if err != nil {
		return err
	}
	result.Interfaces = append(result.Interfaces, sides...)
	steps := []func() error{
		func() error { return a.address(pod, result) },
		func() error { return a.plug(ctx, state, host.name, sides[1].Mac) },
	}
	if a.conf.IPAM.Type == dhcpIPAM {
		slices.Reverse(steps) // Its server is behind the port.
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return types.PrintResult(result, a.conf.CNIVersion)
}

// openVacant opens the pod's namespace, which must not have the interface yet: undoing a repeated ADD would undo the first.
func (a *attachment) openVacant() (ns.NetNS, error) {
	pod, err := ns.GetNS(a.Netns)
	if err != nil {
		return nil, fmt.Errorf("opening the pod's network namespace: %w", err)
	}
	if own, _ := cnins.CheckNetNS(a.Netns); own {
		err = errors.New("the pod's network namespace is the host's")
	} else {
		err = pod.Do(func(ns.NetNS) error {
			link, err := findLink(a.IfName)
			if link != nil {
				return fmt.Errorf("the pod has an interface %s already", a.IfName)
			}
			return err
		})
	}
	if err != nil {
		return nil, errors.Join(err, pod.Close())
	}
	return pod, nil
}

func (a *attachment) previousResult() (*current.Result, error) {
	if err := cniversion.ParsePrevResult(&a.conf.NetConf); err != nil || a.conf.PrevResult == nil {
		return &current.Result{CNIVersion: current.ImplementedSpecVersion}, err
	}
	return current.NewResultFromResult(a.conf.PrevResult)
}

// address has the IPAM plugin, if there is one, give addresses to the result's last interface.
func (a *attachment) address(pod ns.NetNS, result *current.Result) error {
	if result.DNS = *a.conf.DNS.Copy(); a.conf.IPAM.Type == "" {
		return nil
	}
	reply, err := ipam.ExecAdd(a.conf.IPAM.Type, a.StdinData)
	if err != nil {
		return fmt.Errorf("IPAM plugin %s: %w", a.conf.IPAM.Type, err)
	}
	given, err := current.NewResultFromResult(reply)
	if err != nil {
		return err
	}
	if len(given.IPs) == 0 {
		return fmt.Errorf("IPAM plugin %s gave no address", a.conf.IPAM.Type)
	}
	given.Interfaces = result.Interfaces
	for _, address := range given.IPs {
		address.Interface = new(len(result.Interfaces) - 1)
	}
	result.IPs, result.Routes = append(result.IPs, given.IPs...), append(result.Routes, given.Routes...)
	if result.DNS.IsEmpty() {
		result.DNS = given.DNS
	}
	return pod.Do(func(ns.NetNS) error {
		if err := ipam.ConfigureIface(a.IfName, given); err != nil || a.conf.Bridge != vpcv1.IntegrationBridge {
			return err
		}
		return announce(a.IfName, given.IPs)
	})
}

// del removes whatever there is of the attachment. The address is released only once no interface has it.
func (a *attachment) del(ctx context.Context) error {
	_, portsErr := a.unplug(ctx, a.owns)
	err := a.disconnect()
	if err == nil && a.conf.IPAM.Type != "" {
		if err = ipam.ExecDel(a.conf.IPAM.Type, a.StdinData); err != nil && a.dhcpDaemonIsGone(ctx) {
			err = nil
		}
	}
	return errors.Join(portsErr, err)
}

// dhcpDaemonIsGone reports whether the addresses come from a DHCP daemon, and nothing listens on its socket.
// Its leases went with it, so there is none to release. That of VPCs goes with the cluster's last chassis.
func (a *attachment) dhcpDaemonIsGone(ctx context.Context) bool {
	var conf struct {
		IPAM struct {
			Socket string `json:"daemonSocketPath"`
		} `json:"ipam"`
	}
	if a.conf.IPAM.Type != dhcpIPAM || json.Unmarshal(a.StdinData, &conf) != nil {
		return false
	}
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", cmp.Or(conf.IPAM.Socket, defaultDHCPSocket))
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED)
}

func (a *attachment) check(ctx context.Context) error {
	result, err := a.previousResult()
	if err != nil {
		return err
	}
	index := slices.IndexFunc(result.Interfaces, func(i *current.Interface) bool { return i.Name == a.IfName && i.Sandbox != "" })
	if index < 0 {
		return fmt.Errorf("prevResult lacks the interface %s", a.IfName)
	}
	host, err := a.hostSide()
	if err != nil {
		return err
	}
	if err := errors.Join(checkLink(host.name, "", 0), a.checkPorts(ctx, host.name)); err != nil {
		return err
	}
	if a.conf.IPAM.Type != "" {
		if err := ipam.ExecCheck(a.conf.IPAM.Type, a.StdinData); err != nil {
			return err
		}
	}
	addresses := slices.DeleteFunc(result.IPs, func(c *current.IPConfig) bool { return c.Interface == nil || *c.Interface != index })
	return ns.WithNetNSPath(a.Netns, func(ns.NetNS) error {
		if err := checkLink(a.IfName, result.Interfaces[index].Mac, a.mtu); err != nil {
			return err
		}
		return errors.Join(ip.ValidateExpectedInterfaceIPs(a.IfName, addresses), ip.ValidateExpectedRoute(result.Routes))
	})
}

// collect removes the network's attachments that the runtime no longer knows.
func (a *attachment) collect(ctx context.Context) error {
	valid := map[string]bool{}
	for _, attachment := range a.conf.ValidAttachments {
		valid[attachmentID(attachment.ContainerID, attachment.IfName)] = true
	}
	removed, err := a.unplug(ctx, func(port *ovs.Port) bool {
		return port.IDs[networkKey] == a.conf.Name && !valid[port.IDs[attachmentKey]]
	})
	errs := []error{err}
	for _, port := range removed {
		if port.Name == vethName(port.IDs[attachmentKey]) {
			errs = append(errs, deleteLink(port.Name))
		}
	}
	if a.conf.IPAM.Type != "" {
		errs = append(errs, invoke.DelegateGC(ctx, a.conf.IPAM.Type, a.StdinData, nil))
	}
	return errors.Join(errs...)
}

func (a *attachment) status(ctx context.Context) error {
	state, err := a.ovs.Read(ctx)
	if err == nil {
		err = a.checkBridges(state)
	}
	if err != nil {
		return types.NewError(errNotAvailable, "Open vSwitch is not ready", err.Error())
	}
	if a.conf.IPAM.Type != "" {
		return ipam.ExecStatus(a.conf.IPAM.Type, a.StdinData)
	}
	return nil
}
