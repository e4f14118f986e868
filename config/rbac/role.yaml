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
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - bmc-login-failures
  resources:
  - configmaps
  verbs:
  - create
  - get
  - patch
- apiGroups:
  - ""
  resources:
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
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods/eviction
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - create
  - delete
  - get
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
  - apps
  resources:
  - daemonsets
  verbs:
  - get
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
  - operator.dpu.nvidia.com
  resources:
  - dpfoperatorconfigs/status
  verbs:
  - update
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - bfbs
  - dpuclusters
  - dpusets
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - bfbs/status
  - dpuclusters/status
  - dpudevices/status
  - dpudiscoveries/status
  - dpunodemaintenances/status
  - dpunodes/status
  - dpusets/finalizers
  - dpusets/status
  verbs:
  - update
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpudevices
  - dpunodes
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpudiscoveries
  - dpuflavors
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpunodemaintenances
  - dpus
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
  - dpus/status
  verbs:
  - patch
  - update
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  - roles
  verbs:
  - create
  - delete
  - get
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
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
