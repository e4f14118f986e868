---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: deviceconfigs.amd.com
spec:
  group: amd.com
  names:
    kind: DeviceConfig
    listKind: DeviceConfigList
    plural: deviceconfigs
    shortNames:
    - gpue
    singular: deviceconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="RolledOut")].status
      name: Rolled Out
      type: string
    - jsonPath: .status.conditions[?(@.type=="RolledOut")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DeviceConfig describes the driver and the software around it for the AMD GPUs of some Nodes. A Node
          belongs to at most one.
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
            description: Spec is what is wanted.
            properties:
              commonConfig:
                description: CommonConfig holds the helper images that several components
                  use.
                properties:
                  initContainerImage:
                    description: InitContainerImage runs the init containers that
                      wait for the driver. It needs a POSIX shell.
                    type: string
                  utilsContainer:
                    description: UtilsContainer runs the pods that bind VFIO devices
                      and reboot a Node.
                    properties:
                      image:
                        description: Image replaces the stock one. It needs sh, modprobe
                          and /nsenter.
                        pattern: ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                        type: string
                      imagePullPolicy:
                        description: ImagePullPolicy says when it is pulled.
                        enum:
                        - Always
                        - IfNotPresent
                        - Never
                        type: string
                      imageRegistrySecret:
                        description: ImageRegistrySecret holds the credentials for
                          pulling it.
                        properties:
                          name:
                            default: ""
                            description: |-
                              Name of the referent.
                              This field is effectively required, but due to backwards compatibility is
                              allowed to be empty. Instances of this type with an empty value here are
                              almost certainly wrong.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                type: object
              configManager:
                description: ConfigManager configures the component that partitions
                  GPUs.
                properties:
                  config:
                    description: Config names a ConfigMap whose config.json has the
                      partition profiles.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  configManagerTolerations:
                    description: ConfigManagerTolerations are given to its pods.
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
                  enable:
                    description: Enable deploys the config manager.
                    type: boolean
                  image:
                    description: Image replaces the config manager's stock image.
                    pattern: ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imagePullPolicy:
                    description: ImagePullPolicy says when that image is pulled.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imageRegistrySecret:
                    description: ImageRegistrySecret holds the credentials for pulling
                      it.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  selector:
                    additionalProperties:
                      type: string
                    description: Selector takes the place of spec.selector for the
                      config manager.
                    type: object
                  upgradePolicy:
                    description: UpgradePolicy says how its pods are replaced.
                    properties:
                      maxUnavailable:
                        default: 1
                        description: MaxUnavailable bounds the pods that a rolling
                          update has down at once.
                        format: int32
                        type: integer
                      upgradeStrategy:
                        description: UpgradeStrategy is OnDelete to leave that to
                          an administrator. Unset means RollingUpdate.
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
              devicePlugin:
                description: DevicePlugin configures the device plugin, which always
                  runs, and the node labeller.
                properties:
                  devicePluginArguments:
                    additionalProperties:
                      type: string
                    description: |-
                      DevicePluginArguments become flags of the plugin. The keys are resource_naming_strategy (single or
                      mixed) and driver_type.
                    type: object
                  devicePluginImage:
                    description: DevicePluginImage replaces the plugin's stock image.
                    pattern: ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  devicePluginImagePullPolicy:
                    description: DevicePluginImagePullPolicy says when the plugin's
                      image is pulled.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  devicePluginTolerations:
                    description: DevicePluginTolerations are given to the plugin's
                      pods.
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
                  enableNodeLabeller:
                    default: true
                    description: |-
                      EnableNodeLabeller deploys the labeller, which describes a Node's GPUs in its labels and writes the
                      blacklist.
                    type: boolean
                  imageRegistrySecret:
                    description: ImageRegistrySecret holds the credentials for pulling
                      both images.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  nodeLabellerArguments:
                    description: NodeLabellerArguments name further labels to write,
                      such as compute-memory-partition.
                    items:
                      type: string
                    type: array
                  nodeLabellerImage:
                    description: NodeLabellerImage replaces the labeller's stock image.
                    pattern: ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  nodeLabellerImagePullPolicy:
                    description: NodeLabellerImagePullPolicy says when the labeller's
                      image is pulled.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  nodeLabellerTolerations:
                    description: NodeLabellerTolerations are given to the labeller's
                      pods.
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
                  upgradePolicy:
                    description: UpgradePolicy says how the pods of both are replaced.
                    properties:
                      maxUnavailable:
                        default: 1
                        description: MaxUnavailable bounds the pods that a rolling
                          update has down at once.
                        format: int32
                        type: integer
                      upgradeStrategy:
                        description: UpgradeStrategy is OnDelete to leave that to
                          an administrator. Unset means RollingUpdate.
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
              driver:
                description: Driver configures the kernel driver. Without this block
                  the host's own is used.
                properties:
                  amdgpuInstallerRepoURL:
                    description: |-
                      AMDGPUInstallerRepoURL is where a build gets the driver's packages. Unset means
                      https://repo.radeon.com.
                    type: string
                  blacklist:
                    description: Blacklist keeps the host's own amdgpu from loading
                      at the next boot. It needs the node labeller.
                    type: boolean
                  driverType:
                    default: container
                    description: DriverType chooses between containers and the two
                      kinds of passthrough.
                    enum:
                    - container
                    - vf-passthrough
                    - pf-passthrough
                    type: string
                  enable:
                    default: true
                    description: Enable is false to use the driver that the host already
                      has.
                    type: boolean
                  image:
                    description: |-
                      Image is the repository of the driver images, without a tag. It may use $MOD_NAMESPACE and
                      $MOD_NAME.
                    pattern: ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[$a-zA-Z0-9_]+(?:[._-][$a-zA-Z0-9_]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imageBuild:
                    description: ImageBuild says where a build gets its base image.
                    properties:
                      baseImageRegistry:
                        default: docker.io
                        description: BaseImageRegistry has the OS images, such as
                          ubuntu:24.04.
                        type: string
                      baseImageRegistryTLS:
                        description: BaseImageRegistryTLS relaxes the checks on it.
                        properties:
                          insecure:
                            description: Insecure allows plain HTTP.
                            type: boolean
                          insecureSkipTLSVerify:
                            description: InsecureSkipTLSVerify accepts any certificate.
                            type: boolean
                        type: object
                    type: object
                  imageRegistrySecret:
                    description: ImageRegistrySecret holds the credentials for pulling
                      from and pushing to that repository.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  imageRegistryTLS:
                    description: ImageRegistryTLS relaxes the checks on its registry.
                    properties:
                      insecure:
                        description: Insecure allows plain HTTP.
                        type: boolean
                      insecureSkipTLSVerify:
                        description: InsecureSkipTLSVerify accepts any certificate.
                        type: boolean
                    type: object
                  imageSign:
                    description: ImageSign signs the modules for Secure Boot.
                    properties:
                      certSecret:
                        description: CertSecret has the certificate.
                        properties:
                          name:
                            default: ""
                            description: |-
                              Name of the referent.
                              This field is effectively required, but due to backwards compatibility is
                              allowed to be empty. Instances of this type with an empty value here are
                              almost certainly wrong.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      keySecret:
                        description: KeySecret has the private key.
                        properties:
                          name:
                            default: ""
                            description: |-
                              Name of the referent.
                              This field is effectively required, but due to backwards compatibility is
                              allowed to be empty. Instances of this type with an empty value here are
                              almost certainly wrong.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  kernelModuleConfig:
                    description: KernelModuleConfig is passed to modprobe.
                    properties:
                      loadArgs:
                        description: LoadArgs are its options for loading.
                        items:
                          type: string
                        type: array
                      parameters:
                        description: Parameters are the module's own, each as name=value.
                        items:
                          type: string
                        type: array
                      unloadArgs:
                        description: UnloadArgs are its options for unloading.
                        items:
                          type: string
                        type: array
                    type: object
                  tolerations:
                    description: Tolerations are given to the pods that load the driver
                      and bind VFIO devices.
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
                  upgradePolicy:
                    description: UpgradePolicy has Nodes moved to a new version. Without
                      it, an administrator relabels each one.
                    properties:
                      enable:
                        description: Enable is false to leave upgrades to an administrator.
                          Unset counts as true.
                        type: boolean
                      maxParallelUpgrades:
                        default: 1
                        description: MaxParallelUpgrades bounds the Nodes that are
                          being upgraded at once. Zero sets no bound.
                        minimum: 0
                        type: integer
                      maxUnavailableNodes:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 25%
                        description: |-
                          MaxUnavailableNodes bounds the Nodes that are being upgraded or have failed. A percentage is rounded
                          up.
                        x-kubernetes-int-or-string: true
                      nodeDrainPolicy:
                        description: |-
                          NodeDrainPolicy evicts the pods that use a GPU, within their disruption budgets. It wins over
                          podDeletionPolicy.
                        properties:
                          force:
                            default: false
                            description: Force also removes pods that no controller
                              would bring back.
                            type: boolean
                          gracePeriodSeconds:
                            default: -1
                            description: GracePeriodSeconds replaces each pod's own
                              grace period, unless it is negative.
                            type: integer
                          timeoutSeconds:
                            default: 300
                            description: |-
                              TimeoutSeconds is how long the pods may take before the Node counts as failed. Zero leaves that to
                              the MaintenancePolicy.
                            minimum: 0
                            type: integer
                        type: object
                      podDeletionPolicy:
                        description: PodDeletionPolicy deletes those pods, whatever
                          their budgets.
                        properties:
                          force:
                            default: false
                            description: Force also removes pods that no controller
                              would bring back.
                            type: boolean
                          gracePeriodSeconds:
                            default: -1
                            description: GracePeriodSeconds replaces each pod's own
                              grace period, unless it is negative.
                            type: integer
                          timeoutSeconds:
                            default: 300
                            description: |-
                              TimeoutSeconds is how long the pods may take before the Node counts as failed. Zero leaves that to
                              the MaintenancePolicy.
                            minimum: 0
                            type: integer
                        type: object
                      rebootRequired:
                        default: true
                        description: RebootRequired reboots the host once the new
                          driver is loaded.
                        type: boolean
                    type: object
                  version:
                    description: |-
                      Version is the driver's release. If unset, the first installation picks one for the Nodes' OS, and
                      it stays.
                    type: string
                  vfioConfig:
                    description: VFIOConfig picks the devices for passthrough.
                    properties:
                      deviceIDs:
                        description: DeviceIDs are PCI device IDs of four hex digits.
                          They replace the built-in list.
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              metricsExporter:
                description: MetricsExporter configures the exporter of GPU metrics
                  and health.
                properties:
                  config:
                    description: Config names the exporter's settings.
                    properties:
                      name:
                        description: Name is that of a ConfigMap with the key config.json.
                        type: string
                    type: object
                  enable:
                    description: Enable deploys the exporter.
                    type: boolean
                  image:
                    description: Image replaces the exporter's stock image.
                    pattern: ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imagePullPolicy:
                    description: ImagePullPolicy says when that image is pulled.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imageRegistrySecret:
                    description: ImageRegistrySecret holds the credentials for pulling
                      it.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  nodePort:
                    description: NodePort fixes the port of a NodePort Service.
                    format: int32
                    maximum: 32767
                    minimum: 30000
                    type: integer
                  podResourceAPISocketPath:
                    default: /var/lib/kubelet/pod-resources
                    description: PodResourceAPISocketPath is the host's folder with
                      the kubelet's pod-resources socket.
                    pattern: ^(/[^/\0]+)*(/)?$
                    type: string
                  port:
                    default: 5000
                    description: Port is where the pods and their Service answer.
                    format: int32
                    type: integer
                  prometheus:
                    description: Prometheus tells the Prometheus Operator about the
                      exporter.
                    properties:
                      serviceMonitor:
                        description: ServiceMonitor describes how the exporter is
                          scraped.
                        properties:
                          attachMetadata:
                            description: AttachMetadata adds discovery labels to the
                              targets.
                            properties:
                              node:
                                description: Node adds that of the pod's Node.
                                type: boolean
                            type: object
                          authorization:
                            description: Authorization takes the Authorization header
                              from a Secret.
                            properties:
                              credentials:
                                description: Credentials is where its value is kept.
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
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              type:
                                description: Type is its scheme. Unset means Bearer.
                                type: string
                            type: object
                          bearerTokenFile:
                            description: BearerTokenFile is a token's path inside
                              Prometheus.
                            type: string
                          enable:
                            description: Enable creates the ServiceMonitor.
                            type: boolean
                          honorLabels:
                            default: true
                            description: HonorLabels lets a metric's own labels win
                              over the target's.
                            type: boolean
                          honorTimestamps:
                            description: HonorTimestamps keeps the times that the
                              exporter gives.
                            type: boolean
                          interval:
                            description: Interval is the time between scrapes.
                            pattern: ^([0-9]+)(ms|s|m|h)$
                            type: string
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels go on it, for a Prometheus to select.
                            type: object
                          metricRelabelings:
                            description: MetricRelabelings rewrite the samples after
                              it.
                            items:
                              description: RelabelConfig is one of Prometheus's relabelling
                                rules.
                              properties:
                                action:
                                  default: replace
                                  description: Action is what the rule does.
                                  enum:
                                  - replace
                                  - Replace
                                  - keep
                                  - Keep
                                  - drop
                                  - Drop
                                  - hashmod
                                  - HashMod
                                  - labelmap
                                  - LabelMap
                                  - labeldrop
                                  - LabelDrop
                                  - labelkeep
                                  - LabelKeep
                                  - lowercase
                                  - Lowercase
                                  - uppercase
                                  - Uppercase
                                  - keepequal
                                  - KeepEqual
                                  - dropequal
                                  - DropEqual
                                  type: string
                                modulus:
                                  description: Modulus divides the input's hash, for
                                    hashmod.
                                  format: int64
                                  type: integer
                                regex:
                                  description: Regex is matched against the input.
                                  type: string
                                replacement:
                                  description: Replacement is the result, in which
                                    $1 and the like stand for the groups matched.
                                  type: string
                                separator:
                                  description: Separator goes between them.
                                  type: string
                                sourceLabels:
                                  description: SourceLabels are joined to form its
                                    input.
                                  items:
                                    description: LabelName is the name of a Prometheus
                                      label.
                                    pattern: ^[a-zA-Z_][a-zA-Z0-9_]*$
                                    type: string
                                  type: array
                                targetLabel:
                                  description: TargetLabel receives the result.
                                  type: string
                              type: object
                            type: array
                          relabelings:
                            description: Relabelings rewrite the targets before a
                              scrape.
                            items:
                              description: RelabelConfig is one of Prometheus's relabelling
                                rules.
                              properties:
                                action:
                                  default: replace
                                  description: Action is what the rule does.
                                  enum:
                                  - replace
                                  - Replace
                                  - keep
                                  - Keep
                                  - drop
                                  - Drop
                                  - hashmod
                                  - HashMod
                                  - labelmap
                                  - LabelMap
                                  - labeldrop
                                  - LabelDrop
                                  - labelkeep
                                  - LabelKeep
                                  - lowercase
                                  - Lowercase
                                  - uppercase
                                  - Uppercase
                                  - keepequal
                                  - KeepEqual
                                  - dropequal
                                  - DropEqual
                                  type: string
                                modulus:
                                  description: Modulus divides the input's hash, for
                                    hashmod.
                                  format: int64
                                  type: integer
                                regex:
                                  description: Regex is matched against the input.
                                  type: string
                                replacement:
                                  description: Replacement is the result, in which
                                    $1 and the like stand for the groups matched.
                                  type: string
                                separator:
                                  description: Separator goes between them.
                                  type: string
                                sourceLabels:
                                  description: SourceLabels are joined to form its
                                    input.
                                  items:
                                    description: LabelName is the name of a Prometheus
                                      label.
                                    pattern: ^[a-zA-Z_][a-zA-Z0-9_]*$
                                    type: string
                                  type: array
                                targetLabel:
                                  description: TargetLabel receives the result.
                                  type: string
                              type: object
                            type: array
                          tlsConfig:
                            description: TLSConfig is the client side of TLS.
                            properties:
                              ca:
                                description: CA verifies the proxy's certificate.
                                properties:
                                  configMap:
                                    description: ConfigMap is a key of a ConfigMap.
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
                                        description: Specify whether the ConfigMap
                                          or its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  secret:
                                    description: Secret is a key of a Secret.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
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
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              caFile:
                                description: CAFile is ca as a path inside Prometheus.
                                type: string
                              cert:
                                description: Cert is the certificate that Prometheus
                                  presents.
                                properties:
                                  configMap:
                                    description: ConfigMap is a key of a ConfigMap.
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
                                        description: Specify whether the ConfigMap
                                          or its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  secret:
                                    description: Secret is a key of a Secret.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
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
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              certFile:
                                description: CertFile is cert as such a path.
                                type: string
                              insecureSkipVerify:
                                description: InsecureSkipVerify accepts any certificate.
                                type: boolean
                              keyFile:
                                description: KeyFile is the key as such a path.
                                type: string
                              keySecret:
                                description: KeySecret is that certificate's key.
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
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              maxVersion:
                                description: MaxVersion is the newest.
                                enum:
                                - TLS10
                                - TLS11
                                - TLS12
                                - TLS13
                                type: string
                              minVersion:
                                description: MinVersion is the oldest protocol version
                                  allowed.
                                enum:
                                - TLS10
                                - TLS11
                                - TLS12
                                - TLS13
                                type: string
                              serverName:
                                description: ServerName is the name expected in the
                                  proxy's certificate.
                                type: string
                            type: object
                        type: object
                    type: object
                  rbacConfig:
                    description: RBACConfig puts kube-rbac-proxy in front of the exporter.
                    properties:
                      clientCAConfigMap:
                        description: ClientCAConfigMap has the ca.crt that client
                          certificates are checked against.
                        properties:
                          name:
                            default: ""
                            description: |-
                              Name of the referent.
                              This field is effectively required, but due to backwards compatibility is
                              allowed to be empty. Instances of this type with an empty value here are
                              almost certainly wrong.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      disableHttps:
                        description: DisableHTTPS has the proxy serve plain HTTP.
                        type: boolean
                      enable:
                        description: Enable adds the proxy, and binds the exporter
                          to loopback.
                        type: boolean
                      image:
                        description: Image replaces the proxy's stock image.
                        pattern: ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                        type: string
                      secret:
                        description: Secret has the proxy's tls.crt and tls.key. Without
                          it the proxy signs its own.
                        properties:
                          name:
                            default: ""
                            description: |-
                              Name of the referent.
                              This field is effectively required, but due to backwards compatibility is
                              allowed to be empty. Instances of this type with an empty value here are
                              almost certainly wrong.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      staticAuthorization:
                        description: StaticAuthorization lets one client in without
                          asking the API server.
                        properties:
                          clientName:
                            description: ClientName is the common name in that client's
                              certificate.
                            type: string
                          enable:
                            description: Enable turns it on.
                            type: boolean
                        type: object
                    type: object
                  selector:
                    additionalProperties:
                      type: string
                    description: Selector takes the place of spec.selector for the
                      exporter.
                    type: object
                  serviceType:
                    default: ClusterIP
                    description: ServiceType is NodePort to reach the exporter from
                      outside the cluster.
                    enum:
                    - ClusterIP
                    - NodePort
                    type: string
                  tolerations:
                    description: Tolerations are given to its pods.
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
                  upgradePolicy:
                    description: UpgradePolicy says how its pods are replaced.
                    properties:
                      maxUnavailable:
                        default: 1
                        description: MaxUnavailable bounds the pods that a rolling
                          update has down at once.
                        format: int32
                        type: integer
                      upgradeStrategy:
                        description: UpgradeStrategy is OnDelete to leave that to
                          an administrator. Unset means RollingUpdate.
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
              selector:
                additionalProperties:
                  type: string
                description: |-
                  Selector holds the labels that a Node must have. If empty, it is feature.node.kubernetes.io/amd-
                  gpu=true.
                type: object
              testRunner:
                description: TestRunner configures the tests that run on a GPU that
                  turns unhealthy.
                properties:
                  config:
                    description: Config names a ConfigMap with the runner's config.json.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  enable:
                    description: Enable deploys the test runner.
                    type: boolean
                  image:
                    description: Image replaces the test runner's stock image.
                    pattern: ^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$
                    type: string
                  imagePullPolicy:
                    description: ImagePullPolicy says when that image is pulled.
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    type: string
                  imageRegistrySecret:
                    description: ImageRegistrySecret holds the credentials for pulling
                      it.
                    properties:
                      name:
                        default: ""
                        description: |-
                          Name of the referent.
                          This field is effectively required, but due to backwards compatibility is
                          allowed to be empty. Instances of this type with an empty value here are
                          almost certainly wrong.
                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  logsLocation:
                    description: LogsLocation says where the results go.
                    properties:
                      hostPath:
                        default: /var/log/amd-test-runner
                        description: HostPath is the folder on the host.
                        type: string
                      logsExportSecrets:
                        description: LogsExportSecrets hold credentials for the stores
                          that results are copied to.
                        items:
                          description: |-
                            LocalObjectReference contains enough information to let you locate the
                            referenced object inside the same namespace.
                          properties:
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                          type: object
                          x-kubernetes-map-type: atomic
                        type: array
                      mountPath:
                        default: /var/log/amd-test-runner
                        description: MountPath is the folder as the container sees
                          it.
                        type: string
                    type: object
                  selector:
                    additionalProperties:
                      type: string
                    description: Selector takes the place of spec.selector for the
                      test runner.
                    type: object
                  tolerations:
                    description: Tolerations are given to its pods.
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
                  upgradePolicy:
                    description: UpgradePolicy says how its pods are replaced.
                    properties:
                      maxUnavailable:
                        default: 1
                        description: MaxUnavailable bounds the pods that a rolling
                          update has down at once.
                        format: int32
                        type: integer
                      upgradeStrategy:
                        description: UpgradeStrategy is OnDelete to leave that to
                          an administrator. Unset means RollingUpdate.
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    type: object
                type: object
            type: object
          status:
            description: Status is what has been observed.
            properties:
              conditions:
                description: Conditions holds Ready, RolledOut and, while the spec
                  is refused, Error.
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
              configManager:
                description: ConfigManager counts the config manager's pods.
                properties:
                  availableNumber:
                    description: AvailableNumber counts those on which it is up.
                    format: int32
                    type: integer
                  desiredNumber:
                    description: DesiredNumber counts those that should run it.
                    format: int32
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: NodesMatchingSelectorNumber counts those that its
                      selector takes.
                    format: int32
                    type: integer
                type: object
              devicePlugin:
                description: DevicePlugin counts the plugin's pods.
                properties:
                  availableNumber:
                    description: AvailableNumber counts those on which it is up.
                    format: int32
                    type: integer
                  desiredNumber:
                    description: DesiredNumber counts those that should run it.
                    format: int32
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: NodesMatchingSelectorNumber counts those that its
                      selector takes.
                    format: int32
                    type: integer
                type: object
              driver:
                description: Driver repeats the counts of the KMM Module.
                properties:
                  availableNumber:
                    description: AvailableNumber counts those on which it is up.
                    format: int32
                    type: integer
                  desiredNumber:
                    description: DesiredNumber counts those that should run it.
                    format: int32
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: NodesMatchingSelectorNumber counts those that its
                      selector takes.
                    format: int32
                    type: integer
                type: object
              metricsExporter:
                description: MetricsExporter counts the exporter's pods.
                properties:
                  availableNumber:
                    description: AvailableNumber counts those on which it is up.
                    format: int32
                    type: integer
                  desiredNumber:
                    description: DesiredNumber counts those that should run it.
                    format: int32
                    type: integer
                  nodesMatchingSelectorNumber:
                    description: NodesMatchingSelectorNumber counts those that its
                      selector takes.
                    format: int32
                    type: integer
                type: object
              nodeModuleStatus:
                additionalProperties:
                  description: ModuleStatus is the state of the driver on one Node.
                  properties:
                    bootId:
                      description: BootID is the Node's boot ID from before that upgrade's
                        reboot.
                      type: string
                    containerImage:
                      description: ContainerImage is the image that KMM loaded the
                        driver from.
                      type: string
                    kernelVersion:
                      description: KernelVersion is the kernel that it was loaded
                        into.
                      type: string
                    lastTransitionTime:
                      description: LastTransitionTime is when either was last seen
                        to change.
                      type: string
                    status:
                      description: Status is how far the installation or upgrade has
                        come.
                      type: string
                    upgradeStartTime:
                      description: UpgradeStartTime is when the host was stopped for
                        its latest upgrade.
                      type: string
                  type: object
                description: NodeModuleStatus has an entry for each Node that belongs
                  to this object.
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that was last applied.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
