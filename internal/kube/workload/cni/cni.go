// Package cni describes how Multus and nv-ipam are run. Hosts and DPUs have the same two.
package cni

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

const (
	// BinDir is where a node usually keeps its plugins.
	BinDir = "/opt/cni/bin"
	// ConfDir is where it looks for their configuration.
	ConfDir = "/etc/cni/net.d"
	// HostConfDir is where a container sees the node's configuration.
	HostConfDir = "/host" + ConfDir
	// MultusConfigKey is the key of Multus' configuration in its ConfigMap.
	MultusConfigKey = "cni-conf.json"

	readVerbs = "get list watch"
	allVerbs  = "get list watch create update patch delete"
)

// Bin mounts a node's plugins where installers look for them.
func Bin(dir string) workload.Mount {
	return workload.HostPath("cni-bin", dir, "").At("/host" + BinDir)
}

// Conf does the same for its configuration.
func Conf(dir string) workload.Mount { return workload.HostPath("cni-conf", dir, "").At(HostConfDir) }

// MultusRules are the rights of Multus.
func MultusRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		workload.Rule(multus.GroupVersion.Group, "network-attachment-definitions", allVerbs),
		workload.Rule("", "pods pods/status", "get update"),
		workload.Rule("", "events", "create patch update"),
		workload.Rule("events.k8s.io", "events", "create patch update"),
	}
}

// Multus is how one installation of it is laid out.
type Multus struct {
	Bin, Conf workload.Mount
	// ConfigMap has the configuration. Without one, Multus wraps the first network that the node has.
	ConfigMap string
}

func (m Multus) inputs() (args []string, mounts []workload.Mount) {
	if m.ConfigMap == "" {
		return []string{"--multus-conf-file=auto"}, []workload.Mount{m.Bin, m.Conf}
	}
	config := workload.ConfigMap("config", m.ConfigMap, "/tmp/multus-conf", corev1.KeyToPath{Key: MultusConfigKey, Path: "00-multus.conf"})
	return []string{"--multus-conf-file=/tmp/multus-conf/00-multus.conf"}, []workload.Mount{m.Bin, m.Conf, config}
}

// Thin adds the containers of Multus 4. Arguments that main has come last.
func (m Multus) Thin(w *workload.Builder, install, main corev1.Container) {
	args, mounts := m.inputs()
	args = append(args, "--multus-autoconfig-dir="+HostConfDir, "--cni-conf-dir="+HostConfDir, "--cleanup-config-on-exit", "--skip-config-watch")
	install.Command = []string{"/install_multus", "--type", "thin"}
	main.Command, main.Args = []string{"/thin_entrypoint"}, append(args, main.Args...)
	w.InitContainer(install, m.Bin.Bidirectional()).Container(main, mounts...)
}

// Legacy adds the container of an earlier Multus.
func (m Multus) Legacy(w *workload.Builder, main corev1.Container) {
	args, mounts := m.inputs()
	args = append(args, "--cni-version=0.3.1")
	main.Command, main.Args = []string{"/entrypoint.sh"}, args
	main.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{
		Exec: &corev1.ExecAction{Command: []string{"/bin/sh", "-c", "rm -f " + HostConfDir + "/00-multus.conf"}},
	}}
	w.Container(main, mounts...)
}

// NVIPAMNodeRules are the rights of nv-ipam's daemon.
func NVIPAMNodeRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{workload.Rule("", "pods", readVerbs), workload.Rule(nvipam.GroupVersion.Group, "ippools cidrpools", readVerbs)}
}

// NVIPAMNode adds the daemon's container, to serve the pools of the workload's namespace.
func NVIPAMNode(w *workload.Builder, main corev1.Container, bin workload.Mount) {
	const (
		state  = "/var/lib/cni/nv-ipam"
		socket = "unix://" + state + "/daemon.sock"
		// The plugin looks here, wherever the node's other configuration is.
		config = ConfDir + "/nv-ipam.d"
	)
	main.Command = []string{"/ipam-node"}
	main.Env = []corev1.EnvVar{workload.FieldEnv("NODE_NAME", "spec.nodeName")}
	main.Args = []string{
		"--node-name=$(NODE_NAME)", "--ippools-namespace=" + w.Namespace,
		"--bind-address=" + socket, "--cni-daemon-socket=" + socket, "--store-file=" + state + "/store", "--cni-daemon-call-timeout=5",
		"--cni-bin-dir=" + BinDir, "--cni-conf-dir=" + config, "--cni-log-file=/var/log/nv-ipam-cni.log",
	}
	w.Container(main, bin.At(BinDir),
		workload.HostPath("cni-conf", config, corev1.HostPathDirectoryOrCreate),
		workload.HostPath("state", state, corev1.HostPathDirectoryOrCreate),
	)
}

// NVIPAMControllerRules are the rights of nv-ipam's controller.
func NVIPAMControllerRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		workload.Rule("", "nodes", readVerbs+" patch update"),
		workload.Rule("", "configmaps", readVerbs+" delete"),
		workload.Rule(nvipam.GroupVersion.Group, "ippools cidrpools", readVerbs+" create"),
		workload.Rule(nvipam.GroupVersion.Group, "ippools/status cidrpools/status", "get update patch"),
		workload.Rule("coordination.k8s.io", "leases", allVerbs),
		workload.Rule("", "events", "create patch"),
	}
}

// NVIPAMController completes the controller's container, for the pools of a namespace.
func NVIPAMController(main corev1.Container, namespace string) corev1.Container {
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(8081)}}, InitialDelaySeconds: 10}
	}
	main.Command = []string{"/ipam-controller"}
	main.Args = []string{"--leader-elect=true", "--leader-elect-namespace=" + namespace, "--ippools-namespace=" + namespace}
	main.SecurityContext = &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
	main.LivenessProbe, main.ReadinessProbe = probe("/healthz"), probe("/readyz")
	return main
}
