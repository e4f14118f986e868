package stack

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

var jammy = Platform{"ubuntu", "22.04", "5.15.0-78-generic", "amd64"}

// parse reads a spec in which IMAGE stands for a valid image.
func parse(t testing.TB, text string) *spec {
	s := &spec{}
	text = strings.ReplaceAll(text, "IMAGE", "repository: registry.example/nic, image: thing, version: 25.01-0.6.0.0-0")
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), s))
	return s
}

func objects(s *spec, site Site) []client.Object {
	var all []client.Object
	for i := range Components {
		if Components[i].Wanted(s) {
			all = append(all, Components[i].Objects(s, site)...)
		}
	}
	return all
}

func ofKind[T client.Object](all []client.Object) []T {
	var found []T
	for _, object := range all {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

func podOf(s *spec, site Site) corev1.PodSpec {
	return ofKind[*appsv1.DaemonSet](objects(s, site))[0].Spec.Template.Spec
}

// mounts maps each path in a pod's first container to the host's path or the ConfigMap behind it.
func mounts(pod corev1.PodSpec) map[string]string {
	found := map[string]string{}
	for _, mount := range pod.Containers[0].VolumeMounts {
		for _, volume := range pod.Volumes {
			switch {
			case volume.Name != mount.Name:
			case volume.HostPath != nil:
				found[mount.MountPath] = volume.HostPath.Path
			default:
				found[mount.MountPath] = volume.ConfigMap.Name
			}
		}
	}
	return found
}

func TestPoolsHaveNVIDIAsNamesAndTellArchitecturesApart(t *testing.T) {
	assert.Equal(t, "mofed-ubuntu22.04-54669c9886-ds", jammy.DaemonSetName())
	assert.Equal(t, "1-5.15.0-78-generic-ubuntu22.04-amd64", jammy.PrecompiledTag("1"))
	assert.Equal(t, "1-ubuntu22.04-amd64", jammy.SourceTag("1"))
	seen := map[string]bool{}
	for _, p := range []Platform{
		jammy, {"ubuntu", "22.04", jammy.Kernel, "arm64"}, {"My_Linux", "1", "k", "amd64"}, {"my_linux", "1", "k", "amd64"}, {strings.Repeat("a", 63), "1", "k", "arm64"},
	} {
		assert.Empty(t, validation.IsDNS1123Subdomain(p.DaemonSetName()))
		assert.Empty(t, validation.IsValidLabelValue(p.DaemonSetName()))
		assert.False(t, seen[p.Pool()], p)
		seen[p.Pool()] = true
	}
}

// If this fails, upgrading pitcrew would drain every host.
func TestRevisionsNeverChange(t *testing.T) {
	pool := Pool{Platform: jammy, Image: "registry.example/driver:1"}
	assert.Equal(t, "6d1af041", Revision(parse(t, `ofedDriver: {IMAGE}`).OFEDDriver, pool))
	pool.Certificates, pool.Repositories = []string{"a.pem"}, []string{"b.list"}
	assert.Equal(t, "9d3be069", Revision(parse(t, `
ofedDriver: {IMAGE, certConfig: {name: a}, repoConfig: {name: b}, terminationGracePeriodSeconds: 5,
  startupProbe: {initialDelaySeconds: 1, periodSeconds: 2},
  env: [{name: A, value: b}, {name: C, valueFrom: {secretKeyRef: {name: d, key: e}}}],
  containerResources: [{name: mofed-container, limits: {cpu: 500m}}]}`).OFEDDriver, pool))
}

func TestOnlyWhatTheDriverSeesChangesItsRevision(t *testing.T) {
	revision := func(fields string) string {
		return Revision(parse(t, `ofedDriver: {IMAGE, `+fields+`}`).OFEDDriver, Pool{Platform: jammy, Image: "a"})
	}
	for _, same := range []string{
		`imagePullSecrets: [a]`, `upgradePolicy: {autoUpgrade: true, safeLoad: true}`, `terminationGracePeriodSeconds: 300`, `env: []`, `certConfig: {}`,
	} {
		assert.Equal(t, revision(""), revision(same), same)
	}
	for _, other := range []string{
		`env: [{name: A}]`, `terminationGracePeriodSeconds: 0`, `repoConfig: {name: a}`, `livenessProbe: {initialDelaySeconds: 1, periodSeconds: 1}`,
		`containerResources: [{name: mofed-container, limits: {cpu: 1}}]`,
	} {
		assert.NotEqual(t, revision(""), revision(other), other)
	}
}

func TestTheDriverGetsEachSystemsFilesWhereItLooksForThem(t *testing.T) {
	s := parse(t, `ofedDriver: {IMAGE, certConfig: {name: certs}, repoConfig: {name: repos}, env: [{name: CREATE_IFNAMES_UDEV, value: "false"}]}`)
	driver := func(os string, crio bool) corev1.PodSpec {
		return podOf(s, Site{Pools: []Pool{{Platform: Platform{OS: os}, CRIO: crio, Certificates: []string{"c"}, Repositories: []string{"r"}}}})
	}
	assert.Subset(t, mounts(driver("ubuntu", false)), map[string]string{
		"/etc/ssl/certs/c": "certs", "/etc/apt/sources.list.d/r": "repos", "/host/lib/modules": "/lib/modules", "/mnt/drivers-inventory": "/var/opt/mofed-container/inventory",
	})
	assert.Subset(t, mounts(driver("sles", false)), map[string]string{"/etc/ssl/c": "certs", "/etc/zypp/repos.d/r": "repos", "/etc/SUSEConnect": "/etc/SUSEConnect"})
	assert.Subset(t, mounts(driver("rhel", false)), map[string]string{"/etc/pki/ca-trust/extracted/pem/c": "certs", "/etc/yum.repos.d/r": "repos", "/run/secrets/rhsm": "/etc/rhsm"})
	assert.NotContains(t, mounts(driver("rhel", true)), "/run/secrets/rhsm")
	require.ErrorContains(t, Pool{Platform: Platform{OS: "debian"}, Certificates: []string{"c"}}.Check(), "some nodes run debian")
	assert.Equal(t, []corev1.EnvVar{{Name: "CREATE_IFNAMES_UDEV", Value: "false"}, {Name: "NVIDIA_NIC_DRIVERS_INVENTORY_PATH", Value: "/mnt/drivers-inventory"}},
		driver("ubuntu", false).Containers[0].Env)
}

func TestTheInitImageComesFromBesideTheDriverUnlessThatIsNVIDIAs(t *testing.T) {
	s := parse(t, `ofedDriver: {IMAGE, upgradePolicy: {autoUpgrade: true, safeLoad: true}}`)
	image := func(override string) string {
		return podOf(s, Site{InitImage: override, Pools: []Pool{{}}}).InitContainers[0].Image
	}
	assert.Equal(t, "registry.example/nic/network-operator-init-container:v0.0.3", image(""))
	s.OFEDDriver.Repository = "nvcr.io/nvidia/mellanox"
	assert.Equal(t, "ghcr.io/mellanox/network-operator-init-container:v0.0.3", image(""))
	assert.Equal(t, "mine:1", image("mine:1"))
}

func TestMultusIsStartedAsItsVersionExpects(t *testing.T) {
	s := parse(t, `secondaryNetwork: {multus: {IMAGE, containerResources: [{name: kube-multus, requests: {cpu: 1}}]}}`)
	old := podOf(s, Site{})
	assert.Equal(t, []string{"/entrypoint.sh", "--multus-conf-file=auto", "--cni-version=0.3.1"}, append(old.Containers[0].Command, old.Containers[0].Args...))
	assert.Empty(t, old.InitContainers)
	assert.Equal(t, "1", old.Containers[0].Resources.Requests.Cpu().String())

	s.SecondaryNetwork.Multus.Version, s.SecondaryNetwork.Multus.Config = "v4.1.0", "\uFEFF{}"
	current := podOf(s, Site{})
	assert.Equal(t, "/install_multus", current.InitContainers[0].Command[0])
	assert.Contains(t, current.Containers[0].Args, "--multus-conf-file=/tmp/multus-conf/00-multus.conf")
	assert.Equal(t, map[string]string{"cni-conf.json": "{}"}, ofKind[*corev1.ConfigMap](objects(s, Site{}))[0].Data)
}

func TestADevicePluginRestartsWithItsConfigAndMountsOneThatItWasNotGiven(t *testing.T) {
	s := parse(t, `rdmaSharedDevicePlugin: {IMAGE}`)
	assert.Empty(t, ofKind[*corev1.ConfigMap](objects(s, Site{})))
	assert.Equal(t, "rdma-devices", mounts(podOf(s, Site{}))["/k8s-rdma-shared-dev-plugin"])
	template := func(config string) corev1.PodTemplateSpec {
		s.RdmaSharedDevicePlugin.Config = config
		return ofKind[*appsv1.DaemonSet](objects(s, Site{}))[0].Spec.Template
	}
	assert.NotEqual(t, template("1"), template("2"))
	s.RdmaSharedDevicePlugin.Version = "sha256:abc"
	assert.Equal(t, "registry.example/nic/thing@sha256:abc", podOf(s, Site{}).Containers[0].Image)
}

func TestOpenShiftGetsItsPluginDirectoryAndThePrivilegedConstraint(t *testing.T) {
	s := parse(t, `secondaryNetwork: {cniPlugins: {IMAGE}}`)
	assert.Len(t, objects(s, Site{}), 1)
	assert.Equal(t, "/var/lib/cni/bin", mounts(podOf(s, Site{OpenShift: true}))["/host/opt/cni/bin"])
	assert.Equal(t, "/mine", mounts(podOf(s, Site{OpenShift: true, CNIBinDir: "/mine"}))["/host/opt/cni/bin"])
	all := objects(s, Site{OpenShift: true})
	assert.Equal(t, []string{"privileged"}, ofKind[*rbacv1.Role](all)[0].Rules[0].ResourceNames)
	assert.Equal(t, podOf(s, Site{OpenShift: true}).ServiceAccountName, ofKind[*rbacv1.RoleBinding](all)[0].Subjects[0].Name)
}

func TestTheWebhooksCertificateIsKeptUntilItsLastYear(t *testing.T) {
	first, err := Certificate{Chain: []byte("damaged")}.Renewed("ns", time.Now())
	require.NoError(t, err)
	same, err := first.Renewed("ns", time.Now())
	require.NoError(t, err)
	assert.Equal(t, first, same)
	renewed, err := first.Renewed("ns", time.Now().AddDate(9, 6, 0))
	require.NoError(t, err)
	assert.NotEqual(t, first, renewed)
}

func TestWhichNodesGetADriver(t *testing.T) {
	placement := NewPlacement(parse(t, `
tolerations: [{key: mine, operator: Exists}]
nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [
  {key: spare, operator: DoesNotExist}, {key: gpu, operator: Exists}, {key: feature.node.kubernetes.io/system-os_release.ID, operator: In, values: [ubuntu]}]}]}}`))
	label := func(key, value string) func(*corev1.Node) { return func(n *corev1.Node) { n.Labels[key] = value } }
	taint := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
	}
	for name, tc := range map[string]struct {
		edit         func(*corev1.Node)
		joins, stays bool
	}{
		"a plain node":         {func(*corev1.Node) {}, true, true},
		"a tolerated taint":    {taint("mine"), true, true},
		"a cordon":             {taint(corev1.TaintNodeUnschedulable), true, true},
		"another taint":        {taint("theirs"), false, true},
		"no NIC label":         {label(nicv1.NICLabel, ""), false, true},
		"no OS label":          {func(n *corev1.Node) { delete(n.Labels, nicv1.OSLabel) }, false, true},
		"known to have no NIC": {label(nicv1.NICLabel, "false"), false, false},
		"a vanished label":     {func(n *corev1.Node) { delete(n.Labels, "gpu") }, false, true},
		"a package update":     {label(nicv1.OSVersionLabel, "22.10"), true, true},
		"another OS":           {label(nicv1.OSLabel, "rhel"), false, false},
		"not selected":         {label("spare", "true"), false, false},
	} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{
			"gpu": "true", nicv1.NICLabel: "true", nicv1.OSLabel: jammy.OS, nicv1.OSVersionLabel: jammy.Version, nicv1.KernelLabel: jammy.Kernel, corev1.LabelArchStable: jammy.Arch,
		}}}
		met := placement.Affinity(node)
		tc.edit(node)
		_, joins := placement.Of(node)
		assert.Equal(t, tc.joins, joins, name)
		node.Labels[nicv1.PoolLabel], node.Annotations = jammy.Pool(), map[string]string{nicv1.PlatformAnnotation: jammy.String(), nicv1.AffinityAnnotation: met}
		platform, stays := placement.Of(node)
		assert.Equal(t, tc.stays, stays && platform == jammy, name)
		if name == "a vanished label" {
			node.Annotations[nicv1.AffinityAnnotation] = "an earlier one"
			_, stays = placement.Of(node)
			assert.False(t, stays, "an edit that asks for a label that the node lacks")
		}
	}
}
