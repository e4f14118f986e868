---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ovnchassis.vpc.dpu.nvidia.com
spec:
  group: vpc.dpu.nvidia.com
  names:
    kind: OVNChassis
    listKind: OVNChassisList
    plural: ovnchassis
    singular: ovnchassis
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.vpc
      name: VPC
      type: string
    - jsonPath: .spec.tunnel.address
      name: Tunnel
      type: string
    - jsonPath: .spec.gateway.address
      name: Gateway
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          OVNChassis is one DPU node's part in its VPC, and the record of its addresses. It is pitcrew's
          own kind: the manager writes it in the DPU cluster, under the Node's name, and the node reports in it.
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
            description: OVNChassisSpec is all that a node needs to know.
            properties:
              credentials:
                description: Credentials are what it logs in with, if the database
                  has TLS.
                properties:
                  digest:
                    description: Digest changes with the certificates.
                    type: string
                  namespace:
                    description: Namespace has the Secret.
                    type: string
                required:
                - digest
                - namespace
                type: object
              gateway:
                description: Gateway is the node's address towards the outside.
                properties:
                  address:
                    description: Address has the length of its subnet's prefix, as
                      in 192.0.2.6/24.
                    type: string
                  network:
                    description: Network is the whole pool, if the other nodes are
                      behind the router.
                    type: string
                  router:
                    description: Router is the subnet's gateway.
                    type: string
                required:
                - address
                type: object
              mtu:
                description: MTU is that of the network that carries the tunnels.
                format: int32
                type: integer
              owner:
                description: Owner marks the chassis in the southbound database as
                  that of the VPC's class.
                type: string
              ports:
                description: Ports are the node's interfaces in the VPC's networks.
                items:
                  description: ChassisPort is one interface. It has one of pf, vf
                    and service.
                  properties:
                    address:
                      description: Address is what DHCP offers it.
                      type: string
                    anyMAC:
                      description: AnyMAC turns port security off.
                      type: boolean
                    interface:
                      description: Interface is a ServiceInterface as namespace/name,
                        or the name of an entry.
                      type: string
                    name:
                      description: Name is that of the logical port in OVN.
                      maxLength: 63
                      type: string
                    network:
                      description: Network names the DPUVirtualNetwork, in the VPC's
                        namespace.
                      type: string
                    pf:
                      description: PF is a physical function of the host.
                      properties:
                        nicSelector:
                          description: NICSelector picks the card. Without it, the
                            DPU itself.
                          properties:
                            controllerNumber:
                              description: |-
                                ControllerNumber is the host that owns the function: 0 is the DPU's own
                                cores, and hosts count from 1. Without it, 1.
                              format: int32
                              maximum: 255
                              minimum: 0
                              type: integer
                            pci:
                              description: PCI is the card's address, for type pci.
                              properties:
                                address:
                                  description: Address is that of one of the card's
                                    functions, in lower case, such as 0000:03:00.0.
                                  pattern: ^[0-9a-f]{4}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$
                                  type: string
                              required:
                              - address
                              type: object
                            type:
                              description: Type is dpu for the DPU itself, or pci
                                for the card at an address.
                              enum:
                              - dpu
                              - pci
                              type: string
                          required:
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: type pci requires the field pci
                            rule: self.type != 'pci' || has(self.pci)
                        pfID:
                          description: PFID is the physical function's index.
                          format: int32
                          maximum: 255
                          minimum: 0
                          type: integer
                        virtualNetwork:
                          description: VirtualNetwork names a DPUVirtualNetwork, in
                            this namespace, for the interface to join.
                          type: string
                      required:
                      - pfID
                      type: object
                    service:
                      description: Service is an interface of a pod in the VPC's namespace.
                      properties:
                        interfaceName:
                          description: InterfaceName is the interface's name inside
                            the pod.
                          maxLength: 15
                          minLength: 1
                          type: string
                        network:
                          description: Network names a NetworkAttachmentDefinition,
                            as "name" in this namespace or as "namespace/name".
                          type: string
                        serviceID:
                          description: ServiceID is the ID on the service's pods.
                          type: string
                        virtualNetwork:
                          description: VirtualNetwork names a DPUVirtualNetwork, in
                            this namespace, for the interface to join.
                          type: string
                      required:
                      - interfaceName
                      - network
                      - serviceID
                      type: object
                    vf:
                      description: VF is a virtual function of the host.
                      properties:
                        nicSelector:
                          description: NICSelector picks the card. Without it, the
                            DPU itself.
                          properties:
                            controllerNumber:
                              description: |-
                                ControllerNumber is the host that owns the function: 0 is the DPU's own
                                cores, and hosts count from 1. Without it, 1.
                              format: int32
                              maximum: 255
                              minimum: 0
                              type: integer
                            pci:
                              description: PCI is the card's address, for type pci.
                              properties:
                                address:
                                  description: Address is that of one of the card's
                                    functions, in lower case, such as 0000:03:00.0.
                                  pattern: ^[0-9a-f]{4}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$
                                  type: string
                              required:
                              - address
                              type: object
                            type:
                              description: Type is dpu for the DPU itself, or pci
                                for the card at an address.
                              enum:
                              - dpu
                              - pci
                              type: string
                          required:
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: type pci requires the field pci
                            rule: self.type != 'pci' || has(self.pci)
                        parentInterfaceRef:
                          description: ParentInterfaceRef names the interface that
                            the function belongs to.
                          type: string
                        pfID:
                          description: PFID is the index of its physical function.
                          format: int32
                          maximum: 255
                          minimum: 0
                          type: integer
                        vfID:
                          description: VFID is the virtual function's index.
                          format: int32
                          maximum: 255
                          minimum: 0
                          type: integer
                        virtualNetwork:
                          description: VirtualNetwork names a DPUVirtualNetwork, in
                            this namespace, for the interface to join.
                          type: string
                      required:
                      - pfID
                      - vfID
                      type: object
                  required:
                  - interface
                  - name
                  - network
                  type: object
                maxItems: 1024
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              southbound:
                description: Southbound is where ovn-controller finds that database.
                type: string
              transitAddress:
                description: TransitAddress links the node's gateway to the VPC's
                  router.
                type: string
              tunnel:
                description: Tunnel is the node's end of the tunnels. It is absent
                  until the pool has an address for the node.
                properties:
                  address:
                    description: Address has the length of its subnet's prefix, as
                      in 192.0.2.6/24.
                    type: string
                  network:
                    description: Network is the whole pool, if the other nodes are
                      behind the router.
                    type: string
                  router:
                    description: Router is the subnet's gateway.
                    type: string
                required:
                - address
                type: object
              vpc:
                description: VPC is the DPUVPC that has the node, as namespace/name.
                type: string
            required:
            - mtu
            - owner
            - southbound
            - vpc
            type: object
          status:
            description: OVNChassisStatus is what the node reports.
            properties:
              conditions:
                description: Conditions has Ready, which says that the switch is set
                  up as a chassis, or has been cleaned.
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
              ports:
                description: Ports has each port of the spec, and any other that may
                  still be on the switch.
                items:
                  description: ChassisPortStatus is the state of one port on the node.
                  properties:
                    device:
                      description: Device is the port on br-int. A service has none
                        without its pod.
                      type: string
                    mac:
                      description: MAC is the Ethernet address of the host's function
                        or the pod's interface.
                      pattern: ^([0-9a-f]{2}:){5}[0-9a-f]{2}$
                      type: string
                    name:
                      description: Name is that of the logical port.
                      type: string
                    problem:
                      description: Problem says why the port is not as it should be.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
