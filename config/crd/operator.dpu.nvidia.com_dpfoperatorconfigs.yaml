---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpfoperatorconfigs.operator.dpu.nvidia.com
spec:
  group: operator.dpu.nvidia.com
  names:
    kind: DPFOperatorConfig
    listKind: DPFOperatorConfigList
    plural: dpfoperatorconfigs
    singular: dpfoperatorconfig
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
          DPFOperatorConfig configures the installation. There is one, named
          dpfoperatorconfig, in the manager's namespace.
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
            description: DPFOperatorConfigSpec holds the settings of each part of
              the system.
            properties:
              cniInstaller:
                description: CNIInstaller configures the installation of CNI plugins
                  on DPUs.
                properties:
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  helmChart:
                    description: HelmChart replaces the component's chart.
                    pattern: ^(oci://|https://).+$
                    type: string
                  installer:
                    description: Installer overrides the image and resources of the
                      installer.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                type: object
              deploymentMode:
                description: |-
                  DeploymentMode is zero-trust to reach DPUs through their BMCs, or host-trusted to reach
                  them through their hosts.
                enum:
                - zero-trust
                - host-trusted
                type: string
              dpuDetector:
                description: DPUDetector configures the search for cards in trusted
                  hosts.
                properties:
                  daemon:
                    description: Daemon overrides the image and resources of the detector.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  image:
                    description: Image is the older form of daemon.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: image and daemon.image exclude each other
                  rule: '!has(self.image) || !has(self.daemon) || !has(self.daemon.image)'
              dpuServiceController:
                description: DPUServiceController configures the deployment of services
                  to DPUs.
                properties:
                  controller:
                    description: Controller overrides the image and resources of the
                      controller.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  disableDPUReadyTaints:
                    description: DisableDPUReadyTaints keeps hosts schedulable while
                      their DPU is not ready.
                    type: boolean
                  image:
                    description: Image is the older form of controller.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                  replicas:
                    default: 2
                    description: Replicas is how many copies run, of which one leads.
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: image and controller.image exclude each other
                  rule: '!has(self.image) || !has(self.controller) || !has(self.controller.image)'
              flannel:
                description: Flannel configures the pod network on DPUs.
                properties:
                  cni:
                    description: CNI overrides the image that installs the plugin.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                    type: object
                  daemon:
                    description: Daemon overrides the image and resources of the daemon.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  helmChart:
                    description: HelmChart replaces the component's chart.
                    pattern: ^(oci://|https://).+$
                    type: string
                  image:
                    description: Images is the older form of cni.image and daemon.image.
                    properties:
                      flannelCNI:
                        description: FlannelCNI is the image that installs the plugin.
                        minLength: 1
                        type: string
                      kubeFlannel:
                        description: KubeFlannel is the image of the daemon.
                        minLength: 1
                        type: string
                    required:
                    - flannelCNI
                    - kubeFlannel
                    type: object
                  podCIDR:
                    description: PodCIDR is the range that pods get their addresses
                      from.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: image and cni.image exclude each other
                  rule: '!has(self.image) || !has(self.cni) || !has(self.cni.image)'
                - message: image and daemon.image exclude each other
                  rule: '!has(self.image) || !has(self.daemon) || !has(self.daemon.image)'
              imagePullSecrets:
                description: ImagePullSecrets names Secrets in this namespace with
                  registry credentials.
                items:
                  type: string
                type: array
              kamajiClusterManager:
                description: KamajiClusterManager configures DPUClusters of type kamaji.
                properties:
                  controller:
                    description: Controller overrides the image and resources of the
                      controller.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  etcdEncryptionAtRest:
                    description: EtcdEncryptionAtRest encrypts the data of clusters
                      that are created from now on.
                    properties:
                      provider:
                        description: Provider says where the key comes from.
                        enum:
                        - staticKey
                        - vaultKMS
                        type: string
                      staticKey:
                        description: StaticKey points to the key, for the provider
                          of that name.
                        properties:
                          automaticRotationDisabled:
                            description: AutomaticRotationDisabled keeps clusters
                              on the key that they have.
                            type: boolean
                          keySecretRef:
                            description: |-
                              KeySecretRef points to an AES key of 16, 24 or 32 bytes, as base64 text. A new value
                              starts a rotation.
                            properties:
                              key:
                                description: Key names the entry.
                                minLength: 1
                                type: string
                              name:
                                description: Name names the Secret.
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - keySecretRef
                        type: object
                    required:
                    - provider
                    type: object
                    x-kubernetes-validations:
                    - message: staticKey must be set if and only if it is the provider
                      rule: (self.provider == 'staticKey') == has(self.staticKey)
                  image:
                    description: Image is the older form of controller.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                  replicas:
                    default: 2
                    description: Replicas is how many copies run, of which one leads.
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: image and controller.image exclude each other
                  rule: '!has(self.image) || !has(self.controller) || !has(self.controller.image)'
              monitoring:
                description: Monitoring configures the collection of metrics and logs.
                properties:
                  disable:
                    description: Disable turns all monitoring off.
                    type: boolean
                  kubeStateMetrics:
                    description: KubeStateMetrics configures metrics about API objects.
                    properties:
                      daemon:
                        description: Daemon overrides the image and resources of the
                          daemon.
                        properties:
                          image:
                            description: Image replaces the container's image.
                            pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                            type: string
                          resources:
                            description: Resources replaces the container's requests
                              and limits.
                            properties:
                              limits:
                                description: Limits are the most that it may use.
                                properties:
                                  cpu:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: CPU is in cores.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  memory:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Memory is in bytes.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                              requests:
                                description: Requests are reserved for the container.
                                properties:
                                  cpu:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: CPU is in cores.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  memory:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Memory is in bytes.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                            type: object
                        type: object
                      disable:
                        description: Disable turns the component off.
                        type: boolean
                      helmChart:
                        description: HelmChart replaces the component's chart.
                        pattern: ^(oci://|https://).+$
                        type: string
                    type: object
                  nodeProblemDetector:
                    description: NodeProblemDetector configures health checks on DPUs.
                    properties:
                      daemon:
                        description: Daemon overrides the image and resources of the
                          daemon.
                        properties:
                          image:
                            description: Image replaces the container's image.
                            pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                            type: string
                          resources:
                            description: Resources replaces the container's requests
                              and limits.
                            properties:
                              limits:
                                description: Limits are the most that it may use.
                                properties:
                                  cpu:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: CPU is in cores.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  memory:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Memory is in bytes.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                              requests:
                                description: Requests are reserved for the container.
                                properties:
                                  cpu:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: CPU is in cores.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  memory:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Memory is in bytes.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                            type: object
                        type: object
                      disable:
                        description: Disable turns the component off.
                        type: boolean
                      helmChart:
                        description: HelmChart replaces the component's chart.
                        pattern: ^(oci://|https://).+$
                        type: string
                    type: object
                  openTelemetryCollector:
                    description: OpenTelemetryCollector configures the forwarding
                      of logs and metrics.
                    properties:
                      daemon:
                        description: Daemon overrides the image and resources of the
                          collector.
                        properties:
                          image:
                            description: Image replaces the container's image.
                            pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                            type: string
                          resources:
                            description: Resources replaces the container's requests
                              and limits.
                            properties:
                              limits:
                                description: Limits are the most that it may use.
                                properties:
                                  cpu:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: CPU is in cores.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  memory:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Memory is in bytes.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                              requests:
                                description: Requests are reserved for the container.
                                properties:
                                  cpu:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: CPU is in cores.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  memory:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Memory is in bytes.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                            type: object
                        type: object
                      disable:
                        description: Disable turns the component off.
                        type: boolean
                      helmChart:
                        description: HelmChart replaces the component's chart.
                        pattern: ^(oci://|https://).+$
                        type: string
                      logging:
                        description: Logging says where logs go. Without it they are
                          not forwarded.
                        properties:
                          endpoint:
                            description: Endpoint is the address of an OTLP receiver.
                            type: string
                        required:
                        - endpoint
                        type: object
                      metrics:
                        description: Metrics says where metrics go. Without it they
                          are not forwarded.
                        properties:
                          endpoint:
                            description: Endpoint is the address of an OTLP receiver.
                            type: string
                        required:
                        - endpoint
                        type: object
                    type: object
                type: object
              multus:
                description: Multus configures the CNI multiplexer on DPUs.
                properties:
                  cni:
                    description: CNI overrides the image and resources of the plugin.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  helmChart:
                    description: HelmChart replaces the component's chart.
                    pattern: ^(oci://|https://).+$
                    type: string
                  image:
                    description: Image is the older form of cni.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: image and cni.image exclude each other
                  rule: '!has(self.image) || !has(self.cni) || !has(self.cni.image)'
              networking:
                default:
                  controlPlaneMTU: 1500
                description: Networking describes the networks that DPUs are attached
                  to.
                properties:
                  controlPlaneMTU:
                    default: 1500
                    description: |-
                      ControlPlaneMTU is the MTU of a DPU's management interface. Zero-trust allows at most
                      1500.
                    format: int32
                    maximum: 9216
                    minimum: 1280
                    type: integer
                  dpuNodeOOBBridgeName:
                    default: br-dpu
                    description: |-
                      DPUNodeOOBBridgeName names the bridge by which a trusted host connects its DPUs to the
                      management network.
                    maxLength: 15
                    minLength: 1
                    pattern: ^[a-z][a-z0-9-]*$
                    type: string
                  highSpeedMTU:
                    default: 1500
                    description: HighSpeedMTU is the MTU of a DPU's data ports.
                    format: int32
                    maximum: 9216
                    minimum: 1280
                    type: integer
                type: object
              nodeSRIOVDevicePluginController:
                description: |-
                  NodeSRIOVDevicePluginController configures the device plugin on hosts, which is off
                  unless this is present.
                properties:
                  controller:
                    description: Controller overrides the image and resources of the
                      controller.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  devicePlugin:
                    description: DevicePlugin configures the pod on each host.
                    properties:
                      defaultResourcePrefix:
                        description: |-
                          DefaultResourcePrefix starts the names of resources that choose no prefix. Without it,
                          nvidia.com.
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      image:
                        description: Image replaces the plugin's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      initImage:
                        description: InitImage replaces the image that writes the
                          plugin's configuration.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  replicas:
                    default: 2
                    description: Replicas is how many copies run, of which one leads.
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                type: object
              nvipam:
                description: NVIPAM configures address management on DPUs.
                properties:
                  controller:
                    description: Controller overrides the image and resources of the
                      controller.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  helmChart:
                    description: HelmChart replaces the component's chart.
                    pattern: ^(oci://|https://).+$
                    type: string
                  image:
                    description: Image is the older form of controller.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                  node:
                    description: Node overrides the image and resources of the daemon
                      on each DPU.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  replicas:
                    default: 2
                    description: Replicas is how many copies run, of which one leads.
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: image and controller.image exclude each other
                  rule: '!has(self.image) || !has(self.controller) || !has(self.controller.image)'
              overrides:
                description: Overrides holds settings that few installations need,
                  and the API server's address.
                properties:
                  argoCDNamespace:
                    description: ArgoCDNamespace is where Argo CD runs, if not in
                      this namespace.
                    maxLength: 63
                    minLength: 1
                    type: string
                  dpuCNIBinPath:
                    description: DPUCNIBinPath is a DPU's directory of CNI plugins,
                      if not /opt/cni/bin.
                    type: string
                  dpuCNIPath:
                    description: DPUCNIConfigPath is a DPU's directory of CNI configuration,
                      if not /etc/cni/net.d.
                    type: string
                  dpuLinkerCachePath:
                    description: DPULinkerCachePath is a linker cache that Open vSwitch
                      also needs.
                    minLength: 1
                    type: string
                  dpuOpenvSwitchBinPath:
                    description: DPUOpenvSwitchBinPath is where Open vSwitch has its
                      programs, if not /usr/bin.
                    type: string
                  dpuOpenvSwitchRunPath:
                    description: |-
                      DPUOpenvSwitchRunPath is where Open vSwitch keeps its sockets, if not
                      /var/run/openvswitch.
                    type: string
                  dpuOpenvSwitchSystemSharedLib64Path:
                    description: DPUOpenvSwitchSystemSharedLib64Path is a lib64 directory
                      that Open vSwitch also needs.
                    minLength: 1
                    type: string
                  dpuOpenvSwitchSystemSharedPath:
                    description: |-
                      DPUOpenvSwitchSystemSharedLibPath is where those programs find their libraries, if not
                      /lib.
                    type: string
                  dpuOptLibraryPath:
                    description: DPUOptLibraryPath is a directory of vendor libraries
                      that Open vSwitch also needs.
                    minLength: 1
                    type: string
                  flannelSkipCNIConfigInstallation:
                    description: |-
                      FlannelSkipCNIConfigInstallation can be set to false to have Flannel write its own CNI
                      configuration.
                    type: boolean
                  kubernetesAPIServerPort:
                    description: KubernetesAPIServerPort is the port at that address.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  kubernetesAPIServerVIP:
                    description: |-
                      KubernetesAPIServerVIP is the address at which DPUs reach this cluster's API server.
                      Zero-trust installs nothing without it.
                    type: string
                  paused:
                    description: Paused stops new work from starting.
                    type: boolean
                  provisioningIssuerCASecretName:
                    description: |-
                      ProvisioningIssuerCASecretName names another CA to issue certificates from, while the CA
                      is being replaced.
                    minLength: 1
                    type: string
                type: object
              ovsCNI:
                description: OVSCNI is superseded by cniInstaller.
                properties:
                  cni:
                    description: CNI overrides the image and resources of the plugin.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  helmChart:
                    description: HelmChart replaces the component's chart.
                    pattern: ^(oci://|https://).+$
                    type: string
                  image:
                    description: Image is the older form of cni.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: image and cni.image exclude each other
                  rule: '!has(self.image) || !has(self.cni) || !has(self.cni.image)'
              provisioningController:
                description: ProvisioningController configures the installation of
                  DPUs.
                properties:
                  bfCFGTemplateConfigMap:
                    description: |-
                      BFCFGTemplateConfigMap names a ConfigMap with one bf.cfg template for all DPUs. Prefer
                      enableDynamicBFCFGTemplates.
                    type: string
                  bfbPVCName:
                    description: BFBPVCName names a PersistentVolumeClaim to keep
                      images on.
                    type: string
                  bmcServerCertRenewBefore:
                    description: |-
                      BMCServerCertRenewBefore is how much life a BMC's certificate has left when it is
                      renewed. Without it, 720h.
                    format: duration
                    pattern: ^([0-9]+(h|m|s|ms|us|µs|ns))+$
                    type: string
                  controller:
                    description: Controller overrides the image and resources of the
                      controller.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  customCASecretName:
                    description: CustomCASecretName names a Secret with a further
                      CA to trust.
                    type: string
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  dmsTimeout:
                    description: DMSTimeout is how many seconds a host's management
                      service has to answer.
                    format: int32
                    minimum: 1
                    type: integer
                  enableDynamicBFCFGTemplates:
                    description: |-
                      EnableDynamicBFCFGTemplates looks for a bf.cfg template for each pair of image and
                      cluster.
                    type: boolean
                  firmwareUpdateTimeout:
                    description: |-
                      FirmwareUpdateTimeout is how long a BlueField-4 may take to update its firmware. Without
                      it, 45m.
                    format: duration
                    pattern: ^([0-9]+(h|m|s|ms|us|µs|ns))+$
                    type: string
                  hostAgentDNSPolicy:
                    description: HostAgentDNSPolicy is the dnsPolicy of the agent
                      on each trusted host.
                    enum:
                    - ClusterFirstWithHostNet
                    - ClusterFirst
                    - Default
                    - None
                    type: string
                  image:
                    description: Image is the older form of controller.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                  installInterface:
                    description: InstallInterface picks the way by which images reach
                      the cards.
                    properties:
                      installViaGNOI:
                        description: InstallViaGNOI is the older name for installViaHostAgent.
                        type: object
                      installViaHostAgent:
                        description: InstallViaHostAgent flashes each card from its
                          host.
                        type: object
                      installViaRedfish:
                        description: InstallViaRedfish flashes each card through its
                          BMC.
                        properties:
                          bfbRegistry:
                            description: BFBRegistry is the older form of registry.
                            properties:
                              disable:
                                description: Disable leaves the server out.
                                type: boolean
                              port:
                                description: Port is the server's port.
                                format: int32
                                type: integer
                            type: object
                          bfbRegistryAddress:
                            description: BFBRegistryAddress is the older form of registry.loadBalancerAddress,
                              as host:port.
                            minLength: 1
                            type: string
                          skipDPUNodeDiscovery:
                            default: true
                            description: |-
                              SkipDPUNodeDiscovery can be set to false to have discovery create a DPUNode for each
                              card.
                            type: boolean
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: exactly one of installViaRedfish and installViaHostAgent
                        (or installViaGNOI) must be set
                      rule: has(self.installViaRedfish) != (has(self.installViaHostAgent)
                        || has(self.installViaGNOI))
                  maxDPUParallelInstallations:
                    default: 50
                    description: MaxDPUParallelInstallations is how many cards may
                      be flashed at once.
                    format: int32
                    minimum: 1
                    type: integer
                  maxUnavailableDPUNodes:
                    default: 50
                    description: MaxUnavailableDPUNodes is how many hosts may be out
                      of service at once.
                    format: int32
                    minimum: 1
                    type: integer
                  multiDPUOperationsSyncWaitTime:
                    default: 30s
                    description: |-
                      MultiDPUOperationsSyncWaitTime is how long a host with several cards waits for work on
                      the others, so that they share one drain.
                    format: duration
                    pattern: ^([0-9]+(h|m|s|ms|us|µs|ns))+$
                    type: string
                  nodeEffectRemovalTimeout:
                    description: |-
                      NodeEffectRemovalTimeout is how long other requestors may keep a node effect before the
                      DPU fails. Zero or absent means for ever.
                    format: duration
                    pattern: ^([0-9]+(h|m|s|ms|us|µs|ns))+$
                    type: string
                  osInstallTimeout:
                    description: OSInstallTimeout is how long a flash may take before
                      the DPU fails. Without it, 60m.
                    format: duration
                    pattern: ^([0-9]+(h|m|s|ms|us|µs|ns))+$
                    type: string
                  preInstallAgentRegistrationTimeout:
                    default: 30s
                    description: |-
                      PreInstallAgentRegistrationTimeout is how long a new installation waits to hear from the
                      card's old OS.
                    format: duration
                    pattern: ^([0-9]+(h|m|s|ms|us|µs|ns))+$
                    type: string
                  registry:
                    description: Registry says where BMCs and DPUs fetch their files.
                    properties:
                      address:
                        description: Address is the older form of loadBalancerAddress.
                        pattern: ^http://
                        type: string
                      loadBalancerAddress:
                        description: |-
                          LoadBalancerAddress is the http:// URL at which BMCs and DPUs reach the manager's image
                          server.
                        pattern: ^http://
                        type: string
                      port:
                        description: Port is the port that goes with address.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                    type: object
                  replicas:
                    default: 2
                    description: Replicas is how many copies run, of which one leads.
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: image and controller.image exclude each other
                  rule: '!has(self.image) || !has(self.controller) || !has(self.controller.image)'
                - message: bfCFGTemplateConfigMap and enableDynamicBFCFGTemplates
                    exclude each other
                  rule: '!has(self.bfCFGTemplateConfigMap) || !has(self.enableDynamicBFCFGTemplates)
                    || !self.enableDynamicBFCFGTemplates'
              security:
                description: Security configures isolation, identity and encryption.
                properties:
                  kata:
                    description: Kata runs pods on DPUs in virtual machines. It is
                      off unless its disable is false.
                    properties:
                      containerdConfigFileName:
                        description: ContainerdConfigFileName names containerd's configuration
                          file, if not config-mlnx.toml.
                        type: string
                      daemon:
                        description: Daemon overrides the image of the installer.
                        properties:
                          image:
                            description: Image replaces the container's image.
                            pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                            type: string
                        type: object
                      disable:
                        description: Disable turns the component off.
                        type: boolean
                      helmChart:
                        description: HelmChart replaces the component's chart.
                        pattern: ^(oci://|https://).+$
                        type: string
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: NodeSelector picks the DPUs that get the runtime.
                        type: object
                      shims:
                        description: Shims lists the hypervisors to offer. Without
                          it, qemu.
                        items:
                          description: KataShim names a hypervisor for Kata Containers.
                          enum:
                          - qemu
                          type: string
                        type: array
                    type: object
                  privilegedPodEnforcement:
                    default: true
                    description: |-
                      PrivilegedPodEnforcement refuses privileged pods of services that have not asked for
                      them. When false, they are only audited.
                    type: boolean
                  spiffe:
                    description: |-
                      SPIFFE gives agents their identity through SPIRE, from their next installation on. It
                      cannot be removed.
                    properties:
                      kubeAPIAudience:
                        description: KubeAPIAudience is an audience that this cluster's
                          API server accepts in tokens.
                        maxLength: 512
                        minLength: 1
                        type: string
                      spireControllerManagerClassName:
                        description: SPIREControllerManagerClassName is the className
                          for each agent's registration entry.
                        maxLength: 253
                        minLength: 1
                        type: string
                      spireOIDCURL:
                        description: SPIREOIDCURL is the issuer that the API server
                          trusts for those tokens.
                        maxLength: 2048
                        minLength: 1
                        type: string
                      spireServerAddress:
                        description: SPIREServerAddress is the server's host:port.
                        maxLength: 263
                        minLength: 1
                        type: string
                      spireTrustDomain:
                        description: SPIRETrustDomain is the domain in each agent's
                          SPIFFE ID.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      trustBundle:
                        description: TrustBundle points to SPIRE's root certificates.
                        properties:
                          name:
                            description: Name names the ConfigMap.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Namespace is where it lives.
                            maxLength: 63
                            minLength: 1
                            type: string
                        required:
                        - name
                        - namespace
                        type: object
                    required:
                    - kubeAPIAudience
                    - spireControllerManagerClassName
                    - spireOIDCURL
                    - spireServerAddress
                    - spireTrustDomain
                    - trustBundle
                    type: object
                  vaultKMS:
                    description: VaultKMS lets hosted control planes encrypt their
                      data with a key in Vault or OpenBao.
                    properties:
                      address:
                        description: Address is Vault's https:// URL.
                        maxLength: 2048
                        minLength: 1
                        pattern: ^https://.+$
                        type: string
                      auth:
                        description: Auth says how to log in.
                        properties:
                          appRole:
                            description: AppRole logs in with a role ID and a secret
                              ID.
                            properties:
                              authEngineMountPath:
                                description: AuthEngineMountPath is where this method
                                  is mounted in Vault, if not at its usual path.
                                maxLength: 512
                                minLength: 1
                                type: string
                              roleIDKey:
                                description: RoleIDKey names the entry with the role
                                  ID.
                                minLength: 1
                                type: string
                              secretIDKey:
                                description: SecretIDKey names the entry with the
                                  secret ID.
                                minLength: 1
                                type: string
                              secretName:
                                description: SecretName names the Secret that has
                                  both.
                                minLength: 1
                                type: string
                            required:
                            - roleIDKey
                            - secretIDKey
                            - secretName
                            type: object
                          jwt:
                            description: JWT logs in with a signed token from elsewhere.
                            properties:
                              authEngineMountPath:
                                description: AuthEngineMountPath is where this method
                                  is mounted in Vault, if not at its usual path.
                                maxLength: 512
                                minLength: 1
                                type: string
                              jwtSecretRef:
                                description: JWTSecretRef points to the token.
                                properties:
                                  key:
                                    description: Key names the entry.
                                    minLength: 1
                                    type: string
                                  name:
                                    description: Name names the Secret.
                                    minLength: 1
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                              role:
                                description: Role is the role to ask Vault for.
                                minLength: 1
                                type: string
                            required:
                            - jwtSecretRef
                            - role
                            type: object
                          kubernetes:
                            description: Kubernetes logs in with the plugin's ServiceAccount.
                            properties:
                              audience:
                                description: Audience is the audience that the role
                                  expects, if any.
                                maxLength: 512
                                minLength: 1
                                type: string
                              authEngineMountPath:
                                description: AuthEngineMountPath is where this method
                                  is mounted in Vault, if not at its usual path.
                                maxLength: 512
                                minLength: 1
                                type: string
                              role:
                                description: Role is the role to ask Vault for.
                                minLength: 1
                                type: string
                            required:
                            - role
                            type: object
                          method:
                            description: Method says which of the other fields is
                              set.
                            enum:
                            - token
                            - approle
                            - userpass
                            - kubernetes
                            - jwt
                            type: string
                          token:
                            description: Token logs in with a Vault token.
                            properties:
                              tokenSecretRef:
                                description: TokenSecretRef points to the token.
                                properties:
                                  key:
                                    description: Key names the entry.
                                    minLength: 1
                                    type: string
                                  name:
                                    description: Name names the Secret.
                                    minLength: 1
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - tokenSecretRef
                            type: object
                          userpass:
                            description: Userpass logs in with a name and a password.
                            properties:
                              authEngineMountPath:
                                description: AuthEngineMountPath is where this method
                                  is mounted in Vault, if not at its usual path.
                                maxLength: 512
                                minLength: 1
                                type: string
                              passwordKey:
                                description: PasswordKey names the entry with the
                                  password.
                                minLength: 1
                                type: string
                              secretName:
                                description: SecretName names the Secret that has
                                  both.
                                minLength: 1
                                type: string
                              usernameKey:
                                description: UsernameKey names the entry with the
                                  name.
                                minLength: 1
                                type: string
                            required:
                            - passwordKey
                            - secretName
                            - usernameKey
                            type: object
                        required:
                        - method
                        type: object
                        x-kubernetes-validations:
                        - message: the block that method names must be set, and no
                            other
                          rule: has(self.token) == (self.method == 'token') && has(self.appRole)
                            == (self.method == 'approle') && has(self.userpass) ==
                            (self.method == 'userpass') && has(self.kubernetes) ==
                            (self.method == 'kubernetes') && has(self.jwt) == (self.method
                            == 'jwt')
                      daemon:
                        description: Daemon overrides the image and resources of the
                          plugin.
                        properties:
                          image:
                            description: Image replaces the container's image.
                            pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                            type: string
                          resources:
                            description: Resources replaces the container's requests
                              and limits.
                            properties:
                              limits:
                                description: Limits are the most that it may use.
                                properties:
                                  cpu:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: CPU is in cores.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  memory:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Memory is in bytes.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                              requests:
                                description: Requests are reserved for the container.
                                properties:
                                  cpu:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: CPU is in cores.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                  memory:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Memory is in bytes.
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                            type: object
                        type: object
                      disable:
                        description: Disable turns the component off.
                        type: boolean
                      loginTimeoutSeconds:
                        description: LoginTimeoutSeconds is how long one renewal may
                          take.
                        format: int32
                        minimum: 1
                        type: integer
                      namespace:
                        description: Namespace is the namespace within Vault.
                        maxLength: 512
                        minLength: 1
                        type: string
                      tls:
                        description: TLS says how Vault's certificate is checked.
                        properties:
                          caConfigMapRef:
                            description: CAConfigMapRef points to the CAs to trust.
                            properties:
                              key:
                                description: Key names the entry.
                                minLength: 1
                                type: string
                              name:
                                description: Name names the ConfigMap.
                                minLength: 1
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        type: object
                      tokenCheckIntervalSeconds:
                        description: TokenCheckIntervalSeconds is the time between
                          renewals of the login.
                        format: int32
                        minimum: 5
                        type: integer
                      transit:
                        description: Transit names the key.
                        properties:
                          keyName:
                            description: KeyName is the key's name.
                            minLength: 1
                            pattern: ^\w(([\w-.]+)?\w)?$
                            type: string
                          mount:
                            default: transit
                            description: Mount is where the engine is mounted.
                            maxLength: 512
                            minLength: 1
                            pattern: ^/?[^/\s][^\s]*$
                            type: string
                        required:
                        - keyName
                        type: object
                    required:
                    - address
                    - auth
                    - transit
                    type: object
                type: object
              serviceSetController:
                description: ServiceSetController configures the controller of service
                  chains and interfaces.
                properties:
                  controller:
                    description: Controller overrides the image and resources of the
                      controller.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  helmChart:
                    description: HelmChart replaces the component's chart.
                    pattern: ^(oci://|https://).+$
                    type: string
                  image:
                    description: Image is the older form of controller.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                  replicas:
                    default: 2
                    description: Replicas is how many copies run, of which one leads.
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: image and controller.image exclude each other
                  rule: '!has(self.image) || !has(self.controller) || !has(self.controller.image)'
              sfcController:
                description: SFCController configures the programming of service chains
                  on DPUs.
                properties:
                  controller:
                    description: Controller overrides the image and resources of the
                      controller.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  helmChart:
                    description: HelmChart replaces the component's chart.
                    pattern: ^(oci://|https://).+$
                    type: string
                  image:
                    description: Image is the older form of controller.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                  secureFlowDeletionTimeout:
                    description: |-
                      SecureFlowDeletionTimeout is how long a DPU keeps its flows without the API server. Zero
                      means for ever.
                    type: string
                    x-kubernetes-validations:
                    - message: secureFlowDeletionTimeout must be a duration of at
                        least 0s
                      rule: duration(self) >= duration('0s')
                type: object
                x-kubernetes-validations:
                - message: image and controller.image exclude each other
                  rule: '!has(self.image) || !has(self.controller) || !has(self.controller.image)'
              sriovDevicePlugin:
                description: SRIOVDevicePlugin configures the device plugin on DPUs.
                properties:
                  deviceplugin:
                    description: DevicePlugin overrides the image and resources of
                      the plugin.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  helmChart:
                    description: HelmChart replaces the component's chart.
                    pattern: ^(oci://|https://).+$
                    type: string
                  image:
                    description: Image is the older form of deviceplugin.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: image and deviceplugin.image exclude each other
                  rule: '!has(self.image) || !has(self.deviceplugin) || !has(self.deviceplugin.image)'
              staticClusterManager:
                description: StaticClusterManager must be present for DPUClusters
                  of type static to be used.
                properties:
                  controller:
                    description: Controller overrides the image and resources of the
                      controller.
                    properties:
                      image:
                        description: Image replaces the container's image.
                        pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                        type: string
                      resources:
                        description: Resources replaces the container's requests and
                          limits.
                        properties:
                          limits:
                            description: Limits are the most that it may use.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                          requests:
                            description: Requests are reserved for the container.
                            properties:
                              cpu:
                                anyOf:
                                - type: integer
                                - type: string
                                description: CPU is in cores.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              memory:
                                anyOf:
                                - type: integer
                                - type: string
                                description: Memory is in bytes.
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                            type: object
                        type: object
                    type: object
                  disable:
                    description: Disable turns the component off.
                    type: boolean
                  image:
                    description: Image is the older form of controller.image.
                    pattern: ^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$
                    type: string
                  replicas:
                    default: 2
                    description: Replicas is how many copies run, of which one leads.
                    format: int32
                    maximum: 3
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: image and controller.image exclude each other
                  rule: '!has(self.image) || !has(self.controller) || !has(self.controller.image)'
            required:
            - deploymentMode
            type: object
            x-kubernetes-validations:
            - message: zero-trust needs provisioningController.installInterface.installViaRedfish
              rule: self.deploymentMode != 'zero-trust' || self.?provisioningController.?installInterface.?installViaRedfish.hasValue()
            - message: host-trusted cannot use installViaRedfish
              rule: self.deploymentMode != 'host-trusted' || !self.?provisioningController.?installInterface.?installViaRedfish.hasValue()
            - message: zero-trust needs a controlPlaneMTU of at most 1500
              rule: self.deploymentMode != 'zero-trust' || self.networking.controlPlaneMTU
                <= 1500
            - message: zero-trust cannot change dpuNodeOOBBridgeName
              rule: self.deploymentMode != 'zero-trust' || self.networking.dpuNodeOOBBridgeName
                == 'br-dpu'
            - message: security.spiffe needs zero-trust
              rule: self.deploymentMode == 'zero-trust' || !self.?security.?spiffe.hasValue()
            - message: security.spiffe cannot be removed
              rule: '!oldSelf.?security.?spiffe.hasValue() || self.?security.?spiffe.hasValue()'
          status:
            description: DPFOperatorConfigStatus says whether the configuration is
              in effect.
            properties:
              conditions:
                description: Conditions say whether the system can work with this
                  configuration, and if not, why.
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
              version:
                description: Version is the version of the running manager.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
