# The API groups of each family. The manager and the chart both read this file.
dpu:
  - noderesources.dpu.nvidia.com
  - operator.dpu.nvidia.com
  - provisioning.dpu.nvidia.com
  - storage.dpu.nvidia.com
  - svc.dpu.nvidia.com
  - vpc.dpu.nvidia.com
nic:
  - mellanox.com
gpu:
  - amd.com
dataplane:
  - dataplane.openstack.org
