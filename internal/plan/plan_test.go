package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// noon is a Tuesday.
var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

const provisioning = "apiVersion: provisioning.dpu.nvidia.com/v1alpha1, "

func dpuSet(image, strategy string) string {
	return `{` + provisioning + `kind: DPUSet, metadata: {name: all, uid: set}, status: {dpuStatistics: {Ready: 1000}}, spec: {strategy: ` + strategy +
		`, dpuTemplate: {spec: {bfb: {name: ` + image + `}, dpuFlavor: plain, nodeEffect: {drain: true}}}}}`
}

func rolling(most string) string {
	return "{type: RollingUpdate, rollingUpdate: {maxUnavailable: " + most + "}}"
}

func policy(spec string) string {
	return "{apiVersion: maintenance.pitcrew.dev/v1alpha1, kind: MaintenancePolicy, metadata: {name: fleet}, spec: {" + spec + "}}"
}

const newImage = `{` + provisioning + `kind: BFB, metadata: {name: new}, spec: {url: "http://127.0.0.1/new.bfb"}}`

// stored takes manifests for what the server would make of them.
func stored(t testing.TB, texts ...string) []outcome {
	t.Helper()
	manifests, err := Files{Paths: []string{"-"}, Stdin: strings.NewReader("---\n" + strings.Join(texts, "\n---\n"))}.Read()
	require.NoError(t, err)
	outcomes := make([]outcome, len(manifests))
	for i, m := range manifests {
		if m.SetGeneration(1); m.GetNamespace() == "" && m.GroupVersionKind().Group != maintenancev1.GroupVersion.Group {
			m.SetNamespace(operatorv1.DefaultNamespace)
		}
		outcomes[i] = outcome{m, Changed, m.Unstructured}
	}
	return outcomes
}

// provisioned returns a fleet at rest, in four racks, with a DPU and a pod on each host.
func provisioned(t testing.TB, scheme *runtime.Scheme, hosts int) *world {
	t.Helper()
	w := newWorld(nil, scheme)
	for _, list := range inputs() {
		s, _ := w.shelfOf(list)
		s.complete = true
	}
	for _, o := range stored(t,
		`{apiVersion: operator.dpu.nvidia.com/v1alpha1, kind: DPFOperatorConfig, metadata: {name: dpfoperatorconfig}, spec: {deploymentMode: zero-trust,
		  overrides: {kubernetesAPIServerVIP: 127.0.0.1, kubernetesAPIServerPort: 6443}, provisioningController: {registry: {loadBalancerAddress: "http://127.0.0.1:80"}}}}`,
		`{`+provisioning+`kind: DPUCluster, metadata: {name: cluster}}`, `{`+provisioning+`kind: DPUFlavor, metadata: {name: plain}}`, dpuSet("old", rolling("1")),
	) {
		_, err := w.take(o)
		require.NoError(t, err)
	}
	var ready []metav1.Condition
	kube.Conditions{List: &ready}.True("Ready")
	for i := range hosts {
		name := fmt.Sprintf("host-%04d", i)
		in := func(name string) metav1.ObjectMeta {
			return metav1.ObjectMeta{Namespace: operatorv1.DefaultNamespace, Name: name, UID: types.UID(name), Labels: map[string]string{}}
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"rack": fmt.Sprint(i % 4)}}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		dpuNode := &provisioningv1.DPUNode{ObjectMeta: in(name)}
		dpuNode.Spec.DPUs, dpuNode.Spec.NodeRebootMethod = []provisioningv1.DPURef{{Name: name}}, &provisioningv1.NodeRebootMethod{External: &provisioningv1.External{}}
		device := &provisioningv1.DPUDevice{ObjectMeta: in(name)}
		device.Status.Conditions = ready
		dpu := &provisioningv1.DPU{ObjectMeta: in(provisioningv1.DPUName(name, name))}
		dpu.Labels[provisioningv1.DPUSetNameLabel], dpu.Status.Phase = "all", provisioningv1.DPUReady
		dpu.Spec.DPUNodeName, dpu.Spec.DPUDeviceName, dpu.Spec.BFB, dpu.Spec.DPUFlavor = name, name, "old", "plain"
		pod := &corev1.Pod{ObjectMeta: in("web-" + name), Spec: corev1.PodSpec{NodeName: name}}
		pod.Labels["host"], pod.OwnerReferences = name, []metav1.OwnerReference{{Kind: "Job", Name: fmt.Sprint("job-", i/4), Controller: new(true)}}
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		for _, object := range []client.Object{node, dpuNode, device, dpu, pod} {
			w.put(object)
		}
	}
	return w
}

