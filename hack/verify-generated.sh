#!/bin/sh
# Runs the command that it is given, and fails if that changes a generated file.
# It compares with the working tree, not with a commit, so edits in progress do no harm.
set -eu

before=$(mktemp)
trap 'rm -f "$before"' EXIT

checksums() {
	find api config docs/api.md docs/compatibility.md -type f -exec cksum {} + | sort -k 3
}

checksums >"$before"
"$@"
if ! checksums | diff "$before" -; then
	echo "These generated files were out of date. They have been rewritten: commit them." >&2
	exit 1
fi
