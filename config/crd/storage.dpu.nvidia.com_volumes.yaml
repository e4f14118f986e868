---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: volumes.storage.dpu.nvidia.com
spec:
  group: storage.dpu.nvidia.com
  names:
    kind: Volume
    listKind: VolumeList
    plural: volumes
    singular: volume
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Volume is the copy of a DPUVolume that DPUs read. The manager
          writes it, in DPU clusters.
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
            description: VolumeSpec is what a DPU needs to know of a volume.
            properties:
              request:
                description: Request is what was asked for.
                properties:
                  accessModes:
                    description: AccessModes are those of the claim.
                    items:
                      type: string
                    type: array
                  capacityRange:
                    description: CapacityRange bounds the size.
                    properties:
                      limit:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Limit is the most.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      request:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Request is the least.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                    type: object
                  volumeMode:
                    description: VolumeMode is Block or, also if it is empty, Filesystem.
                    type: string
                type: object
              storageParameters:
                additionalProperties:
                  type: string
                description: StorageParameters are the policy's, overlaid with the
                  volume's.
                type: object
              storagePolicyParameters:
                additionalProperties:
                  type: string
                description: StoragePolicyParameters lie under StorageParameters.
                type: object
              storagePolicyRef:
                description: StoragePolicyRef is the policy.
                properties:
                  name:
                    description: Name names the object.
                    type: string
                  namespace:
                    description: Namespace is where it lives.
                    type: string
                type: object
              volume:
                description: VolumeSpecDPU is what was given.
                properties:
                  accessModes:
                    description: AccessModes are those that it supports.
                    items:
                      type: string
                    type: array
                  capacity:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Capacity is its size.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                  csiReference:
                    description: CSIReference says how the storage was made.
                    properties:
                      csiDriverName:
                        description: CSIDriverName is the driver.
                        type: string
                      pvcRef:
                        description: PVCRef is the claim.
                        properties:
                          name:
                            description: Name names the object.
                            type: string
                          namespace:
                            description: Namespace is where it lives.
                            type: string
                        type: object
                      storageClassName:
                        description: StorageClassName is the class.
                        type: string
                    type: object
                  id:
                    description: 'ID is what the plugin knows the volume by: the name
                      of its claim.'
                    type: string
                  reclaimPolicy:
                    description: ReclaimPolicy says whether the claim goes with the
                      volume.
                    enum:
                    - Delete
                    - Retain
                    type: string
                  storageVendorName:
                    description: StorageVendorName is the vendor.
                    type: string
                  storageVendorPluginName:
                    description: StorageVendorPluginName is the plugin to call.
                    type: string
                  volumeAttributes:
                    additionalProperties:
                      type: string
                    description: VolumeAttributes go to that plugin.
                    type: object
                type: object
            required:
            - request
            type: object
          status:
            description: VolumeStatus says whether a Volume can be attached.
            properties:
              state:
                description: State is Available if it can.
                enum:
                - InProgress
                - Available
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
