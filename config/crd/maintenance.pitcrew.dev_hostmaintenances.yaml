---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: hostmaintenances.maintenance.pitcrew.dev
spec:
  group: maintenance.pitcrew.dev
  names:
    kind: HostMaintenance
    listKind: HostMaintenanceList
    plural: hostmaintenances
    shortNames:
    - hm
    singular: hostmaintenance
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.wait.reason
      name: Waiting For
      type: string
    - jsonPath: .status.wait.since
      name: Since
      type: date
    - jsonPath: .status.conditions[?(@.type=="Stalled")].status
      name: Stalled
      type: string
    - jsonPath: .status.wait.message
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
          HostMaintenance gathers everything that is pending on one host, and shows
          the stop in which it is done. It is named after the host's Node and DPUNode.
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
            description: Spec is written by requestors.
            properties:
              changes:
                description: Changes has one entry for each piece of work.
                items:
                  description: |-
                    Change is one requestor's work on one host. The requestor owns it through
                    server-side apply, and reports its progress in it.
                  properties:
                    confirmedReboots:
                      description: |-
                        ConfirmedReboots is status.reboots as it stood when the change was confirmed.
                        Set it if the change has to outlast any later reboot in the same stop: the
                        host then stays down until the change is confirmed again with the new count.
                      format: int32
                      minimum: 0
                      type: integer
                    dpu:
                      description: |-
                        DPU names the DPU that the change provisions. Such a change is shown in a
                        DPUNodeMaintenance for the tools that read one.
                      properties:
                        additionalRequestors:
                          description: |-
                            AdditionalRequestors are listed beside the DPU. The host is released only
                            once each has removed itself from the DPUNodeMaintenance.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name of the DPU.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    effects:
                      description: Effects clear the host before any change is made.
                      properties:
                        cordon:
                          description: Cordon keeps new pods off the Node, and evicts
                            none.
                          type: boolean
                        customAction:
                          description: |-
                            CustomAction names a ConfigMap, beside the host's DPUNode, with a Pod
                            that must succeed before any change is made.
                          maxLength: 253
                          type: string
                        deviceUsers:
                          description: |-
                            DeviceUsers must all be gone before the change has its turn. Those that
                            no drain evicts, such as a DaemonSet's, are named and waited for.
                          properties:
                            exemptLabel:
                              description: ExemptLabel lets a pod stay that has it
                                with the value "true".
                              maxLength: 317
                              type: string
                            hostPaths:
                              description: HostPaths are paths of the host that such
                                a pod mounts, or mounts something below.
                              items:
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                            label:
                              description: Label is a label that such a pod has, with
                                the value "true".
                              maxLength: 317
                              type: string
                            resourcePatterns:
                              description: ResourcePatterns are regular expressions,
                                one of which is found in the name of a resource that
                                such a pod asks for.
                              items:
                                maxLength: 512
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              description: Resources are extended resources that such
                                a pod asks for.
                              items:
                                description: ResourceName is the name identifying
                                  various resources in a ResourceList.
                                type: string
                              maxItems: 512
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        drain:
                          description: Drain cordons the Node and evicts its pods.
                          properties:
                            delete:
                              description: Delete deletes the pods instead of evicting
                                them, whatever their disruption budgets say.
                              type: boolean
                            deleteEmptyDir:
                              description: DeleteEmptyDir also evicts pods that would
                                lose an emptyDir volume.
                              type: boolean
                            force:
                              description: Force also evicts pods that no controller
                                would bring back.
                              type: boolean
                            gracePeriodSeconds:
                              description: GracePeriodSeconds replaces the pods' own.
                              format: int64
                              minimum: 0
                              type: integer
                            only:
                              description: Only narrows the drain to the users of
                                a device.
                              properties:
                                exemptLabel:
                                  description: ExemptLabel lets a pod stay that has
                                    it with the value "true".
                                  maxLength: 317
                                  type: string
                                hostPaths:
                                  description: HostPaths are paths of the host that
                                    such a pod mounts, or mounts something below.
                                  items:
                                    type: string
                                  maxItems: 16
                                  type: array
                                  x-kubernetes-list-type: atomic
                                label:
                                  description: Label is a label that such a pod has,
                                    with the value "true".
                                  maxLength: 317
                                  type: string
                                resourcePatterns:
                                  description: ResourcePatterns are regular expressions,
                                    one of which is found in the name of a resource
                                    that such a pod asks for.
                                  items:
                                    maxLength: 512
                                    type: string
                                  maxItems: 64
                                  type: array
                                  x-kubernetes-list-type: atomic
                                resources:
                                  description: Resources are extended resources that
                                    such a pod asks for.
                                  items:
                                    description: ResourceName is the name identifying
                                      various resources in a ResourceList.
                                    type: string
                                  maxItems: 512
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                            podSelector:
                              description: PodSelector is a label selector in kubectl's
                                syntax. Empty selects every pod.
                              maxLength: 2048
                              type: string
                            timeoutSeconds:
                              description: TimeoutSeconds replaces the MaintenancePolicy's
                                deadline for this drain.
                              format: int32
                              minimum: 0
                              type: integer
                          type: object
                        hold:
                          description: |-
                            Hold keeps every change waiting until someone releases the annotation on
                            the DPUNodeMaintenance named after the host with "-hold".
                          type: boolean
                        immediate:
                          description: Immediate admits the host without waiting for
                            more changes to gather.
                          type: boolean
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are put on the Node.
                          maxProperties: 64
                          type: object
                        taint:
                          description: Taint is put on the Node.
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
                              description: TimeAdded represents the time at which
                                the taint was added.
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
                        waitForCompletion:
                          description: WaitForCompletion cordons the Node, and holds
                            every drain of the stop back until some pods have ended.
                          properties:
                            podSelector:
                              description: PodSelector is a label selector in kubectl's
                                syntax.
                              maxLength: 2048
                              minLength: 1
                              type: string
                            timeoutSeconds:
                              description: TimeoutSeconds ends the wait, and the stop
                                goes on. Zero waits for ever.
                              format: int32
                              minimum: 0
                              type: integer
                          required:
                          - podSelector
                          type: object
                      type: object
                    expectSiblings:
                      description: |-
                        ExpectSiblings holds the host back until further changes of the same
                        stage have been registered.
                      properties:
                        count:
                          description: Count is how many changes of this stage the
                            host should have in all.
                          format: int32
                          minimum: 2
                          type: integer
                        timeout:
                          description: Timeout is how long to wait for them.
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                          type: string
                      required:
                      - count
                      - timeout
                      type: object
                    limits:
                      description: Limits bound how many hosts stop at once.
                      items:
                        description: Limit is a pool that a host draws on for the
                          whole of its stop.
                        properties:
                          max:
                            default: 1
                            description: Max is the size of the pool.
                            format: int32
                            minimum: 1
                            type: integer
                          name:
                            description: |-
                              Name identifies the pool and appears in status, so it should name the
                              object and field that set it.
                            maxLength: 512
                            minLength: 1
                            type: string
                          perChange:
                            description: |-
                              PerChange counts each change instead of each host. A host that needs more
                              than the whole pool goes alone.
                            type: boolean
                          unavailable:
                            description: |-
                              Unavailable marks a change whose subject is out of service already. It
                              counts against the pool even while it waits, and the pool never holds it back.
                            type: boolean
                        required:
                        - name
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: Message says what a Preparing change waits for,
                        or why one has Failed.
                      maxLength: 2048
                      type: string
                    name:
                      description: Name tells the change apart from the others on
                        the host.
                      maxLength: 400
                      minLength: 1
                      type: string
                    observedReboots:
                      description: |-
                        ObservedReboots is status.reboots as it stood when the change was staged.
                        Raise it, still Staged, to ask for a further reboot in the same stop.
                      format: int32
                      minimum: 0
                      type: integer
                    reboot:
                      description: |-
                        Reboot is the reboot that the change needs. The value it has when the
                        change is Staged counts. If the change is withdrawn after its turn came,
                        the host is still rebooted by the last value seen.
                      enum:
                      - SystemReboot
                      - SystemLevelReset
                      - PowerCycle
                      type: string
                    rebootPod:
                      description: RebootPod lets a host that has no DPUNode be rebooted.
                      properties:
                        image:
                          description: Image must have the program /nsenter. The rest
                            comes from the host.
                          maxLength: 512
                          minLength: 1
                          type: string
                        imagePullPolicy:
                          description: ImagePullPolicy says when the image is pulled.
                          enum:
                          - Always
                          - IfNotPresent
                          - Never
                          type: string
                        imagePullSecret:
                          description: ImagePullSecret names a Secret in that namespace.
                          maxLength: 253
                          type: string
                        namespace:
                          description: Namespace is where its Job is created. It must
                            allow privileged pods.
                          maxLength: 63
                          minLength: 1
                          type: string
                        serviceAccountName:
                          description: ServiceAccountName is who the pod runs as.
                            It gets no token.
                          maxLength: 253
                          type: string
                      required:
                      - image
                      - namespace
                      type: object
                    requestor:
                      description: Requestor is who asks.
                      properties:
                        kind:
                          description: Kind of the object.
                          maxLength: 63
                          minLength: 1
                          type: string
                        name:
                          description: Name of the object.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: Namespace of the object, if it has one.
                          maxLength: 63
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    revision:
                      description: |-
                        Revision identifies what is wanted. A new revision starts the change
                        over, in the same stop if the change is already part of one.
                      maxLength: 253
                      minLength: 1
                      type: string
                    slot:
                      description: Slot is a scarce resource that the change needs
                        from admission until it is Staged.
                      properties:
                        max:
                          default: 1
                          description: Max is the size of the pool.
                          format: int32
                          minimum: 1
                          type: integer
                        name:
                          description: |-
                            Name identifies the pool and appears in status, so it should name the
                            object and field that set it.
                          maxLength: 512
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    stage:
                      default: Playbook
                      description: Stage places the change in the order of turns.
                      enum:
                      - Playbook
                      - GPU
                      - NIC
                      - Flash
                      type: string
                    state:
                      default: Pending
                      description: State is the requestor's progress.
                      enum:
                      - Preparing
                      - Pending
                      - Staged
                      - Confirmed
                      - Failed
                      type: string
                  required:
                  - name
                  - requestor
                  - revision
                  type: object
                  x-kubernetes-map-type: atomic
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              retry:
                description: |-
                  Retry is a counter. Raising it runs failed steps again, restarts
                  deadlines, and tells the requestors of failed changes to try again.
                format: int32
                minimum: 0
                type: integer
              skip:
                description: |-
                  Skip lists changes that the host is not stopped for. If they are those of a
                  stop that has failed, the host stays as it is but counts against nothing.
                items:
                  description: Skip passes one revision of a change over on one host.
                  properties:
                    name:
                      description: Name of the change.
                      maxLength: 400
                      minLength: 1
                      type: string
                    revision:
                      description: Revision that is passed over. Any other is made
                        as usual.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - name
                  - revision
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            description: Status is written by the coordinator alone.
            properties:
              changes:
                description: Changes has an entry for each change that waits or is
                  part of the stop.
                items:
                  description: ChangeStatus is the coordinator's answer to one change.
                  properties:
                    drain:
                      description: |-
                        Drain is the drain that the change had at its turn. It stays in force for
                        the reboot if the change is withdrawn.
                      properties:
                        delete:
                          description: Delete deletes the pods instead of evicting
                            them, whatever their disruption budgets say.
                          type: boolean
                        deleteEmptyDir:
                          description: DeleteEmptyDir also evicts pods that would
                            lose an emptyDir volume.
                          type: boolean
                        force:
                          description: Force also evicts pods that no controller would
                            bring back.
                          type: boolean
                        gracePeriodSeconds:
                          description: GracePeriodSeconds replaces the pods' own.
                          format: int64
                          minimum: 0
                          type: integer
                        only:
                          description: Only narrows the drain to the users of a device.
                          properties:
                            exemptLabel:
                              description: ExemptLabel lets a pod stay that has it
                                with the value "true".
                              maxLength: 317
                              type: string
                            hostPaths:
                              description: HostPaths are paths of the host that such
                                a pod mounts, or mounts something below.
                              items:
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                            label:
                              description: Label is a label that such a pod has, with
                                the value "true".
                              maxLength: 317
                              type: string
                            resourcePatterns:
                              description: ResourcePatterns are regular expressions,
                                one of which is found in the name of a resource that
                                such a pod asks for.
                              items:
                                maxLength: 512
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            resources:
                              description: Resources are extended resources that such
                                a pod asks for.
                              items:
                                description: ResourceName is the name identifying
                                  various resources in a ResourceList.
                                type: string
                              maxItems: 512
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        podSelector:
                          description: PodSelector is a label selector in kubectl's
                            syntax. Empty selects every pod.
                          maxLength: 2048
                          type: string
                        timeoutSeconds:
                          description: TimeoutSeconds replaces the MaintenancePolicy's
                            deadline for this drain.
                          format: int32
                          minimum: 0
                          type: integer
                      type: object
                    name:
                      description: Name of the change.
                      type: string
                    reboot:
                      description: Reboot is the reboot that the host still owes this
                        change.
                      enum:
                      - SystemReboot
                      - SystemLevelReset
                      - PowerCycle
                      type: string
                    registered:
                      description: Registered is when the coordinator first saw this
                        revision.
                      format: date-time
                      type: string
                    revision:
                      description: Revision that the answer is for.
                      type: string
                    slot:
                      description: Slot names the pool in which the change holds a
                        slot.
                      type: string
                    started:
                      description: |-
                        Started is true once the change has had a turn in this stop. Until then
                        it can leave the stop without a trace.
                      type: boolean
                    step:
                      description: Step is where the change stands.
                      enum:
                      - Queued
                      - Admitted
                      - Turn
                      - Staged
                      - Verify
                      - Confirmed
                      - Failed
                      - Withdrawn
                      type: string
                  required:
                  - name
                  - registered
                  - revision
                  - step
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions holds Stalled.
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
              history:
                description: History has the last eight stops that have ended, oldest
                  first.
                items:
                  description: PastStop is a stop that has ended.
                  properties:
                    changes:
                      description: Changes are those that were in the stop at its
                        end.
                      items:
                        description: PastChange is a change of a stop that has ended.
                        properties:
                          confirmed:
                            description: Confirmed is true if the change was made
                              and read back.
                            type: boolean
                          name:
                            description: Name of the change.
                            type: string
                          requestor:
                            description: Requestor is who asked. A change that was
                              withdrawn has none.
                            properties:
                              kind:
                                description: Kind of the object.
                                maxLength: 63
                                minLength: 1
                                type: string
                              name:
                                description: Name of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                description: Namespace of the object, if it has one.
                                maxLength: 63
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          revision:
                            description: Revision that it had last.
                            type: string
                          stage:
                            description: Stage of the change. One that was withdrawn
                              has none.
                            enum:
                            - Playbook
                            - GPU
                            - NIC
                            - Flash
                            type: string
                        required:
                        - name
                        - revision
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    ended:
                      description: Ended is when it was released.
                      format: date-time
                      type: string
                    failure:
                      description: Failure is the last thing that the stop failed
                        by, even if it succeeded afterwards.
                      type: string
                    jobs:
                      description: Jobs are the multi-node jobs that had a pod on
                        the host at its admission.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    outcome:
                      description: Outcome is how it ended.
                      enum:
                      - Succeeded
                      - Withdrawn
                      - Abandoned
                      type: string
                    reboots:
                      description: Reboots counts the stop's reboots.
                      format: int32
                      type: integer
                    started:
                      description: Started is when the host was admitted.
                      format: date-time
                      type: string
                  required:
                  - ended
                  - outcome
                  - started
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that the rest of
                  the status answers.
                format: int64
                type: integer
              observedRetry:
                description: ObservedRetry is the last spec.retry that was acted on.
                format: int32
                type: integer
              phase:
                description: Phase is how far the host has come.
                enum:
                - Waiting
                - Draining
                - Changing
                - Rebooting
                - Verifying
                - Done
                - Failed
                type: string
              reboots:
                description: Reboots counts the reboots that have begun, over all
                  stops.
                format: int32
                type: integer
              stop:
                description: Stop is present from admission until the host is released.
                properties:
                  cleared:
                    description: Cleared lists the waits for pods, drains, holds,
                      custom actions and health gates that are complete.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  closed:
                    description: |-
                      Closed is true once a flash or a reboot has begun. Changes that come
                      later get the next stop.
                    type: boolean
                  earlierReboots:
                    description: EarlierReboots is status.reboots as it stood at admission.
                    format: int32
                    type: integer
                  failure:
                    description: Failure is the last thing that the stop has failed
                      by. It stays through a retry.
                    type: string
                  jobs:
                    description: Jobs are up to eight multi-node jobs that had a pod
                      on the host at admission.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  limits:
                    description: Limits are the places that the host holds until it
                      is released.
                    items:
                      description: HeldLimit is a place taken in a pool.
                      properties:
                        changes:
                          description: Changes lists what is counted, in a pool that
                            counts changes and not hosts.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name of the pool.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  nodeGone:
                    description: |-
                      NodeGone is true once that Node has been deleted. The stop then counts
                      against no limit.
                    type: boolean
                  nodeUID:
                    description: |-
                      NodeUID identifies the host's Node at admission. A later Node of the
                      same name is another machine's, and is left alone.
                    type: string
                  reboot:
                    description: Reboot is the latest reboot of this stop.
                    properties:
                      bootID:
                        description: BootID is the Node's boot ID from before the
                          reboot.
                        type: string
                      byPod:
                        description: ByPod is true if the stop's rebootPod does it,
                          since the host had no DPUNode.
                        type: boolean
                      finished:
                        description: Finished is true once the script or the person
                          has reported it done.
                        type: boolean
                      method:
                        description: Method is the most disruptive one that a change
                          asked for.
                        enum:
                        - SystemReboot
                        - SystemLevelReset
                        - PowerCycle
                        type: string
                      recorded:
                        description: Recorded is when the reboot was decided on. What
                          started earlier is from the old boot.
                        format: date-time
                        type: string
                      requested:
                        description: |-
                          Requested is true once the script or the person has been asked. Only then
                          is a new boot ID taken for this reboot.
                        type: boolean
                    required:
                    - method
                    type: object
                  rebootPod:
                    description: RebootPod is that of a change in this stop. It outlasts
                      the change, as the reboot that is owed does.
                    properties:
                      image:
                        description: Image must have the program /nsenter. The rest
                          comes from the host.
                        maxLength: 512
                        minLength: 1
                        type: string
                      imagePullPolicy:
                        description: ImagePullPolicy says when the image is pulled.
                        enum:
                        - Always
                        - IfNotPresent
                        - Never
                        type: string
                      imagePullSecret:
                        description: ImagePullSecret names a Secret in that namespace.
                        maxLength: 253
                        type: string
                      namespace:
                        description: Namespace is where its Job is created. It must
                          allow privileged pods.
                        maxLength: 63
                        minLength: 1
                        type: string
                      serviceAccountName:
                        description: ServiceAccountName is who the pod runs as. It
                          gets no token.
                        maxLength: 253
                        type: string
                    required:
                    - image
                    - namespace
                    type: object
                  started:
                    description: Started is when the host was admitted.
                    format: date-time
                    type: string
                required:
                - started
                type: object
              stops:
                description: Stops counts the stops that have begun.
                format: int32
                type: integer
              wait:
                description: Wait says what stands between the host and its next step.
                properties:
                  deadline:
                    description: |-
                      Deadline is when the wait is cut short or reported as stalled. A wait
                      that a person ends, or a place in the queue, has none.
                    format: date-time
                    type: string
                  message:
                    description: Message names the pod, limit, change or person that
                      is waited for.
                    type: string
                  reason:
                    description: Reason is the cause in one word.
                    type: string
                  since:
                    description: Since is when the host began to wait for this reason.
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - since
                type: object
            type: object
            x-kubernetes-map-type: atomic
        type: object
    served: true
    storage: true
    subresources:
      status: {}
