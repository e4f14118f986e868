# Changes the DPU image, the NIC driver and the GPU driver together: kubectl apply -f upgrade.yaml
# Each host is drained once and rebooted once. It follows dpu.yaml, and installs a driver that is not there yet.
{{template "bfb" .DPU}}
---
# The DPUSet of dpu.yaml, with only its BFB changed.
{{template "dpuset" .DPU}}
---
# The policy of nic.yaml, with only its version changed.
{{template "nicpolicy" .NIC}}
---
# The objects of gpu.yaml, with only the version changed.
{{template "deviceconfig" .GPU}}
