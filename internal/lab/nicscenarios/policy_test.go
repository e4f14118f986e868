package nicscenarios

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/whereabouts"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/registry"
)

const driverSet = "mofed-ubuntu22.04-54669c9886-ds"

func mirror() string { return world.lab.Registry().Host + "/mirror" }

// example returns one of NVIDIA's policies, with every image at the lab's registry.
func (r *rig) example(name string) spec {
	text, err := os.ReadFile(filepath.Join(labtest.ReferenceDir(r), "examples", "nic", name))
	require.NoError(r, err)
	var policy nicv1.NicClusterPolicy
	require.NoError(r, yaml.UnmarshalStrict(regexp.MustCompile(`repository: .*`).ReplaceAll(text, []byte("repository: "+mirror())), &policy))
	return policy.Spec
}

func (r *rig) daemonSets() []appsv1.DaemonSet {
	var sets appsv1.DaemonSetList
	require.NoError(r, world.api.List(r.Context(), &sets, client.InNamespace(lab.Namespace)))
	return sets.Items
}

func (r *rig) driverImage() string {
	return find[appsv1.DaemonSet](r, lab.Namespace, driverSet).Spec.Template.Spec.Containers[0].Image
}

// assertNoWrites checks that the manager writes nothing during an action, and for a while after.
func (r *rig) assertNoWrites(action func()) {
	r.Helper()
	writes := func() []string {
		world.mu.Lock()
		defer world.mu.Unlock()
		return slices.DeleteFunc(slices.Clone(world.writes), func(write string) bool { return strings.Contains(write, "/other-") })
	}
	before := len(writes())
	action()
	time.Sleep(time.Second) // A slow machine can only make this pass.
	assert.Empty(r, writes()[before:])
}

// settle waits until every DaemonSet and the policy say that all is rolled out, after which nothing is left to write.
func (r *rig) settle() {
	r.converge()
	r.eventually("the DaemonSets are rolled out", func() bool {
		return !slices.ContainsFunc(r.daemonSets(), func(set appsv1.DaemonSet) bool {
			return set.Status.ObservedGeneration < set.Generation || set.Status.NumberAvailable != set.Status.DesiredNumberScheduled ||
				(set.Name != driverSet && workload.Unready(&set) != "")
		})
	})
	// A manager that is gone has no pass under way that began before all that.
	r.restartManager()
	r.reports(nicv1.StateReady)
}

func TestEachOfNVIDIAsExamplesBecomesReady(t *testing.T) {
	r := newRig(t)
	for _, example := range []struct {
		file       string
		components int
	}{{"sample.yaml", 2}, {"ocp-hostdev.yaml", 2}, {"basic.yaml", 5}, {"full.yaml", 11}} {
		wanted := r.example(example.file)
		r.edit(func(s *spec) { *s = wanted })
		r.converge()
		states := r.policy().Status.AppliedStates
		require.Len(t, states, 11)
		assert.Len(t, slices.DeleteFunc(states, func(s nicv1.AppliedState) bool { return s.State != nicv1.StateReady }), example.components, example.file)
	}
}

