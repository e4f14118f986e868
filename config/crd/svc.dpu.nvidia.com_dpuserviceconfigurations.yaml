---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuserviceconfigurations.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  names:
    kind: DPUServiceConfiguration
    listKind: DPUServiceConfigurationList
    plural: dpuserviceconfigurations
    singular: dpuserviceconfiguration
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DPUServiceConfiguration is the part of a DPUDeployment's service that belongs
          to one site: its values and its interfaces.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: DPUServiceConfigurationSpec is a service's values and interfaces.
            properties:
              deploymentServiceName:
                description: DeploymentServiceName is the key under which a DPUDeployment
                  must list this service.
                maxLength: 28
                minLength: 1
                type: string
              interfaces:
                description: Interfaces are the network interfaces of the service's
                  pods. Each becomes a DPUServiceInterface.
                items:
                  description: ServiceInterfaceTemplate is one network interface of
                    a service's pods.
                  properties:
                    name:
                      description: Name is the interface's name inside the pod.
                      maxLength: 15
                      minLength: 1
                      type: string
                    network:
                      description: Network names a NetworkAttachmentDefinition, as
                        "name" in this namespace or as "namespace/name".
                      type: string
                    virtualNetwork:
                      description: VirtualNetwork names a DPUVirtualNetwork, in this
                        namespace, for the interface to join.
                      type: string
                  required:
                  - name
                  - network
                  type: object
                maxItems: 50
                minItems: 1
                type: array
              serviceConfiguration:
                description: ServiceConfiguration is passed on to the DPUService.
                properties:
                  configPorts:
                    description: ConfigPorts makes ports of the service reachable
                      from the management cluster.
                    properties:
                      ports:
                        description: Ports are matched by name with those of the chart's
                          own Service.
                        items:
                          description: ConfigPort is one port that the management
                            cluster can reach.
                          properties:
                            name:
                              description: Name is the port's name in the chart's
                                Service.
                              minLength: 1
                              pattern: ^[a-z0-9-]+$
                              type: string
                            nodePort:
                              description: NodePort is the port to open on each host.
                                Without it Kubernetes picks one.
                              format: int32
                              maximum: 65535
                              minimum: 0
                              type: integer
                            port:
                              description: Port is the port's number in the management
                                cluster.
                              format: int32
                              maximum: 65535
                              minimum: 1
                              type: integer
                            protocol:
                              description: Protocol is TCP or UDP.
                              enum:
                              - TCP
                              - UDP
                              type: string
                          required:
                          - name
                          - port
                          - protocol
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      serviceType:
                        default: NodePort
                        description: ServiceType is the type of the Service in the
                          management cluster. None makes it headless.
                        enum:
                        - NodePort
                        - ClusterIP
                        - None
                        type: string
                        x-kubernetes-validations:
                        - message: serviceType is immutable
                          rule: self == oldSelf
                    required:
                    - ports
                    type: object
                    x-kubernetes-validations:
                    - message: nodePort can only be set when serviceType is NodePort
                      rule: self.serviceType == 'NodePort' || self.ports.all(port,
                        !has(port.nodePort))
                  deployInCluster:
                    description: DeployInCluster installs the chart in the management
                      cluster, and not in DPU clusters.
                    type: boolean
                  helmChart:
                    description: HelmChart holds values for the template's chart.
                    properties:
                      values:
                        description: Values are merged over the template's. Maps are
                          merged key by key, and lists are replaced.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  serviceDaemonSet:
                    description: ServiceDaemonSet is passed to the chart as the value
                      serviceDaemonSet.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are put on the pods.
                        maxProperties: 50
                        type: object
                        x-kubernetes-validations:
                        - message: keys under dpu.nvidia.com are reserved
                          rule: self.all(key, !key.contains('dpu.nvidia.com/') &&
                            !key.endsWith('dpu.nvidia.com'))
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are put on the pods.
                        maxProperties: 50
                        type: object
                        x-kubernetes-validations:
                        - message: keys under dpu.nvidia.com are reserved, except
                            svc.dpu.nvidia.com/custom-flows
                          rule: self.all(key, key == 'svc.dpu.nvidia.com/custom-flows'
                            || (!key.contains('dpu.nvidia.com/') && !key.endsWith('dpu.nvidia.com')))
                      resources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Resources are what each pod needs, as one flat
                          list.
                        type: object
                      updateStrategy:
                        description: UpdateStrategy says how the DaemonSet replaces
                          its pods.
                        properties:
                          rollingUpdate:
                            description: Rolling update config params. Present only
                              if type = "RollingUpdate".
                            properties:
                              maxSurge:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  The maximum number of nodes with an existing available DaemonSet pod that
                                  can have an updated DaemonSet pod during during an update.
                                  Value can be an absolute number (ex: 5) or a percentage of desired pods (ex: 10%).
                                  This can not be 0 if MaxUnavailable is 0.
                                  Absolute number is calculated from percentage by rounding up to a minimum of 1.
                                  Default value is 0.
                                  Example: when this is set to 30%, at most 30% of the total number of nodes
                                  that should be running the daemon pod (i.e. status.desiredNumberScheduled)
                                  can have their a new pod created before the old pod is marked as deleted.
                                  The update starts by launching new pods on 30% of nodes. Once an updated
                                  pod is available (Ready for at least minReadySeconds) the old DaemonSet pod
                                  on that node is marked deleted. If the old pod becomes unavailable for any
                                  reason (Ready transitions to false, is evicted, or is drained) an updated
                                  pod is immediately created on that node without considering surge limits.
                                  Allowing surge implies the possibility that the resources consumed by the
                                  daemonset on any given node can double if the readiness check fails, and
                                  so resource intensive daemonsets should take into account that they may
                                  cause evictions during disruption.
                                x-kubernetes-int-or-string: true
                              maxUnavailable:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  The maximum number of DaemonSet pods that can be unavailable during the
                                  update. Value can be an absolute number (ex: 5) or a percentage of total
                                  number of DaemonSet pods at the start of the update (ex: 10%). Absolute
                                  number is calculated from percentage by rounding up.
                                  This cannot be 0 if MaxSurge is 0
                                  Default value is 1.
                                  Example: when this is set to 30%, at most 30% of the total number of nodes
                                  that should be running the daemon pod (i.e. status.desiredNumberScheduled)
                                  can have their pods stopped for an update at any given time. The update
                                  starts by stopping at most 30% of those DaemonSet pods and then brings
                                  up new DaemonSet pods in their place. Once the new pods are available,
                                  it then proceeds onto other DaemonSet pods, thus ensuring that at least
                                  70% of original number of DaemonSet pods are available at all times during
                                  the update.
                                x-kubernetes-int-or-string: true
                            type: object
                          type:
                            description: Type of daemon set update. Can be "RollingUpdate"
                              or "OnDelete". Default is RollingUpdate.
                            type: string
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: configPorts cannot be set when deployInCluster is true
                  rule: '!(has(self.deployInCluster) && self.deployInCluster) || !has(self.configPorts)'
              upgradePolicy:
                default: {}
                description: UpgradePolicy says whether a change of the service disturbs
                  the hosts.
                properties:
                  applyNodeEffect:
                    default: true
                    description: |-
                      ApplyNodeEffect, when true, makes a change a new revision, to which each host
                      moves under its node effect. When false, the change is made in place.
                    type: boolean
                type: object
            required:
            - deploymentServiceName
            type: object
            x-kubernetes-validations:
            - message: interfaces cannot be set when deployInCluster is true
              rule: '!has(self.interfaces) || !has(self.serviceConfiguration) || !has(self.serviceConfiguration.deployInCluster)
                || !self.serviceConfiguration.deployInCluster'
          status:
            description: 'DPUServiceConfigurationStatus is empty: the DPUDeployment
              reports on a configuration.'
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
