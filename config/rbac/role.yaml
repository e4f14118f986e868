---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pitcrew
rules:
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
  - pods
  verbs:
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
  - patch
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
  - apps
  resources:
  - daemonsets
  verbs:
  - get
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
  - get
  - list
  - patch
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
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpudevices/status
  - dpudiscoveries/status
  verbs:
  - patch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpudiscoveries
  - dpus
  - dpusets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpunodes
  verbs:
  - create
  - get
  - list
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
