package v1alpha1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

func TestMaintenanceIsNamedForItsAction(t *testing.T) {
	// Each hash is the start of what sha256sum prints for the value's JSON.
	for want, action := range map[string]Action{
		"host-k8sdrain":        {Drain: new(true)},
		"host-hold":            {Hold: new(true), Drain: new(false)},
		"host-noeffect":        {NoEffect: new(true)},
		"host-custom-action-a": {CustomAction: new("a")},
		"host-cl-db4a7ecb":     {CustomLabel: map[string]string{"a": "b"}},
		"host-taint-cfaed05b":  {Taint: &corev1.Taint{Key: "a", Effect: corev1.TaintEffectNoSchedule}},
	} {
		assert.Equal(t, want, DPUNodeMaintenanceName("host", NodeEffect{Action: action}))
	}
}

func TestLongNamesAreCutButStayValidAndDistinct(t *testing.T) {
	for limit, name := range map[int]func(string) string{
		48: HostlessDPUNodeName,
		63: func(s string) string {
			return DPUNodeMaintenanceName("host", NodeEffect{Action: Action{CustomAction: &s}})
		},
	} {
		// The dot moves past the place of the cut.
		for length := 1; length < 70; length++ {
			stem := strings.Repeat("a", length) + ".b"
			first, second := name(stem+"1"), name(stem+"2")
			assert.LessOrEqual(t, len(first), limit)
			assert.Empty(t, validation.IsDNS1123Subdomain(first), first)
			assert.NotEqual(t, first, second)
		}
	}
}
