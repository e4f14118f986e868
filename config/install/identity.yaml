# The manager's identity. Its roles and their bindings are generated into ../rbac.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitcrew
  namespace: dpf-operator-system
---
# Charts with deployInCluster are installed as this account. It has no rights until an administrator grants some.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitcrew-services
  namespace: dpf-operator-system
