package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// firstBMC starts the BMCs' range of addresses. Labs differ in the port.
var firstBMC = netip.MustParseAddr("127.42.0.1")

// timing is how the hardware time is spent. The Arm boots within the host's reboot.
type timing struct {
	transfer, install, reboot, armBoot time.Duration
}

func splitTime(total time.Duration) timing {
	fifth := total / 5
	return timing{transfer: fifth, install: 2 * fifth, reboot: total - 3*fifth, armBoot: fifth}
}

// Card is a simulated BlueField-3.
type Card struct {
	Serial string
	BMC    *bmc.Server
	Arm    *arm.Machine
}

// scanRange is what one DPUDiscovery covers. Every address in it is one of the lab's BMCs.
type scanRange struct {
	First, Last netip.Addr
	Port        uint16
}

func (l *Lab) startHardware(context.Context) error {
	o := l.options
	addresses, err := l.reserveAddresses(o.Hosts * o.DPUsPerHost)
	if err != nil {
		return err
	}
	l.recorder = newRecorder(time.Now)
	// Equal widths keep the names in order.
	width := max(2, len(strconv.Itoa(o.Hosts)))
	for i := range o.Hosts {
		host := &Host{
			Name: fmt.Sprintf("host-%0*d", width, i+1), Rack: fmt.Sprintf("rack-%d", i%o.Racks+1),
			lab: l, state: hostState{reachable: true, bootID: string(uuid.NewUUID())},
		}
		l.hosts = append(l.hosts, host)
		l.recorder.addHost(host.Name, host.Rack)
		if o.HostTrusted {
			host.installOS()
		}
		for index := range o.DPUsPerHost {
			if err := l.startCard(i, index, addresses[i*o.DPUsPerHost+index]); err != nil {
				return fmt.Errorf("starting a BMC of %s: %w", host.Name, err)
			}
		}
		if o.HostTrusted {
			host.OS.Boot(host.BootID())
		}
	}
	l.startSavingLedger()
	return nil
}

func (l *Lab) startCard(hostIndex, index int, addr netip.AddrPort) error {
	host, times := l.hosts[hostIndex], splitTime(l.options.HardwareTime)
	config := bmc.Config{
		Addr: addr, Serial: fmt.Sprintf("MT26%05dX%02d", hostIndex+1, index+1),
		TransferTime: times.transfer, RestartTime: times.armBoot,
	}
	if hostIndex < l.options.BlueField4Hosts {
		config.Generation = redfish.BlueField4
	}
	if l.options.Card != nil {
		l.options.Card(hostIndex, index, &config)
	}
	serial := config.Serial
	l.recorder.addCard(host.Name, serial)
	kubelet := &dpuKubelet{lab: l}
	cores := arm.Config{
		Serial: serial, InstallTime: times.install, BootTime: times.armBoot, Log: l.log,
		MemoryGiB: config.MemoryGiB, BlueField4: config.Generation == redfish.BlueField4,
		OnFlashBegun: func() {
			l.recorder.flashBegun(host.Name, index)
			host.flashBegun()
		},
		OnInstallBegun: func() { l.recorder.installBegun(host.Name, index) },
		OnFlashed:      func(image bfb.Info) { l.recorder.flashed(host.Name, index, image.Versions) },
		OnFlashCut:     func() { l.recorder.flashCut(host.Name, index) },
		OnKubelet:      kubelet.set,
	}
	host.wire(index, &cores)
	if l.options.Arm != nil {
		l.options.Arm(hostIndex, index, &cores)
	}
	machine := arm.New(cores)
	host.plug(config, cores.Firmware, machine)
	l.onStop(machine.Close)
	config.Arm = machine
	server, err := bmc.Start(config)
	if err != nil {
		return err
	}
	l.onStop(server.Close)
	host.Cards = append(host.Cards, &Card{Serial: serial, BMC: server, Arm: machine})
	return nil
}

// reserveAddresses finds an address for each BMC, and notes the ranges that cover them.
func (l *Lab) reserveAddresses(count int) ([]netip.AddrPort, error) {
	spread := !l.options.OneAddress && canListen(firstBMC)
	var addresses []netip.AddrPort
	for len(addresses) < count {
		port, err := l.reservePort()
		if err != nil {
			return nil, err
		}
		if !spread {
			addresses = append(addresses, port)
			l.scans = append(l.scans, scanRange{First: port.Addr(), Last: port.Addr(), Port: port.Port()})
			continue
		}
		for addr := firstBMC; len(addresses) < count; addr = addr.Next() {
			addresses = append(addresses, netip.AddrPortFrom(addr, port.Port()))
		}
		l.scans = []scanRange{{First: firstBMC, Last: addresses[count-1].Addr(), Port: port.Port()}}
	}
	return addresses, nil
}

// reservePort returns a port on 127.0.0.1 that is the lab's until it stops.
func (l *Lab) reservePort() (netip.AddrPort, error) {
	port, err := controlplane.ReservePort()
	if err != nil {
		return netip.AddrPort{}, err
	}
	l.onStop(port.Release)
	return port.AddrPort, nil
}

// canListen reports whether addr is this machine's. On macOS, of all 127.0.0.0/8 only 127.0.0.1 is.
func canListen(addr netip.Addr) bool {
	listener, err := net.Listen("tcp4", netip.AddrPortFrom(addr, 0).String())
	return err == nil && listener.Close() == nil
}
