package why

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"mvdan.cc/sh/v3/shell"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
)

var now = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

const refusedEviction = "pod shop/db-0 cannot be evicted: The disruption budget db needs 3 healthy pods and has 3 currently"

// site builds the objects of a test.
type site struct{ fleet.Objects }

func newSite() *site {
	return &site{fleet.Objects{Nodes: sets.New[string](), NodeStates: map[string]*corev1.Node{}}}
}

func (s *site) world() *World { return NewWorld(s.Objects, nil, now) }

func (s *site) node(name string, ready corev1.ConditionStatus) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
	s.Nodes.Insert(name)
	s.NodeStates[name] = node
	return node
}

// waiting adds a host with one change, under a limit of two.
func (s *site) waiting(name string, reason maintenancev1.WaitReason, message string) *maintenancev1.HostMaintenance {
	s.node(name, corev1.ConditionTrue)
	m := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: name}}
	m.Spec.Changes = []maintenancev1.Change{{
		Name: "bios", Requestor: maintenancev1.Requestor{Kind: "BIOSUpdate", Name: "spring"}, State: maintenancev1.ChangePending,
		Limits: []maintenancev1.Limit{{Pool: maintenancev1.Pool{Name: "parallel", Max: 2}}},
	}}
	m.Status.Phase, m.Status.Wait = maintenancev1.PhaseWaiting, &maintenancev1.Wait{Reason: reason, Message: message, Since: metav1.NewTime(now.Add(-time.Hour))}
	s.Maintenances = append(s.Maintenances, m)
	return m
}

func (s *site) stopped(name string, reason maintenancev1.WaitReason, message string) *maintenancev1.HostMaintenance {
	m := s.waiting(name, reason, message)
	m.Status.Phase, m.Status.Stop = maintenancev1.PhaseDraining, &maintenancev1.Stop{Limits: []maintenancev1.HeldLimit{{Name: "parallel"}}}
	m.Status.Changes = []maintenancev1.ChangeStatus{{Name: "bios", Step: maintenancev1.StepTurn}}
	return m
}

func notReady(reason, message string) []metav1.Condition {
	return []metav1.Condition{{Type: "Ready", Status: metav1.ConditionFalse, Reason: reason, Message: message}}
}

// chains spells each cause with the path to it.
func chains(e Explanation) []string {
	var lines []string
	for _, cause := range e.Causes {
		line := ""
		for _, step := range cause.Path {
			line += step.String() + " > "
		}
		lines = append(lines, line+cause.String())
	}
	return lines
}

func TestAQueueIsTheCauseUntilEveryPlaceInItIsStuck(t *testing.T) {
	s := newSite()
	s.waiting("c", maintenancev1.WaitLimitReached, "no room under parallel, which allows 2")
	s.stopped("a", maintenancev1.WaitEviction, refusedEviction+"; pod shop/web-1 is terminating")
	b := s.stopped("b", maintenancev1.WaitChange, "making change bios")

	e := s.world().Explain(Host("c"))
	assert.Equal(t, Waiting, e.State)
	assert.Equal(t, []string{"Host c > Limit parallel"}, chains(e))
	assert.Equal(t, "it allows 2, and is taken by a; b", e.Causes[0].Message)

	b.Status.Wait.Reason = maintenancev1.WaitHold
	e = s.world().Explain(Host("c"))
	assert.Equal(t, Blocked, e.State)
	assert.Equal(t, []string{"Host c > Limit parallel > Host a > Pod shop/db-0 > PodDisruptionBudget shop/db", "Host c > Limit parallel > Host b"}, chains(e))
	assert.Contains(t, e.Causes[1].Commands[0], "dpunodemaintenance/b-hold --overwrite "+provisioningv1.HoldAnnotation+"=false")
}

