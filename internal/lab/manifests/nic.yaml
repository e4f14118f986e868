# Loads the NIC driver on every host, and shares its RDMA device: kubectl apply -f nic.yaml
{{template "nicpolicy" .}}
{{- define "nicpolicy" -}}
apiVersion: mellanox.com/v1alpha1
kind: NicClusterPolicy
metadata:
  name: nic-cluster-policy
spec:
  ofedDriver:
    repository: {{.Repository}}
    image: doca-driver
    version: {{.Version}}
    upgradePolicy:
      autoUpgrade: true
      maxParallelUpgrades: {{.AtOnce}}
      drain:
        enable: true
        force: true
        deleteEmptyDir: true
  rdmaSharedDevicePlugin:
    repository: {{.Repository}}
    image: k8s-rdma-shared-dev-plugin
    version: v1.5.2
    config: |
      {"configList": [{"resourceName": "shared", "rdmaHcaMax": 63, "selectors": {"vendors": ["15b3"]}}]}
{{- end}}
