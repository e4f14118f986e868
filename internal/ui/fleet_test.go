package ui

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/why"
)

// midRollout makes up 25 racks of 40 hosts. The first 14 racks are done but for one host, the next is in its stops, and the rest wait.
func midRollout(now time.Time) fleet.Objects {
	const racks, perRack, current, wave = 25, 40, 14, 17 * time.Minute
	random := rand.New(rand.NewPCG(1, 2))
	ago := func(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }
	o := fleet.Objects{Nodes: sets.New[string](), NodeStates: map[string]*corev1.Node{}}
	for i := range racks * perRack {
		rack, name := i/perRack, fmt.Sprintf("gpu-%04d", i+1)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{rackLabels[0]: fmt.Sprint("rack-", rack+1)}}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		m := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: name}}
		m.Spec.Changes = []maintenancev1.Change{{Name: "nic-driver", Requestor: maintenancev1.Requestor{Kind: "NicClusterPolicy", Name: "nic-cluster-policy"}, State: maintenancev1.ChangePending}}
		o.Nodes.Insert(name)
		o.NodeStates[name], o.Maintenances = node, append(o.Maintenances, m)

		began := time.Duration(current-rack)*wave + 11*time.Minute - time.Duration(random.IntN(90))*time.Second
		took := 9*time.Minute + time.Duration(random.IntN(360))*time.Second
		wait := func(phase maintenancev1.Phase, reason maintenancev1.WaitReason, since time.Duration, message string) {
			m.Status.Phase, m.Status.Wait = phase, &maintenancev1.Wait{Reason: reason, Message: message, Since: ago(since)}
			if phase != maintenancev1.PhaseWaiting {
				m.Status.Stop = &maintenancev1.Stop{Started: ago(began)}
			}
		}
		switch {
		case name == "gpu-0531":
			wait(maintenancev1.PhaseFailed, maintenancev1.WaitHealthGateFailed, began-took, "Job checks/gpu-0531-health has failed")
			m.Status.Stop.Failure = m.Status.Wait.Message
		case name == "gpu-0571" || name == "gpu-0588":
			wait(maintenancev1.PhaseDraining, maintenancev1.WaitEviction, began,
				fmt.Sprintf("pod search/index-%d cannot be evicted: The disruption budget index needs 3 healthy pods and has 3 currently", i%3))
		case rack > current:
			wait(maintenancev1.PhaseWaiting, maintenancev1.WaitTopology, current*wave, "no room under MaintenancePolicy fleet spec.topology, which allows 2")
		case began < took:
			wait(maintenancev1.PhaseRebooting, maintenancev1.WaitRebootScript, time.Minute, "Job dpf/"+name+"-script-job is running")
		default:
			m.Spec.Changes[0].State = maintenancev1.ChangeConfirmed
			m.Status.History = []maintenancev1.PastStop{{Started: ago(began), Ended: ago(began - took), Outcome: maintenancev1.OutcomeSucceeded}}
		}
	}
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}}
	policy.Spec.Topology, policy.Spec.HaltAfterFailures = []maintenancev1.TopologyBudget{{Key: rackLabels[0], MaxDomains: 2}}, new(int32(3))
	policy.Status.Failures, policy.Status.Window = 1, &maintenancev1.WindowStatus{Open: true, Closes: new(metav1.NewTime(now.Add(4 * time.Hour).Truncate(time.Hour)))}
	budget := &maintenancev1.BudgetStatus{Hosts: racks * perRack, MaxUnavailable: new(int32(50))}
	budget.Topology = []maintenancev1.TopologyStatus{{Key: rackLabels[0], Domains: []string{"rack-14", "rack-15"}}}
	for _, m := range o.Maintenances {
		if m.Status.Stop != nil {
			budget.Stopped++
			budget.Unavailable++
		}
	}
	policy.Status.Budget, o.Policies = budget, append(o.Policies, policy)
	return o
}

func BenchmarkViewOf1000Hosts(b *testing.B) {
	now := time.Now()
	objects := midRollout(now)
	b.ReportAllocs()
	for b.Loop() {
		data, _ := json.Marshal(newView(why.NewWorld(objects, nil, now), ""))
		b.ReportMetric(float64(len(data))/1024, "KiB/view")
	}
}
