---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dpunodemaintenances.provisioning.dpu.nvidia.com
spec:
  group: provisioning.dpu.nvidia.com
  names:
    kind: DPUNodeMaintenance
    listKind: DPUNodeMaintenanceList
    plural: dpunodemaintenances
    singular: dpunodemaintenance
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DPUNodeMaintenance keeps a node effect on a host for as long
          as anyone asks for it.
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
            description: DPUNodeMaintenanceSpec says what is done to which host, and
              for whom.
            properties:
              dpuNodeName:
                description: DPUNodeName names the host.
                type: string
              nodeEffect:
                description: NodeEffect is what is done to it.
                properties:
                  applyOnLabelChange:
                    default: false
                    description: ApplyOnLabelChange also takes the action when only
                      a ready DPU's node labels change.
                    type: boolean
                  customAction:
                    description: |-
                      CustomAction names a ConfigMap with a Pod manifest. The work begins once
                      that pod has succeeded. Its containers find the host in DPUNODE_NAME.
                    type: string
                  customLabel:
                    additionalProperties:
                      type: string
                    description: CustomLabel holds labels that are put on the host's
                      Node while the work lasts.
                    type: object
                  drain:
                    description: Drain cordons the host's Node and evicts its pods.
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
                    description: Taint is put on the host's Node while the work lasts.
                    properties:
                      effect:
                        description: |-
                          Required. The effect of the taint on pods
                          that do not tolerate the taint.
                          Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                        type: string
                      key:
                        description: Required. The taint key to be applied to a node.
                        type: string
                      timeAdded:
                        description: TimeAdded represents the time at which the taint
                          was added.
                        format: date-time
                        type: string
                      value:
                        description: The taint value corresponding to the taint key.
                        type: string
                    required:
                    - effect
                    - key
                    type: object
                type: object
                x-kubernetes-validations:
                - message: exactly one of taint, noEffect, customLabel, drain, customAction
                    and hold must be set
                  rule: '(has(self.taint) ? 1 : 0) + (has(self.noEffect) && self.noEffect
                    ? 1 : 0) + (has(self.customLabel) && self.customLabel.size() >
                    0 ? 1 : 0) + (has(self.drain) && self.drain ? 1 : 0) + (has(self.customAction)
                    && self.customAction.size() > 0 ? 1 : 0) + (has(self.hold) &&
                    self.hold ? 1 : 0) == 1'
              requestor:
                description: |-
                  Requestor lists those who need the effect. When none is left, the effect is
                  undone and this object is deleted.
                items:
                  type: string
                type: array
            required:
            - dpuNodeName
            type: object
          status:
            description: DPUNodeMaintenanceStatus says whether the effect is in place.
            properties:
              conditions:
                description: Conditions say whether the effect is in place, and what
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
              maxUnavailableDPUNodes:
                description: MaxUnavailableDPUNodes is the limit on hosts out of service
                  that applied.
                format: int32
                minimum: 1
                type: integer
              multiDPUOperationsSyncWaitTime:
                description: MultiDPUOperationsSyncWaitTime is the length of that
                  wait.
                type: string
              nodeEffectSyncStartTime:
                description: NodeEffectSyncStartTime is when the wait for the host's
                  other DPUs began.
                format: date-time
                type: string
            type: object
            x-kubernetes-map-type: atomic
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
