package component

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

const (
	stateMetricsName = "kube-state-metrics"
	stateMetricsPort = 8080
)

func buildStateMetrics(b *build) {
	w := b.start(stateMetricsName,
		workload.Rule("", "nodes pods", "list watch"),
		workload.Rule("apps", "daemonsets deployments", "list watch"),
		workload.Rule("apiextensions.k8s.io", "customresourcedefinitions", "list watch"),
		workload.Rule(svcv1.GroupVersion.Group, "servicechains servicechainsets serviceinterfaces serviceinterfacesets nodeserviceinterfaces", "list watch"),
	)
	var resources []tree
	for _, plural := range [][2]string{
		{"ServiceChain", "servicechains"}, {"ServiceChainSet", "servicechainsets"}, {"ServiceInterface", "serviceinterfaces"},
		{"ServiceInterfaceSet", "serviceinterfacesets"}, {"NodeServiceInterfaces", "nodeserviceinterfaces"},
	} {
		resources = append(resources, tree{
			"groupVersionKind": tree{"group": svcv1.GroupVersion.Group, "version": svcv1.GroupVersion.Version, "kind": plural[0]},
			"resourcePlural":   plural[1], "metricNamePrefix": "dpf_" + strings.ToLower(plural[0]),
			"labelsFromPath": tree{"name": []string{"metadata", "name"}, "namespace": []string{"metadata", "namespace"}},
			"metrics": []tree{{"name": "status_conditions", "help": "1 for each condition that is True", "each": tree{"type": "Gauge", "gauge": tree{
				"path": []string{"status", "conditions"}, "labelsFromPath": tree{"type": []string{"type"}}, "valueFrom": []string{"status"},
			}}}},
		})
	}
	b.file(w, map[string]tree{"config.yaml": {"kind": "CustomResourceStateMetrics", "spec": tree{"resources": resources}}})

	main := b.container(stateMetricsName, stateMetricsImage, orZero(orZero(b.spec.Monitoring).KubeStateMetrics).Daemon, "")
	main.SecurityContext = workload.Unprivileged()
	main.Args = []string{"--resources=nodes,pods,daemonsets,deployments", "--custom-resource-state-config-file=/etc/state-metrics/config.yaml"}
	main.Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: stateMetricsPort, Protocol: corev1.ProtocolTCP}}
	main.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString("metrics")}}}
	b.deployment(w.Container(main, workload.ConfigMap("config", w.Name, "/etc/state-metrics")), 1)
	b.add(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: w.Name, Labels: w.Pod.Labels},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{workload.AppLabel: w.App},
			Ports:    []corev1.ServicePort{{Name: "metrics", Port: stateMetricsPort, TargetPort: intstr.FromString("metrics"), Protocol: corev1.ProtocolTCP}},
		},
	})
}

// buildProblemDetector sets conditions on each DPU's Node, which the DPU shows as NodeProblemsReady.
func buildProblemDetector(b *build) {
	w := b.start("node-problem-detector",
		workload.Rule("", "nodes", "get"), workload.Rule("", "nodes/status", "patch"), workload.Rule("", "events", "create patch update"))
	event := func(reason, pattern string) tree {
		return tree{"type": "temporary", "reason": reason, "pattern": pattern}
	}
	lasting := func(condition, reason, pattern string) tree {
		return tree{"type": "permanent", "condition": condition, "reason": reason, "pattern": pattern}
	}
	b.file(w, map[string]tree{"kernel.json": {
		"plugin": "kmsg", "logPath": "/dev/kmsg", "lookback": "5m", "bufferSize": 10, "source": "kernel-monitor",
		"conditions": []tree{
			{"type": "ReadonlyFilesystem", "reason": "Writable", "message": "no file system has turned read-only"},
			{"type": "NICFirmwareFault", "reason": "Healthy", "message": "the NIC's firmware has reported no fatal error"},
		},
		"rules": []tree{
			event("OOMKilling", `.*Killed process \d+ .*`),
			event("TaskHung", `.*task \S+ blocked for more than \d+ seconds.*`),
			event("KernelOops", `.*(Unable to handle kernel|Internal error: Oops).*`),
			lasting("ReadonlyFilesystem", "RemountedReadOnly", `.*Remounting filesystem read-only.*`),
			lasting("NICFirmwareFault", "RecoveryFailed", `mlx5_core .*health recovery (failed|flow aborted).*`),
		},
	}})
	main := b.container("node-problem-detector", problemDetectorImage, orZero(orZero(b.spec.Monitoring).NodeProblemDetector).Daemon, "")
	main.Command = []string{"/node-problem-detector", "--config.system-log-monitor=/etc/problems/kernel.json"}
	main.Env = []corev1.EnvVar{nodeName("NODE_NAME")}
	b.daemonSet(w.Container(main, workload.HostPath("kmsg", "/dev/kmsg", "").ReadOnly(), workload.ConfigMap("config", w.Name, "/etc/problems")))
}

