#!/usr/bin/env bash
# Runs go test with the race detector. Many tests start the test binary again, as a manager or an
# agent, and kill it. Such a process cannot fail the test, so all reports go to files, and any is a failure.
set -euo pipefail

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT

status=0
CGO_ENABLED=1 GORACE="log_path=$reports/race atexit_sleep_ms=0" go test -race -timeout 60m "$@" || status=$?
for report in "$reports"/race.*; do
	[[ -e $report ]] || break
	cat "$report"
	status=1
done
exit "$status"
