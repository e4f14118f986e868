---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: maintenancepolicies.maintenance.pitcrew.dev
spec:
  group: maintenance.pitcrew.dev
  names:
    kind: MaintenancePolicy
    listKind: MaintenancePolicyList
    plural: maintenancepolicies
    singular: maintenancepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.paused
      name: Paused
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          MaintenancePolicy holds rules for the whole fleet. Where several set the
          same rule, the most cautious value counts.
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
            description: Spec holds the rules.
            properties:
              deadlines:
                description: |-
                  Deadlines say how long each part of a stop may take. Of several policies
                  the shortest counts.
                properties:
                  change:
                    description: Change bounds each turn. The default is 3h.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  drain:
                    description: Drain bounds evictions and custom actions. The default
                      is 10m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  reboot:
                    description: Reboot bounds a reboot script, and the Node's return.
                      The default is 30m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  verify:
                    description: Verify bounds the wait for confirmations. The default
                      is 1h.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                type: object
              gather:
                description: |-
                  Gather says how long hosts wait for changes to meet. Of several policies
                  the longest wait counts.
                properties:
                  max:
                    description: Max caps that wait, counted from the host's oldest
                      change. The default is 1m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  preparing:
                    description: |-
                      Preparing is how long a Preparing change holds back the host's other
                      changes. The default is 30m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  quiet:
                    description: Quiet is how long no new change must have been registered.
                      The default is 5s.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                type: object
              paused:
                description: Paused admits no further host. Stops that have begun
                  run to their end.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
