---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: maintenancepolicies.maintenance.pitcrew.dev
spec:
  group: maintenance.pitcrew.dev
  names:
    kind: MaintenancePolicy
    listKind: MaintenancePolicyList
    plural: maintenancepolicies
    singular: maintenancepolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.paused
      name: Paused
      type: boolean
    - jsonPath: .status.budget.unavailable
      name: Down
      type: integer
    - jsonPath: .status.budget.maxUnavailable
      name: Budget
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Admitting")].reason
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Admitting")].message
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
          MaintenancePolicy holds rules for the whole fleet. Where there are
          several, a host must satisfy them all.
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
            description: Spec holds the rules.
            properties:
              canary:
                description: Canary has a few hosts try each new revision first.
                properties:
                  count:
                    default: 1
                    description: Count is how many hosts must succeed first.
                    format: int32
                    minimum: 1
                    type: integer
                  hosts:
                    description: Hosts are preferred as canaries. Others serve if
                      too few of these have the change.
                    properties:
                      names:
                        description: Names of hosts.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 1024
                        type: array
                        x-kubernetes-list-type: set
                      selector:
                        description: Selector is matched against the labels of a host's
                          Node, or of its DPUNode if it has no Node.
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
                  soak:
                    description: Soak is how long each canary must then stay healthy
                      in service.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                type: object
              deadlines:
                description: |-
                  Deadlines say how long each part of a stop may take. Of several policies
                  the shortest counts.
                properties:
                  change:
                    description: Change bounds each turn. The default is 3h.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  drain:
                    description: Drain bounds evictions and custom actions. The default
                      is 10m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  reboot:
                    description: Reboot bounds a reboot script, and the Node's return.
                      The default is 30m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  verify:
                    description: Verify bounds the wait for confirmations. The default
                      is 1h.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                type: object
              exclude:
                description: |-
                  Exclude picks hosts that maxUnavailable and topology do not count when they
                  are down for a reason of their own, or have failed. A stop under way always counts.
                properties:
                  names:
                    description: Names of hosts.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: set
                  selector:
                    description: Selector is matched against the labels of a host's
                      Node, or of its DPUNode if it has no Node.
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
              gather:
                description: |-
                  Gather says how long hosts wait for changes to meet. Of several policies
                  the longest wait counts.
                properties:
                  max:
                    description: Max caps that wait, counted from the host's oldest
                      change. The default is 1m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  preparing:
                    description: |-
                      Preparing is how long a Preparing change holds back the host's other
                      changes. The default is 30m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                  quiet:
                    description: Quiet is how long no new change must have been registered.
                      The default is 5s.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                type: object
              haltAfterFailures:
                description: |-
                  HaltAfterFailures admits no further host while this many stops have failed
                  and have neither been completed nor skipped.
                format: int32
                minimum: 1
                type: integer
              healthGate:
                description: HealthGate is checked before a changed Node returns to
                  service.
                properties:
                  job:
                    description: Job must succeed on the Node, once the condition
                      holds.
                    properties:
                      configMap:
                        description: ConfigMap is its name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                      namespace:
                        description: Namespace has the ConfigMap, and gets the Jobs.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - configMap
                    - namespace
                    type: object
                  nodeCondition:
                    description: NodeCondition must hold on the Node.
                    properties:
                      fresh:
                        description: Fresh accepts only a report whose heartbeat is
                          from after the host's changes were confirmed.
                        type: boolean
                      status:
                        default: "True"
                        description: Status is the healthy value.
                        enum:
                        - "True"
                        - "False"
                        type: string
                      type:
                        description: Type of the condition. A Node that lacks it does
                          not pass.
                        maxLength: 316
                        minLength: 1
                        type: string
                    required:
                    - type
                    type: object
                  timeout:
                    description: Timeout is how long the gate may take before the
                      host counts as failed. The default is 10m.
                    maxLength: 32
                    pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set nodeCondition, job or both
                  rule: has(self.nodeCondition) || has(self.job)
              jobLabels:
                description: |-
                  JobLabels are further pod labels whose value names a job within its
                  namespace. They are tried in order, and before the built-in ones.
                items:
                  maxLength: 317
                  minLength: 1
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              liftRequestorLimits:
                description: |-
                  LiftRequestorLimits sets aside the limits that changes bring, such as a
                  DPUSet's maxUnavailable, so that only policies bound the hosts that stop. Slots still apply.
                type: boolean
              maxUnavailable:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxUnavailable is how many hosts may be down at once, for whatever reason:
                  a number, or a percentage of the fleet, which is rounded down but not to zero.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number of hosts, or a percentage from 0% to 100%
                  rule: 'type(self) == int ? self >= 0 && self <= 1000000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              order:
                description: |-
                  Order says which hosts go first. The default is JobAware in a policy that
                  has maxUnavailable or topology. One policy that is JobAware makes it so.
                enum:
                - JobAware
                - OldestFirst
                type: string
              paused:
                description: Paused admits no further host. Stops that have begun
                  run to their end.
                type: boolean
              serveNodeMaintenance:
                description: |-
                  ServeNodeMaintenance makes each NodeMaintenance of maintenance.nvidia.com a
                  change on its Node. No maintenance operator may be running beside it.
                type: boolean
              stopEstimate:
                description: |-
                  StopEstimate is how long a stop is expected to take until the fleet's history
                  has one like it. The default is 30m, and of several policies the longest counts.
                maxLength: 32
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$
                type: string
              topology:
                description: Topology bounds how many racks, zones or the like may
                  have a host down at once.
                items:
                  description: TopologyBudget bounds how widely hosts may be down
                    over the values of a label.
                  properties:
                    key:
                      description: |-
                        Key is the label whose values are the domains, such as racks. A host
                        without the label is a domain of its own.
                      maxLength: 317
                      minLength: 1
                      type: string
                    maxDomains:
                      default: 1
                      description: MaxDomains is how many domains may have a host
                        down at once.
                      format: int32
                      minimum: 1
                      type: integer
                  required:
                  - key
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - key
                x-kubernetes-list-type: map
              windows:
                description: |-
                  Windows are when hosts may be stopped. A stop begins only if it is expected
                  to end before the window does. Without any, all times are allowed.
                items:
                  description: |-
                    Window is a recurring period in which hosts may be stopped. Its times are
                    those on the wall, so it is an hour shorter or longer when the clocks change within it.
                  properties:
                    days:
                      description: Days are those on which the window opens. Without
                        any it opens daily.
                      items:
                        description: Weekday is a day of the week.
                        enum:
                        - Monday
                        - Tuesday
                        - Wednesday
                        - Thursday
                        - Friday
                        - Saturday
                        - Sunday
                        type: string
                      maxItems: 7
                      type: array
                      x-kubernetes-list-type: set
                    end:
                      description: End is when it closes, as HH:MM. Unless that is
                        after start, it is on the next day.
                      pattern: ^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$
                      type: string
                    start:
                      description: Start is when it opens, as HH:MM.
                      pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                    timeZone:
                      default: UTC
                      description: TimeZone is an IANA name, such as Europe/Berlin.
                      maxLength: 64
                      minLength: 1
                      type: string
                  required:
                  - end
                  - start
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            type: object
            x-kubernetes-validations:
            - message: liftRequestorLimits needs maxUnavailable or topology, or every
                host would stop at once
              rule: '!has(self.liftRequestorLimits) || !self.liftRequestorLimits ||
                has(self.maxUnavailable) || (has(self.topology) && size(self.topology)
                > 0)'
          status:
            description: Status is written by the coordinator.
            properties:
              budget:
                description: Budget is present if the policy has maxUnavailable or
                  topology.
                properties:
                  cordoned:
                    description: Cordoned counts the Nodes that someone else has cordoned,
                      or tainted to drain them.
                    format: int32
                    type: integer
                  down:
                    description: Down names up to 32 hosts of the sum, first those
                      that are in no stop.
                    items:
                      description: DownHost is a host that is out of service.
                      properties:
                        cause:
                          description: Cause says why.
                          enum:
                          - Stopped
                          - NotReady
                          - Cordoned
                          type: string
                        name:
                          description: Name of the host.
                          type: string
                      required:
                      - cause
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  excluded:
                    description: Excluded counts the hosts that are down and left
                      out of the sum, being excluded or skipped.
                    format: int32
                    type: integer
                  hosts:
                    description: Hosts is the size of the fleet, less the excluded
                      hosts.
                    format: int32
                    type: integer
                  maxUnavailable:
                    description: MaxUnavailable is the budget as a number of hosts.
                    format: int32
                    type: integer
                  notReady:
                    description: NotReady counts the Nodes that are not Ready.
                    format: int32
                    type: integer
                  stopped:
                    description: Stopped counts the hosts that are in a stop.
                    format: int32
                    type: integer
                  topology:
                    description: Topology has an entry for each of spec.topology.
                    items:
                      description: TopologyStatus shows where hosts are down.
                      properties:
                        domains:
                          description: Domains are up to 32 of its values that have
                            a host down. A host without the label shows as "host NAME".
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        key:
                          description: Key is the label.
                          type: string
                      required:
                      - key
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  unavailable:
                    description: Unavailable is the sum of stopped, notReady and cordoned.
                    format: int32
                    type: integer
                required:
                - cordoned
                - excluded
                - hosts
                - notReady
                - stopped
                - unavailable
                type: object
              canaries:
                description: Canaries has the requestors whose changes have not passed
                  their canaries, up to 16.
                items:
                  description: CanaryStatus shows how one requestor's canaries fare.
                  properties:
                    failed:
                      description: Failed are those of them that have failed, or are
                        unhealthy since their return.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    hosts:
                      description: Hosts are the canaries so far.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    requestor:
                      description: Requestor is whose changes are being tried.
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
                    soakEnds:
                      description: SoakEnds is when the last of the canaries that
                        have returned will have soaked.
                      format: date-time
                      type: string
                  required:
                  - requestor
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: Conditions holds Admitting, and ServingNodeMaintenance.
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
              failures:
                description: Failures counts the open stops that have failed and have
                  not been skipped.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that the rest of
                  the status answers.
                format: int64
                type: integer
              window:
                description: Window is the one that is open, or else the next to open.
                properties:
                  closes:
                    description: Closes is its end. Windows that cover the whole week
                      have none.
                    format: date-time
                    type: string
                  open:
                    description: Open is true while it lasts.
                    type: boolean
                  opens:
                    description: Opens is its start, while that is still to come.
                    format: date-time
                    type: string
                required:
                - open
                type: object
            type: object
            x-kubernetes-map-type: atomic
        type: object
    served: true
    storage: true
    subresources:
      status: {}
