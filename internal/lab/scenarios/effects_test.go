package scenarios

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
)

func TestTaintIsOnTheNodeForTheStopOnly(t *testing.T) {
	t.Parallel()
	taint := corev1.Taint{Key: "example.com/flashing", Value: "yes", Effect: corev1.TaintEffectNoSchedule}
	f := newFleet(t, 1).effect(provisioningv1.Action{Taint: &taint})
	f.hosts[0].HoldReboot()
	f.apply().await("the host reboots", func() bool { return f.counts(0).Reboots == 1 })
	assert.Equal(t, []corev1.Taint{taint}, f.node(0).Spec.Taints)
	assert.False(t, f.node(0).Spec.Unschedulable)

	f.hosts[0].ReleaseReboot()
	f.converge().expect(0, oneStop)
	assert.Empty(t, f.node(0).Spec.Taints)
	assert.Zero(t, f.record(0).Evictions)
}

func TestLabelsAreOnTheNodeForTheStopOnly(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1).effect(provisioningv1.Action{CustomLabel: map[string]string{"example.com/flashing": "yes", lab.RackLabel: "workshop"}})
	before := f.node(0).Labels
	f.hosts[0].HoldReboot()
	f.apply().await("the host reboots", func() bool { return f.counts(0).Reboots == 1 })
	assert.Subset(t, f.node(0).Labels, f.set.Spec.DPUTemplate.Spec.NodeEffect.CustomLabel)

	f.hosts[0].ReleaseReboot()
	f.converge().expect(0, counts{Flashes: 1, Reboots: 1})
	assert.Equal(t, before, f.node(0).Labels)
}

func TestHoldGatesTheFlashUntilReleasedEitherWay(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2).effect(provisioningv1.Action{Hold: ptr.To(true)}).apply()
	for host := range f.hosts {
		assert.Nil(t, f.awaitWait(host, maintenancev1.WaitHold, provisioningv1.HoldAnnotation).Deadline)
	}
	f.never("a card is flashed", func() bool { return f.record(0).FlashesBegun+f.record(1).FlashesBegun > 0 })
	assert.Equal(t, []string{f.dpuName(0, 0)}, f.signal(0, "hold").Spec.Requestor)

	edit(t, f.signal(0, "hold"), func(s *provisioningv1.DPUNodeMaintenance) { s.Annotations[provisioningv1.HoldAnnotation] = "false" })
	edit(t, f.signal(1, "hold"), func(s *provisioningv1.DPUNodeMaintenance) { delete(s.Annotations, provisioningv1.HoldAnnotation) })
	f.converge()
	for host := range f.hosts {
		f.expect(host, counts{Flashes: 1, Reboots: 1})
		f.await("the DPUNodeMaintenance is gone", func() bool { return f.signal(host, "hold").Name == "" })
	}
}

func podWith(image string) string {
	return "spec:\n  containers:\n  - name: main\n    image: " + image + "\n"
}

func (f *fleet) configMap(key, text string) *corev1.ConfigMap {
	source := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: f.set.Name}, Data: map[string]string{key: text}}
	f.create(source)
	return source
}

func TestFailedCustomActionGatesTheFlashUntilRetried(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	source := f.configMap("pod.yaml", "apiVersion: v1\nkind: Pod\n"+podWith(lab.FailImage))
	f.effect(provisioningv1.Action{CustomAction: &source.Name}).apply()

	f.awaitWait(0, maintenancev1.WaitCustomActionFailed, "custom-action-"+source.Name)
	assert.Equal(t, maintenancev1.PhaseFailed, f.stop(0).Status.Phase)
	assert.Zero(t, f.record(0).FlashesBegun)

	edit(t, source, func(c *corev1.ConfigMap) { c.Data["pod.yaml"] = podWith(lab.TrueImage) })
	f.pitcrew("rollout", "retry", f.hosts[0].Name)
	f.converge().expect(0, counts{Flashes: 1, Reboots: 1})
}

