#!/usr/bin/env bash
# Runs the tests in files with the build tag "root", one package at a time.
# `make test` runs the others. The arguments go to go test.
set -euo pipefail

failed=0
for dir in $(grep -rlE --include='*_test.go' '^//go:build .*\broot\b' internal | xargs -n1 dirname | sort -u); do
	names=$(grep -lE '^//go:build .*\broot\b' "$dir"/*_test.go | xargs sed -nE 's/^func (Test[A-Za-z0-9_]+)\(t \*testing\.T\).*/\1/p' | paste -sd '|')
	go test -tags root -timeout 20m -run "^($names)\$" "$@" "./$dir" || failed=1
done
exit "$failed"
