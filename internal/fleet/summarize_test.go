package fleet

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

var noon = metav1.NewTime(time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC))

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, Generation: 1}
}

func ready() []metav1.Condition {
	return []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Ready", ObservedGeneration: 1, LastTransitionTime: noon}}
}

// converged returns a provisioned fleet with one card in each host.
func converged(hosts int) Objects {
	o := Objects{
		Configs:     []*operatorv1.DPFOperatorConfig{{ObjectMeta: named("config"), Status: operatorv1.DPFOperatorConfigStatus{Conditions: ready()}}},
		Clusters:    []*provisioningv1.DPUCluster{{ObjectMeta: named("cluster"), Status: provisioningv1.DPUClusterStatus{Conditions: ready()}}},
		Discoveries: []*provisioningv1.DPUDiscovery{{ObjectMeta: named("scan"), Status: provisioningv1.DPUDiscoveryStatus{Conditions: ready()}}},
		Images: []*provisioningv1.BFB{{ObjectMeta: named("image"), Status: provisioningv1.BFBStatus{
			Phase: provisioningv1.BFBReady, Size: 1024, Versions: provisioningv1.BFBVersions{DOCA: "2.9.3"}, Conditions: ready(),
		}}},
		Sets: []*provisioningv1.DPUSet{{ObjectMeta: named("set"), Status: provisioningv1.DPUSetStatus{Conditions: ready()}, Spec: provisioningv1.DPUSetSpec{
			Strategy:    provisioningv1.DPUSetStrategy{Type: provisioningv1.RollingUpdateStrategyType},
			DPUTemplate: provisioningv1.DPUTemplate{Spec: provisioningv1.DPUTemplateSpec{BFB: provisioningv1.BFBReference{Name: "image"}, DPUFlavor: "flavor"}},
		}}},
		Nodes: sets.New[string](),
	}
	for i := range hosts {
		host, card := fmt.Sprint("host", i), fmt.Sprint("card", i)
		device := &provisioningv1.DPUDevice{ObjectMeta: named(card), Status: provisioningv1.DPUDeviceStatus{Conditions: ready()}}
		device.Labels = map[string]string{provisioningv1.DPUNodeNameLabel: host}
		dpu := &provisioningv1.DPU{
			ObjectMeta: named(host + "-" + card),
			Spec:       provisioningv1.DPUSpec{DPUNodeName: host, DPUDeviceName: card, BFB: "image", DPUFlavor: "flavor"},
			Status:     provisioningv1.DPUStatus{Phase: provisioningv1.DPUReady, ObservedGeneration: 1, Conditions: ready()},
		}
		dpu.Labels = map[string]string{provisioningv1.DPUSetNameLabel: "set"}
		o.Nodes.Insert(host)
		o.Devices, o.DPUs = append(o.Devices, device), append(o.DPUs, dpu)
		o.DPUNodes = append(o.DPUNodes, &provisioningv1.DPUNode{
			ObjectMeta: named(host),
			Spec:       provisioningv1.DPUNodeSpec{DPUs: []provisioningv1.DPURef{{Name: card}}},
			Status:     provisioningv1.DPUNodeStatus{Conditions: ready()},
		})
		o.Maintenances = append(o.Maintenances, &maintenancev1.HostMaintenance{
			ObjectMeta: metav1.ObjectMeta{Name: host},
			Spec:       maintenancev1.HostMaintenanceSpec{Changes: []maintenancev1.Change{{State: maintenancev1.ChangeConfirmed}}},
		})
	}
	return o
}

