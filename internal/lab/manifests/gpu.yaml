# Loads the GPU driver on every host, with a device plugin and an exporter: kubectl apply -f gpu.yaml
{{template "deviceconfig" .}}
{{- define "deviceconfig" -}}
apiVersion: v1
kind: Namespace
metadata:
  name: {{.Namespace}}
---
apiVersion: amd.com/v1alpha1
kind: DeviceConfig
metadata:
  name: lab
  namespace: {{.Namespace}}
spec:
  selector:
    feature.node.kubernetes.io/amd-gpu: "true"
  driver:
    # KMM builds an image for each kernel, and pushes it here.
    image: {{.Repository}}
    imageRegistryTLS:
      insecure: true
    version: "{{.Version}}"
    upgradePolicy:
      enable: true
      maxParallelUpgrades: {{.AtOnce}}
      maxUnavailableNodes: 33%
      rebootRequired: true
      nodeDrainPolicy:
        force: true
  metricsExporter:
    enable: true
{{- end}}
