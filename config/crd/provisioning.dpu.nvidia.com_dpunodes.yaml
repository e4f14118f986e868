---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpunodes.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: DPUNode
    listKind: DPUNodeList
    plural: dpunodes
    singular: dpunode
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DPUNode is a host with DPUs in it. A Kubernetes Node of the same name is the
          same machine, so the name must be unique across all namespaces.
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
            default: {}
            description: DPUNodeSpec lists a host's cards and says how to reboot it.
            properties:
              dpus:
                description: DPUs lists the DPUDevices in the host. No other host
                  may list them.
                items:
                  description: DPURef points to a DPUDevice in the same namespace.
                  properties:
                    name:
                      description: Name names the DPUDevice.
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
              nodeDMSAddress:
                description: NodeDMSAddress is left from an older way to install,
                  and unused.
                properties:
                  ip:
                    description: IP is its IPv4 address.
                    format: ipv4
                    type: string
                  port:
                    description: Port is its TCP port.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                required:
                - ip
                - port
                type: object
              nodeRebootMethod:
                default:
                  hostAgent: {}
                description: NodeRebootMethod says who reboots the host when a card
                  needs that.
                properties:
                  external:
                    description: |-
                      External leaves the reboot to you. The manager sets the annotation
                      dpunode-external-reboot-required, and you remove it afterwards.
                    type: object
                  gNOI:
                    description: GNOI is the older name for hostAgent.
                    type: object
                  hostAgent:
                    description: HostAgent has an agent on the host reboot it.
                    type: object
                  none:
                    description: None restarts only the card, through its BMC. It
                      suits cards without a host.
                    type: object
                  script:
                    description: Script runs a Job that reboots the host.
                    properties:
                      name:
                        description: Name names a ConfigMap in this namespace with
                          the Job's pod template under the key pod-template.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: exactly one of hostAgent (or gNOI), external, script and
                    none must be set
                  rule: '(has(self.gNOI) || has(self.hostAgent) ? 1 : 0) + (has(self.external)
                    ? 1 : 0) + (has(self.script) ? 1 : 0) + (has(self.none) ? 1 :
                    0) == 1'
            type: object
          status:
            description: DPUNodeStatus is what is known about a host.
            properties:
              conditions:
                description: Conditions say whether the host is ready, and what is
                  being done to it.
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
              dpuInstallInterface:
                description: DPUInstallInterface is the way by which images reach
                  the host's cards.
                enum:
                - gNOI
                - hostAgent
                - redfish
                type: string
              hostAgent:
                description: |-
                  HostAgent is written by the agent on a trusted host, which may write no
                  other part of the status. It is a pitcrew extension.
                properties:
                  bridge:
                    description: Bridge is the out-of-band bridge that the agent looked
                      for.
                    type: string
                  bridgeProblem:
                    description: BridgeProblem says why DPUs could not use that bridge.
                    type: string
                  cards:
                    description: Cards are those on the host's PCI buses.
                    items:
                      description: HostCard is a card as its host sees it.
                      properties:
                        capacity:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Capacity holds the cores and memory that the
                            card's product name gives.
                          type: object
                        dpuMode:
                          description: DPUMode is the mode that the card is in, if
                            rshim tells.
                          enum:
                          - dpu
                          - nic
                          type: string
                        dpuType:
                          description: DPUType is the generation of the card.
                          enum:
                          - Unknown
                          - BlueField2
                          - BlueField3
                          - BlueField4
                          type: string
                        install:
                          description: Install is the latest attempt to flash the
                            card.
                          properties:
                            id:
                              description: ID identifies the DPU and the attempt.
                              type: string
                            message:
                              description: Message says what went wrong.
                              type: string
                            state:
                              description: State is how far the attempt has come.
                              enum:
                              - Fetching
                              - Written
                              - Unsure
                              - Failed
                              - Cancelled
                              type: string
                          required:
                          - id
                          - state
                          type: object
                        network:
                          description: Network says how the host's side of the card's
                            network stands in this boot.
                          properties:
                            id:
                              description: ID is the UID of the DPU that it was done
                                for.
                              type: string
                            problem:
                              description: Problem is empty if all of it is in place.
                              type: string
                          required:
                          - id
                          type: object
                        nicFirmware:
                          description: NICFirmware is the version on the network adapter.
                          type: string
                        opn:
                          description: OPN is the card's part number.
                          type: string
                        pciAddress:
                          description: PCIAddress is the card's slot, such as 0000-2b-00.
                          type: string
                        pf0Mac:
                          description: PF0MAC is the hardware address of that interface.
                          pattern: ^([0-9A-Fa-f]{2}[:-]){5}([0-9A-Fa-f]{2})$
                          type: string
                        pf0Name:
                          description: PF0Name is the host's name for the card's first
                            interface.
                          type: string
                        psid:
                          description: PSID is the card's firmware board ID.
                          type: string
                        rshimProblem:
                          description: RshimProblem says why the host cannot install
                            the card.
                          type: string
                        secureBoot:
                          description: SecureBoot is the state of UEFI Secure Boot,
                            if the card's boot log tells.
                          type: boolean
                        serialNumber:
                          description: SerialNumber is from the card's vital product
                            data.
                          type: string
                      required:
                      - pciAddress
                      - serialNumber
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  discoveryProblem:
                    description: DiscoveryProblem says why a card has no DPUDevice,
                      or is not in spec.dpus.
                    type: string
                  powerCycleProblem:
                    description: PowerCycleProblem says why the host could not cut
                      its own power.
                    type: string
                  reboot:
                    description: Reboot answers the latest request for a reboot.
                    properties:
                      failure:
                        description: Failure says why the host did not go down. The
                          agent does not try again by itself.
                        type: string
                      id:
                        description: ID is that of the request.
                        type: string
                    required:
                    - id
                    type: object
                  resetProblem:
                    description: ResetProblem says why the host could not do a system-level
                      reset.
                    type: string
                type: object
              kubeNodeRef:
                description: KubeNodeRef names the host's Node, if it has one. It
                  never changes once set.
                type: string
              rebootInProgress:
                description: RebootInProgress is true from the request for a reboot
                  until its end.
                type: boolean
              rebootMethod:
                description: |-
                  RebootMethod is the most disruptive reboot that the host's cards have asked
                  for. It stays after the reboot.
                enum:
                - Unknown
                - NoAction
                - PowerCycle
                - SystemReboot
                - SystemLevelReset
                - FirmwareReset
                - DPUWarmReboot
                - HostlessDPUReboot
                type: string
              rebootRequest:
                description: RebootRequest is present while that agent is asked to
                  reboot the host. It is a pitcrew extension.
                properties:
                  bootID:
                    description: BootID is the boot to end.
                    type: string
                  id:
                    description: ID is new for each reboot, and for each retry of
                      one.
                    type: string
                  method:
                    description: Method is the kind of reboot.
                    enum:
                    - Unknown
                    - NoAction
                    - PowerCycle
                    - SystemReboot
                    - SystemLevelReset
                    - FirmwareReset
                    - DPUWarmReboot
                    - HostlessDPUReboot
                    type: string
                  powerCommand:
                    description: PowerCommand is what a power cycle tells the host's
                      BMC.
                    enum:
                    - cycle
                    - reset
                    type: string
                required:
                - bootID
                - id
                - method
                type: object
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-validations:
            - fieldPath: .kubeNodeRef
              message: kubeNodeRef is immutable once set
              rule: '!has(oldSelf.kubeNodeRef) || oldSelf.kubeNodeRef.size() == 0
                || (has(self.kubeNodeRef) && self.kubeNodeRef == oldSelf.kubeNodeRef)'
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 48 characters
          rule: self.metadata.name.size() <= 48
    served: true
    storage: true
    subresources:
      status: {}
