package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
)

// MetricsExporterSpec configures the metrics exporter and the way to it.
type MetricsExporterSpec struct {
	// Enable deploys the exporter.
	// +optional
	Enable *bool `json:"enable,omitempty"`

	// Image replaces the exporter's stock image.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$`
	// +optional
	Image string `json:"image,omitempty"`

	// ImagePullPolicy says when that image is pulled.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImageRegistrySecret holds the credentials for pulling it.
	// +optional
	ImageRegistrySecret *corev1.LocalObjectReference `json:"imageRegistrySecret,omitempty"`

	// Selector takes the place of spec.selector for the exporter.
	// +optional
	Selector map[string]string `json:"selector,omitempty"`

	// Tolerations are given to its pods.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// UpgradePolicy says how its pods are replaced.
	// +optional
	UpgradePolicy *DaemonSetUpgradeSpec `json:"upgradePolicy,omitempty"`

	// Config names the exporter's settings.
	// +optional
	Config MetricsConfig `json:"config,omitzero"`

	// Port is where the pods and their Service answer.
	// +kubebuilder:default=5000
	// +optional
	Port int32 `json:"port,omitempty"`

	// ServiceType is NodePort to reach the exporter from outside the cluster.
	// +kubebuilder:validation:Enum=ClusterIP;NodePort
	// +kubebuilder:default=ClusterIP
	// +optional
	ServiceType corev1.ServiceType `json:"serviceType,omitempty"`

	// NodePort fixes the port of a NodePort Service.
	// +kubebuilder:validation:Minimum=30000
	// +kubebuilder:validation:Maximum=32767
	// +optional
	NodePort int32 `json:"nodePort,omitempty"`

	// PodResourceAPISocketPath is the host's folder with the kubelet's pod-resources socket.
	// +kubebuilder:default="/var/lib/kubelet/pod-resources"
	// +kubebuilder:validation:Pattern=`^(/[^/\0]+)*(/)?$`
	// +optional
	PodResourceAPISocketPath string `json:"podResourceAPISocketPath,omitempty"`

	// RBACConfig puts kube-rbac-proxy in front of the exporter.
	// +optional
	RBACConfig KubeRBACConfig `json:"rbacConfig,omitzero"`

	// Prometheus tells the Prometheus Operator about the exporter.
	// +optional
	Prometheus *PrometheusConfig `json:"prometheus,omitempty"`
}

// MetricsConfig names the exporter's settings.
type MetricsConfig struct {
	// Name is that of a ConfigMap with the key config.json.
	// +optional
	Name string `json:"name,omitempty"`
}

// KubeRBACConfig configures the proxy that checks who reads the metrics.
type KubeRBACConfig struct {
	// Enable adds the proxy, and binds the exporter to loopback.
	// +optional
	Enable *bool `json:"enable,omitempty"`

	// Image replaces the proxy's stock image.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$`
	// +optional
	Image string `json:"image,omitempty"`

	// DisableHTTPS has the proxy serve plain HTTP.
	// +optional
	DisableHTTPS *bool `json:"disableHttps,omitempty"`

	// Secret has the proxy's tls.crt and tls.key. Without it the proxy signs its own.
	// +optional
	Secret *corev1.LocalObjectReference `json:"secret,omitempty"`

	// ClientCAConfigMap has the ca.crt that client certificates are checked against.
	// +optional
	ClientCAConfigMap *corev1.LocalObjectReference `json:"clientCAConfigMap,omitempty"`

	// StaticAuthorization lets one client in without asking the API server.
	// +optional
	StaticAuthorization *StaticAuthorization `json:"staticAuthorization,omitempty"`
}

// StaticAuthorization names a client that may read the metrics.
type StaticAuthorization struct {
	// Enable turns it on.
	// +optional
	Enable bool `json:"enable,omitempty"`

	// ClientName is the common name in that client's certificate.
	// +optional
	ClientName string `json:"clientName,omitempty"`
}

// PrometheusConfig holds the objects for the Prometheus Operator.
type PrometheusConfig struct {
	// ServiceMonitor describes how the exporter is scraped.
	// +optional
	ServiceMonitor *ServiceMonitorConfig `json:"serviceMonitor,omitempty"`
}

