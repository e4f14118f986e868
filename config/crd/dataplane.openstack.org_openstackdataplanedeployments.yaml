---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: openstackdataplanedeployments.dataplane.openstack.org
spec:
  group: dataplane.openstack.org
  names:
    kind: OpenStackDataPlaneDeployment
    listKind: OpenStackDataPlaneDeploymentList
    plural: openstackdataplanedeployments
    shortNames:
    - osdpd
    - osdpdeployment
    - osdpdeployments
    singular: openstackdataplanedeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeSets
      name: NodeSets
      type: string
    - jsonPath: .status.conditions[0].status
      name: Status
      type: string
    - jsonPath: .status.conditions[0].message
      name: Message
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: OpenStackDataPlaneDeployment is one run of Ansible over some
          NodeSets. To run again, create another.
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
            description: Spec says what to run. It cannot be changed.
            properties:
              ansibleEEEnvConfigMapName:
                default: openstack-aee-default-env
                description: AnsibleEEEnvConfigMapName is a ConfigMap that, if it
                  exists, adds to the runner's environment.
                maxLength: 253
                type: string
              ansibleExtraVars:
                description: AnsibleExtraVars is a map of variables that win over
                  all others.
                x-kubernetes-preserve-unknown-fields: true
              ansibleJobNodeSelector:
                additionalProperties:
                  type: string
                description: AnsibleJobNodeSelector places the runner's pods.
                type: object
              ansibleLimit:
                description: AnsibleLimit is the value of --limit. A NodeSet counts
                  as deployed only once runs have reached all its hosts.
                type: string
              ansibleSkipTags:
                description: AnsibleSkipTags is the value of --skip-tags.
                type: string
              ansibleTags:
                description: AnsibleTags is the value of --tags.
                type: string
              backoffLimit:
                default: 6
                description: BackoffLimit is how often a failed service is tried again.
                format: int32
                type: integer
              deploymentRequeueTime:
                default: 15
                description: DeploymentRequeueTime is the number of seconds between
                  looks for a missing input.
                minimum: 1
                type: integer
              nodeSets:
                description: NodeSets are deployed side by side.
                items:
                  type: string
                minItems: 1
                type: array
              preserveJobs:
                default: true
                description: PreserveJobs keeps Jobs, and so their logs. Otherwise
                  each goes ten minutes after its end.
                enum:
                - true
                - false
                type: boolean
              servicesOverride:
                description: ServicesOverride replaces the services of every NodeSet.
                items:
                  type: string
                type: array
            required:
            - deploymentRequeueTime
            - nodeSets
            type: object
            x-kubernetes-validations:
            - message: OpenStackDataPlaneDeployment Spec is immutable
              rule: self == oldSelf
          status:
            description: Status says how far the run has come.
            properties:
              ansibleEEHashes:
                additionalProperties:
                  type: string
                description: AnsibleEEHashes has the hash of each Job's pod spec.
                  Of a service's batches, only the latest is listed.
                type: object
              bmhRefHashes:
                additionalProperties:
                  type: string
                description: BMHRefHashes has each NodeSet's bmhRefHash.
                type: object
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
              deployed:
                description: Deployed is true once every service has succeeded.
                type: boolean
              deployedVersion:
                description: DeployedVersion is the OpenStackVersion's targetVersion.
                type: string
              nodeSetConditions:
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
                description: NodeSetConditions has, for each NodeSet, a condition
                  for every service that it has reached.
                type: object
              nodeSetHashes:
                additionalProperties:
                  type: string
                description: NodeSetHashes has the configHash with which each NodeSet
                  was run, once all have succeeded.
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation that the rest of
                  the status answers.
                format: int64
                type: integer
              progress:
                description: Progress is the plan and how much of it is done. It appears
                  when the run starts.
                properties:
                  batches:
                    description: Batches counts the batches that have been formed.
                    type: integer
                  coordinated:
                    description: Coordinated is true if hosts are stopped for the
                      run.
                    type: boolean
                  ended:
                    description: Ended is when it let go of them.
                    format: date-time
                    type: string
                  runs:
                    description: Runs has an entry for each NodeSet.
                    items:
                      description: Run is one NodeSet's part of a Deployment.
                      properties:
                        configHash:
                          description: ConfigHash is the NodeSet's at the start.
                          type: string
                        done:
                          description: Done counts the steps that have succeeded on
                            all hosts.
                          type: integer
                        failures:
                          description: Failures are the Jobs that have run out of
                            retries.
                          items:
                            description: Failure is a Job that has run out of retries.
                            properties:
                              batch:
                                description: Batch is its batch, in a coordinated
                                  run.
                                type: integer
                              hosts:
                                description: Hosts counts all the hosts that failed.
                                type: integer
                              job:
                                description: Job is its name.
                                type: string
                              service:
                                description: Service is what it ran.
                                type: string
                              tasks:
                                description: Tasks are where the first few hosts failed,
                                  as far as the last pod's output tells.
                                items:
                                  description: FailedTask is where a host failed.
                                    The task's result is left in the log, since it
                                    may hold secrets.
                                  properties:
                                    host:
                                      description: Host is its name in the inventory.
                                      type: string
                                    task:
                                      description: Task is the task's name, if the
                                        output has it.
                                      type: string
                                    unreachable:
                                      description: Unreachable is true if Ansible
                                        could not connect.
                                      type: boolean
                                  required:
                                  - host
                                  type: object
                                type: array
                            required:
                            - job
                            - service
                            type: object
                          type: array
                        hosts:
                          description: Hosts are those that a coordinated run stops.
                          items:
                            description: HostProgress is one host of a coordinated
                              Run.
                            properties:
                              batch:
                                description: Batch is the batch that it is in, if
                                  any.
                                type: integer
                              done:
                                description: Done counts the steps that have succeeded
                                  on it.
                                type: integer
                              drains:
                                description: Drains is true if it is a Node.
                                type: boolean
                              machine:
                                description: Machine is the name of its HostMaintenance.
                                type: string
                              name:
                                description: Name is its name in the inventory.
                                type: string
                              reboots:
                                description: Reboots is true if the stop's reboot
                                  takes the place of reboot-os.
                                type: boolean
                              retry:
                                description: Retry is the HostMaintenance's spec.retry
                                  when that batch failed.
                                format: int32
                                type: integer
                            required:
                            - machine
                            - name
                            type: object
                          type: array
                        nodeSet:
                          description: NodeSet is its name.
                          type: string
                        steps:
                          description: Steps are the services, in order.
                          items:
                            description: Step is one service of a Run.
                            properties:
                              global:
                                description: Global is its deployOnAllNodeSets.
                                type: boolean
                              job:
                                description: Job is the latest that was made for it.
                                type: string
                              service:
                                description: Service is its name.
                                type: string
                              type:
                                description: Type is its edpmServiceType, or empty
                                  while there is no such service.
                                type: string
                            required:
                            - service
                            type: object
                          type: array
                      required:
                      - nodeSet
                      type: object
                    type: array
                  started:
                    description: Started is when the run took its NodeSets.
                    format: date-time
                    type: string
                required:
                - started
                type: object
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
