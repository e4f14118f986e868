---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpudeployments.svc.dpu.nvidia.com
spec:
  group: svc.dpu.nvidia.com
  names:
    kind: DPUDeployment
    listKind: DPUDeploymentList
    plural: dpudeployments
    singular: dpudeployment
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
          DPUDeployment installs a fleet of DPUs, runs services on them and wires
          those services together.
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
            description: DPUDeploymentSpec names the DPUs, their services and the
              chain between them.
            properties:
              dpus:
                description: DPUs says which cards to install, and with what.
                properties:
                  astraEnabled:
                    description: AstraEnabled has each card configure its host's east-west
                      NICs.
                    type: boolean
                  bfb:
                    description: BFB names the image to install.
                    minLength: 1
                    type: string
                  blueFieldSoftware:
                    description: BlueFieldSoftware names the software for a BlueField-4,
                      in place of a BFB.
                    minLength: 1
                    type: string
                  dpuSetStrategy:
                    description: DPUSetStrategy says how DPUs are replaced after the
                      image or flavor changes.
                    properties:
                      rollingUpdate:
                        description: RollingUpdate sets the pace of a rolling update.
                        properties:
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              MaxUnavailable is how many of the set's DPUs may be out of service at once:
                              a count, or a percentage that is rounded up. Without it, one.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: maxUnavailable must be a positive integer or
                                a percentage from 1% to 100%
                              rule: 'type(self) == int ? self >= 1 && self <= 2147483647
                                : self.matches(''^(100|[1-9][0-9]?)%$'')'
                        type: object
                      type:
                        description: Type is RollingUpdate to replace them a few at
                          a time, or OnDelete to leave that to you.
                        enum:
                        - OnDelete
                        - RollingUpdate
                        type: string
                    required:
                    - type
                    type: object
                  dpuSets:
                    description: DPUSets select the cards. Each entry becomes one
                      DPUSet.
                    items:
                      description: DPUSet selects some of a deployment's cards.
                      properties:
                        dpuAnnotations:
                          additionalProperties:
                            type: string
                          description: DPUAnnotations are put on each DPU.
                          maxProperties: 50
                          type: object
                          x-kubernetes-validations:
                          - message: keys under dpu.nvidia.com are reserved, except
                              those under noderesources.dpu.nvidia.com
                            rule: self.all(key, key.startsWith('noderesources.dpu.nvidia.com')
                              || (!key.contains('dpu.nvidia.com/') && !key.endsWith('dpu.nvidia.com')))
                        dpuClusterSelector:
                          additionalProperties:
                            type: string
                          description: DPUClusterSelector holds labels that a DPUCluster
                            must have for these DPUs to join it.
                          type: object
                        dpuDeviceSelector:
                          description: DPUDeviceSelector picks cards in those hosts
                            by label. Without it every card is picked.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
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
                        dpuNodeSelector:
                          description: DPUNodeSelector picks hosts by label. Without
                            it every host in the namespace is picked.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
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
                        dpuSelector:
                          additionalProperties:
                            type: string
                          description: DPUSelector is the older form of dpuDeviceSelector.matchLabels.
                          type: object
                        nameSuffix:
                          description: NameSuffix follows the deployment's name and
                            a hyphen in the DPUSet's name.
                          maxLength: 24
                          minLength: 1
                          type: string
                        nodeSelector:
                          description: NodeSelector is the older name of dpuNodeSelector.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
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
                      required:
                      - nameSuffix
                      type: object
                      x-kubernetes-validations:
                      - message: nodeSelector and dpuNodeSelector exclude each other
                        rule: '!(has(self.nodeSelector) && has(self.dpuNodeSelector))'
                      - message: dpuSelector and dpuDeviceSelector exclude each other
                        rule: '!(has(self.dpuSelector) && has(self.dpuDeviceSelector))'
                    maxItems: 50
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: each nameSuffix must be unique
                      rule: self.all(a, self.exists_one(b, a.nameSuffix == b.nameSuffix))
                  flavor:
                    description: Flavor names the DPUFlavor to install with the image.
                    minLength: 1
                    type: string
                  flavorTemplate:
                    description: FlavorTemplate names a template from which each card
                      gets a flavor of its own.
                    minLength: 1
                    type: string
                  nodeEffect:
                    description: NodeEffect prepares each host before its card is
                      disturbed.
                    properties:
                      customAction:
                        description: |-
                          CustomAction names a ConfigMap with a Pod manifest. The work begins once
                          that pod has succeeded. Its containers find the host in DPUNODE_NAME.
                        type: string
                      customLabel:
                        additionalProperties:
                          type: string
                        description: CustomLabel holds labels that are put on the
                          host's Node while the work lasts.
                        type: object
                      drain:
                        description: Drain cordons the host's Node and evicts its
                          pods.
                        type: boolean
                      force:
                        default: false
                        description: |-
                          Force starts at once, past the limit on unavailable hosts and without
                          waiting for the host's other DPUs.
                        type: boolean
                      hold:
                        description: |-
                          Hold waits for someone else to prepare the host, and to say so by removing
                          the DPUNodeMaintenance's wait-for-external-nodeeffect annotation or setting it to "false".
                        type: boolean
                      noEffect:
                        description: NoEffect leaves the host's workloads alone.
                        type: boolean
                      taint:
                        description: Taint is put on the host's Node while the work
                          lasts.
                        properties:
                          effect:
                            description: |-
                              Required. The effect of the taint on pods
                              that do not tolerate the taint.
                              Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                            type: string
                          key:
                            description: Required. The taint key to be applied to
                              a node.
                            type: string
                          timeAdded:
                            description: TimeAdded represents the time at which the
                              taint was added.
                            format: date-time
                            type: string
                          value:
                            description: The taint value corresponding to the taint
                              key.
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: exactly one of taint, noEffect, customLabel, drain,
                        customAction and hold must be set
                      rule: '(has(self.taint) ? 1 : 0) + (has(self.noEffect) && self.noEffect
                        ? 1 : 0) + (has(self.customLabel) && self.customLabel.size()
                        > 0 ? 1 : 0) + (has(self.drain) && self.drain ? 1 : 0) + (has(self.customAction)
                        && self.customAction.size() > 0 ? 1 : 0) + (has(self.hold)
                        && self.hold ? 1 : 0) == 1'
                  secureBoot:
                    description: SecureBoot is the state of UEFI Secure Boot that
                      each card must have.
                    type: boolean
                required:
                - dpuSetStrategy
                - nodeEffect
                type: object
                x-kubernetes-validations:
                - message: exactly one of bfb and blueFieldSoftware must be set
                  rule: has(self.bfb) != has(self.blueFieldSoftware)
                - message: exactly one of flavor and flavorTemplate must be set
                  rule: has(self.flavor) != has(self.flavorTemplate)
              revisionHistoryLimit:
                default: 10
                description: RevisionHistoryLimit caps how many revisions of a service
                  or chain exist at once.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              serviceChains:
                description: ServiceChains wires the services to each other and to
                  the DPU's ports.
                properties:
                  switches:
                    description: Switches are the groups of ports that are connected
                      to each other.
                    items:
                      description: DPUDeploymentSwitch connects some ports to each
                        other.
                      properties:
                        ports:
                          description: Ports are the ports to connect.
                          items:
                            description: DPUDeploymentPort is one port of a deployment's
                              switch.
                            properties:
                              service:
                                description: Service is an interface of one of the
                                  deployment's services.
                                properties:
                                  interface:
                                    description: InterfaceName is one of the interfaces
                                      that the service's configuration lists.
                                    maxLength: 15
                                    minLength: 1
                                    type: string
                                  ipam:
                                    description: IPAM gives the interface an address.
                                    properties:
                                      defaultGateway:
                                        description: DefaultGateway gives the interface
                                          the gateway's own address.
                                        type: boolean
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: MatchLabels finds the pool, by
                                          the labels in a DPUServiceIPAM's spec.metadata.
                                        maxProperties: 50
                                        minProperties: 1
                                        type: object
                                      setDefaultRoute:
                                        description: SetDefaultRoute asks for a default
                                          route through the interface.
                                        type: boolean
                                    required:
                                    - matchLabels
                                    type: object
                                  name:
                                    description: Name is the service's key in spec.services.
                                    maxLength: 28
                                    minLength: 1
                                    type: string
                                required:
                                - interface
                                - name
                                type: object
                              serviceInterface:
                                description: ServiceInterface is any other interface,
                                  found by its labels.
                                properties:
                                  ipam:
                                    description: IPAM gives an address to an interface
                                      of type service.
                                    properties:
                                      defaultGateway:
                                        description: DefaultGateway gives the interface
                                          the gateway's own address.
                                        type: boolean
                                      matchLabels:
                                        additionalProperties:
                                          type: string
                                        description: MatchLabels finds the pool, by
                                          the labels in a DPUServiceIPAM's spec.metadata.
                                        maxProperties: 50
                                        minProperties: 1
                                        type: object
                                      setDefaultRoute:
                                        description: SetDefaultRoute asks for a default
                                          route through the interface.
                                        type: boolean
                                    required:
                                    - matchLabels
                                    type: object
                                  matchLabels:
                                    additionalProperties:
                                      type: string
                                    description: MatchLabels must match exactly one
                                      interface of this namespace on the node.
                                    maxProperties: 50
                                    minProperties: 1
                                    type: object
                                required:
                                - matchLabels
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: exactly one of service and serviceInterface
                                must be set
                              rule: has(self.service) != has(self.serviceInterface)
                          maxItems: 50
                          minItems: 1
                          type: array
                        serviceMTU:
                          default: 1500
                          description: ServiceMTU is the MTU of the service interfaces
                            among the ports.
                          format: int32
                          maximum: 9216
                          minimum: 1280
                          type: integer
                      required:
                      - ports
                      type: object
                    maxItems: 50
                    minItems: 1
                    type: array
                  upgradePolicy:
                    default: {}
                    description: UpgradePolicy says whether a change of the chain
                      disturbs the hosts.
                    properties:
                      applyNodeEffect:
                        default: true
                        description: |-
                          ApplyNodeEffect, when true, makes a change a new revision, to which each host
                          moves under its node effect. When false, the change is made in place.
                        type: boolean
                    type: object
                required:
                - switches
                type: object
              services:
                additionalProperties:
                  description: DPUDeploymentServiceConfiguration names the two objects
                    that make one service.
                  properties:
                    dependsOn:
                      description: |-
                        DependsOn lists services that must exist before this one is created.
                        With it, the configuration's values are rendered as a Go template.
                      items:
                        description: LocalObjectDependency points to another service
                          of the same deployment.
                        properties:
                          name:
                            description: Name is the service's key in spec.services.
                            type: string
                        required:
                        - name
                        type: object
                      minItems: 1
                      type: array
                    serviceConfiguration:
                      description: ServiceConfiguration names a DPUServiceConfiguration
                        in this namespace.
                      type: string
                    serviceTemplate:
                      description: ServiceTemplate names a DPUServiceTemplate in this
                        namespace.
                      type: string
                  required:
                  - serviceConfiguration
                  - serviceTemplate
                  type: object
                description: |-
                  Services are the services to run. A key must equal the deploymentServiceName
                  of the template and of the configuration that its value names.
                maxProperties: 50
                minProperties: 1
                type: object
                x-kubernetes-validations:
                - message: a service's key must be at most 28 characters
                  rule: self.all(key, key.size() <= 28)
            required:
            - dpus
            - services
            type: object
          status:
            description: DPUDeploymentStatus sums up everything that a deployment
              generates.
            properties:
              conditions:
                description: Conditions say how far the deployment has come, and what
                  it waits for.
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
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must be at most 20 characters
          rule: self.metadata.name.size() <= 20
    served: true
    storage: true
    subresources:
      status: {}
