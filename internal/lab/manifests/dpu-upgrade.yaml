# Moves every DPU to a newer image, after dpu.yaml: kubectl apply -f dpu-upgrade.yaml

{{template "bfb" .}}
---
# The DPUSet of dpu.yaml, with only its BFB changed.
{{template "dpuset" .}}
