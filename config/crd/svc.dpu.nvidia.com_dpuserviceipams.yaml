---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuserviceipams.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  names:
    kind: DPUServiceIPAM
    listKind: DPUServiceIPAMList
    plural: dpuserviceipams
    singular: dpuserviceipam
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
        description: DPUServiceIPAM keeps a pool of addresses for services in each
          selected DPU cluster.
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
            description: |-
              DPUServiceIPAMSpec says which addresses to divide, and how. It has exactly one
              of ipv4Network and ipv4Subnet.
            properties:
              clusterSelector:
                description: ClusterSelector is the older name of dpuClusterSelector,
                  and counts only without it.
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
              ipv4Network:
                description: IPV4Network gives each node a subnet and a gateway of
                  its own.
                properties:
                  allocations:
                    additionalProperties:
                      type: string
                    description: Allocations pins subnets to nodes, by node name.
                    type: object
                  defaultGateway:
                    description: DefaultGateway gives pods a default route through
                      the gateway.
                    type: boolean
                  excludeRanges:
                    description: ExcludeRanges are addresses that no pod gets.
                    items:
                      description: IPRange is a run of addresses that includes both
                        its ends.
                      properties:
                        endIP:
                          description: EndIP is the last address.
                          type: string
                        startIP:
                          description: StartIP is the first address.
                          type: string
                      required:
                      - endIP
                      - startIP
                      type: object
                    type: array
                  exclusions:
                    description: Exclusions is the older form of excludeRanges, for
                      single addresses.
                    items:
                      type: string
                    type: array
                  gatewayIndex:
                    description: GatewayIndex is the gateway's offset in each node's
                      subnet. Without it there is no gateway.
                    format: int32
                    type: integer
                  network:
                    description: Network is the CIDR to cut up. It may grow, and never
                      shrink.
                    type: string
                  prefixSize:
                    description: PrefixSize is the prefix length of each node's subnet.
                      It cannot be changed.
                    format: int32
                    type: integer
                  routes:
                    description: Routes are destinations that pods reach through the
                      gateway.
                    items:
                      description: Route is a destination behind a pool's gateway.
                      properties:
                        dst:
                          description: Dst is the destination's CIDR.
                          type: string
                      required:
                      - dst
                      type: object
                    type: array
                  subnetsPerDPUCluster:
                    description: |-
                      SubnetsPerDPUCluster is each cluster's share, counted in node subnets. It may
                      only be raised. Without it the network serves one cluster.
                    format: int32
                    type: integer
                required:
                - network
                - prefixSize
                type: object
              ipv4Subnet:
                description: IPV4Subnet gives each node a block of one subnet, with
                  one gateway for all.
                properties:
                  blocksPerDPUCluster:
                    description: |-
                      BlocksPerDPUCluster is each cluster's share, counted in node blocks. It may
                      only be raised. Without it the subnet serves one cluster.
                    format: int32
                    type: integer
                  defaultGateway:
                    description: DefaultGateway gives pods a default route through
                      the gateway.
                    type: boolean
                  excludeRanges:
                    description: ExcludeRanges are addresses that no pod gets.
                    items:
                      description: IPRange is a run of addresses that includes both
                        its ends.
                      properties:
                        endIP:
                          description: EndIP is the last address.
                          type: string
                        startIP:
                          description: StartIP is the first address.
                          type: string
                      required:
                      - endIP
                      - startIP
                      type: object
                    type: array
                  gateway:
                    description: Gateway is the address of the subnet's router.
                    type: string
                  perNodeIPCount:
                    description: PerNodeIPCount is the size of each node's block.
                      It cannot be changed.
                    format: int32
                    type: integer
                  routes:
                    description: Routes are destinations that pods reach through the
                      gateway.
                    items:
                      description: Route is a destination behind a pool's gateway.
                      properties:
                        dst:
                          description: Dst is the destination's CIDR.
                          type: string
                      required:
                      - dst
                      type: object
                    type: array
                  subnet:
                    description: Subnet is the CIDR to cut up. It may grow, and never
                      shrink.
                    type: string
                required:
                - gateway
                - perNodeIPCount
                - subnet
                type: object
              metadata:
                description: ObjectMeta is put on each pool. Chains find a pool by
                  its labels.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are put on the generated object.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are put on the generated object.
                    type: object
                type: object
              nodeSelector:
                description: NodeSelector picks the DPU nodes that get addresses.
                  Without it every node does.
                properties:
                  nodeSelectorTerms:
                    description: Required. A list of node selector terms. The terms
                      are ORed.
                    items:
                      description: |-
                        A null or empty node selector term matches no objects. The requirements of
                        them are ANDed.
                        The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                      properties:
                        matchExpressions:
                          description: A list of node selector requirements by node's
                            labels.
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
                          description: A list of node selector requirements by node's
                            fields.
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
            type: object
          status:
            description: DPUServiceIPAMStatus sums up the pools, and records who has
              which addresses.
            properties:
              conditions:
                description: Conditions say whether each selected cluster has its
                  pool.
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
              dpuClusterAllocations:
                description: DPUClusterAllocations are the clusters' shares. They
                  never overlap and never move.
                items:
                  description: DPUClusterAllocation is one cluster's share of the
                    addresses.
                  properties:
                    dpuCluster:
                      description: DPUCluster is the share's owner, as "namespace/name".
                      type: string
                    ipRanges:
                      description: IPRanges are the share's addresses.
                      items:
                        description: IPRange is a run of addresses that includes both
                          its ends.
                        properties:
                          endIP:
                            description: EndIP is the last address.
                            type: string
                          startIP:
                            description: StartIP is the first address.
                            type: string
                        required:
                        - endIP
                        - startIP
                        type: object
                      type: array
                  required:
                  - dpuCluster
                  type: object
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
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
