---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pitcrew-manager-dpu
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
  resourceNames:
  - dpf-ca-trust-bundle
  resources:
  - configmaps
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - configmaps
  - serviceaccounts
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
  - endpoints
  - services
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
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - serviceaccounts/token
  verbs:
  - create
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
- apiGroups:
  - argoproj.io
  resources:
  - applications
  verbs:
  - get
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - kamaji.clastix.io
  resources:
  - tenantcontrolplanes
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - monitoring.coreos.com
  resources:
  - servicemonitors
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - noderesources.dpu.nvidia.com
  resources:
  - nodesriovdevicepluginconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - noderesources.dpu.nvidia.com
  resources:
  - nodesriovdevicepluginconfigs/status
  verbs:
  - update
- apiGroups:
  - operator.dpu.nvidia.com
  resources:
  - dpfoperatorconfigs
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - operator.dpu.nvidia.com
  resources:
  - dpfoperatorconfigs/finalizers
  - dpfoperatorconfigs/status
  verbs:
  - update
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - bfbs
  - bluefieldsoftwares
  - dpuclusters
  - dpuflavortemplates
  - dpunodemaintenances
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - bfbs/status
  - bluefieldsoftwares/status
  - dpuclusters/status
  - dpudevices/status
  - dpudiscoveries/status
  - dpusets/finalizers
  - dpusets/status
  verbs:
  - update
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
  - dpudiscoveries
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpuflavors
  - dpunodes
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
  - dpunodes/status
  - dpus/status
  verbs:
  - patch
  - update
- apiGroups:
  - provisioning.dpu.nvidia.com
  resources:
  - dpusets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  - roles
  verbs:
  - create
  - delete
  - get
- apiGroups:
  - spire.spiffe.io
  resources:
  - clusterstaticentries
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - storage.dpu.nvidia.com
  resources:
  - dpustoragepolicies
  - dpustoragevendors
  - dpuvolumeattachments
  - dpuvolumes
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - storage.dpu.nvidia.com
  resources:
  - dpustoragepolicies/status
  - dpustoragevendors/status
  - dpuvolumeattachments/status
  - dpuvolumes/status
  verbs:
  - update
- apiGroups:
  - svc.dpu.nvidia.com
  resources:
  - dpudeployments
  - dpuserviceconfigurations
  - dpuservicecredentialrequests
  - dpuserviceipams
  - dpuservicenads
  - dpuservicetemplates
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - svc.dpu.nvidia.com
  resources:
  - dpudeployments/finalizers
  - dpudeployments/status
  - dpuservicechains/status
  - dpuservicecredentialrequests/status
  - dpuserviceinterfaces/status
  - dpuserviceipams/status
  - dpuservicenads/status
  - dpuservices/status
  - dpuservicetemplates/status
  verbs:
  - update
- apiGroups:
  - svc.dpu.nvidia.com
  resources:
  - dpuservicechains
  - dpuserviceinterfaces
  - dpuservices
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - vpc.dpu.nvidia.com
  resources:
  - dpuvirtualnetworks
  - dpuvpcs
  - isolationclasses
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - vpc.dpu.nvidia.com
  resources:
  - dpuvirtualnetworks/status
  - dpuvpcs/status
  - isolationclasses/status
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pitcrew-manager-dpu
  namespace: dpf-operator-system
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  - serviceaccounts
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resourceNames:
  - pitcrew-services
  resources:
  - serviceaccounts
  verbs:
  - impersonate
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
  - svc.dpu.nvidia.com
  resources:
  - dpuservices
  verbs:
  - create
  - delete
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pitcrew-manager-dpu
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pitcrew-manager-dpu
subjects:
- kind: ServiceAccount
  name: pitcrew
  namespace: dpf-operator-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pitcrew-manager-dpu
  namespace: dpf-operator-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pitcrew-manager-dpu
subjects:
- kind: ServiceAccount
  name: pitcrew
  namespace: dpf-operator-system