func TestEachThingThatLagsIsABlocker(t *testing.T) {
	for want, edit := range map[string]func(o *Objects){
		"DPFOperatorConfig ns/config: " + editNotSeen: func(o *Objects) { o.Configs[0].Generation++ },
		"BFB ns/image: " + editNotSeen:                func(o *Objects) { o.Images[0].Generation++ },
		"DPUCluster ns/cluster: " + editNotSeen:       func(o *Objects) { o.Clusters[0].Generation++ },
		"DPUDiscovery ns/scan: " + editNotSeen:        func(o *Objects) { o.Discoveries[0].Generation++ },
		"DPUSet ns/set: " + editNotSeen:               func(o *Objects) { o.Sets[0].Generation++ },
		"DPUNode ns/host0: " + editNotSeen:            func(o *Objects) { o.DPUNodes[0].Generation++ },
		"DPU ns/host0-card0: " + editNotSeen:          func(o *Objects) { o.DPUs[0].Generation++ },
		"DPUSet ns/set: " + notSeen:                   func(o *Objects) { o.Sets[0].Status.Conditions = nil },
		"BFB ns/image: HTTP 404": func(o *Objects) {
			o.Images[0].Status.Conditions[0].Status, o.Images[0].Status.Conditions[0].Message = metav1.ConditionFalse, "HTTP 404"
		},
		"DPUSet ns/set: being deleted":                                                    func(o *Objects) { o.Sets[0].DeletionTimestamp = &noon },
		"DPU ns/host0-card0: being deleted":                                               func(o *Objects) { o.DPUs[0].DeletionTimestamp = &noon },
		"DPU ns/host0-card0: Rebooting":                                                   func(o *Objects) { o.DPUs[0].Status.Phase = provisioningv1.DPURebooting },
		"DPU ns/host0-card0: its Ready condition is not True":                             func(o *Objects) { o.DPUs[0].Status.Conditions = nil },
		"DPU ns/host0-card0: outdated: secure boot":                                       func(o *Objects) { o.DPUs[0].Status.Outdated = &provisioningv1.DPUOutdated{Message: "secure boot"} },
		"DPU ns/host0-card0: outdated: DPUSet set names another image":                    func(o *Objects) { o.DPUs[0].Spec.BFB = "old" },
		"DPU ns/host0-card0: outdated: DPUSet set names another flavor":                   func(o *Objects) { o.DPUs[0].Spec.DPUFlavor = "old" },
		"DPUDevice ns/card0: DPUSet set selects it, but it has no DPU yet":                func(o *Objects) { o.DPUs = o.DPUs[1:] },
		"DPUDevice ns/card0: DPUNode host0 lists it, but it does not exist":               func(o *Objects) { o.Devices = o.Devices[1:] },
		"DPUDevice ns/card0: not attached to DPUNode host0 yet":                           func(o *Objects) { o.Devices[0].Labels = nil },
		"HostMaintenance host0: Waiting: the coordinator has not taken the next step yet": func(o *Objects) { o.Maintenances[0].Spec.Changes[0].State = maintenancev1.ChangePending },
		"HostMaintenance host0: Verifying: the Node": func(o *Objects) {
			o.Maintenances[0].Status = maintenancev1.HostMaintenanceStatus{Phase: maintenancev1.PhaseVerifying, Stop: &maintenancev1.Stop{}, Wait: &maintenancev1.Wait{Message: "the Node"}}
		},
	} {
		o := converged(2)
		require.True(t, Summarize(o).Converged)
		edit(&o)
		s := Summarize(o)
		require.False(t, s.Converged, want)
		assert.Equal(t, want, s.Blockers[len(s.Blockers)-1].String())
		assert.Equal(t, HostReady, s.Hosts[1].Phase, want)
	}
}

func TestWhatNobodyAskedToChangeDoesNotBlock(t *testing.T) {
	o := converged(3)
	o.Sets[0].Spec.Strategy.Type = provisioningv1.OnDeleteStrategyType
	o.DPUs[0].Status.Outdated = &provisioningv1.DPUOutdated{}
	o.Nodes.Delete("host1")
	o.Policies = []*maintenancev1.MaintenancePolicy{{ObjectMeta: metav1.ObjectMeta{Name: "freeze"}, Spec: maintenancev1.MaintenancePolicySpec{Paused: true}}, {}}
	o.Sets[0].Spec.DPUNodeSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "spare", Operator: metav1.LabelSelectorOpDoesNotExist}}}
	o.DPUNodes[2].Labels = map[string]string{"spare": ""}
	o.DPUs, o.Maintenances = o.DPUs[:2], o.Maintenances[:2]

	s := Summarize(o)
	assert.Empty(t, s.Blockers)
	assert.Equal(t, []Set{{Namespace: "ns", Name: "set", Strategy: "OnDelete", Ready: true, Selected: 2, DPUsReady: 2, DPUsOutdated: 1}}, s.Sets)
	assert.Equal(t, []string{"ns/host1"}, s.Unlinked)
	assert.Equal(t, []string{"freeze"}, s.PausedBy)
	assert.Equal(t, HostIdle, s.Hosts[2].Phase)
}

