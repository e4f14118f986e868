---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuvolumes.storage.dpu.nvidia.com
spec:
  group: storage.dpu.nvidia.com
  names:
    kind: DPUVolume
    listKind: DPUVolumeList
    plural: dpuvolumes
    singular: dpuvolume
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.dpuStoragePolicyName
      name: DPUStoragePolicyName
      type: string
    - jsonPath: .spec.volumeMode
      name: VolumeMode
      type: string
    - jsonPath: .spec.resources.requests.storage
      name: Size
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DPUVolume is storage that DPUs can present to their hosts.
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
            description: DPUVolumeSpec asks for a volume.
            properties:
              accessModes:
                description: |-
                  AccessModes are those of the claim. Several hosts get the volume at once only
                  with ReadWriteMany, or with ReadOnlyMany alone.
                items:
                  type: string
                maxItems: 3
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: only ReadWriteOnce, ReadOnlyMany and ReadWriteMany are
                    supported
                  rule: self.all(m, m in ['ReadWriteOnce', 'ReadOnlyMany', 'ReadWriteMany'])
              dpuStoragePolicyName:
                description: DPUStoragePolicyName names the policy that picks the
                  vendor.
                minLength: 1
                type: string
              parameters:
                additionalProperties:
                  type: string
                default: {}
                description: Parameters add to the policy's, and win over them.
                type: object
              resources:
                description: Resources has the size, as requests.storage.
                properties:
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
                x-kubernetes-validations:
                - message: requests.storage is required
                  rule: has(self.requests) && 'storage' in self.requests
              volumeMode:
                default: Filesystem
                description: VolumeMode is Block for an NVMe namespace, or Filesystem
                  for a VirtioFS share.
                enum:
                - Filesystem
                - Block
                type: string
            required:
            - accessModes
            - dpuStoragePolicyName
            - resources
            type: object
            x-kubernetes-validations:
            - message: the spec is immutable
              rule: self == oldSelf
          status:
            description: DPUVolumeStatus says where a volume is.
            properties:
              conditions:
                description: Conditions say what the volume waits for.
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
              phase:
                description: Phase is Bound while the claim is.
                enum:
                - Pending
                - Bound
                type: string
              state:
                description: State records what was chosen for the volume, before
                  its claim is made.
                properties:
                  csiDriverName:
                    description: CSIDriverName is the provisioner of that class.
                    type: string
                  dpuCluster:
                    description: DPUCluster has the claim.
                    properties:
                      name:
                        description: Name names the object.
                        minLength: 1
                        type: string
                      namespace:
                        description: Namespace is where it lives.
                        minLength: 1
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  parameters:
                    additionalProperties:
                      type: string
                    description: Parameters are the policy's, overlaid with the volume's.
                    type: object
                  persistentVolumeClaimRef:
                    description: PersistentVolumeClaimRef is the claim.
                    properties:
                      name:
                        description: Name names the object.
                        minLength: 1
                        type: string
                      namespace:
                        description: Namespace is where it lives.
                        minLength: 1
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  selectedDPUStorageVendorName:
                    description: SelectedDPUStorageVendorName is the vendor.
                    type: string
                  storageClassName:
                    description: StorageClassName is that vendor's class.
                    type: string
                  storageVendorPluginName:
                    description: StorageVendorPluginName is that vendor's plugin.
                    type: string
                  volumeInfo:
                    description: VolumeInfo describes what the claim is bound to.
                    properties:
                      accessModes:
                        description: AccessModes are those that it supports.
                        items:
                          type: string
                        type: array
                      capacity:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Capacity may be more than was asked for.
                        type: object
                      volumeAttributes:
                        additionalProperties:
                          type: string
                        description: VolumeAttributes come from the vendor's driver,
                          and go to its plugin.
                        type: object
                      volumeMode:
                        description: VolumeMode is Block or Filesystem.
                        type: string
                      volumeName:
                        description: VolumeName is its name.
                        type: string
                    type: object
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - message: spec is required
          rule: has(self.spec)
        - message: the name must be at most 249 characters
          rule: self.metadata.name.size() <= 249
    served: true
    storage: true
    subresources:
      status: {}
