package maintenance

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/maintenance/drain"
)

// aboutToReboot returns a host whose reboot is recorded, and not yet asked for.
func aboutToReboot(t *testing.T, method maintenancev1.RebootMethod) *visit {
	v := stopFor(newChange("a", maintenancev1.StageNIC, method))
	v.hostReconciler = &hostReconciler{drainer: drain.New(nil, nil)}
	v.Client = newClient(t)
	v.Cache = noSignals{}
	v.dpuNode.Namespace, v.dpuNode.Name = labtest.Namespace(t, v.Client), "host"
	require.NoError(t, v.Client.Create(t.Context(), v.dpuNode))
	v.node = &corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{BootID: "first"}}}
	step(v)
	report(v, maintenancev1.ChangeStaged, "a")
	require.Equal(t, "first", v.host.Status.Stop.Reboot.BootID)
	return v
}

func drive(t *testing.T, v *visit) bool {
	finished, err := v.driveReboot(t.Context())
	require.NoError(t, err)
	return finished
}

func TestABootThatNobodyAskedForIsNoPowerCycle(t *testing.T) {
	v := aboutToReboot(t, maintenancev1.RebootPowerCycle)
	v.node.Status.NodeInfo.BootID = "warm"
	assert.False(t, drive(t, v))
	assert.False(t, drive(t, v))
	assert.Contains(t, v.dpuNode.Annotations, provisioningv1.ExternalRebootRequiredAnnotation)
	assert.False(t, v.rebooted(), "the power cycle must change the boot ID again")
}

func TestAnyBootServesAsASystemReboot(t *testing.T) {
	v := aboutToReboot(t, maintenancev1.RebootSystem)
	v.node.Status.NodeInfo.BootID = "warm"
	assert.True(t, drive(t, v))
	assert.NotContains(t, v.dpuNode.Annotations, provisioningv1.ExternalRebootRequiredAnnotation)
}

func TestARequestThatIsLostAfterItsRebootIsNotMadeAgain(t *testing.T) {
	v := aboutToReboot(t, maintenancev1.RebootPowerCycle)
	assert.False(t, drive(t, v))
	assert.False(t, drive(t, v))
	v.node.Status.NodeInfo.BootID, v.dpuNode.Annotations = "cold", nil
	assert.True(t, drive(t, v))
}

// noSignals is a cache without DPUNodeMaintenances.
type noSignals struct{ client.Reader }

func (noSignals) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }
