# Moves every host to a newer GPU driver, after gpu.yaml: kubectl apply -f gpu-upgrade.yaml
{{template "deviceconfig" .}}
