package stack

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/whereabouts"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/kube/workload/cni"
)

const attachments = "network-attachment-definitions"

var netD = cni.Conf(cni.ConfDir)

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
	w.Pod.Spec.ServiceAccountName = b.account("multus", cni.MultusRules()...)
	layout := cni.Multus{Bin: b.cniBin(), Conf: netD}
	if config := b.spec.SecondaryNetwork.Multus.Config; config != "" {
		layout.ConfigMap = "multus-cni-config"
		b.file(w, layout.ConfigMap, cni.MultusConfigKey, config)
	}
	if main := b.container("kube-multus"); strings.HasPrefix(b.image.Version, "v4") {
		w.Pod.Spec.PriorityClassName = nodeCritical
		layout.Thin(w, b.container("install-multus-binary"), main)
	} else {
		layout.Legacy(w, main)
	}
	b.daemonSet(w)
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
