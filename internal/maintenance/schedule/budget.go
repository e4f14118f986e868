package schedule

import (
	"fmt"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// budget is a policy's maxUnavailable, which counts hosts, or one of its topologies, which counts domains.
type budget struct {
	maintenancev1.Pool
	policy *Policy
	// key is the topology's label, or "".
	key string
}

func (b *budget) member(host string, machine Machine) string {
	if b.key == "" {
		return host
	}
	return machine.domain(b.key, host)
}

// newBudgets puts topologies first: a host in a rack that must wait then has the same reason throughout.
func (d *decider) newBudgets() []budget {
	var topologies, fleets []budget
	for i := range d.Rules.Policies {
		p := &d.Rules.Policies[i]
		for _, topology := range p.Topology {
			name := fmt.Sprintf("%s spec.topology[%s].maxDomains", p, topology.Key)
			topologies = append(topologies, budget{maintenancev1.Pool{Name: name, Max: topology.MaxDomains}, p, topology.Key})
		}
		if p.MaxUnavailable != nil {
			fleets = append(fleets, budget{maintenancev1.Pool{Name: p.String() + " spec.maxUnavailable", Max: count32(p.allowed(d.fleetSize(p)))}, p, ""})
		}
	}
	return append(topologies, fleets...)
}

// fleetSize counts the machines, and the hosts that are known only by their HostMaintenance, less the excluded.
func (d *decider) fleetSize(p *Policy) int {
	size := len(d.Machines)
	if p.Exclude != nil {
		for name, machine := range d.Machines {
			if p.excluded.has(name, machine) {
				size--
			}
		}
	}
	for _, host := range d.Hosts {
		if _, known := d.Machines[host.Name]; !known && len(host.Spec.Changes) > 0 && !p.excluded.has(host.Name, Machine{}) {
			size++
		}
	}
	return size
}

// outage is a host that is down.
type outage struct {
	host  string
	cause maintenancev1.DownCause
	// lasting is true if it will not end unless someone acts.
	lasting bool
	// failed and skipped describe a stop.
	failed, skipped bool
}

func (o outage) counts(p *Policy, machine Machine) bool {
	underWay := o.cause == maintenancev1.DownStopped && !o.failed
	return !o.skipped && (underWay || !p.excluded.has(o.host, machine))
}

// countOutages enters the hosts that are down, for whatever reason, in every budget.
func (d *decider) countOutages(queues []queue) {
	if len(d.budgets) == 0 {
		return
	}
	stopped := map[string]bool{}
	for i := range queues {
		q := &queues[i]
		if stop := q.Status.Stop; (stop != nil && !stop.NodeGone) || (stop == nil && q.Granted != nil) {
			stopped[q.Name] = true
			d.outages = append(d.outages, outage{q.Name, maintenancev1.DownStopped, q.stuck(), q.Status.Phase == maintenancev1.PhaseFailed, q.SetAside()})
		}
	}
	for name, machine := range d.Machines {
		if cause := Down(machine.Node); cause != "" && !stopped[name] {
			d.outages = append(d.outages, outage{host: name, cause: cause, lasting: !machine.marked()})
		}
	}
	for _, o := range d.outages {
		if d.enter(d.taken, o); o.lasting {
			d.enter(d.lasting, o)
		}
	}
}

func (d *decider) enter(t *tally, o outage) {
	machine := d.Machines[o.host]
	for i := range d.budgets {
		b := &d.budgets[i]
		if !o.counts(b.policy, machine) {
			continue
		}
		member := b.member(o.host, machine)
		if t.add(poolID{downPool, b.Name}, member); o.cause == maintenancev1.DownStopped {
			t.add(poolID{stoppedPool, b.Name}, member)
		}
	}
}

// overBudget names the first budget that has no room for a host. Otherwise the verdict has no reason.
func (d *decider) overBudget(t *tally, host string) Verdict {
	if len(d.budgets) == 0 {
		return Verdict{}
	}
	machine := d.Machines[host]
	// Stopping a host that is down already takes nothing more out of service, and may be what mends it.
	// The stops alone must still fit, or a fault that makes every Node NotReady would admit them all.
	kind := downPool
	if Down(machine.Node) != "" && !machine.marked() {
		kind = stoppedPool
	}
	for i := range d.budgets {
		switch b := &d.budgets[i]; {
		case t.pools[poolID{kind, b.Name}].sizeWith(b.member(host, machine)) <= int(b.Max):
		case b.key == "":
			return d.noRoom(maintenancev1.WaitBudget, b.Pool)
		default:
			return d.noRoom(maintenancev1.WaitTopology, b.Pool)
		}
	}
	return Verdict{}
}

func count32(n int) int32 { return int32(n) } //nolint:gosec // It counts hosts.