// ServiceMonitorConfig becomes a ServiceMonitor with one endpoint. Its TLS settings and credentials
// apply only with the proxy.
type ServiceMonitorConfig struct {
	// Enable creates the ServiceMonitor.
	// +optional
	Enable *bool `json:"enable,omitempty"`

	// Labels go on it, for a Prometheus to select.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Interval is the time between scrapes.
	// +kubebuilder:validation:Pattern=`^([0-9]+)(ms|s|m|h)$`
	// +optional
	Interval string `json:"interval,omitempty"`

	// AttachMetadata adds discovery labels to the targets.
	// +optional
	AttachMetadata *AttachMetadata `json:"attachMetadata,omitempty"`

	// HonorLabels lets a metric's own labels win over the target's.
	// +kubebuilder:default=true
	// +optional
	HonorLabels *bool `json:"honorLabels,omitempty"`

	// HonorTimestamps keeps the times that the exporter gives.
	// +optional
	HonorTimestamps *bool `json:"honorTimestamps,omitempty"`

	// Relabelings rewrite the targets before a scrape.
	// +optional
	Relabelings []RelabelConfig `json:"relabelings,omitempty"`

	// MetricRelabelings rewrite the samples after it.
	// +optional
	MetricRelabelings []RelabelConfig `json:"metricRelabelings,omitempty"`

	// BearerTokenFile is a token's path inside Prometheus.
	// +optional
	BearerTokenFile string `json:"bearerTokenFile,omitempty"`

	// Authorization takes the Authorization header from a Secret.
	// +optional
	Authorization *Authorization `json:"authorization,omitempty"`

	// TLSConfig is the client side of TLS.
	// +optional
	TLSConfig *TLSConfig `json:"tlsConfig,omitempty"`
}

// AttachMetadata picks the objects whose metadata a target gets.
type AttachMetadata struct {
	// Node adds that of the pod's Node.
	// +optional
	Node *bool `json:"node,omitempty"`
}

// LabelName is the name of a Prometheus label.
// +kubebuilder:validation:Pattern=`^[a-zA-Z_][a-zA-Z0-9_]*$`
type LabelName string

// RelabelConfig is one of Prometheus's relabelling rules.
type RelabelConfig struct {
	// Action is what the rule does.
	// +kubebuilder:default=replace
	// +kubebuilder:validation:Enum=replace;Replace;keep;Keep;drop;Drop;hashmod;HashMod;labelmap;LabelMap;labeldrop;LabelDrop;labelkeep;LabelKeep;lowercase;Lowercase;uppercase;Uppercase;keepequal;KeepEqual;dropequal;DropEqual
	// +optional
	Action string `json:"action,omitempty"`

	// SourceLabels are joined to form its input.
	// +optional
	SourceLabels []LabelName `json:"sourceLabels,omitempty"`

	// Separator goes between them.
	// +optional
	Separator *string `json:"separator,omitempty"`

	// Regex is matched against the input.
	// +optional
	Regex string `json:"regex,omitempty"`

	// Modulus divides the input's hash, for hashmod.
	// +optional
	Modulus uint64 `json:"modulus,omitempty"`

	// TargetLabel receives the result.
	// +optional
	TargetLabel string `json:"targetLabel,omitempty"`

	// Replacement is the result, in which $1 and the like stand for the groups matched.
	// +optional
	Replacement *string `json:"replacement,omitempty"`
}

// Authorization is an HTTP Authorization header.
type Authorization struct {
	// Type is its scheme. Unset means Bearer.
	// +optional
	Type string `json:"type,omitempty"`

	// Credentials is where its value is kept.
	// +optional
	Credentials *corev1.SecretKeySelector `json:"credentials,omitempty"`
}

// TLSConfig is how Prometheus connects to the proxy.
type TLSConfig struct {
	// CA verifies the proxy's certificate.
	// +optional
	CA SecretOrConfigMap `json:"ca,omitzero"`

	// Cert is the certificate that Prometheus presents.
	// +optional
	Cert SecretOrConfigMap `json:"cert,omitzero"`

	// KeySecret is that certificate's key.
	// +optional
	KeySecret *corev1.SecretKeySelector `json:"keySecret,omitempty"`

	// CAFile is ca as a path inside Prometheus.
	// +optional
	CAFile string `json:"caFile,omitempty"`

	// CertFile is cert as such a path.
	// +optional
	CertFile string `json:"certFile,omitempty"`

	// KeyFile is the key as such a path.
	// +optional
	KeyFile string `json:"keyFile,omitempty"`

	// ServerName is the name expected in the proxy's certificate.
	// +optional
	ServerName *string `json:"serverName,omitempty"`

	// InsecureSkipVerify accepts any certificate.
	// +optional
	InsecureSkipVerify *bool `json:"insecureSkipVerify,omitempty"`

	// MinVersion is the oldest protocol version allowed.
	// +kubebuilder:validation:Enum=TLS10;TLS11;TLS12;TLS13
	// +optional
	MinVersion string `json:"minVersion,omitempty"`

	// MaxVersion is the newest.
	// +kubebuilder:validation:Enum=TLS10;TLS11;TLS12;TLS13
	// +optional
	MaxVersion string `json:"maxVersion,omitempty"`
}

// SecretOrConfigMap points at a value in one or the other.
type SecretOrConfigMap struct {
	// Secret is a key of a Secret.
	// +optional
	Secret *corev1.SecretKeySelector `json:"secret,omitempty"`

	// ConfigMap is a key of a ConfigMap.
	// +optional
	ConfigMap *corev1.ConfigMapKeySelector `json:"configMap,omitempty"`
}
