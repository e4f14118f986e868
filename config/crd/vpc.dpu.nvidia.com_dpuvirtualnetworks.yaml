---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuvirtualnetworks.vpc.dpu.nvidia.com
spec:
  group: vpc.dpu.nvidia.com
  names:
    kind: DPUVirtualNetwork
    listKind: DPUVirtualNetworkList
    plural: dpuvirtualnetworks
    singular: dpuvirtualnetwork
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.vpcName
      name: VPC
      type: string
    - jsonPath: .spec.bridgedNetwork.ipam.ipv4.subnet
      name: Subnet
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DPUVirtualNetwork is one layer 2 network of a VPC. Interfaces
          join it by their virtualNetwork.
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
            description: DPUVirtualNetworkSpec describes a network and its way out.
            properties:
              bridgedNetwork:
                description: BridgedNetwork has its addresses. Without them it only
                  switches frames.
                properties:
                  ipam:
                    description: IPAM has its addresses.
                    properties:
                      ipv4:
                        description: IPv4 is its subnet.
                        properties:
                          dhcp:
                            description: DHCP gives each interface an address, and
                              holds it to that one. Otherwise it may use any in the
                              subnet.
                            type: boolean
                          excludeIPs:
                            description: ExcludeIPs are never leased.
                            items:
                              description: ExcludeIPsEntry is one address of the subnet,
                                or a run of them.
                              properties:
                                ip:
                                  description: IP is a single address.
                                  type: string
                                range:
                                  description: Range is a run of addresses.
                                  properties:
                                    end:
                                      description: End is the highest.
                                      type: string
                                    start:
                                      description: Start is the lowest.
                                      type: string
                                  required:
                                  - end
                                  - start
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: give either ip or range
                                rule: has(self.ip) != has(self.range)
                            maxItems: 1024
                            type: array
                          subnet:
                            description: Subnet is a CIDR, a /30 or larger. The VPC's
                              router has its lowest usable address.
                            type: string
                            x-kubernetes-validations:
                            - message: subnet is immutable
                              rule: self == oldSelf
                        required:
                        - dhcp
                        - subnet
                        type: object
                    type: object
                type: object
              externallyRouted:
                description: ExternallyRouted lets it reach what is outside the VPC,
                  through each node's gateway address.
                type: boolean
              masquerade:
                default: true
                description: |-
                  Masquerade shows the outside a node's gateway address in place of the sender's.
                  It counts only with externallyRouted.
                type: boolean
              nodeSelector:
                description: NodeSelector narrows the VPC's nodes to those on which
                  interfaces may join.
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
              type:
                description: Type is Bridged.
                enum:
                - Bridged
                type: string
              vpcName:
                description: VPCName names its DPUVPC, in this namespace.
                type: string
                x-kubernetes-validations:
                - message: vpcName is immutable
                  rule: self == oldSelf
            required:
            - externallyRouted
            - type
            - vpcName
            type: object
            x-kubernetes-validations:
            - message: the subnet cannot be added or removed
              rule: (has(self.bridgedNetwork) && has(self.bridgedNetwork.ipam) &&
                has(self.bridgedNetwork.ipam.ipv4)) == (has(oldSelf.bridgedNetwork)
                && has(oldSelf.bridgedNetwork.ipam) && has(oldSelf.bridgedNetwork.ipam.ipv4))
          status:
            description: DPUVirtualNetworkStatus says whether a network can be used.
            properties:
              conditions:
                description: Conditions are Valid, Programmed and Ready.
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: spec is required
          rule: has(self.spec)
    served: true
    storage: true
    subresources:
      status: {}
