package schedule

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func timesOf(policies []maintenancev1.MaintenancePolicy) Rules {
	rules := Merge(policies)
	rules.Policies = nil
	return rules
}

func TestWithoutAPolicyTheDocumentedDefaultsApply(t *testing.T) {
	want := Rules{
		StopEstimate: 30 * time.Minute, Quiet: 5 * time.Second, MaxGather: time.Minute, Preparing: 30 * time.Minute,
		DrainDeadline: 10 * time.Minute, ChangeDeadline: 3 * time.Hour, RebootDeadline: 30 * time.Minute, VerifyDeadline: time.Hour,
	}
	assert.Equal(t, want, Merge(nil))
	assert.Equal(t, want, timesOf(make([]maintenancev1.MaintenancePolicy, 1)))
}

func TestPoliciesMergeToTheLongestWaitAndTheShortestDeadline(t *testing.T) {
	policy := func(name string, paused bool, unit time.Duration) maintenancev1.MaintenancePolicy {
		times := func(n int) *metav1.Duration { return &metav1.Duration{Duration: time.Duration(n) * unit} }
		return maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: maintenancev1.MaintenancePolicySpec{
			Paused:       paused,
			StopEstimate: times(8),
			Gather:       maintenancev1.GatherTimes{Quiet: times(1), Max: times(2), Preparing: times(3)},
			Deadlines:    maintenancev1.Deadlines{Drain: times(4), Change: times(5), Reboot: times(6), Verify: times(7)},
		}}
	}
	policies := []maintenancev1.MaintenancePolicy{policy("a", false, time.Hour), policy("c", true, time.Second), policy("b", true, time.Minute), {}}
	want := Rules{
		StopEstimate: 8 * time.Hour, Quiet: time.Hour, MaxGather: 2 * time.Hour, Preparing: 3 * time.Hour,
		DrainDeadline: 4 * time.Second, ChangeDeadline: 5 * time.Second, RebootDeadline: 6 * time.Second, VerifyDeadline: 7 * time.Second,
	}
	assert.Equal(t, want, timesOf(policies))
	slices.Reverse(policies)
	assert.Equal(t, want, timesOf(policies))
}

func TestAPolicyCanTurnTheQuietPeriodOff(t *testing.T) {
	policies := make([]maintenancev1.MaintenancePolicy, 2)
	policies[0].Spec.Gather.Quiet = &metav1.Duration{}
	assert.Zero(t, Merge(policies).Quiet)
}
