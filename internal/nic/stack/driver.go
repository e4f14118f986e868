package stack

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

const (
	driverContainer   = "mofed-container"
	safeLoadContainer = "network-operator-init-container"
	safeLoadImage     = safeLoadContainer + ":v0.0.3"
	safeLoadConfig    = "ofed-init-container-config"
	inventoryDir      = "/mnt/drivers-inventory"
)

// Pool is the nodes that share a driver DaemonSet.
type Pool struct {
	Platform
	// Image is the driver's, with its tag.
	Image string
	// CRIO is true if the nodes' runtime passes the host's subscription to containers by itself.
	CRIO bool
	// Certificates and Repositories are the keys of the policy's certConfig and repoConfig, in order.
	Certificates, Repositories []string
}

// DaemonSetName returns the name of the platform's DaemonSet.
func (p Platform) DaemonSetName() string { return p.Pool() + "-ds" }

// buildDirs are where an operating system looks for certificates and package repositories.
var buildDirs = map[string]struct{ certificates, repositories string }{
	"ubuntu": {"/etc/ssl/certs", "/etc/apt/sources.list.d"},
	"rhel":   {"/etc/pki/ca-trust/extracted/pem", "/etc/yum.repos.d"},
	"rhcos":  {"/etc/pki/ca-trust/extracted/pem", "/etc/yum.repos.d"},
	"sles":   {"/etc/ssl", "/etc/zypp/repos.d"},
}

// Check returns an error if the pool has files to mount and no known place for them.
func (p Pool) Check() error {
	if _, known := buildDirs[p.OS]; !known && len(p.Certificates)+len(p.Repositories) > 0 {
		return fmt.Errorf("certConfig and repoConfig work on ubuntu, rhel, rhcos and sles, and some nodes run %s", p.OS)
	}
	return nil
}

// Revision identifies what a pool's driver is loaded from: a pod of another is outdated.
//
// It covers what the user wrote, and nothing that pitcrew adds, so that a new
// release of pitcrew restarts no driver. Nor does it cover where a pod may run,
// how its image is pulled, or how it is upgraded. Never change what it returns.
func Revision(driver *nicv1.OFEDDriverSpec, pool Pool) string {
	resources := slices.DeleteFunc(slices.Clone(driver.ContainerResources), func(r nicv1.ResourceRequirements) bool { return r.Name != driverContainer })
	return kube.JSONHash(struct {
		Image        string                       `json:"image"`
		Env          []corev1.EnvVar              `json:"env,omitempty"`
		Resources    []nicv1.ResourceRequirements `json:"resources,omitempty"`
		Probes       []*nicv1.PodProbeSpec        `json:"probes"`
		Grace        int64                        `json:"grace"`
		ConfigMaps   []string                     `json:"configMaps"`
		Certificates []string                     `json:"certificates,omitempty"`
		Repositories []string                     `json:"repositories,omitempty"`
	}{
		pool.Image, driver.Env, resources, []*nicv1.PodProbeSpec{driver.StartupProbe, driver.LivenessProbe, driver.ReadinessProbe},
		gracePeriod(driver), []string{ConfigMapName(driver.CertConfig), ConfigMapName(driver.RepoConfig)}, pool.Certificates, pool.Repositories,
	})
}

// ConfigMapName returns the name in a reference that may be nil.
func ConfigMapName(reference *nicv1.ConfigMapNameReference) string {
	return ptr.Deref(reference, nicv1.ConfigMapNameReference{}).Name
}

func gracePeriod(driver *nicv1.OFEDDriverSpec) int64 {
	return ptr.Deref(driver.TerminationGracePeriodSeconds, 300)
}

// SafeLoad reports whether a driver waits for its node to be cleared before it loads.
func SafeLoad(driver *nicv1.OFEDDriverSpec) bool {
	return driver.AutoUpgrade() && driver.UpgradePolicy.SafeLoad
}

func buildDriver(b *build) {
	account := b.account("ofed-driver", workload.Rule("", "nodes", readVerbs+" patch update"), workload.Rule("", "configmaps", "get list"))
	// It stays when safeLoad is turned off: pods from before read it again at each boot.
	b.add(workload.File(b.Namespace, safeLoadConfig, "config.json",
		fmt.Sprintf(`{"safeDriverLoad": {"enable": %t, "annotation": %q}}`, SafeLoad(b.spec.OFEDDriver), nicv1.SafeLoadAnnotation)))
	for _, pool := range b.Pools {
		b.driverPool(pool, account)
	}
}

