package hostscenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

const (
	patience = 12 * time.Minute
	tick     = 50 * time.Millisecond
	// stillness is long enough for a host to have been admitted and cordoned, if it was going to be.
	stillness = 4 * quietTime
)

// rig is one test's host, with a DPUSet for its first card. Edit that, then apply.
type rig struct {
	t *testing.T
	*lab.Host
	set   *provisioningv1.DPUSet
	cards int
}

// newRig takes a host that no other test uses.
func newRig(t *testing.T) *rig {
	t.Helper()
	return rigOf(t, firstOrdinaryHost+int(world.nextHost.Add(1))-1)
}

func rigOf(t *testing.T, index int) *rig {
	t.Helper()
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err)
	require.Less(t, index, hostCount, "raise hostCount")
	r := &rig{t: t, Host: world.lab.Hosts()[index], set: world.lab.Manifests().DPUSet, cards: 1}
	r.set.Name = "set-" + r.Name
	// Both labels get to the DPUNode from the Node.
	r.set.Spec.DPUNodeSelector.MatchLabels[corev1.LabelHostname] = r.Name
	r.set.Spec.DPUDeviceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{provisioningv1.DPUDevicePCIAddressLabel: "0000-2b-00"}}
	r.set.Spec.DPUTemplate.Spec.NodeEffect.Force = new(true) // It does not wait for the other card.
	r.set.Spec.Strategy.RollingUpdate = &provisioningv1.RollingUpdateDPU{MaxUnavailable: new(intstr.FromInt32(2))}
	t.Cleanup(r.explain)
	r.await("the agent has found its cards", func() bool {
		return r.device().Labels[provisioningv1.DPUNodeNameLabel] == r.Name && r.device().Status.PCIAddress != "" &&
			meta.IsStatusConditionTrue(r.dpuNode().Status.Conditions, provisioningv1.DPUNodeCondRshimAvailable) &&
			meta.IsStatusConditionTrue(r.dpuNode().Status.Conditions, provisioningv1.DPUNodeCondReady)
	})
	return r
}

func (r *rig) bothCards() *rig {
	r.cards, r.set.Spec.DPUDeviceSelector, r.set.Spec.DPUTemplate.Spec.NodeEffect.Force = 2, nil, nil
	return r
}

// flavor gives the set a flavor of its own.
func (r *rig) flavor(change func(*provisioningv1.DPUFlavorSpec)) *rig {
	flavor := world.lab.Manifests().Flavor
	flavor.Name, r.set.Spec.DPUTemplate.Spec.DPUFlavor = r.Name, r.Name
	change(&flavor.Spec)
	r.create(flavor)
	return r
}

func (r *rig) apply() *rig {
	r.t.Helper()
	r.create(r.set)
	return r
}

// create is patient, since the webhooks are away while a test kills the manager.
func (r *rig) create(object client.Object) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		assert.NoError(c, client.IgnoreAlreadyExists(world.api.Create(r.t.Context(), object)))
	}, patience, tick)
}

// edit changes the current version of an object.
func edit[T client.Object](t *testing.T, object T, change func(T)) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, world.api.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		before, _ := object.DeepCopyObject().(client.Object)
		change(object)
		assert.NoError(c, kube.Patch(t.Context(), world.api, before, object))
	}, patience, tick)
}

func (r *rig) upgrade() *rig {
	r.t.Helper()
	edit(r.t, r.set, func(s *provisioningv1.DPUSet) { s.Spec.DPUTemplate.Spec.BFB.Name = world.lab.Images()[1].Name })
	return r
}

func (r *rig) await(what string, happened func() bool) {
	r.t.Helper()
	require.Eventually(r.t, happened, patience, tick, "waiting until "+what)
}

func (r *rig) never(what string, happened func() bool) {
	r.t.Helper()
	require.Never(r.t, happened, stillness, tick, what)
}

// find returns the cached object, or an empty one if there is none.
func find[T any, P interface {
	*T
	client.Object
}](namespace, name string) P {
	if object, _ := kube.Find[T, P](context.Background(), world.cached, namespace, name); object != nil {
		return object
	}
	return new(T)
}

