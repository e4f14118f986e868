package gpuscenarios

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// The tests of the full hosts take turns: only the last of them is parallel.
var installed bool

// versions is what the full hosts run.
type versions struct {
	image    bfb.Versions
	nic, gpu string
}

// cards is how many DPUs each full host has.
var cards = [fullHosts]int{1, 2, 1}

// fullGroup returns the hosts of dpu.yaml, nic.yaml and gpu.yaml, with all three applied. Each of them allows one host at a time.
func fullGroup(t *testing.T) *group {
	t.Helper()
	start(t)
	g := &group{t: t, hosts: world.lab.Hosts()[:fullHosts], config: &gpuv1.DeviceConfig{ObjectMeta: metav1.ObjectMeta{Namespace: lab.GPUNamespace, Name: "lab"}}}
	t.Cleanup(g.explain)
	if installed {
		return g
	}
	installed = true
	m := world.lab.Manifests()
	m.DPUNodes, m.Discoveries = m.DPUNodes[:fullHosts], nil
	for i, node := range m.DPUNodes {
		node.Spec.DPUs = node.Spec.DPUs[:cards[i]]
	}
	require.NoError(t, world.lab.Apply(t.Context(), m))
	for i, host := range g.hosts {
		for _, card := range host.Cards[:cards[i]] {
			device, bmc := &provisioningv1.DPUDevice{}, card.BMC.Addr()
			device.Namespace, device.Name = lab.Namespace, provisioningv1.DPUDeviceName(card.Serial)
			device.Spec.SerialNumber, device.Spec.BMCIP, device.Spec.BMCPort = card.Serial, bmc.Addr().String(), int32(bmc.Port())
			create(t, device)
		}
	}
	g.awaitFleet()
	kubectlApply(t, world.lab.Path(lab.ManifestDir, lab.NICManifest), world.lab.Path(lab.ManifestDir, lab.GPUManifest))
	g.awaitFleet()
	return g
}

