---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpustoragevendors.storage.dpu.nvidia.com
spec:
  group: storage.dpu.nvidia.com
  names:
    kind: DPUStorageVendor
    listKind: DPUStorageVendorList
    plural: dpustoragevendors
    singular: dpustoragevendor
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.storageClassName
      name: StorageClassName
      type: string
    - jsonPath: .spec.pluginName
      name: PluginName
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
        description: 'DPUStorageVendor is one storage system: a StorageClass in DPU
          clusters, and a plugin on their DPUs.'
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
            description: DPUStorageVendorSpec names the two parts that a vendor supplies.
            properties:
              pluginName:
                description: PluginName is the plugin that connects a DPU to such
                  a volume.
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must be letters, digits, dots, dashes and underscores
                  rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')
              storageClassName:
                description: StorageClassName is the class, in a DPU cluster, of the
                  claims that make this vendor's volumes.
                minLength: 1
                type: string
            required:
            - pluginName
            - storageClassName
            type: object
          status:
            description: DPUStorageVendorStatus says where a vendor can be used.
            properties:
              conditions:
                description: Conditions say whether any cluster has them, and if none,
                  what is missing.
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
              dpuClusters:
                description: DPUClusters have the StorageClass and its CSIDriver.
                items:
                  description: ObjectReference points to an object in a namespace.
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
                type: array
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: spec is required
          rule: has(self.spec)
    served: true
    storage: true
    subresources:
      status: {}
