# Provisions BlueField-3 and BlueField-4 cards with Secure Boot, in place of dpu.yaml: kubectl apply -f mixed.yaml

{{template "site" .}}
---
# What a BlueField-4 takes in place of a BFB: an installer, and firmware.
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: BlueFieldSoftware
metadata:
  name: doca-3-3-0
  namespace: {{.Namespace}}
spec:
  osIso: {{.Installer}}
  pldmFwBundle: {{.Bundle}}
---
# Each generation has a set of its own, which selects its cards by their part number.
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUSet
metadata:
  name: bluefield-3
  namespace: {{.Namespace}}
spec:
  dpuDeviceSelector:
    matchLabels:
      provisioning.dpu.nvidia.com/dpudevice-opn: {{.OPN3}}
  strategy:
    type: RollingUpdate
  dpuTemplate:
    spec:
      bfb:
        name: {{.Image.Name}}
      dpuFlavor: lab
      secureBoot: true
      nodeEffect:
        drain: true
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUSet
metadata:
  name: bluefield-4
  namespace: {{.Namespace}}
spec:
  dpuDeviceSelector:
    matchLabels:
      provisioning.dpu.nvidia.com/dpudevice-opn: {{.OPN4}}
  strategy:
    type: RollingUpdate
  dpuTemplate:
    spec:
      blueFieldSoftware:
        name: doca-3-3-0
      dpuFlavor: lab
      secureBoot: true
      nodeEffect:
        drain: true
{{- template "dpunodes" .}}
