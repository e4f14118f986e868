# The manager's identity. Its roles are generated into ../rbac.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitcrew
  namespace: dpf-operator-system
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
---
# Charts with deployInCluster are installed as this account. It has no rights until an administrator grants some.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitcrew-services
  namespace: dpf-operator-system
