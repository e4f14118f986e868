---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pitcrew
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - nodes
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - delete
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - pitcrew
  resources:
  - validatingwebhookconfigurations
  verbs:
  - create
  - get
  - patch
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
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
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - maintenance.nvidia.com
  resources:
  - nodemaintenances
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - maintenance.nvidia.com
  resources:
  - nodemaintenances/status
  verbs:
  - update
- apiGroups:
  - maintenance.pitcrew.dev
  resources:
  - hostmaintenances
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - maintenance.pitcrew.dev
  resources:
  - hostmaintenances/status
  - maintenancepolicies/status
  verbs:
  - update
- apiGroups:
  - maintenance.pitcrew.dev
  resources:
  - maintenancepolicies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - operator.dpu.nvidia.com
  resources:
  - dpfoperatorconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpudevices
  - dpus
  - dpusets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpunodemaintenances
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpunodemaintenances/status
  - dpunodes/status
  verbs:
  - update
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpunodes
  verbs:
  - get
  - list
  - patch
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pitcrew
  namespace: dpf-operator-system
rules:
- apiGroups:
  - ""
  resources:
  - pods
  - serviceaccounts
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - pitcrew-webhook-tls
  resources:
  - secrets
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resourceNames:
  - pitcrew-detector
  resources:
  - serviceaccounts/finalizers
  verbs:
  - update
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - pitcrew
  resources:
  - leases
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pitcrew
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pitcrew
subjects:
- kind: ServiceAccount
  name: pitcrew
  namespace: dpf-operator-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pitcrew
  namespace: dpf-operator-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pitcrew
subjects:
- kind: ServiceAccount
  name: pitcrew
  namespace: dpf-operator-system
