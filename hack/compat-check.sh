#!/usr/bin/env bash
# Compares config/crd with a git ref: by default the last release, which is the
# highest tag like v1.2.3 in the history of HEAD. A release is not compared with itself:
# while config/crd is unmodified, tags of HEAD do not count. Further arguments go to pitcrew compat.
#
#   hack/compat-check.sh [REF [FLAG...]]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

skip() {
	echo "$1, so there is nothing to compare config/crd with."
	exit 0
}

release='^v[0-9]+\.[0-9]+\.[0-9]+$'
ref=${1:-}
if [[ -z $ref ]]; then
	if ! answer=$(LC_ALL=C git rev-parse --git-dir 2>&1); then
		[[ $answer != *"not a git repository"* ]] || skip "This is not a git repository"
		# A missing git, or a repository that it refuses to read, must not pass the check.
		echo "$answer" >&2
		exit 2
	fi
	git rev-parse --quiet --verify HEAD >/dev/null || skip "This repository has no commit yet"

	filter=(--merged HEAD)
	modified=$(git status --porcelain --untracked-files=all -- config/crd)
	[[ -n $modified ]] || filter+=(--no-contains HEAD)
	tags=$(git tag --list --no-column --sort=-version:refname "${filter[@]}")
	ref=$(grep -Em1 "$release" <<<"$tags" || true)
fi
if [[ -z $ref ]]; then
	if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
		echo "This clone is shallow, so a release tag may be out of sight: git fetch --unshallow --tags" >&2
	fi
	if grep -Eq "$release" <<<"$(git tag --list --no-column --points-at HEAD)"; then
		skip "There is no release tag before the one at HEAD"
	fi
	skip "There is no release tag yet"
fi

echo "Comparing config/crd with $ref" >&2
exec "${PITCREW:-bin/pitcrew}" compat "git://$ref?path=config/crd" config/crd \
	--config hack/compat.yaml --allow-removal-deprecations "${@:2}"