func TestTheWholeStackUsesItsMirrorStaysQuietAndLeavesItsAllocationsBehind(t *testing.T) {
	r := newRig(t)
	full := r.example("full.yaml")
	full.OFEDDriver.UpgradePolicy.SafeLoad, full.OFEDDriver.UpgradePolicy.MaxParallelUpgrades = true, new(int32(0))
	full.SriovDevicePlugin.UseCdi = true
	full.SecondaryNetwork.Multus.Config = `{"name": "multus-cni-network", "type": "multus"}`
	r.edit(func(s *spec) { *s = *full.DeepCopy() })
	r.converge()
	pool := &nvipam.IPPool{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "pool"}, Spec: nvipam.IPPoolSpec{Subnet: "10.0.0.0/24", PerNodeBlockSize: 8}}
	taken := &whereabouts.IPPool{ObjectMeta: pool.ObjectMeta, Spec: whereabouts.IPPoolSpec{Range: "10.1.0.0/24", Allocations: map[string]whereabouts.IPAllocation{"1": {ContainerID: "c"}}}}
	for _, object := range []client.Object{pool, taken} {
		r.eventually("the CRD is served", func() bool { return world.api.Create(t.Context(), object) == nil })
		defer r.delete(object)
	}
	pool.Status.Allocations = []nvipam.Allocation{{NodeName: host(0), StartIP: "10.0.0.1", EndIP: "10.0.0.8"}}
	require.NoError(t, world.api.Status().Update(t.Context(), pool))
	r.edit(func(s *spec) { s.NvIpam.EnableWebhook = true })
	r.settle()

	images := 0
	var deployments appsv1.DeploymentList
	require.NoError(t, world.api.List(t.Context(), &deployments, client.InNamespace(lab.Namespace)))
	var pods []corev1.PodSpec
	for _, set := range r.daemonSets() {
		pods = append(pods, set.Spec.Template.Spec)
	}
	for _, deployment := range deployments.Items {
		pods = append(pods, deployment.Spec.Template.Spec)
	}
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			assert.True(t, strings.HasPrefix(container.Image, mirror()+"/"), container.Image)
			images++
		}
	}
	assert.Equal(t, 12+4, images, "containers and init containers")

	r.assertNoWrites(func() {
		r.restartManager()
		r.patchNode(0, `{"metadata": {"labels": {"unrelated": "true"}}}`)
	})
	r.delete(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "pitcrew-nic-multus"}})
	r.eventually("the role is back", func() bool { return find[rbacv1.ClusterRole](r, "", "pitcrew-nic-multus") != nil })

	assertKept := func() {
		assert.Equal(t, pool.Status, find[nvipam.IPPool](r, lab.Namespace, "pool").Status)
		assert.Equal(t, taken.Spec, find[whereabouts.IPPool](r, lab.Namespace, "pool").Spec)
		crd := find[apiextensionsv1.CustomResourceDefinition](r, "", "network-attachment-definitions.k8s.cni.cncf.io")
		assert.Empty(t, crd.OwnerReferences)
	}
	r.edit(func(s *spec) { s.NvIpam, s.SecondaryNetwork.IpamPlugin = nil, nil })
	r.reports(nicv1.StateReady)
	assert.Nil(t, find[appsv1.DaemonSet](r, lab.Namespace, "whereabouts"))
	assert.Nil(t, find[rbacv1.ClusterRole](r, "", "pitcrew-nic-nv-ipam-node"))
	assert.Nil(t, find[admissionv1.ValidatingWebhookConfiguration](r, "", "pitcrew-nic-nv-ipam"))
	assertKept()

	r.delete(r.policy())
	r.eventually("the stack is gone", func() bool {
		labels := r.node(0).Labels
		return len(r.pods(nil)) == 0 && len(r.daemonSets()) == 0 && find[corev1.ConfigMap](r, lab.Namespace, "rdma-devices") == nil &&
			labels[nicv1.PoolLabel]+labels[nicv1.UpgradeStateLabel] == "" && labels[nicv1.WaitLabel] == "false"
	})
	r.eventually("nothing is left", func() bool {
		var roles rbacv1.ClusterRoleBindingList
		require.NoError(t, world.api.List(t.Context(), &roles, client.HasLabels{nicv1.StateLabel}))
		return len(roles.Items) == 0
	})
	assertKept()
}

func TestNoDriverIsUnloadedWhenDiscoveredLabelsVanish(t *testing.T) {
	r := converged(t, func(s *spec) {
		s.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: nicv1.OSLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{"ubuntu"}}},
		}}}}
	})
	label := func(i int, values ...any) {
		r.patchNode(i, `{"metadata": {"labels": {"`+nicv1.NICLabel+`": %s, "`+nicv1.OSLabel+`": %s, "`+nicv1.OSVersionLabel+`": %s, "`+nicv1.KernelLabel+`": %s}}}`, values...)
	}
	restore := func(i int, kernel string) { label(i, `"true"`, `"ubuntu"`, `"22.04"`, `"`+kernel+`"`) }
	for i := range hostCount {
		label(i, "null", "null", "null", "null")
		defer restore(i, lab.HostKernel)
	}
	r.eventually("the DaemonSet controller has acted on it", func() bool { return len(r.pods(map[string]string{nicv1.UsesDriverLabel: "true"})) == 0 })
	r.restartManager()
	r.reports(nicv1.StateNotReady, "Node Feature Discovery", host(2)+" keeps its driver without "+nicv1.NICLabel)
	for i := range hostCount {
		restore(i, lab.HostKernel)
	}
	r.converge()
	r.assertDid(0, 0, 0, 1, 2)

	// A label with a new value is another matter.
	restore(0, "6.8.0-45-generic")
	r.eventually("the new kernel has a pool", func() bool { return r.did(0).NICUnloads == 1 && len(r.daemonSets()) == 3 })
	r.converge()
	restore(0, lab.HostKernel)
	r.eventually("the empty pool is gone", func() bool { return r.did(0).NICUnloads == 2 && len(r.daemonSets()) == 2 })
	r.converge()
}

