# Runs a service on every DPU, between its host and its uplink, after dpu.yaml: kubectl apply -f services.yaml

{{template "network" .}}
---
# The service's two attachments.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceInterface
metadata:
  name: firewall-inside
  namespace: {{.Namespace}}
spec:
  template:
    spec:
      template:
        metadata:
          labels:
            port: firewall-inside
        spec:
          interfaceType: service
          service:
            serviceID: firewall
            network: switch
            interfaceName: inside
---
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceInterface
metadata:
  name: firewall-outside
  namespace: {{.Namespace}}
spec:
  template:
    spec:
      template:
        metadata:
          labels:
            port: firewall-outside
        spec:
          interfaceType: service
          service:
            serviceID: firewall
            network: switch
            interfaceName: outside
---
# The chart to run.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUService
metadata:
  name: firewall
  namespace: {{.Namespace}}
spec:
  serviceID: firewall
  interfaces: [firewall-inside, firewall-outside]
  security:
    privileged: false
  helmChart:
    source:
      repoURL: {{.Charts.URL}}
      chart: {{.Charts.Chart}}
      version: 1.0.0
---
# Two switches: the host to the service, and the service to the uplink.
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUServiceChain
metadata:
  name: firewall
  namespace: {{.Namespace}}
spec:
  template:
    spec:
      template:
        spec:
          switches:
            - ports:
                - serviceInterface:
                    matchLabels: {port: host}
                - serviceInterface:
                    matchLabels: {port: firewall-inside}
                    ipam:
                      matchLabels: {pool: pods}
            - ports:
                - serviceInterface:
                    matchLabels: {port: firewall-outside}
                    ipam:
                      matchLabels: {pool: pods}
                - serviceInterface:
                    matchLabels: {port: uplink}
