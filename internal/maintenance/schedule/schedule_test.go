package schedule

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// entry is a change with the coordinator's answer to it.
type entry struct {
	change maintenancev1.Change
	answer maintenancev1.ChangeStatus
}

// pending is a flash that was registered long enough ago for gathering to be over.
func pending(name string) entry {
	return entry{
		change: maintenancev1.Change{
			Name: name, Revision: "1", Requestor: maintenancev1.Requestor{Kind: "DPUSet", Name: "set"},
			Stage: maintenancev1.StageFlash, State: maintenancev1.ChangePending,
		},
		answer: maintenancev1.ChangeStatus{Name: name, Revision: "1", Step: maintenancev1.StepQueued},
	}.aged(10 * time.Minute)
}

func (e entry) aged(age time.Duration) entry {
	e.answer.Registered = metav1.NewMicroTime(now.Add(-age))
	return e
}

func (e entry) by(requestor string) entry {
	e.change.Requestor.Name = requestor
	return e
}

func (e entry) in(state maintenancev1.ChangeState) entry {
	e.change.State = state
	return e
}

func (e entry) staging(stage maintenancev1.Stage) entry {
	e.change.Stage = stage
	return e
}

func (e entry) under(limits ...maintenancev1.Limit) entry {
	e.change.Limits = limits
	return e
}

func (e entry) forced() entry {
	e.change.Effects.Immediate = true
	return e
}

func (e entry) ofTwo(timeout time.Duration) entry {
	e.change.ExpectSiblings = &maintenancev1.Siblings{Count: 2, Timeout: metav1.Duration{Duration: timeout}}
	return e
}

func (e entry) needsSlot(of int32) entry {
	e.change.Slot = &maintenancev1.Pool{Name: "installs", Max: of}
	return e
}

func (e entry) admitted() entry {
	e.answer.Step = maintenancev1.StepAdmitted
	return e
}

func (e entry) holdsSlot(of int32) entry {
	e.answer.Slot = "installs"
	return e.needsSlot(of).admitted()
}

func hosts(name string, size int32) maintenancev1.Limit {
	return maintenancev1.Limit{Pool: maintenancev1.Pool{Name: name, Max: size}}
}

func cards(size int32) maintenancev1.Limit {
	return maintenancev1.Limit{Pool: maintenancev1.Pool{Name: "maxUnavailable", Max: size}, PerChange: true}
}

func bareCards(size int32) maintenancev1.Limit {
	limit := cards(size)
	limit.Unavailable = true
	return limit
}

func host(name string, entries ...entry) Host {
	h := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, e := range entries {
		h.Spec.Changes, h.Status.Changes = append(h.Spec.Changes, e.change), append(h.Status.Changes, e.answer)
	}
	return Host{HostMaintenance: h}
}

func stopped(h Host, holds ...string) Host {
	h.Status.Phase, h.Status.Stop = maintenancev1.PhaseChanging, &maintenancev1.Stop{Started: metav1.NewTime(now.Add(-time.Minute))}
	for _, name := range holds {
		h.Status.Stop.Limits = append(h.Status.Stop.Limits, maintenancev1.HeldLimit{Name: name})
	}
	return h
}

func with(h Host, edit func(*Host)) Host {
	edit(&h)
	return h
}

func critical(h *Host) { h.Critical = true }
func failed(h *Host)   { h.Status.Phase = maintenancev1.PhaseFailed }
func closed(h *Host)   { h.Status.Stop.Closed = true }

func decide(fleet ...Host) Decision {
	return Decide(Snapshot{Now: now, Rules: Merge(nil), Hosts: fleet})
}

// outcomes has "go" for each host with a grant, and the reason for each that waits.
type outcomes = map[string]maintenancev1.WaitReason

func outcomesOf(d Decision) outcomes {
	got := outcomes{}
	for name, verdict := range d.Verdicts {
		if verdict.Grant != nil {
			got[name] = "go"
		} else if verdict.Reason != "" {
			got[name] = verdict.Reason
		}
	}
	return got
}

