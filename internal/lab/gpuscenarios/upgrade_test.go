package gpuscenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/registry"
)

// It is not parallel, since its deadline is the whole fleet's.
func TestHostsThatDoNotComeBackAreNotRebootedAgainAndStopTheRollout(t *testing.T) {
	g := newGroup(t, 3)
	g.config.Spec.Driver.UpgradePolicy.MaxUnavailableNodes = new(intstr.FromInt32(2))
	g.apply().converge()
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "impatient"}}
	policy.Spec.Deadlines.Reboot, policy.Spec.Gather.Quiet = &metav1.Duration{Duration: time.Second}, &metav1.Duration{Duration: time.Second}
	create(t, policy)
	defer func() { assert.NoError(t, client.IgnoreNotFound(world.api.Delete(t.Context(), policy))) }()
	for _, host := range g.hosts {
		require.NoError(t, world.lab.Fault("host-no-return", host.Name))
	}
	in := func(state gpuv1.UpgradeState) []int {
		return slices.DeleteFunc([]int{0, 1, 2}, func(i int) bool { return g.state(i) != state })
	}

	// One host at a time may be upgraded, and two may fail.
	most := g.mostCordoned()
	g.upgrade().await("two hosts are down and have failed", func() bool {
		failed := in(gpuv1.RebootFailed)
		return len(failed) == 2 && g.record(failed[0]).Unreachable && g.record(failed[1]).Unreachable
	})
	g.awaitCondition(gpuv1.ConditionRolledOut, metav1.ConditionFalse, gpuv1.ReasonUpgradeFailed, "Reboot-Failed", "no new boot ID")
	lost, spared := in(gpuv1.RebootFailed)[0], in(gpuv1.UpgradeNotStarted)[0]
	g.awaitWait(spared, maintenancev1.WaitLimitReached)

	g.label(lost, gpuv1.UpgradeStateLabel, gpuv1.UpgradeRequired)
	g.await("the label has become a retry", func() bool {
		return g.stop(lost).Status.ObservedRetry > 0 && !metav1.HasLabel(g.node(lost).ObjectMeta, gpuv1.UpgradeStateLabel)
	})
	assert.Zero(t, g.record(spared).Drains)

	require.NoError(t, world.api.Delete(t.Context(), policy))
	for _, host := range g.hosts {
		require.NoError(t, world.lab.Fault("clear", host.Name))
	}
	g.converge().expect(lab.NewerGPUDriver, oneStop)
	assert.Equal(t, 2, most())
}

func TestNoHostStopsUntilItsImageIsBuiltAndSigned(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 1)
	driver := &g.config.Spec.Driver
	driver.Image, driver.ImageRegistrySecret = world.lab.Registry().Host+"/"+registry.PrivatePrefix+"$MOD_NAMESPACE", &corev1.LocalObjectReference{Name: "login"}
	driver.ImageSign = gpuv1.ImageSignSpec{KeySecret: &corev1.LocalObjectReference{Name: "pair"}, CertSecret: &corev1.LocalObjectReference{Name: "pair"}}
	g.apply().awaitCondition(gpuv1.ConditionError, metav1.ConditionTrue, "ValidationError: Validation failed:", "login does not exist", "pair does not exist")
	create(t, g.login("login"), &corev1.Secret{ObjectMeta: g.meta("pair"), StringData: map[string]string{"key": "k", "cert": "c"}})
	g.converge().expect(lab.GPUDriver, untouched)
	assert.Equal(t, gpuv1.InstallComplete, g.state(0))
	boot := g.hosts[0].BootID()

	world.lab.KMM().HoldBuilds(client.ObjectKeyFromObject(g.config), true)
	g.upgrade().awaitWait(0, maintenancev1.WaitPreparing, "waiting for KMM to build", lab.NewerGPUDriver)
	g.never("the host is stopped", func() bool { return g.record(0).Drains > 0 })
	assert.Equal(t, gpuv1.UpgradeNotStarted, g.state(0))

	world.lab.KMM().HoldBuilds(client.ObjectKeyFromObject(g.config), false)
	g.converge().expect(lab.NewerGPUDriver, oneStop)
	status := g.status().NodeModuleStatus[g.hosts[0].Name]
	_, err := time.Parse("2006-01-02 15:04:05 UTC", status.UpgradeStartTime)
	require.NoError(t, err)
	assert.NotEmpty(t, status.LastTransitionTime)
	status.UpgradeStartTime, status.LastTransitionTime = "", ""
	assert.Equal(t, gpuv1.ModuleStatus{ContainerImage: g.kernel(0).Image, KernelVersion: lab.HostKernel, Status: gpuv1.UpgradeComplete, BootID: boot}, status)
	g.await("the reboot's Job is gone", func() bool { return find[batchv1.Job](g.config.Namespace, g.hosts[0].Name+"-reboot").Name == "" })
}

