---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuservicetemplates.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  names:
    kind: DPUServiceTemplate
    listKind: DPUServiceTemplateList
    plural: dpuservicetemplates
    singular: dpuservicetemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DPUServiceTemplate is the part of a DPUDeployment's service that is the same
          wherever it runs: the chart, and what it needs.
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
            description: DPUServiceTemplateSpec is a service's chart and needs.
            properties:
              deploymentServiceName:
                description: DeploymentServiceName is the key under which a DPUDeployment
                  must list this service.
                maxLength: 28
                minLength: 1
                type: string
              helmChart:
                description: HelmChart is the chart and its base values. A configuration's
                  values are merged over them.
                properties:
                  source:
                    description: Source says where the chart comes from.
                    properties:
                      chart:
                        description: Chart is the chart's name.
                        type: string
                      path:
                        description: Path is the chart's directory within the repository.
                        type: string
                      releaseName:
                        description: ReleaseName names the Helm release, in place
                          of a name made from the cluster's and the service's.
                        type: string
                      repoURL:
                        description: RepoURL is an OCI registry (oci://) or a chart
                          repository (https://).
                        pattern: ^(oci://|https://).+$
                        type: string
                      version:
                        description: Version is the chart's version.
                        minLength: 1
                        type: string
                    required:
                    - repoURL
                    - version
                    type: object
                  values:
                    description: Values override the chart's defaults.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - source
                type: object
              resourceRequirements:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: |-
                  ResourceRequirements are what the service takes of one DPU. A deployment's
                  services must together fit in what its flavor leaves.
                type: object
              security:
                description: Security is passed on to each DPUService that runs in
                  DPU clusters.
                properties:
                  privileged:
                    description: |-
                      Privileged says whether DPU clusters admit the service's privileged containers.
                      Nothing else in a pod's security context is checked.
                    type: boolean
                type: object
            required:
            - deploymentServiceName
            - helmChart
            type: object
          status:
            description: DPUServiceTemplateStatus is what was read from a template's
              chart.
            properties:
              conditions:
                description: Conditions say whether the chart could be read.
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
              versions:
                additionalProperties:
                  type: string
                description: Versions are the chart's version constraints, by the
                  annotation that states each.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
