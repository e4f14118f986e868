# Gives the first host an NVMe volume, after dpu.yaml: kubectl apply -f storage.yaml
# Its bytes are then behind a link in the lab's folder "devices".
apiVersion: storage.dpu.nvidia.com/v1alpha1
kind: DPUStorageVendor
metadata:
  name: files
  namespace: {{.Namespace}}
spec:
  storageClassName: {{.Vendor}}
  pluginName: {{.Vendor}}
---
apiVersion: storage.dpu.nvidia.com/v1alpha1
kind: DPUStoragePolicy
metadata:
  name: standard
  namespace: {{.Namespace}}
spec:
  dpuStorageVendors: [files]
---
apiVersion: storage.dpu.nvidia.com/v1alpha1
kind: DPUVolume
metadata:
  name: scratch
  namespace: {{.Namespace}}
spec:
  dpuStoragePolicyName: standard
  accessModes: [ReadWriteOnce]
  volumeMode: Block
  resources:
    requests:
      storage: 1Gi
---
apiVersion: storage.dpu.nvidia.com/v1alpha1
kind: DPUVolumeAttachment
metadata:
  name: scratch
  namespace: {{.Namespace}}
spec:
  dpuVolumeName: scratch
  dpuNodeName: {{.Host}}
  functionType: vf
  hotplugFunction: false
