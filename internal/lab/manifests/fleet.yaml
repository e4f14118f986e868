{{define "site" -}}
# Fleet-wide settings. Cards are installed {{if .HostTrusted}}by an agent on each host{{else}}through their BMCs{{end}}.
apiVersion: operator.dpu.nvidia.com/v1alpha1
kind: DPFOperatorConfig
metadata:
  name: dpfoperatorconfig
  namespace: {{.Namespace}}
spec:
  deploymentMode: {{if .HostTrusted}}host-trusted{{else}}zero-trust{{end}}
  overrides:
    # Where a DPU's agent finds this cluster.
    kubernetesAPIServerVIP: {{.APIServer.Addr}}
    kubernetesAPIServerPort: {{.APIServer.Port}}
  provisioningController:
    installInterface:
{{- if .HostTrusted}}
      installViaHostAgent: {}
{{- else}}
      installViaRedfish:
        # The DPUNodes are written out below.
        skipDPUNodeDiscovery: true
{{- end}}
    registry:
      # Where {{if .HostTrusted}}hosts{{else}}BMCs and DPUs{{end}} find the manager.
      loadBalancerAddress: http://{{.ImageAddress}}
{{- if .MaxUnavailable}}
    # How many hosts may be out of service at once.
    maxUnavailableDPUNodes: {{.MaxUnavailable}}
{{- end}}
  staticClusterManager:
    disable: false
  # The lab stands in for these, or does without them.
  dpuDetector: {disable: true}
  multus: {disable: true}
  flannel: {disable: true}
  nvipam: {disable: true}
  sriovDevicePlugin: {disable: true}
  cniInstaller: {disable: true}
  sfcController: {disable: true}
  monitoring: {disable: true}
{{- if not .HostTrusted}}
---
# The password that replaces each BMC's factory password.
apiVersion: v1
kind: Secret
metadata:
  name: bmc-shared-password
  namespace: {{.Namespace}}
data:
  password: {{base64 .BMCPassword}}
{{- end}}
---
# The manager's kubeconfig for the cluster that the DPUs join.
apiVersion: v1
kind: Secret
metadata:
  name: dpu-cluster-kubeconfig
  namespace: {{.Namespace}}
data:
  super-admin.conf: {{base64 .DPUClusterKubeconfig}}
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUCluster
metadata:
  name: dpu-cluster
  namespace: {{.Namespace}}
spec:
  type: static
  kubeconfig: dpu-cluster-kubeconfig
  maxNodes: 3000
---
# The image to install.
{{template "bfb" .}}
---
# How each card is set up.
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUFlavor
metadata:
  name: lab
  namespace: {{.Namespace}}
spec:
  nvconfig:
    - device: "*"
      parameters:
        - SRIOV_EN=1
        - NUM_OF_VFS=46
        - PER_PF_NUM_SF=1
        - PF_TOTAL_SF=20
  bfcfgParameters:
    - WITH_NIC_FW_UPDATE=yes
  configFiles:
    - path: /etc/motd
      operation: override
      permissions: "0644"
      raw: |
        This DPU is managed by pitcrew.
{{- range $i, $scan := .Scans}}
---
# Finds the BMCs, and makes a DPUDevice named after each card's serial number.
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUDiscovery
metadata:
  name: lab{{if $i}}-{{$i}}{{end}}
  namespace: {{$.Namespace}}
spec:
  ipRangeSpec:
    ipRange:
      startIP: {{.First}}
      endIP: {{.Last}}
      port: {{.Port}}
{{- end}}
{{- end}}

{{define "dpunodes" -}}
{{- range $i, $host := .Hosts}}
---
{{- if not $i}}
# A DPUNode links a host's cards to its Node: it has the Node's name and lists
# their DPUDevices. The lab answers the requests for external reboots.
{{- end}}
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUNode
metadata:
  name: {{.Name}}
  namespace: {{$.Namespace}}
  labels:
    feature.node.kubernetes.io/dpu-enabled: "true"
    topology.pitcrew.dev/rack: {{.Rack}}
spec:
  nodeRebootMethod:
    external: {}
  dpus:
{{- range .Cards}}
    - name: {{deviceName .Serial}}
{{- end}}
{{- end}}
{{- end}}
