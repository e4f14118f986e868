package schedule

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// Rules are all MaintenancePolicies merged, with defaults for what none sets.
type Rules struct {
	// Policies are in the order of their names.
	Policies []Policy
	// LimitsLifted sets the requestors' own limits aside.
	LimitsLifted bool
	// JobAware has the order go by the hosts' pods. JobLabels are the policies' own.
	JobAware  bool
	JobLabels []string
	// ServeNodeMaintenance has the coordinator take on that kind.
	ServeNodeMaintenance bool
	// StopEstimate is for a stop that is like none before it.
	StopEstimate time.Duration

	Quiet, MaxGather, Preparing time.Duration

	DrainDeadline, ChangeDeadline, RebootDeadline, VerifyDeadline time.Duration
}

// Merge takes the most cautious value of each rule.
func Merge(policies []maintenancev1.MaintenancePolicy) Rules {
	type spec = maintenancev1.MaintenancePolicySpec
	pick := func(choose func([]time.Duration) time.Duration, fallback time.Duration, field func(spec) *metav1.Duration) time.Duration {
		var values []time.Duration
		for i := range policies {
			if value := field(policies[i].Spec); value != nil {
				values = append(values, value.Duration)
			}
		}
		if len(values) == 0 {
			return fallback
		}
		return choose(values)
	}
	rules := Rules{
		StopEstimate:   pick(slices.Max, 30*time.Minute, func(s spec) *metav1.Duration { return s.StopEstimate }),
		Quiet:          pick(slices.Max, 5*time.Second, func(s spec) *metav1.Duration { return s.Gather.Quiet }),
		MaxGather:      pick(slices.Max, time.Minute, func(s spec) *metav1.Duration { return s.Gather.Max }),
		Preparing:      pick(slices.Max, 30*time.Minute, func(s spec) *metav1.Duration { return s.Gather.Preparing }),
		DrainDeadline:  pick(slices.Min, 10*time.Minute, func(s spec) *metav1.Duration { return s.Deadlines.Drain }),
		ChangeDeadline: pick(slices.Min, 3*time.Hour, func(s spec) *metav1.Duration { return s.Deadlines.Change }),
		RebootDeadline: pick(slices.Min, 30*time.Minute, func(s spec) *metav1.Duration { return s.Deadlines.Reboot }),
		VerifyDeadline: pick(slices.Min, time.Hour, func(s spec) *metav1.Duration { return s.Deadlines.Verify }),
	}
	for i := range policies {
		rules.Policies = append(rules.Policies, Compile(&policies[i]))
	}
	slices.SortFunc(rules.Policies, func(a, b Policy) int { return cmp.Compare(a.Name, b.Name) })
	for i := range rules.Policies {
		p := &rules.Policies[i]
		rules.LimitsLifted = rules.LimitsLifted || (p.LiftRequestorLimits && p.hasBudget())
		rules.JobAware = rules.JobAware || p.Order == maintenancev1.OrderJobAware || (p.Order == "" && p.hasBudget())
		rules.ServeNodeMaintenance = rules.ServeNodeMaintenance || p.ServeNodeMaintenance
		rules.JobLabels = append(rules.JobLabels, p.JobLabels...)
	}
	return rules
}

// KeepHistory returns for how long after its last stop a host without changes must keep
// its HostMaintenance: canaries and estimates go by its history. Without a policy nothing does.
func (r *Rules) KeepHistory() time.Duration {
	var keep time.Duration
	for i := range r.Policies {
		keep = max(keep, 30*day+r.Policies[i].soak())
	}
	return keep
}

// Traits is all that the policies ask about a machine before they admit it.
func (r *Rules) Traits(name string, machine Machine) string {
	traits := []string{string(Down(machine.Node))}
	for i := range r.Policies {
		p := &r.Policies[i]
		traits = append(traits, strconv.FormatBool(p.canaries.has(name, machine)), strconv.FormatBool(p.excluded.has(name, machine)))
		for _, topology := range p.Topology {
			traits = append(traits, machine.domain(topology.Key, name))
		}
	}
	return strings.Join(traits, ",")
}

// HasCanaries reports whether any policy asks for canaries.
func (r *Rules) HasCanaries() bool {
	for i := range r.Policies {
		if r.Policies[i].Canary != nil {
			return true
		}
	}
	return false
}

// choosy reports whether some hosts are preferred to others that asked before them.
func (r *Rules) choosy() bool { return r.JobAware || r.HasCanaries() }
