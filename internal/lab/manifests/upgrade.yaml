# Changes the GPU driver, the DPU image and the NIC driver together: kubectl apply -f upgrade.yaml
# Each host is drained once and rebooted once. It follows dpu.yaml, and installs a driver that is not there yet.

# The objects of gpu.yaml, with only the version changed.
{{template "deviceconfig" .GPU}}
---
{{template "bfb" .DPU}}
---
# The DPUSet of dpu.yaml, with only its BFB changed.
{{template "dpuset" .DPU}}
---
# The policy of nic.yaml, with only its version changed.
{{template "nicpolicy" .NIC}}
