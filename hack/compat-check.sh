#!/usr/bin/env bash
# Compares config/crd with a git ref: by default the last release, which is the
# highest tag like v1.2.3 in the history of HEAD. Further arguments go to pitcrew compat.
#
#   hack/compat-check.sh [REF [FLAG...]]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

ref=${1:-}
if [[ -z $ref ]]; then
	tags=$(git tag --merged HEAD --sort=-version:refname)
	ref=$(grep -Em1 '^v[0-9]+\.[0-9]+\.[0-9]+$' <<<"$tags" || true)
fi
if [[ -z $ref ]]; then
	if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
		echo "This clone is shallow, so a release tag may be out of sight: git fetch --unshallow --tags" >&2
	fi
	echo "There is no release tag yet, so there is nothing to compare config/crd with."
	exit 0
fi

echo "Comparing config/crd with $ref" >&2
exec "${PITCREW:-bin/pitcrew}" compat "git://$ref?path=config/crd" config/crd \
	--config hack/compat.yaml --allow-removal-deprecations "${@:2}"
