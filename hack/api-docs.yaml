# Settings of crd-ref-docs, which writes docs/api.md.
processor:
  ignoreTypes:
    - "List$"
    - "NamedNode$"
  ignoreFields:
    - "TypeMeta$"
render:
  kubernetesVersion: "1.34"
