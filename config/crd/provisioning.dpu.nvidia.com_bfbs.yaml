---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: bfbs.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: BFB
    listKind: BFBList
    plural: bfbs
    singular: bfb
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
        description: |-
          BFB is a BlueField boot image that the manager downloads, checks and keeps
          for flashing.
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
            description: BFBSpec says where an image comes from.
            properties:
              fileName:
                description: |-
                  FileName is the name under which the image is reported. Without it the
                  name is made from the object's namespace and name.
                pattern: ^[A-Za-z0-9\_\-\.]+\.bfb$
                type: string
              url:
                description: URL is the HTTP or HTTPS address of the image.
                pattern: ^(http|https)://.+$
                type: string
                x-kubernetes-validations:
                - message: url is immutable
                  rule: self == oldSelf
              versions:
                description: Versions are reported in place of those found in the
                  image. Give all four or none.
                properties:
                  atf:
                    description: ATF is the version of Arm Trusted Firmware.
                    type: string
                  bsp:
                    description: BSP is the version of the board support package.
                    type: string
                  doca:
                    description: DOCA is the DOCA release.
                    type: string
                  uefi:
                    description: UEFI is the version of the boot firmware.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: versions needs all of bsp, doca, uefi and atf
                  rule: has(self.bsp) && has(self.doca) && has(self.uefi) && has(self.atf)
                    && self.bsp.size() > 0 && self.doca.size() > 0 && self.uefi.size()
                    > 0 && self.atf.size() > 0
                - fieldPath: .bsp
                  message: bsp is immutable once set
                  rule: '!has(oldSelf.bsp) || oldSelf.bsp.size() == 0 || (has(self.bsp)
                    && self.bsp == oldSelf.bsp)'
                - fieldPath: .doca
                  message: doca is immutable once set
                  rule: '!has(oldSelf.doca) || oldSelf.doca.size() == 0 || (has(self.doca)
                    && self.doca == oldSelf.doca)'
                - fieldPath: .uefi
                  message: uefi is immutable once set
                  rule: '!has(oldSelf.uefi) || oldSelf.uefi.size() == 0 || (has(self.uefi)
                    && self.uefi == oldSelf.uefi)'
                - fieldPath: .atf
                  message: atf is immutable once set
                  rule: '!has(oldSelf.atf) || oldSelf.atf.size() == 0 || (has(self.atf)
                    && self.atf == oldSelf.atf)'
            required:
            - url
            type: object
            x-kubernetes-validations:
            - fieldPath: .fileName
              message: fileName is immutable once set
              rule: '!has(oldSelf.fileName) || oldSelf.fileName.size() == 0 || (has(self.fileName)
                && self.fileName == oldSelf.fileName)'
            - fieldPath: .versions
              message: versions is immutable once set
              rule: '!has(oldSelf.versions) || (has(self.versions) && self.versions
                == oldSelf.versions)'
          status:
            default:
              phase: Initializing
            description: BFBStatus is what is known about an image.
            properties:
              conditions:
                description: Conditions say how far the download has come, and why
                  it failed.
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
              digest:
                description: Digest identifies the content of the image, as "sha256:"
                  and 64 hex digits.
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              fileName:
                description: FileName is spec.fileName, or the name chosen in its
                  absence.
                type: string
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
                - Ready
                - Deleting
                - Error
                type: string
              size:
                description: Size is the length of the image in bytes.
                format: int64
                minimum: 0
                type: integer
              versions:
                description: Versions come from the spec if it has them, and otherwise
                  from the image.
                properties:
                  atf:
                    description: ATF is the version of Arm Trusted Firmware.
                    type: string
                  bsp:
                    description: BSP is the version of the board support package.
                    type: string
                  doca:
                    description: DOCA is the DOCA release.
                    type: string
                  uefi:
                    description: UEFI is the version of the boot firmware.
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .bsp
                  message: bsp is immutable once set
                  rule: '!has(oldSelf.bsp) || oldSelf.bsp.size() == 0 || (has(self.bsp)
                    && self.bsp == oldSelf.bsp)'
                - fieldPath: .doca
                  message: doca is immutable once set
                  rule: '!has(oldSelf.doca) || oldSelf.doca.size() == 0 || (has(self.doca)
                    && self.doca == oldSelf.doca)'
                - fieldPath: .uefi
                  message: uefi is immutable once set
                  rule: '!has(oldSelf.uefi) || oldSelf.uefi.size() == 0 || (has(self.uefi)
                    && self.uefi == oldSelf.uefi)'
                - fieldPath: .atf
                  message: atf is immutable once set
                  rule: '!has(oldSelf.atf) || oldSelf.atf.size() == 0 || (has(self.atf)
                    && self.atf == oldSelf.atf)'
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
