---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: openstackdataplanenodesets.dataplane.openstack.org
spec:
  group: dataplane.openstack.org
  names:
    kind: OpenStackDataPlaneNodeSet
    listKind: OpenStackDataPlaneNodeSetList
    plural: openstackdataplanenodesets
    shortNames:
    - osdpns
    - osdpnodeset
    - osdpnodesets
    singular: openstackdataplanenodeset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[0].status
      name: Status
      type: string
    - jsonPath: .status.conditions[0].message
      name: Message
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: OpenStackDataPlaneNodeSet is a group of hosts that Ansible reaches
          over SSH, with their variables and services.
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
            description: Spec describes the hosts. An edit runs nothing until the
              next Deployment.
            properties:
              baremetalSetTemplate:
                description: BaremetalSetTemplate says how hosts that are not preProvisioned
                  get their operating system.
                properties:
                  agentImageUrl:
                    description: AgentImageURL is the image that finds that server's
                      address.
                    type: string
                  apacheImageUrl:
                    description: ApacheImageURL is the image of the server for the
                      disk image.
                    type: string
                  automatedCleaningMode:
                    default: metadata
                    description: AutomatedCleaningMode says whether a host's disks
                      are wiped.
                    enum:
                    - metadata
                    - disabled
                    type: string
                  bmhLabelSelector:
                    additionalProperties:
                      type: string
                    description: BMHLabelSelector narrows them by label.
                    type: object
                  bmhNamespace:
                    default: openshift-machine-api
                    description: BMHNamespace holds the BareMetalHosts.
                    type: string
                  cloudUserName:
                    default: cloud-admin
                    description: CloudUserName is the account that is made.
                    type: string
                  ctlplaneBond:
                    description: CtlplaneBond makes that interface a bond.
                    properties:
                      bondInterfaces:
                        description: BondInterfaces are its members.
                        items:
                          type: string
                        minItems: 2
                        type: array
                      bondMode:
                        default: active-backup
                        description: BondMode is the kernel's bonding mode.
                        type: string
                      bondOptions:
                        additionalProperties:
                          type: string
                        description: BondOptions are further settings.
                        type: object
                    required:
                    - bondInterfaces
                    type: object
                  ctlplaneInterface:
                    description: CtlplaneInterface is a host's interface on the network
                      ctlplane.
                    type: string
                  deploymentSSHSecret:
                    description: DeploymentSSHSecret holds the keys that may log in.
                      Empty means ansibleSSHPrivateKeySecret.
                    type: string
                  domainName:
                    description: DomainName is the hosts' domain.
                    type: string
                  hardwareReqs:
                    description: HardwareReqs narrows them by hardware.
                    properties:
                      cpuReqs:
                        description: CPUReqs concerns processors.
                        properties:
                          arch:
                            description: Arch is their architecture.
                            enum:
                            - x86_64
                            - ppc64le
                            type: string
                          countReq:
                            description: CountReq is their number.
                            properties:
                              count:
                                description: Count is the number.
                                minimum: 1
                                type: integer
                              exactMatch:
                                description: ExactMatch refuses a host with more.
                                type: boolean
                            type: object
                          mhzReq:
                            description: MhzReq is their speed.
                            properties:
                              exactMatch:
                                description: ExactMatch refuses a host with more.
                                type: boolean
                              mhz:
                                description: Mhz is the speed in megahertz.
                                minimum: 1
                                type: integer
                            type: object
                        type: object
                      diskReqs:
                        description: DiskReqs concerns disks.
                        properties:
                          gbReq:
                            description: GbReq is its size.
                            properties:
                              exactMatch:
                                description: ExactMatch refuses a host with more.
                                type: boolean
                              gb:
                                description: Gb is the size in gigabytes.
                                minimum: 1
                                type: integer
                            type: object
                          ssdReq:
                            description: SSDReq is its kind.
                            properties:
                              exactMatch:
                                description: ExactMatch makes a false ssd ask for
                                  a spinning one.
                                type: boolean
                              ssd:
                                description: SSD asks for a solid-state disk.
                                type: boolean
                            type: object
                        type: object
                      memReqs:
                        description: MemReqs concerns memory.
                        properties:
                          gbReq:
                            description: GbReq is its size.
                            properties:
                              exactMatch:
                                description: ExactMatch refuses a host with more.
                                type: boolean
                              gb:
                                description: Gb is the size in gigabytes.
                                minimum: 1
                                type: integer
                            type: object
                        type: object
                    type: object
                  osContainerImageUrl:
                    description: OSContainerImageURL is where the disk image comes
                      from.
                    type: string
                  osImage:
                    default: edpm-hardened-uefi.qcow2
                    description: OSImage is the file name of the disk image.
                    type: string
                  osImageDeploymentType:
                    default: SelfExtracting
                    description: OSImageDeploymentType says whether that is unpacked
                      and served, or handed to Metal3 as it is.
                    enum:
                    - SelfExtracting
                    - PassThrough
                    type: string
                  passwordSecret:
                    description: PasswordSecret holds root's password under NodeRootPassword.
                    properties:
                      name:
                        description: name is unique within a namespace to reference
                          a secret resource.
                        type: string
                      namespace:
                        description: namespace defines the space within which the
                          secret name must be unique.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  provisionServerName:
                    description: ProvisionServerName names an OpenStackProvisionServer
                      to share.
                    type: string
                  provisionServerNodeSelector:
                    additionalProperties:
                      type: string
                    description: ProvisionServerNodeSelector places a new one.
                    type: object
                  provisioningInterface:
                    description: ProvisioningInterface is the interface on which it
                      listens.
                    type: string
                required:
                - cloudUserName
                - ctlplaneInterface
                - deploymentSSHSecret
                type: object
              env:
                description: Env is added to the runner's environment.
                items:
                  description: EnvVar represents an environment variable present in
                    a Container.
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
                      description: Source for the environment variable's value. Cannot
                        be used if value is not empty.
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
                              description: Specify whether the ConfigMap or its key
                                must be defined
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
                              description: Version of the schema the FieldPath is
                                written in terms of, defaults to "v1".
                              type: string
                            fieldPath:
                              description: Path of the field to select in the specified
                                API version.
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
                              description: Specifies the output format of the exposed
                                resources, defaults to "1"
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
                          description: Selects a key of a secret in the pod's namespace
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
                              description: Specify whether the Secret or its key must
                                be defined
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
              networkAttachments:
                description: NetworkAttachments are NetworkAttachmentDefinitions that
                  the runner's pods join.
                items:
                  type: string
                type: array
              nodeTemplate:
                description: NodeTemplate is what the hosts share.
                properties:
                  ansible:
                    description: Ansible gives the variables of the group.
                    properties:
                      ansibleHost:
                        description: AnsibleHost is the address that SSH connects
                          to. Unset, it is the host's name.
                        type: string
                      ansiblePort:
                        description: AnsiblePort is the port that SSH connects to.
                        type: integer
                      ansibleUser:
                        description: AnsibleUser is who logs in. Unset everywhere,
                          it is cloud-admin.
                        type: string
                      ansibleVars:
                        description: AnsibleVars is a map of variables. They win over
                          those of ansibleVarsFrom.
                        x-kubernetes-preserve-unknown-fields: true
                      ansibleVarsFrom:
                        description: AnsibleVarsFrom makes a variable of each key,
                          read as JSON if it is JSON. Later sources win.
                        items:
                          description: DataSource is a ConfigMap or a Secret.
                          properties:
                            configMapRef:
                              description: ConfigMapRef names a ConfigMap.
                              properties:
                                name:
                                  description: Name of the object.
                                  maxLength: 253
                                  type: string
                                optional:
                                  description: Optional lets the object be missing.
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            prefix:
                              description: Prefix goes before each key that becomes
                                a variable.
                              type: string
                            secretRef:
                              description: SecretRef names a Secret.
                              properties:
                                name:
                                  description: Name of the object.
                                  maxLength: 253
                                  type: string
                                optional:
                                  description: Optional lets the object be missing.
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        type: array
                    type: object
                  ansibleSSHPrivateKeySecret:
                    description: AnsibleSSHPrivateKeySecret is the Secret whose key
                      ssh-privatekey logs in to the hosts.
                    maxLength: 253
                    type: string
                  extraMounts:
                    description: ExtraMounts are added to the runner's pods.
                    items:
                      description: ExtraMount is a group of volumes, and where the
                        runner sees them.
                      properties:
                        extraVolType:
                          description: ExtraVolType is a note for people.
                          type: string
                        mounts:
                          description: Mounts are added to its container.
                          items:
                            description: VolumeMount describes a mounting of a Volume
                              within a container.
                            properties:
                              bindMountOptions:
                                description: |-
                                  bindMountOptions is the list of additional bind mount options to apply when
                                  mounting this volume into the container. Allowed values are noexec,
                                  nodev, and nosuid. These are Linux mount options and have no effect on
                                  Windows nodes.
                                  This field is not supported with image volumes.
                                  This is an alpha field and requires enabling the VolumeBindMountOptions feature gate.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: set
                              mountPath:
                                description: Path within the container at which the
                                  volume should be mounted.
                                type: string
                              mountPropagation:
                                description: |-
                                  mountPropagation determines how mounts are propagated from the host
                                  to container and the other way around.
                                  When not set, MountPropagationNone is used.
                                  This field is beta in 1.10.
                                  When RecursiveReadOnly is set to IfPossible or to Enabled, MountPropagation must be None or unspecified
                                  (which defaults to None).
                                type: string
                              name:
                                description: This must match the Name of a Volume.
                                type: string
                              readOnly:
                                description: |-
                                  Mounted read-only if true, read-write otherwise (false or unspecified).
                                  Defaults to false.
                                type: boolean
                              recursiveReadOnly:
                                description: |-
                                  RecursiveReadOnly specifies whether read-only mounts should be handled
                                  recursively.

                                  If ReadOnly is false, this field has no meaning and must be unspecified.

                                  If ReadOnly is true, and this field is set to Disabled, the mount is not made
                                  recursively read-only.  If this field is set to IfPossible, the mount is made
                                  recursively read-only, if it is supported by the container runtime.  If this
                                  field is set to Enabled, the mount is made recursively read-only if it is
                                  supported by the container runtime, otherwise the pod will not be started and
                                  an error will be generated to indicate the reason.

                                  If this field is set to IfPossible or Enabled, MountPropagation must be set to
                                  None (or be unspecified, which defaults to None).

                                  If this field is not specified, it is treated as an equivalent of Disabled.
                                type: string
                              subPath:
                                description: |-
                                  Path within the volume from which the container's volume should be mounted.
                                  Defaults to "" (volume's root).
                                type: string
                              subPathExpr:
                                description: |-
                                  Expanded path within the volume from which the container's volume should be mounted.
                                  Behaves similarly to SubPath but environment variable references $(VAR_NAME) are expanded using the container's environment.
                                  Defaults to "" (volume's root).
                                  SubPathExpr and SubPath are mutually exclusive.
                                type: string
                            required:
                            - mountPath
                            - name
                            type: object
                          type: array
                        propagation:
                          description: Propagation names who gets the volumes. The
                            runner does if it is empty or has Compute.
                          items:
                            type: string
                          type: array
                        volumes:
                          description: Volumes are added to the pod.
                          items:
                            description: Volume is a pod's volume, with one of these
                              sources.
                            properties:
                              cephfs:
                                description: CephFS is a Ceph file system.
                                properties:
                                  monitors:
                                    description: |-
                                      monitors is Required: Monitors is a collection of Ceph monitors
                                      More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  path:
                                    description: 'path is Optional: Used as the mounted
                                      root, rather than the full Ceph tree, default
                                      is /'
                                    type: string
                                  readOnly:
                                    description: |-
                                      readOnly is Optional: Defaults to false (read/write). ReadOnly here will force
                                      the ReadOnly setting in VolumeMounts.
                                      More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                                    type: boolean
                                  secretFile:
                                    description: |-
                                      secretFile is Optional: SecretFile is the path to key ring for User, default is /etc/ceph/user.secret
                                      More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                                    type: string
                                  secretRef:
                                    description: |-
                                      secretRef is Optional: SecretRef is reference to the authentication secret for User, default is empty.
                                      More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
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
                                  user:
                                    description: |-
                                      user is optional: User is the rados user name, default is admin
                                      More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it
                                    type: string
                                required:
                                - monitors
                                type: object
                              configMap:
                                description: ConfigMap is the keys of a ConfigMap.
                                properties:
                                  defaultMode:
                                    description: |-
                                      defaultMode is optional: mode bits used to set permissions on created files by default.
                                      Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                      YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                      Defaults to 0644.
                                      Directories within the path are not affected by this setting.
                                      This might be in conflict with other options that affect the file
                                      mode, like fsGroup, and the result can be other mode bits set.
                                    format: int32
                                    type: integer
                                  defaultUser:
                                    description: |-
                                      defaultUser is Optional: The owner UID of the created files by default.
                                      The defaultUser field is only used as a fallback when the item-level user field is unset.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                  items:
                                    description: |-
                                      items if unspecified, each key-value pair in the Data field of the referenced
                                      ConfigMap will be projected into the volume as a file whose name is the
                                      key and content is the value. If specified, the listed keys will be
                                      projected into the specified paths, and unlisted keys will not be
                                      present. If a key is specified which is not present in the ConfigMap,
                                      the volume setup will error unless it is marked optional. Paths must be
                                      relative and may not contain the '..' path or start with '..'.
                                    items:
                                      description: Maps a string key to a path within
                                        a volume.
                                      properties:
                                        key:
                                          description: key is the key to project.
                                          type: string
                                        mode:
                                          description: |-
                                            mode is Optional: mode bits used to set permissions on this file.
                                            Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                            If not specified, the volume defaultMode will be used.
                                            This might be in conflict with other options that affect the file
                                            mode, like fsGroup, and the result can be other mode bits set.
                                          format: int32
                                          type: integer
                                        path:
                                          description: |-
                                            path is the relative path of the file to map the key to.
                                            May not be an absolute path.
                                            May not contain the path element '..'.
                                            May not start with the string '..'.
                                          type: string
                                        user:
                                          description: |-
                                            user is Optional: The owner UID of the created file.
                                            If specified, the item-level user field takes precedence over defaultUser.
                                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      - path
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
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
                                    description: optional specify whether the ConfigMap
                                      or its keys must be defined
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                              csi:
                                description: CSI is a short-lived volume of a CSI
                                  driver.
                                properties:
                                  driver:
                                    description: |-
                                      driver is the name of the CSI driver that handles this volume.
                                      Consult with your admin for the correct name as registered in the cluster.
                                    type: string
                                  fsType:
                                    description: |-
                                      fsType to mount. Ex. "ext4", "xfs", "ntfs".
                                      If not provided, the empty value is passed to the associated CSI driver
                                      which will determine the default filesystem to apply.
                                    type: string
                                  nodePublishSecretRef:
                                    description: |-
                                      nodePublishSecretRef is a reference to the secret object containing
                                      sensitive information to pass to the CSI driver to complete the CSI
                                      NodePublishVolume and NodeUnpublishVolume calls.
                                      This field is optional, and  may be empty if no secret is required. If the
                                      secret object contains more than one secret, all secret references are passed.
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
                                  readOnly:
                                    description: |-
                                      readOnly specifies a read-only configuration for the volume.
                                      Defaults to false (read/write).
                                    type: boolean
                                  volumeAttributes:
                                    additionalProperties:
                                      type: string
                                    description: |-
                                      volumeAttributes stores driver-specific properties that are passed to the CSI
                                      driver. Consult your driver's documentation for supported values.
                                    type: object
                                required:
                                - driver
                                type: object
                              downwardAPI:
                                description: DownwardAPI is facts about the pod.
                                properties:
                                  defaultMode:
                                    description: |-
                                      Optional: mode bits to use on created files by default. Must be a
                                      Optional: mode bits used to set permissions on created files by default.
                                      Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                      YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                      Defaults to 0644.
                                      Directories within the path are not affected by this setting.
                                      This might be in conflict with other options that affect the file
                                      mode, like fsGroup, and the result can be other mode bits set.
                                    format: int32
                                    type: integer
                                  defaultUser:
                                    description: |-
                                      defaultUser is Optional: The owner UID of the created files by default.
                                      The defaultUser field is only used as a fallback when the item-level user field is unset.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                  items:
                                    description: Items is a list of downward API volume
                                      file
                                    items:
                                      description: DownwardAPIVolumeFile represents
                                        information to create the file containing
                                        the pod field
                                      properties:
                                        fieldRef:
                                          description: 'Required: Selects a field
                                            of the pod: only annotations, labels,
                                            name, namespace and uid are supported.'
                                          properties:
                                            apiVersion:
                                              description: Version of the schema the
                                                FieldPath is written in terms of,
                                                defaults to "v1".
                                              type: string
                                            fieldPath:
                                              description: Path of the field to select
                                                in the specified API version.
                                              type: string
                                          required:
                                          - fieldPath
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        mode:
                                          description: |-
                                            Optional: mode bits used to set permissions on this file, must be an octal value
                                            between 0000 and 0777 or a decimal value between 0 and 511.
                                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                            If not specified, the volume defaultMode will be used.
                                            This might be in conflict with other options that affect the file
                                            mode, like fsGroup, and the result can be other mode bits set.
                                          format: int32
                                          type: integer
                                        path:
                                          description: 'Required: Path is  the relative
                                            path name of the file to be created. Must
                                            not be absolute or contain the ''..''
                                            path. Must be utf-8 encoded. The first
                                            item of the relative path must not start
                                            with ''..'''
                                          type: string
                                        resourceFieldRef:
                                          description: |-
                                            Selects a resource of the container: only resources limits and requests
                                            (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported.
                                          properties:
                                            containerName:
                                              description: 'Container name: required
                                                for volumes, optional for env vars'
                                              type: string
                                            divisor:
                                              anyOf:
                                              - type: integer
                                              - type: string
                                              description: Specifies the output format
                                                of the exposed resources, defaults
                                                to "1"
                                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                              x-kubernetes-int-or-string: true
                                            resource:
                                              description: 'Required: resource to
                                                select'
                                              type: string
                                          required:
                                          - resource
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        user:
                                          description: |-
                                            user is Optional: The owner UID of the created file.
                                            If specified, the item-level user field takes precedence over defaultUser.
                                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                          format: int64
                                          type: integer
                                      required:
                                      - path
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              emptyDir:
                                description: EmptyDir is scratch space.
                                properties:
                                  medium:
                                    description: |-
                                      medium represents what type of storage medium should back this directory.
                                      The default is "" which means to use the node's default medium.
                                      Must be an empty string (default) or Memory.
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                                    type: string
                                  mode:
                                    description: |-
                                      mode specifies the permission bits for the emptyDir directory, in numeric
                                      notation (e.g., 0755, 01777). Must be a value between 0000 and 01777.
                                      If not specified, defaults to 0777.
                                      This might be in conflict with other options that affect the file
                                      mode, like fsGroup. If fsGroup is specified, the fsGroup permissions
                                      will override the mode specified here.
                                      This field has no effect on Windows.
                                      This field is alpha and requires EmptyDirVolumeMode featuregate to be enabled.
                                    format: int32
                                    type: integer
                                  sizeLimit:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: |-
                                      sizeLimit is the total amount of local storage required for this EmptyDir volume.
                                      The size limit is also applicable for memory medium.
                                      The maximum usage on memory medium EmptyDir would be the minimum value between
                                      the SizeLimit specified here and the sum of memory limits of all containers in a pod.
                                      The default is nil which means that the limit is undefined.
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#emptydir
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                    x-kubernetes-int-or-string: true
                                type: object
                              fc:
                                description: FC is a Fibre Channel disk.
                                properties:
                                  fsType:
                                    description: |-
                                      fsType is the filesystem type to mount.
                                      Must be a filesystem type supported by the host operating system.
                                      Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                                    type: string
                                  lun:
                                    description: 'lun is Optional: FC target lun number'
                                    format: int32
                                    type: integer
                                  readOnly:
                                    description: |-
                                      readOnly is Optional: Defaults to false (read/write). ReadOnly here will force
                                      the ReadOnly setting in VolumeMounts.
                                    type: boolean
                                  targetWWNs:
                                    description: 'targetWWNs is Optional: FC target
                                      worldwide names (WWNs)'
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  wwids:
                                    description: |-
                                      wwids Optional: FC volume world wide identifiers (wwids)
                                      Either wwids or combination of targetWWNs and lun must be set, but not both simultaneously.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              hostPath:
                                description: HostPath is a path on the pod's Node.
                                properties:
                                  path:
                                    description: |-
                                      path of the directory on the host.
                                      If the path is a symlink, it will follow the link to the real path.
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath
                                    type: string
                                  type:
                                    description: |-
                                      type for HostPath Volume
                                      Defaults to ""
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath
                                    type: string
                                required:
                                - path
                                type: object
                              iscsi:
                                description: ISCSI is an iSCSI disk.
                                properties:
                                  chapAuthDiscovery:
                                    description: chapAuthDiscovery defines whether
                                      support iSCSI Discovery CHAP authentication
                                    type: boolean
                                  chapAuthSession:
                                    description: chapAuthSession defines whether support
                                      iSCSI Session CHAP authentication
                                    type: boolean
                                  fsType:
                                    description: |-
                                      fsType is the filesystem type of the volume that you want to mount.
                                      Tip: Ensure that the filesystem type is supported by the host operating system.
                                      Examples: "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#iscsi
                                    type: string
                                  initiatorName:
                                    description: |-
                                      initiatorName is the custom iSCSI Initiator Name.
                                      If initiatorName is specified with iscsiInterface simultaneously, new iSCSI interface
                                      <target portal>:<volume name> will be created for the connection.
                                    type: string
                                  iqn:
                                    description: iqn is the target iSCSI Qualified
                                      Name.
                                    type: string
                                  iscsiInterface:
                                    default: default
                                    description: |-
                                      iscsiInterface is the interface Name that uses an iSCSI transport.
                                      Defaults to 'default' (tcp).
                                    type: string
                                  lun:
                                    description: lun represents iSCSI Target Lun number.
                                    format: int32
                                    type: integer
                                  portals:
                                    description: |-
                                      portals is the iSCSI Target Portal List. The portal is either an IP or ip_addr:port if the port
                                      is other than default (typically TCP ports 860 and 3260).
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  readOnly:
                                    description: |-
                                      readOnly here will force the ReadOnly setting in VolumeMounts.
                                      Defaults to false.
                                    type: boolean
                                  secretRef:
                                    description: secretRef is the CHAP Secret for
                                      iSCSI target and initiator authentication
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
                                  targetPortal:
                                    description: |-
                                      targetPortal is iSCSI Target Portal. The Portal is either an IP or ip_addr:port if the port
                                      is other than default (typically TCP ports 860 and 3260).
                                    type: string
                                required:
                                - iqn
                                - lun
                                - targetPortal
                                type: object
                              name:
                                description: Name is what a mount refers to.
                                type: string
                              nfs:
                                description: NFS is an NFS export.
                                properties:
                                  path:
                                    description: |-
                                      path that is exported by the NFS server.
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs
                                    type: string
                                  readOnly:
                                    description: |-
                                      readOnly here will force the NFS export to be mounted with read-only permissions.
                                      Defaults to false.
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs
                                    type: boolean
                                  server:
                                    description: |-
                                      server is the hostname or IP address of the NFS server.
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs
                                    type: string
                                required:
                                - path
                                - server
                                type: object
                              persistentVolumeClaim:
                                description: PersistentVolumeClaim is a claimed volume.
                                properties:
                                  claimName:
                                    description: |-
                                      claimName is the name of a PersistentVolumeClaim in the same namespace as the pod using this volume.
                                      More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#persistentvolumeclaims
                                    type: string
                                  readOnly:
                                    description: |-
                                      readOnly Will force the ReadOnly setting in VolumeMounts.
                                      Default false.
                                    type: boolean
                                required:
                                - claimName
                                type: object
                              projected:
                                description: Projected is several sources in one folder.
                                properties:
                                  defaultMode:
                                    description: |-
                                      defaultMode are the mode bits used to set permissions on created files by default.
                                      Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                      YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                      Directories within the path are not affected by this setting.
                                      This might be in conflict with other options that affect the file
                                      mode, like fsGroup, and the result can be other mode bits set.
                                    format: int32
                                    type: integer
                                  defaultUser:
                                    description: |-
                                      defaultUser is Optional: The owner UID of the created files by default.
                                      The defaultUser field is only used as a fallback when the item-level user field is unset.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                  sources:
                                    description: |-
                                      sources is the list of volume projections. Each entry in this list
                                      handles one source.
                                    items:
                                      description: |-
                                        Projection that may be projected along with other supported volume types.
                                        Exactly one of these fields must be set.
                                      properties:
                                        clusterTrustBundle:
                                          description: |-
                                            ClusterTrustBundle allows a pod to access the `.spec.trustBundle` field
                                            of ClusterTrustBundle objects in an auto-updating file.

                                            Alpha, gated by the ClusterTrustBundleProjection feature gate.

                                            ClusterTrustBundle objects can either be selected by name, or by the
                                            combination of signer name and a label selector.

                                            Kubelet performs aggressive normalization of the PEM contents written
                                            into the pod filesystem.  Esoteric PEM features such as inter-block
                                            comments and block headers are stripped.  Certificates are deduplicated.
                                            The ordering of certificates within the file is arbitrary, and Kubelet
                                            may change the order over time.
                                          properties:
                                            labelSelector:
                                              description: |-
                                                Select all ClusterTrustBundles that match this label selector.  Only has
                                                effect if signerName is set.  Mutually-exclusive with name.  If unset,
                                                interpreted as "match nothing".  If set but empty, interpreted as "match
                                                everything".
                                              properties:
                                                matchExpressions:
                                                  description: matchExpressions is
                                                    a list of label selector requirements.
                                                    The requirements are ANDed.
                                                  items:
                                                    description: |-
                                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                                      relates the key and values.
                                                    properties:
                                                      key:
                                                        description: key is the label
                                                          key that the selector applies
                                                          to.
                                                        type: string
                                                      operator:
                                                        description: |-
                                                          operator represents a key's relationship to a set of values.
                                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                                        type: string
                                                      values:
                                                        description: |-
                                                          values is an array of string values. If the operator is In or NotIn,
                                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                          the values array must be empty. This array is replaced during a strategic
                                                          merge patch.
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
                                                matchLabels:
                                                  additionalProperties:
                                                    type: string
                                                  description: |-
                                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                                  type: object
                                              type: object
                                              x-kubernetes-map-type: atomic
                                            name:
                                              description: |-
                                                Select a single ClusterTrustBundle by object name.  Mutually-exclusive
                                                with signerName and labelSelector.
                                              type: string
                                            optional:
                                              description: |-
                                                If true, don't block pod startup if the referenced ClusterTrustBundle(s)
                                                aren't available.  If using name, then the named ClusterTrustBundle is
                                                allowed not to exist.  If using signerName, then the combination of
                                                signerName and labelSelector is allowed to match zero
                                                ClusterTrustBundles.
                                              type: boolean
                                            path:
                                              description: Relative path from the
                                                volume root to write the bundle.
                                              type: string
                                            signerName:
                                              description: |-
                                                Select all ClusterTrustBundles that match this signer name.
                                                Mutually-exclusive with name.  The contents of all selected
                                                ClusterTrustBundles will be unified and deduplicated.
                                              type: string
                                            user:
                                              description: |-
                                                user is Optional: The owner UID of the created file.
                                                If specified, the item-level user field takes precedence over defaultUser.
                                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                        configMap:
                                          description: configMap information about
                                            the configMap data to project
                                          properties:
                                            items:
                                              description: |-
                                                items if unspecified, each key-value pair in the Data field of the referenced
                                                ConfigMap will be projected into the volume as a file whose name is the
                                                key and content is the value. If specified, the listed keys will be
                                                projected into the specified paths, and unlisted keys will not be
                                                present. If a key is specified which is not present in the ConfigMap,
                                                the volume setup will error unless it is marked optional. Paths must be
                                                relative and may not contain the '..' path or start with '..'.
                                              items:
                                                description: Maps a string key to
                                                  a path within a volume.
                                                properties:
                                                  key:
                                                    description: key is the key to
                                                      project.
                                                    type: string
                                                  mode:
                                                    description: |-
                                                      mode is Optional: mode bits used to set permissions on this file.
                                                      Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                                      YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                                      If not specified, the volume defaultMode will be used.
                                                      This might be in conflict with other options that affect the file
                                                      mode, like fsGroup, and the result can be other mode bits set.
                                                    format: int32
                                                    type: integer
                                                  path:
                                                    description: |-
                                                      path is the relative path of the file to map the key to.
                                                      May not be an absolute path.
                                                      May not contain the path element '..'.
                                                      May not start with the string '..'.
                                                    type: string
                                                  user:
                                                    description: |-
                                                      user is Optional: The owner UID of the created file.
                                                      If specified, the item-level user field takes precedence over defaultUser.
                                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                                    format: int64
                                                    type: integer
                                                required:
                                                - key
                                                - path
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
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
                                              description: optional specify whether
                                                the ConfigMap or its keys must be
                                                defined
                                              type: boolean
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        downwardAPI:
                                          description: downwardAPI information about
                                            the downwardAPI data to project
                                          properties:
                                            items:
                                              description: Items is a list of DownwardAPIVolume
                                                file
                                              items:
                                                description: DownwardAPIVolumeFile
                                                  represents information to create
                                                  the file containing the pod field
                                                properties:
                                                  fieldRef:
                                                    description: 'Required: Selects
                                                      a field of the pod: only annotations,
                                                      labels, name, namespace and
                                                      uid are supported.'
                                                    properties:
                                                      apiVersion:
                                                        description: Version of the
                                                          schema the FieldPath is
                                                          written in terms of, defaults
                                                          to "v1".
                                                        type: string
                                                      fieldPath:
                                                        description: Path of the field
                                                          to select in the specified
                                                          API version.
                                                        type: string
                                                    required:
                                                    - fieldPath
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  mode:
                                                    description: |-
                                                      Optional: mode bits used to set permissions on this file, must be an octal value
                                                      between 0000 and 0777 or a decimal value between 0 and 511.
                                                      YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                                      If not specified, the volume defaultMode will be used.
                                                      This might be in conflict with other options that affect the file
                                                      mode, like fsGroup, and the result can be other mode bits set.
                                                    format: int32
                                                    type: integer
                                                  path:
                                                    description: 'Required: Path is  the
                                                      relative path name of the file
                                                      to be created. Must not be absolute
                                                      or contain the ''..'' path.
                                                      Must be utf-8 encoded. The first
                                                      item of the relative path must
                                                      not start with ''..'''
                                                    type: string
                                                  resourceFieldRef:
                                                    description: |-
                                                      Selects a resource of the container: only resources limits and requests
                                                      (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported.
                                                    properties:
                                                      containerName:
                                                        description: 'Container name:
                                                          required for volumes, optional
                                                          for env vars'
                                                        type: string
                                                      divisor:
                                                        anyOf:
                                                        - type: integer
                                                        - type: string
                                                        description: Specifies the
                                                          output format of the exposed
                                                          resources, defaults to "1"
                                                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                                        x-kubernetes-int-or-string: true
                                                      resource:
                                                        description: 'Required: resource
                                                          to select'
                                                        type: string
                                                    required:
                                                    - resource
                                                    type: object
                                                    x-kubernetes-map-type: atomic
                                                  user:
                                                    description: |-
                                                      user is Optional: The owner UID of the created file.
                                                      If specified, the item-level user field takes precedence over defaultUser.
                                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                                    format: int64
                                                    type: integer
                                                required:
                                                - path
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
                                          type: object
                                        podCertificate:
                                          description: |-
                                            Projects an auto-rotating credential bundle (private key and certificate
                                            chain) that the pod can use either as a TLS client or server.

                                            Kubelet generates a private key and uses it to send a
                                            PodCertificateRequest to the named signer.  Once the signer approves the
                                            request and issues a certificate chain, Kubelet writes the key and
                                            certificate chain to the pod filesystem.  The pod does not start until
                                            certificates have been issued for each podCertificate projected volume
                                            source in its spec.

                                            Kubelet will begin trying to rotate the certificate at the time indicated
                                            by the signer using the PodCertificateRequest.Status.BeginRefreshAt
                                            timestamp.

                                            Kubelet can write a single file, indicated by the credentialBundlePath
                                            field, or separate files, indicated by the keyPath and
                                            certificateChainPath fields.

                                            The credential bundle is a single file in PEM format.  The first PEM
                                            entry is the private key (in PKCS#8 format), and the remaining PEM
                                            entries are the certificate chain issued by the signer (typically,
                                            signers will return their certificate chain in leaf-to-root order).

                                            Prefer using the credential bundle format, since your application code
                                            can read it atomically.  If you use keyPath and certificateChainPath,
                                            your application must make two separate file reads. If these coincide
                                            with a certificate rotation, it is possible that the private key and leaf
                                            certificate you read may not correspond to each other.  Your application
                                            will need to check for this condition, and re-read until they are
                                            consistent.

                                            The named signer controls chooses the format of the certificate it
                                            issues; consult the signer implementation's documentation to learn how to
                                            use the certificates it issues.
                                          properties:
                                            certificateChainPath:
                                              description: |-
                                                Write the certificate chain at this path in the projected volume.

                                                Most applications should use credentialBundlePath.  When using keyPath
                                                and certificateChainPath, your application needs to check that the key
                                                and leaf certificate are consistent, because it is possible to read the
                                                files mid-rotation.
                                              type: string
                                            credentialBundlePath:
                                              description: |-
                                                Write the credential bundle at this path in the projected volume.

                                                The credential bundle is a single file that contains multiple PEM blocks.
                                                The first PEM block is a PRIVATE KEY block, containing a PKCS#8 private
                                                key.

                                                The remaining blocks are CERTIFICATE blocks, containing the issued
                                                certificate chain from the signer (leaf and any intermediates).

                                                Using credentialBundlePath lets your Pod's application code make a single
                                                atomic read that retrieves a consistent key and certificate chain.  If you
                                                project them to separate files, your application code will need to
                                                additionally check that the leaf certificate was issued to the key.
                                              type: string
                                            keyPath:
                                              description: |-
                                                Write the key at this path in the projected volume.

                                                Most applications should use credentialBundlePath.  When using keyPath
                                                and certificateChainPath, your application needs to check that the key
                                                and leaf certificate are consistent, because it is possible to read the
                                                files mid-rotation.
                                              type: string
                                            keyType:
                                              description: |-
                                                The type of keypair Kubelet will generate for the pod.

                                                Valid values are "RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384",
                                                "ECDSAP521", and "ED25519".
                                              type: string
                                            maxExpirationSeconds:
                                              description: |-
                                                maxExpirationSeconds is the maximum lifetime permitted for the
                                                certificate.

                                                Kubelet copies this value verbatim into the PodCertificateRequests it
                                                generates for this projection.

                                                If omitted, kube-apiserver will set it to 86400(24 hours). kube-apiserver
                                                will reject values shorter than 3600 (1 hour).  The maximum allowable
                                                value is 7862400 (91 days).

                                                The signer implementation is then free to issue a certificate with any
                                                lifetime *shorter* than MaxExpirationSeconds, but no shorter than 3600
                                                seconds (1 hour).  This constraint is enforced by kube-apiserver.
                                                `kubernetes.io` signers will never issue certificates with a lifetime
                                                longer than 24 hours.
                                              format: int32
                                              type: integer
                                            signerName:
                                              description: Kubelet's generated CSRs
                                                will be addressed to this signer.
                                              type: string
                                            user:
                                              description: |-
                                                user is Optional: The owner UID of the created file.
                                                If specified, the item-level user field takes precedence over defaultUser.
                                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                              format: int64
                                              type: integer
                                            userAnnotations:
                                              additionalProperties:
                                                type: string
                                              description: |-
                                                userAnnotations allow pod authors to pass additional information to
                                                the signer implementation.  Kubernetes does not restrict or validate this
                                                metadata in any way.

                                                These values are copied verbatim into the `spec.unverifiedUserAnnotations` field of
                                                the PodCertificateRequest objects that Kubelet creates.

                                                Entries are subject to the same validation as object metadata annotations,
                                                with the addition that all keys must be domain-prefixed. No restrictions
                                                are placed on values, except an overall size limitation on the entire field.

                                                Signers should document the keys and values they support. Signers should
                                                deny requests that contain keys they do not recognize.
                                              type: object
                                          required:
                                          - keyType
                                          - signerName
                                          type: object
                                        secret:
                                          description: secret information about the
                                            secret data to project
                                          properties:
                                            items:
                                              description: |-
                                                items if unspecified, each key-value pair in the Data field of the referenced
                                                Secret will be projected into the volume as a file whose name is the
                                                key and content is the value. If specified, the listed keys will be
                                                projected into the specified paths, and unlisted keys will not be
                                                present. If a key is specified which is not present in the Secret,
                                                the volume setup will error unless it is marked optional. Paths must be
                                                relative and may not contain the '..' path or start with '..'.
                                              items:
                                                description: Maps a string key to
                                                  a path within a volume.
                                                properties:
                                                  key:
                                                    description: key is the key to
                                                      project.
                                                    type: string
                                                  mode:
                                                    description: |-
                                                      mode is Optional: mode bits used to set permissions on this file.
                                                      Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                                      YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                                      If not specified, the volume defaultMode will be used.
                                                      This might be in conflict with other options that affect the file
                                                      mode, like fsGroup, and the result can be other mode bits set.
                                                    format: int32
                                                    type: integer
                                                  path:
                                                    description: |-
                                                      path is the relative path of the file to map the key to.
                                                      May not be an absolute path.
                                                      May not contain the path element '..'.
                                                      May not start with the string '..'.
                                                    type: string
                                                  user:
                                                    description: |-
                                                      user is Optional: The owner UID of the created file.
                                                      If specified, the item-level user field takes precedence over defaultUser.
                                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                                    format: int64
                                                    type: integer
                                                required:
                                                - key
                                                - path
                                                type: object
                                              type: array
                                              x-kubernetes-list-type: atomic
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
                                              description: optional field specify
                                                whether the Secret or its key must
                                                be defined
                                              type: boolean
                                          type: object
                                          x-kubernetes-map-type: atomic
                                        serviceAccountToken:
                                          description: serviceAccountToken is information
                                            about the serviceAccountToken data to
                                            project
                                          properties:
                                            audience:
                                              description: |-
                                                audience is the intended audience of the token. A recipient of a token
                                                must identify itself with an identifier specified in the audience of the
                                                token, and otherwise should reject the token. The audience defaults to the
                                                identifier of the apiserver.
                                              type: string
                                            expirationSeconds:
                                              description: |-
                                                expirationSeconds is the requested duration of validity of the service
                                                account token. As the token approaches expiration, the kubelet volume
                                                plugin will proactively rotate the service account token. The kubelet will
                                                start trying to rotate the token if the token is older than 80 percent of
                                                its time to live or if the token is older than 24 hours.Defaults to 1 hour
                                                and must be at least 10 minutes.
                                              format: int64
                                              type: integer
                                            path:
                                              description: |-
                                                path is the path relative to the mount point of the file to project the
                                                token into.
                                              type: string
                                            user:
                                              description: |-
                                                user is Optional: The owner UID of the created file.
                                                If specified, the item-level user field takes precedence over defaultUser.
                                                (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                              format: int64
                                              type: integer
                                          required:
                                          - path
                                          type: object
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                type: object
                              scaleIO:
                                description: ScaleIO is a ScaleIO volume.
                                properties:
                                  fsType:
                                    default: xfs
                                    description: |-
                                      fsType is the filesystem type to mount.
                                      Must be a filesystem type supported by the host operating system.
                                      Ex. "ext4", "xfs", "ntfs".
                                      Default is "xfs".
                                    type: string
                                  gateway:
                                    description: gateway is the host address of the
                                      ScaleIO API Gateway.
                                    type: string
                                  protectionDomain:
                                    description: protectionDomain is the name of the
                                      ScaleIO Protection Domain for the configured
                                      storage.
                                    type: string
                                  readOnly:
                                    description: |-
                                      readOnly Defaults to false (read/write). ReadOnly here will force
                                      the ReadOnly setting in VolumeMounts.
                                    type: boolean
                                  secretRef:
                                    description: |-
                                      secretRef references to the secret for ScaleIO user and other
                                      sensitive information. If this is not provided, Login operation will fail.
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
                                  sslEnabled:
                                    description: sslEnabled Flag enable/disable SSL
                                      communication with Gateway, default false
                                    type: boolean
                                  storageMode:
                                    default: ThinProvisioned
                                    description: |-
                                      storageMode indicates whether the storage for a volume should be ThickProvisioned or ThinProvisioned.
                                      Default is ThinProvisioned.
                                    type: string
                                  storagePool:
                                    description: storagePool is the ScaleIO Storage
                                      Pool associated with the protection domain.
                                    type: string
                                  system:
                                    description: system is the name of the storage
                                      system as configured in ScaleIO.
                                    type: string
                                  volumeName:
                                    description: |-
                                      volumeName is the name of a volume already created in the ScaleIO system
                                      that is associated with this volume source.
                                    type: string
                                required:
                                - gateway
                                - secretRef
                                - system
                                type: object
                              secret:
                                description: Secret is the keys of a Secret.
                                properties:
                                  defaultMode:
                                    description: |-
                                      defaultMode is Optional: mode bits used to set permissions on created files by default.
                                      Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                      YAML accepts both octal and decimal values, JSON requires decimal values
                                      for mode bits. Defaults to 0644.
                                      Directories within the path are not affected by this setting.
                                      This might be in conflict with other options that affect the file
                                      mode, like fsGroup, and the result can be other mode bits set.
                                    format: int32
                                    type: integer
                                  defaultUser:
                                    description: |-
                                      defaultUser is Optional: The owner UID of the created files by default.
                                      The defaultUser field is only used as a fallback when the item-level user field is unset.
                                      (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                    format: int64
                                    type: integer
                                  items:
                                    description: |-
                                      items If unspecified, each key-value pair in the Data field of the referenced
                                      Secret will be projected into the volume as a file whose name is the
                                      key and content is the value. If specified, the listed keys will be
                                      projected into the specified paths, and unlisted keys will not be
                                      present. If a key is specified which is not present in the Secret,
                                      the volume setup will error unless it is marked optional. Paths must be
                                      relative and may not contain the '..' path or start with '..'.
                                    items:
                                      description: Maps a string key to a path within
                                        a volume.
                                      properties:
                                        key:
                                          description: key is the key to project.
                                          type: string
                                        mode:
                                          description: |-
                                            mode is Optional: mode bits used to set permissions on this file.
                                            Must be an octal value between 0000 and 0777 or a decimal value between 0 and 511.
                                            YAML accepts both octal and decimal values, JSON requires decimal values for mode bits.
                                            If not specified, the volume defaultMode will be used.
                                            This might be in conflict with other options that affect the file
                                            mode, like fsGroup, and the result can be other mode bits set.
                                          format: int32
                                          type: integer
                                        path:
                                          description: |-
                                            path is the relative path of the file to map the key to.
                                            May not be an absolute path.
                                            May not contain the path element '..'.
                                            May not start with the string '..'.
                                          type: string
                                        user:
                                          description: |-
                                            user is Optional: The owner UID of the created file.
                                            If specified, the item-level user field takes precedence over defaultUser.
                                            (Alpha) This field requires the AtomicWriteVolumeUserFields feature gate to be enabled.
                                          format: int64
                                          type: integer
                                      required:
                                      - key
                                      - path
                                      type: object
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  optional:
                                    description: optional field specify whether the
                                      Secret or its keys must be defined
                                    type: boolean
                                  secretName:
                                    description: |-
                                      secretName is the name of the secret in the pod's namespace to use.
                                      More info: https://kubernetes.io/docs/concepts/storage/volumes#secret
                                    type: string
                                type: object
                              storageos:
                                description: StorageOS is a StorageOS volume.
                                properties:
                                  fsType:
                                    description: |-
                                      fsType is the filesystem type to mount.
                                      Must be a filesystem type supported by the host operating system.
                                      Ex. "ext4", "xfs", "ntfs". Implicitly inferred to be "ext4" if unspecified.
                                    type: string
                                  readOnly:
                                    description: |-
                                      readOnly defaults to false (read/write). ReadOnly here will force
                                      the ReadOnly setting in VolumeMounts.
                                    type: boolean
                                  secretRef:
                                    description: |-
                                      secretRef specifies the secret to use for obtaining the StorageOS API
                                      credentials.  If not specified, default values will be attempted.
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
                                  volumeName:
                                    description: |-
                                      volumeName is the human-readable name of the StorageOS volume.  Volume
                                      names are only unique within a namespace.
                                    type: string
                                  volumeNamespace:
                                    description: |-
                                      volumeNamespace specifies the scope of the volume within StorageOS.  If no
                                      namespace is specified then the Pod's namespace will be used.  This allows the
                                      Kubernetes name scoping to be mirrored within StorageOS for tighter integration.
                                      Set VolumeName to any name to override the default behaviour.
                                      Set to "default" if you are not using namespaces within StorageOS.
                                      Namespaces that do not pre-exist within StorageOS will be created.
                                    type: string
                                type: object
                            required:
                            - name
                            type: object
                          type: array
                      required:
                      - mounts
                      - volumes
                      type: object
                    type: array
                  managementNetwork:
                    default: ctlplane
                    description: ManagementNetwork becomes the variable management_network.
                    type: string
                  networkData:
                    description: NetworkData is cloud-init's network data, for provisioning.
                    properties:
                      name:
                        description: name is unique within a namespace to reference
                          a secret resource.
                        type: string
                      namespace:
                        description: namespace defines the space within which the
                          secret name must be unique.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  networks:
                    description: Networks are those of each host that lists none.
                    items:
                      description: Network is a host's place on a network.
                      properties:
                        defaultRoute:
                          description: DefaultRoute makes the subnet's gateway the
                            host's default.
                          type: boolean
                        fixedIP:
                          description: FixedIP is the address, if it is not left to
                            the NetConfig.
                          type: string
                        name:
                          description: Name of the network.
                          pattern: ^[a-zA-Z0-9][a-zA-Z0-9\-_]*[a-zA-Z0-9]$
                          type: string
                        subnetName:
                          description: SubnetName is the NetConfig's subnet that the
                            address comes from.
                          pattern: ^[a-zA-Z0-9][a-zA-Z0-9\-_]*[a-zA-Z0-9]$
                          type: string
                      required:
                      - name
                      - subnetName
                      type: object
                    type: array
                  userData:
                    description: UserData is cloud-init's user data, for provisioning.
                    properties:
                      name:
                        description: name is unique within a namespace to reference
                          a secret resource.
                        type: string
                      namespace:
                        description: namespace defines the space within which the
                          secret name must be unique.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - ansibleSSHPrivateKeySecret
                type: object
              nodes:
                additionalProperties:
                  description: Node is one host.
                  properties:
                    ansible:
                      description: Ansible gives the variables of the host.
                      properties:
                        ansibleHost:
                          description: AnsibleHost is the address that SSH connects
                            to. Unset, it is the host's name.
                          type: string
                        ansiblePort:
                          description: AnsiblePort is the port that SSH connects to.
                          type: integer
                        ansibleUser:
                          description: AnsibleUser is who logs in. Unset everywhere,
                            it is cloud-admin.
                          type: string
                        ansibleVars:
                          description: AnsibleVars is a map of variables. They win
                            over those of ansibleVarsFrom.
                          x-kubernetes-preserve-unknown-fields: true
                        ansibleVarsFrom:
                          description: AnsibleVarsFrom makes a variable of each key,
                            read as JSON if it is JSON. Later sources win.
                          items:
                            description: DataSource is a ConfigMap or a Secret.
                            properties:
                              configMapRef:
                                description: ConfigMapRef names a ConfigMap.
                                properties:
                                  name:
                                    description: Name of the object.
                                    maxLength: 253
                                    type: string
                                  optional:
                                    description: Optional lets the object be missing.
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                              prefix:
                                description: Prefix goes before each key that becomes
                                  a variable.
                                type: string
                              secretRef:
                                description: SecretRef names a Secret.
                                properties:
                                  name:
                                    description: Name of the object.
                                    maxLength: 253
                                    type: string
                                  optional:
                                    description: Optional lets the object be missing.
                                    type: boolean
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          type: array
                      type: object
                    bmhLabelSelector:
                      additionalProperties:
                        type: string
                      description: BMHLabelSelector narrows the BareMetalHosts that
                        may become this host.
                      type: object
                    ctlplaneInterface:
                      description: CtlplaneInterface replaces that of baremetalSetTemplate.
                      type: string
                    hostName:
                      description: HostName is the host's name, with or without a
                        domain. Unset, it is the key in nodes.
                      type: string
                    managementNetwork:
                      description: ManagementNetwork becomes the variable management_network.
                      type: string
                    networkData:
                      description: NetworkData replaces that of the template.
                      properties:
                        name:
                          description: name is unique within a namespace to reference
                            a secret resource.
                          type: string
                        namespace:
                          description: namespace defines the space within which the
                            secret name must be unique.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                    networks:
                      description: Networks replace those of the template.
                      items:
                        description: Network is a host's place on a network.
                        properties:
                          defaultRoute:
                            description: DefaultRoute makes the subnet's gateway the
                              host's default.
                            type: boolean
                          fixedIP:
                            description: FixedIP is the address, if it is not left
                              to the NetConfig.
                            type: string
                          name:
                            description: Name of the network.
                            pattern: ^[a-zA-Z0-9][a-zA-Z0-9\-_]*[a-zA-Z0-9]$
                            type: string
                          subnetName:
                            description: SubnetName is the NetConfig's subnet that
                              the address comes from.
                            pattern: ^[a-zA-Z0-9][a-zA-Z0-9\-_]*[a-zA-Z0-9]$
                            type: string
                        required:
                        - name
                        - subnetName
                        type: object
                      type: array
                    userData:
                      description: UserData replaces that of the template.
                      properties:
                        name:
                          description: name is unique within a namespace to reference
                            a secret resource.
                          type: string
                        namespace:
                          description: namespace defines the space within which the
                            secret name must be unique.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
                description: Nodes are the hosts. What one sets wins over the template.
                type: object
              preProvisioned:
                description: PreProvisioned says that the hosts have an operating
                  system already.
                type: boolean
              secretMaxSize:
                default: 1048576
                description: SecretMaxSize is how many bytes of certificates are packed
                  into one Secret.
                type: integer
              services:
                default:
                - redhat
                - download-cache
                - bootstrap
                - configure-network
                - validate-network
                - install-os
                - configure-os
                - ssh-known-hosts
                - run-os
                - reboot-os
                - install-certs
                - ovn
                - neutron-metadata
                - libvirt
                - nova
                - telemetry
                description: Services are run in this order.
                items:
                  type: string
                type: array
              tags:
                description: Tags become the variable nodeset_tags.
                items:
                  type: string
                type: array
              tlsEnabled:
                default: true
                description: TLSEnabled has the services' certificates issued.
                type: boolean
            required:
            - nodeTemplate
            - nodes
            type: object
          status:
            description: Status says whether the hosts can be deployed, and whether
              they have been.
            properties:
              allHostnames:
                additionalProperties:
                  additionalProperties:
                    type: string
                  type: object
                description: AllHostnames has each host's name on each network.
                type: object
              allIPs:
                additionalProperties:
                  additionalProperties:
                    type: string
                  type: object
                description: AllIPs has each host's address on each network.
                type: object
              bmhRefHash:
                description: BMHRefHash identifies the BareMetalHosts in use.
                type: string
              conditions:
                description: Conditions has Ready first.
                items:
                  description: Condition is one observation of an object.
                  properties:
                    lastTransitionTime:
                      description: LastTransitionTime is when the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Message is the cause for people.
                      type: string
                    reason:
                      description: Reason is the cause in one word.
                      type: string
                    severity:
                      description: Severity is Info, Warning or Error while the status
                        is False.
                      type: string
                    status:
                      description: Status is True, False or Unknown.
                      type: string
                    type:
                      description: Type says what is observed.
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              configHash:
                description: ConfigHash identifies the spec.
                type: string
              configMapHashes:
                additionalProperties:
                  type: string
                description: ConfigMapHashes identifies the contents of each ConfigMap
                  that was used.
                type: object
              containerImages:
                additionalProperties:
                  type: string
                description: ContainerImages has the image for each of the services'
                  containerImageFields.
                type: object
              ctlplaneSearchDomain:
                description: CtlplaneSearchDomain is the search domain of the runner's
                  pods.
                type: string
              deployedBmhHash:
                description: DeployedBMHHash is the bmhRefHash of that time.
                type: string
              deployedConfigHash:
                description: DeployedConfigHash is the last configHash that reached
                  every host.
                type: string
              deployedTime:
                description: DeployedTime is when it reached the last host.
                format: date-time
                type: string
              deployedVersion:
                description: DeployedVersion is the OpenStackVersion's targetVersion.
                type: string
              deploymentStatuses:
                additionalProperties:
                  description: Conditions has Ready first, and the rest in alphabetical
                    order.
                  items:
                    description: Condition is one observation of an object.
                    properties:
                      lastTransitionTime:
                        description: LastTransitionTime is when the status last changed.
                        format: date-time
                        type: string
                      message:
                        description: Message is the cause for people.
                        type: string
                      reason:
                        description: Reason is the cause in one word.
                        type: string
                      severity:
                        description: Severity is Info, Warning or Error while the
                          status is False.
                        type: string
                      status:
                        description: Status is True, False or Unknown.
                        type: string
                      type:
                        description: Type says what is observed.
                        type: string
                    required:
                    - lastTransitionTime
                    - status
                    - type
                    type: object
                  type: array
                description: DeploymentStatuses has each Deployment's conditions for
                  this NodeSet.
                type: object
              dnsClusterAddresses:
                description: DNSClusterAddresses are the name servers of the runner's
                  pods.
                items:
                  type: string
                type: array
              inventoryInputs:
                description: InventoryInputs is a hash of what the inventory was made
                  from. No run starts on an outdated one.
                type: string
              inventorySecretName:
                description: InventorySecretName is the Secret with the inventory.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that the rest of
                  the status answers.
                format: int64
                type: integer
              secretHashes:
                additionalProperties:
                  type: string
                description: SecretHashes identifies the contents of each Secret that
                  was used.
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
