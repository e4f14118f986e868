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
  - events
  verbs:
  - create
  - get
  - list
  - update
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
  - update
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  - secrets
  - services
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
  - pods/eviction
  - serviceaccounts/token
  verbs:
  - create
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
  - pitcrew
  resources:
  - validatingwebhookconfigurations
  verbs:
  - create
  - get
  - patch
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
  - amd.com
  resources:
  - deviceconfigs
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - amd.com
  resources:
  - deviceconfigs/finalizers
  - deviceconfigs/status
  verbs:
  - update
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
  - create
  - delete
  - get
  - list
  - patch
  - update
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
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
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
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
  - kmm.sigs.x-k8s.io
  resources:
  - modules
  verbs:
  - create
  - delete
  - list
  - patch
  - watch
- apiGroups:
  - kmm.sigs.x-k8s.io
  resources:
  - nodemodulesconfigs
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - kmm.sigs.x-k8s.io
  resources:
  - nodemodulesconfigs/status
  verbs:
  - delete
  - get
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
  - dpuflavors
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
  - clusterrolebindings
  - clusterroles
  verbs:
  - create
  - delete
  - list
  - patch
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
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  - roles
  verbs:
  - create
  - delete
  - get
- apiGroups:
  - security.openshift.io
  resourceNames:
  - privileged
  resources:
  - securitycontextconstraints
  verbs:
  - use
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
  name: pitcrew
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
  resources:
  - secrets
  verbs:
  - create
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
  - pitcrew-services
  resources:
  - serviceaccounts
  verbs:
  - impersonate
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
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
  - get
  - update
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