func TestAdditionalRequestorKeepsTheHostDrained(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.set.Spec.DPUTemplate.Spec.NodeEffect.NodeMaintenanceAdditionalRequestors = []string{"example.com/storage"}
	f.apply().awaitWait(0, maintenancev1.WaitOtherRequestors, "example.com/storage")
	f.never("the host is released", func() bool { return !f.record(0).Drained })
	assert.Equal(t, provisioningv1.DPUNodeEffectRemoval, f.dpu(0).Status.Phase)

	edit(t, f.signal(0, "k8sdrain"), func(s *provisioningv1.DPUNodeMaintenance) {
		s.Spec.Requestor = slices.DeleteFunc(s.Spec.Requestor, func(name string) bool { return name == "example.com/storage" })
	})
	f.converge().expect(0, oneStop)
}

func TestUsersOwnDPUNodeMaintenanceDrainsUntilItsRequestorsLeave(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.create(f.nodes[0])
	own := &provisioningv1.DPUNodeMaintenance{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: f.hosts[0].Name + "-cabling"},
		Spec: provisioningv1.DPUNodeMaintenanceSpec{
			DPUNodeName: f.hosts[0].Name, Requestor: []string{"cabling"},
			NodeEffect: &provisioningv1.NodeEffect{Action: provisioningv1.Action{Drain: ptr.To(true)}},
		},
	}
	f.create(own)
	f.awaitCondition(func() []metav1.Condition { return f.signal(0, "cabling").Status.Conditions }, provisioningv1.DPUNodeMaintenanceCondNodeEffectApplied)
	assert.Equal(t, 1, f.record(0).Evictions)
	f.never("the host is released", func() bool { return !f.record(0).Drained })

	edit(t, own, func(s *provisioningv1.DPUNodeMaintenance) { s.Spec.Requestor = nil })
	f.expect(0, counts{Drains: 1})
	f.await("both objects are gone", func() bool { return f.signal(0, "cabling").Name == "" && f.released(0) })
}

func TestRebootScriptRunsOnceAndAgainOnlyAfterFailing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.nodes[0].Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{Script: &provisioningv1.Script{Name: f.set.Name}}
	f.apply().awaitCondition(f.dpuConditions, provisioningv1.DPUCondReady, "its reboot script, does not exist")
	assert.Zero(t, f.counts(0))

	source := f.configMap(provisioningv1.PodTemplateKey, podWith(lab.FailImage))
	f.awaitCondition(f.dpuConditions, provisioningv1.DPUCondRebooted, provisioningv1.ReasonRebootScriptFailed)
	assert.Equal(t, counts{Drains: 1, Flashes: 1}, f.counts(0))

	edit(t, source, func(c *corev1.ConfigMap) { c.Data[provisioningv1.PodTemplateKey] = podWith(lab.RebootImage) })
	require.NoError(t, world.api.Delete(t.Context(), find[batchv1.Job](lab.Namespace, provisioningv1.RebootJobName(f.hosts[0].Name)),
		client.PropagationPolicy(metav1.DeletePropagationBackground)))
	f.converge().expect(0, oneStop)
	f.useImage(1)
	f.converge().expect(0, counts{Drains: 2, Flashes: 2, Reboots: 2})
}

func TestRebootMethodNoneRestartsTheCardAndNotTheHost(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1).effect(provisioningv1.Action{NoEffect: ptr.To(true)})
	f.nodes[0].Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{None: &provisioningv1.None{}}
	// Firmware settings would need more than a restart of the Arm cores.
	f.useFlavor(provisioningv1.DPUFlavorSpec{}).apply().converge()
	assert.Equal(t, counts{Flashes: 1}, f.counts(0))
	assert.Equal(t, 1, f.hosts[0].Cards[0].BMC.Stats().ArmResets)
}

func TestHostAgentRebootIsRefusedBeforeAnyDrain(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.nodes[0].Spec.NodeRebootMethod = nil
	f.apply().awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "DPUFailed", "nodeRebootMethod")
	assert.Equal(t, provisioningv1.DPUError, f.dpu(0).Status.Phase)
	f.never("the host is drained", func() bool { return f.record(0).Drains > 0 })

	edit(t, f.nodes[0], func(n *provisioningv1.DPUNode) {
		n.Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{External: &provisioningv1.External{}}
	})
	f.converge().expect(0, oneStop)
}
