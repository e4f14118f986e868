package stack

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/whereabouts"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

const (
	hostNetD    = "/host/etc/cni/net.d"
	attachments = "network-attachment-definitions"
)

var netD = workload.HostPath("cni-conf", "/etc/cni/net.d", "").At(hostNetD)

// installer is for an image that copies its CNI plugins to the host.
func installer(name, container string) func(*build) {
	return func(b *build) {
		w := b.start(name).Container(b.container(container), b.cniBin())
		w.Pod.Spec.HostNetwork, w.Pod.Spec.ServiceAccountName = true, b.account(container)
		b.daemonSet(w)
	}
}

func buildMultus(b *build) {
	w := b.start("kube-multus-ds")
	w.Pod.Spec.HostNetwork = true
	w.Pod.Spec.ServiceAccountName = b.account("multus",
		workload.Rule(multus.GroupVersion.Group, attachments, allVerbs),
		workload.Rule("", "pods pods/status", "get update"),
		workload.Rule("", "events", "create patch update"),
		workload.Rule("events.k8s.io", "events", "create patch update"),
	)
	configFile, mounts := "auto", []workload.Mount{b.cniBin(), netD}
	if config := b.spec.SecondaryNetwork.Multus.Config; config != "" {
		b.file(w, "multus-cni-config", "cni-conf.json", config)
		configFile = "/tmp/multus-conf/00-multus.conf"
		mounts = append(mounts, workload.ConfigMap("config", "multus-cni-config", "/tmp/multus-conf", corev1.KeyToPath{Key: "cni-conf.json", Path: "00-multus.conf"}))
	}

	main := b.container("kube-multus")
	main.Args = []string{"--multus-conf-file=" + configFile}
	if strings.HasPrefix(b.image.Version, "v4") {
		w.Pod.Spec.PriorityClassName = nodeCritical
		w.InitContainer(b.container("install-multus-binary", "/install_multus", "--type", "thin"), b.cniBin().Bidirectional())
		main.Command = []string{"/thin_entrypoint"}
		main.Args = append(main.Args, "--multus-autoconfig-dir="+hostNetD, "--cni-conf-dir="+hostNetD, "--cleanup-config-on-exit", "--skip-config-watch")
	} else {
		main.Command = []string{"/entrypoint.sh"}
		main.Args = append(main.Args, "--cni-version=0.3.1")
		main.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{
			Exec: &corev1.ExecAction{Command: []string{"/bin/sh", "-c", "rm -f " + hostNetD + "/00-multus.conf"}},
		}}
	}
	b.daemonSet(w.Container(main, mounts...))
}

func buildWhereabouts(b *build) {
	w := b.start("whereabouts")
	w.Pod.Spec.HostNetwork = true
	w.Pod.Spec.ServiceAccountName = b.account("whereabouts",
		workload.Rule(whereabouts.GroupVersion.Group, "ippools overlappingrangeipreservations", allVerbs),
		workload.Rule("coordination.k8s.io", "leases", allVerbs),
		// Releases after 0.7 get a pod before they free its address.
		workload.Rule("", "pods", readVerbs),
		workload.Rule("", "nodes", "get"),
		workload.Rule(multus.GroupVersion.Group, attachments, readVerbs),
		workload.Rule("", "events", "get create patch update"),
		workload.Rule("events.k8s.io", "events", "get create patch update"),
	)
	b.file(w, "whereabouts-config", "cron-expression", "30 4 * * *")
	main := b.container("whereabouts", "/bin/sh", "-c", "SLEEP=false /install-cni.sh && exec /ip-control-loop")
	main.Env = []corev1.EnvVar{workload.FieldEnv("NODENAME", "spec.nodeName"), workload.FieldEnv("WHEREABOUTS_NAMESPACE", "metadata.namespace")}
	schedule := workload.ConfigMap("cron-schedule", "whereabouts-config", "/cron-schedule", corev1.KeyToPath{Key: "cron-expression", Path: "config"})
	b.daemonSet(w.Container(main, b.cniBin(), netD, schedule))
}
