apiVersion: v1
kind: Namespace
metadata:
  name: dpf-operator-system
