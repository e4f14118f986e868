---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuservices.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  names:
    kind: DPUService
    listKind: DPUServiceList
    plural: dpuservices
    singular: dpuservice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DPUService keeps a Helm chart installed in each selected DPU cluster, or in
          the management cluster.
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
            description: DPUServiceSpec says which chart to install, where and with
              what values.
            properties:
              configPorts:
                description: ConfigPorts makes ports of the service reachable from
                  the management cluster.
                properties:
                  ports:
                    description: Ports are matched by name with those of the chart's
                      own Service.
                    items:
                      description: ConfigPort is one port that the management cluster
                        can reach.
                      properties:
                        name:
                          description: Name is the port's name in the chart's Service.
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
                    description: ServiceType is the type of the Service in the management
                      cluster. None makes it headless.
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
                  rule: self.serviceType == 'NodePort' || self.ports.all(port, !has(port.nodePort))
              deployInCluster:
                description: DeployInCluster installs the chart in the management
                  cluster, and not in DPU clusters.
                type: boolean
              dpuClusterSelector:
                description: DPUClusterSelector picks DPUClusters by label. Without
                  it every one is picked.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              helmChart:
                description: HelmChart is the chart and its values.
                properties:
                  source:
                    description: Source says where the chart comes from.
                    properties:
                      chart:
                        description: Chart is the chart's name.
                        type: string
                      path:
                        description: Path is the chart's directory within the repository.
                        type: string
                      releaseName:
                        description: ReleaseName names the Helm release, in place
                          of a name made from the cluster's and the service's.
                        type: string
                      repoURL:
                        description: RepoURL is an OCI registry (oci://) or a chart
                          repository (https://).
                        pattern: ^(oci://|https://).+$
                        type: string
                      version:
                        description: Version is the chart's version.
                        minLength: 1
                        type: string
                    required:
                    - repoURL
                    - version
                    type: object
                  values:
                    description: Values override the chart's defaults.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - source
                type: object
              interfaces:
                description: Interfaces names the DPUServiceInterfaces, in this namespace,
                  that the pods attach to.
                items:
                  type: string
                maxItems: 50
                minItems: 1
                type: array
              paused:
                description: 'Paused leaves the releases as they are: nothing is upgraded,
                  repaired or uninstalled.'
                type: boolean
              security:
                description: Security says what the service's pods may do.
                properties:
                  privileged:
                    description: |-
                      Privileged says whether DPU clusters admit the service's privileged containers.
                      Nothing else in a pod's security context is checked.
                    type: boolean
                type: object
              serviceDaemonSet:
                description: ServiceDaemonSet is passed to the chart as the value
                  serviceDaemonSet, over helmChart.values.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are put on the pods.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are put on the pods.
                    type: object
                  nodeSelector:
                    description: NodeSelector picks the nodes that run a pod.
                    properties:
                      nodeSelectorTerms:
                        description: Required. A list of node selector terms. The
                          terms are ORed.
                        items:
                          description: |-
                            A null or empty node selector term matches no objects. The requirements of
                            them are ANDed.
                            The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                          properties:
                            matchExpressions:
                              description: A list of node selector requirements by
                                node's labels.
                              items:
                                description: |-
                                  A node selector requirement is a selector that contains values, a key, and an operator
                                  that relates the key and values.
                                properties:
                                  key:
                                    description: The label key that the selector applies
                                      to.
                                    type: string
                                  operator:
                                    description: |-
                                      Represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                    type: string
                                  values:
                                    description: |-
                                      An array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. If the operator is Gt or Lt, the values
                                      array must have a single element, which will be interpreted as an integer.
                                      This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchFields:
                              description: A list of node selector requirements by
                                node's fields.
                              items:
                                description: |-
                                  A node selector requirement is a selector that contains values, a key, and an operator
                                  that relates the key and values.
                                properties:
                                  key:
                                    description: The label key that the selector applies
                                      to.
                                    type: string
                                  operator:
                                    description: |-
                                      Represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                    type: string
                                  values:
                                    description: |-
                                      An array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. If the operator is Gt or Lt, the values
                                      array must have a single element, which will be interpreted as an integer.
                                      This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-map-type: atomic
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - nodeSelectorTerms
                    type: object
                    x-kubernetes-map-type: atomic
                  resources:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Resources are what each pod needs, as one flat list.
                    type: object
                  updateStrategy:
                    description: UpdateStrategy says how the DaemonSet replaces its
                      pods.
                    properties:
                      rollingUpdate:
                        description: Rolling update config params. Present only if
                          type = "RollingUpdate".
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
              serviceID:
                description: |-
                  ServiceID labels the service's pods, so that interfaces and chains find them.
                  Without it, one is derived from the service's namespace and name.
                type: string
            required:
            - helmChart
            type: object
            x-kubernetes-validations:
            - message: interfaces requires serviceID
              rule: '!has(self.interfaces) || has(self.serviceID)'
            - message: configPorts cannot be set when deployInCluster is true
              rule: '!(has(self.deployInCluster) && self.deployInCluster) || !has(self.configPorts)'
            - message: dpuClusterSelector cannot be set when deployInCluster is true
              rule: '!(has(self.deployInCluster) && self.deployInCluster) || !has(self.dpuClusterSelector)'
            - message: security.privileged cannot be set when deployInCluster is true
              rule: '!(has(self.deployInCluster) && self.deployInCluster) || !has(self.security)
                || !has(self.security.privileged)'
          status:
            description: DPUServiceStatus sums up a service's releases.
            properties:
              conditions:
                description: Conditions say whether the releases are installed and
                  their workloads ready.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configPorts:
                additionalProperties:
                  items:
                    description: ConfigPort is one port that the management cluster
                      can reach.
                    properties:
                      name:
                        description: Name is the port's name in the chart's Service.
                        minLength: 1
                        pattern: ^[a-z0-9-]+$
                        type: string
                      nodePort:
                        description: NodePort is the port to open on each host. Without
                          it Kubernetes picks one.
                        format: int32
                        maximum: 65535
                        minimum: 0
                        type: integer
                      port:
                        description: Port is the port's number in the management cluster.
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
                description: ConfigPorts are the ports in use, by the name of the
                  DPUCluster.
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              serviceID:
                description: ServiceID is the ID on the service's pods, whether given
                  or derived.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
