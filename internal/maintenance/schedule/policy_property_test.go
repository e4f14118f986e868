package schedule

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}

// rollout plays a site forward, a minute at a time. Each host has one change.
type rollout struct {
	*site
	t             *rapid.T
	started, ends map[string]time.Time
}

func newRollout(t *rapid.T, s *site) *rollout {
	return &rollout{site: s, t: t, started: map[string]time.Time{}, ends: map[string]time.Time{}}
}

// step returns the hosts that it has admitted.
func (r *rollout) step() []string {
	r.Now = r.Now.Add(time.Minute)
	for i, h := range r.Hosts {
		if h.Status.Stop != nil && !r.Now.Before(r.ends[h.Name]) {
			r.Hosts[i] = returned(h.Name, entry{change: h.Spec.Changes[0]}, r.Now.Sub(r.started[h.Name]), now.Sub(r.Now))
		}
	}
	var admitted []string
	d := Decide(r.Snapshot)
	for _, h := range r.Hosts {
		if grant := d.Verdicts[h.Name].Grant; grant != nil {
			h.Status.Stop, h.Status.Changes[0].Step = &maintenancev1.Stop{Started: metav1.NewTime(r.Now), Jobs: grant.Jobs}, maintenancev1.StepAdmitted
			for _, limit := range h.Spec.Changes[0].Limits {
				h.Status.Stop.Limits = append(h.Status.Stop.Limits, maintenancev1.HeldLimit{Name: limit.Name})
			}
			r.started[h.Name], r.ends[h.Name] = r.Now, r.Now.Add(time.Duration(rapid.IntRange(1, 4).Draw(r.t, "stop"))*time.Minute)
			admitted = append(admitted, h.Name)
		}
	}
	return admitted
}

func (r *rollout) done() bool {
	return !slices.ContainsFunc(r.Hosts, func(h Host) bool { return !h.Settled() })
}

func TestNoAdmissionExceedsABudgetOrOvertakesTheCanariesAndEveryHostFinishes(t *testing.T) {
	check(t, func(t *rapid.T) {
		most, racks, canaries := rapid.IntRange(1, 6).Draw(t, "most"), rapid.IntRange(1, 2).Draw(t, "racks"), rapid.IntRange(1, 3).Draw(t, "canaries")
		var fleet []Host
		for i := range rapid.IntRange(1, 16).Draw(t, "hosts") {
			age := time.Duration(rapid.IntRange(1, 40).Draw(t, "age")) * time.Minute
			fleet = append(fleet, host(fmt.Sprintf("%c%d", 'a'+rapid.IntRange(0, 3).Draw(t, "rack"), i), pending("x").aged(age)))
		}
		r := newRollout(t, newSite(t, fmt.Sprintf(
			"maxUnavailable: %d, topology: [{key: rack, maxDomains: %d}], canary: {count: %d, soak: 3m, hosts: {names: [b1, c2]}}", most, racks, canaries), fleet...))
		for _, h := range fleet {
			if jobs := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"j", "k", "l"}), 0, 2, rapid.ID).Draw(t, "jobs"); len(jobs) > 0 {
				r.Work[h.Name] = slices.Sorted(slices.Values(jobs))
			}
		}
		for round := 0; !r.done(); round++ {
			require.Less(t, round, 200, "stuck: %v", r.outcomes())
			for _, other := range []string{"a-other", "d-other"} {
				r.node(other).Spec.Unschedulable = round < 30 && rapid.Bool().Draw(t, "drained")
			}
			if len(r.step()) == 0 {
				continue
			}
			down, domains, soaked := 0, sets.New[string](), 0
			for name, machine := range r.Machines {
				if end, began := r.ends[name]; machine.Node.Spec.Unschedulable || end.After(r.Now) {
					down, domains = down+1, domains.Insert(name[:1])
				} else if began && r.Now.Sub(end) >= 3*time.Minute {
					soaked++
				}
			}
			require.LessOrEqual(t, down, most)
			require.LessOrEqual(t, len(domains), racks)
			require.True(t, len(r.started) <= canaries || soaked >= canaries, "%d hosts were touched after %d had soaked", len(r.started), soaked)
		}
	})
}

func TestEveryJobThatFitsTheBudgetIsInterruptedOnce(t *testing.T) {
	check(t, func(t *rapid.T) {
		most := rapid.IntRange(2, 16).Draw(t, "most")
		var fleet []Host
		work := map[string][]string{}
		for job, size := range rapid.SliceOfN(rapid.IntRange(1, most), 1, 6).Draw(t, "jobs") {
			for i := range size {
				name := fmt.Sprintf("h%d-%d", i, job)
				if fleet = append(fleet, host(name, pending("x"))); size > 1 {
					work[name] = []string{fmt.Sprint(job)}
				}
			}
		}
		r := newRollout(t, newSite(t, fmt.Sprint("maxUnavailable: ", most), fleet...))
		r.Work = work
		interruptions := map[string]sets.Set[time.Time]{}
		for round := 0; !r.done(); round++ {
			require.Less(t, round, 200)
			for _, name := range r.step() {
				for _, job := range work[name] {
					interruptions[job] = sets.New(r.Now).Union(interruptions[job])
				}
			}
		}
		for job, times := range interruptions {
			assert.Len(t, times, 1, "job %s", job)
		}
	})
}

func TestAHostThatNeedsTwoPoolsIsAdmittedThoughOthersKeepAskingForEach(t *testing.T) {
	check(t, func(t *rapid.T) {
		a, b := hosts("a", 1), hosts("b", 1)
		r := newRollout(t, newSite(t, "", host("both", pending("x").under(a, b).aged(0))))
		// Two stops that end at different times come first, and each pool always has another host waiting.
		for round := 0; r.started["both"].IsZero(); round++ {
			require.Less(t, round, 4*int(cohortSpan/time.Minute)+20)
			for _, limit := range []maintenancev1.Limit{a, b} {
				age := now.Sub(r.Now)
				if round == 0 {
					age = time.Minute
				}
				r.Hosts = append(r.Hosts, host(fmt.Sprint(limit.Name, round), pending("x").under(limit).aged(age)))
			}
			r.step()
		}
	})
}
