# Takes the lab from bare cards to running services with one DPUDeployment. Use it on a
# new lab, in place of dpu.yaml and services.yaml: kubectl apply -f deployment.yaml

{{template "site" .}}
{{- template "dpunodes" .}}
---
{{template "network" .}}
---
# The chart, and what holds for every use of it. Change the version to 1.1.0 to see an upgrade.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceTemplate
metadata:
  name: firewall
  namespace: {{.Namespace}}
spec:
  deploymentServiceName: firewall
  security:
    privileged: false
  helmChart:
    source:
      repoURL: {{.Charts.URL}}
      chart: {{.Charts.Chart}}
      version: 1.0.0
---
# This use of it. An edit reaches each DPU while its host is drained.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceConfiguration
metadata:
  name: firewall
  namespace: {{.Namespace}}
spec:
  deploymentServiceName: firewall
  upgradePolicy:
    applyNodeEffect: true
  interfaces:
    - {name: inside, network: switch}
    - {name: outside, network: switch}
  serviceConfiguration:
    helmChart:
      values:
        message: hello
---
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUDeployment
metadata:
  name: lab
  namespace: {{.Namespace}}
spec:
  dpus:
    bfb: {{.Image.Name}}
    flavor: lab
    nodeEffect:
      drain: true
    dpuSetStrategy:
      type: RollingUpdate
      rollingUpdate:
        maxUnavailable: 33%
    dpuSets:
      - nameSuffix: all
        dpuNodeSelector:
          matchLabels:
            feature.node.kubernetes.io/dpu-enabled: "true"
  services:
    firewall:
      serviceTemplate: firewall
      serviceConfiguration: firewall
  serviceChains:
    switches:
      - ports:
          - serviceInterface:
              matchLabels: {port: host}
          - service:
              name: firewall
              interface: inside
              ipam:
                matchLabels: {pool: pods}
      - ports:
          - service:
              name: firewall
              interface: outside
              ipam:
                matchLabels: {pool: pods}
          - serviceInterface:
              matchLabels: {port: uplink}
