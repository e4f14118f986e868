---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: serviceinterfacesets.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  names:
    kind: ServiceInterfaceSet
    listKind: ServiceInterfaceSetList
    plural: serviceinterfacesets
    singular: serviceinterfaceset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.interfaceType
      name: IfType
      type: string
    - jsonPath: .spec.template.spec.service.interfaceName
      name: IfName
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
        description: ServiceInterfaceSet keeps an interface on each selected node
          of its DPU cluster.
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
            description: ServiceInterfaceSetSpec says which nodes get what.
            properties:
              nodeSelector:
                description: NodeSelector picks DPU nodes by label. Without it every
                  node is picked.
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
              template:
                description: Template is what each node gets.
                properties:
                  metadata:
                    description: ObjectMeta is put on what each node gets.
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
                  spec:
                    description: Spec is the same for every node, but for the node's
                      name, which the set fills in.
                    properties:
                      interfaceType:
                        description: InterfaceType names the field that describes
                          the interface.
                        enum:
                        - vlan
                        - physical
                        - pf
                        - vf
                        - ovn
                        - patch
                        - service
                        type: string
                      node:
                        description: Node names the DPU node.
                        type: string
                      ovn:
                        description: OVN is a patch to OVN's bridge. Prefer patch,
                          which replaces it.
                        properties:
                          externalBridge:
                            default: br-ovn
                            description: ExternalBridge names that bridge.
                            type: string
                        type: object
                      patch:
                        description: Patch is a patch to another bridge.
                        properties:
                          peerBridge:
                            description: PeerBridge names the other bridge, which
                              must exist already.
                            type: string
                          peerExternalIDs:
                            additionalProperties:
                              type: string
                            description: PeerExternalIDs are put on that port. The
                              key dpf-id is reserved.
                            type: object
                            x-kubernetes-validations:
                            - message: the key dpf-id is reserved
                              rule: '!(''dpf-id'' in self)'
                          peerPatchName:
                            description: PeerPatchName names the port on that bridge.
                              Without it a name is generated.
                            type: string
                        required:
                        - peerBridge
                        type: object
                      pf:
                        description: PF is the representor of one of the host's physical
                          functions.
                        properties:
                          nicSelector:
                            description: NICSelector picks the card. Without it, the
                              DPU itself.
                            properties:
                              controllerNumber:
                                description: |-
                                  ControllerNumber is the host that owns the function: 0 is the DPU's own
                                  cores, and hosts count from 1. Without it, 1.
                                format: int32
                                maximum: 255
                                minimum: 0
                                type: integer
                              pci:
                                description: PCI is the card's address, for type pci.
                                properties:
                                  address:
                                    description: Address is that of one of the card's
                                      functions, in lower case, such as 0000:03:00.0.
                                    pattern: ^[0-9a-f]{4}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$
                                    type: string
                                required:
                                - address
                                type: object
                              type:
                                description: Type is dpu for the DPU itself, or pci
                                  for the card at an address.
                                enum:
                                - dpu
                                - pci
                                type: string
                            required:
                            - type
                            type: object
                            x-kubernetes-validations:
                            - message: type pci requires the field pci
                              rule: self.type != 'pci' || has(self.pci)
                          pfID:
                            description: PFID is the physical function's index.
                            format: int32
                            maximum: 255
                            minimum: 0
                            type: integer
                          virtualNetwork:
                            description: VirtualNetwork names a DPUVirtualNetwork,
                              in this namespace, for the interface to join.
                            type: string
                        required:
                        - pfID
                        type: object
                      physical:
                        description: Physical is one of the DPU's uplinks.
                        properties:
                          interfaceName:
                            description: InterfaceName is the uplink's name, such
                              as p0.
                            type: string
                        required:
                        - interfaceName
                        type: object
                      service:
                        description: Service is an interface of a service's pod.
                        properties:
                          interfaceName:
                            description: InterfaceName is the interface's name inside
                              the pod.
                            maxLength: 15
                            minLength: 1
                            type: string
                          network:
                            description: Network names a NetworkAttachmentDefinition,
                              as "name" in this namespace or as "namespace/name".
                            type: string
                          serviceID:
                            description: ServiceID is the ID on the service's pods.
                            type: string
                          virtualNetwork:
                            description: VirtualNetwork names a DPUVirtualNetwork,
                              in this namespace, for the interface to join.
                            type: string
                        required:
                        - interfaceName
                        - network
                        - serviceID
                        type: object
                      vf:
                        description: VF is the representor of one of the host's virtual
                          functions.
                        properties:
                          nicSelector:
                            description: NICSelector picks the card. Without it, the
                              DPU itself.
                            properties:
                              controllerNumber:
                                description: |-
                                  ControllerNumber is the host that owns the function: 0 is the DPU's own
                                  cores, and hosts count from 1. Without it, 1.
                                format: int32
                                maximum: 255
                                minimum: 0
                                type: integer
                              pci:
                                description: PCI is the card's address, for type pci.
                                properties:
                                  address:
                                    description: Address is that of one of the card's
                                      functions, in lower case, such as 0000:03:00.0.
                                    pattern: ^[0-9a-f]{4}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$
                                    type: string
                                required:
                                - address
                                type: object
                              type:
                                description: Type is dpu for the DPU itself, or pci
                                  for the card at an address.
                                enum:
                                - dpu
                                - pci
                                type: string
                            required:
                            - type
                            type: object
                            x-kubernetes-validations:
                            - message: type pci requires the field pci
                              rule: self.type != 'pci' || has(self.pci)
                          parentInterfaceRef:
                            description: ParentInterfaceRef names the interface that
                              the function belongs to.
                            type: string
                          pfID:
                            description: PFID is the index of its physical function.
                            format: int32
                            maximum: 255
                            minimum: 0
                            type: integer
                          vfID:
                            description: VFID is the virtual function's index.
                            format: int32
                            maximum: 255
                            minimum: 0
                            type: integer
                          virtualNetwork:
                            description: VirtualNetwork names a DPUVirtualNetwork,
                              in this namespace, for the interface to join.
                            type: string
                        required:
                        - pfID
                        - vfID
                        type: object
                      vlan:
                        description: Vlan is a VLAN on another interface.
                        properties:
                          parentInterfaceRef:
                            description: ParentInterfaceRef names the interface that
                              carries the VLAN.
                            type: string
                          vlanID:
                            description: VlanID is the tag.
                            format: int32
                            type: integer
                        required:
                        - parentInterfaceRef
                        - vlanID
                        type: object
                    required:
                    - interfaceType
                    type: object
                    x-kubernetes-validations:
                    - message: pf.virtualNetwork cannot be added, changed or removed
                      rule: 'has(self.pf) && has(self.pf.virtualNetwork) ? has(oldSelf.pf)
                        && has(oldSelf.pf.virtualNetwork) && self.pf.virtualNetwork
                        == oldSelf.pf.virtualNetwork : !(has(oldSelf.pf) && has(oldSelf.pf.virtualNetwork))'
                    - message: vf.virtualNetwork cannot be added, changed or removed
                      rule: 'has(self.vf) && has(self.vf.virtualNetwork) ? has(oldSelf.vf)
                        && has(oldSelf.vf.virtualNetwork) && self.vf.virtualNetwork
                        == oldSelf.vf.virtualNetwork : !(has(oldSelf.vf) && has(oldSelf.vf.virtualNetwork))'
                    - message: service.virtualNetwork cannot be added, changed or
                        removed
                      rule: 'has(self.service) && has(self.service.virtualNetwork)
                        ? has(oldSelf.service) && has(oldSelf.service.virtualNetwork)
                        && self.service.virtualNetwork == oldSelf.service.virtualNetwork
                        : !(has(oldSelf.service) && has(oldSelf.service.virtualNetwork))'
                    - message: interfaceType vlan requires the field vlan
                      rule: self.interfaceType != 'vlan' || has(self.vlan)
                    - message: interfaceType physical requires the field physical
                      rule: self.interfaceType != 'physical' || has(self.physical)
                    - message: interfaceType pf requires the field pf
                      rule: self.interfaceType != 'pf' || has(self.pf)
                    - message: interfaceType vf requires the field vf
                      rule: self.interfaceType != 'vf' || has(self.vf)
                    - message: interfaceType patch requires the field patch
                      rule: self.interfaceType != 'patch' || has(self.patch)
                    - message: interfaceType service requires the field service
                      rule: self.interfaceType != 'service' || has(self.service)
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: ServiceInterfaceSetStatus sums up a set's nodes.
            properties:
              conditions:
                description: Conditions name the nodes that are not ready, and say
                  why.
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
              interfaceMode:
                description: |-
                  InterfaceMode is nsi if each node's interface is an entry of its NodeServiceInterfaces,
                  and legacy if it is a ServiceInterface. It is chosen once.
                enum:
                - nsi
                - legacy
                type: string
              numberApplied:
                description: NumberApplied counts the selected nodes that have the
                  current template.
                format: int32
                type: integer
              numberReady:
                description: NumberReady counts those of them that report it ready.
                format: int32
                type: integer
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