func TestChangesMeetBeforeAHostIsAdmitted(t *testing.T) {
	const s = time.Second
	preparing := pending("nic").by("nic").in(maintenancev1.ChangePreparing)
	for name, tc := range map[string]struct {
		changes []entry
		want    maintenancev1.WaitReason
		recheck time.Duration
		admit   []string
	}{
		"a new change waits five seconds":        {changes: []entry{pending("a").aged(2 * s)}, want: "Gathering", recheck: 3 * s},
		"and no longer":                          {changes: []entry{pending("a").aged(5 * s)}, admit: []string{"a"}},
		"a second change restarts the wait":      {changes: []entry{pending("a").aged(9 * s), pending("b").aged(s)}, want: "Gathering", recheck: 4 * s},
		"the cap shortens the wait":              {changes: []entry{pending("a").aged(58 * s), pending("b").aged(0)}, want: "Gathering", recheck: 2 * s},
		"at the cap all go together":             {changes: []entry{pending("a").aged(60 * s), pending("b").aged(0)}, admit: []string{"a", "b"}},
		"a Preparing change holds the rest":      {changes: []entry{pending("a"), preparing}, want: "Preparing", recheck: 20 * time.Minute},
		"until its deadline":                     {changes: []entry{pending("a"), preparing.aged(30 * time.Minute)}, admit: []string{"a"}},
		"a Preparing change alone stops nothing": {changes: []entry{preparing.aged(time.Hour)}, want: "Preparing"},
		"a refused change alone stops nothing":   {changes: []entry{pending("a").in(maintenancev1.ChangeFailed)}, want: "ChangeRefused"},
		"a refused change holds nothing back":    {changes: []entry{pending("a").in(maintenancev1.ChangeFailed), pending("b")}, admit: []string{"b"}},
		"a card waits for its sibling":           {changes: []entry{pending("a").aged(10 * s).ofTwo(30 * s)}, want: "Gathering", recheck: 20 * s},
		"until the timeout":                      {changes: []entry{pending("a").aged(30 * s).ofTwo(30 * s)}, admit: []string{"a"}},
		"another stage is no sibling":            {changes: []entry{pending("a").aged(10 * s).ofTwo(30 * s), pending("b").staging(maintenancev1.StageNIC)}, want: "Gathering", recheck: 20 * s},
		"a confirmed sibling is not waited for":  {changes: []entry{pending("a").aged(10 * s).ofTwo(30 * s), pending("b").in(maintenancev1.ChangeConfirmed)}, admit: []string{"a"}},
		"force waits for nothing":                {changes: []entry{pending("a").aged(0).ofTwo(30 * s).forced(), preparing}, admit: []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := decide(host("h", tc.changes...))
			verdict := d.Verdicts["h"]
			assert.Equal(t, tc.want, verdict.Reason)
			if tc.admit != nil {
				assert.Equal(t, &Grant{Admit: tc.admit}, verdict.Grant)
			} else {
				assert.Nil(t, verdict.Grant)
				assert.NotEmpty(t, verdict.Message)
			}
			if tc.recheck == 0 {
				assert.Zero(t, d.Recheck)
			} else {
				assert.Equal(t, now.Add(tc.recheck), d.Recheck)
			}
		})
	}
}

func TestAWaitForAPreparingChangeShowsItsCauseAndDeadline(t *testing.T) {
	preparing := pending("nic").in(maintenancev1.ChangePreparing)
	preparing.change.Message = "the driver is being built"
	verdict := decide(host("h", pending("a"), preparing)).Verdicts["h"]
	assert.Contains(t, verdict.Message, "the driver is being built")
	assert.Equal(t, now.Add(20*time.Minute), verdict.Deadline)
}

func TestANewRevisionGathersAfresh(t *testing.T) {
	edited := pending("a")
	edited.change.Revision = "2"
	assert.Equal(t, outcomes{"h": "Gathering"}, outcomesOf(decide(host("h", edited))))
}

