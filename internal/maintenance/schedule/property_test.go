package schedule

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func TestAManagersStartCountsAsARegistration(t *testing.T) {
	outcome := func(registered, began time.Duration) string {
		fleet := []Host{host("a", pending("x").aged(registered))}
		return string(outcomesOf(Decide(Snapshot{Now: now, Began: now.Add(-began), Rules: Merge(nil), Hosts: fleet}))["a"])
	}
	assert.Equal(t, "Gathering", outcome(20*time.Second, 4*time.Second), "the other requestors may not have registered yet")
	assert.Equal(t, "go", outcome(20*time.Second, 5*time.Second))
	assert.Equal(t, "Gathering", outcome(time.Hour, 0))
	assert.Equal(t, "go", outcome(time.Hour, time.Second), "past the cap, a manager that never lives for long must still admit")
}

// longestStop is in rounds, each of which lasts a second.
const longestStop = 4

// world is a fleet in which several requestors keep asking for some of the hosts.
type world struct {
	*rapid.T
	now, began time.Time
	hosts      []Host
	// limits has each requestor's: its own, and perhaps one that it shares.
	limits [][]maintenancev1.Limit
	// ends has the time at which each open stop does.
	ends     map[string]time.Time
	revision int
}

func drawWorld(t *rapid.T) *world {
	w := &world{T: t, now: now, ends: map[string]time.Time{}}
	shared := hosts("fleet", rapid.Int32Range(1, 4).Draw(t, "fleet"))
	for i := range rapid.IntRange(1, 4).Draw(t, "requestors") {
		limits := []maintenancev1.Limit{hosts(fmt.Sprint("own", i), rapid.Int32Range(1, 3).Draw(t, "limit"))}
		if rapid.Bool().Draw(t, "shares") {
			limits = append(limits, shared)
		}
		w.limits = append(w.limits, limits)
	}
	for i := range rapid.IntRange(2, 10).Draw(t, "hosts") {
		w.hosts = append(w.hosts, host(fmt.Sprint("host", i)))
	}
	return w
}

// rollOut has a requestor register on some hosts. One that has its change already keeps it.
func (w *world) rollOut() {
	requestor := rapid.IntRange(0, len(w.limits)-1).Draw(w.T, "requestor")
	name := fmt.Sprint("change", requestor)
	for _, h := range w.hosts {
		if h.Change(name) == nil && rapid.IntRange(0, 3).Draw(w.T, "skips") > 0 {
			w.revision++
			e := pending(name).by(name).under(w.limits[requestor]...)
			e.change.Revision = fmt.Sprint(w.revision)
			e.answer.Revision, e.answer.Registered = e.change.Revision, metav1.NewMicroTime(w.now)
			h.Spec.Changes, h.Status.Changes = append(h.Spec.Changes, e.change), append(h.Status.Changes, e.answer)
		}
	}
}

// round ends the stops that are due, and records what is admitted.
func (w *world) round() {
	w.now = w.now.Add(time.Second)
	for _, h := range w.hosts {
		if h.Status.Stop != nil && !w.now.Before(w.ends[h.Name]) {
			h.Spec.Changes = slices.DeleteFunc(h.Spec.Changes, func(c maintenancev1.Change) bool { return h.InStop(c.Name) })
			h.Status.Changes = slices.DeleteFunc(h.Status.Changes, func(c maintenancev1.ChangeStatus) bool { return c.Step != maintenancev1.StepQueued })
			h.Status.Stop = nil
		}
	}
	decision := Decide(Snapshot{Now: w.now, Began: w.began, Rules: Merge(nil), Hosts: w.hosts})
	for _, h := range w.hosts {
		grant := decision.Verdicts[h.Name].Grant
		if grant == nil {
			continue
		}
		if h.Status.Stop == nil {
			require.Len(w, grant.Admit, len(h.Spec.Changes), "%s must stop for all its changes at once", h.Name)
			h.Status.Stop = &maintenancev1.Stop{Started: metav1.NewTime(w.now)}
			w.ends[h.Name] = w.now.Add(time.Duration(rapid.IntRange(1, longestStop).Draw(w.T, "stop")) * time.Second)
		}
		for _, name := range grant.Admit {
			h.Status.ChangeStatus(name).Step = maintenancev1.StepAdmitted
			for _, limit := range h.Change(name).Limits {
				if !slices.ContainsFunc(h.Status.Stop.Limits, func(held maintenancev1.HeldLimit) bool { return held.Name == limit.Name }) {
					h.Status.Stop.Limits = append(h.Status.Stop.Limits, maintenancev1.HeldLimit{Name: limit.Name})
				}
			}
		}
	}
	w.check()
}

// down counts, from the changes themselves, the hosts that are stopped under a limit.
func (w *world) down(limit maintenancev1.Limit) int {
	return len(slices.DeleteFunc(slices.Clone(w.hosts), func(h Host) bool {
		return !slices.ContainsFunc(h.Spec.Changes, func(c maintenancev1.Change) bool { return h.InStop(c.Name) && slices.Contains(c.Limits, limit) })
	}))
}

func (w *world) check() {
	for _, limit := range slices.Concat(w.limits...) {
		require.LessOrEqual(w, w.down(limit), int(limit.Max), limit.Name)
	}
	// Past the gathering's cap, a host waits only for a limit of its own that is really full.
	for _, h := range w.hosts {
		if h.Status.Stop != nil || len(h.Spec.Changes) == 0 || w.now.Sub(h.Status.Changes[0].Registered.Time) < Merge(nil).MaxGather || w.now.Sub(w.began) < time.Second {
			continue
		}
		full := func(l maintenancev1.Limit) bool { return w.down(l) == int(l.Max) }
		require.True(w, slices.ContainsFunc(h.Spec.Changes, func(c maintenancev1.Change) bool { return slices.ContainsFunc(c.Limits, full) }), "%s waits for nothing", h.Name)
	}
}

func (w *world) longestWait() time.Duration {
	var longest time.Duration
	for _, h := range w.hosts {
		if len(h.Status.Changes) > 0 && h.Status.Stop == nil {
			longest = max(longest, w.now.Sub(h.Status.Changes[0].Registered.Time))
		}
	}
	return longest
}

func TestAdmissionExceedsNoLimitAndStarvesNoHostWhileChangesKeepComing(t *testing.T) {
	check(t, func(t *rapid.T) {
		w := drawWorld(t)
		// Enough to gather, and for every other host to have two stops, one after another.
		bound := 2*Merge(nil).MaxGather + time.Duration(2*len(w.hosts)*(longestStop+1))*time.Second
		for range 600 {
			switch event := rapid.IntRange(0, 30).Draw(t, "event"); {
			case event == 30:
				w.began = w.now
			case event < 15:
				w.rollOut()
			}
			w.round()
			require.LessOrEqual(t, w.longestWait(), bound)
		}
		for range int(bound / time.Second) {
			w.round()
		}
		for _, h := range w.hosts {
			assert.Empty(t, h.Spec.Changes, h.Name)
		}
	})
}
