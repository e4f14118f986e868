---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuservicecredentialrequests.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  names:
    kind: DPUServiceCredentialRequest
    listKind: DPUServiceCredentialRequestList
    plural: dpuservicecredentialrequests
    singular: dpuservicecredentialrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DPUServiceCredentialRequest keeps a fresh token of a ServiceAccount, of any
          cluster, in a Secret of the management cluster.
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
            description: DPUServiceCredentialRequestSpec says whose token to keep,
              and where.
            properties:
              duration:
                description: |-
                  Duration is how long each token is valid: ten minutes or more. A token is
                  renewed at 80% of its life, or after a day if that is sooner.
                maxLength: 64
                pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                type: string
                x-kubernetes-validations:
                - message: duration must be at least 10m
                  rule: duration(self) >= duration('10m')
              metadata:
                description: ObjectMeta is put on the Secret.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are put on the generated object.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are put on the generated object.
                    type: object
                type: object
              secret:
                description: Secret receives the credential.
                properties:
                  name:
                    description: Name is the object's name.
                    type: string
                  namespace:
                    description: Namespace is the object's namespace. Without it,
                      that of the object that points.
                    type: string
                required:
                - name
                type: object
              serviceAccount:
                description: ServiceAccount is created in the target cluster if it
                  is missing.
                properties:
                  name:
                    description: Name is the object's name.
                    type: string
                  namespace:
                    description: Namespace is the object's namespace. Without it,
                      that of the object that points.
                    type: string
                required:
                - name
                type: object
              targetCluster:
                description: TargetCluster is the DPUCluster that issues the token.
                  Without it the management cluster does.
                properties:
                  name:
                    description: Name is the object's name.
                    type: string
                  namespace:
                    description: Namespace is the object's namespace. Without it,
                      that of the object that points.
                    type: string
                required:
                - name
                type: object
              type:
                description: |-
                  Type is kubeconfig for one file with everything, or tokenFile for the token,
                  the server's address and its CA under separate keys.
                enum:
                - kubeconfig
                - tokenFile
                type: string
            required:
            - secret
            - serviceAccount
            - type
            type: object
          status:
            description: DPUServiceCredentialRequestStatus records what was issued,
              so that it can be renewed and removed.
            properties:
              conditions:
                description: Conditions say whether the ServiceAccount and the Secret
                  are in place.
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
              expirationTimestamp:
                description: ExpirationTimestamp is when the token stops working.
                format: date-time
                type: string
              issuedAt:
                description: IssuedAt is when the token was made.
                format: date-time
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              secret:
                description: Secret holds the credential, as "namespace/name".
                type: string
              serviceAccount:
                description: ServiceAccount is the token's owner, as "namespace/name".
                type: string
              targetCluster:
                description: TargetCluster is the DPUCluster that issued the token,
                  as "namespace/name".
                type: string
              targetClusterUID:
                description: TargetClusterUID tells that DPUCluster from a later one
                  of the same name.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
