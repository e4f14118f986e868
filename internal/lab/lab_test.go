package lab_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// These tests have the lab to themselves: its manager is this binary, which
// lists the Nodes once, reports ready, and touches nothing.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "manager" {
		fmt.Println(idleManager())
		os.Exit(1)
	}
	ctrllog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func idleManager() error {
	flag := func(name string) string { return os.Args[slices.Index(os.Args, name)+1] }
	if slices.Contains(os.Args, "--refuse") {
		return fmt.Errorf("refusing to start in %s", flag("--namespace"))
	}
	config, err := clientcmd.BuildConfigFromFlags("", flag("--kubeconfig"))
	if err != nil {
		return err
	}
	if _, err := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(context.Background(), metav1.ListOptions{}); err != nil {
		return err
	}
	return http.ListenAndServe(flag("--health-address"), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

type fixture struct {
	*lab.Lab
	client client.Client
	// proxied counts the manager's requests.
	proxied atomic.Int32
}

func eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*time.Minute, 50*time.Millisecond)
}

func TestLab(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	f := &fixture{}
	f.Lab, err = lab.Start(t.Context(), lab.Options{
		Dir: t.TempDir(), Hosts: 6, DPUsPerHost: 2, HardwareTime: 500 * time.Millisecond, ManagerBinary: self, Progress: os.Stderr,
		InterceptManager: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				f.proxied.Add(1)
				next.ServeHTTP(w, r)
			})
		},
	})
	require.NoError(t, err)
	defer f.Stop()
	f.client, err = client.New(f.Config(), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	require.NoError(t, f.Apply(t.Context(), f.Manifests()))

	// Each of these has a host of its own, so any can run alone.
	hosts := f.Hosts()
	t.Run("an evicted workload returns once its host is uncordoned", func(t *testing.T) { f.eviction(t, hosts[0]) })
	t.Run("a host is unreachable from a flash until its reboot ends", func(t *testing.T) { f.flashAndReboot(t, hosts[1]) })
	t.Run("a request for an external reboot is served once", func(t *testing.T) { f.externalReboot(t, hosts[2]) })
	t.Run("Jobs succeed, fail and reboot hosts", func(t *testing.T) { f.jobs(t, hosts[3]) })
	t.Run("a Node registers again under a new UID", func(t *testing.T) { f.reregister(t, hosts[4]) })
	t.Run("faults strike their target until cleared", func(t *testing.T) { f.faults(t, hosts[5]) })
	t.Run("the discoveries cover the BMCs and nothing else", func(t *testing.T) { checkDiscoveries(t, f.Lab) })
	t.Run("the DPU cluster shows strangers only its cluster-info", f.dpuCluster)
	t.Run("a killed manager is replaced", f.killManager)

	f.Stop()
	_, err = net.Dial("tcp", hosts[0].Cards[0].BMC.Addr().String())
	require.Error(t, err, "a BMC still listens")
	require.Error(t, f.client.List(t.Context(), &corev1.NodeList{}), "the API server still answers")
	saved, err := lab.SavedLedger(f.Path())
	require.NoError(t, err)
	assert.Equal(t, f.Ledger().MaxHostsDown, saved.MaxHostsDown)
	assert.Len(t, saved.Hosts, len(hosts))
}

func (f *fixture) record(host *lab.Host) lab.HostRecord {
	return f.Ledger().Hosts[slices.Index(f.Hosts(), host)]
}

func (f *fixture) node(t require.TestingT, host *lab.Host) *corev1.Node {
	node := &corev1.Node{}
	require.NoError(t, f.client.Get(context.Background(), client.ObjectKey{Name: host.Name}, node))
	return node
}