func (g *group) login(name string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: g.meta(name), Type: corev1.SecretTypeDockerConfigJson,
		Data: map[string][]byte{corev1.DockerConfigJsonKey: world.lab.Registry().DockerConfig(registry.Password)},
	}
}

// runPod starts a pod without a controller on the first host.
func (g *group) runPod(name string, shape func(*corev1.PodSpec)) {
	g.t.Helper()
	pod := &corev1.Pod{ObjectMeta: g.meta(name), Spec: corev1.PodSpec{NodeName: g.hosts[0].Name, Containers: []corev1.Container{{Name: "main", Image: "app"}}}}
	pod.Labels = map[string]string{"app": name}
	shape(&pod.Spec)
	create(g.t, pod)
	g.await("the pod runs", func() bool { return find[corev1.Pod](pod.Namespace, name).Status.Phase == corev1.PodRunning })
}

func withGPU(pod *corev1.PodSpec) {
	pod.Containers[0].Resources.Limits = corev1.ResourceList{"amd.com/gpu": resource.MustParse("1")}
}

func TestADrainRespectsABudgetThatPodDeletionDoesNot(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 1)
	policy := g.config.Spec.Driver.UpgradePolicy
	policy.RebootRequired = new(false)
	policy.NodeDrainPolicy, policy.PodDeletionPolicy = &gpuv1.PodRemovalSpec{Force: new(true), TimeoutSeconds: new(1)}, &gpuv1.PodRemovalSpec{Force: new(true)}
	// No taint gets rid of this exporter.
	g.config.Spec.MetricsExporter.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	g.apply().converge()
	g.runPod("training", withGPU)
	g.runPod("render", func(s *corev1.PodSpec) {
		s.Volumes = []corev1.Volume{{Name: "card", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev/dri/renderD128"}}}}
	})
	g.runPod("bystander", func(*corev1.PodSpec) {})
	create(t, &policyv1.PodDisruptionBudget{ObjectMeta: g.meta("training"), Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "training"}},
	}})

	g.upgrade().awaitCondition(gpuv1.ConditionRolledOut, metav1.ConditionFalse, "Drain-Failed", "training cannot be evicted")
	assert.Zero(t, g.kernel(0).Unloads)

	g.change(func(s *gpuv1.DeviceConfigSpec) { s.Driver.UpgradePolicy.NodeDrainPolicy = nil }).converge().expect(lab.NewerGPUDriver, counts{Drains: 1})
	for name, stays := range map[string]bool{"training": false, "render": false, "bystander": true} {
		pod, err := kube.Find[corev1.Pod](t.Context(), world.api, g.config.Namespace, name)
		require.NoError(t, err)
		assert.Equal(t, stays, pod != nil, name)
	}
}

func TestNewModuleParametersRollOutAsAnUpgrade(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 2).apply().converge()
	most := g.mostCordoned()
	g.change(func(s *gpuv1.DeviceConfigSpec) { s.Driver.KernelModuleConfig.Parameters = []string{"noretry=1"} }).converge().expect(lab.GPUDriver, oneStop)
	assert.Equal(t, 1, most())
	for i := range g.hosts {
		assert.Equal(t, []string{"noretry=1"}, g.kernel(i).Parameters)
	}
}

