{{define "bfb" -}}
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: BFB
metadata:
  name: {{.Image.Name}}
  namespace: {{.Namespace}}
spec:
  url: {{.Image.URL}}
{{- end}}

{{define "dpuset" -}}
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUSet
metadata:
  name: lab
  namespace: {{.Namespace}}
spec:
  dpuNodeSelector:
    matchLabels:
      feature.node.kubernetes.io/dpu-enabled: "true"
  strategy:
    type: RollingUpdate
    rollingUpdate:
      # This paces upgrades, not the first installation.
      maxUnavailable: 33%
  dpuTemplate:
    spec:
      bfb:
        name: {{.Image.Name}}
      dpuFlavor: lab
      nodeEffect:
        drain: true
{{- end}}