func (r *rig) dpu(card int) *provisioningv1.DPU {
	return find[provisioningv1.DPU](lab.Namespace, provisioningv1.DPUName(r.Name, provisioningv1.DPUDeviceName(r.Cards[card].Serial)))
}

func (r *rig) device() *provisioningv1.DPUDevice {
	return find[provisioningv1.DPUDevice](lab.Namespace, provisioningv1.DPUDeviceName(r.Cards[0].Serial))
}

func (r *rig) dpuNode() *provisioningv1.DPUNode {
	return find[provisioningv1.DPUNode](lab.Namespace, r.Name)
}

func (r *rig) node() *corev1.Node { return find[corev1.Node]("", r.Name) }

func (r *rig) pod() *corev1.Pod {
	return find[corev1.Pod](lab.Namespace, provisioningv1.HostAgentPodName(r.Name))
}

func (r *rig) stop() *maintenancev1.HostMaintenance {
	return find[maintenancev1.HostMaintenance]("", r.Name)
}

// says reports whether a condition's reason and message have all the parts.
func says(conditions []metav1.Condition, conditionType string, parts ...string) bool {
	c := meta.FindStatusCondition(conditions, conditionType)
	return c != nil && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(c.Reason+": "+c.Message, part) })
}

func (r *rig) awaitDPU(conditionType string, parts ...string) {
	r.t.Helper()
	r.await(fmt.Sprintf("the DPU's condition %s says %q", conditionType, parts), func() bool { return says(r.dpu(0).Status.Conditions, conditionType, parts...) })
}

// converge waits until every card is Ready with the set's image and the host is back in service.
func (r *rig) converge() *rig {
	r.t.Helper()
	r.await("the host has converged", func() bool {
		for card := range r.cards {
			if dpu := r.dpu(card); dpu.Status.Phase != provisioningv1.DPUReady || dpu.DeletionTimestamp != nil || dpu.Spec.BFB != r.set.Spec.DPUTemplate.Spec.BFB.Name {
				return false
			}
		}
		record := r.record()
		_, marked := r.node().Annotations[maintenancev1.UndoAnnotation]
		return r.stop().Settled() && !marked && !record.Drained && !record.Unreachable
	})
	return r
}

func (r *rig) record() lab.HostRecord {
	hosts := world.lab.Ledger().Hosts
	return hosts[slices.IndexFunc(hosts, func(record lab.HostRecord) bool { return record.Name == r.Name })]
}

// counts is what the ledger has for a host.
type counts struct{ Drains, Flashes, Reboots, ColdReboots, CutFlashes int }

func (r *rig) counts() counts {
	record := r.record()
	return counts{record.Drains, record.Flashes, record.Reboots, record.ColdReboots, record.CutFlashes}
}

// expectStops checks that each stop cost one drain, one warm reboot and one flash of each card, and left nothing behind.
func (r *rig) expectStops(stops int) {
	r.t.Helper()
	assert.Equal(r.t, counts{Drains: stops, Flashes: stops * r.cards, Reboots: stops}, r.counts())
	assert.Equal(r.t, world.lab.Images()[stops-1].Versions, r.Cards[0].Arm.Versions())
	assert.Empty(r.t, r.node().Spec.Taints)
	assert.Empty(r.t, r.stop().Status.Changes, "no slot is left")
	r.await("the request for a reboot is gone", func() bool { return r.dpuNode().Status.RebootRequest == nil })
}

// awaitQuiet returns once a count has stood still for a while.
func (r *rig) awaitQuiet(count func() int32) int32 {
	r.t.Helper()
	last := int32(-1)
	require.Eventually(r.t, func() bool {
		previous := last
		last = count()
		return last == previous
	}, patience, stillness)
	return last
}

// explain shows the state of a failed test's objects.
func (r *rig) explain() {
	if r.t.Failed() {
		text, _ := yaml.Marshal(map[string]any{
			"stop": r.stop().Status, "changes": r.stop().Spec, "dpu": r.dpu(0).Status, "dpuNode": r.dpuNode().Status,
			"device": r.device().Status, "pod": r.pod().Status, "ledger": r.counts(), "commands": r.OS.Commands(),
		})
		r.t.Logf("%s: %s", r.Name, text)
	}
}