func TestWhichHostsAreAdmitted(t *testing.T) {
	one, two := pending("x").under(hosts("pool", 1)), pending("x").under(hosts("pool", 2))
	card := func(name string, size int32) entry { return pending(name).under(cards(size)) }
	for name, tc := range map[string]struct {
		fleet []Host
		want  outcomes
	}{
		"oldest request first": {
			[]Host{host("a", two), host("b", two), host("c", two.aged(time.Hour))},
			outcomes{"a": "go", "b": "LimitReached", "c": "go"}},
		"a host counts once however many changes it has": {
			[]Host{host("a", two, pending("y").under(hosts("pool", 2))), host("b", two)},
			outcomes{"a": "go", "b": "go"}},
		"a stopped host keeps its place": {
			[]Host{stopped(host("a", one.admitted()), "pool"), host("b", one)},
			outcomes{"b": "LimitReached"}},
		"a failed host keeps its place": {
			[]Host{with(stopped(host("a", one.admitted().in(maintenancev1.ChangeFailed)), "pool"), failed), host("b", one)},
			outcomes{"b": "LimitReached"}},
		"a host whose change was withdrawn keeps its place": {
			[]Host{stopped(host("a"), "pool"), host("b", one)},
			outcomes{"b": "LimitReached"}},
		"a host whose Node is gone gives its place up": {
			[]Host{with(stopped(host("a", one.admitted()), "pool"), func(h *Host) { h.Status.Stop.NodeGone = true }), host("b", one)},
			outcomes{"b": "go"}},
		"a host that cannot be stopped takes no place": {
			[]Host{with(host("a", one), func(h *Host) { h.Obstacle = "no Node" }), host("b", one)},
			outcomes{"a": "HostNotSupported", "b": "go"}},
		"a per-change limit counts cards": {
			[]Host{host("a", card("x", 3), card("y", 3)), host("b", card("x", 3), card("y", 3)), host("c", card("x", 3))},
			outcomes{"a": "go", "b": "LimitReached", "c": "go"}},
		"a host with more cards than the limit goes alone": {
			[]Host{host("a", card("x", 1), card("y", 1)), host("b", card("x", 1))},
			outcomes{"a": "go", "b": "LimitReached"}},
		"maxUnavailable does not throttle first provisioning": {
			[]Host{host("a", pending("x").under(bareCards(1))), host("b", pending("x").under(bareCards(1)))},
			outcomes{"a": "go", "b": "go"}},
		"other limits do": {
			[]Host{host("a", pending("x").under(bareCards(1), hosts("pool", 1))), host("b", pending("x").under(bareCards(1), hosts("pool", 1)))},
			outcomes{"a": "go", "b": "LimitReached"}},
		"a card that is out of service uses the budget while it waits": {
			[]Host{host("a", card("x", 1)), host("b", pending("x").under(bareCards(1)).in(maintenancev1.ChangePreparing))},
			outcomes{"a": "LimitReached", "b": "Preparing"}},
		"no host is stopped only to wait for a slot": {
			[]Host{host("a", pending("x").needsSlot(1)), host("b", pending("x").needsSlot(1))},
			outcomes{"a": "go", "b": "LimitReached"}},
		"a waiting host reserves no slot": {
			[]Host{stopped(host("z"), "pool"), host("a", one.needsSlot(1)), host("b", pending("x").needsSlot(1))},
			outcomes{"a": "LimitReached", "b": "go"}},
		"a stopped host gets a free slot before an older waiting one": {
			[]Host{host("a", pending("x").needsSlot(1).aged(time.Hour)), stopped(host("b", pending("x").needsSlot(1).admitted()))},
			outcomes{"a": "LimitReached", "b": "go"}},
		"a held slot is not given out again": {
			[]Host{stopped(host("a", pending("x").holdsSlot(1), pending("y").needsSlot(1).admitted())), host("b", pending("x").needsSlot(1))},
			outcomes{"b": "LimitReached"}},
		"a critical host goes last": {
			[]Host{with(host("a", pending("x").aged(time.Hour)), critical), host("b", pending("x"))},
			outcomes{"a": "GoesLast", "b": "go"}},
		"also behind a host that is gathering": {
			[]Host{with(host("a", pending("x")), critical), host("b", pending("x").aged(0))},
			outcomes{"a": "GoesLast", "b": "Gathering"}},
		"and behind a stop that is under way": {
			[]Host{with(host("a", pending("x")), critical), stopped(host("b"))},
			outcomes{"a": "GoesLast"}},
		"critical hosts go singly": {
			[]Host{with(host("a", pending("x")), critical), with(host("b", pending("x")), critical)},
			outcomes{"a": "go", "b": "GoesLast"}},
		"nothing stops beside a critical host": {
			[]Host{with(stopped(host("a")), critical), host("b", pending("x").forced())},
			outcomes{"b": "GoesLast"}},
		"a failed critical host holds back only other critical hosts": {
			[]Host{with(with(stopped(host("a")), critical), failed), host("b", pending("x")), with(host("c", pending("x")), critical)},
			outcomes{"b": "go", "c": "GoesLast"}},
		"a late change joins an open stop at once": {
			[]Host{stopped(host("a", pending("x").admitted(), pending("y").aged(0)))},
			outcomes{"a": "go"}},
		"but not once a flash or reboot has begun": {
			[]Host{with(stopped(host("a", pending("x").admitted(), pending("y"))), closed)},
			outcomes{}},
		"nor past its own limit": {
			[]Host{stopped(host("a", pending("y").admitted(), one)), stopped(host("b"), "pool")},
			outcomes{}},
	} {
		t.Run(name, func(t *testing.T) {
			var before []*maintenancev1.HostMaintenance
			for _, h := range tc.fleet {
				before = append(before, h.DeepCopy())
			}
			assert.Equal(t, tc.want, outcomesOf(decide(tc.fleet...)))
			for i, h := range tc.fleet {
				assert.Equal(t, before[i], h.HostMaintenance, "the snapshot is the cache's own")
			}
			slices.Reverse(tc.fleet)
			assert.Equal(t, tc.want, outcomesOf(decide(tc.fleet...)), "the order of the list must not matter")
		})
	}
}

