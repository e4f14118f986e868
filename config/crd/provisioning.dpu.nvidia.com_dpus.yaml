---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpus.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: DPU
    listKind: DPUList
    plural: dpus
    singular: dpu
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.operationalConditions[?(@.type=="OperationalReady")].status
      name: Operational
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DPU is one installation of an image and a flavor on one card. Deleting a DPU
          that belongs to a DPUSet installs the card again.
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
            description: DPUSpec says which card to install, and with what.
            properties:
              astraEnabled:
                description: AstraEnabled has the card configure the host's east-west
                  NICs.
                type: boolean
              bfb:
                description: BFB names the image to install.
                maxLength: 253
                minLength: 1
                type: string
              blueFieldSoftware:
                description: BlueFieldSoftware names the software to install on a
                  BlueField-4, in place of a BFB.
                maxLength: 253
                minLength: 1
                type: string
              bmcIP:
                description: BMCIP is superseded by the DPUDevice's bmcIp.
                type: string
              cluster:
                description: Cluster is the Kubernetes cluster that the card joins.
                properties:
                  name:
                    description: Name names the DPUCluster. If it is empty the manager
                      picks one and writes it here.
                    type: string
                  namespace:
                    description: Namespace is the namespace of that DPUCluster.
                    type: string
                  nodeAnnotations:
                    additionalProperties:
                      type: string
                    description: NodeAnnotations are kept on the DPU's Node.
                    type: object
                  nodeLabels:
                    additionalProperties:
                      type: string
                    description: NodeLabels are kept on the DPU's Node.
                    type: object
                  selector:
                    description: Selector limits the choice to DPUClusters with matching
                      labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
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
                type: object
                x-kubernetes-validations:
                - fieldPath: .name
                  message: name is immutable once set
                  rule: '!has(oldSelf.name) || oldSelf.name.size() == 0 || (has(self.name)
                    && self.name == oldSelf.name)'
                - message: namespace is immutable once set
                  rule: '!has(oldSelf.__namespace__) || oldSelf.__namespace__.size()
                    == 0 || (has(self.__namespace__) && self.__namespace__ == oldSelf.__namespace__)'
              dpuDeviceName:
                description: DPUDeviceName names the card.
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: dpuDeviceName is immutable
                  rule: self == oldSelf
              dpuFlavor:
                description: DPUFlavor names the configuration to install with the
                  image.
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: dpuFlavor is immutable
                  rule: self == oldSelf
              dpuNodeName:
                description: DPUNodeName names the host that the card sits in.
                type: string
                x-kubernetes-validations:
                - message: dpuNodeName is immutable
                  rule: self == oldSelf
              nodeEffect:
                description: NodeEffect prepares the host before the card is disturbed.
                properties:
                  applyOnLabelChange:
                    default: false
                    description: ApplyOnLabelChange also takes the action when only
                      a ready DPU's node labels change.
                    type: boolean
                  customAction:
                    description: |-
                      CustomAction names a ConfigMap with a Pod manifest. The work begins once
                      that pod has succeeded. Its containers find the host in DPUNODE_NAME.
                    type: string
                  customLabel:
                    additionalProperties:
                      type: string
                    description: CustomLabel holds labels that are put on the host's
                      Node while the work lasts.
                    type: object
                  drain:
                    description: Drain cordons the host's Node and evicts its pods.
                    type: boolean
                  force:
                    default: false
                    description: |-
                      Force starts at once, past the limit on unavailable hosts and without
                      waiting for the host's other DPUs.
                    type: boolean
                  hold:
                    description: |-
                      Hold waits for someone else to prepare the host, and to say so by removing
                      the DPUNodeMaintenance's wait-for-external-nodeeffect annotation or setting it to "false".
                    type: boolean
                  noEffect:
                    description: NoEffect leaves the host's workloads alone.
                    type: boolean
                  nodeMaintenanceAdditionalRequestors:
                    description: |-
                      NodeMaintenanceAdditionalRequestors join the DPUNodeMaintenance. The action
                      is undone only after each has removed itself.
                    items:
                      type: string
                    type: array
                  taint:
                    description: Taint is put on the host's Node while the work lasts.
                    properties:
                      effect:
                        description: |-
                          Required. The effect of the taint on pods
                          that do not tolerate the taint.
                          Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                        type: string
                      key:
                        description: Required. The taint key to be applied to a node.
                        type: string
                      timeAdded:
                        description: TimeAdded represents the time at which the taint
                          was added.
                        format: date-time
                        type: string
                      value:
                        description: The taint value corresponding to the taint key.
                        type: string
                    required:
                    - effect
                    - key
                    type: object
                type: object
                x-kubernetes-validations:
                - message: exactly one of taint, noEffect, customLabel, drain, customAction
                    and hold must be set
                  rule: '(has(self.taint) ? 1 : 0) + (has(self.noEffect) && self.noEffect
                    ? 1 : 0) + (has(self.customLabel) && self.customLabel.size() >
                    0 ? 1 : 0) + (has(self.drain) && self.drain ? 1 : 0) + (has(self.customAction)
                    && self.customAction.size() > 0 ? 1 : 0) + (has(self.hold) &&
                    self.hold ? 1 : 0) == 1'
              pciAddress:
                description: PCIAddress is where the host sees the card, such as 0000-2b-00.
                pattern: ^([0-9a-fA-F]{4}[-])?[0-9a-fA-F]{2}[-][0-9a-fA-F]{2}$
                type: string
              secureBoot:
                description: SecureBoot is the state of UEFI Secure Boot that the
                  card must have.
                type: boolean
              serialNumber:
                description: SerialNumber is the serial number that the card must
                  have.
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: serialNumber is immutable
                  rule: self == oldSelf
            required:
            - dpuDeviceName
            - dpuFlavor
            - dpuNodeName
            - nodeEffect
            - serialNumber
            type: object
            x-kubernetes-validations:
            - message: exactly one of bfb and blueFieldSoftware must be set
              rule: has(self.bfb) != has(self.blueFieldSoftware)
            - fieldPath: .secureBoot
              message: secureBoot is immutable once set
              rule: '!has(oldSelf.secureBoot) || (has(self.secureBoot) && self.secureBoot
                == oldSelf.secureBoot)'
            - fieldPath: .cluster
              message: cluster cannot be removed once it is assigned
              rule: has(self.cluster) || !has(oldSelf.cluster) || ((!has(oldSelf.cluster.name)
                || oldSelf.cluster.name.size() == 0) && (!has(oldSelf.cluster.__namespace__)
                || oldSelf.cluster.__namespace__.size() == 0))
          status:
            default:
              phase: Initializing
            description: DPUStatus says how far an installation has come.
            properties:
              addresses:
                description: Addresses are those of the DPU's Node.
                items:
                  description: NodeAddress contains information for the node's address.
                  properties:
                    address:
                      description: The node address.
                      type: string
                    type:
                      description: Node address type, one of Hostname, ExternalIP
                        or InternalIP.
                      type: string
                  required:
                  - address
                  - type
                  type: object
                type: array
              agentLastStartupTime:
                description: AgentLastStartupTime is the latest start of the agent
                  that the manager has acted on.
                format: date-time
                type: string
              agentStatus:
                description: AgentStatus is written by the agent on the card, which
                  may write nothing else.
                properties:
                  bootID:
                    description: BootID identifies the current boot of the card's
                      OS. It is a pitcrew extension.
                    type: string
                  conditions:
                    description: Conditions record the agent's steps, and why one
                      fails.
                    items:
                      description: Condition contains details for one aspect of the
                        current state of this API Resource.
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
                          description: status of the condition, one of True, False,
                            Unknown.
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
                  hostOSInit:
                    description: HostOSInit appears once the host is free to boot.
                    maxProperties: 1
                    properties:
                      skipped:
                        description: Skipped means that the card never held the host
                          back.
                        properties:
                          message:
                            description: Message says the same for people.
                            type: string
                          reason:
                            description: Reason is a code, such as ReleaseNotRequired.
                            type: string
                        type: object
                      succeeded:
                        description: Succeeded means that the card has let the host
                          go.
                        properties:
                          releaseAfter:
                            description: ReleaseAfter is what the agent waited for.
                            maxProperties: 1
                            minProperties: 1
                            properties:
                              dpuServiceCriticalPodsReady:
                                description: DPUServiceCriticalPodsReady waits only
                                  for the pods of critical services.
                                type: object
                              operationalReady:
                                description: OperationalReady waits until everything
                                  on the DPU is ready.
                                type: object
                            type: object
                        type: object
                    type: object
                  initialBootID:
                    description: InitialBootID identifies the first boot after the
                      flash.
                    type: string
                  kubeletVersion:
                    description: KubeletVersion is the version of the card's kubelet.
                    type: string
                  lastObservedPendingNvconfig:
                    description: LastObservedPendingNVConfig lets the next boot tell
                      which settings a restart did not change.
                    properties:
                      bootID:
                        description: BootID is the boot in which they were seen.
                        type: string
                      devices:
                        description: Devices holds the settings of each device.
                        items:
                          description: PendingNVConfigDevice holds one device's pending
                            settings.
                          properties:
                            device:
                              description: Device is the name by which the firmware
                                tools know the device.
                              type: string
                            entries:
                              description: Entries are the settings.
                              items:
                                description: PendingNVConfigEntry is one pending firmware
                                  setting.
                                properties:
                                  current:
                                    description: Current is the value in effect.
                                    type: string
                                  default:
                                    description: Default is its factory value.
                                    type: string
                                  name:
                                    description: Name is the name of the setting.
                                    type: string
                                  next_boot:
                                    description: NextBoot is the value after a restart.
                                    type: string
                                type: object
                              type: array
                          type: object
                        type: array
                    type: object
                  lastStartupTime:
                    description: LastStartupTime is when the agent last started, by
                      the card's clock.
                    format: date-time
                    type: string
                  nodeLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      NodeLabels are what the card's node-label scripts print. The DPU's Node gets each under the
                      prefix scripts.dpu.nvidia.com/. It is a pitcrew extension.
                    maxProperties: 256
                    type: object
                  preInstall:
                    description: PreInstall is reported by the old OS of a card that
                      is about to be installed again.
                    properties:
                      agentReported:
                        description: AgentReported is when the agent noticed the new
                          DPU object.
                        format: date-time
                        type: string
                      conditions:
                        description: Conditions record that work.
                        items:
                          description: Condition contains details for one aspect of
                            the current state of this API Resource.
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
                              description: status of the condition, one of True, False,
                                Unknown.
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
                    type: object
                  rebootMethod:
                    description: |-
                      RebootMethod is the restart that the current boot needs. It is empty or
                      Unknown until the agent has decided.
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
                  rebootSequenceCount:
                    description: RebootSequenceCount counts the restarts asked for
                      in a row, so that a loop can be stopped.
                    format: int32
                    minimum: 0
                    type: integer
                  spiffe:
                    description: Spiffe is the heartbeat of an agent with a SPIFFE
                      identity.
                    properties:
                      lastProbeMessage:
                        description: LastProbeMessage says what was wrong, if anything.
                        maxLength: 256
                        type: string
                      lastProbeTime:
                        description: LastProbeTime is when it checked, by the card's
                          clock.
                        format: date-time
                        type: string
                    type: object
                  trustBundleHash:
                    description: TrustBundleHash identifies the CA bundle that the
                      card has.
                    type: string
                  trustBundleLastUpdateTime:
                    description: TrustBundleLastUpdateTime is when the card got that
                      bundle.
                    format: date-time
                    type: string
                type: object
              bfCFGFile:
                description: BFCFGFile names the bf.cfg that goes with the image.
                type: string
              bfbFile:
                description: BFBFile names the image that is installed.
                type: string
              bfbVersion:
                description: BFBVersion is the version of the image.
                type: string
              conditions:
                description: Conditions record each step of the installation, and
                  what blocks the current one.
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
              deploymentMode:
                description: DeploymentMode is the mode in which the card is installed.
                enum:
                - zero-trust
                - host-trusted
                type: string
              dpfVersion:
                description: DPFVersion is the version of the manager that installed
                  the card.
                type: string
              dpuInstallInterface:
                description: DPUInstallInterface is the way by which the image reaches
                  the card.
                enum:
                - gNOI
                - hostAgent
                - redfish
                type: string
              dpuMode:
                default: dpu
                description: DPUMode is the mode that the card is in.
                enum:
                - dpu
                - nic
                type: string
              dpuType:
                default: Unknown
                description: DPUType is the generation of the card.
                enum:
                - Unknown
                - BlueField2
                - BlueField3
                - BlueField4
                type: string
              firmware:
                description: Firmware holds the versions on the card.
                properties:
                  bmc:
                    description: BMC is the version on the management controller.
                    type: string
                  nic:
                    description: NIC is the version on the network adapter.
                    type: string
                  uefi:
                    description: UEFI is the version of the boot firmware.
                    type: string
                type: object
              hostless:
                description: Hostless is true for a card that sits in no host.
                type: boolean
              identityMode:
                description: IdentityMode is how the agent authenticates. It never
                  changes once set.
                enum:
                - spiffe
                - bootstrap-token
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              operationalConditions:
                description: OperationalConditions describe the health of what runs
                  on an installed DPU.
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
              outdated:
                description: Outdated is present while the DPUSet asks for something
                  that only a new installation can give.
                properties:
                  message:
                    description: Message lists all the differences.
                    type: string
                  reason:
                    description: Reason is a code for the first difference, such as
                      OutdatedBFB.
                    type: string
                  timeStamp:
                    description: TimeStamp is when the reason first applied.
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - timeStamp
                type: object
              pciDevice:
                description: PCIDevice describes the card as its host sees it.
                type: string
              phase:
                default: Initializing
                description: Phase is the step that the DPU is at.
                enum:
                - Initializing
                - Node Effect
                - Pending
                - Update Firmware
                - Config FW Parameters
                - Prepare BFB
                - OS Installing
                - DPU Config
                - DPU Cluster Config
                - Host Network Configuration
                - Host OS Init Release
                - Ready
                - Error
                - Deleting
                - Rebooting
                - Perform ARM Force Restart
                - Initialize Interface
                - Node Effect Removal
                - Checking Host Reboot Required
                type: string
              postProvisioningNodeEffect:
                description: PostProvisioningNodeEffect is true while the node effect
                  is in place only for a change of labels.
                type: boolean
              previousPhase:
                description: PreviousPhase is the step before that.
                enum:
                - Initializing
                - Node Effect
                - Pending
                - Update Firmware
                - Config FW Parameters
                - Prepare BFB
                - OS Installing
                - DPU Config
                - DPU Cluster Config
                - Host Network Configuration
                - Host OS Init Release
                - Ready
                - Error
                - Deleting
                - Rebooting
                - Perform ARM Force Restart
                - Initialize Interface
                - Node Effect Removal
                - Checking Host Reboot Required
                type: string
              progress:
                description: Progress lets a restarted manager carry on. It is a pitcrew
                  extension.
                properties:
                  bootID:
                    description: BootID is the boot of the DPU's OS that asked for
                      the pending reboot.
                    type: string
                  card:
                    description: Card describes a change to the card itself, which
                      has to take effect before the flash.
                    properties:
                      bmcTime:
                        description: |-
                          BMCTime is the BMC's clock at the last restart of the Arm cores, or, for
                          firmware, when the BMC itself last started.
                        type: string
                      digest:
                        description: Digest identifies the firmware bundle.
                        type: string
                      failure:
                        description: Failure says why the change was given up. A retry
                          clears it.
                        type: string
                      force:
                        description: Force is true if the BMC is told to take older
                          firmware too.
                        type: boolean
                      kind:
                        description: Kind is what is being changed.
                        enum:
                        - Mode
                        - SecureBoot
                        - Firmware
                        type: string
                      priorTasks:
                        description: PriorTasks are the BMC's tasks from before the
                          upload.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      restarts:
                        description: Restarts counts the restarts of the Arm cores
                          for Secure Boot, or those of the BMC during an upload.
                        format: int32
                        type: integer
                      step:
                        description: Step is how far the change has come.
                        enum:
                        - Intended
                        - Uploaded
                        - Staged
                        - PowerCycled
                        type: string
                    required:
                    - kind
                    - step
                    type: object
                  install:
                    description: |-
                      Install describes the latest attempt to flash the card. It is written
                      before the BMC is asked to start.
                    properties:
                      bfb:
                        description: BFB names the image that is flashed. It is empty
                          for a BlueField-4.
                        type: string
                      blueFieldSoftware:
                        description: BlueFieldSoftware names the software whose installer
                          a BlueField-4 is booted from.
                        type: string
                      bmcStartTime:
                        description: |-
                          BMCStartTime is when the BMC last started, in its own words. A BMC that
                          restarts forgets its tasks.
                        type: string
                      digest:
                        description: Digest identifies that image's content.
                        type: string
                      failures:
                        description: Failures counts the attempts that have failed
                          since the DPU last started over.
                        format: int32
                        type: integer
                      number:
                        description: Number counts the attempts for this DPU, from
                          1.
                        format: int32
                        type: integer
                      over:
                        description: Over is true once the attempt is known not to
                          be writing to the card.
                        type: boolean
                      priorOS:
                        description: |-
                          PriorOS is the initial boot ID of the OS that the attempt replaces, if an
                          agent there had reported one. Only a report with another ends the install.
                        type: string
                      priorTasks:
                        description: |-
                          PriorTasks are the BMC's tasks from before the attempt. Any other task is
                          the attempt's own, even if the reply that named it was lost.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - bfb
                    - digest
                    - number
                    type: object
                  joinExpires:
                    description: JoinExpires is when the DPU's token for joining its
                      cluster runs out.
                    format: date-time
                    type: string
                  nodeLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      NodeLabels are those of spec.cluster.nodeLabels that the DPU's Node has been
                      given. With applyOnLabelChange they follow the spec only during a stop.
                    type: object
                  observedReboots:
                    description: ObservedReboots is the host's reboot count when that
                      reboot was asked for.
                    format: int32
                    type: integer
                  observedRetry:
                    description: |-
                      ObservedRetry is the host's retry counter when the DPU failed. A higher
                      value on the HostMaintenance starts the DPU over.
                    format: int32
                    type: integer
                  since:
                    description: Since is when the current wait began. Deadlines count
                      from here.
                    format: date-time
                    type: string
                type: object
              rebootStatus:
                description: RebootStatus follows the latest reboot of the host for
                  this DPU.
                properties:
                  lastTransitionTime:
                    description: LastTransitionTime is when the step began.
                    format: date-time
                    type: string
                  message:
                    description: Message says the same for people.
                    type: string
                  method:
                    description: Method is the kind of reboot that the card needs.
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
                  phase:
                    description: Phase is the step that the reboot is at.
                    enum:
                    - WaitForShutdown
                    - Pending
                    - Succeeded
                    - Failed
                    - Unknown
                    type: string
                  reason:
                    description: Reason is a code for why the reboot is at this step.
                    type: string
                type: object
              redfishTaskId:
                description: RedfishTaskID is the BMC's latest task for this DPU.
                type: string
              requiredReset:
                description: RequiredReset is true if the card needs a reset.
                type: boolean
              secureBoot:
                description: SecureBoot is the state found on the card.
                properties:
                  enabled:
                    description: Enabled is true if the card checks signatures when
                      it boots.
                    type: boolean
                type: object
            required:
            - phase
            type: object
            x-kubernetes-map-type: atomic
            x-kubernetes-validations:
            - fieldPath: .dpfVersion
              message: dpfVersion is immutable once set
              rule: '!has(oldSelf.dpfVersion) || oldSelf.dpfVersion.size() == 0 ||
                (has(self.dpfVersion) && self.dpfVersion == oldSelf.dpfVersion)'
            - fieldPath: .identityMode
              message: identityMode is immutable once set
              rule: '!has(oldSelf.identityMode) || (has(self.identityMode) && self.identityMode
                == oldSelf.identityMode)'
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
