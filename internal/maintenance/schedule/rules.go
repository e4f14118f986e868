package schedule

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// Rules are all MaintenancePolicies merged, with defaults for what none sets.
type Rules struct {
	// PausedBy names a policy that is paused.
	PausedBy string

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
		Quiet:          pick(slices.Max, 5*time.Second, func(s spec) *metav1.Duration { return s.Gather.Quiet }),
		MaxGather:      pick(slices.Max, time.Minute, func(s spec) *metav1.Duration { return s.Gather.Max }),
		Preparing:      pick(slices.Max, 30*time.Minute, func(s spec) *metav1.Duration { return s.Gather.Preparing }),
		DrainDeadline:  pick(slices.Min, 10*time.Minute, func(s spec) *metav1.Duration { return s.Deadlines.Drain }),
		ChangeDeadline: pick(slices.Min, 3*time.Hour, func(s spec) *metav1.Duration { return s.Deadlines.Change }),
		RebootDeadline: pick(slices.Min, 30*time.Minute, func(s spec) *metav1.Duration { return s.Deadlines.Reboot }),
		VerifyDeadline: pick(slices.Min, time.Hour, func(s spec) *metav1.Duration { return s.Deadlines.Verify }),
	}
	for i := range policies {
		if policy := &policies[i]; policy.Spec.Paused && (rules.PausedBy == "" || policy.Name < rules.PausedBy) {
			rules.PausedBy = policy.Name
		}
	}
	return rules
}
