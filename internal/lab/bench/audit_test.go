package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func at(second int) time.Time { return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC) }

func line(second int, stage, user, verb, objectRef string) string {
	return fmt.Sprintf(`{"kind":"Event","level":"Metadata","stage":%q,"verb":%q,"user":{"username":%q},%s"requestReceivedTimestamp":%q}`+"\n",
		stage, verb, user, objectRef, at(second).Format("2006-01-02T15:04:05.000000Z"))
}

func done(second int, verb, resource string) string {
	resource, subresource, _ := strings.Cut(resource, "/")
	return line(second, "ResponseComplete", "manager", verb, fmt.Sprintf(`"objectRef":{"resource":%q,"subresource":%q},`, resource, subresource))
}

func TestEventsCountAndLeasesAndWatchesDoNot(t *testing.T) {
	log := done(1, "patch", "dpus/status") + done(1, "patch", "dpus/status") + done(1, "create", "events") +
		done(1, "delete", "secrets") + done(1, "update", "nodes") + done(1, "deletecollection", "pods") +
		done(1, "get", "secrets") + done(1, "list", "pods") + line(1, "ResponseComplete", "manager", "get", "") +
		done(1, "update", "leases") + done(1, "get", "leases") + done(1, "watch", "dpus") +
		line(1, "RequestReceived", "manager", "create", `"objectRef":{"resource":"dpus"},`) +
		line(1, "ResponseComplete", "someone", "create", `"objectRef":{"resource":"dpus"},`)
	requests, err := readAudit(strings.NewReader(log), "manager")
	require.NoError(t, err)
	got := tally(requests, at(0), at(2))
	assert.Equal(t, 6, got.Writes)
	assert.Equal(t, 3, got.Reads)
	assert.Equal(t, []string{
		"patch dpus/status", "create events", "delete secrets", "deletecollection pods", "get (no resource)", "get secrets", "list pods", "update nodes",
	}, got.Kinds())
}

func TestAdjacentWindowsCountEachRequestOnce(t *testing.T) {
	var log strings.Builder
	for second := range 10 {
		log.WriteString(done(second, "create", "events"))
	}
	requests, err := readAudit(strings.NewReader(log.String()), "manager")
	require.NoError(t, err)
	assert.Equal(t, 3, tally(requests, at(2), at(5)).Writes)
	assert.Equal(t, 4, tally(requests, at(5), at(9)).Writes)
}

func TestAnUnfinishedLastLineIsPassedOverAndAnyOtherDamageRefused(t *testing.T) {
	good := done(1, "create", "events")
	requests, err := readAudit(strings.NewReader(good+good[:40]), "manager")
	require.NoError(t, err)
	assert.Len(t, requests, 1)

	_, err = readAudit(strings.NewReader(good+good[:40]+"\n"+good), "manager")
	require.ErrorContains(t, err, "line 2: ")
	_, err = readAudit(strings.NewReader(strings.Repeat(" ", maxAuditLine)+good), "manager")
	require.ErrorContains(t, err, "line 1: it is longer than 1 MiB")
}

func TestTheLimitIsTheGatheringAndWholeWaves(t *testing.T) {
	for hosts, want := range map[int]time.Duration{1: 20 * time.Second, 50: 20 * time.Second, 51: 35 * time.Second, 200: 65 * time.Second} {
		assert.Equal(t, want, timeLimit(hosts, 50, 15*time.Second), "%d hosts", hosts)
	}
}
