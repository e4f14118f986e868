package maintenance

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// check runs a property from a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	rapid.Check(t, property)
}

// modelHost is a HostMaintenance as the API server holds it, and as the admitter's cache does.
type modelHost struct {
	live, cached *maintenancev1.HostMaintenance
	version      int
	critical     bool
	unregistered []maintenancev1.Change
}

func (h *modelHost) write(edit func(*maintenancev1.HostMaintenance)) {
	next := h.live.DeepCopy()
	if edit(next); !reflect.DeepEqual(next, h.live) {
		h.version++
		next.ResourceVersion, h.live = strconv.Itoa(h.version), next
	}
}

func (h *modelHost) register() {
	if len(h.unregistered) > 0 {
		h.write(func(host *maintenancev1.HostMaintenance) {
			host.Spec.Changes = append(host.Spec.Changes, h.unregistered[0])
		})
		h.unregistered = h.unregistered[1:]
	}
}

// work moves each change on as far as its requestor may.
func (h *modelHost) work() {
	h.write(func(host *maintenancev1.HostMaintenance) {
		for i := range host.Spec.Changes {
			change := &host.Spec.Changes[i]
			switch answer := host.Status.ChangeStatus(change.Name); {
			case change.State == maintenancev1.ChangePreparing:
				change.State = maintenancev1.ChangePending
			case host.HasTurn(change.Name, change.Revision):
				change.State, change.ObservedReboots = maintenancev1.ChangeStaged, host.Status.Reboots
			case answer != nil && answer.Step == maintenancev1.StepVerify:
				change.State = maintenancev1.ChangeConfirmed
			}
		}
	})
}

type modelFleet struct {
	hosts     []*modelHost
	now       time.Time
	admission admitter
}

func drawFleet(t *rapid.T) *modelFleet {
	pool := func(name string) maintenancev1.Pool {
		return maintenancev1.Pool{Name: name, Max: rapid.Int32Range(1, 3).Draw(t, name)}
	}
	nodes, drivers := maintenancev1.Limit{Pool: pool("nodes")}, maintenancev1.Limit{Pool: pool("drivers")}
	cards, installs, builds := maintenancev1.Limit{Pool: pool("cards"), PerChange: true}, pool("installs"), pool("builds")

	stages := []maintenancev1.Stage{maintenancev1.StagePlaybook, maintenancev1.StageGPU, maintenancev1.StageNIC, maintenancev1.StageFlash}
	f := &modelFleet{now: epoch, admission: admitter{wake: func(string) {}}}
	for i := range rapid.IntRange(2, 6).Draw(t, "hosts") {
		h := &modelHost{live: &maintenancev1.HostMaintenance{}, critical: rapid.IntRange(0, 5).Draw(t, "critical") == 5}
		h.live.Name = fmt.Sprint("host", i)
		h.cached = h.live
		for j := range rapid.IntRange(1, 4).Draw(t, "changes") {
			change := newChange(fmt.Sprint("change", j), rapid.SampledFrom(stages).Draw(t, "stage"), rapid.SampledFrom(rebootOrder).Draw(t, "reboot"))
			switch change.Stage {
			case maintenancev1.StageFlash:
				change.Limits, change.Slot = []maintenancev1.Limit{nodes, cards}, &installs
			case maintenancev1.StageNIC:
				change.Limits, change.Slot = []maintenancev1.Limit{drivers}, &builds
			case maintenancev1.StageGPU:
				change.Limits = []maintenancev1.Limit{nodes}
			default:
			}
			change.Effects.Immediate = rapid.Bool().Draw(t, "immediate")
			if rapid.IntRange(0, 3).Draw(t, "preparing") == 3 {
				change.State = maintenancev1.ChangePreparing
			}
			h.unregistered = append(h.unregistered, change)
		}
		f.hosts = append(f.hosts, h)
	}
	return f
}