func TestWithoutAPolicyAnAdministratorRelabelsEachNode(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 1)
	g.config.Spec.Driver.UpgradePolicy = nil
	g.apply().converge().upgrade().converge()
	g.never("the host is asked to stop", func() bool { return g.stop(0).Name != "" })
	g.expect(lab.GPUDriver, untouched)
	assert.Equal(t, gpuv1.UpgradeNotStarted, g.state(0))

	// Clearing the Node is the administrator's job too.
	g.runPod("training", withGPU)
	g.label(0, kmm.VersionLabel(client.ObjectKeyFromObject(g.config)), lab.NewerGPUDriver)
	g.await("the driver will not unload", func() bool { return g.kernel(0).Refused })
	assert.Zero(t, g.kernel(0).Unloads)
	require.NoError(t, world.api.Delete(t.Context(), &corev1.Pod{ObjectMeta: g.meta("training")}))
	g.await("the new driver is reported", func() bool {
		return g.state(0) == gpuv1.InstallComplete && containsAll(g.status().NodeModuleStatus[g.hosts[0].Name].ContainerImage, []string{lab.NewerGPUDriver})
	})
	assert.Zero(t, g.record(0).Drains)
}

func TestAnUpgradeThatHasBegunIsSeenThroughThoughTheSpecIsRefused(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 2).apply().converge()
	for _, host := range g.hosts {
		host.HoldReboot()
	}
	g.upgrade().await("a host is rebooting", func() bool { return g.record(0).Unreachable || g.record(1).Unreachable })
	first := slices.IndexFunc([]int{0, 1}, func(i int) bool { return g.record(i).Unreachable })
	g.change(func(s *gpuv1.DeviceConfigSpec) {
		s.DevicePlugin.ImageRegistrySecret = &corev1.LocalObjectReference{Name: "login"}
	})
	g.awaitCondition(gpuv1.ConditionReady, metav1.ConditionFalse, "login does not exist")
	g.await("the other host's change is withdrawn", func() bool { return len(g.stop(1-first).Spec.Changes) == 0 })
	for _, host := range g.hosts {
		host.ReleaseReboot()
	}
	g.await("the first host is back in service", func() bool { return g.state(first) == gpuv1.UpgradeComplete && !g.record(first).Drained })
	assert.Zero(t, g.record(1-first).Drains)

	create(t, g.login("login"))
	g.converge().expect(lab.NewerGPUDriver, oneStop)
}

func TestTheDriverLoadsUnderTheTaintOfAnotherChange(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 1).apply().converge()
	host := g.hosts[0].Name
	bios := maintenancev1.Change{
		Name: "bios", Requestor: maintenancev1.Requestor{Kind: "BIOSUpdate", Name: "spring"}, Revision: "2",
		Stage: maintenancev1.StagePlaybook, State: maintenancev1.ChangePreparing,
		Effects: maintenancev1.Effects{Taint: &corev1.Taint{Key: "example.com/bios", Effect: corev1.TaintEffectNoSchedule}},
	}
	report := func(state maintenancev1.ChangeState) {
		bios.State = state
		require.NoError(t, kube.ApplyChange(t.Context(), world.api, host, bios))
	}
	report(maintenancev1.ChangePreparing)
	g.upgrade().await("both changes could go", func() bool {
		changes := g.stop(0).Spec.Changes
		return slices.ContainsFunc(changes, func(c maintenancev1.Change) bool { return c.State == maintenancev1.ChangePending })
	})
	report(maintenancev1.ChangePending)
	g.await("the BIOS has its turn", func() bool { return g.stop(0).HasTurn(bios.Name, bios.Revision) })
	// Its taint stays until the host is released.
	require.NoError(t, kube.WithdrawChange(t.Context(), world.api, host, bios.Name))
	g.converge().expect(lab.NewerGPUDriver, oneStop)
}
