package gpu

import (
	"testing"

	"github.com/stretchr/testify/assert"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/upgrade"
)

func TestTheStartOfAnUpgradeMayWaitToBeWrittenUntilItsStopCouldEnd(t *testing.T) {
	p, node := offline(gpuv1.DriverPFPassthrough)
	begun := gpuv1.ModuleStatus{UpgradeStartTime: "noon"}
	updated := &gpuv1.DeviceConfigStatus{NodeModuleStatus: map[string]gpuv1.ModuleStatus{node.Name: begun}}
	mayWait := func(old *gpuv1.DeviceConfigStatus, state maintenancev1.ChangeState) bool {
		return onlyProgress(old, updated, []nodePlan{{node: node, Plan: upgrade.Plan{Status: begun, Change: &maintenancev1.Change{State: state}}}})
	}
	assert.True(t, mayWait(&p.config.Status, maintenancev1.ChangeStaged))
	assert.False(t, mayWait(&p.config.Status, maintenancev1.ChangeConfirmed))
	assert.True(t, mayWait(updated, maintenancev1.ChangeConfirmed))
	assert.False(t, mayWait(&gpuv1.DeviceConfigStatus{}, maintenancev1.ChangeStaged), "a claim is written at once")
}
