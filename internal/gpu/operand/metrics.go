package operand

import (
	"cmp"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

const (
	defaultPort  = 5000
	portName     = "exporter-port"
	serviceLabel = "app.kubernetes.io/service"
	proxyDir     = "/etc/kube-rbac-proxy"
	podResources = "/var/lib/kubelet/pod-resources"
)

// Monitored reports whether a DeviceConfig asks for a ServiceMonitor.
func Monitored(config *gpuv1.DeviceConfig) bool {
	prometheus := config.Spec.MetricsExporter.Prometheus
	return Runs(config, MetricsExporter) && prometheus != nil && prometheus.ServiceMonitor != nil && isSet(prometheus.ServiceMonitor.Enable)
}

func (s *stack) metricsExporter() error {
	spec := &s.spec.MetricsExporter
	public := cmp.Or(spec.Port, defaultPort)
	ports := []corev1.ContainerPort{{Name: portName, ContainerPort: public, Protocol: corev1.ProtocolTCP}}
	d := daemon{
		component: MetricsExporter, account: MetricsExporter, rules: []rbacv1.PolicyRule{nodeRule, workload.Rule("", "pods", "get list watch")},
		container: corev1.Container{
			Image: cmp.Or(spec.Image, "docker.io/rocm/device-metrics-exporter:v1.4.0"), ImagePullPolicy: spec.ImagePullPolicy,
			WorkingDir: "/root", Ports: ports,
		},
		mounts: withConfig(spec.Config.Name, "/etc/metrics/", devMount, healthMount,
			workload.HostPath("exporter", "/var/run/exporter", corev1.HostPathDirectoryOrCreate),
			workload.HostPath("pod-resources", cmp.Or(spec.PodResourceAPISocketPath, podResources), corev1.HostPathDirectory).At(podResources)),
		pullSecret: spec.ImageRegistrySecret, selector: spec.Selector, tolerations: spec.Tolerations, policy: spec.UpgradePolicy,
	}

	own := public
	if isSet(spec.RBACConfig.Enable) {
		if own = defaultPort; public == defaultPort {
			own--
		}
		static, err := s.staticAuthorization()
		if err != nil {
			return err
		}
		d.account += "-rbac-proxy"
		d.rules = append(d.rules, workload.Rule("authentication.k8s.io", "tokenreviews", "create"), workload.Rule("authorization.k8s.io", "subjectaccessreviews", "create"))
		d.container.Args, d.container.Ports = []string{"--bind=127.0.0.1"}, nil
		d.extend = func(b *workload.Builder) { s.proxy(b, ports, own, static) }
		if static != nil {
			s.Objects = append(s.Objects, static)
		}
	}
	d.container.Env = []corev1.EnvVar{
		workload.FieldEnv("DS_NODE_NAME", nodeNameField),
		{Name: "METRICS_EXPORTER_PORT", Value: strconv.Itoa(int(own))},
		{Name: "AMD_EXPORTER_RELAXED_FLAGS_PARSING", Value: "true"},
	}
	s.add(d)
	s.Objects = append(s.Objects, s.service(public))
	if Monitored(s.config) {
		s.Objects = append(s.Objects, s.serviceMonitor())
	}
	return nil
}

const staticFile = "config.yaml"

// staticAuthorization returns the proxy's configuration file, or nil if it needs none.
func (s *stack) staticAuthorization() (*corev1.Secret, error) {
	static := s.spec.MetricsExporter.RBACConfig.StaticAuthorization
	if static == nil || !static.Enable {
		return nil, nil
	}
	type rule struct {
		User            map[string]string `json:"user"`
		Verb            string            `json:"verb"`
		Path            string            `json:"path"`
		ResourceRequest bool              `json:"resourceRequest"`
	}
	text, err := yaml.Marshal(map[string]map[string][]rule{
		"authorization": {"static": {{User: map[string]string{"name": static.ClientName}, Verb: "get", Path: "/metrics"}}},
	})
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.config.Namespace, Name: Name(s.config, MetricsExporter) + "-static-auth-config"},
		Data:       map[string][]byte{staticFile: text},
	}, err
}