func TestAHostWaitsOnlyForRequestorsThatHaveNotReachedIt(t *testing.T) {
	early := host("a", pending("x").aged(10*time.Second))
	assert.Equal(t, outcomes{"a": "Gathering", "b": "Gathering"}, outcomesOf(decide(early, host("b", pending("y").by("nic").aged(time.Second)))))
	assert.Equal(t, outcomes{"a": "go", "b": "Gathering"}, outcomesOf(decide(early, host("b", pending("x").aged(time.Second)))))
}

func TestTheSmallestFullLimitIsNamed(t *testing.T) {
	d := decide(
		stopped(host("a"), "wide", "narrow"), stopped(host("b"), "wide"),
		host("c", pending("x").under(hosts("wide", 2), hosts("empty", 1)), pending("y").under(hosts("narrow", 1))),
	)
	assert.Equal(t, "no room under narrow, which allows 1", d.Verdicts["c"].Message)
}

func TestAPauseHoldsEvenForcedChangesAndLetsStopsFinish(t *testing.T) {
	rules := Merge([]maintenancev1.MaintenancePolicy{policyOf(t, "freeze", "paused: true")})
	d := Decide(Snapshot{Now: now, Rules: rules, Hosts: []Host{
		host("a", pending("x").forced()), stopped(host("b", pending("x").needsSlot(1).admitted())),
	}})
	assert.Equal(t, outcomes{"a": "Paused", "b": "go"}, outcomesOf(d))
	assert.Contains(t, d.Verdicts["a"].Message, "freeze")
}

func TestWithFewerSlotsThanCardsTheCardsTakeTurns(t *testing.T) {
	x, y := pending("x").needsSlot(1), pending("y").needsSlot(1)
	assert.Equal(t, &Grant{Admit: []string{"x", "y"}, Slots: []string{"x"}}, decide(host("h", x, y)).Verdicts["h"].Grant)
	assert.Equal(t, &Grant{Slots: []string{"y"}}, decide(stopped(host("h", x.admitted().in(maintenancev1.ChangeStaged), y.admitted()))).Verdicts["h"].Grant)
}

func TestASlotGoesToTheChangeWhoseTurnComesFirst(t *testing.T) {
	grant := decide(host("h", pending("flash").needsSlot(1), pending("nic").staging(maintenancev1.StageNIC).needsSlot(1))).Verdicts["h"].Grant
	require.NotNil(t, grant)
	assert.Equal(t, []string{"nic"}, grant.Slots, "the flash would hold the only slot while it waits for the NIC's turn to end")
}

func TestARememberedGrantCountsWhileTheCacheIsStale(t *testing.T) {
	for name, change := range map[string]entry{"limit": pending("x").under(hosts("pool", 1)), "slot": pending("x").needsSlot(1)} {
		t.Run(name, func(t *testing.T) {
			first := host("b", change)
			first.Granted = decide(first).Verdicts["b"].Grant
			require.NotNil(t, first.Granted)

			d := decide(host("a", change.aged(time.Hour)), first)
			assert.Equal(t, outcomes{"a": "LimitReached", "b": "go"}, outcomesOf(d))
			assert.Equal(t, first.Granted, d.Verdicts["b"].Grant)
		})
	}
}