func planFor(t *testing.T, w *world, texts ...string) *Plan {
	t.Helper()
	p, err := w.plan(t.Context(), stored(t, texts...), noon)
	require.NoError(t, err)
	return p
}

func TestAPlanHasTheWavesTheLimitAndTheTime(t *testing.T) {
	p := planFor(t, provisioned(t, newScheme(), 5), newImage, dpuSet("new", rolling("2")))
	assert.Equal(t, Totals{Hosts: 5, Drains: 5, Reboots: 5, Flashes: 5, Evictions: 5}, p.Totals)
	assert.Equal(t, []Wave{{1, 5, []string{"host-0000", "host-0001"}}, {2, 1805, []string{"host-0002", "host-0003"}}, {3, 3605, []string{"host-0004"}}}, p.Waves)
	assert.Equal(t, &Limit{"LimitReached", "DPUSet dpf-operator-system/all spec.strategy.rollingUpdate.maxUnavailable", 2}, p.Limit)
	assert.Equal(t, int64(5405), p.ExpectedSeconds)
	assert.Equal(t, []Job{{"dpf-operator-system/job-0", 2}}, p.Jobs)

	var report strings.Builder
	require.NoError(t, p.WriteText(&report))
	manual, err := os.ReadFile("../../docs/plan.md")
	require.NoError(t, err)
	assert.Contains(t, string(manual), "```text\n"+report.String()+"```", "the manual's example is this plan")

	text, err := json.Marshal(p)
	require.NoError(t, err)
	assert.Contains(t, string(text), `{"name":"host-0004","wave":3,"drains":1,"reboots":1,"flashes":1,`)
	assert.NotContains(t, string(text), "null")
}

func TestAPlanFollowsThePolicyThatComesWithIt(t *testing.T) {
	p := planFor(t, provisioned(t, newScheme(), 8), newImage, dpuSet("new", rolling("1")), policy(
		"paused: true, liftRequestorLimits: true, topology: [{key: rack, maxDomains: 1}], canary: {count: 1, soak: 1h}, windows: [{days: [Saturday], start: '00:00', end: '03:00'}]"))
	const saturday, week, minute = 84 * 3600, 7 * 24 * 3600, 60
	var starts []int64
	for _, wave := range p.Waves {
		starts = append(starts, wave.StartSeconds)
	}
	assert.Equal(t, []int64{saturday, saturday + 90*minute + 1, saturday + 120*minute + 1, saturday + week, saturday + week + 30*minute}, starts)
	assert.Equal(t, []string{"host-0001", "host-0005"}, p.Waves[2].Hosts)
	assert.Equal(t, []string{"fleet"}, p.PausedBy)
	assert.Equal(t, &Limit{Reason: "Window"}, p.Limit)
}

func TestAPlanEndsThoughSomeHostsAreNeverAdmitted(t *testing.T) {
	for spec, held := range map[string]string{"maxUnavailable: 1": "spec.maxUnavailable", "windows: [{start: '01:00', end: '01:10'}]": "no window is long enough"} {
		w := provisioned(t, newScheme(), 2)
		w.put(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "dead"}})
		p := planFor(t, w, newImage, dpuSet("new", rolling("1")), policy(spec))
		assert.Equal(t, Totals{}, p.Totals)
		assert.Contains(t, p.Hosts[0].Held, held)
	}
}

