# Moves every host to a newer NIC driver, after nic.yaml: kubectl apply -f nic-upgrade.yaml
{{template "nicpolicy" .}}
