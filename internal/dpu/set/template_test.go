package set

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func TestOnlyAnotherResultMakesATemplatedDPUOutdated(t *testing.T) {
	s, stored := newSite(), map[string]*provisioningv1.DPUFlavor{}
	template := &provisioningv1.DPUFlavorTemplate{Spec: provisioningv1.DPUFlavorTemplateSpec{Template: "bfcfgParameters: [A={{ .a }}]"}}
	template.Name = strings.Repeat("t", 100)
	s.set.Spec.DPUTemplate.Spec.DPUFlavor, s.set.Spec.DPUTemplate.Spec.DPUFlavorTemplate = "", template.Name
	flavors := Flavors{Template: template, Find: func(name string) *provisioningv1.DPUFlavor { return stored[name] }}
	want := func(values string, has *provisioningv1.DPU) (*provisioningv1.DPU, bool) {
		s.device.Spec.Values = &runtime.RawExtension{Raw: []byte(values)}
		wanted, outdated, err := Wanted(&s.set, s.node.Name, &s.device, has, flavors)
		require.NoError(t, err)
		if stored[wanted.Spec.DPUFlavor] == nil {
			stored[wanted.Spec.DPUFlavor] = flavors.render(&s.device).flavor
		}
		return wanted, outdated != nil
	}

	first, _ := want(`{"a":1}`, nil)
	assert.Equal(t, "host-card", first.Spec.DPUFlavor)
	assert.Empty(t, validation.IsValidLabelValue(first.Labels[provisioningv1.DPUFlavorTemplateNameLabel]))
	_, outdated := want(`{"a":1,"unused":2}`, first)
	assert.False(t, outdated)

	second, outdated := want(`{"a":2}`, first)
	assert.True(t, outdated)
	between, _ := want(`{"a":2}`, nil)
	assert.Equal(t, second.Spec, between.Spec, "the revision that has the turn is the one that is created")
	_, outdated = want(`{"a":1}`, first)
	assert.False(t, outdated, "a revert")

	clear(stored)
	_, outdated = want(`{"a":2}`, second)
	assert.False(t, outdated, "a lost flavor is made again")
	third, _ := want(`{"a":3}`, second)
	assert.Equal(t, "host-card", third.Spec.DPUFlavor)
}

func TestAstraPassesOverOtherCardsButKeepsTheirDPUs(t *testing.T) {
	s := newSite()
	s.set.Spec.DPUTemplate.Spec.AstraEnabled, s.device.Status.DPUType = new(true), provisioningv1.DPUTypeBlueField3
	assert.True(t, skips(&s.set, &s.device, nil))
	assert.False(t, skips(&s.set, &s.device, s.dpu()))
	s.device.Status.DPUType = provisioningv1.DPUTypeBlueField4
	assert.False(t, skips(&s.set, &s.device, nil))
}