func (b *build) driverPool(pool Pool, account string) {
	driver, w := b.spec.OFEDDriver, b.start(pool.DaemonSetName())
	w.App = pool.Pool()
	w.Pod.Labels[nicv1.DriverLabel] = ""
	metav1.SetMetaDataAnnotation(&w.Pod.ObjectMeta, nicv1.RevisionAnnotation, Revision(driver, pool))

	pod := &w.Pod.Spec
	pod.HostNetwork, pod.PriorityClassName, pod.ServiceAccountName = true, nodeCritical, account
	pod.TerminationGracePeriodSeconds = new(gracePeriod(driver))
	pod.NodeSelector = map[string]string{nicv1.PoolLabel: w.App}
	// Placement has applied the affinity and the tolerations. A taint that comes later, such as a stop's, must not keep the next pod away.
	pod.Tolerations = append(Tolerations(b.spec), corev1.Toleration{Operator: corev1.TolerationOpExists})
	pod.Affinity = &corev1.Affinity{
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{sameHostAs(nicv1.DriverLabel, "")}},
	}
	if SafeLoad(driver) {
		w.InitContainer(b.safeLoadContainer())
	}

	main := b.container(driverContainer)
	main.Image, main.Env = pool.Image, slices.Clone(driver.Env)
	main.SecurityContext.SELinuxOptions = &corev1.SELinuxOptions{Level: "s0"}
	for _, fallback := range []corev1.EnvVar{{Name: "CREATE_IFNAMES_UDEV", Value: "true"}, {Name: "NVIDIA_NIC_DRIVERS_INVENTORY_PATH", Value: inventoryDir}} {
		if !slices.ContainsFunc(main.Env, func(v corev1.EnvVar) bool { return v.Name == fallback.Name }) {
			main.Env = append(main.Env, fallback)
		}
	}
	main.StartupProbe = driverProbe("test -e /run/mellanox/drivers/.driver-ready", 60, ptr.Deref(driver.StartupProbe, nicv1.PodProbeSpec{InitialDelaySeconds: 10, PeriodSeconds: 10}))
	main.LivenessProbe = driverProbe(moduleLoaded, 1, ptr.Deref(driver.LivenessProbe, nicv1.PodProbeSpec{InitialDelaySeconds: 30, PeriodSeconds: 30}))
	main.ReadinessProbe = driverProbe(moduleLoaded, 1, ptr.Deref(driver.ReadinessProbe, nicv1.PodProbeSpec{InitialDelaySeconds: 10, PeriodSeconds: 30}))

	set := w.Container(main, driverMounts(driver, pool)...).DaemonSet()
	workload.Mirror(b.Images, set) // The revision leaves the mirror out, and the template's hash takes it in.
	set.Spec.Template.Annotations[nicv1.TemplateAnnotation] = kube.JSONHash(set.Spec.Template)
	set.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType
	b.add(set)
}

func driverProbe(test string, failures int32, timing nicv1.PodProbeSpec) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:        corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", test}}},
		InitialDelaySeconds: timing.InitialDelaySeconds, PeriodSeconds: timing.PeriodSeconds, TimeoutSeconds: 10, FailureThreshold: failures,
	}
}

func (b *build) safeLoadContainer() corev1.Container {
	container := b.container(safeLoadContainer)
	container.SecurityContext = nil
	switch {
	case b.InitImage != "":
		container.Image = b.InitImage
	case strings.HasPrefix(b.image.Name(), "nvcr.io/"):
		// NVIDIA publishes the two images in different registries.
		container.Image = "ghcr.io/mellanox/" + safeLoadImage
	default:
		container.Image = b.image.Repository + "/" + safeLoadImage
	}
	container.Env = []corev1.EnvVar{workload.FieldEnv("NODE_NAME", "spec.nodeName")}
	container.Args = []string{"--node-name=$(NODE_NAME)", "--configmap-name=" + safeLoadConfig, "--configmap-namespace=" + b.Namespace, "--configmap-key=config.json"}
	return container
}

func driverMounts(driver *nicv1.OFEDDriverSpec, pool Pool) []workload.Mount {
	mounts := []workload.Mount{
		workload.HostPath("run-drivers", "/run/mellanox/drivers", "").Bidirectional(),
		workload.HostPath("etc-network", "/etc/network", ""),
		workload.HostPath("run-udev", "/run/udev", "").ReadOnly(),
		workload.HostPath("ib-core", "/etc/modprobe.d/ib_core.conf", corev1.HostPathFileOrCreate),
		workload.HostPath("inventory", "/var/opt/mofed-container/inventory", corev1.HostPathDirectoryOrCreate).At(inventoryDir),
	}
	for _, dir := range []string{"/etc", "/usr", "/lib/udev", "/lib/modules"} {
		mounts = append(mounts, workload.HostPath("host"+strings.ReplaceAll(dir, "/", "-"), dir, "").At("/host"+dir))
	}
	for _, key := range pool.Certificates {
		mounts = append(mounts, workload.ConfigMap("certificates", driver.CertConfig.Name, buildDirs[pool.OS].certificates).Only(key).ReadOnly())
	}
	for _, key := range pool.Repositories {
		mounts = append(mounts, workload.ConfigMap("repositories", driver.RepoConfig.Name, buildDirs[pool.OS].repositories).Only(key).ReadOnly())
	}
	switch {
	case pool.OS == "sles":
		mounts = append(mounts,
			workload.HostPath("zypp-credentials", "/etc/zypp/credentials.d", corev1.HostPathDirectory).ReadOnly(),
			workload.HostPath("suse-connect", "/etc/SUSEConnect", corev1.HostPathFileOrCreate).ReadOnly(),
		)
	case pool.OS == "rhel" && !pool.CRIO:
		mounts = append(mounts,
			workload.HostPath("entitlement", "/etc/pki/entitlement", corev1.HostPathDirectory).At("/run/secrets/etc-pki-entitlement").ReadOnly(),
			workload.HostPath("redhat-repo", "/etc/yum.repos.d/redhat.repo", corev1.HostPathFile).At("/run/secrets/redhat.repo").ReadOnly(),
			workload.HostPath("rhsm", "/etc/rhsm", corev1.HostPathDirectory).At("/run/secrets/rhsm").ReadOnly(),
		)
	}
	return mounts
}
