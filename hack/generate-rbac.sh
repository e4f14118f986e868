#!/usr/bin/env bash
# Writes config/rbac from the RBAC markers: one file for each API family, and
# core.yaml for what the manager needs whichever are on. The argument is controller-gen.
set -euo pipefail
generator=$1
namespace=dpf-operator-system

part_of() {
	case $1/ in
	internal/system/detector/*) echo core ;;
	internal/dpu/* | internal/service/* | internal/chain/* | internal/system/* | internal/agent/* | internal/storage/* | internal/vpc/*) echo dpu ;;
	internal/nic/*) echo nic ;;
	internal/gpu/*) echo gpu ;;
	internal/dataplane/*) echo dataplane ;;
	*) echo core ;;
	esac
}

# binding KIND NAME [NAMESPACE] gives a role to the manager.
binding() {
	cat <<-END
		---
		apiVersion: rbac.authorization.k8s.io/v1
		kind: $1Binding
		metadata:
		  name: $2${3:+
		  namespace: $3}
		roleRef:
		  apiGroup: rbac.authorization.k8s.io
		  kind: $1
		  name: $2
		subjects:
		- kind: ServiceAccount
		  name: pitcrew
		  namespace: $namespace
	END
}

packages=$(grep -rl --include='*.go' '^// +kubebuilder:rbac:' internal | xargs -n1 dirname | sort -u)
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
for part in core dpu nic gpu dataplane; do
	paths=()
	for package in $packages; do
		[[ $(part_of "$package") != "$part" ]] || paths+=("paths=./$package")
	done
	((${#paths[@]} > 0)) || continue
	name=pitcrew-manager-$part
	[[ $part != core ]] || name=pitcrew
	roles=$("$generator" "rbac:roleName=$name" "${paths[@]}" output:rbac:stdout)
	{
		echo "$roles"
		if grep -q '^kind: ClusterRole$' <<<"$roles"; then binding ClusterRole "$name"; fi
		for home in $(sed -n 's/^  namespace: //p' <<<"$roles"); do binding Role "$name" "$home"; done
	} >"$out/$part.yaml"
done
rm -f config/rbac/*.yaml
cp "$out"/*.yaml config/rbac/
