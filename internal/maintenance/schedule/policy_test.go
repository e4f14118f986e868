package schedule

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func policyOf(t require.TestingT, name, spec string) maintenancev1.MaintenancePolicy {
	policy := maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &policy.Spec))
	return policy
}

func machineIn(rack string) Machine {
	node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
	return Machine{Labels: map[string]string{"rack": rack}, Node: node}
}

// site is a snapshot under one policy. A host's rack is the first letter of its name.
type site struct{ Snapshot }

func newSite(t require.TestingT, spec string, fleet ...Host) *site {
	s := &site{Snapshot{Now: now, Hosts: fleet, Machines: map[string]Machine{}, Work: map[string][]string{}}}
	for _, h := range fleet {
		s.Machines[h.Name] = machineIn(h.Name[:1])
	}
	return s.under(t, spec)
}

func (s *site) under(t require.TestingT, specs ...string) *site {
	var policies []maintenancev1.MaintenancePolicy
	for i, spec := range specs {
		policies = append(policies, policyOf(t, fmt.Sprint("p", i), spec))
	}
	s.Rules = Merge(policies)
	return s
}

func (s *site) node(name string) *corev1.Node {
	if _, ok := s.Machines[name]; !ok {
		s.Machines[name] = machineIn(name[:1])
	}
	return s.Machines[name].Node
}

func (s *site) outcomes() outcomes { return outcomesOf(Decide(s.Snapshot)) }

func (s *site) admitted() []string {
	got := s.outcomes()
	maps.DeleteFunc(got, func(_ string, reason maintenancev1.WaitReason) bool { return reason != "go" })
	return slices.Sorted(maps.Keys(got))
}

func waiting(names ...string) []Host {
	fleet := make([]Host, len(names))
	for i, name := range names {
		fleet[i] = host(name, pending("x"))
	}
	return fleet
}

func skipping(h *Host) {
	h.Spec.Skip = []maintenancev1.Skip{{Name: "x", Revision: "1"}}
	if h.Status.Stop != nil {
		h.Status.Stop.Failure = "it broke"
	}
}

func TestHostsThatAreDownForAnyReasonFillTheBudgetUntilTheyAreExcluded(t *testing.T) {
	s := newSite(t, "maxUnavailable: 4", append(waiting("a1", "a2"), stopped(host("a0", pending("x").admitted())))...)
	s.node("dead").Status.Conditions[0].Status = corev1.ConditionUnknown
	s.node("drained").Spec.Unschedulable = true
	s.node("scaled").Spec.Taints = []corev1.Taint{{Key: "karpenter.sh/disrupted"}}
	s.node("a0").Spec.Unschedulable = true

	d := Decide(s.Snapshot)
	assert.Equal(t, outcomes{"a1": "Budget", "a2": "Budget"}, outcomesOf(d))
	assert.Equal(t, "no room under MaintenancePolicy p0 spec.maxUnavailable, which allows 4", d.Verdicts["a1"].Message)
	assert.Equal(t, &maintenancev1.BudgetStatus{
		Hosts: 6, MaxUnavailable: new(int32(4)), Unavailable: 4, Stopped: 1, NotReady: 1, Cordoned: 2,
		Down: []maintenancev1.DownHost{{Name: "drained", Cause: "Cordoned"}, {Name: "scaled", Cause: "Cordoned"}, {Name: "dead", Cause: "NotReady"}, {Name: "a0", Cause: "Stopped"}},
	}, d.Reports["p0"].Status.Budget)
	assert.Empty(t, d.Reports["p0"].Reason, "the stop will end by itself")
	assert.Contains(t, Decide(s.under(t, "maxUnavailable: 3").Snapshot).Reports["p0"].Message, "dead (NotReady)")

	assert.Equal(t, []string{"a1"}, s.under(t, "maxUnavailable: 4, exclude: {names: [dead, a0]}").admitted(), "a stop under way counts though it is excluded")
	assert.Equal(t, []string{"a1", "a2"}, s.under(t, "maxUnavailable: 4, exclude: {selector: {matchLabels: {rack: d}}}").admitted())
}

func TestAPercentageIsRoundedDownButNotToZero(t *testing.T) {
	for percent, want := range map[string]int{"0%": 0, "1%": 1, "39%": 1, "40%": 2, "100%": 5} {
		assert.Len(t, newSite(t, "maxUnavailable: "+percent, waiting("a", "b", "c", "d", "e")...).admitted(), want, percent)
	}
}