func (f *fixture) workload(t require.TestingT, host *lab.Host) *corev1.Pod {
	var pods corev1.PodList
	require.NoError(t, f.client.List(context.Background(), &pods, client.MatchingLabels{"app": "workload", lab.WorkloadHostLabel: host.Name}))
	require.Len(t, pods.Items, 1)
	return &pods.Items[0]
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (f *fixture) eviction(t *testing.T, host *lab.Host) {
	first := f.workload(t, host)
	require.Equal(t, corev1.PodRunning, first.Status.Phase)
	require.NoError(t, f.client.Patch(t.Context(), f.node(t, host), mergePatch(`{"spec":{"unschedulable":true}}`)))
	require.NoError(t, f.client.SubResource("eviction").Create(t.Context(), first, &policyv1.Eviction{}))
	eventually(t, func(c *assert.CollectT) { assert.NotEqual(c, first.UID, f.workload(c, host).UID) })

	require.NoError(t, f.client.Patch(t.Context(), f.node(t, host), mergePatch(`{"spec":{"unschedulable":false}}`)))
	eventually(t, func(c *assert.CollectT) {
		pod, record := f.workload(c, host), f.record(host)
		assert.Equal(c, corev1.PodRunning, pod.Status.Phase)
		assert.Equal(c, host.Name, pod.Spec.NodeName)
		assert.Equal(c, []int{1, 1}, []int{record.Drains, record.Evictions})
		assert.False(c, record.Drained)
	})
}

func (f *fixture) flashAndReboot(t *testing.T, host *lab.Host) {
	firstBoot, image := f.node(t, host).Status.NodeInfo.BootID, f.Images()[0].Versions
	host.Cards[0].Arm.Halt()
	host.Cards[0].Arm.Install(bfb.Info{Versions: image}, nil)
	host.Cards[1].Arm.Halt()
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, 1, f.record(host).Flashes)
		assert.Equal(c, corev1.ConditionUnknown, f.node(c, host).Status.Conditions[0].Status)
	})
	pod := f.workload(t, host)
	require.NoError(t, f.client.Delete(t.Context(), pod))

	host.HoldReboot()
	done := make(chan error)
	go func() { done <- host.Reboot(t.Context(), false) }()
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, f.record(host).Reboots) })
	// The second card's transfer ends with the power off.
	host.Cards[1].Arm.Install(bfb.Info{Versions: image}, nil)
	assert.Equal(t, firstBoot, f.node(t, host).Status.NodeInfo.BootID)
	assert.NoError(t, f.client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod), "no kubelet is there to finish the deletion")

	host.ReleaseReboot()
	require.NoError(t, <-done)
	node := f.node(t, host)
	assert.Equal(t, corev1.ConditionTrue, node.Status.Conditions[0].Status)
	assert.NotEqual(t, firstBoot, node.Status.NodeInfo.BootID)
	record := f.record(host)
	assert.Equal(t, []int{1, 1, 0}, []int{record.Flashes, record.CutFlashes, record.Drains})
	assert.Equal(t, []bfb.Versions{image}, record.Cards[0].Flashed)
	eventually(t, func(c *assert.CollectT) { assert.NotEqual(c, pod.UID, f.workload(c, host).UID) })
}

func (f *fixture) externalReboot(t *testing.T, host *lab.Host) {
	node := &provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: host.Name}}
	for i, method := range []provisioningv1.RebootMethodType{provisioningv1.RebootMethodSystemLevelReset, provisioningv1.RebootMethodPowerCycle} {
		require.NoError(t, f.client.Status().Patch(t.Context(), node, mergePatch(`{"status":{"rebootMethod":%q}}`, method)))
		require.NoError(t, f.client.Patch(t.Context(), node, mergePatch(`{"metadata":{"annotations":{%q:"true"}}}`, provisioningv1.ExternalRebootRequiredAnnotation)))
		// A change during the reboot is no second request.
		require.NoError(t, f.client.Patch(t.Context(), node, mergePatch(`{"metadata":{"labels":{"method":%q}}}`, method)))
		eventually(t, func(c *assert.CollectT) {
			var now provisioningv1.DPUNode
			require.NoError(c, f.client.Get(t.Context(), client.ObjectKeyFromObject(node), &now))
			assert.Empty(c, now.Annotations)
		})
		assert.Equal(t, []int{i + 1, i}, []int{f.record(host).Reboots, f.record(host).ColdReboots})
	}
}

func (f *fixture) jobs(t *testing.T, host *lab.Host) {
	for _, test := range []struct {
		image, target string
		want          batchv1.JobConditionType
	}{
		{lab.TrueImage, "", batchv1.JobComplete},
		{lab.FailImage + ":v1", "", batchv1.JobFailed},
		{lab.RebootImage, "no-such-host", batchv1.JobFailed},
		{lab.RebootImage, host.Name, batchv1.JobComplete},
	} {
		job := &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, GenerateName: "job-"},
			Spec: batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever,
				Containers: []corev1.Container{{Name: "main", Image: test.image, Env: []corev1.EnvVar{
					{Name: "DPUNODE_NAME", Value: test.target}, {Name: "DPUNODE_REBOOT_METHOD", Value: "PowerCycle"},
				}}},
			}}},
		}
		require.NoError(t, f.client.Create(t.Context(), job))
		eventually(t, func(c *assert.CollectT) {
			require.NoError(c, f.client.Get(t.Context(), client.ObjectKeyFromObject(job), job))
			assert.True(c, slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == test.want }), "%+v", test)
		})
	}
	assert.Equal(t, []int{1, 1}, []int{f.record(host).Reboots, f.record(host).ColdReboots})
	assert.True(t, host.Reachable())
}

