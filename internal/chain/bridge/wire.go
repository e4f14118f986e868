package bridge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/flows"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// maxProblem keeps the status of a chain of 50 switches of 50 ports within what an API server stores.
const maxProblem = 300

// Wiring is what became of one chain.
type Wiring struct {
	key      client.ObjectKey
	switches []wiredSwitch
}

type wiredSwitch struct {
	mtu     int
	ports   []wiredPort
	program flows.Program
}

type wiredPort struct {
	link
	name, kind string
	title      title
	// trunk is set if the port has VLANs, so that other chains can raise its MTU.
	trunk bool
	// reserved is set if the chain keeps its title to a port that is away.
	reserved bool
}

// title is a chain's right to a port, by its status. The strongest comes first.
type title int

const (
	hasPort title = iota
	hadPort
	noTitle
)

func (w wiredPort) endpoint() flows.Endpoint {
	return flows.Endpoint{Number: w.port.Number, VLAN: w.vlan}
}

// wire resolves the ports of every chain, oldest chain first, and adds their MTUs to the needs.
func (p *planner) wire() []*Wiring {
	chains := slices.DeleteFunc(slices.Clone(p.Chains), func(c svcv1.ServiceChain) bool { return c.DeletionTimestamp != nil })
	slices.SortFunc(chains, func(a, b svcv1.ServiceChain) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	wirings, index := make([]*Wiring, len(chains)), p.Interfaces.Index()
	for n := range chains {
		wirings[n] = p.resolve(&chains[n], index)
	}
	// A port stays with the chain that has it, so that editing one chain cannot break another.
	holders := map[flows.Endpoint]string{}
	for turn := hasPort; turn <= noTitle; turn++ {
		for _, w := range wirings {
			for s, sw := range w.switches {
				for n := range sw.ports {
					if port := &sw.ports[n]; port.port != nil && port.title == turn {
						p.take(port, sw.mtu, holders, fmt.Sprintf("%s switches[%d].ports[%d]", w.key, s, n))
					}
				}
			}
		}
	}
	return wirings
}

func (p *planner) resolve(chain *svcv1.ServiceChain, index ports.Index) *Wiring {
	held, interfaces := map[svcv1.WiredPort]bool{}, map[string]bool{}
	for _, sw := range chain.Status.Switches {
		for _, port := range sw.Ports {
			held[svcv1.WiredPort{BridgePort: port.BridgePort, VLAN: port.VLAN}] = true
			interfaces[port.Interface] = interfaces[port.Interface] || port.BridgePort != "" || port.Reserved
		}
	}
	w := &Wiring{key: client.ObjectKeyFromObject(chain)}
	for _, sw := range chain.Spec.Switches {
		wired := wiredSwitch{mtu: ports.MTU(sw), ports: make([]wiredPort, len(sw.Ports))}
		for n, port := range sw.Ports {
			i, err := index.Match(chain.Namespace, port.ServiceInterface.MatchLabels)
			if err != nil {
				wired.ports[n].problem = pending("%v", err)
				continue
			}
			l := p.links[KeyOf(i)]
			found := wiredPort{link: l, name: i.Name, kind: i.InterfaceType, title: noTitle, trunk: l.port != nil && p.trunks[l.port.Name]}
			switch {
			case l.port != nil && held[svcv1.WiredPort{BridgePort: l.port.Name, VLAN: int32(l.vlan)}]:
				found.title = hasPort
			case interfaces[i.Name]:
				found.title, found.reserved = hadPort, l.port == nil
			}
			wired.ports[n] = found
		}
		w.switches = append(w.switches, wired)
	}
	return w
}

func (p *planner) take(port *wiredPort, mtu int, holders map[flows.Endpoint]string, place string) {
	if holder, taken := holders[port.endpoint()]; taken {
		port.port, port.problem = nil, failure("its port is in use by %s", holder)
		return
	}
	holders[port.endpoint()] = place
	if n := p.needs[port.port.Name]; n != nil {
		n.mtu = max(n.mtu, mtu)
	}
	if port.mtu != 0 && port.mtu < mtu {
		port.problem = pending("its MTU is %d, below the switch's %d", port.mtu, mtu)
	}
}

// compile gives each switch its program, and returns those that have a port.
func (w *Wiring) compile() (programs []flows.Program) {
	for s := range w.switches {
		sw := &w.switches[s]
		input := flows.Switch{Chain: w.key.String(), MTU: sw.mtu}
		for _, port := range sw.ports {
			if port.trunk {
				port.mtu = 0 // These flows must not depend on another chain.
			}
			if port.port != nil {
				input.Ports = append(input.Ports, flows.Port{Endpoint: port.endpoint(), MTU: port.mtu, PTP: port.ptp, Uplink: port.uplink})
			}
		}
		if len(input.Ports) > 0 {
			sw.program = flows.Compile(input)
			programs = append(programs, sw.program)
		}
	}
	return programs
}

// problem sums up the ports' problems under the worst of their reasons.
func (w *Wiring) problem() Problem {
	var worst Problem
	var messages []string
	for s, sw := range w.switches {
		for n, port := range sw.ports {
			if port.problem.None() {
				continue
			}
			place := fmt.Sprintf("switches[%d].ports[%d]", s, n)
			if port.name != "" {
				place += " (" + port.name + ")"
			}
			worst, messages = worst.Worse(port.problem), append(messages, port.problem.within(place).Message)
		}
	}
	return Problem{Reason: worst.Reason, Message: kube.Some(messages)}
}

// status describes the switches, with the counters of the installed flows if count is set.
func (w *Wiring) status(installed []ovs.Installed, count bool) []svcv1.WiredSwitch {
	switches := make([]svcv1.WiredSwitch, len(w.switches))
	for s, sw := range w.switches {
		var traffic map[flows.Endpoint]flows.Traffic
		if count {
			traffic = sw.program.Count(installed)
		}
		for _, port := range sw.ports {
			status := svcv1.WiredPort{Interface: port.name, Type: port.kind, Pod: port.pod, Reserved: port.reserved, Problem: port.problem.Message}
			if len(status.Problem) > maxProblem {
				status.Problem = strings.ToValidUTF8(status.Problem[:maxProblem], "") + "…"
			}
			if port.port != nil {
				status.BridgePort, status.VLAN = port.port.Name, int32(port.vlan)
				if count {
					status.Counters = new(svcv1.PortCounters(traffic[port.endpoint()]))
				}
			}
			switches[s].Ports = append(switches[s].Ports, status)
		}
	}
	return switches
}
