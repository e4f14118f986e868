package set

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// provisioned is a site whose card is Ready.
type provisioned struct {
	*site
	card *provisioningv1.DPU
	host maintenancev1.HostMaintenance
}

func (p *provisioned) report(state maintenancev1.ChangeState, message string) {
	p.host.Spec.Changes = []maintenancev1.Change{{Name: "dpu/dpf/card", State: state, Message: message}}
}

func (p *provisioned) stall() {
	p.host.Status.Conditions = []metav1.Condition{{Type: "Stalled", Status: metav1.ConditionTrue, Message: "a pod will not go"}}
}

func TestASetsReadyConditionGivesTheMostPressingReason(t *testing.T) {
	for name, tc := range map[string]struct {
		reason, mentions string
		edit             func(*provisioned)
	}{
		"all is done":      {"Ready", "", func(*provisioned) {}},
		"no devices":       {"NothingSelected", "selectors", func(p *provisioned) { p.card, p.node.Spec.DPUs = nil, nil }},
		"no DPU yet":       {"Progressing", "0 of 1", func(p *provisioned) { p.card = nil }},
		"installing":       {"Progressing", "0 of 1", func(p *provisioned) { p.card.Status.Phase = provisioningv1.DPUOSInstalling }},
		"outdated":         {"Progressing", "0 of 1", func(p *provisioned) { p.set.Spec.DPUTemplate.Spec.BFB.Name = "next" }},
		"an unseen edit":   {"Progressing", "0 of 1", func(p *provisioned) { p.card.Generation++ }},
		"a pending change": {"Progressing", "0 of 1", func(p *provisioned) { p.report("Pending", "") }},
		"outdated under OnDelete": {"Ready", "", func(p *provisioned) {
			p.set.Spec.Strategy.Type, p.set.Spec.DPUTemplate.Spec.BFB.Name = provisioningv1.OnDeleteStrategyType, "next"
			p.card.Status.Outdated = &provisioningv1.DPUOutdated{}
		}},
		"preparing": {"Blocked", "no cluster", func(p *provisioned) { p.report("Preparing", "no cluster") }},
		"a host that cannot be stopped": {"Blocked", "no Node", func(p *provisioned) {
			p.report("Pending", "")
			p.host.Status.Wait = &maintenancev1.Wait{Reason: maintenancev1.WaitHostNotSupported, Message: "no Node"}
		}},
		"stalled":                         {"Stalled", "a pod will not go", func(p *provisioned) { p.report("Pending", ""); p.stall() }},
		"failed and stalled":              {"DPUFailed", "bad flash", func(p *provisioned) { p.report("Failed", "bad flash"); p.stall() }},
		"another set's DPU":               {"Collision", "host-card", func(p *provisioned) { p.card.OwnerReferences[0].UID = "other" }},
		"deleted":                         {"Deleting", "1 DPU", func(p *provisioned) { p.set.DeletionTimestamp = &metav1.Time{} }},
		"no flavor template":              {"DPUFlavorNotRendered", "missing does not exist", func(p *provisioned) { p.set.Spec.DPUTemplate.Spec.DPUFlavorTemplate = "missing" }},
		"east-west NICs on a BlueField-3": {"NothingSelected", "", func(p *provisioned) { p.card, p.set.Spec.DPUTemplate.Spec.AstraEnabled = nil, new(true) }},
		"conflicting labels": {"ClusterMetadataConflict", "zone", func(p *provisioned) {
			p.set.Spec.DPUTemplate.Spec.Cluster = &provisioningv1.ClusterSpec{NodeLabels: pairs{"zone": "a"}}
			p.device.Spec.Cluster = &provisioningv1.DPUDeviceClusterSpec{NodeLabels: pairs{"zone": "b"}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p := &provisioned{site: newSite()}
			p.card, p.host.Name = p.dpu(), "host"
			p.card.Status.Phase = provisioningv1.DPUReady
			tc.edit(p)

			var f fleet
			f.nodes, f.devices, f.hosts = append(f.nodes, &p.node), append(f.devices, &p.device), append(f.hosts, &p.host)
			if p.card != nil {
				f.dpus = append(f.dpus, p.card)
			}
			counted := f.count(&p.set)
			counted.write(&p.set, nil, time.Now())

			ready := meta.FindStatusCondition(p.set.Status.Conditions, "Ready")
			require.NotNil(t, ready)
			assert.Equal(t, tc.reason, ready.Reason)
			assert.Contains(t, ready.Message, tc.mentions)
			assert.Equal(t, tc.reason == "Ready" || tc.reason == "NothingSelected", ready.Status == metav1.ConditionTrue)
		})
	}
}

func TestAMissingImageKeepsEvenAnEmptySetFromBeingReady(t *testing.T) {
	set := &newSite().set
	(&tally{}).write(set, prerequisites(set.Spec.DPUTemplate.Spec, nil, nil, Flavors{}), time.Now())
	require.Len(t, set.Status.Conditions, 2)
	for _, condition := range set.Status.Conditions {
		assert.Equal(t, metav1.ConditionFalse, condition.Status)
		assert.Equal(t, "BFBNotFound", condition.Reason)
	}
}
