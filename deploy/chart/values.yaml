# Each family is one vendor's operator: its controllers, webhooks, CRDs and rights.
families:
  dpu: true # NVIDIA's DOCA Platform Framework
  nic: true # NVIDIA's Network Operator
  gpu: true # AMD's GPU Operator
  dataplane: true # The data plane of OpenStack's operator

# Deployments, as namespace/name, that only look like one of those operators.
ignoreOperators: []

image:
  repository: ghcr.io/pitcrew/pitcrew
  # The default is the chart's appVersion.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent

# host[:port][/path], which replaces the registry of every image: this one, and all that the manager deploys.
imageMirror: ""
# Names of Secrets in the release's namespace.
imagePullSecrets: []

# One leads. The others serve webhooks, and keep a copy of its images.
replicas: 2
resources:
  requests:
    cpu: 100m
    memory: 256Mi
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
    effect: NoSchedule
# Hosts with a manager are stopped last and alone, which those of the control plane are anyway.
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 50
        preference:
          matchExpressions:
            - key: node-role.kubernetes.io/control-plane
              operator: Exists
# On OpenShift set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
podAnnotations: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Each replica's copy of the BFBs and charts: an emptyDir, or with a class a volume that lives as long as the pod.
storage:
  className: ""
  size: 32Gi

# Where BMCs and DPUs fetch images. Give its address to the DPFOperatorConfig.
imageService:
  type: NodePort
  port: 8080
  # Zero leaves the choice to Kubernetes.
  nodePort: 0
  loadBalancerClass: ""
  loadBalancerSourceRanges: []
  externalIPs: []
  annotations: {}

nic:
  # The NIC stack's namespace, if it is not the release's: the Network Operator's, when taking over from it.
  namespace: ""

# Labels hosts that have a DPU, an NVIDIA NIC or an AMD GPU.
detector:
  enabled: true

# The hosts' CSI driver, csi.snap.nvidia.com, for volumes that their DPUs emulate.
csi:
  enabled: false
  # nvme or virtiofs.
  mode: nvme
  kubeletDir: /var/lib/kubelet
  nodeSelector:
    feature.node.kubernetes.io/dpu-enabled: "true"
  images:
    provisioner: registry.k8s.io/sig-storage/csi-provisioner:v5.2.0
    attacher: registry.k8s.io/sig-storage/csi-attacher:v4.8.0
    registrar: registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.13.0

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # For all three, such as the label by which your Prometheus selects them.
  labels: {}

# Jobs that do for helm what "pitcrew install" and "pitcrew uninstall" do themselves.
hooks:
  enabled: true
