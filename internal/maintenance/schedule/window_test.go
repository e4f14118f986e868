package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func utc(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-01-02 15:04", text)
	require.NoError(t, err)
	return parsed
}

// admissions steps a clock through three days, and returns the first and the last minute of each period in which a host is admitted.
func admissions(t *testing.T, from string, specs ...string) []string {
	t.Helper()
	clock, s := clocktesting.NewFakeClock(utc(t, from)), newSite(t, "", waiting("a")...).under(t, specs...)
	var edges []string
	var wasOpen bool
	var recheck time.Time
	for range 3 * 24 * 60 {
		s.Now = clock.Now()
		d := Decide(s.Snapshot)
		open := d.Verdicts["a"].Grant != nil
		switch {
		case open && !wasOpen:
			edges = append(edges, s.Now.Format("02 15:04"))
		case wasOpen && !open:
			edges[len(edges)-1] += s.Now.Add(-time.Minute).Format(" to 02 15:04")
		}
		if open != wasOpen {
			require.False(t, recheck.After(s.Now), "the admitter would sleep through %s", s.Now)
		}
		wasOpen, recheck = open, d.Recheck
		clock.Step(time.Minute)
	}
	return edges
}

func TestWindowsFollowTheWallClockAcrossDaylightSavingChanges(t *testing.T) {
	const spring, autumn = "2030-03-29 12:00", "2030-10-25 12:00"
	berlin := func(start, end, estimate string) string {
		return "stopEstimate: " + estimate + ", windows: [{start: '" + start + "', end: '" + end + "', timeZone: Europe/Berlin}]"
	}
	assert.Equal(t, []string{"30 00:00 to 30 02:30", "31 00:00 to 31 01:30", "31 23:00 to 01 01:30"}, admissions(t, spring, berlin("01:00", "04:00", "30m")))
	assert.Equal(t, []string{"25 23:00 to 26 01:30", "26 23:00 to 27 02:30", "28 00:00 to 28 02:30"}, admissions(t, autumn, berlin("01:00", "04:00", "30m")))
	assert.Equal(t, []string{"30 00:00 to 30 00:30", "31 23:00 to 31 23:30"}, admissions(t, spring, berlin("01:00", "04:00", "150m")), "the short night has no time for the stop")
	assert.Equal(t, []string{"30 01:30 to 30 02:59", "31 01:00 to 31 01:59", "01 00:30 to 01 01:59"}, admissions(t, spring, berlin("02:30", "04:00", "1m")),
		"a start that is skipped comes with the jump")
	assert.Equal(t, []string{"26 00:30 to 26 01:59", "27 00:30 to 27 02:59", "28 01:30 to 28 02:59"}, admissions(t, autumn, berlin("02:30", "04:00", "1m")),
		"a start that is repeated counts the first time")
	assert.Equal(t, []string{"10 07:00 to 10 07:59"},
		admissions(t, "2030-03-09 00:00", "stopEstimate: 1m, windows: [{days: [Sunday], start: '02:30', end: '04:00', timeZone: America/New_York}]"))
}

func TestWindowsThatTouchAreOneAndPoliciesLeaveWhatTheyShare(t *testing.T) {
	const weekend = "stopEstimate: 2h, windows: [{days: [Friday], start: '22:00', end: '00:00'}, {days: [Saturday], start: '00:00', end: '24:00'}]"
	assert.Equal(t, []string{"04 22:00 to 05 22:00"}, admissions(t, "2030-01-04 00:00", weekend))
	assert.Equal(t, []string{"04 22:00 to 05 04:00", "05 20:00 to 05 22:00"}, admissions(t, "2030-01-04 00:00", weekend, "windows: [{start: '20:00', end: '06:00'}]"))

	always := Decide(newSite(t, "stopEstimate: 900h, windows: [{start: '00:00', end: '24:00'}]", waiting("a")...).Snapshot)
	assert.NotNil(t, always.Verdicts["a"].Grant)
	assert.Equal(t, &maintenancev1.WindowStatus{Open: true}, always.Reports["p0"].Status.Window, "a status that moved each day would be a write each day")
}

func TestPastStopsSayWhetherAStopFitsItsWindow(t *testing.T) {
	const untilOne, m = "windows: [{start: '11:00', end: '13:00'}]", time.Minute
	verdict := func(past ...Host) Verdict {
		return Decide(newSite(t, untilOne, append(past, waiting("a")...)...).Snapshot).Verdicts["a"]
	}
	assert.NotNil(t, verdict(returned("b", pending("x"), 50*m, 0)).Grant)

	late := verdict(returned("b", pending("x"), 50*m, 0), returned("c", pending("x"), 70*m, 0))
	assert.Equal(t, maintenancev1.WaitWindow, late.Reason)
	assert.Equal(t, now.Add(23*time.Hour), late.Deadline)
	assert.Contains(t, verdict(returned("b", pending("x"), 179*m, 0)).Message, "no window is long enough for this stop, which is expected to take 3h0m")

	assert.NotNil(t, verdict(returned("b", pending("x").staging(maintenancev1.StageGPU), 90*m, 0)).Grant, "a stop of another kind says nothing")
	assert.NotNil(t, verdict(with(returned("b", pending("x"), 90*m, 0), func(h *Host) { h.Status.History[0].Failure = "it broke" })).Grant)
}
