package set

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

type pairs = map[string]string

// site is a set that selects the one card of one host.
type site struct {
	set    provisioningv1.DPUSet
	node   provisioningv1.DPUNode
	device provisioningv1.DPUDevice
}

func newSite() *site {
	s := &site{}
	s.set.ObjectMeta = metav1.ObjectMeta{Namespace: "dpf", Name: "fleet", UID: "set"}
	s.set.Spec.Strategy.Type = provisioningv1.RollingUpdateStrategyType
	s.set.Spec.DPUTemplate.Spec = provisioningv1.DPUTemplateSpec{BFB: provisioningv1.BFBReference{Name: "image"}, DPUFlavor: "flavor"}
	s.node.ObjectMeta = metav1.ObjectMeta{Namespace: "dpf", Name: "host", Labels: pairs{"rack": "1"}}
	s.node.Spec.DPUs = []provisioningv1.DPURef{{Name: "card"}}
	s.device.ObjectMeta = metav1.ObjectMeta{Namespace: "dpf", Name: "card", Labels: pairs{provisioningv1.DPUNodeNameLabel: "host", "model": "b3"}}
	return s
}

func (s *site) dpu() *provisioningv1.DPU { return build(&s.set, s.node.Name, &s.device) }

func TestASetSelectsAttachedDevicesThatMatchEverySelector(t *testing.T) {
	matching := func(key, value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: pairs{key: value}}
	}
	for name, tc := range map[string]struct {
		want bool
		edit func(*site)
	}{
		"no selectors": {true, func(*site) {}},
		"both selectors match": {true, func(s *site) {
			s.set.Spec.DPUNodeSelector, s.set.Spec.DPUDeviceSelector = matching("rack", "1"), matching("model", "b3")
		}},
		"dpuSelector matches":           {true, func(s *site) { s.set.Spec.DPUSelector = pairs{"model": "b3"} }},
		"dpuSelector does not":          {false, func(s *site) { s.set.Spec.DPUSelector = pairs{"model": "b2"} }},
		"another rack":                  {false, func(s *site) { s.set.Spec.DPUNodeSelector = matching("rack", "2") }},
		"another model":                 {false, func(s *site) { s.set.Spec.DPUDeviceSelector = matching("model", "b2") }},
		"an invalid selector":           {false, func(s *site) { s.set.Spec.DPUDeviceSelector = matching("not a key", "") }},
		"another namespace":             {false, func(s *site) { s.set.Namespace = "other" }},
		"a device without its label":    {false, func(s *site) { s.device.Labels = nil }},
		"a device the node has dropped": {false, func(s *site) { s.node.Spec.DPUs = nil }},
		"a deleted set":                 {false, func(s *site) { s.set.DeletionTimestamp = &metav1.Time{} }},
		"a deleted node":                {false, func(s *site) { s.node.DeletionTimestamp = &metav1.Time{} }},
		"a deleted device":              {false, func(s *site) { s.device.DeletionTimestamp = &metav1.Time{} }},
	} {
		s := newSite()
		tc.edit(s)
		assert.Equal(t, tc.want, Selects(&s.set, &s.node, &s.device), name)
	}
}

func TestOnlyWhatIsOnTheCardMakesADPUOutdated(t *testing.T) {
	type template = provisioningv1.DPUTemplateSpec
	for _, tc := range []struct {
		reason, mentions string
		edit             func(*template)
	}{
		{"", "", func(spec *template) {
			spec.NodeEffect.Drain, spec.Cluster = ptr.To(true), &provisioningv1.ClusterSpec{NodeLabels: pairs{"a": "1"}}
		}},
		{provisioningv1.ReasonOutdatedBFB, "image -> next", func(spec *template) { spec.BFB.Name = "next" }},
		{provisioningv1.ReasonOutdatedDPUFlavor, "flavor -> next", func(spec *template) { spec.DPUFlavor = "next" }},
		{provisioningv1.ReasonOutdatedSecureBoot, "unset -> true", func(spec *template) { spec.SecureBoot = ptr.To(true) }},
		{provisioningv1.ReasonOutdatedBlueFieldSoftware, "-> next", func(spec *template) {
			spec.BlueFieldSoftware = &provisioningv1.BlueFieldSoftwareReference{Name: "next"}
		}},
		{provisioningv1.ReasonOutdatedBFB, "flavor -> b", func(spec *template) { spec.BFB.Name, spec.DPUFlavor = "a", "b" }},
	} {
		s := newSite()
		has := s.dpu()
		tc.edit(&s.set.Spec.DPUTemplate.Spec)
		outdated := drift(&has.Spec, &s.dpu().Spec)
		if tc.reason == "" {
			assert.Nil(t, outdated)
			continue
		}
		require.NotNil(t, outdated, tc.reason)
		assert.Equal(t, tc.reason, outdated.Reason)
		assert.Contains(t, outdated.Message, tc.mentions)
	}
}

func TestCollisionLabelsAreValidAndDistinctForLongNames(t *testing.T) {
	assert.Equal(t, "provisioning.dpu.nvidia.com/collision-dpuset-fleet", collisionLabel("fleet"))
	for length := 1; length < 63; length++ {
		stem := strings.Repeat("a-", 32)[:length]
		assert.Empty(t, validation.IsQualifiedName(collisionLabel(stem+"x")))
		assert.NotEqual(t, collisionLabel(stem+"x"), collisionLabel(stem+"y"))
	}
}
