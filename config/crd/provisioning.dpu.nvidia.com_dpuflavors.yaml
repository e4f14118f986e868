---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpuflavors.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: DPUFlavor
    listKind: DPUFlavorList
    plural: dpuflavors
    singular: dpuflavor
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DPUFlavor is the configuration that is installed with an image. Its spec is
          immutable: to change a fleet, create another flavor and point the DPUSet at it.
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
            default: {}
            description: DPUFlavorSpec configures a card's firmware and operating
              system.
            properties:
              bfcfgParameters:
                description: BFCfgParameters are KEY=VALUE settings for the installer's
                  bf.cfg.
                items:
                  type: string
                type: array
              configFiles:
                description: ConfigFiles are written to the card's file system.
                items:
                  description: ConfigFile is a file on the card.
                  properties:
                    contentFrom:
                      description: ContentFrom points to the content of an agent-applied
                        file.
                      properties:
                        configMapKeyRef:
                          description: ConfigMapKeyRef is an entry of a ConfigMap
                            beside the DPU.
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
                      type: object
                    operation:
                      description: Operation is override to replace the file, as when
                        it is absent, or append to add to it.
                      enum:
                      - override
                      - append
                      type: string
                    path:
                      description: Path is the file's absolute path.
                      type: string
                    permissions:
                      description: Permissions is the file's mode in octal, such as
                        "0644".
                      type: string
                    raw:
                      description: Raw is the content of a cloud-init file. It may
                        be empty.
                      type: string
                    type:
                      default: cloud-init
                      description: |-
                        Type is cloud-init for a file written from raw at the first boot, or
                        agent-applied for one that the agent writes from contentFrom.
                      enum:
                      - cloud-init
                      - agent-applied
                      type: string
                  required:
                  - path
                  type: object
                  x-kubernetes-validations:
                  - message: a cloud-init file needs raw and cannot have contentFrom
                    rule: self.type != 'cloud-init' || (has(self.raw) && !has(self.contentFrom))
                  - message: an agent-applied file needs contentFrom and cannot have
                      raw
                    rule: self.type != 'agent-applied' || (has(self.contentFrom) &&
                      !has(self.raw))
                maxItems: 1024
                type: array
              containerdConfig:
                description: ContainerdConfig configures the container runtime.
                properties:
                  registryEndpoint:
                    description: RegistryEndpoint is a mirror of nvcr.io to pull images
                      from.
                    type: string
                type: object
              dpuMode:
                description: |-
                  DpuMode is superseded by the DPFOperatorConfig's deploymentMode. A flavor that says
                  zero-trust is refused in host-trusted mode, and one that says nic is always refused.
                enum:
                - dpu
                - zero-trust
                - nic
                type: string
              dpuResources:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: DPUResources is the least that a card must have to get
                  this flavor.
                type: object
              ewNicConfigurations:
                description: EWNICConfigurations configure the host's east-west NICs.
                  The first entry is applied to all of them.
                items:
                  description: NicConfiguration configures east-west NICs.
                  properties:
                    force:
                      default: false
                      description: Force applies settings that mlxconfig would refuse
                        for their dependencies.
                      type: boolean
                    linkType:
                      description: LinkType is the protocol on the wire. A network
                        bay sets its own.
                      enum:
                      - Ethernet
                      - Infiniband
                      type: string
                    networkBay:
                      description: NetworkBay configures a ConnectX-9 network bay.
                      properties:
                        conf:
                          description: Conf names the system configuration for the
                            bay's chips.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    numVfs:
                      description: NumVFs is how many virtual functions each NIC gets.
                      format: int32
                      type: integer
                    rawNvConfig:
                      description: RawNVConfig holds firmware settings that win over
                        all computed ones.
                      items:
                        description: NvConfigParam is one firmware setting.
                        properties:
                          name:
                            description: Name names the setting.
                            type: string
                          value:
                            description: Value is what it is set to.
                            type: string
                        required:
                        - name
                        - value
                        type: object
                      type: array
                    spectrumXOptimized:
                      description: SpectrumXOptimized tunes the NICs for a Spectrum-X
                        fabric.
                      properties:
                        enabled:
                          description: Enabled turns the tuning on.
                          type: boolean
                        multiplaneMode:
                          description: MultiplaneMode says how traffic is spread over
                            the planes.
                          type: string
                        numberOfPlanes:
                          description: NumberOfPlanes is how many planes the fabric
                            has.
                          format: int32
                          type: integer
                        overlay:
                          description: Overlay is the kind of overlay network in use.
                          type: string
                        version:
                          description: Version is the reference architecture to follow.
                          type: string
                      required:
                      - enabled
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - numVfs
                  type: object
                  x-kubernetes-validations:
                  - message: exactly one of linkType and networkBay must be set
                    rule: has(self.linkType) != has(self.networkBay)
                  - message: spectrumXOptimized needs Ethernet and one VF
                    rule: '!has(self.spectrumXOptimized) || !self.spectrumXOptimized.enabled
                      || (self.numVfs == 1 && (!has(self.linkType) || self.linkType
                      == ''Ethernet''))'
                maxItems: 16
                type: array
              grub:
                description: Grub configures the boot loader.
                properties:
                  kernelParameters:
                    description: KernelParameters go on the kernel's command line.
                    items:
                      type: string
                    type: array
                type: object
              hostNetworkInterfaceConfigs:
                description: HostNetworkInterfaceConfigs configure the host's side
                  of each port.
                items:
                  description: NetworkInterfaceConfig configures the host's side of
                    one port.
                  properties:
                    dhcp:
                      description: DHCP has the interface ask for an address.
                      type: boolean
                    mtu:
                      description: MTU is the largest packet that the interface carries.
                      format: int32
                      maximum: 9216
                      minimum: 1280
                      type: integer
                    nvconfig:
                      description: NVConfig holds further firmware settings for the
                        port.
                      properties:
                        device:
                          description: Device is p0 or p1, in either case, or * for
                            all ports. Without it, all ports.
                          enum:
                          - '*'
                          - p0
                          - p1
                          - P0
                          - P1
                          type: string
                        parameters:
                          description: Parameters are settings of the form KEY=VALUE,
                            as mlxconfig takes them.
                          items:
                            maxLength: 200
                            pattern: ^[^=\s]+=[^\s]*$
                            type: string
                          maxItems: 32
                          minItems: 1
                          type: array
                      type: object
                    portNumber:
                      description: PortNumber is the port, 0 or 1.
                      format: int32
                      maximum: 1
                      minimum: 0
                      type: integer
                  required:
                  - portNumber
                  type: object
                type: array
              hostOSInit:
                description: HostOSInit says when a host that nvconfig holds back
                  may boot.
                properties:
                  releaseAfter:
                    description: ReleaseAfter is what to wait for. Without it, the
                      critical pods.
                    maxProperties: 1
                    minProperties: 1
                    properties:
                      dpuServiceCriticalPodsReady:
                        description: DPUServiceCriticalPodsReady waits only for the
                          pods of critical services.
                        type: object
                      operationalReady:
                        description: OperationalReady waits until everything on the
                          DPU is ready.
                        type: object
                    type: object
                type: object
              nvconfig:
                description: 'NVConfig holds firmware settings: one entry for all
                  ports, or one for each port.'
                items:
                  description: NVConfig holds firmware settings for one port or for
                    all.
                  properties:
                    device:
                      description: Device is p0 or p1, in either case, or * for all
                        ports. Without it, all ports.
                      enum:
                      - '*'
                      - p0
                      - p1
                      - P0
                      - P1
                      type: string
                    parameters:
                      description: Parameters are settings of the form KEY=VALUE,
                        as mlxconfig takes them.
                      items:
                        maxLength: 200
                        pattern: ^[^=\s]+=[^\s]*$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                  type: object
                maxItems: 3
                type: array
                x-kubernetes-validations:
                - message: an entry for all devices must be the only entry
                  rule: self.size() <= 1 || self.all(c, has(c.device) && c.device
                    != '*')
                - message: each device may appear only once, ignoring case
                  rule: self.filter(c, has(c.device) && c.device in ['p0', 'P0']).size()
                    <= 1 && self.filter(c, has(c.device) && c.device in ['p1', 'P1']).size()
                    <= 1
              ovs:
                description: OVS configures Open vSwitch.
                properties:
                  rawConfigScript:
                    description: RawConfigScript is a shell script that sets the switch
                      up.
                    type: string
                type: object
              packages:
                description: Packages must be installed on the card.
                items:
                  description: PackageSpec is a package that a card must have.
                  properties:
                    name:
                      description: Name is its name in the package manager.
                      maxLength: 253
                      minLength: 1
                      type: string
                    repoFileRef:
                      description: RepoFileRef names the one repository file on the
                        card that may supply the package.
                      type: string
                    version:
                      description: Version limits the versions that will do.
                      properties:
                        matchPolicy:
                          default: AtLeast
                          description: MatchPolicy says whether later versions will
                            do too.
                          enum:
                          - Exact
                          - AtLeast
                          type: string
                        value:
                          description: Value is a version.
                          minLength: 1
                          type: string
                      required:
                      - value
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
              scalableFunctions:
                description: ScalableFunctions are created on the card by the agent.
                properties:
                  dma:
                    description: DMA reaches the host's memory over the second link
                      of a socket-direct BlueField-4.
                    properties:
                      enabled:
                        description: Enabled has the function created.
                        type: boolean
                      macAddress:
                        description: MACAddress is its hardware address. Without it
                          one is derived.
                        pattern: ^([0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}$
                        type: string
                      sfNum:
                        description: SFNum is its number. Without it, 8000.
                        format: int32
                        minimum: 1
                        type: integer
                    required:
                    - enabled
                    type: object
                type: object
              sysctl:
                description: Sysctl configures the running kernel.
                properties:
                  parameters:
                    description: Parameters are settings of the form key=value.
                    items:
                      type: string
                    type: array
                type: object
              systemReservedResources:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: SystemReservedResources is the part of dpuResources that
                  services may not use.
                type: object
              systemdServices:
                description: SystemdServices are started or enabled on the card.
                items:
                  description: SystemdServiceSpec is a service on the card.
                  properties:
                    name:
                      description: Name names the unit.
                      maxLength: 253
                      minLength: 1
                      type: string
                    operation:
                      description: Operation says whether it runs now, at each boot,
                        or both.
                      enum:
                      - Start
                      - Enable
                      - EnableAndStart
                      type: string
                  required:
                  - name
                  - operation
                  type: object
                maxItems: 64
                type: array
            type: object
            x-kubernetes-validations:
            - message: spec is immutable
              rule: self == oldSelf
            - message: systemReservedResources needs dpuResources
              rule: '!has(self.systemReservedResources) || has(self.dpuResources)'
        type: object
    served: true
    storage: true
