package chaos

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestASeedAlwaysGivesTheSamePlan(t *testing.T) {
	assert.Equal(t, NewPlan(7, DefaultHosts), NewPlan(7, DefaultHosts))
	assert.NotEqual(t, NewPlan(7, DefaultHosts).Strikes, NewPlan(8, DefaultHosts).Strikes)
}

func TestFiftySeedsHaveEveryActionStageAndLimiter(t *testing.T) {
	actions, reached, limited := sets.New[Action](), sets.New[Stage](), sets.New[Limiter]()
	for seed := range uint64(50) {
		plan := NewPlan(seed+1, DefaultHosts)
		limited.Insert(plan.Limiter)
		for _, strike := range plan.Strikes {
			actions.Insert(strike.Action)
			reached.Insert(strike.At.Stage)
		}
	}
	all := slices.Concat([]Action{KillManager, KillDPUAgent, KillHostAgent, Pause, SetLimit, Revert, Advance}, bmcFaults, slices.Collect(maps.Keys(servers)))
	for _, edit := range harmlessEdits {
		all = append(all, edit.action)
	}
	assert.ElementsMatch(t, all, actions.UnsortedList())
	assert.ElementsMatch(t, stages, reached.UnsortedList())
	assert.ElementsMatch(t, limiters, limited.UnsortedList())
}

func TestEveryPlanIsOneThatTheJudgeCanJudge(t *testing.T) {
	for _, hosts := range []int{1, 2, DefaultHosts, 30, MaxHosts} {
		for seed := range uint64(200) {
			plan := NewPlan(seed, hosts)
			require.Positive(t, plan.Limit)
			count := map[Action]int{}
			for _, strike := range plan.Strikes {
				count[strike.Action]++
				require.True(t, strike.At.Nth >= 1 && strike.At.Nth <= hosts, "%v", strike.At)
				if strike.Part != "" && plan.Limiter != ByPolicy {
					require.Equal(t, Strike{At: strike.At, Action: Advance, Part: plan.Limiter.part()}, strike, "some stop would escape the limit")
				}
			}
			require.LessOrEqual(t, count[SetLimit], 1)
			require.LessOrEqual(t, count[Revert]+count[Advance], 1)
			require.Equal(t, plan.HostTrusted, count[KillHostAgent] > 0)
			for _, always := range []Action{KillManager, KillDPUAgent, RestartAPIServer, RestartEtcd} {
				require.Positive(t, count[always], always)
			}
		}
	}
}