func (f *fixture) reregister(t *testing.T, host *lab.Host) {
	before := f.node(t, host)
	require.NoError(t, host.Reregister(t.Context()))
	after := f.node(t, host)
	assert.NotEqual(t, before.UID, after.UID)
	assert.Equal(t, before.Labels, after.Labels)
	assert.Equal(t, "rack-1", after.Labels[lab.RackLabel])
}

func (f *fixture) faults(t *testing.T, host *lab.Host) {
	answers := func(card *lab.Card) bool {
		_, err := redfish.New(card.BMC.Addr()).Probe(t.Context())
		return err == nil
	}
	require.NoError(t, f.Fault("bmc-dead", host.Cards[0].Serial))
	assert.False(t, answers(host.Cards[0]))
	assert.True(t, answers(host.Cards[1]))

	require.NoError(t, f.Fault("host-no-return", host.Name))
	require.NoError(t, f.Fault("host-reboot", host.Name))
	eventually(t, func(c *assert.CollectT) {
		require.Equal(c, 1, f.record(host).Reboots)
		running, _ := host.Cards[1].Arm.OS()
		assert.True(c, running)
	})
	assert.Never(t, host.Reachable, 500*time.Millisecond, 10*time.Millisecond)

	require.NoError(t, f.Fault("clear", ""))
	eventually(t, func(c *assert.CollectT) { assert.True(c, host.Reachable() && answers(host.Cards[0])) })

	assert.ErrorContains(t, f.Fault("flood", ""), `there is no fault "flood"`)
	assert.ErrorContains(t, f.Fault("bmc-dead", "host-99"), `"host-99" is neither a host`)
	assert.ErrorContains(t, f.Fault("host-reboot", host.Cards[0].Serial), "needs a host")
	assert.ErrorContains(t, f.Fault("kill-manager", host.Name), "takes no target")
}

func (f *fixture) dpuCluster(t *testing.T) {
	stranger := kubernetes.NewForConfigOrDie(rest.AnonymousClientConfig(f.DPUClusterConfig())).CoreV1()
	info, err := stranger.ConfigMaps(metav1.NamespacePublic).Get(t.Context(), "cluster-info", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Contains(t, info.Data["kubeconfig"], f.DPUClusterConfig().Host)
	_, err = stranger.Nodes().List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsForbidden(err), "got %v", err)

	nodes, err := kubernetes.NewForConfigOrDie(f.DPUClusterConfig()).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Empty(t, nodes.Items, "the hosts are in the other cluster")
}

func (f *fixture) killManager(t *testing.T) {
	require.EqualValues(t, 1, f.proxied.Load())
	usage, err := f.MeasureManager()
	require.NoError(t, err)
	assert.Positive(t, usage.CPU)
	assert.Greater(t, usage.PeakRSS, int64(1<<20))
	require.NoError(t, f.WaitForManager(t.Context()))
	assert.EqualValues(t, 2, f.proxied.Load())
	assert.NoError(t, f.ManagerCrash())

	audit, err := os.ReadFile(f.Path(lab.AuditLogFile))
	require.NoError(t, err)
	assert.Contains(t, string(audit), `"verb":"list","user":{"username":"`+lab.ManagerUser+`"`)
}

func checkDiscoveries(t *testing.T, l *lab.Lab) {
	var bmcs, scanned []string
	for _, host := range l.Hosts() {
		for _, card := range host.Cards {
			bmcs = append(bmcs, card.BMC.Addr().String())
		}
	}
	for _, discovery := range l.Manifests().Discoveries {
		r := discovery.Spec.IPRangeSpec.IPRange
		for addr := netip.MustParseAddr(r.StartIP); addr.Compare(netip.MustParseAddr(r.EndIP)) <= 0; addr = addr.Next() {
			assert.True(t, addr.IsLoopback())
			scanned = append(scanned, netip.AddrPortFrom(addr, uint16(r.Port)).String())
		}
	}
	assert.ElementsMatch(t, bmcs, scanned)
}

func TestOnOneAddressEachBMCHasADiscovery(t *testing.T) {
	t.Parallel()
	l, err := lab.Start(t.Context(), lab.Options{Dir: t.TempDir(), Hosts: 3, OneAddress: true})
	require.NoError(t, err)
	defer l.Stop()
	checkDiscoveries(t, l)
	m := l.Manifests()
	assert.Len(t, m.Discoveries, 3)
	assert.NoError(t, l.Apply(t.Context(), m))
}

func TestAManagerThatCannotStartIsReportedInItsOwnWords(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	dir := t.TempDir()
	_, err = lab.Start(t.Context(), lab.Options{Dir: dir, ManagerBinary: self, ManagerArgs: []string{"--refuse"}})
	require.ErrorContains(t, err, "refusing to start in "+lab.Namespace)
	pid, err := lab.Runner(dir)
	require.NoError(t, err)
	assert.Zero(t, pid)
}
