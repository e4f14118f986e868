---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuclusters.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: DPUCluster
    listKind: DPUClusterList
    plural: dpuclusters
    singular: dpucluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.maxNodes
      name: MaxNodes
      type: integer
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.nodesCount
      name: NodesCount
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DPUCluster is a Kubernetes cluster that DPUs join as nodes.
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
            description: DPUClusterSpec says how to reach a cluster and how large
              it may grow.
            properties:
              clusterEndpoint:
                description: ClusterEndpoint says how a hosted control plane is exposed.
                properties:
                  keepalived:
                    description: Keepalived exposes it on a floating address.
                    properties:
                      interface:
                        description: Interface is the network interface that carries
                          the address.
                        minLength: 1
                        type: string
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector narrows the control-plane nodes
                          that may hold the address.
                        type: object
                      vip:
                        description: VIP is the address.
                        type: string
                      virtualRouterID:
                        description: VirtualRouterID must differ from that of any
                          other VRRP group on the network.
                        format: int32
                        maximum: 255
                        minimum: 1
                        type: integer
                    required:
                    - interface
                    - vip
                    - virtualRouterID
                    type: object
                type: object
              kubeconfig:
                description: |-
                  Kubeconfig names a Secret in this namespace with an administrator's
                  kubeconfig under the key super-admin.conf.
                type: string
              maxNodes:
                default: 1000
                description: MaxNodes is how many DPUs may be assigned to the cluster.
                format: int32
                maximum: 3000
                minimum: 1
                type: integer
              type:
                description: |-
                  Type is "static" for a cluster that you run, "kamaji" for a hosted control
                  plane, or "prefix/name" for one that another controller provides.
                pattern: kamaji|static|[^/]+/.*
                type: string
            required:
            - type
            type: object
            x-kubernetes-validations:
            - fieldPath: .kubeconfig
              message: kubeconfig is immutable once set
              rule: '!has(oldSelf.kubeconfig) || oldSelf.kubeconfig.size() == 0 ||
                (has(self.kubeconfig) && self.kubeconfig == oldSelf.kubeconfig)'
          status:
            default:
              phase: Pending
            description: DPUClusterStatus is what is known about a cluster.
            properties:
              conditions:
                description: Conditions say whether the cluster can be reached, and
                  if not, why.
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
              etcdEncryptionAtRest:
                description: EtcdEncryptionAtRest says how a hosted control plane
                  encrypts its data.
                properties:
                  provider:
                    description: Provider is the source of keys that the cluster was
                      created with.
                    enum:
                    - staticKey
                    - vaultKMS
                    type: string
                  staticKey:
                    description: StaticKey describes the key, if the provider is staticKey.
                    properties:
                      activeKeyRef:
                        description: ActiveKeyRef says, for information only, where
                          the key in use came from.
                        properties:
                          key:
                            description: Key names the entry.
                            minLength: 1
                            type: string
                          name:
                            description: Name names the Secret.
                            minLength: 1
                            type: string
                          namespace:
                            description: Namespace is where the Secret lives.
                            minLength: 1
                            type: string
                          resourceVersion:
                            description: ResourceVersion is the revision that was
                              read.
                            minLength: 1
                            type: string
                          uid:
                            description: UID tells the Secret from others that had
                              its name.
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        - namespace
                        - resourceVersion
                        - uid
                        type: object
                    type: object
                required:
                - provider
                type: object
              nodesCount:
                description: NodesCount counts the DPUs that have been given a place
                  here.
                format: int32
                minimum: 0
                type: integer
              phase:
                default: Pending
                description: Phase sums up the conditions.
                enum:
                - Pending
                - Creating
                - Ready
                - NotReady
                - Failed
                type: string
              version:
                description: Version is the version that the cluster's API server
                  reports.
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