func TestTheJSONFormIsStable(t *testing.T) {
	o := converged(1)
	o.Maintenances[0].Status = maintenancev1.HostMaintenanceStatus{
		Phase: maintenancev1.PhaseFailed, Stop: &maintenancev1.Stop{},
		Wait: &maintenancev1.Wait{Reason: maintenancev1.WaitChangeFailed, Message: "no", Since: noon, Deadline: &noon},
	}
	data, err := json.Marshal(Summarize(o))
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"converged": false, "paused": false, "pausedBy": [], "stalled": true,
		"totals": {"hosts": 1, "hostsReady": 0, "hostsStalled": 1, "dpus": 1, "dpusReady": 1},
		"hosts": [{"name": "host0", "phase": "Failed", "stopped": true, "stalled": true,
			"wait": {"reason": "ChangeFailed", "message": "no", "since": "2026-01-02T12:00:00Z", "deadline": "2026-01-02T12:00:00Z"},
			"dpus": [{"namespace": "ns", "name": "host0-card0", "phase": "Ready", "ready": true, "outdated": false}]}],
		"images": [{"namespace": "ns", "name": "image", "phase": "Ready", "ready": true, "doca": "2.9.3", "size": 1024}],
		"sets": [{"namespace": "ns", "name": "set", "strategy": "RollingUpdate", "ready": true, "selected": 1, "dpusReady": 1, "dpusOutdated": 0}],
		"unlinked": [],
		"blockers": [{"kind": "HostMaintenance", "name": "host0", "host": "host0", "message": "Failed: no", "failed": true, "since": "2026-01-02T12:00:00Z"}]
	}`, string(data))
}

func TestFailuresComeFirstWhateverTheOrderOfObjects(t *testing.T) {
	o := converged(3)
	o.Configs[0].Generation++
	o.DPUs[0].Status.Phase, o.DPUs[2].Status.Phase = provisioningv1.DPUPending, provisioningv1.DPUError
	s := Summarize(o)
	assert.Equal(t, []string{"host2-card2", "config", "host0-card0"}, []string{s.Blockers[0].Name, s.Blockers[1].Name, s.Blockers[2].Name})
	assert.True(t, s.Stalled)
	slices.Reverse(o.DPUs)
	slices.Reverse(o.DPUNodes)
	assert.Equal(t, s, Summarize(o))
}

func TestTextFromTheClusterCarriesNoEscapes(t *testing.T) {
	const text = "a\x1b]0;title\x07\u009b2J\u202e\r\nb"
	o := converged(2)
	o.Images[0].Status.Versions.DOCA = text
	o.Sets[0].Status.Conditions[0].Status, o.Sets[0].Status.Conditions[0].Message = metav1.ConditionFalse, text
	o.DPUs[0].Spec.DPUNodeName, o.DPUs[0].Status.Outdated = text, &provisioningv1.DPUOutdated{Message: text}
	o.DPUNodes[0].Spec.DPUs[0].Name = text
	o.Maintenances[1].Status = maintenancev1.HostMaintenanceStatus{Stop: &maintenancev1.Stop{}, Wait: &maintenancev1.Wait{Reason: text, Message: text}}
	data, err := json.Marshal(Summarize(o))
	require.NoError(t, err)
	assert.NotRegexp(t, `\\[urn]|\pC`, string(data))
	assert.Contains(t, string(data), "a\ufffd]0;title\ufffd\ufffd2J\ufffd  b")
}

func BenchmarkSummarize(b *testing.B) {
	o := converged(1000)
	b.ReportAllocs()
	for b.Loop() {
		Summarize(o)
	}
}
