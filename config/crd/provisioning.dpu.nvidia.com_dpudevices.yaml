---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpudevices.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: DPUDevice
    listKind: DPUDeviceList
    plural: dpudevices
    singular: dpudevice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DPUDevice is one physical card and the way to its BMC.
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
            description: DPUDeviceSpec identifies a card.
            properties:
              bmcCredentialSecretName:
                description: |-
                  BMCCredentialSecretName names a Secret in this namespace whose "password"
                  is for this BMC alone. Without it bmc-shared-password is used.
                type: string
              bmcIp:
                description: BMCIP is the IPv4 address of the card's BMC. It may change.
                format: ipv4
                type: string
              bmcPort:
                default: 443
                description: BMCPort is the port on which the BMC serves Redfish.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: bmcPort is immutable
                  rule: self == oldSelf
              cluster:
                description: Cluster holds metadata for this card's Node, beside that
                  from its DPUSet.
                properties:
                  nodeAnnotations:
                    additionalProperties:
                      type: string
                    description: NodeAnnotations are kept on the Node.
                    type: object
                  nodeLabels:
                    additionalProperties:
                      type: string
                    description: NodeLabels are kept on the Node.
                    type: object
                type: object
              nicDeviceCount:
                description: NICDeviceCount is how many east-west NICs the agent should
                  find. Without it, eight.
                format: int32
                maximum: 8
                minimum: 1
                type: integer
              numberOfPFs:
                default: 1
                description: NumberOfPFs is how many physical functions the card has.
                format: int32
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: numberOfPFs is immutable
                  rule: self == oldSelf
              opn:
                description: OPN is the card's part number. Prefer status.opn, which
                  is read from the card.
                type: string
              pf0Name:
                description: PF0Name is the host's name for the card's first interface.
                type: string
              psid:
                description: PSID is the card's firmware board ID. Prefer status.psid,
                  which is read from the card.
                type: string
              serialNumber:
                description: SerialNumber must be what the BMC reports, and unique
                  across all namespaces.
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: serialNumber is immutable
                  rule: self == oldSelf
              values:
                description: Values is this card's input to a DPUFlavorTemplate.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - serialNumber
            type: object
            x-kubernetes-validations:
            - fieldPath: .psid
              message: psid is immutable once set
              rule: '!has(oldSelf.psid) || oldSelf.psid.size() == 0 || (has(self.psid)
                && self.psid == oldSelf.psid)'
            - fieldPath: .opn
              message: opn is immutable once set
              rule: '!has(oldSelf.opn) || oldSelf.opn.size() == 0 || (has(self.opn)
                && self.opn == oldSelf.opn)'
            - fieldPath: .pf0Name
              message: pf0Name is immutable once set
              rule: '!has(oldSelf.pf0Name) || oldSelf.pf0Name.size() == 0 || (has(self.pf0Name)
                && self.pf0Name == oldSelf.pf0Name)'
          status:
            description: DPUDeviceStatus is what has been read from a card.
            properties:
              bmcCredentialSecretName:
                description: BMCCredentialSecretName names the Secret whose password
                  the BMC last accepted.
                type: string
              bmcCredentialVersion:
                description: |-
                  BMCCredentialVersion is the resourceVersion of bmc-shared-password when the
                  BMC last accepted its password. It is a pitcrew extension.
                type: string
              bmcIp:
                description: BMCIP is the address at which the card was identified.
                format: ipv4
                type: string
              bmcPort:
                default: 443
                description: BMCPort is the port at which the card was identified.
                format: int32
                minimum: 1
                type: integer
              bmcServerCertificate:
                description: BMCServerCertificate describes the certificate that was
                  issued to the BMC.
                properties:
                  address:
                    description: Address is the IP address that it was issued for.
                      It is a pitcrew extension.
                    type: string
                  fingerprint:
                    description: |-
                      Fingerprint is the SHA-256 of the certificate by which the BMC is known: its
                      own, until it has been issued one. It is a pitcrew extension.
                    type: string
                  issuer:
                    description: Issuer is the SHA-256 of the CA certificate that
                      signed it. It is a pitcrew extension.
                    type: string
                  lastRotationTime:
                    description: LastRotationTime is when it replaced the one before.
                    format: date-time
                    type: string
                  notAfter:
                    description: NotAfter is when it expires.
                    format: date-time
                    type: string
                  observedManualTrigger:
                    description: ObservedManualTrigger is the latest request for a
                      rotation that has been met.
                    type: string
                type: object
              caTrustBundle:
                description: CATrustBundle describes the CA bundle that was given
                  to the BMC.
                properties:
                  certificates:
                    description: |-
                      Certificates has the SHA-256 of each CA in it, so that one which leaves the
                      bundle can be told from one that someone else installed. It is a pitcrew extension.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  lastUpdateTime:
                    description: LastUpdateTime is when it was installed.
                    format: date-time
                    type: string
                  observedBundleHash:
                    description: ObservedBundleHash identifies the bundle.
                    type: string
                type: object
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: |-
                  Capacity holds the card's cores and memory, as far as the BMC reports
                  them. It is a pitcrew extension.
                type: object
              conditions:
                description: Conditions say whether the card can be installed, and
                  if not, why.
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
                description: Firmware holds the versions on the card. It is a pitcrew
                  extension.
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
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              opn:
                description: OPN is the card's part number.
                type: string
              pciAddress:
                description: PCIAddress is where the host sees the card.
                type: string
              pf0Mac:
                description: PF0MAC is the hardware address of that interface.
                pattern: ^([0-9A-Fa-f]{2}[:-]){5}([0-9A-Fa-f]{2})$
                type: string
              pf0Name:
                description: PF0Name is the host's name for the card's first interface.
                type: string
              psid:
                description: PSID is the card's firmware board ID.
                type: string
              secureBoot:
                description: SecureBoot is the state found on the card.
                properties:
                  enabled:
                    description: Enabled is true if the card checks signatures when
                      it boots.
                    type: boolean
                type: object
              serialNumber:
                description: SerialNumber is the serial number that the BMC reports.
                type: string
            type: object
            x-kubernetes-map-type: atomic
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
