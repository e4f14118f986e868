package cardscenarios

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const (
	patience = 8 * time.Minute
	maxKills = 600
	tick     = 50 * time.Millisecond

	// The cards of a host.
	four, three = 0, 1
)

var newer = pldm.Versions{BMC: "BF4-26.04-1", ERoT: "01.04.0031", SBIOS: "02.10.07", NIC: "82.48.1000"}

// card is one card of the lab, and the objects that stand for it.
type card struct {
	*lab.Card
	t            *testing.T
	host         *lab.Host
	device, node string
}

// cardsOf returns some of a host's cards, once they are Ready and have their certificates.
func cardsOf(t *testing.T, host int, which ...int) (cards []*card) {
	t.Helper()
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err)
	h := world.lab.Hosts()[host]
	for _, i := range which {
		c := &card{Card: h.Cards[i], t: t, host: h, device: provisioningv1.DPUDeviceName(h.Cards[i].Serial), node: h.Name}
		t.Cleanup(c.explain)
		c.await("the card has its certificate", func() bool {
			return meta.IsStatusConditionTrue(find[provisioningv1.DPUDevice](lab.Namespace, c.device).Status.Conditions, provisioningv1.DPUDeviceCondBMCServerCertificateReady)
		})
		cards = append(cards, c)
	}
	return cards
}

// attach creates a host's DPUNode with some of its cards, and returns them.
func attach(t *testing.T, host int, which ...int) []*card {
	t.Helper()
	cards := cardsOf(t, host, which...)
	node := world.lab.Manifests().DPUNodes[host]
	node.Spec.DPUs = nil
	for _, c := range cards {
		node.Spec.DPUs = append(node.Spec.DPUs, provisioningv1.DPURef{Name: c.device})
	}
	create(t, node)
	return cards
}

// hostless labels a host's BlueField-4 as sitting in none.
func hostless(t *testing.T, host int) *card {
	t.Helper()
	c := cardsOf(t, host, four)[0]
	c.node = provisioningv1.HostlessDPUNodeName(c.device)
	patch(t, &provisioningv1.DPUDevice{}, c.device, `{"metadata":{"labels":{%q:"true"}}}`, provisioningv1.HostlessLabel)
	return c
}

// inParallel runs the test beside the others, while none of them has changed the settings.
func inParallel(t *testing.T) {
	t.Parallel()
	world.settings.RLock()
	t.Cleanup(world.settings.RUnlock)
}

// software creates a BlueFieldSoftware with a DOCA release and a firmware bundle, and returns its name.
func software(t *testing.T, name, doca string, firmware pldm.Versions) string {
	t.Helper()
	create(t, &provisioningv1.BlueFieldSoftware{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: name}, Spec: provisioningv1.BlueFieldSpec{
		OSISO:        world.lab.Origin().Publish(name+"-doca-bundle-"+doca+"-1.iso", bmc.BuildInstaller(doca)),
		PLDMFwBundle: world.lab.Origin().Publish(name+".fwpkg", pldm.Build(4, name, firmware.Images()...)),
	}})
	return name
}

// setFor returns a DPUSet for the BlueField-4 cards in the cards' hosts, or without software for the BlueField-3.
func setFor(name, software string, cards ...*card) *provisioningv1.DPUSet {
	set := world.lab.Manifests().DPUSet
	var nodes []string
	for _, c := range cards {
		nodes = append(nodes, c.node)
	}
	set.Name, set.Spec.DPUDeviceSelector = name, &metav1.LabelSelector{
		MatchLabels:      map[string]string{provisioningv1.DPUDeviceOPNLabel: bmc.OPN},
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: provisioningv1.DPUNodeNameLabel, Operator: metav1.LabelSelectorOpIn, Values: nodes}},
	}
	if software != "" {
		set.Spec.DPUDeviceSelector.MatchLabels[provisioningv1.DPUDeviceOPNLabel] = bmc.BlueField4OPN
		set.Spec.DPUTemplate.Spec.BFB.Name, set.Spec.DPUTemplate.Spec.BlueFieldSoftware = "", &provisioningv1.BlueFieldSoftwareReference{Name: software}
	}
	return set
}

