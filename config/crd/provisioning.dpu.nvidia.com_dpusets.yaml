---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpusets.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: DPUSet
    listKind: DPUSetList
    plural: dpusets
    singular: dpuset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DPUSet keeps one DPU, made from a template, on each card that
          it selects.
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
            description: DPUSetSpec says which cards to install, with what and how
              fast.
            properties:
              dpuDeviceSelector:
                description: DPUDeviceSelector picks cards in those hosts by label.
                  Without it every card is picked.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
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
              dpuNodeSelector:
                description: DPUNodeSelector picks hosts by label. Without it every
                  host in the namespace is picked.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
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
              dpuSelector:
                additionalProperties:
                  type: string
                description: DPUSelector is the older form of dpuDeviceSelector.matchLabels.
                type: object
              dpuTemplate:
                description: DPUTemplate is what each DPU is made from.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are put on each DPU.
                    type: object
                  spec:
                    description: Spec is the part of a DPU's spec that is the same
                      for every card.
                    properties:
                      astraEnabled:
                        description: AstraEnabled has each card configure its host's
                          east-west NICs.
                        type: boolean
                      bfb:
                        description: BFB is the image to install.
                        properties:
                          name:
                            description: Name names the BFB.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      blueFieldSoftware:
                        description: BlueFieldSoftware is the software to install
                          on a BlueField-4, in place of a BFB.
                        properties:
                          name:
                            description: Name names the BlueFieldSoftware.
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      cluster:
                        description: Cluster says which clusters the DPUs may join
                          and how their Nodes look.
                        properties:
                          nodeAnnotations:
                            additionalProperties:
                              type: string
                            description: NodeAnnotations are kept on the DPU's Node.
                            type: object
                          nodeLabels:
                            additionalProperties:
                              type: string
                            description: NodeLabels are kept on the DPU's Node.
                            type: object
                          selector:
                            description: Selector limits the choice to DPUClusters
                              with matching labels.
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
                        type: object
                      dpuFlavor:
                        description: DPUFlavor names the configuration to install
                          with the image.
                        minLength: 1
                        type: string
                      dpuFlavorTemplate:
                        description: DPUFlavorTemplate names a template from which
                          each card gets a flavor of its own.
                        minLength: 1
                        type: string
                      nodeEffect:
                        description: NodeEffect prepares each host before its card
                          is disturbed.
                        properties:
                          applyOnLabelChange:
                            default: false
                            description: ApplyOnLabelChange also takes the action
                              when only a ready DPU's node labels change.
                            type: boolean
                          customAction:
                            description: |-
                              CustomAction names a ConfigMap with a Pod manifest. The work begins once
                              that pod has succeeded. Its containers find the host in DPUNODE_NAME.
                            type: string
                          customLabel:
                            additionalProperties:
                              type: string
                            description: CustomLabel holds labels that are put on
                              the host's Node while the work lasts.
                            type: object
                          drain:
                            description: Drain cordons the host's Node and evicts
                              its pods.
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
                          nodeMaintenanceAdditionalRequestors:
                            description: |-
                              NodeMaintenanceAdditionalRequestors join the DPUNodeMaintenance. The action
                              is undone only after each has removed itself.
                            items:
                              type: string
                            type: array
                          taint:
                            description: Taint is put on the host's Node while the
                              work lasts.
                            properties:
                              effect:
                                description: |-
                                  Required. The effect of the taint on pods
                                  that do not tolerate the taint.
                                  Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                                type: string
                              key:
                                description: Required. The taint key to be applied
                                  to a node.
                                type: string
                              timeAdded:
                                description: TimeAdded represents the time at which
                                  the taint was added.
                                format: date-time
                                type: string
                              value:
                                description: The taint value corresponding to the
                                  taint key.
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of taint, noEffect, customLabel, drain,
                            customAction and hold must be set
                          rule: '(has(self.taint) ? 1 : 0) + (has(self.noEffect) &&
                            self.noEffect ? 1 : 0) + (has(self.customLabel) && self.customLabel.size()
                            > 0 ? 1 : 0) + (has(self.drain) && self.drain ? 1 : 0)
                            + (has(self.customAction) && self.customAction.size()
                            > 0 ? 1 : 0) + (has(self.hold) && self.hold ? 1 : 0) ==
                            1'
                      secureBoot:
                        description: SecureBoot is the state of UEFI Secure Boot that
                          each card must have.
                        type: boolean
                    required:
                    - nodeEffect
                    type: object
                    x-kubernetes-validations:
                    - message: exactly one of bfb and blueFieldSoftware must be set
                      rule: has(self.bfb) != has(self.blueFieldSoftware)
                    - message: exactly one of dpuFlavor and dpuFlavorTemplate must
                        be set
                      rule: has(self.dpuFlavor) != has(self.dpuFlavorTemplate)
                required:
                - spec
                type: object
              strategy:
                description: Strategy says how DPUs are replaced after the template
                  changes.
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
                        - message: maxUnavailable must be a positive integer or a
                            percentage from 1% to 100%
                          rule: 'type(self) == int ? self >= 1 && self <= 2147483647
                            : self.matches(''^(100|[1-9][0-9]?)%$'')'
                    type: object
                  type:
                    description: Type is RollingUpdate to replace them a few at a
                      time, or OnDelete to leave that to you.
                    enum:
                    - OnDelete
                    - RollingUpdate
                    type: string
                required:
                - type
                type: object
            required:
            - dpuTemplate
            - strategy
            type: object
            x-kubernetes-validations:
            - message: dpuSelector and dpuDeviceSelector exclude each other
              rule: '!(has(self.dpuSelector) && has(self.dpuDeviceSelector))'
          status:
            description: DPUSetStatus sums up a set's DPUs.
            properties:
              conditions:
                description: Conditions say whether every selected card is up to date
                  and ready, and if not, why.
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
              dpuStatistics:
                additionalProperties:
                  format: int32
                  type: integer
                description: DPUStatistics counts the DPUs by phase.
                type: object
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
        - message: the name must be at most 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
