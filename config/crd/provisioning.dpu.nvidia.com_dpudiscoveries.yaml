---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpudiscoveries.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: DPUDiscovery
    listKind: DPUDiscoveryList
    plural: dpudiscoveries
    singular: dpudiscovery
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.lastScanTime
      name: Last Scan
      type: date
    - jsonPath: .status.foundDPUs
      name: Found DPUs
      type: integer
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DPUDiscovery scans a range of addresses for BlueField BMCs and creates a
          DPUDevice for each.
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
            description: DPUDiscoverySpec says where to scan and how often.
            properties:
              ipRangeSpec:
                description: IPRangeSpec holds the addresses to try.
                properties:
                  ipRange:
                    description: IPRange is the range, of at most 65,536 addresses.
                    properties:
                      endIP:
                        description: EndIP is the last address.
                        pattern: ^((25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)\.){3}(25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)$
                        type: string
                        x-kubernetes-validations:
                        - message: 0.0.0.0 is not the address of a BMC
                          rule: self != '0.0.0.0'
                      port:
                        default: 443
                        description: Port is the port on which the BMCs serve Redfish.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      startIP:
                        description: StartIP is the first address.
                        pattern: ^((25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)\.){3}(25[0-5]|2[0-4][0-9]|[01]?[0-9][0-9]?)$
                        type: string
                        x-kubernetes-validations:
                        - message: 0.0.0.0 is not the address of a BMC
                          rule: self != '0.0.0.0'
                    required:
                    - endIP
                    - startIP
                    type: object
                required:
                - ipRange
                type: object
              scanInterval:
                default: 1h
                description: ScanInterval is the time between scans, at least 10s.
                type: string
                x-kubernetes-validations:
                - message: scanInterval must be a duration of at least 10s
                  rule: duration(self) >= duration('10s')
              workers:
                description: |-
                  Workers is how many addresses are tried at once. Without it the number
                  follows from the size of the range.
                format: int32
                type: integer
            required:
            - ipRangeSpec
            type: object
          status:
            description: DPUDiscoveryStatus is the result of the latest scan.
            properties:
              conditions:
                description: Conditions say what went wrong in the scan. They are
                  a pitcrew extension.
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
              foundDPUs:
                description: FoundDPUs counts the cards that it found.
                format: int32
                type: integer
              lastScanTime:
                description: LastScanTime is when the scan ended.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
