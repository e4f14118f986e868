package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/lab/bmc"
)

// FaultInfo describes something that can be made to go wrong.
type FaultInfo struct {
	Name string
	// Target is how its argument is written in a usage line, and empty if it takes none.
	Target string
	Help   string

	inject func(l *Lab, target string) error
}

const (
	anyHardware = "[HOST|SERIAL]"
	anyHost     = "[HOST]"
)

// Faults lists what Lab.Fault accepts. Without a target, a fault that takes one strikes everywhere.
func Faults() []FaultInfo {
	faults := []FaultInfo{{"kill-manager", "", "the manager gets SIGKILL, and the lab starts another", func(l *Lab, _ string) error {
		if l.options.ManagerBinary == "" {
			return errNoManager
		}
		l.KillManager()
		// Until the next one serves its webhooks, a manifest that is applied would be refused.
		ctx, cancel := context.WithTimeout(context.Background(), readyTimeout)
		defer cancel()
		return l.WaitForManager(ctx)
	}},
		{"restart-api-server", "", "the management cluster's API server gets SIGKILL, and the lab starts another", restarts(APIServer)},
		{"restart-dpu-api-server", "", "the same for the DPU cluster", restarts(DPUAPIServer)},
		{"restart-etcd", "", "the same for the etcd of both", restarts(Etcd)},
	}
	for _, f := range bmc.Faults {
		faults = append(faults, FaultInfo{string(f.Fault), anyHardware, f.Help, onCards(func(c *Card) error { return c.BMC.Inject(f.Fault) })})
	}
	return slices.Concat(faults, trustedFaults(), []FaultInfo{
		{"bmc-restart", anyHardware, "the BMC restarts now, and loses its tasks", onCards(func(c *Card) error {
			c.BMC.Restart()
			return nil
		})},
		{"kill-dpu-agent", anyHardware, "the agent on a card gets SIGKILL, and systemd starts another", onCards(func(c *Card) error {
			c.Arm.KillAgent()
			return nil
		})},
		{"host-reboot", anyHost, "the host reboots now, unasked, which cuts any flash short", onHosts(func(h *Host) {
			h.lab.tasks.run(func(ctx context.Context) { h.reboot(ctx, false) })
		})},
		{"host-no-return", anyHost, "the host does not return from its current or next reboot, though its cards do", onHosts(func(h *Host) { h.osUp.shut() })},
		{"host-reboot-ignored", anyHost, "nobody answers the host's request for an external reboot", onHosts(func(h *Host) { h.requests.shut() })},
		{"image-server-away", "", "the server that images come from refuses connections", func(l *Lab, _ string) error {
			return l.origin.SetAway(true)
		}},
		{"image-server-404", "", "that server answers 404", func(l *Lab, _ string) error {
			l.origin.FailWith(http.StatusNotFound)
			return nil
		}},
		{"clear", anyHardware, "end the faults of one host or card, or all faults", (*Lab).clearFaults},
	})
}

// Fault starts one of Faults. Most last until the fault "clear".
func (l *Lab) Fault(name, target string) error {
	var names []string
	for _, fault := range Faults() {
		if fault.Name != name {
			names = append(names, fault.Name)
			continue
		}
		if fault.Target == "" && target != "" {
			return fmt.Errorf("%s takes no target", name)
		}
		l.log.Info("Fault", "name", name, "target", target)
		return fault.inject(l, target)
	}
	return fmt.Errorf("there is no fault %q; there are %s", name, strings.Join(names, ", "))
}

func (l *Lab) clearFaults(target string) error {
	hosts, cards, err := l.hardware(target)
	if err != nil {
		return err
	}
	for _, card := range cards {
		card.BMC.Clear()
	}
	for _, host := range hosts {
		host.ReleaseReboot()
		host.requests.open()
		if host.OS != nil {
			host.OS.Clear()
		}
	}
	if target != "" {
		return nil
	}
	l.origin.FailWith(0)
	return l.origin.SetAway(false)
}

// Server is a part of Kubernetes that can be killed.
type Server int

// The servers. Both clusters are stored in the one etcd.
const (
	APIServer Server = iota
	DPUAPIServer
	Etcd
)

// Restart sends a server SIGKILL, calls whileDown, and returns once another serves. Restarts take turns.
func (l *Lab) Restart(ctx context.Context, server Server, whileDown func()) error {
	l.restarting.Lock()
	defer l.restarting.Unlock()
	switch server {
	case APIServer:
		return l.management.Interrupt(ctx, whileDown)
	case DPUAPIServer:
		return l.dpuClusters[0].Interrupt(ctx, whileDown)
	default:
		return l.plane.InterruptEtcd(ctx, whileDown)
	}
}

func restarts(server Server) func(*Lab, string) error {
	return func(l *Lab, _ string) error { return l.Restart(l.tasks.ctx, server, func() {}) }
}

func onCards(inject func(*Card) error) func(*Lab, string) error {
	return func(l *Lab, target string) error {
		_, cards, err := l.hardware(target)
		for _, card := range cards {
			err = errors.Join(err, inject(card))
		}
		return err
	}
}

func onHosts(inject func(*Host)) func(*Lab, string) error {
	return func(l *Lab, target string) error {
		hosts, _, err := l.hardware(target)
		if err == nil && len(hosts) == 0 {
			return fmt.Errorf("%s is a card, and this fault needs a host", target)
		}
		for _, host := range hosts {
			inject(host)
		}
		return err
	}
}

// hardware returns what a target names: everything, a host with its cards, or a card alone.
func (l *Lab) hardware(target string) (hosts []*Host, cards []*Card, err error) {
	for _, host := range l.hosts {
		whole := target == "" || target == host.Name
		if whole {
			hosts = append(hosts, host)
		}
		for _, card := range host.Cards {
			if whole || strings.EqualFold(target, card.Serial) {
				cards = append(cards, card)
			}
		}
	}
	if len(cards) == 0 {
		first := l.hosts[0]
		return nil, nil, fmt.Errorf("%q is neither a host, such as %s, nor a card's serial number, such as %s", target, first.Name, first.Cards[0].Serial)
	}
	return hosts, cards, nil
}
