package set

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func TestMaxUnavailableRoundsUpAndIsAtLeastOne(t *testing.T) {
	set := &newSite().set
	set.Status.DPUStatistics = map[provisioningv1.DPUPhase]int32{provisioningv1.DPUReady: 7, provisioningv1.DPUPending: 3}
	assert.EqualValues(t, 1, maxUnavailable(set))
	for value, want := range map[string]int32{"3": 3, "0": 1, "1%": 1, "20%": 2, "21%": 3, "100%": 10, "many": 1} {
		set.Spec.Strategy.RollingUpdate = &provisioningv1.RollingUpdateDPU{MaxUnavailable: ptr.To(intstr.Parse(value))}
		assert.Equal(t, want, maxUnavailable(set), value)
	}
}

func TestASetsLimitsTravelWithItsChange(t *testing.T) {
	s := newSite()
	s.node.Spec.DPUs = append(s.node.Spec.DPUs, provisioningv1.DPURef{Name: "second"})
	s.set.Spec.Strategy.RollingUpdate = &provisioningv1.RollingUpdateDPU{MaxUnavailable: ptr.To(intstr.FromInt32(4))}
	m := &member{settings: kube.SettingsOf(nil), node: &s.node, owner: &s.set}
	rolling := maintenancev1.Limit{Pool: maintenancev1.Pool{Name: "DPUSet dpf/fleet spec.strategy.rollingUpdate.maxUnavailable", Max: 4}, PerChange: true}

	upgrade := m.upgradeChange(s.dpu(), nil)
	assert.Equal(t, []maintenancev1.Limit{m.settings.UnavailableNodes, rolling}, upgrade.Limits)
	assert.Equal(t, &m.settings.Installations, upgrade.Slot)
	require.NotNil(t, upgrade.ExpectSiblings)
	assert.EqualValues(t, 2, upgrade.ExpectSiblings.Count)
	assert.True(t, m.change(s.dpu(), true).Limits[1].Unavailable, "a first install is not throttled")
	assert.Equal(t, maintenancev1.ChangePreparing, m.upgradeChange(s.dpu(), &preflight.Problem{}).State)
	assert.Equal(t, maintenancev1.ChangeFailed, m.upgradeChange(s.dpu(), &preflight.Problem{Refusal: true}).State)

	s.set.Spec.DPUTemplate.Spec.NodeEffect.Force = ptr.To(true)
	forced := m.upgradeChange(s.dpu(), nil)
	assert.NotContains(t, forced.Limits, m.settings.UnavailableNodes)
	assert.Nil(t, forced.ExpectSiblings)
	assert.True(t, forced.Effects.Immediate)
}