func collectorOf(s *spec) *operatorv1.OpenTelemetryCollectorConfiguration {
	return orZero(orZero(s.Monitoring).OpenTelemetryCollector)
}

// exporter speaks OTLP over HTTP to a URL, and over gRPC without TLS to a host:port.
func exporter(signal, endpoint string) (name string, settings tree) {
	// The collector would take a single $ for the start of a variable.
	settings = tree{"endpoint": strings.ReplaceAll(endpoint, "$", "$$")}
	if strings.Contains(endpoint, "://") {
		return "otlphttp/" + signal, settings
	}
	settings["tls"] = tree{"insecure": true}
	return "otlp/" + signal, settings
}

func buildCollector(b *build) {
	const state = "/var/lib/pitcrew-opentelemetry"
	section, w := collectorOf(b.spec), b.start("opentelemetry-collector", workload.Rule("", "nodes/stats", "get"))
	receivers, exporters, pipelines := tree{}, tree{}, tree{}
	pipe := func(signal string, to *operatorv1.OpenTelemetryExport, receiver string, settings tree) {
		name, export := exporter(signal, to.Endpoint)
		receivers[receiver], exporters[name] = settings, export
		pipelines[signal] = tree{"receivers": []string{receiver}, "processors": []string{"memory_limiter", "resource", "batch"}, "exporters": []string{name}}
	}
	mounts := []workload.Mount{workload.ConfigMap("config", w.Name, "/etc/collector"), workload.HostPath("state", state, corev1.HostPathDirectoryOrCreate)}
	if section.Logging != nil {
		mounts = append(mounts, workload.HostPath("logs", "/var/log/pods", "").ReadOnly())
		pipe("logs", section.Logging, "filelog", tree{
			"include": []string{"/var/log/pods/*/*/*.log"}, "exclude": []string{"/var/log/pods/" + b.Namespace + "_" + w.Name + "-*/*/*.log"},
			"include_file_path": true, "start_at": "beginning", "storage": "file_storage", "operators": []tree{{"type": "container"}},
		})
	}
	if section.Metrics != nil {
		// A kubelet signs its own serving certificate.
		pipe("metrics", section.Metrics, "kubeletstats", tree{
			"auth_type": "serviceAccount", "endpoint": "https://127.0.0.1:10250", "insecure_skip_verify": true, "collection_interval": "30s",
		})
	}
	b.file(w, map[string]tree{"config.yaml": {
		"receivers": receivers, "exporters": exporters, "extensions": tree{"file_storage": tree{"directory": state}},
		"processors": tree{
			"memory_limiter": tree{"check_interval": "5s", "limit_mib": 256}, "batch": tree{},
			"resource": tree{"attributes": []tree{{"key": "k8s.node.name", "value": "${env:NODE_NAME}", "action": "upsert"}}},
		},
		"service": tree{"extensions": []string{"file_storage"}, "pipelines": pipelines, "telemetry": tree{"metrics": tree{"level": "none"}}},
	}})
	main := b.container("collector", collectorImage, section.Daemon, "")
	main.SecurityContext = &corev1.SecurityContext{RunAsUser: new(int64(0)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true)}
	main.Args, main.Env = []string{"--config=/etc/collector/config.yaml"}, []corev1.EnvVar{nodeName("NODE_NAME")}
	b.daemonSet(w.Container(main, mounts...))
}