func withSecureBoot(on bool, set *provisioningv1.DPUSet) *provisioningv1.DPUSet {
	set.Spec.DPUTemplate.Spec.SecureBoot = &on
	return set
}

// create is patient, since the webhooks are away while a test kills the manager.
func create(t *testing.T, object client.Object) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, client.IgnoreAlreadyExists(world.api.Create(t.Context(), object)))
	}, 2*time.Minute, tick)
}

func patch(t *testing.T, object client.Object, name, format string, args ...any) {
	t.Helper()
	object.SetName(name)
	object.SetNamespace(lab.Namespace)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, world.api.Patch(context.Background(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
	}, 2*time.Minute, tick)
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

func (c *card) dpu() *provisioningv1.DPU {
	return find[provisioningv1.DPU](lab.Namespace, provisioningv1.DPUName(c.node, c.device))
}

func (c *card) stop() *maintenancev1.HostMaintenance {
	return find[maintenancev1.HostMaintenance]("", c.node)
}

// await gets more time with each death of the manager, since a slow machine makes every restart slow.
func (c *card) await(what string, happened func() bool) {
	c.t.Helper()
	for done := false; !done; {
		kills := world.kills.Load()
		require.Less(c.t, kills, int32(maxKills), "the manager goes round in circles")
		require.Eventually(c.t, func() bool { return happened() || world.kills.Load() != kills }, patience, tick, "waiting until "+what)
		done = world.kills.Load() == kills || happened()
	}
}

// awaitCondition returns once one of the DPU's conditions has a reason and message that have all the parts.
func (c *card) awaitCondition(conditionType string, parts ...string) {
	c.t.Helper()
	c.await(fmt.Sprintf("condition %s says %q", conditionType, parts), func() bool {
		condition := meta.FindStatusCondition(c.dpu().Status.Conditions, conditionType)
		for _, part := range parts {
			if condition == nil || !strings.Contains(condition.Reason+": "+condition.Message, part) {
				return false
			}
		}
		return true
	})
}

// converge waits until the card runs a DOCA release, its DPU is Ready, and its host is back in service, unmarked.
func (c *card) converge(doca string) {
	c.t.Helper()
	c.await("the DPU is Ready with DOCA "+doca, func() bool {
		dpu := c.dpu()
		_, marked := find[corev1.Node]("", c.node).Annotations[maintenancev1.UndoAnnotation]
		return dpu.Status.Phase == provisioningv1.DPUReady && dpu.DeletionTimestamp == nil && dpu.Status.BFBVersion == doca &&
			c.stop().Settled() && !marked && !c.record().Drained
	})
	assert.Equal(c.t, doca, c.Arm.Versions().DOCA)
}

func (c *card) expectFirmware(want pldm.Versions, uploads int) {
	c.t.Helper()
	running, restricted := c.BMC.Bundle()
	assert.Equal(c.t, want, running)
	assert.True(c.t, restricted, "the host's privilege")
	assert.Equal(c.t, uploads, c.BMC.Stats().FirmwareUploads)
}

func (c *card) record() lab.HostRecord {
	for _, record := range world.lab.Ledger().Hosts {
		if record.Name == c.host.Name {
			return record
		}
	}
	panic("the ledger has no host " + c.host.Name)
}

// counts is what the ledger has for a host.
type counts struct{ Drains, Flashes, Reboots, CutFlashes int }

func (c *card) counts() counts {
	r := c.record()
	return counts{r.Drains, r.Flashes, r.Reboots, r.CutFlashes}
}

// explain shows the state of a failed test's objects.
func (c *card) explain() {
	if c.t.Failed() {
		text, _ := yaml.Marshal(map[string]any{
			"device": find[provisioningv1.DPUDevice](lab.Namespace, c.device).Status.Conditions, "dpu": c.dpu().Status,
			"stop": c.stop().Status, "ledger": c.counts(), "bmc": c.BMC.Stats(),
		})
		c.t.Logf("%s:\n%s", c.device, text)
	}
}