func TestAHostThatIsDownAlreadyMayStopButAnOutageDoesNotAdmitThemAll(t *testing.T) {
	s := newSite(t, "maxUnavailable: 2", waiting("a", "b", "c", "d")...)
	for _, name := range []string{"b", "c", "d"} {
		s.node(name).Status.Conditions = nil
	}
	assert.Equal(t, []string{"b", "c"}, s.admitted())
}

func TestOneRackGoesAtATime(t *testing.T) {
	const oneRack = "topology: [{key: rack, maxDomains: 1}]"
	s := newSite(t, oneRack, waiting("b1", "a1", "b2", "a2", "c1")...)
	assert.Equal(t, outcomes{"a1": "go", "a2": "go", "b1": "Topology", "b2": "Topology", "c1": "Topology"}, s.outcomes())

	s.node("b9").Spec.Unschedulable = true
	assert.Equal(t, []string{"b1", "b2"}, s.admitted(), "a rack with a host down is the open one")
	s.node("c9").Spec.Unschedulable = true
	assert.Empty(t, s.admitted())
	assert.Equal(t, maintenancev1.WaitTopology, Decide(s.Snapshot).Reports["p0"].Reason)

	assert.Len(t, newSite(t, "topology: [{key: row, maxDomains: 2}]", waiting("a", "b", "c")...).admitted(), 2, "a host without the label is its own domain")
}

func TestThePolicyNamesADeadHostThatKeepsTheOtherRacksWaiting(t *testing.T) {
	report := func(names ...string) Report {
		s := newSite(t, "topology: [{key: rack, maxDomains: 1}]", waiting(names...)...)
		s.node("a9").Status.Conditions = nil
		return Decide(s.Snapshot).Reports["p0"]
	}
	assert.Empty(t, report().Reason, "no host waits")
	assert.Empty(t, report("a1", "b1").Reason, "its own rack still goes on")
	assert.Equal(t, maintenancev1.WaitTopology, report("b1").Reason)
	assert.Contains(t, report("b1").Message, "a9 (NotReady). Bring them back, or add them to spec.exclude")
}

func TestANodeThatStillShowsItsLastStopNeedsRoomForTheNext(t *testing.T) {
	s := newSite(t, "maxUnavailable: 1", waiting("a")...)
	s.node("a").Spec.Unschedulable, s.node("a").Annotations = true, map[string]string{maintenancev1.UndoAnnotation: "{}"}
	assert.Equal(t, []string{"a"}, s.admitted())
	s.node("drained").Spec.Unschedulable = true
	assert.Equal(t, outcomes{"a": "Budget"}, s.outcomes())
}

func TestOnlyAnExplicitSwitchLiftsTheRequestorsLimitsAndSlotsRemain(t *testing.T) {
	change := pending("x").under(hosts("own", 1)).needsSlot(3).forced()
	s := newSite(t, "maxUnavailable: 2", host("a", change), host("b", change), host("c", change), host("d", change))
	assert.Len(t, s.admitted(), 1)
	assert.Len(t, s.under(t, "maxUnavailable: 2, liftRequestorLimits: true").admitted(), 2, "force does not bypass a policy")
	assert.Len(t, s.under(t, "maxUnavailable: 9, liftRequestorLimits: true").admitted(), 3)
	assert.Len(t, s.under(t, "maxUnavailable: 9, liftRequestorLimits: true", "maxUnavailable: 2").admitted(), 2, "every policy must be satisfied")
}

func TestFailuresHaltTheRolloutUntilTheirHostsAreDoneOrSkipped(t *testing.T) {
	broken := func(name string) Host {
		return with(stopped(host(name, pending("x").under(hosts("own", 3)).admitted()), "own"), failed)
	}
	retried := with(stopped(host("b", pending("x").admitted())), func(h *Host) { h.Status.Stop.Failure = "it broke" })
	s := newSite(t, "haltAfterFailures: 2, maxUnavailable: 3", broken("a"), retried, host("c", pending("x")))
	assert.Equal(t, outcomes{"c": "Halted"}, s.outcomes())
	assert.Equal(t, int32(2), Decide(s.Snapshot).Reports["p0"].Status.Failures)

	s = newSite(t, "haltAfterFailures: 1, maxUnavailable: 1", with(broken("a"), skipping), host("c", pending("x").under(hosts("own", 1))))
	s.node("a").Spec.Unschedulable = true
	assert.Equal(t, outcomes{"c": "go"}, s.outcomes())
}

func TestASkipHoldsForOneRevision(t *testing.T) {
	h := with(host("a", pending("x")), skipping)
	assert.Equal(t, outcomes{"a": "Skipped"}, outcomesOf(decide(h)))
	h.Spec.Changes[0].Revision, h.Status.Changes[0].Revision = "2", "2"
	assert.Equal(t, outcomes{"a": "go"}, outcomesOf(decide(h)))
}

