package lab

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

// threeHosts records a and c in rack r1, and b in r2. Each has two cards.
func threeHosts() (*recorder, *testingclock.FakeClock) {
	clock := testingclock.NewFakeClock(time.Unix(0, 0))
	r := newRecorder(clock.Now)
	for i, name := range []string{"a", "b", "c"} {
		r.addHost(name, fmt.Sprint("r", i%2+1))
		r.addCard(name, name+"0")
		r.addCard(name, name+"1")
	}
	return r, clock
}

func (r *recorder) wholeStop(host string) {
	r.setDrained(host, true)
	for card := range 2 {
		r.flashBegun(host, card)
		r.flashed(host, card, bfb.Versions{DOCA: "3.1.0"})
	}
	r.rebooted(host, false)
	r.setDrained(host, false)
}

func TestADrainIsAnEpisodeHoweverOftenItIsSeen(t *testing.T) {
	r, _ := threeHosts()
	for _, drained := range []bool{false, true, true, true, false, false, true} {
		r.setDrained("a", drained)
	}
	r.setDrained("no host", true)
	ledger := r.ledger()
	assert.Equal(t, 2, ledger.Hosts[0].Drains)
	assert.Equal(t, 1, ledger.MaxHostsDown)
}

func TestCordonsAndRepellingTaintsAreDrains(t *testing.T) {
	tainted := func(effect corev1.TaintEffect) *corev1.Node {
		return &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "k", Effect: effect}}}}
	}
	assert.True(t, isDrained(&corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}))
	assert.True(t, isDrained(tainted(corev1.TaintEffectNoSchedule)))
	assert.True(t, isDrained(tainted(corev1.TaintEffectNoExecute)))
	assert.False(t, isDrained(tainted(corev1.TaintEffectPreferNoSchedule)))
	assert.False(t, isDrained(&corev1.Node{}))
}

func TestDownTimeCountsOverlapsOnceAndRunsOnWhileAHostIsDown(t *testing.T) {
	r, clock := threeHosts()
	r.setDrained("a", true)
	clock.Step(time.Second)
	r.setReachable("a", false)
	clock.Step(2 * time.Second)
	r.setDrained("a", false)
	clock.Step(4 * time.Second)
	r.setReachable("a", true)
	clock.Step(time.Hour)
	assert.InDelta(t, 7, r.ledger().Hosts[0].DownSeconds, 0)

	r.setReachable("a", false)
	clock.Step(500 * time.Millisecond)
	assert.InDelta(t, 7.5, r.ledger().Hosts[0].DownSeconds, 0)
}

func TestMaximaCountWhatIsDownAtOnce(t *testing.T) {
	r, _ := threeHosts()
	maxima := func() [2]int { return [2]int{r.ledger().MaxHostsDown, r.ledger().MaxRacksDown} }
	r.wholeStop("a")
	r.wholeStop("b")
	assert.Equal(t, [2]int{1, 1}, maxima())

	r.setDrained("a", true)
	r.setReachable("c", false)
	assert.Equal(t, [2]int{2, 1}, maxima())

	r.setDrained("a", false)
	r.setDrained("b", true)
	assert.Equal(t, [2]int{2, 2}, maxima(), "c still keeps its rack down")
}

func TestOnlyCompletedFlashesCountAsFlashes(t *testing.T) {
	r, _ := threeHosts()
	r.flashBegun("a", 1)
	r.flashCut("a", 1)
	r.flashBegun("a", 1) // This transfer breaks off, which the Arm cannot tell.
	r.flashBegun("a", 1)
	before := r.ledger()
	r.flashed("a", 1, bfb.Versions{DOCA: "3.2.0"})

	host := r.ledger().Hosts[0]
	assert.Equal(t, []int{3, 2, 1}, []int{host.FlashesBegun, host.CutFlashes, host.Flashes})
	assert.Equal(t, []CardRecord{{Serial: "a0"}, {Serial: "a1", Flashed: []bfb.Versions{{DOCA: "3.2.0"}}}}, host.Cards)
	assert.Equal(t, CardRecord{Serial: "a1", Flashing: true}, before.Hosts[0].Cards[1], "an earlier ledger does not change")
}

func TestTheLedgersJSONHasOnlyThePublishedFields(t *testing.T) {
	clock := testingclock.NewFakeClock(time.Unix(0, 0))
	r := newRecorder(clock.Now)
	r.addHost("a", "r1")
	r.addCard("a", "a0")
	r.addCard("a", "a1")
	r.wholeStop("a")
	r.setReachable("a", false)
	clock.Step(1500 * time.Millisecond)
	data, err := json.Marshal(r.ledger())
	require.NoError(t, err)
	assert.JSONEq(t, `{"hosts":[{"name":"a","rack":"r1","drains":1,"reboots":1,"flashes":2,"downSeconds":1.5}],"maxHostsDown":1,"maxRacksDown":1}`, string(data))
}

func TestCheckOneStopNamesAHostWithAnyOtherHistory(t *testing.T) {
	for name, history := range map[string]func(r *recorder){
		"untouched":     func(*recorder) {},
		"drained twice": func(r *recorder) { r.wholeStop("c"); r.setDrained("c", true) },
		"two reboots":   func(r *recorder) { r.wholeStop("c"); r.rebooted("c", true) },
		"a cut flash":   func(r *recorder) { r.flashBegun("c", 0); r.wholeStop("c") },
		"still at it":   func(r *recorder) { r.wholeStop("c"); r.flashBegun("c", 0) },
		"one card twice": func(r *recorder) {
			r.setDrained("c", true)
			r.flashed("c", 0, bfb.Versions{})
			r.flashed("c", 0, bfb.Versions{})
			r.rebooted("c", false)
		},
	} {
		r, _ := threeHosts()
		r.wholeStop("a")
		r.wholeStop("b")
		history(r)
		assert.ErrorContains(t, r.ledger().CheckOneStop(), "1 of 3 hosts did not have one drain, one reboot and one flash for each card:\nc: ", name)
	}

	r, _ := threeHosts()
	for _, host := range []string{"a", "b", "c"} {
		r.wholeStop(host)
	}
	assert.NoError(t, r.ledger().CheckOneStop())
}