func TestHostsThatWereDownAreTheCauseOnlyOnceTheyFillTheBudget(t *testing.T) {
	s := newSite()
	s.waiting("c", maintenancev1.WaitBudget, "no room under MaintenancePolicy fleet spec.maxUnavailable, which allows 2")
	s.stopped("a", maintenancev1.WaitChange, "making change bios")
	s.node("dead", corev1.ConditionUnknown)
	budget := &maintenancev1.BudgetStatus{
		Hosts: 9, MaxUnavailable: new(int32(2)), Unavailable: 2, Stopped: 1, NotReady: 1,
		Down: []maintenancev1.DownHost{{Name: "dead", Cause: maintenancev1.DownNotReady}, {Name: "a", Cause: maintenancev1.DownStopped}},
	}
	s.Policies = []*maintenancev1.MaintenancePolicy{{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}, Status: maintenancev1.MaintenancePolicyStatus{Budget: budget}}}

	e := s.world().Explain(Host("c"))
	assert.Equal(t, Waiting, e.State)
	assert.Equal(t, "2 of 9 hosts down (1 stopped + 1 not Ready + 0 cordoned), 2 allowed", e.Causes[0].Message)

	s.node("parked", corev1.ConditionTrue).Spec.Unschedulable = true
	budget.Unavailable, budget.Cordoned, budget.Down = 3, 1, append(budget.Down, maintenancev1.DownHost{Name: "parked", Cause: maintenancev1.DownCordoned})
	e = s.world().Explain(Host("c"))
	assert.Equal(t, []string{"Host c > MaintenancePolicy fleet > Node dead", "Host c > MaintenancePolicy fleet > Node parked"}, chains(e))
	assert.Contains(t, e.Causes[1].Advice, "spec.exclude of MaintenancePolicy fleet")
}

func TestAWindowNeedsAPersonOnlyIfNoneWillDo(t *testing.T) {
	for message, want := range map[string]State{"the next window with time for this stop opens at noon": Waiting, "no window is long enough for this stop": Blocked} {
		s := newSite()
		s.waiting("a", maintenancev1.WaitWindow, "MaintenancePolicy fleet spec.windows: "+message)
		s.Policies = []*maintenancev1.MaintenancePolicy{{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}}}
		assert.Equal(t, want, s.world().Explain(Host("a")).State, message)
	}
}

func TestAHaltLeadsToTheHostsThatFailed(t *testing.T) {
	s := newSite()
	s.waiting("c", maintenancev1.WaitHalted, "MaintenancePolicy fleet has halted")
	s.stopped("a", maintenancev1.WaitChange, "making change bios")
	s.stopped("b", maintenancev1.WaitHealthGateFailed, "Job checks/b-gate has failed").Status.Stop.Failure = "the gate"
	s.Policies = []*maintenancev1.MaintenancePolicy{{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}}}

	e := s.world().Explain(Host("c"))
	require.Equal(t, []string{"Host c > MaintenancePolicy fleet > Host b"}, chains(e))
	assert.Subset(t, e.Causes[0].Commands, []string{"kubectl -n checks logs job/b-gate", "pitcrew rollout skip b"})
}

func TestAWaitNeedsAPersonOnceItIsPastItsDeadline(t *testing.T) {
	for _, reason := range []maintenancev1.WaitReason{
		maintenancev1.WaitEviction, maintenancev1.WaitChange, maintenancev1.WaitNode, maintenancev1.WaitRebootScript, maintenancev1.WaitHealthGate, "OfALaterRelease",
	} {
		s := newSite()
		wait := s.stopped("a", reason, "pod shop/web-1 is terminating").Status.Wait
		wait.Deadline = new(metav1.NewTime(now.Add(time.Second)))
		assert.Equal(t, Waiting, s.world().Explain(Host("a")).State, reason)
		wait.Deadline = new(metav1.NewTime(now))
		assert.Equal(t, Blocked, s.world().Explain(Host("a")).State, reason)
	}
}

func TestARefusedChangeIsNotHiddenByOneThatGoesAhead(t *testing.T) {
	s := newSite()
	m := s.waiting("a", maintenancev1.WaitGathering, "waiting for further changes")
	m.Spec.Changes = append(m.Spec.Changes, maintenancev1.Change{Name: "other", State: maintenancev1.ChangeFailed, Message: "no such version"})
	e := s.world().Explain(Host("a"))
	assert.Equal(t, Blocked, e.State)
	assert.Equal(t, "no such version", e.Causes[0].Message)
}

