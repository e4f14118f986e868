---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: volumeattachments.storage.dpu.nvidia.com
spec:
  group: storage.dpu.nvidia.com
  names:
    kind: VolumeAttachment
    listKind: VolumeAttachmentList
    plural: volumeattachments
    singular: volumeattachment
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: VolumeAttachment asks the node driver of a DPU for a device.
          The manager writes it, in DPU clusters.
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
            description: VolumeAttachmentSpec pairs a Volume with a DPU.
            properties:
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
              nodeName:
                description: NodeName is the DPU's Node.
                type: string
              parameters:
                additionalProperties:
                  type: string
                description: Parameters are what the vendor's driver answered, and
                  go to its plugin.
                type: object
              source:
                description: Source is the Volume.
                properties:
                  volumeRef:
                    description: VolumeRef names it.
                    properties:
                      name:
                        description: Name names the object.
                        type: string
                      namespace:
                        description: Namespace is where it lives.
                        type: string
                    type: object
                type: object
              volumeAttachmentRef:
                description: VolumeAttachmentRef is the SVVolumeAttachment, if there
                  is one.
                properties:
                  name:
                    description: Name names the object.
                    type: string
                  namespace:
                    description: Namespace is where it lives.
                    type: string
                type: object
            required:
            - functionType
            - hotplugFunction
            type: object
          status:
            description: VolumeAttachmentStatus says how far a device has come.
            properties:
              dpu:
                description: DPU is the node driver's record. Each part is written
                  before it is used.
                properties:
                  attached:
                    description: Attached is true while the host can see the device.
                    type: boolean
                  bdevAttrs:
                    description: BdevAttrs is set for a Block volume.
                    properties:
                      nvmeNsID:
                        description: NVMeNsID is its number.
                        format: int64
                        type: integer
                      nvmeUUID:
                        description: NVMeUUID is its UUID.
                        type: string
                    type: object
                  deviceName:
                    description: DeviceName is what the vendor's plugin calls the
                      volume.
                    type: string
                  fsdevAttrs:
                    description: FSdevAttrs is set for a Filesystem volume.
                    properties:
                      filesystemTag:
                        description: FilesystemTag is what the host mounts.
                        type: string
                    type: object
                  hotplug:
                    description: Hotplug is set once a function may have been made
                      for the attachment.
                    properties:
                      earlier:
                        description: Earlier lists the functions that there were before,
                          by which ours is told from them until then.
                        items:
                          type: string
                        type: array
                      vuid:
                        description: VUID is the function, once it is known.
                        type: string
                    type: object
                  pciDeviceAddress:
                    description: PCIDeviceAddress is the function's, as bus:device.function.
                    type: string
                type: object
              message:
                description: Message is the current fault, if there is one.
                type: string
              storageAttached:
                description: StorageAttached is the manager's sign that the node driver
                  may begin.
                type: boolean
            type: object
        type: object
    selectableFields:
    - jsonPath: .spec.nodeName
    served: true
    storage: true
    subresources:
      status: {}