func kubectlApply(t *testing.T, files ...string) {
	t.Helper()
	// On a busy machine, reading the OpenAPI documents would put seconds between one object and the next.
	args := []string{"--kubeconfig", world.lab.Path(lab.KubeconfigFile), "--cache-dir", t.TempDir(), "apply", "--openapi-patch=false", "--validate=false"}
	for _, file := range files {
		args = append(args, "-f", file)
	}
	output, err := exec.CommandContext(t.Context(), world.lab.Path("bin", "kubectl"), args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// awaitFleet waits as pitcrew status --wait does, but for the full hosts alone.
func (g *group) awaitFleet() {
	g.t.Helper()
	var blockers []fleet.Blocker
	others := func(b fleet.Blocker) bool {
		return (b.Kind == fleet.KindDeviceConfig && b.Namespace != lab.GPUNamespace) || (b.Host != "" && !slices.Contains(g.hosts, world.lab.Host(b.Host)))
	}
	converged := assert.Eventually(g.t, func() bool {
		snapshot, err := fleet.Read(g.t.Context(), world.lab.Config())
		blockers = slices.DeleteFunc(snapshot.Blockers, others)
		return err == nil && len(blockers) == 0
	}, patience, time.Second)
	if !converged {
		g.t.Fatalf("the fleet has not converged: %v", blockers)
	}
}

// expectOneStop checks that since an earlier ledger each host has had one drain and one reboot, and what it runs.
func (g *group) expectOneStop(earlier lab.Ledger, want versions) {
	g.t.Helper()
	for i, host := range g.hosts {
		g.await("the host is in service", func() bool { return !g.record(i).Drained })
		record := world.lab.Ledger().Since(earlier).Hosts[i]
		assert.Equal(g.t, [3]int{1, 1, cards[i]}, [3]int{record.Drains, record.Reboots, record.Flashes}, "drains, reboots and flashes of %s", host.Name)
		assert.Equal(g.t, want.nic, record.NICDriver, host.Name)
		assert.Equal(g.t, world.lab.Registry().Host+"/amd/amdgpu:ubuntu-22.04-"+lab.HostKernel+"-"+want.gpu, g.kernel(i).Image, host.Name)
		assert.False(g.t, g.kernel(i).Refused, "the driver of %s was to be unloaded while in use", host.Name)
		for _, card := range host.Cards[:cards[i]] {
			assert.Equal(g.t, want.image, card.Arm.Versions(), card.Serial)
		}
		g.await("the upgrade is complete", func() bool { return g.state(i) == gpuv1.UpgradeComplete })
	}
}

// This also shows that requestors which each allow one host never have two down, whatever the cache and the leader do.
func TestThreeUpgradesShareOneStopThoughTheManagerKeepsDying(t *testing.T) {
	g := fullGroup(t)
	// Hosts without a DPUNode go through the same, and are rebooted from within.
	plain := newGroup(t, 2).apply().converge()
	most, mostPlain, before := g.mostCordoned(), plain.mostCordoned(), world.lab.Ledger()

	// The manager serves its webhooks, but registers nothing until it can be killed for that.
	world.chaos.muted.Store(true)
	defer world.chaos.muted.Store(false)
	plain.upgrade()
	kubectlApply(t, world.lab.Path(lab.ManifestDir, lab.UpgradeManifest))
	world.lab.KillManager()
	world.chaos.fresh.Store(true)
	world.chaos.muted.Store(false)
	world.chaos.on.Store(true)
	defer world.chaos.on.Store(false)
	g.awaitFleet()
	plain.converge()
	world.chaos.on.Store(false)
	require.NoError(t, world.lab.WaitForManager(t.Context()))

	g.expectOneStop(before, versions{world.lab.Images()[1].Versions, lab.NewerNICDriver, lab.NewerGPUDriver})
	plain.expect(lab.NewerGPUDriver, oneStop)
	assert.Equal(t, 1, most())
	assert.Equal(t, 1, mostPlain())
	assert.NotEmpty(t, plain.status().NodeModuleStatus[plain.hosts[0].Name].UpgradeStartTime)
	t.Logf("the manager was killed %d times", world.chaos.kills.Load())
	assert.GreaterOrEqual(t, world.chaos.kills.Load(), int32(3))
}

func TestAManagerThatLabelsAndHashesOtherwiseDisturbsNoHost(t *testing.T) {
	g := fullGroup(t)
	pods := func() sets.Set[types.UID] {
		var list corev1.PodList
		require.NoError(t, world.api.List(t.Context(), &list))
		uids := sets.New[types.UID]()
		for _, pod := range list.Items {
			if slices.Contains(g.hosts, world.lab.Host(pod.Spec.NodeName)) && pod.Namespace != metav1.NamespaceDefault && pod.DeletionTimestamp == nil {
				uids.Insert(pod.UID)
			}
		}
		return uids
	}
	before, running, unloads := world.lab.Ledger(), pods(), g.kernel(0).Unloads
	require.NotEmpty(t, running)

	// What an earlier release would have left: the same workloads, under other labels and hashes.
	const hash = "pitcrew.dev/applied"
	older := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{"release":"older"},"annotations":{%q:"older"}}}`, hash))
	var daemonSets appsv1.DaemonSetList
	require.NoError(t, world.api.List(t.Context(), &daemonSets, client.HasLabels{workload.StackLabel}))
	objects := []client.Object{&kmm.Module{ObjectMeta: g.meta("lab")}}
	for i := range daemonSets.Items {
		objects = append(objects, &daemonSets.Items[i])
	}
	for _, object := range slices.Concat(objects, []client.Object{
		&gpuv1.DeviceConfig{ObjectMeta: g.meta("lab")}, &nicv1.NicClusterPolicy{ObjectMeta: metav1.ObjectMeta{Name: "nic-cluster-policy"}},
		&provisioningv1.DPUSet{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "lab"}},
	}) {
		require.NoError(t, world.api.Patch(t.Context(), object, older))
	}
	restartManager(t)
	for _, object := range objects {
		g.await("the manager has applied "+object.GetName()+" again", func() bool {
			return world.api.Get(t.Context(), client.ObjectKeyFromObject(object), object) == nil && object.GetAnnotations()[hash] != "older"
		})
	}
	g.awaitFleet()

	// Once that is done, a further restart has nothing to write.
	last := int32(-1)
	require.Eventually(t, func() bool {
		previous := last
		last = world.chaos.writes.Load()
		return last == previous
	}, patience, 3*time.Second)
	restartManager(t)
	writes := world.chaos.writes.Load()
	g.never("the manager writes", func() bool { return world.chaos.writes.Load() != writes })

	for i, record := range world.lab.Ledger().Since(before).Hosts[:fullHosts] {
		assert.Equal(t, [3]int{}, [3]int{record.Drains, record.Reboots, record.Evictions}, g.hosts[i].Name)
	}
	assert.Equal(t, running, pods())
	assert.Equal(t, unloads, g.kernel(0).Unloads)
}

func restartManager(t *testing.T) {
	t.Helper()
	world.lab.KillManager()
	require.NoError(t, world.lab.WaitForManager(t.Context()))
}

// trickle serves data in small pieces, over the given time.
func trickle(ctx context.Context, w http.ResponseWriter, data []byte, over time.Duration) {
	const pieces = 60
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	for piece := range slices.Chunk(data, len(data)/pieces+1) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(over / pieces):
		}
		_, _ = w.Write(piece)
		_ = http.NewResponseController(w).Flush()
	}
}

func TestTheDriversWaitForAnImageThatTakesAMinuteToDownload(t *testing.T) {
	g := fullGroup(t)
	want := versions{bfb.Versions{DOCA: "3.3.0", BSP: "4.14.0.13850", UEFI: "4.14.0-7", ATF: "4.14.0-3"}, lab.NICDriver, "7.0"}
	if g.record(0).NICDriver == want.nic {
		want.nic = lab.NewerNICDriver
	}
	image := bfb.Build(want.image, 1<<20)
	// The gathering's cap is a minute too, and must not be what holds the hosts.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { trickle(r.Context(), w, image, 62*time.Second) }))
	defer server.Close()

	text, err := os.ReadFile(world.lab.Path(lab.ManifestDir, lab.UpgradeManifest))
	require.NoError(t, err)
	newer, file := world.lab.Images()[1], t.TempDir()+"/upgrade.yaml"
	next := strings.NewReplacer(newer.URL, server.URL+"/slow.bfb", newer.Name, "slow", lab.NewerNICDriver, want.nic, `"`+lab.NewerGPUDriver, `"`+want.gpu)
	require.NoError(t, os.WriteFile(file, []byte(next.Replace(string(text))), 0o600))

	before := world.lab.Ledger()
	kubectlApply(t, file)
	g.awaitWait(0, maintenancev1.WaitPreparing, "slow")
	t.Parallel()
	g.awaitFleet()
	g.expectOneStop(before, want)
}
