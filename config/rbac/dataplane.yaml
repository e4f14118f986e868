---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pitcrew-manager-dataplane
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - create
  - get
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - baremetal.openstack.org
  resources:
  - openstackbaremetalsets
  verbs:
  - create
  - list
  - patch
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - cert-manager.io
  resources:
  - certificates
  verbs:
  - create
  - list
  - patch
- apiGroups:
  - cert-manager.io
  resources:
  - issuers
  verbs:
  - list
- apiGroups:
  - core.openstack.org
  resources:
  - openstackcontrolplanes
  - openstackversions
  verbs:
  - list
  - watch
- apiGroups:
  - dataplane.openstack.org
  resources:
  - openstackdataplanedeployments
  - openstackdataplanenodesets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - dataplane.openstack.org
  resources:
  - openstackdataplanedeployments/finalizers
  - openstackdataplanedeployments/status
  - openstackdataplanenodesets/finalizers
  - openstackdataplanenodesets/status
  verbs:
  - update
- apiGroups:
  - dataplane.openstack.org
  resources:
  - openstackdataplaneservices
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - k8s.cni.cncf.io
  resources:
  - network-attachment-definitions
  verbs:
  - get
- apiGroups:
  - maintenance.pitcrew.dev
  resources:
  - hostmaintenances
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - network.openstack.org
  resources:
  - dnsdata
  - ipsets
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - network.openstack.org
  resources:
  - dnsmasqs
  - netconfigs
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - registry-viewer
  resources:
  - clusterroles
  verbs:
  - bind
  - get
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  verbs:
  - create
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pitcrew-manager-dataplane
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pitcrew-manager-dataplane
subjects:
- kind: ServiceAccount
  name: pitcrew
  namespace: dpf-operator-system
