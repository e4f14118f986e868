---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuvolumeattachments.storage.dpu.nvidia.com
spec:
  group: storage.dpu.nvidia.com
  names:
    kind: DPUVolumeAttachment
    listKind: DPUVolumeAttachmentList
    plural: dpuvolumeattachments
    singular: dpuvolumeattachment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.dpuVolumeName
      name: DPUVolumeName
      type: string
    - jsonPath: .spec.dpuNodeName
      name: DPUNodeName
      type: string
    - jsonPath: .spec.functionType
      name: FunctionType
      type: string
    - jsonPath: .spec.hotplugFunction
      name: HotplugFunction
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DPUVolumeAttachment has a DPU present a DPUVolume to its host.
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
            description: DPUVolumeAttachmentSpec pairs a volume with a host.
            properties:
              dpuNodeName:
                description: DPUNodeName names the host.
                minLength: 1
                type: string
              dpuVolumeName:
                description: DPUVolumeName names the volume.
                minLength: 1
                type: string
              functionType:
                description: FunctionType chooses a physical or a virtual function.
                enum:
                - pf
                - vf
                type: string
              hotplugFunction:
                description: HotplugFunction makes a new physical function appear,
                  in place of using one that is there.
                type: boolean
            required:
            - dpuNodeName
            - dpuVolumeName
            - functionType
            - hotplugFunction
            type: object
            x-kubernetes-validations:
            - message: the spec is immutable
              rule: self == oldSelf
            - message: only a pf can be hot-plugged
              rule: '!self.hotplugFunction || self.functionType == ''pf'''
          status:
            description: DPUVolumeAttachmentStatus says how far an attachment has
              come.
            properties:
              attachmentMetadata:
                additionalProperties:
                  type: string
                description: AttachmentMetadata is what the vendor's driver answered
                  when it let the DPU in.
                type: object
              conditions:
                description: Conditions say what the attachment waits for.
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
              controllerAttached:
                description: ControllerAttached is true once the storage system lets
                  the DPU in.
                type: boolean
              dpu:
                description: DPU tells the host where to find the device.
                properties:
                  deviceName:
                    description: DeviceName is what the vendor's plugin calls the
                      volume on the DPU.
                    type: string
                  nvmeAttrs:
                    description: NVMEAttrs is set for a Block volume.
                    properties:
                      namespaceID:
                        description: NamespaceID is its number.
                        format: int64
                        type: integer
                      namespaceUUID:
                        description: NamespaceUUID is the same for as long as the
                          attachment lasts.
                        type: string
                    type: object
                  pciAddress:
                    description: PCIAddress is the function's, as bus:device.function.
                    type: string
                  virtioFSAttrs:
                    description: VirtioFSAttrs is set for a Filesystem volume.
                    properties:
                      filesystemTag:
                        description: FilesystemTag is what the host mounts.
                        type: string
                    type: object
                type: object
              dpuAttached:
                description: DPUAttached is true while the host can see the device.
                type: boolean
              message:
                description: Message is the current fault, if there is one.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              placement:
                description: Placement is recorded before anything is attached. From
                  then on this attachment holds the volume.
                properties:
                  dpu:
                    description: DPU is its name, and that of its Node.
                    type: string
                  dpuCluster:
                    description: DPUCluster is its cluster.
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
                required:
                - dpu
                - dpuCluster
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - message: spec is required
          rule: has(self.spec)
    selectableFields:
    - jsonPath: .spec.dpuVolumeName
    - jsonPath: .spec.dpuNodeName
    served: true
    storage: true
    subresources:
      status: {}