// decide is a pass of the admitter over its cache.
func (f *modelFleet) decide() {
	snapshot := schedule.Snapshot{Now: f.now, Rules: schedule.Merge(nil)}
	var cached []*maintenancev1.HostMaintenance
	for _, h := range f.hosts {
		previous, _ := f.admission.verdict(h.cached)
		snapshot.Hosts = append(snapshot.Hosts, schedule.Host{HostMaintenance: h.cached, Critical: h.critical, Granted: previous.Grant})
		cached = append(cached, h.cached)
	}
	f.admission.publish(cached, schedule.Decide(snapshot).Verdicts)
}

func (f *modelFleet) reconcile(h *modelHost) {
	verdict, decided := f.admission.verdict(h.live)
	if h.live.Status.Stop == nil && !decided {
		return
	}
	h.write(func(host *maintenancev1.HostMaintenance) {
		v := offline(host, f.now)
		track(host, f.now)
		switch {
		case host.Status.Stop == nil:
			v.queue(verdict)
		case verdict.Grant != nil:
			accept(host, verdict.Grant)
		default:
			step(v)
		}
	})
}

// checkLimits counts from the changes themselves, and not from the places that the status claims.
func (f *modelFleet) checkLimits(t *rapid.T) {
	units, slots := map[maintenancev1.Limit]map[string]int{}, map[maintenancev1.Pool]int{}
	stopped, criticalStopped := 0, false
	for _, h := range f.hosts {
		host := h.live
		if host.Status.Reboots > host.Status.Stops {
			t.Fatalf("%s has had %d reboots in %d stops", host.Name, host.Status.Reboots, host.Status.Stops)
		}
		if host.Status.Stop == nil {
			continue
		}
		stopped, criticalStopped = stopped+1, criticalStopped || h.critical
		stages := map[maintenancev1.Stage]bool{}
		for _, change := range host.Spec.Changes {
			if !host.InStop(change.Name) {
				continue
			}
			turn := host.HasTurn(change.Name, change.Revision)
			if turn {
				stages[change.Stage] = true
			}
			if change.Slot != nil && (turn || host.Status.ChangeStatus(change.Name).Slot != "") {
				slots[*change.Slot]++
			}
			for _, limit := range change.Limits {
				if units[limit] == nil {
					units[limit] = map[string]int{}
				}
				if limit.PerChange || units[limit][host.Name] == 0 {
					units[limit][host.Name]++
				}
			}
		}
		if len(stages) > 1 {
			t.Fatalf("%s runs stages %v at once", host.Name, stages)
		}
	}
	if criticalStopped && stopped > 1 {
		t.Fatalf("a critical host is one of %d that are stopped", stopped)
	}
	for pool, taken := range slots {
		if taken > int(pool.Max) {
			t.Fatalf("%d slots of %+v are taken", taken, pool)
		}
	}
	for limit, byHost := range units {
		total := 0
		for _, n := range byHost {
			total += n
		}
		if total > int(limit.Max) && len(byHost) > 1 {
			t.Fatalf("%+v is exceeded by %v", limit, byHost)
		}
	}
}

func TestNoLimitIsExceededAndEveryHostFinishesUnderAStaleCache(t *testing.T) {
	check(t, func(t *rapid.T) {
		f := drawFleet(t)
		// In each round, every party may or may not get to act on a host.
		round := func(acts func() int) {
			f.now = f.now.Add(3 * time.Second)
			for _, h := range f.hosts {
				mask := acts()
				for bit, act := range []func(){h.register, h.work, func() { h.cached = h.live }, f.decide, func() { f.reconcile(h) }} {
					if mask&(1<<bit) != 0 {
						act()
					}
				}
				f.checkLimits(t)
			}
		}
		for range 30 {
			round(func() int { return 31 - rapid.IntRange(0, 31).Draw(t, "skipped") })
		}
		unfinished := func(h *modelHost) bool { return len(h.unregistered) > 0 || !h.live.Settled() }
		for n := 0; slices.ContainsFunc(f.hosts, unfinished); n++ {
			if n == 500 {
				t.Fatalf("stuck: %+v", *f.hosts[slices.IndexFunc(f.hosts, unfinished)].live)
			}
			round(func() int { return 31 })
		}
	})
}
