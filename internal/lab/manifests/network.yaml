{{define "network" -}}
# The login to the lab's chart registry, in the form that Argo CD uses.
apiVersion: v1
kind: Secret
metadata:
  name: lab-charts
  namespace: {{.Namespace}}
  labels:
{{- range $key, $value := .Charts.Secret.Labels}}
    {{$key}}: {{$value}}
{{- end}}
data:
{{- range $key, $value := .Charts.Secret.Data}}
  {{$key}}: {{base64 $value}}
{{- end}}
---
# The network by which a pod is attached to the DPU's switch.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceNAD
metadata:
  name: switch
  namespace: {{.Namespace}}
spec:
  resourceType: veth
  bridge: br-sfc
  ipam: true
---
# Addresses for those attachments, four to a DPU.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceIPAM
metadata:
  name: pods
  namespace: {{.Namespace}}
spec:
  metadata:
    labels:
      pool: pods
  ipv4Subnet:
    subnet: 198.18.0.0/16
    gateway: 198.18.0.1
    perNodeIPCount: 4
---
# Each card's first port.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceInterface
metadata:
  name: uplink
  namespace: {{.Namespace}}
spec:
  template:
    spec:
      template:
        metadata:
          labels:
            port: uplink
        spec:
          interfaceType: physical
          physical:
            interfaceName: p0
---
# The function that each card shows to its host.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceInterface
metadata:
  name: host
  namespace: {{.Namespace}}
spec:
  template:
    spec:
      template:
        metadata:
          labels:
            port: host
        spec:
          interfaceType: pf
          pf:
            pfID: 0
{{- end}}
