---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nicclusterpolicies.mellanox.com
spec:
  group: mellanox.com
  names:
    kind: NicClusterPolicy
    listKind: NicClusterPolicyList
    plural: nicclusterpolicies
    shortNames:
    - ncp
    singular: nicclusterpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: Status
      type: string
    - jsonPath: .status.reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          NicClusterPolicy lists the software that runs for the cluster's NVIDIA NICs.
          Only the one named nic-cluster-policy counts.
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
            description: Spec has a section for each component that is wanted.
            properties:
              docaTelemetryService:
                description: DOCATelemetryService exports the NICs' counters to Prometheus.
                properties:
                  config:
                    description: Config replaces the built-in configuration.
                    properties:
                      fromConfigMap:
                        description: FromConfigMap names a ConfigMap in the manager's
                          namespace.
                        type: string
                    type: object
                  containerResources:
                    description: ContainerResources has at most one entry for each
                      of the component's containers.
                    items:
                      description: ResourceRequirements are the CPU and memory of
                        one container.
                      properties:
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Limits are what it cannot exceed.
                          type: object
                        name:
                          description: Name of the container.
                          type: string
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Requests are what is set aside for it.
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: Image is the last part of the image's name.
                    pattern: '[a-zA-Z0-9\-]+'
                    type: string
                  imagePullSecrets:
                    default: []
                    description: ImagePullSecrets name Secrets in the manager's namespace.
                    items:
                      type: string
                    type: array
                  repository:
                    description: Repository is the registry and the path that lead
                      up to it.
                    pattern: '[a-zA-Z0-9\.\-\/]+'
                    type: string
                  version:
                    description: Version is a tag or, except for the driver, a sha256
                      digest.
                    type: string
                required:
                - image
                - repository
                - version
                type: object
              ibKubernetes:
                description: IBKubernetes gives InfiniBand pods their GUIDs and partition
                  keys, through UFM.
                properties:
                  containerResources:
                    description: ContainerResources has at most one entry for each
                      of the component's containers.
                    items:
                      description: ResourceRequirements are the CPU and memory of
                        one container.
                      properties:
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Limits are what it cannot exceed.
                          type: object
                        name:
                          description: Name of the container.
                          type: string
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Requests are what is set aside for it.
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: Image is the last part of the image's name.
                    pattern: '[a-zA-Z0-9\-]+'
                    type: string
                  imagePullSecrets:
                    default: []
                    description: ImagePullSecrets name Secrets in the manager's namespace.
                    items:
                      type: string
                    type: array
                  pKeyGUIDPoolRangeEnd:
                    description: PKeyGUIDPoolRangeEnd is the highest.
                    type: string
                  pKeyGUIDPoolRangeStart:
                    description: PKeyGUIDPoolRangeStart is the lowest GUID to hand
                      out, as eight hex bytes with colons.
                    type: string
                  periodicUpdateSeconds:
                    default: 5
                    description: PeriodicUpdateSeconds is the time between its passes
                      over the pods.
                    format: int32
                    minimum: 0
                    type: integer
                  repository:
                    description: Repository is the registry and the path that lead
                      up to it.
                    pattern: '[a-zA-Z0-9\.\-\/]+'
                    type: string
                  ufmSecret:
                    description: UfmSecret names a Secret in the manager's namespace
                      with UFM's address and login.
                    type: string
                  version:
                    description: Version is a tag or, except for the driver, a sha256
                      digest.
                    type: string
                required:
                - image
                - pKeyGUIDPoolRangeEnd
                - pKeyGUIDPoolRangeStart
                - repository
                - ufmSecret
                - version
                type: object
              nicFeatureDiscovery:
                description: NicFeatureDiscovery tells Node Feature Discovery about
                  the NICs.
                properties:
                  containerResources:
                    description: ContainerResources has at most one entry for each
                      of the component's containers.
                    items:
                      description: ResourceRequirements are the CPU and memory of
                        one container.
                      properties:
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Limits are what it cannot exceed.
                          type: object
                        name:
                          description: Name of the container.
                          type: string
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Requests are what is set aside for it.
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: Image is the last part of the image's name.
                    pattern: '[a-zA-Z0-9\-]+'
                    type: string
                  imagePullSecrets:
                    default: []
                    description: ImagePullSecrets name Secrets in the manager's namespace.
                    items:
                      type: string
                    type: array
                  repository:
                    description: Repository is the registry and the path that lead
                      up to it.
                    pattern: '[a-zA-Z0-9\.\-\/]+'
                    type: string
                  version:
                    description: Version is a tag or, except for the driver, a sha256
                      digest.
                    type: string
                required:
                - image
                - repository
                - version
                type: object
              nodeAffinity:
                description: NodeAffinity narrows the nodes of every DaemonSet.
                properties:
                  preferredDuringSchedulingIgnoredDuringExecution:
                    description: |-
                      The scheduler will prefer to schedule pods to nodes that satisfy
                      the affinity expressions specified by this field, but it may choose
                      a node that violates one or more of the expressions. The node that is
                      most preferred is the one with the greatest sum of weights, i.e.
                      for each node that meets all of the scheduling requirements (resource
                      request, requiredDuringScheduling affinity expressions, etc.),
                      compute a sum by iterating through the elements of this field and adding
                      "weight" to the sum if the node matches the corresponding matchExpressions; the
                      node(s) with the highest sum are the most preferred.
                    items:
                      description: |-
                        An empty preferred scheduling term matches all objects with implicit weight 0
                        (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                      properties:
                        preference:
                          description: A node selector term, associated with the corresponding
                            weight.
                          properties:
                            matchExpressions:
                              description: A list of node selector requirements by
                                node's labels.
                              items:
                                description: |-
                                  A node selector requirement is a selector that contains values, a key, and an operator
                                  that relates the key and values.
                                properties:
                                  key:
                                    description: The label key that the selector applies
                                      to.
                                    type: string
                                  operator:
                                    description: |-
                                      Represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                    type: string
                                  values:
                                    description: |-
                                      An array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. If the operator is Gt or Lt, the values
                                      array must have a single element, which will be interpreted as an integer.
                                      This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchFields:
                              description: A list of node selector requirements by
                                node's fields.
                              items:
                                description: |-
                                  A node selector requirement is a selector that contains values, a key, and an operator
                                  that relates the key and values.
                                properties:
                                  key:
                                    description: The label key that the selector applies
                                      to.
                                    type: string
                                  operator:
                                    description: |-
                                      Represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                    type: string
                                  values:
                                    description: |-
                                      An array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. If the operator is Gt or Lt, the values
                                      array must have a single element, which will be interpreted as an integer.
                                      This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-map-type: atomic
                        weight:
                          description: Weight associated with matching the corresponding
                            nodeSelectorTerm, in the range 1-100.
                          format: int32
                          type: integer
                      required:
                      - preference
                      - weight
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  requiredDuringSchedulingIgnoredDuringExecution:
                    description: |-
                      If the affinity requirements specified by this field are not met at
                      scheduling time, the pod will not be scheduled onto the node.
                      If the affinity requirements specified by this field cease to be met
                      at some point during pod execution (e.g. due to an update), the system
                      may or may not try to eventually evict the pod from its node.
                    properties:
                      nodeSelectorTerms:
                        description: Required. A list of node selector terms. The
                          terms are ORed.
                        items:
                          description: |-
                            A null or empty node selector term matches no objects. The requirements of
                            them are ANDed.
                            The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                          properties:
                            matchExpressions:
                              description: A list of node selector requirements by
                                node's labels.
                              items:
                                description: |-
                                  A node selector requirement is a selector that contains values, a key, and an operator
                                  that relates the key and values.
                                properties:
                                  key:
                                    description: The label key that the selector applies
                                      to.
                                    type: string
                                  operator:
                                    description: |-
                                      Represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                    type: string
                                  values:
                                    description: |-
                                      An array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. If the operator is Gt or Lt, the values
                                      array must have a single element, which will be interpreted as an integer.
                                      This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchFields:
                              description: A list of node selector requirements by
                                node's fields.
                              items:
                                description: |-
                                  A node selector requirement is a selector that contains values, a key, and an operator
                                  that relates the key and values.
                                properties:
                                  key:
                                    description: The label key that the selector applies
                                      to.
                                    type: string
                                  operator:
                                    description: |-
                                      Represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                    type: string
                                  values:
                                    description: |-
                                      An array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. If the operator is Gt or Lt, the values
                                      array must have a single element, which will be interpreted as an integer.
                                      This array is replaced during a strategic merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-map-type: atomic
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - nodeSelectorTerms
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              nvIpam:
                description: NvIpam hands out addresses from a block for each node.
                properties:
                  containerResources:
                    description: ContainerResources has at most one entry for each
                      of the component's containers.
                    items:
                      description: ResourceRequirements are the CPU and memory of
                        one container.
                      properties:
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Limits are what it cannot exceed.
                          type: object
                        name:
                          description: Name of the container.
                          type: string
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Requests are what is set aside for it.
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  enableWebhook:
                    description: EnableWebhook has nv-ipam check pools as they are
                      written.
                    type: boolean
                  image:
                    description: Image is the last part of the image's name.
                    pattern: '[a-zA-Z0-9\-]+'
                    type: string
                  imagePullSecrets:
                    default: []
                    description: ImagePullSecrets name Secrets in the manager's namespace.
                    items:
                      type: string
                    type: array
                  repository:
                    description: Repository is the registry and the path that lead
                      up to it.
                    pattern: '[a-zA-Z0-9\.\-\/]+'
                    type: string
                  version:
                    description: Version is a tag or, except for the driver, a sha256
                      digest.
                    type: string
                required:
                - image
                - repository
                - version
                type: object
              ofedDriver:
                description: OFEDDriver replaces the kernel's own driver with NVIDIA's.
                properties:
                  certConfig:
                    description: CertConfig holds certificates that the build trusts,
                      a file for each key.
                    properties:
                      name:
                        description: Name of the ConfigMap.
                        type: string
                    type: object
                  containerResources:
                    description: ContainerResources has at most one entry for each
                      of the component's containers.
                    items:
                      description: ResourceRequirements are the CPU and memory of
                        one container.
                      properties:
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Limits are what it cannot exceed.
                          type: object
                        name:
                          description: Name of the container.
                          type: string
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Requests are what is set aside for it.
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  env:
                    description: Env is passed to the driver container.
                    items:
                      description: EnvVar represents an environment variable present
                        in a Container.
                      properties:
                        name:
                          description: |-
                            Name of the environment variable.
                            May consist of any printable ASCII characters except '='.
                          type: string
                        value:
                          description: |-
                            Variable references $(VAR_NAME) are expanded
                            using the previously defined environment variables in the container and
                            any service environment variables. If a variable cannot be resolved,
                            the reference in the input string will be unchanged. Double $$ are reduced
                            to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                            "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                            Escaped references will never be expanded, regardless of whether the variable
                            exists or not.
                            Defaults to "".
                          type: string
                        valueFrom:
                          description: Source for the environment variable's value.
                            Cannot be used if value is not empty.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: |-
                                    The key to select from the ConfigMap's Data field.
                                    Keys in the BinaryData field are not currently propagated to container env vars.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its
                                    key must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                            fieldRef:
                              description: |-
                                Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath
                                    is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the
                                    specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                              x-kubernetes-map-type: atomic
                            fileKeyRef:
                              description: |-
                                FileKeyRef selects a key of the env file.
                                Requires the EnvFiles feature gate to be enabled.
                              properties:
                                key:
                                  description: |-
                                    The key within the env file. An invalid key will prevent the pod from starting.
                                    The keys defined within a source may consist of any printable ASCII characters except '='.
                                    During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                  type: string
                                optional:
                                  default: false
                                  description: |-
                                    Specify whether the file or its key must be defined. If the file or key
                                    does not exist, then the env var is not published.
                                    If optional is set to true and the specified key does not exist,
                                    the environment variable will not be set in the Pod's containers.

                                    If optional is set to false and the specified key does not exist,
                                    an error will be returned during Pod creation.
                                  type: boolean
                                path:
                                  description: |-
                                    The path within the volume from which to select the file.
                                    Must be relative and may not contain the '..' path or start with '..'.
                                  type: string
                                volumeName:
                                  description: The name of the volume mount containing
                                    the env file.
                                  type: string
                              required:
                              - key
                              - path
                              - volumeName
                              type: object
                              x-kubernetes-map-type: atomic
                            resourceFieldRef:
                              description: |-
                                Selects a resource of the container: only resources limits and requests
                                (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                              properties:
                                containerName:
                                  description: 'Container name: required for volumes,
                                    optional for env vars'
                                  type: string
                                divisor:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: Specifies the output format of the
                                    exposed resources, defaults to "1"
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: 'Required: resource to select'
                                  type: string
                              required:
                              - resource
                              type: object
                              x-kubernetes-map-type: atomic
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's
                                namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.  Must
                                    be a valid secret key.
                                  type: string
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key
                                    must be defined
                                  type: boolean
                              required:
                              - key
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  forcePrecompiled:
                    default: false
                    description: ForcePrecompiled makes it an error if a kernel has
                      no precompiled image.
                    type: boolean
                  image:
                    description: Image is the last part of the image's name.
                    pattern: '[a-zA-Z0-9\-]+'
                    type: string
                  imagePullSecrets:
                    default: []
                    description: ImagePullSecrets name Secrets in the manager's namespace.
                    items:
                      type: string
                    type: array
                  livenessProbe:
                    description: LivenessProbe times the check that restarts a container
                      whose module is gone.
                    properties:
                      initialDelaySeconds:
                        description: InitialDelaySeconds come before the first check.
                        format: int32
                        type: integer
                      periodSeconds:
                        description: PeriodSeconds lie between checks.
                        format: int32
                        type: integer
                    required:
                    - initialDelaySeconds
                    - periodSeconds
                    type: object
                  readinessProbe:
                    description: ReadinessProbe times the check that the module is
                      loaded.
                    properties:
                      initialDelaySeconds:
                        description: InitialDelaySeconds come before the first check.
                        format: int32
                        type: integer
                      periodSeconds:
                        description: PeriodSeconds lie between checks.
                        format: int32
                        type: integer
                    required:
                    - initialDelaySeconds
                    - periodSeconds
                    type: object
                  repoConfig:
                    description: RepoConfig holds the package repositories that the
                      build uses, a file for each key.
                    properties:
                      name:
                        description: Name of the ConfigMap.
                        type: string
                    type: object
                  repository:
                    description: Repository is the registry and the path that lead
                      up to it.
                    pattern: '[a-zA-Z0-9\.\-\/]+'
                    type: string
                  startupProbe:
                    description: StartupProbe times the check that the driver has
                      been built and loaded.
                    properties:
                      initialDelaySeconds:
                        description: InitialDelaySeconds come before the first check.
                        format: int32
                        type: integer
                      periodSeconds:
                        description: PeriodSeconds lie between checks.
                        format: int32
                        type: integer
                    required:
                    - initialDelaySeconds
                    - periodSeconds
                    type: object
                  terminationGracePeriodSeconds:
                    default: 300
                    description: TerminationGracePeriodSeconds is how long the container
                      has to unload the driver.
                    format: int64
                    minimum: 0
                    type: integer
                  upgradePolicy:
                    description: UpgradePolicy says how a running driver is replaced.
                    properties:
                      autoUpgrade:
                        default: false
                        description: AutoUpgrade has the coordinator replace outdated
                          driver pods. Without it they stay until you delete them.
                        type: boolean
                      drain:
                        description: Drain evicts the node's pods. Without it the
                          node is only cordoned.
                        properties:
                          deleteEmptyDir:
                            default: false
                            description: DeleteEmptyDir also evicts pods that would
                              lose an emptyDir volume.
                            type: boolean
                          enable:
                            default: true
                            description: Enable turns the drain on.
                            type: boolean
                          force:
                            default: false
                            description: Force also evicts pods that no controller
                              would bring back.
                            type: boolean
                          podSelector:
                            description: PodSelector is a label selector in kubectl's
                              syntax. Empty selects every pod.
                            type: string
                          timeoutSeconds:
                            default: 300
                            description: TimeoutSeconds is when a drain that has not
                              ended is reported as failed. Zero never reports that.
                            format: int32
                            minimum: 0
                            type: integer
                        type: object
                      maxParallelUpgrades:
                        default: 1
                        description: MaxParallelUpgrades is how many hosts may be
                          stopped for the driver at once. Zero lifts the limit.
                        format: int32
                        minimum: 0
                        type: integer
                      safeLoad:
                        default: false
                        description: SafeLoad clears the node before every load of
                          the driver, the first included. It needs autoUpgrade.
                        type: boolean
                      waitForCompletion:
                        description: WaitForCompletion lets some pods finish between
                          the cordon and the drain.
                        properties:
                          podSelector:
                            description: PodSelector is a label selector in kubectl's
                              syntax. If it is empty, nothing is waited for.
                            type: string
                          timeoutSeconds:
                            default: 0
                            description: TimeoutSeconds ends the wait, and the upgrade
                              goes on. Zero waits for ever.
                            format: int32
                            minimum: 0
                            type: integer
                        type: object
                    type: object
                  version:
                    description: Version is a tag or, except for the driver, a sha256
                      digest.
                    type: string
                required:
                - image
                - repository
                - version
                type: object
              rdmaSharedDevicePlugin:
                description: RdmaSharedDevicePlugin lets many pods share one RDMA
                  device.
                properties:
                  config:
                    description: Config is the plugin's config.json. Without it, create
                      the plugin's ConfigMap yourself.
                    type: string
                  containerResources:
                    description: ContainerResources has at most one entry for each
                      of the component's containers.
                    items:
                      description: ResourceRequirements are the CPU and memory of
                        one container.
                      properties:
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Limits are what it cannot exceed.
                          type: object
                        name:
                          description: Name of the container.
                          type: string
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Requests are what is set aside for it.
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: Image is the last part of the image's name.
                    pattern: '[a-zA-Z0-9\-]+'
                    type: string
                  imagePullSecrets:
                    default: []
                    description: ImagePullSecrets name Secrets in the manager's namespace.
                    items:
                      type: string
                    type: array
                  repository:
                    description: Repository is the registry and the path that lead
                      up to it.
                    pattern: '[a-zA-Z0-9\.\-\/]+'
                    type: string
                  useCdi:
                    description: UseCdi passes devices to containers through the Container
                      Device Interface.
                    type: boolean
                  version:
                    description: Version is a tag or, except for the driver, a sha256
                      digest.
                    type: string
                required:
                - image
                - repository
                - version
                type: object
              secondaryNetwork:
                description: SecondaryNetwork has the CNI plugins for a pod's further
                  interfaces.
                properties:
                  cniPlugins:
                    description: CniPlugins are the reference plugins, such as macvlan
                      and host-device.
                    properties:
                      containerResources:
                        description: ContainerResources has at most one entry for
                          each of the component's containers.
                        items:
                          description: ResourceRequirements are the CPU and memory
                            of one container.
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Limits are what it cannot exceed.
                              type: object
                            name:
                              description: Name of the container.
                              type: string
                            requests:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Requests are what is set aside for it.
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      image:
                        description: Image is the last part of the image's name.
                        pattern: '[a-zA-Z0-9\-]+'
                        type: string
                      imagePullSecrets:
                        default: []
                        description: ImagePullSecrets name Secrets in the manager's
                          namespace.
                        items:
                          type: string
                        type: array
                      repository:
                        description: Repository is the registry and the path that
                          lead up to it.
                        pattern: '[a-zA-Z0-9\.\-\/]+'
                        type: string
                      version:
                        description: Version is a tag or, except for the driver, a
                          sha256 digest.
                        type: string
                    required:
                    - image
                    - repository
                    - version
                    type: object
                  ipamPlugin:
                    description: IpamPlugin is Whereabouts, which hands out addresses
                      across the cluster.
                    properties:
                      containerResources:
                        description: ContainerResources has at most one entry for
                          each of the component's containers.
                        items:
                          description: ResourceRequirements are the CPU and memory
                            of one container.
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Limits are what it cannot exceed.
                              type: object
                            name:
                              description: Name of the container.
                              type: string
                            requests:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Requests are what is set aside for it.
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      image:
                        description: Image is the last part of the image's name.
                        pattern: '[a-zA-Z0-9\-]+'
                        type: string
                      imagePullSecrets:
                        default: []
                        description: ImagePullSecrets name Secrets in the manager's
                          namespace.
                        items:
                          type: string
                        type: array
                      repository:
                        description: Repository is the registry and the path that
                          lead up to it.
                        pattern: '[a-zA-Z0-9\.\-\/]+'
                        type: string
                      version:
                        description: Version is a tag or, except for the driver, a
                          sha256 digest.
                        type: string
                    required:
                    - image
                    - repository
                    - version
                    type: object
                  ipoib:
                    description: IPoIB is the plugin for IP over InfiniBand.
                    properties:
                      containerResources:
                        description: ContainerResources has at most one entry for
                          each of the component's containers.
                        items:
                          description: ResourceRequirements are the CPU and memory
                            of one container.
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Limits are what it cannot exceed.
                              type: object
                            name:
                              description: Name of the container.
                              type: string
                            requests:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Requests are what is set aside for it.
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      image:
                        description: Image is the last part of the image's name.
                        pattern: '[a-zA-Z0-9\-]+'
                        type: string
                      imagePullSecrets:
                        default: []
                        description: ImagePullSecrets name Secrets in the manager's
                          namespace.
                        items:
                          type: string
                        type: array
                      repository:
                        description: Repository is the registry and the path that
                          lead up to it.
                        pattern: '[a-zA-Z0-9\.\-\/]+'
                        type: string
                      version:
                        description: Version is a tag or, except for the driver, a
                          sha256 digest.
                        type: string
                    required:
                    - image
                    - repository
                    - version
                    type: object
                  multus:
                    description: Multus attaches a pod to more than one network.
                    properties:
                      config:
                        description: Config is its CNI configuration, as JSON. Without
                          it, Multus derives one from the node's default network.
                        type: string
                      containerResources:
                        description: ContainerResources has at most one entry for
                          each of the component's containers.
                        items:
                          description: ResourceRequirements are the CPU and memory
                            of one container.
                          properties:
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Limits are what it cannot exceed.
                              type: object
                            name:
                              description: Name of the container.
                              type: string
                            requests:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              description: Requests are what is set aside for it.
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      image:
                        description: Image is the last part of the image's name.
                        pattern: '[a-zA-Z0-9\-]+'
                        type: string
                      imagePullSecrets:
                        default: []
                        description: ImagePullSecrets name Secrets in the manager's
                          namespace.
                        items:
                          type: string
                        type: array
                      repository:
                        description: Repository is the registry and the path that
                          lead up to it.
                        pattern: '[a-zA-Z0-9\.\-\/]+'
                        type: string
                      version:
                        description: Version is a tag or, except for the driver, a
                          sha256 digest.
                        type: string
                    required:
                    - image
                    - repository
                    - version
                    type: object
                type: object
              sriovDevicePlugin:
                description: SriovDevicePlugin hands whole functions of a NIC to pods.
                properties:
                  config:
                    description: Config is the plugin's config.json. Without it, create
                      the plugin's ConfigMap yourself.
                    type: string
                  containerResources:
                    description: ContainerResources has at most one entry for each
                      of the component's containers.
                    items:
                      description: ResourceRequirements are the CPU and memory of
                        one container.
                      properties:
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Limits are what it cannot exceed.
                          type: object
                        name:
                          description: Name of the container.
                          type: string
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Requests are what is set aside for it.
                          type: object
                      required:
                      - name
                      type: object
                    type: array
                  image:
                    description: Image is the last part of the image's name.
                    pattern: '[a-zA-Z0-9\-]+'
                    type: string
                  imagePullSecrets:
                    default: []
                    description: ImagePullSecrets name Secrets in the manager's namespace.
                    items:
                      type: string
                    type: array
                  repository:
                    description: Repository is the registry and the path that lead
                      up to it.
                    pattern: '[a-zA-Z0-9\.\-\/]+'
                    type: string
                  useCdi:
                    description: UseCdi passes devices to containers through the Container
                      Device Interface.
                    type: boolean
                  version:
                    description: Version is a tag or, except for the driver, a sha256
                      digest.
                    type: string
                required:
                - image
                - repository
                - version
                type: object
              tolerations:
                description: Tolerations let every DaemonSet onto tainted nodes.
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                type: array
            type: object
          status:
            description: Status says how each component stands.
            properties:
              appliedStates:
                description: AppliedStates has an entry for every component, wanted
                  or not.
                items:
                  description: AppliedState is how one component stands.
                  properties:
                    message:
                      description: Message says what it waits for, or what is amiss.
                      type: string
                    name:
                      description: Name identifies the component.
                      type: string
                    state:
                      description: State is how it stands.
                      enum:
                      - ignore
                      - notReady
                      - ready
                      - error
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              conditions:
                description: Conditions holds Ready, whose observedGeneration dates
                  the whole status.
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
              reason:
                description: Reason sums up the components' messages.
                type: string
              state:
                description: State is ready unless a component is notReady or in error.
                enum:
                - ignore
                - notReady
                - ready
                - error
                type: string
            required:
            - state
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
