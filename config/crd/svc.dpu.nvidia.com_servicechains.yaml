---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: servicechains.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  names:
    kind: ServiceChain
    listKind: ServiceChainList
    plural: servicechains
    singular: servicechain
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.node
      name: Node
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
        description: ServiceChain connects interfaces on one DPU node.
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
            description: ServiceChainSpec says what is connected to what.
            properties:
              node:
                description: Node names the DPU node.
                type: string
              switches:
                description: Switches are the groups of ports that are connected to
                  each other.
                items:
                  description: Switch connects some ports to each other.
                  properties:
                    ports:
                      description: Ports are the ports to connect.
                      items:
                        description: Port is one port of a switch.
                        properties:
                          serviceInterface:
                            description: ServiceInterface finds the port's interface.
                            properties:
                              ipam:
                                description: IPAM gives an address to an interface
                                  of type service.
                                properties:
                                  defaultGateway:
                                    description: DefaultGateway gives the interface
                                      the gateway's own address.
                                    type: boolean
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: MatchLabels finds the pool, by the
                                      labels in a DPUServiceIPAM's spec.metadata.
                                    maxProperties: 50
                                    minProperties: 1
                                    type: object
                                  setDefaultRoute:
                                    description: SetDefaultRoute asks for a default
                                      route through the interface.
                                    type: boolean
                                required:
                                - matchLabels
                                type: object
                              matchLabels:
                                additionalProperties:
                                  type: string
                                description: MatchLabels must match exactly one interface
                                  of this namespace on the node.
                                maxProperties: 50
                                minProperties: 1
                                type: object
                            required:
                            - matchLabels
                            type: object
                        required:
                        - serviceInterface
                        type: object
                      maxItems: 50
                      minItems: 1
                      type: array
                    serviceMTU:
                      default: 1500
                      description: ServiceMTU is the MTU of the service interfaces
                        among the ports.
                      format: int32
                      maximum: 9216
                      minimum: 1280
                      type: integer
                  required:
                  - ports
                  type: object
                maxItems: 50
                minItems: 1
                type: array
            required:
            - switches
            type: object
          status:
            description: ServiceChainStatus is what the node reports.
            properties:
              conditions:
                description: Conditions say whether every port was found and connected.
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
              counters:
                description: Counters says when the ports' counters were read. They
                  are read only on request.
                properties:
                  request:
                    description: Request is the value of the annotation that asked
                      for it.
                    type: string
                  time:
                    description: Time is when it was taken, by the node's clock.
                    format: date-time
                    type: string
                required:
                - request
                - time
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              switches:
                description: Switches has an entry for each switch of the spec, in
                  order.
                items:
                  description: WiredSwitch is one switch on its node.
                  properties:
                    ports:
                      description: Ports has an entry for each port of the switch,
                        in order.
                      items:
                        description: WiredPort is what one port of a switch came to.
                        properties:
                          bridgePort:
                            description: BridgePort is the Open vSwitch port that
                              carries the traffic. Without one the port is not wired.
                            type: string
                          counters:
                            description: Counters is the port's traffic as of the
                              last reading.
                            properties:
                              rxBytes:
                                description: RxBytes is their size.
                                format: int64
                                type: integer
                              rxPackets:
                                description: RxPackets counts the frames that entered
                                  the switch by the port.
                                format: int64
                                type: integer
                              txBytes:
                                description: TxBytes is their size.
                                format: int64
                                type: integer
                              txPackets:
                                description: TxPackets counts the frames that the
                                  switch sent to the port.
                                format: int64
                                type: integer
                            required:
                            - rxBytes
                            - rxPackets
                            - txBytes
                            - txPackets
                            type: object
                          interface:
                            description: Interface names the interface that the port's
                              labels matched.
                            type: string
                          pod:
                            description: Pod names the pod behind a service interface.
                            type: string
                          problem:
                            description: Problem says why traffic does not pass the
                              port as the spec says.
                            type: string
                          reserved:
                            description: Reserved is set while the interface has lost
                              a bridge port that this chain had. No other chain gets
                              it when it returns.
                            type: boolean
                          type:
                            description: Type is the type of that interface.
                            type: string
                          vlan:
                            description: VLAN is the tag that the traffic has on the
                              bridge port, for a vlan interface.
                            format: int32
                            type: integer
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              switchesGeneration:
                description: SwitchesGeneration is the generation that switches describes.
                  It lags while the node cannot reach Open vSwitch.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.node
    served: true
    storage: true
    subresources:
      status: {}