func (s *stack) proxy(b *workload.Builder, ports []corev1.ContainerPort, upstream int32, static *corev1.Secret) {
	spec := &s.spec.MetricsExporter.RBACConfig
	listen := "--secure-listen-address"
	if isSet(spec.DisableHTTPS) {
		listen = "--insecure-listen-address"
	}
	args := []string{fmt.Sprintf("--upstream=http://127.0.0.1:%d", upstream), fmt.Sprintf("%s=0.0.0.0:%d", listen, ports[0].ContainerPort)}
	var mounts []workload.Mount
	if name := gpuv1.Name(spec.Secret); name != "" && !isSet(spec.DisableHTTPS) {
		args = append(args, "--tls-cert-file=/etc/tls/tls.crt", "--tls-private-key-file=/etc/tls/tls.key")
		mounts = append(mounts, workload.Secret("tls", name, "/etc/tls"))
	}
	if name := gpuv1.Name(spec.ClientCAConfigMap); name != "" {
		args = append(args, "--client-ca-file="+proxyDir+"/ca/ca.crt")
		mounts = append(mounts, workload.ConfigMap("client-ca", name, proxyDir+"/ca").ReadOnly())
	}
	if static != nil {
		args = append(args, "--config-file="+proxyDir+"/"+staticFile)
		mounts = append(mounts, workload.Secret("static-auth", static.Name, proxyDir).Only(staticFile))
		b.RestartOn(static.Data[staticFile])
	}
	b.Container(corev1.Container{
		Name: "kube-rbac-proxy-container", Image: cmp.Or(spec.Image, "quay.io/brancz/kube-rbac-proxy:v0.18.1"), Args: args, Ports: ports,
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(65532)), AllowPrivilegeEscalation: new(false)},
	}, mounts...)
}

func (s *stack) service(port int32) *corev1.Service {
	spec, name := &s.spec.MetricsExporter, Name(s.config, MetricsExporter)
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.config.Namespace, Name: name, Labels: map[string]string{serviceLabel: name}},
		Spec: corev1.ServiceSpec{
			Type: cmp.Or(spec.ServiceType, corev1.ServiceTypeClusterIP), Selector: s.podSelector(MetricsExporter),
			Ports:                 []corev1.ServicePort{{Name: portName, Protocol: corev1.ProtocolTCP, Port: port, TargetPort: intstr.FromInt32(port)}},
			InternalTrafficPolicy: new(corev1.ServiceInternalTrafficPolicyLocal),
		},
	}
	if spec.ServiceType == corev1.ServiceTypeNodePort {
		service.Spec.Ports[0].NodePort, service.Spec.ExternalTrafficPolicy = spec.NodePort, corev1.ServiceExternalTrafficPolicyLocal
	}
	return service
}

func (s *stack) serviceMonitor() *monitoring.ServiceMonitor {
	spec, proxy, name := s.spec.MetricsExporter.Prometheus.ServiceMonitor, &s.spec.MetricsExporter.RBACConfig, Name(s.config, MetricsExporter)
	endpoint := monitoring.Endpoint{
		Port: portName, Scheme: "http", Interval: spec.Interval, HonorLabels: ptr.Deref(spec.HonorLabels, true), HonorTimestamps: spec.HonorTimestamps,
		Relabelings: spec.Relabelings, MetricRelabelings: spec.MetricRelabelings,
	}
	if isSet(proxy.Enable) {
		endpoint.TLSConfig, endpoint.Authorization, endpoint.BearerTokenFile = spec.TLSConfig, spec.Authorization, spec.BearerTokenFile
		if !isSet(proxy.DisableHTTPS) {
			endpoint.Scheme = "https"
		}
	}
	return &monitoring.ServiceMonitor{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.config.Namespace, Name: name, Labels: kube.Merged(map[string]string{"app": "amd-device-metrics-exporter"}, spec.Labels),
		},
		Spec: monitoring.ServiceMonitorSpec{
			Selector:          metav1.LabelSelector{MatchLabels: map[string]string{serviceLabel: name}},
			NamespaceSelector: monitoring.NamespaceSelector{MatchNames: []string{s.config.Namespace}},
			Endpoints:         []monitoring.Endpoint{endpoint}, AttachMetadata: spec.AttachMetadata,
		},
	}
}