func TestAPolicyThatCannotBeAppliedAdmitsNoHost(t *testing.T) {
	for spec, field := range map[string]string{
		"windows: [{start: '01:00', end: '02:00', timeZone: Mars/Olympus}]": "spec.windows[0].timeZone",
		"windows: [{start: '01:00', end: '02:00', timeZone: Local}]":        "spec.windows[0].timeZone",
		"exclude: {selector: {}}": "spec.exclude.selector",
		"canary: {hosts: {selector: {matchExpressions: [{key: a, operator: Is}]}}}": "spec.canary.hosts.selector",
		"topology: [{key: 'not a label', maxDomains: 1}]":                           "spec.topology[0].key",
	} {
		verdict := Decide(newSite(t, spec, waiting("a")...).Snapshot).Verdicts["a"]
		assert.Equal(t, maintenancev1.WaitInvalidPolicy, verdict.Reason, spec)
		assert.Contains(t, verdict.Message, field)
	}
}

// returned is a host whose stop for a change ended with success some time ago.
func returned(name string, e entry, length, ago time.Duration) Host {
	h := host(name, e.in(maintenancev1.ChangeConfirmed))
	h.Status.Changes = nil
	h.Status.History = []maintenancev1.PastStop{{
		Started: metav1.NewTime(now.Add(-ago - length)), Ended: metav1.NewTime(now.Add(-ago)), Outcome: maintenancev1.OutcomeSucceeded,
		Changes: []maintenancev1.PastChange{{Name: e.change.Name, Revision: e.change.Revision, Requestor: &e.change.Requestor, Stage: e.change.Stage, Confirmed: true}},
	}}
	return h
}

func (e entry) at(revision string) entry {
	e.change.Revision, e.answer.Revision = revision, revision
	return e
}

func TestCanariesGoFirstAndSoak(t *testing.T) {
	const canary, m = "canary: {count: 1, soak: 5m}", time.Minute
	assert.Equal(t, outcomes{"a": "go", "b": "Canary"}, newSite(t, canary, waiting("a", "b")...).outcomes())
	assert.Equal(t, []string{"c"}, newSite(t, "canary: {count: 1, hosts: {names: [c, z]}}", waiting("a", "b", "c")...).admitted())
	assert.Equal(t, []string{"a", "c"}, newSite(t, "canary: {count: 2, hosts: {names: [c, z]}}", waiting("a", "b", "c")...).admitted())

	after := func(first Host) *site { return newSite(t, canary, append(waiting("b", "c"), first)...) }
	soaking := Decide(after(returned("a", pending("x"), m, 2*m)).Snapshot)
	assert.Equal(t, outcomes{"b": "Canary", "c": "Canary"}, outcomesOf(soaking))
	assert.Equal(t, now.Add(3*m+time.Second), soaking.Recheck)
	assert.Equal(t, []string{"a"}, soaking.Reports["p0"].Status.Canaries[0].Hosts)

	assert.Len(t, after(returned("a", pending("x"), m, 6*m)).admitted(), 2)
	assert.Len(t, after(returned("a", pending("x").at("0"), m, time.Hour)).admitted(), 1, "an earlier rollout proves nothing")
	assert.Len(t, after(returned("a", pending("x").by("other"), m, 6*m)).admitted(), 1, "nor does another requestor's")
	assert.Len(t, after(returned("a", pending("x").at("own"), m, 6*m)).admitted(), 2, "revisions may differ by host")

	s := after(returned("a", pending("x"), m, 6*m))
	s.node("a").Status.Conditions[0].LastTransitionTime = metav1.NewTime(now.Add(-m))
	assert.Empty(t, s.admitted(), "a canary that was NotReady for a moment soaks again")
	s.node("a").Status.Conditions[0].Status = corev1.ConditionFalse
	assert.Equal(t, outcomes{"b": "CanaryFailed", "c": "CanaryFailed"}, s.outcomes())
	skipping(&s.Hosts[2])
	assert.Equal(t, outcomes{"b": "go", "c": "Canary"}, s.outcomes(), "the next host takes a skipped canary's place")
}

