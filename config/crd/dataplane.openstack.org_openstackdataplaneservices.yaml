---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: openstackdataplaneservices.dataplane.openstack.org
spec:
  group: dataplane.openstack.org
  names:
    kind: OpenStackDataPlaneService
    listKind: OpenStackDataPlaneServiceList
    plural: openstackdataplaneservices
    shortNames:
    - osdps
    - osdpservice
    - osdpservices
    singular: openstackdataplaneservice
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: OpenStackDataPlaneService is one Ansible playbook or role, with
          its inputs. A Deployment runs it.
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
            description: Spec says what to run.
            properties:
              addCertMounts:
                default: false
                description: AddCertMounts gives this service the certificates and
                  CAs of every service in the run.
                type: boolean
              caCerts:
                default: combined-ca-bundle
                description: CACerts is the Secret that is mounted in the service's
                  folder under /var/lib/openstack/cacerts. The empty string mounts
                  none.
                maxLength: 253
                type: string
              certsFrom:
                description: CertsFrom names the service whose certificates stand
                  in if this one has no tlsCerts.
                type: string
              containerImageFields:
                description: ContainerImageFields are the OpenStackVersion's images
                  that a run records as deployed.
                items:
                  type: string
                type: array
              dataSources:
                description: DataSources have each of their keys mounted in the service's
                  folder under /var/lib/openstack/configs.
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
                      description: Prefix goes before each key that becomes a variable.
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
              deployOnAllNodeSets:
                description: DeployOnAllNodeSets runs the service once, on the hosts
                  of all of a Deployment's NodeSets.
                type: boolean
              edpmServiceType:
                description: EDPMServiceType names the service's folders. Of several
                  services with one type, a NodeSet runs only the first. Unset, it
                  is the object's name.
                type: string
              openStackAnsibleEERunnerImage:
                description: OpenStackAnsibleEERunnerImage replaces the runner image.
                type: string
              playbook:
                description: Playbook is a playbook in the runner image, by path or
                  by its name in a collection.
                type: string
              playbookContents:
                description: PlaybookContents is the text of a playbook, of at most
                  120 KiB.
                type: string
              role:
                description: Role is a role in the runner image.
                type: string
              tlsCerts:
                additionalProperties:
                  description: ServiceCert describes a certificate that each host
                    gets.
                  properties:
                    contents:
                      description: Contents has dnsnames, ips or both.
                      items:
                        type: string
                      minItems: 1
                      type: array
                    edpmRoleServiceName:
                      description: EDPMRoleServiceName replaces the service's type
                        in the path where the certificates are mounted.
                      type: string
                    issuer:
                      description: Issuer is a label that exactly one cert-manager
                        Issuer has. Unset, it is osp-rootca-issuer-internal.
                      type: string
                    keyUsages:
                      description: KeyUsages are asked of the issuer.
                      items:
                        description: KeyUsage is a use of a key, as cert-manager spells
                          it.
                        enum:
                        - signing
                        - digital signature
                        - content commitment
                        - key encipherment
                        - key agreement
                        - data encipherment
                        - cert sign
                        - crl sign
                        - encipher only
                        - decipher only
                        - any
                        - server auth
                        - client auth
                        - code signing
                        - email protection
                        - s/mime
                        - ipsec end system
                        - ipsec tunnel
                        - ipsec user
                        - timestamping
                        - ocsp signing
                        - microsoft sgc
                        - netscape sgc
                        type: string
                      type: array
                    networks:
                      description: Networks are those whose names and addresses go
                        in. Empty means all.
                      items:
                        description: NetworkName is the name of a network or a subnet.
                        pattern: ^[a-zA-Z0-9][a-zA-Z0-9\-_]*[a-zA-Z0-9]$
                        type: string
                      type: array
                  required:
                  - contents
                  type: object
                description: TLSCerts are issued for each host of a NodeSet that has
                  tlsEnabled.
                type: object
            type: object
          status:
            description: 'Status stays empty: a Deployment reports on the runs.'
            properties:
              conditions:
                description: Conditions has none.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
