---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodesriovdevicepluginconfigs.noderesources.dpu.nvidia.com
spec:
  group: noderesources.dpu.nvidia.com
  names:
    kind: NodeSRIOVDevicePluginConfig
    listKind: NodeSRIOVDevicePluginConfigList
    plural: nodesriovdevicepluginconfigs
    singular: nodesriovdevicepluginconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NodeSRIOVDevicePluginConfig divides a DPU's virtual functions into resources that
          pods on its host can request. A DPU in the same namespace opts in by annotation.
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
            description: NodeSRIOVDevicePluginConfigSpec says what a host offers.
            properties:
              devicePluginResources:
                description: DevicePluginResources has an entry for each resource.
                  No function may be in two.
                items:
                  description: DevicePluginResource is a pool of functions that pods
                    request under one name.
                  properties:
                    name:
                      description: Name is what follows the slash in a pod's request.
                      minLength: 1
                      pattern: ^[a-zA-Z0-9_-]+$
                      type: string
                    options:
                      description: Options change what a pod gets with each function.
                      properties:
                        isRdma:
                          description: IsRdma hands the pod the function's RDMA devices
                            too.
                          type: boolean
                      type: object
                    ranges:
                      description: Ranges pick the functions.
                      items:
                        description: VFRange is consecutive virtual functions of one
                          port.
                        properties:
                          end:
                            description: End is the last. Without it, the highest
                              that the port has.
                            format: int32
                            minimum: 0
                            type: integer
                          pfIndex:
                            description: PFIndex numbers the card's physical functions
                              from 0.
                            format: int32
                            minimum: 0
                            type: integer
                          start:
                            description: Start is the first function in the range.
                              Without it, 0.
                            format: int32
                            minimum: 0
                            type: integer
                        required:
                        - pfIndex
                        type: object
                        x-kubernetes-validations:
                        - message: start must not be above end
                          rule: '!has(self.start) || !has(self.end) || self.start
                            <= self.end'
                      minItems: 1
                      type: array
                    resourcePrefix:
                      description: ResourcePrefix is what precedes it. Without one,
                        the DPFOperatorConfig's default.
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    type:
                      description: Type is the kind of function in the pool.
                      enum:
                      - vf
                      type: string
                  required:
                  - name
                  - ranges
                  - type
                  type: object
                minItems: 1
                type: array
            required:
            - devicePluginResources
            type: object
          status:
            description: NodeSRIOVDevicePluginConfigStatus says whether hosts offer
              the resources.
            properties:
              conditions:
                description: Conditions has Ready, whose message says what is in the
                  way.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
