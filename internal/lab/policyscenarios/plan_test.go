package policyscenarios

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/plan"
)

const groupLabel = "lab.pitcrew.dev/group"

// site is the manifests of a fleet. A DPUSet has the first four hosts, and a DPUDeployment the next two.
type site struct {
	objects    []client.Object
	set        *provisioningv1.DPUSet
	deployment *svcv1.DPUDeployment
	service    *svcv1.DPUServiceConfiguration
	nic        *nicv1.NicClusterPolicy
	gpu        *gpuv1.DeviceConfig
}

func newSite(t *testing.T) *site {
	t.Helper()
	m := world.lab.Manifests()
	s := &site{set: m.DPUSet, objects: []client.Object{m.UpgradeBFB}}
	for _, name := range []string{lab.DeploymentManifest, lab.NICManifest, lab.GPUManifest} {
		objects, err := world.lab.ReadManifest(name)
		require.NoError(t, err)
		for _, object := range objects {
			switch o := object.(type) {
			case *provisioningv1.DPUNode, *provisioningv1.DPUDiscovery:
				continue
			case *svcv1.DPUDeployment:
				s.deployment = o
			case *svcv1.DPUServiceConfiguration:
				s.service = o
			case *nicv1.NicClusterPolicy:
				s.nic = o
			case *gpuv1.DeviceConfig:
				s.gpu = o
			}
			s.objects = append(s.objects, object)
		}
	}
	for i, dpuNode := range m.DPUNodes[:dpuHosts] {
		cards := 1 + i%3/2
		dpuNode.Spec.DPUs, dpuNode.Labels[groupLabel] = dpuNode.Spec.DPUs[:cards], fmt.Sprint(i/4)
		for _, card := range world.lab.Hosts()[i].Cards[:cards] {
			device := &provisioningv1.DPUDevice{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: provisioningv1.DPUDeviceName(card.Serial)}}
			device.Spec.SerialNumber, device.Spec.BMCIP, device.Spec.BMCPort = card.Serial, card.BMC.Addr().Addr().String(), int32(card.BMC.Addr().Port())
			s.objects = append(s.objects, device)
		}
		s.objects = append(s.objects, dpuNode)
	}
	s.set.Name, s.set.Spec.DPUNodeSelector.MatchLabels[groupLabel] = "plain", "0"
	s.deployment.Spec.DPUs.DPUSets[0].DPUNodeSelector.MatchLabels[groupLabel] = "1"
	s.objects = append(s.objects, s.set)
	return s
}

func (s *site) text(t *testing.T) string {
	t.Helper()
	var b strings.Builder
	for _, object := range s.objects {
		gvk, err := apiutil.GVKForObject(object, world.api.Scheme())
		require.NoError(t, err)
		object.GetObjectKind().SetGroupVersionKind(gvk)
		require.NoError(t, json.NewEncoder(&b).Encode(object))
	}
	return b.String()
}

