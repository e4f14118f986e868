package stack

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

const (
	driverCheckContainer = "ofed-driver-validation"
	telemetryName        = "doca-telemetry-service"
	deviceInfoDir        = "/var/run/k8s.cni.cncf.io/devinfo"

	moduleLoaded = "lsmod | grep -q mlx5_core"
)

// devicePlugin is what the two device plugins differ in.
type devicePlugin struct {
	name, account, configMap, configDir string
	main                                corev1.Container
	mounts                              []workload.Mount
}

func (b *build) devicePlugin(section *nicv1.DevicePluginSpec, p devicePlugin) {
	w := b.start(p.name)
	w.Pod.Spec.PriorityClassName, w.Pod.Spec.ServiceAccountName = nodeCritical, b.account(p.account)
	if section.Config != "" {
		b.file(w, p.configMap, "config.json", section.Config)
	}
	if b.spec.OFEDDriver != nil {
		w.InitContainer(b.container(driverCheckContainer, "sh", "-c", "until "+moduleLoaded+"; do echo waiting for the driver; sleep 30; done"))
	}
	p.mounts = append(p.mounts,
		workload.HostPath("device-plugins", "/var/lib/kubelet/device-plugins", ""),
		workload.HostPath("plugins-registry", "/var/lib/kubelet/plugins_registry", ""),
		workload.ConfigMap("config", p.configMap, p.configDir, corev1.KeyToPath{Key: "config.json", Path: "config.json"}),
	)
	if section.UseCdi {
		p.main.Args = append(p.main.Args, "--use-cdi")
		p.mounts = append(p.mounts,
			workload.HostPath("cdi", "/var/run/cdi", corev1.HostPathDirectoryOrCreate),
			workload.HostPath("host-config", "/etc/pcidp", corev1.HostPathDirectoryOrCreate).At("/host/etc/pcidp"),
		)
	}
	b.driverUser(w.Container(p.main, p.mounts...))
}

func buildSRIOVPlugin(b *build) {
	main := b.container("kube-sriovdp")
	main.Args = []string{"--log-dir=sriovdp", "--log-level=10"}
	b.devicePlugin(b.spec.SriovDevicePlugin, devicePlugin{
		name: "network-operator-sriov-device-plugin", account: "sriov-device-plugin", main: main,
		configMap: "network-operator-sriovdp-config", configDir: "/etc/pcidp",
		mounts: []workload.Mount{
			workload.HostPath("log", "/var/log", ""),
			workload.HostPath("device-info", deviceInfoDir+"/dp", corev1.HostPathDirectoryOrCreate),
		},
	})
}

func buildRDMAPlugin(b *build) {
	b.devicePlugin(b.spec.RdmaSharedDevicePlugin, devicePlugin{
		name: "rdma-shared-dp-ds", account: "rdma-shared", main: b.container("rdma-shared-dp", "/bin/k8s-rdma-shared-dp"),
		configMap: "rdma-devices", configDir: "/k8s-rdma-shared-dev-plugin",
		mounts: []workload.Mount{workload.HostPath("dev", "/dev", "")},
	})
}

func buildIBKubernetes(b *build) {
	section, w := b.spec.IBKubernetes, b.start("ib-kubernetes")
	w.Pod.Spec.HostNetwork = true
	w.Pod.Spec.ServiceAccountName = b.account("ib-kubernetes",
		workload.Rule("", "pods", readVerbs+" patch"),
		workload.Rule(multus.GroupVersion.Group, attachments, "get"),
	)
	main := b.container("ib-kubernetes", "/ib-kubernetes")
	main.SecurityContext = nil
	main.Env = []corev1.EnvVar{
		{Name: "DAEMON_SM_PLUGIN", Value: "ufm"},
		{Name: "DAEMON_PERIODIC_UPDATE", Value: strconv.Itoa(int(ptr.Deref(section.PeriodicUpdateSeconds, 5)))},
		{Name: "GUID_POOL_RANGE_START", Value: section.PKeyGUIDPoolRangeStart},
		{Name: "GUID_POOL_RANGE_END", Value: section.PKeyGUIDPoolRangeEnd},
	}
	for _, key := range []string{"UFM_USERNAME", "UFM_PASSWORD", "UFM_ADDRESS"} {
		main.Env = append(main.Env, workload.SecretEnv(key, section.UfmSecret, false))
	}
	for _, key := range []string{"UFM_HTTP_SCHEMA", "UFM_PORT", "UFM_CERTIFICATE"} {
		main.Env = append(main.Env, workload.SecretEnv(key, section.UfmSecret, true))
	}
	// Two at once would hand out the same GUIDs.
	b.deployment(w.Container(main), 1).Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
}

func buildFeatureDiscovery(b *build) {
	main := b.container("nic-feature-discovery", "/nic-feature-discovery")
	main.Args = []string{"--v=0", "--logging-format=json"}
	w := b.start("nic-feature-discovery-ds")
	w.Pod.Spec.ServiceAccountName = b.account("nic-feature-discovery")
	b.daemonSet(w.Container(main, workload.HostPath("features", "/etc/kubernetes/node-feature-discovery/features.d", corev1.HostPathDirectoryOrCreate)))
}

const telemetryConfig = `prometheus=http://0.0.0.0:9189
prometheus-fset-indexes=device_name,device_id,pod_name,id
prometheus-ignore-tags=FI_metrics
enable-explicitly=true
enable-provider=sysfs
enable-provider=pod_resources
enable-provider=ethtool
enable-provider=ifconfig
update=1000
port=0
verbose=6
sync-time-limit=10000
counter-buffer-size=0
event-buffer-size=0
idle-time-limit=0
runtime-configuration-folder=/config/clx_last_runtime_conf
`

func buildTelemetry(b *build) {
	w, configMap := b.start(telemetryName), telemetryName
	w.Pod.Spec.ServiceAccountName = b.account(telemetryName)
	if config := b.spec.DOCATelemetryService.Config; config != nil && config.FromConfigMap != "" {
		configMap = config.FromConfigMap
	} else {
		b.file(w, configMap, "dts_config_map.ini", telemetryConfig)
	}
	main := b.container(telemetryName, "/bin/bash", "-c", "rm -rf /config/* && DTS_CONFIG_DIR=host /usr/bin/telemetry-init.sh && /usr/bin/telemetry-run.sh")
	main.Env = []corev1.EnvVar{
		workload.FieldEnv("MY_POD_UID", "metadata.uid"),
		{Name: "PROMETHEUS_XCSET_JOIN_FIELDS", Value: "hca"},
		{Name: "PROMETHEUS_XCSET_MANDATORY_TYPES", Value: "counters,pod_resources_event"},
	}
	b.driverUser(w.Container(main,
		workload.HostPath("pod-resources", "/var/lib/kubelet/pod-resources", ""),
		workload.HostPath("device-info", deviceInfoDir+"/cni", corev1.HostPathDirectoryOrCreate),
		workload.ConfigMap("config", configMap, "/configmap"),
	))
}