// provisioning adds a deployment whose set has a DPU on each host, all waiting for an image that is refused.
func (s *site) provisioning(hosts int) {
	in := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "ns", Name: name} }
	const message = "BFB image is not Ready: 404"
	deployment := &svcv1.DPUDeployment{ObjectMeta: in("top")}
	deployment.UID, deployment.Status.Conditions = "top", notReady("Pending", "its sets are not ready")
	set := &provisioningv1.DPUSet{ObjectMeta: in("set"), Status: provisioningv1.DPUSetStatus{Conditions: notReady("Blocked", "see its DPUs")}}
	set.OwnerReferences = []metav1.OwnerReference{{UID: "top"}}
	s.Deployments, s.Sets = append(s.Deployments, deployment), append(s.Sets, set)
	s.Images = append(s.Images, &provisioningv1.BFB{ObjectMeta: in("image"), Status: provisioningv1.BFBStatus{Conditions: notReady("DownloadRefused", "404")}})
	for i := range hosts {
		host := fmt.Sprint("h", i)
		s.waiting(host, maintenancev1.WaitPreparing, message).Spec.Changes = []maintenancev1.Change{{
			Name: "dpu/ns/" + host, Requestor: maintenancev1.Requestor{Kind: "DPUSet", Namespace: "ns", Name: "set"},
			State: maintenancev1.ChangePreparing, Message: message, DPU: &maintenancev1.DPUChange{Name: host},
		}}
		dpu := &provisioningv1.DPU{ObjectMeta: in(host), Spec: provisioningv1.DPUSpec{DPUNodeName: host, DPUDeviceName: host}}
		dpu.Labels, dpu.Status.Conditions = map[string]string{provisioningv1.DPUSetNameLabel: "set"}, notReady("BFBNotReady", message)
		s.DPUs = append(s.DPUs, dpu)
	}
}

func TestACauseThatManyShareIsGivenOnceByTheShortestPath(t *testing.T) {
	s := newSite()
	s.provisioning(3)
	assert.Equal(t, []string{"DPUDeployment ns/top > DPUSet ns/set > DPU ns/h0 > BFB ns/image"}, chains(s.world().Explain(Ref{Kind: "DPUDeployment", Namespace: "ns", Name: "top"})))
}

func TestAHostAndADPUThatWaitForEachOtherEnd(t *testing.T) {
	s := newSite()
	s.provisioning(1)
	s.DPUs[0].Status.Conditions = notReady("WaitingForHost", "waiting for its turn in HostMaintenance h0")
	assert.Equal(t, []string{"Host h0 > Change dpu/ns/h0 on h0 > DPU ns/h0"}, chains(s.world().Explain(Host("h0"))))
	assert.Equal(t, []string{"DPU ns/h0 > Host h0 > Change dpu/ns/h0 on h0"}, chains(s.world().Explain(refOf(fleet.KindDPU, s.DPUs[0]))))
}

func TestADriverPodInTroubleIsFoundWithoutAStop(t *testing.T) {
	s := newSite()
	s.node("a", corev1.ConditionTrue)
	s.node("ab", corev1.ConditionTrue)
	policy := &nicv1.NicClusterPolicy{ObjectMeta: metav1.ObjectMeta{Name: nicv1.PolicyName}}
	policy.Status.Conditions = notReady("NotReady", "the driver")
	policy.Status.AppliedStates = []nicv1.AppliedState{{State: nicv1.StateNotReady, Message: "1 of 2 nodes have the driver: ab: pod p cannot pull x"}}
	s.NICPolicies = append(s.NICPolicies, policy)

	assert.Equal(t, Settled, s.world().Explain(Host("a")).State)
	for _, subject := range []Ref{Host("ab"), nicPolicy} {
		assert.Contains(t, s.world().First(subject).Advice, "pull secret", subject)
	}
}