// mutate makes a random set of edits. Some of them need no stop.
func (s *site) mutate(random *rand.Rand, round int) (edits []string) {
	maybe := func(name string, edit func()) {
		if random.IntN(2) == 0 {
			edit()
			edits = append(edits, name)
		}
	}
	flip := func(value *string, a, b string) func() {
		return func() { *value = map[string]string{a: b, b: a}[*value] }
	}
	images, effect := world.lab.Images(), &s.set.Spec.DPUTemplate.Spec.NodeEffect
	maybe("the set's image", flip(&s.set.Spec.DPUTemplate.Spec.BFB.Name, images[0].Name, images[1].Name))
	maybe("the set's effect", func() {
		effect.Action = []provisioningv1.Action{
			{NoEffect: new(true)}, {CustomLabel: map[string]string{"busy": "yes"}}, {Taint: &corev1.Taint{Key: "busy", Effect: corev1.TaintEffectNoSchedule}},
		}[round%3]
	})
	maybe("the set's annotations", func() { s.set.Spec.DPUTemplate.Annotations = map[string]string{"round": fmt.Sprint(round)} })
	maybe("the deployment's image", flip(&s.deployment.Spec.DPUs.BFB, images[0].Name, images[1].Name))
	maybe("the service's values", func() {
		s.service.Spec.ServiceConfiguration.HelmChart.Values = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"message":"round %d"}`, round)}
	})
	maybe("the NIC driver", flip(&s.nic.Spec.OFEDDriver.Version, lab.NICDriver, lab.NewerNICDriver))
	maybe("the NIC's limit", func() { s.nic.Spec.OFEDDriver.UpgradePolicy.MaxParallelUpgrades = new(int32(round + 2)) })
	maybe("the GPU driver", flip(&s.gpu.Spec.Driver.Version, lab.GPUDriver, lab.NewerGPUDriver))
	maybe("the GPU's reboot", func() {
		s.gpu.Spec.Driver.UpgradePolicy.RebootRequired = new(!*s.gpu.Spec.Driver.UpgradePolicy.RebootRequired)
	})
	return edits
}

// planAndApply checks a plan against what the apply then does. The policy is paused
// meanwhile, so that on a slow machine too the changes meet as the plan takes them to.
func (r *rig) planAndApply(s *site, spec string) *plan.Plan {
	r.t.Helper()
	r.rule(spec + ", paused: true")
	text, p := s.text(r.t), &plan.Plan{}
	require.NoError(r.t, json.Unmarshal([]byte(r.pitcrew(text, "plan", "-f", "-", "-o", "json")), p))
	require.Empty(r.t, p.Refusals)
	require.Empty(r.t, p.Unpredicted)

	before := world.lab.Ledger()
	r.run(text, world.lab.Path("bin", "kubectl"), "--cache-dir", r.t.TempDir(), "apply", "--openapi-patch=false", "--validate=false", "-f", "-")
	for _, host := range p.Hosts {
		for _, planned := range host.Changes {
			r.await(host.Name+" has the change "+planned.Name, func() bool {
				m := stop(host.Name)
				change := m.Change(planned.Name)
				return change != nil && change.State == maintenancev1.ChangePending && m.Status.ObservedGeneration == m.Generation
			})
		}
	}
	r.rule(spec)
	var blockers []fleet.Blocker
	if !assert.Eventually(r.t, func() bool {
		snapshot, err := fleet.Read(r.t.Context(), world.lab.Config())
		blockers = snapshot.Blockers
		return err == nil && snapshot.Converged
	}, patience, 500*time.Millisecond) {
		r.t.Fatalf("the fleet has not converged: %v", blockers)
	}

	r.awaitService(hosts(0, equipped)...)
	for _, record := range world.lab.Ledger().Since(before).Hosts {
		var planned plan.Host
		if i := slices.IndexFunc(p.Hosts, func(h plan.Host) bool { return h.Name == record.Name }); i >= 0 {
			planned = p.Hosts[i]
		}
		assert.Equal(r.t, [3]int{planned.Drains, planned.Reboots, planned.Flashes}, [3]int{record.Drains, record.Reboots, record.Flashes},
			"planned and actual drains, reboots and flashes of %s, for %v", record.Name, planned.Changes)
	}
	return p
}

func TestOneRackGoesAtATimeAndEveryPlanEqualsTheLedger(t *testing.T) {
	r := newRig(t, "")
	s := newSite(t)
	first := r.planAndApply(s, "topology: [{key: "+lab.RackLabel+", maxDomains: 1}]")
	assert.Equal(t, 1, world.lab.Ledger().MaxRacksDown)
	assert.Len(t, first.Waves, 4)
	assert.Equal(t, plan.Totals{Hosts: 6, Drains: 6, Reboots: 6, Flashes: 8, Evictions: first.Totals.Evictions}, first.Totals)

	random, stops := rand.New(rand.NewPCG(3, 9)), 0
	for round := range 4 {
		edits := s.mutate(random, round)
		p := r.planAndApply(s, "maxUnavailable: 100%, liftRequestorLimits: true")
		t.Logf("round %d changed %s: %+v", round, strings.Join(edits, ", "), p.Totals)
		stops += p.Totals.Hosts
	}
	assert.Greater(t, stops, equipped, "the seed makes too few edits that stop a host")
	assert.Contains(t, r.pitcrew(s.text(t), "plan", "-f", "-"), "No host would stop.")
}
