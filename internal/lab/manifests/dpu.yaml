# Provisions every DPU in the lab: kubectl apply -f dpu.yaml

{{template "site" .}}
---
# Installs the image and the flavor on every card, draining its host first.
{{template "dpuset" .}}
{{- template "dpunodes" .}}