func TestPrecompiledImagesAreLookedUpAndOutlastTheRegistry(t *testing.T) {
	r := converged(t)
	images, before := world.lab.Registry(), r.driverImage()
	r.edit(func(s *spec) {
		s.OFEDDriver.Repository, s.OFEDDriver.ImagePullSecrets, s.OFEDDriver.ForcePrecompiled = images.Host+"/private", []string{"pull"}, true
	})
	r.reports(nicv1.StateNotReady, "401 Unauthorized", "pull secret pull does not exist")
	r.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "pull"},
		Type:       corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: images.DockerConfig(registry.Password)},
	})
	tag := version(world.release) + "-" + lab.HostKernel + "-ubuntu22.04-amd64"
	r.reports(nicv1.StateNotReady, "forcePrecompiled is set, and there is no image", tag)
	assert.Equal(t, before, r.driverImage())
	r.assertDid(0, 0, 0, 1, 2)

	require.NoError(t, images.Push(t.Context(), "private/doca-driver", tag))
	r.edit(func(s *spec) { s.OFEDDriver.ImagePullSecrets = []string{"absent", "pull"} })
	r.reports(nicv1.StateReady)
	r.edit(func(s *spec) { s.OFEDDriver.ForcePrecompiled = false })
	r.converge()
	precompiled := images.Host + "/private/doca-driver:" + tag
	assert.Equal(t, precompiled, r.driverImage())

	images.SetAway(true)
	defer images.SetAway(false)
	r.restartManager()
	r.reports(nicv1.StateReady, "precompiled images are not known", "503")
	assert.Equal(t, precompiled, r.driverImage())
	r.assertDid(1, 1, 0, 1, 2)
}

func TestCertificatesAreMountedOnceTheirConfigMapExists(t *testing.T) {
	r := converged(t)
	r.edit(func(s *spec) { s.OFEDDriver.CertConfig = &nicv1.ConfigMapNameReference{Name: "authorities"} })
	r.reports(nicv1.StateNotReady, "certConfig names ConfigMap "+lab.Namespace+"/authorities, which does not exist")
	r.create(workload.File(lab.Namespace, "authorities", "site.pem", "text"))
	r.reports(nicv1.StateReady)
	r.converge()
	assert.Contains(t, r.pods(map[string]string{nicv1.DriverLabel: ""})[0].Spec.Containers[0].VolumeMounts,
		corev1.VolumeMount{Name: "certificates", ReadOnly: true, MountPath: "/etc/ssl/certs/site.pem", SubPath: "site.pem"})
	r.assertDid(1, 1, 0, 1, 2)
}

func TestTheWebhookRefusesABadPolicy(t *testing.T) {
	r := newRig(t)
	policy := &nicv1.NicClusterPolicy{ObjectMeta: metav1.ObjectMeta{Name: "bad"}}
	policy.Spec.RdmaSharedDevicePlugin = &nicv1.DevicePluginSpec{ImageSpec: nicv1.ImageSpec{Repository: mirror(), Image: "plugin", Version: "1"}, Config: "{\n,}"}
	// It fails open, so it lets the policy pass if the manager is slow.
	r.eventually("the policy is refused", func() bool {
		err := world.api.Create(t.Context(), policy.DeepCopy(), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "spec.rdmaSharedDevicePlugin.config: Invalid value: it is not JSON: line 2")
	})
}