func TestACanaryWithoutANodeSoaksAfterItsPlaybookIsWithdrawn(t *testing.T) {
	after := func(stage maintenancev1.Stage, ago time.Duration) []string {
		canary := returned("a", pending("x"), time.Minute, ago)
		canary.Spec.Changes, canary.Status.History[0].Changes[0].Stage = nil, stage
		s := newSite(t, "canary: {count: 1, soak: 5m}", append(waiting("b", "c"), canary)...)
		clear(s.Machines)
		return s.admitted()
	}
	assert.Empty(t, after(maintenancev1.StagePlaybook, 2*time.Minute))
	assert.Len(t, after(maintenancev1.StagePlaybook, 6*time.Minute), 2)
	assert.Len(t, after(maintenancev1.StageFlash, 6*time.Minute), 1, "a host that has left the fleet proves nothing")
}

func TestAFailedCanaryStopsItsRolloutAndNoOther(t *testing.T) {
	s := newSite(t, "canary: {count: 2}", with(stopped(host("a", pending("x").admitted())), failed),
		host("b", pending("x")), host("c", pending("y").by("other")), stopped(host("d", pending("z").by("third").admitted(), pending("x"))))
	d := Decide(s.Snapshot)
	assert.Equal(t, outcomes{"b": "CanaryFailed", "c": "go"}, outcomesOf(d), "nor does its change join an open stop")
	assert.Contains(t, d.Verdicts["b"].Message, "has failed on a")
	assert.Equal(t, maintenancev1.WaitCanaryFailed, d.Reports["p0"].Reason)
}

func TestIdleHostsGoFirstAndAJobWaitsForRoomForAllItsHosts(t *testing.T) {
	s := newSite(t, "maxUnavailable: 3", waiting("a", "b", "c", "d", "e")...)
	s.Work = map[string][]string{"a": {"j"}, "b": {"j"}, "c": {"j"}, "d": nil}
	assert.Equal(t, outcomes{"a": "Budget", "b": "Budget", "c": "Budget", "d": "go", "e": "go"}, s.outcomes())
	assert.Equal(t, []string{"e"}, s.under(t, "maxUnavailable: 1").admitted())

	s.Hosts = s.Hosts[:3]
	d := Decide(s.under(t, "maxUnavailable: 3").Snapshot)
	assert.Equal(t, outcomes{"a": "go", "b": "go", "c": "go"}, outcomesOf(d))
	assert.Equal(t, []string{"j"}, d.Verdicts["a"].Grant.Jobs)

	s.node("e").Spec.Unschedulable = true
	assert.Len(t, s.admitted(), 2, "a job that can never fit goes in parts")
	s.node("e").Annotations = map[string]string{maintenancev1.UndoAnnotation: "{}"}
	assert.Empty(t, s.admitted(), "a Node that still shows a stop that has ended will be back in a moment")
}

func TestAJobWaitsForItsHostThatIsStillPreparing(t *testing.T) {
	s := newSite(t, "maxUnavailable: 2", host("a", pending("x")), host("b", pending("x"), pending("y").in(maintenancev1.ChangePreparing)))
	s.Work = map[string][]string{"a": {"j"}, "b": {"j"}}
	assert.Equal(t, outcomes{"a": "Preparing", "b": "Preparing"}, s.outcomes())
}

func TestLaterHostsDoNotStarveOneThatNeedsTwoPools(t *testing.T) {
	a, b := hosts("a", 1), hosts("b", 1)
	fleet := func(holder Host, age time.Duration) []Host {
		return []Host{holder, host("both", pending("x").under(a, b).aged(age)), host("later", pending("x").under(b))}
	}
	holder := func() Host { return stopped(host("holder"), "a") }
	assert.Equal(t, outcomes{"both": "LimitReached", "later": "LimitReached"}, outcomesOf(decide(fleet(holder(), time.Hour)...)))
	assert.Equal(t, outcomes{"both": "LimitReached", "later": "go"}, outcomesOf(decide(fleet(holder(), 11*time.Minute)...)), "a host of the same rollout may overtake")
	assert.Equal(t, outcomes{"both": "LimitReached", "later": "go"}, outcomesOf(decide(fleet(with(holder(), failed), time.Hour)...)), "no place is kept behind a failed host")
}

func BenchmarkDecide(b *testing.B) {
	for _, size := range []int{100, 1000, 3000} {
		for name, spec := range map[string]string{"limits": "", "policy": "maxUnavailable: 5%, topology: [{key: rack, maxDomains: 2}], canary: {count: 1}"} {
			fleet := []Host{returned("z", pending("x"), time.Minute, time.Hour)}
			for i := range size {
				fleet = append(fleet, host(fmt.Sprintf("%c%d", 'a'+i%20, i), pending("x").under(hosts("own", 50), cards(50)).needsSlot(50)))
			}
			s := newSite(b, spec, fleet...)
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					Decide(s.Snapshot)
				}
			})
		}
	}
}
