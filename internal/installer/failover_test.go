package installer_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// The BMCs know only the standby's address, the images' origin is gone, and the managers have only family dpu's rights.
func TestALeaderKilledMidFlashAddsNothingToTheLedger(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l, err := lab.Start(ctx, lab.Options{
		Dir: t.TempDir(), Hosts: 2, HardwareTime: 5 * time.Second, Progress: os.Stderr,
		ManagerBinary: self(t), ManagerArgs: []string{"--peer-ip", "127.0.0.1", "--families", "dpu"},
	})
	require.NoError(t, err)
	defer l.Stop()
	api, err := client.New(l.Config(), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	for _, name := range []string{"pitcrew-manager-nic", "pitcrew-manager-gpu", "pitcrew-manager-dataplane"} {
		require.NoError(t, client.IgnoreNotFound(api.Delete(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: named("", name)})))
		require.NoError(t, client.IgnoreNotFound(api.Delete(ctx, &rbacv1.RoleBinding{ObjectMeta: named(home, name)})))
	}

	leader, err := l.StartReplica("leader")
	require.NoError(t, err)
	lease := &coordinationv1.Lease{ObjectMeta: named(home, "pitcrew")}
	hand := func(spec string) error {
		return api.Patch(ctx, lease, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
	}
	// The long duration lasts until the new holder renews, however slowly it starts.
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, hand(`{"holderIdentity":"`+leader.Identity+`","leaseDurationSeconds":600}`))
	})
	l.KillManager()
	require.NoError(t, l.WaitForManager(ctx))

	m := l.Manifests()
	require.NoError(t, l.Apply(ctx, m))
	require.NoError(t, api.Create(ctx, m.UpgradeBFB))
	converge := func(image string, stops int) {
		t.Helper()
		eventually(t, func(c *assert.CollectT) {
			var dpus provisioningv1.DPUList
			require.NoError(c, api.List(ctx, &dpus))
			require.Len(c, dpus.Items, 2)
			for _, dpu := range dpus.Items {
				require.Equal(c, image, dpu.Spec.BFB)
				require.Equal(c, provisioningv1.DPUReady, dpu.Status.Phase, dpu.Status.Conditions)
			}
		})
		for _, host := range l.Ledger().Hosts {
			assert.Equal(t, []int{stops, stops, stops}, []int{host.Drains, host.Flashes, host.Reboots}, "drains, flashes and reboots of %s", host.Name)
		}
	}
	converge(m.BFB.Name, 1)
	eventually(t, func(c *assert.CollectT) {
		copies, err := filepath.Glob(l.Path(lab.StateDir, "manager", "sha256", "*.bfb"))
		require.NoError(c, err)
		require.Len(c, copies, 2)
	})
	require.NoError(t, l.Origin().SetAway(true))

	require.NoError(t, api.Patch(ctx, m.DPUSet, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"dpuTemplate":{"spec":{"bfb":{"name":"`+m.UpgradeBFB.Name+`"}}}}}`))))
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(l.Ledger().Hosts, func(host lab.HostRecord) bool { return host.FlashesBegun > 1 && host.Flashes == 1 })
	}, patience, tick)
	require.NoError(t, api.Get(ctx, client.ObjectKeyFromObject(lease), lease))
	require.Equal(t, leader.Identity, *lease.Spec.HolderIdentity)
	leader.Kill()

	converge(m.UpgradeBFB.Name, 2)
	require.NoError(t, l.ManagerCrash())
}