func TestAPlanNamesRefusalsBlockersAndWhatCannotBeUndone(t *testing.T) {
	w := provisioned(t, newScheme(), 3)
	every[provisioningv1.DPUDevice](w)[0].Status.DPUType = provisioningv1.DPUTypeBlueField4
	every[corev1.Pod](w)[2].OwnerReferences = nil
	p := planFor(t, w, newImage, dpuSet("new", rolling("1")),
		`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {host: host-0001}}}}`,
		`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: lax}, spec: {maxUnavailable: 1, selector: {matchLabels: {host: host-0002}}}}`,
		`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: rebooter}}`)

	require.Len(t, p.Refusals, 1)
	assert.Contains(t, p.Refusals[0].Message, "BlueField4")
	assert.Equal(t, []string{"host-0000"}, p.Refusals[0].Hosts)
	assert.Equal(t, [3]int{}, [3]int{p.Hosts[0].Wave, p.Hosts[0].Drains, p.Hosts[0].Flashes})
	assert.Equal(t, []string{"pod dpf-operator-system/web-host-0001 cannot be evicted: PodDisruptionBudget dpf-operator-system/web allows no disruption"}, p.Hosts[1].Blockers)
	assert.Empty(t, p.Hosts[2].Blockers)
	assert.Contains(t, p.Irreversible, Finding{"a pod that has no controller is evicted, and does not come back", []string{"host-0002"}})
	assert.Equal(t, []string{"DaemonSet.apps"}, p.Unpredicted)
}

func TestAPlanSaysThatItCountsOnADeadHostsReturn(t *testing.T) {
	w := provisioned(t, newScheme(), 2)
	every[corev1.Node](w)[0].Status.Conditions = nil
	p := planFor(t, w, newImage, dpuSet("new", rolling("2")), policy("topology: [{key: rack, maxDomains: 1}]"))
	require.Len(t, p.Hosts[0].Blockers, 1)
	assert.Contains(t, p.Hosts[0].Blockers[0], "its Node is not Ready")
	assert.Empty(t, p.Hosts[1].Blockers)
}

func TestTheServersWordsAboutASecretAreLeftOut(t *testing.T) {
	objects := stored(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}}", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
	const quoted = "map[stringData:map[password:hunter2]]"
	for code, answer := range map[string]error{"400": apierrors.NewBadRequest(quoted), "500": apierrors.NewInternalError(errors.New(quoted))} {
		err := withoutValues(objects[0].Manifest, answer)
		require.ErrorContains(t, err, code)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.Equal(t, answer, withoutValues(objects[1].Manifest, answer))
	}
}

func TestACardInNICModeCostsItsHostAFurtherReboot(t *testing.T) {
	w := provisioned(t, newScheme(), 2)
	every[provisioningv1.DPUDevice](w)[0].Status.DPUMode = provisioningv1.NicMode
	p := planFor(t, w, newImage, dpuSet("new", rolling("1")))
	assert.Equal(t, [4]int{1, 2, 1, 1}, [4]int{p.Hosts[0].Drains, p.Hosts[0].Reboots, p.Hosts[1].Drains, p.Hosts[1].Reboots})
}

func TestEditsThatStopNoHostAreStillExplained(t *testing.T) {
	p := planFor(t, provisioned(t, newScheme(), 1), newImage, dpuSet("new", "{type: OnDelete}"))
	assert.Empty(t, p.Hosts)
	assert.Contains(t, p.Notes, Finding{"DPUSet all is OnDelete: an outdated DPU is flashed only once you delete it", []string{"host-0000"}})

	p = planFor(t, provisioned(t, newScheme(), 1), dpuSet("old", rolling("1")+", dpuNodeSelector: {matchLabels: {none: such}}"))
	require.Len(t, p.Irreversible, 1)
	assert.Contains(t, p.Irreversible[0].Message, "its DPU is deleted without a drain")

	p = planFor(t, provisioned(t, newScheme(), 1), dpuSet("typo", rolling("1")))
	assert.Equal(t, []Finding{{"DPUSet dpf-operator-system/all: BFB typo does not exist", []string{"host-0000"}}}, p.Refusals)
}

func TestAFailedHostKeepsItsPlaceInAPlan(t *testing.T) {
	failing := func() *world {
		w := provisioned(t, newScheme(), 2)
		m := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: "host-0000"}}
		m.Spec.Changes = []maintenancev1.Change{{Name: "bios", Revision: "1", State: maintenancev1.ChangeFailed}}
		m.Status = maintenancev1.HostMaintenanceStatus{
			Phase: maintenancev1.PhaseFailed, Stop: &maintenancev1.Stop{Started: metav1.NewTime(noon), Closed: true}, Wait: &maintenancev1.Wait{Reason: "ChangeFailed", Message: "it broke"},
			Changes: []maintenancev1.ChangeStatus{{Name: "bios", Revision: "1", Step: maintenancev1.StepFailed, Started: true}},
		}
		w.put(m)
		return w
	}
	p := planFor(t, failing(), newImage, dpuSet("new", rolling("1")), policy("maxUnavailable: 1"))
	assert.Equal(t, []string{"it broke", "no room under MaintenancePolicy fleet spec.maxUnavailable, which allows 1"}, []string{p.Hosts[0].Held, p.Hosts[1].Held})
	assert.Equal(t, 1, planFor(t, failing(), newImage, dpuSet("new", rolling("1")), policy("maxUnavailable: 2")).Hosts[1].Flashes)
}

func TestShowingADecisionOnlyTheHeadOfEachLineChangesNoWave(t *testing.T) {
	random, scheme := rand.New(rand.NewPCG(1, 2)), newScheme()
	for range 60 {
		spec := fmt.Sprintf("maxUnavailable: %d, liftRequestorLimits: %t", 1+random.IntN(9), random.IntN(2) == 0)
		for _, rule := range []string{
			"topology: [{key: rack, maxDomains: 2}]", "canary: {count: 2, soak: 1h, hosts: {names: [host-0017]}}", "order: OldestFirst", "windows: [{start: '22:00', end: '01:00'}]",
		} {
			if random.IntN(2) == 0 {
				spec += ", " + rule
			}
		}
		w, idle := provisioned(t, scheme, 40), random.IntN(40)
		for _, pod := range every[corev1.Pod](w)[:idle] {
			pod.OwnerReferences[0].Kind = "DaemonSet"
		}
		every[corev1.Node](w)[random.IntN(40)].Spec.Unschedulable = random.IntN(3) == 0
		for _, o := range stored(t, newImage, dpuSet("new", rolling(fmt.Sprint(1+random.IntN(6)))), policy(spec)) {
			_, err := w.take(o)
			require.NoError(t, err)
		}
		rules := schedule.Merge(valuesIn("", every[maintenancev1.MaintenancePolicy](w)))
		f, err := w.forecast(t.Context(), rules, noon)
		require.NoError(t, err)
		var plans [2]Plan
		for i := range plans {
			s := newSimulation(w, f, rules, noon)
			s.exhaustive = i == 0
			s.run()
			plans[i].summarize(s, f, nil, noon)
		}
		require.Equal(t, plans[0].Waves, plans[1].Waves, spec)
	}
}

func TestReportsKeepUsersTextAsText(t *testing.T) {
	p := &Plan{Refusals: []Finding{{Message: "<img src=x> [a](http://b) @all \x1b[2J\n# title | cell"}}}
	var text, page strings.Builder
	require.NoError(t, p.WriteText(&text))
	require.NoError(t, p.WriteMarkdown(&page))
	assert.NotContains(t, text.String(), "\x1b")
	for _, markup := range []string{"<img", " [a]", "@all", "http://", "\n# title", " | cell"} {
		assert.NotContains(t, page.String(), markup)
	}
}

func BenchmarkPlanForAThousandHosts(b *testing.B) {
	scheme := newScheme()
	for name, texts := range map[string][]string{
		"one-at-a-time": {newImage, dpuSet("new", rolling("1"))},
		"one-at-a-time-under-a-policy": {newImage, dpuSet("new", rolling("1")), policy(
			"maxUnavailable: 5%, topology: [{key: rack, maxDomains: 1}], canary: {count: 2, soak: 1h}, windows: [{start: '22:00', end: '06:00', timeZone: Europe/Berlin}]")},
		"fifty-at-a-time": {newImage, dpuSet("new", rolling("50"))},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				w := provisioned(b, scheme, 1000)
				b.StartTimer()
				p, err := w.plan(b.Context(), stored(b, texts...), noon)
				require.NoError(b, err)
				require.Equal(b, 1000, p.Totals.Flashes)
			}
		})
	}
}
