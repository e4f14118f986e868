---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pitcrew-manager-nic
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - pods/status
  verbs:
  - get
  - update
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - get
  - patch
  - update
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - pitcrew-nic-nv-ipam
  resources:
  - validatingwebhookconfigurations
  verbs:
  - create
  - delete
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - list
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - cidrpools.nv-ipam.nvidia.com
  - ippools.nv-ipam.nvidia.com
  - ippools.whereabouts.cni.cncf.io
  - network-attachment-definitions.k8s.cni.cncf.io
  - overlappingrangeipreservations.whereabouts.cni.cncf.io
  resources:
  - customresourcedefinitions
  verbs:
  - create
  - patch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - k8s.cni.cncf.io
  resources:
  - network-attachment-definitions
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - mellanox.com
  resources:
  - nicclusterpolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - mellanox.com
  resources:
  - nicclusterpolicies/finalizers
  - nicclusterpolicies/status
  verbs:
  - update
- apiGroups:
  - nv-ipam.nvidia.com
  resources:
  - cidrpools
  - ippools
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - nv-ipam.nvidia.com
  resources:
  - cidrpools/status
  - ippools/status
  verbs:
  - get
  - patch
  - update
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterrolebindings
  - clusterroles
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - pitcrew-nic-ib-kubernetes
  - pitcrew-nic-multus
  - pitcrew-nic-nv-ipam-controller
  - pitcrew-nic-nv-ipam-node
  - pitcrew-nic-ofed-driver
  - pitcrew-nic-whereabouts
  resources:
  - clusterrolebindings
  - clusterroles
  verbs:
  - create
  - delete
  - patch
- apiGroups:
  - whereabouts.cni.cncf.io
  resources:
  - ippools
  - overlappingrangeipreservations
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pitcrew-manager-nic
  namespace: dpf-operator-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - serviceaccounts
  - services
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resourceNames:
  - nv-ipam-webhook-server-cert
  resources:
  - secrets
  verbs:
  - create
  - delete
  - patch
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  - roles
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - security.openshift.io
  resourceNames:
  - privileged
  resources:
  - securitycontextconstraints
  verbs:
  - use
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pitcrew-manager-nic
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pitcrew-manager-nic
subjects:
- kind: ServiceAccount
  name: pitcrew
  namespace: dpf-operator-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pitcrew-manager-nic
  namespace: dpf-operator-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pitcrew-manager-nic
subjects:
- kind: ServiceAccount
  name: pitcrew
  namespace: dpf-operator-system