func TestAManagerThatIsGoneComesBeforeEveryStatus(t *testing.T) {
	s := newSite()
	s.waiting("a", maintenancev1.WaitGathering, "waiting for further changes")
	s.node("idle", corev1.ConditionTrue)
	first := func(host string, silent time.Duration) *Cause {
		return NewWorld(s.Objects, &fleet.Leader{Renewed: now.Add(-silent)}, now).First(Host(host))
	}
	assert.Equal(t, KindHost, first("a", 20*time.Second).Kind)
	assert.Equal(t, KindManager, first("a", 5*time.Minute).Kind)
	assert.Nil(t, first("idle", 5*time.Minute))
}

func TestSubjectsAreSpeltAsForKubectl(t *testing.T) {
	s := newSite()
	s.provisioning(1)
	s.Sets = append(s.Sets, &provisioningv1.DPUSet{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "set"}})
	for text, want := range map[string]string{
		"h0": "Host h0", "node/h0": "Host h0", "hm/h0": "Host h0", "DPU/h0": "DPU ns/h0", "bfbs.provisioning.dpu.nvidia.com/image": "BFB ns/image",
		"dpuset/other/set": "DPUSet other/set",
		"dpuset/set":       `"dpuset/set" may be ns/set, other/set: give the namespace`,
		"h":                `there is no Host named "h"; there is h0`,
		"bfb/other/image":  `there is no BFB named "other/image"; there is ns/image`,
		"pod/x":            `kind "pod" has no status to explain; these have: BFB, `,
		"dpu/":             `"dpu/" is not HOST, KIND/NAME`,
	} {
		ref, err := s.world().Resolve(text, "")
		if err == nil {
			assert.Equal(t, want, ref.String(), text)
		} else {
			assert.ErrorContains(t, err, want, text)
		}
	}
	ref, err := s.world().Resolve("dpuset/set", "other")
	require.NoError(t, err)
	assert.Equal(t, "other", ref.Namespace)
}

func TestTextFromTheClusterStaysTextInCommandsAndOnTerminals(t *testing.T) {
	const name = `it's $(id); "x" *`
	s := newSite()
	change := &s.waiting("a", maintenancev1.WaitChangeRefused, "\x1b[2J").Spec.Changes[0]
	change.State, change.Message, change.Requestor.Name, change.Name = maintenancev1.ChangeFailed, "a\x1b]0;title\x07\u202e\nb", name, "\x1b"
	e := s.world().Explain(Host("a"))
	words, err := shell.Fields(e.Causes[0].Commands[0], nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"kubectl", "edit", "biosupdate/" + name}, words)
	data, err := json.Marshal(e)
	require.NoError(t, err)
	assert.NotRegexp(t, `\\[urn]|\pC`, string(data))
}

func TestTheJSONFormIsStable(t *testing.T) {
	s := newSite()
	s.stopped("a", maintenancev1.WaitDeviceUsers, "pod ns/p mounts /dev/kfd").Status.Wait.Deadline = new(metav1.NewTime(now.Add(time.Hour)))
	e := s.world().Explain(Host("a"))
	e.Causes[0].Advice = "advice"
	data, err := json.Marshal(e)
	require.NoError(t, err)
	assert.JSONEq(t, `{"subject": {"kind": "Host", "name": "a"}, "state": "Blocked", "causes": [{
		"kind": "Pod", "namespace": "ns", "name": "p", "reason": "DeviceUsers", "message": "mounts /dev/kfd", "since": "2026-01-02T11:00:00Z",
		"blocked": true, "advice": "advice", "commands": ["kubectl -n ns describe pod/p"],
		"path": [{"kind": "Host", "name": "a", "reason": "DeviceUsers", "message": "Draining: pod ns/p mounts /dev/kfd",
			"since": "2026-01-02T11:00:00Z", "deadline": "2026-01-02T13:00:00Z"}]}]}`, string(data))
}

func BenchmarkExplainEveryHost(b *testing.B) {
	s := newSite()
	s.provisioning(1000)
	b.ReportAllocs()
	for b.Loop() {
		w := s.world()
		for _, host := range w.Hosts() {
			w.First(Host(host))
		}
	}
}
