---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: bluefieldsoftwares.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: BlueFieldSoftware
    listKind: BlueFieldSoftwareList
    plural: bluefieldsoftwares
    singular: bluefieldsoftware
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: BlueFieldSoftware is the operating system and firmware for a
          BlueField-4.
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
            description: BlueFieldSpec says where each part of the software comes
              from.
            properties:
              forceFwUpdate:
                default: false
                description: ForceFwUpdate installs the firmware even when that is
                  a downgrade.
                type: boolean
              nicFw:
                description: NICFw locates east-west NIC firmware that the platform's
                  package lacks.
                minLength: 1
                type: string
              osIso:
                description: OSISO locates the installer of the operating system.
                minLength: 1
                type: string
              platformPldmFwBundle:
                description: PlatformPLDMFwBundle locates the platform's PLDM package,
                  which carries NIC firmware.
                minLength: 1
                type: string
              pldmFwBundle:
                description: PLDMFwBundle locates the card's own firmware, as a PLDM
                  package.
                minLength: 1
                type: string
            required:
            - osIso
            type: object
          status:
            default:
              phase: Initializing
            description: BlueFieldSoftwareStatus is what is known about the software.
            properties:
              conditions:
                description: Conditions say how far the downloads have come.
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
              downloadedComponents:
                description: DownloadedComponents names the files fetched so far.
                properties:
                  nicFw:
                    description: NICFw is the copy of spec.nicFw.
                    type: string
                  osIso:
                    description: OSISO is the copy of spec.osIso.
                    type: string
                  platformPldmFwBundle:
                    description: PlatformPLDMFwBundle is the copy of spec.platformPldmFwBundle.
                    type: string
                  pldmFwBundle:
                    description: PLDMFwBundle is the copy of spec.pldmFwBundle.
                    type: string
                type: object
              files:
                description: Files identifies the content of each download. It is
                  a pitcrew extension.
                items:
                  description: SoftwareFile is a download that has passed its checks.
                    The part stays tied to these bytes.
                  properties:
                    digest:
                      description: Digest is the file's SHA-256.
                      type: string
                    part:
                      description: Part is the field of the spec that locates the
                        file.
                      enum:
                      - osIso
                      - pldmFwBundle
                      - platformPldmFwBundle
                      - nicFw
                      type: string
                    size:
                      description: Size is its length in bytes.
                      format: int64
                      type: integer
                    source:
                      description: Source is a short hash of the URL that last served
                        these bytes.
                      type: string
                  required:
                  - digest
                  - part
                  - size
                  - source
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - part
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                default: Initializing
                description: Phase sums up the conditions.
                enum:
                - Initializing
                - Downloading
                - Extracting
                - Ready
                - Deleting
                - Error
                type: string
              versions:
                description: Versions are those found in the downloads.
                properties:
                  bfNicFwVersion:
                    description: BFNICFwVersion is the firmware version for the card's
                      own NIC.
                    type: string
                  bmcErotVersion:
                    description: BMCERoTVersion is the firmware version for the BMC's
                      root of trust.
                    type: string
                  bmcVersion:
                    description: BMCVersion is the firmware version for the BMC.
                    type: string
                  doca:
                    description: DOCA is the DOCA release, in its short form.
                    type: string
                  ewNicFwVersion:
                    description: EWNICFwVersion is the firmware version for east-west
                      NICs.
                    type: string
                  fwBundleVersion:
                    description: FwBundleVersion is the version of the PLDM package.
                    type: string
                  osISOVersion:
                    description: OSISOVersion is the release as the installer's file
                      name spells it.
                    type: string
                  sbiosVersion:
                    description: SBIOSVersion is the version of the system BIOS.
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .fwBundleVersion
                  message: fwBundleVersion is immutable once set
                  rule: '!has(oldSelf.fwBundleVersion) || oldSelf.fwBundleVersion.size()
                    == 0 || (has(self.fwBundleVersion) && self.fwBundleVersion ==
                    oldSelf.fwBundleVersion)'
                - fieldPath: .osISOVersion
                  message: osISOVersion is immutable once set
                  rule: '!has(oldSelf.osISOVersion) || oldSelf.osISOVersion.size()
                    == 0 || (has(self.osISOVersion) && self.osISOVersion == oldSelf.osISOVersion)'
            required:
            - phase
            type: object
            x-kubernetes-validations:
            - fieldPath: .versions
              message: versions cannot be removed
              rule: '!has(oldSelf.versions) || has(self.versions)'
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 187 characters
          rule: self.metadata.name.size() <= 187
    served: true
    storage: true
    subresources:
      status: {}
