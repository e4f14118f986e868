package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pitcrew/pitcrew/internal/lab"
)

// story builds the evidence of a run of the hosts a, b and c, with a limit of one. Each step takes a second.
type story struct {
	Evidence
	now time.Time
}

func newStory() *story {
	s := &story{Evidence: Evidence{Limit: 1}, now: time.Unix(1e9, 0)}
	for _, name := range []string{"a", "b", "c"} {
		s.Hosts = append(s.Hosts, HostState{Name: name, NICDriver: lab.NewerNICDriver, GPUDriver: lab.NewerGPUDriver, DOCA: []string{"3.2.0"}})
	}
	return s
}

func (s *story) tick() time.Time {
	s.now = s.now.Add(time.Second)
	return s.now
}

// on adds events. A version stands for a whole flash, and "reboot" for a whole reboot. With "!" the workload is running.
func (s *story) on(host, steps string) *story {
	for step := range strings.FieldsSeq(steps) {
		switch {
		case step == "reboot":
			s.on(host, "unreachable reboot-begun reachable")
		case step[0] == '3':
			s.on(host, "flash-begun install-begun flashed")
			s.Journal[len(s.Journal)-1].Version = step
		default:
			event, occupied := strings.CutSuffix(step, "!")
			kind, version, _ := strings.Cut(event, "=")
			s.Journal = append(s.Journal, lab.Event{At: s.tick(), Host: host, Kind: lab.EventKind(kind), Version: version, Occupied: occupied})
		}
	}
	return s
}

const (
	newDrivers = " gpu-loaded=" + lab.NewerGPUDriver + " nic-loaded=" + lab.NewerNICDriver
	oneStop    = "drained evicted" + newDrivers + " 3.2.0 reboot" + newDrivers + " released"
)

// begin adds a blow that is not over.
func (s *story) begin(strike Strike, host string) *story {
	s.Blows = append(s.Blows, Blow{Strike: strike, Host: host, Began: s.tick()})
	for i := range s.Hosts {
		switch state := &s.Hosts[i]; strike.Part {
		case DPU:
			state.DOCA = []string{strike.version()}
		case NIC:
			state.NICDriver = strike.version()
		case GPU:
			state.GPUDriver = strike.version()
		}
	}
	return s
}

func (s *story) end() *story {
	s.Blows[len(s.Blows)-1].Ended = s.tick()
	return s
}

func (s *story) strike(strike Strike, host string) *story { return s.begin(strike, host).end() }

func TestTheJudge(t *testing.T) {
	limit := func(hosts int) Strike { return Strike{Action: SetLimit, Limit: hosts} }
	advance := func(part Part) Strike { return Strike{Action: Advance, Part: part} }
	revert, restart := Strike{Action: Revert, Part: DPU}, Strike{Action: BMCRestart}

	for name, c := range map[string]struct {
		tell func(*story)
		want string
	}{
		"one stop each, in turn": {func(s *story) { s.on("a", oneStop).on("b", oneStop).on("c", oneStop) }, ""},

		"two drained at once":        {func(s *story) { s.on("a", "drained").on("b", oneStop) }, "b over-budget"},
		"released while unreachable": {func(s *story) { s.on("a", "drained unreachable released").on("b", oneStop) }, "b over-budget"},
		"two at once after a raise":  {func(s *story) { s.on("a", "drained").begin(limit(2), "a").on("b", oneStop) }, ""},
		"two at once before a raise": {func(s *story) { s.on("a", "drained").on("b", oneStop).strike(limit(2), "a") }, "b over-budget"},
		"three after a raise to two": {func(s *story) { s.strike(limit(2), "a").on("a", "drained").on("b", "drained").on("c", "drained") }, "c over-budget"},
		"a cut that is on its way": {func(s *story) {
			s.Limit = 2
			s.on("a", "drained").begin(limit(1), "a").on("b", "drained").end().on("b", "3.2.0 reboot released")
		}, ""},
		"a cut that is ignored": {func(s *story) {
			s.Limit = 2
			s.on("a", "drained").strike(limit(1), "a").on("b", oneStop)
		}, "b over-budget"},

		"a second drain":          {func(s *story) { s.on("a", oneStop+" drained released") }, "a needless-drain"},
		"a second reboot":         {func(s *story) { s.on("a", "drained 3.2.0 reboot reboot released") }, "a needless-reboot"},
		"a second flash":          {func(s *story) { s.on("a", "drained 3.2.0 3.2.0 reboot released") }, "a needless-flash"},
		"a flash of an old image": {func(s *story) { s.on("a", "drained 3.1.0 3.2.0 reboot released") }, "a needless-flash"},
		"faults and harmless edits excuse no work": {func(s *story) {
			s.on("a", oneStop).strike(restart, "a").strike(Strike{Action: "label-dpuset"}, "a").on("a", oneStop)
		}, "a needless-drain, a needless-reboot, a needless-flash"},

		"a new image after the stop": {func(s *story) {
			s.on("a", oneStop).strike(advance(DPU), "a").on("a", "drained 3.3.0 reboot released").on("b", "drained 3.3.0 reboot released")
		}, ""},
		"a new image before the stop": {func(s *story) { s.strike(advance(DPU), "a").on("b", oneStop+" drained 3.3.0 reboot released") },
			"b needless-drain, b needless-reboot, b needless-flash"},
		"a new image that is on its way": {func(s *story) {
			s.begin(advance(DPU), "a").on("b", oneStop).end().on("b", "drained 3.3.0 reboot released")
		}, ""},
		"a new image, twice": {func(s *story) { s.on("a", "drained").strike(advance(DPU), "a").on("a", "3.3.0 3.3.0 reboot released") }, "a needless-flash"},
		"a second stop for an image that the first one brought": {func(s *story) {
			s.on("a", "drained").strike(advance(DPU), "a").on("a", "3.3.0 reboot released drained reboot released")
		}, "a needless-drain, a needless-reboot"},
		"a second stop for an image that the first one left out": {func(s *story) {
			s.on("a", "drained").strike(advance(DPU), "a").on("a", newDrivers+" reboot released drained 3.3.0 reboot released")
		}, ""},
		"a second stop after a revert that came in time": {func(s *story) {
			s.on("a", "drained").strike(revert, "a").on("a", "reboot released drained reboot released")
		}, "a needless-drain, a needless-reboot"},
		"a second reboot for a GPU driver that was replaced": {func(s *story) {
			s.on("a", "drained"+newDrivers+" 3.2.0").strike(advance(GPU), "a").on("a", "reboot gpu-loaded=7.0.1 reboot released")
		}, ""},
		"a second reboot for a GPU driver that the first one had": {func(s *story) {
			s.on("a", "drained").strike(advance(GPU), "a").on("a", "gpu-loaded=7.0.1 3.2.0 reboot gpu-loaded=7.0.1 reboot released")
		}, "a needless-reboot"},
		"a third stop": {func(s *story) {
			s.on("a", oneStop).strike(advance(NIC), "a").on("a", "drained released drained released")
		}, "a needless-drain"},
		"a reboot for a NIC driver":     {func(s *story) { s.on("a", oneStop).strike(advance(NIC), "a").on("a", "drained reboot released") }, "a needless-reboot"},
		"a flash for a GPU driver":      {func(s *story) { s.on("a", oneStop).strike(advance(GPU), "a").on("a", oneStop) }, "a needless-flash"},
		"a revert during a flash":       {func(s *story) { s.on("a", "drained").strike(revert, "a").on("a", "3.2.0 3.1.0 reboot released") }, ""},
		"a revert of an untouched card": {func(s *story) { s.strike(revert, "a").on("b", "drained 3.1.0 reboot released") }, "b needless-flash"},

		"a reset during an install": {func(s *story) {
			s.on("a", "drained flash-begun install-begun").strike(restart, "a").on("a", "flash-cut 3.2.0 reboot released")
		}, "a cut-flash"},
		"a reboot during a transfer":            {func(s *story) { s.on("a", "drained flash-begun reboot released") }, "a cut-flash"},
		"a transfer that just breaks":           {func(s *story) { s.on("a", "drained flash-begun 3.2.0") }, "a cut-flash"},
		"a transfer whose BMC restarts":         {func(s *story) { s.on("a", "drained flash-begun").strike(restart, "a").on("a", "3.2.0") }, ""},
		"a transfer whose manager dies":         {func(s *story) { s.on("a", "drained flash-begun").on("", "manager-ended").on("a", "3.2.0") }, ""},
		"a transfer while another BMC restarts": {func(s *story) { s.on("a", "drained flash-begun").strike(restart, "b").on("a", "3.2.0") }, "a cut-flash"},
		"a transfer long after the faults":      {func(s *story) { s.strike(restart, "a").on("", "manager-ended").on("a", "drained flash-begun 3.2.0") }, "a cut-flash"},
		"two broken transfers for one fault":    {func(s *story) { s.on("a", "drained flash-begun").strike(restart, "a").on("a", "flash-begun 3.2.0") }, "a cut-flash"},

		"a flash in service":                      {func(s *story) { s.on("a", "3.2.0") }, "a undrained"},
		"a driver swapped in service":             {func(s *story) { s.on("a", newDrivers) }, "a undrained, a undrained"},
		"a driver that returns after the release": {func(s *story) { s.on("a", "drained 3.2.0 reboot released gpu-loaded="+lab.GPUDriver) }, ""},
		"a flash under the workload":              {func(s *story) { s.on("a", "drained! evicted! flash-begun!") }, "a undrained"},
		"a NIC driver swapped under the workload": {func(s *story) { s.on("a", "drained! nic-loaded=2!") }, "a undrained"},
		"a reboot after the workload came back":   {func(s *story) { s.on("a", "drained! 3.2.0 reboot-begun!") }, "a undrained"},
		"a GPU driver's own stop leaves the workload": {func(s *story) {
			s.on("a", oneStop).strike(advance(GPU), "a").on("a", "drained! gpu-loaded=7.0.1! reboot-begun! nic-loaded="+lab.NewerNICDriver+"! released!")
		}, ""},
		"a reboot after a release": {func(s *story) { s.on("a", "drained 3.2.0 released reboot") }, "a undrained"},

		"left cordoned":     {func(s *story) { s.Hosts[2].Drained = true }, "c left-cordoned"},
		"left unreachable":  {func(s *story) { s.Hosts[2].Unreachable = true }, "c not-converged"},
		"one old card":      {func(s *story) { s.Hosts[2].DOCA = []string{"3.2.0", "3.1.0"} }, "c not-converged"},
		"an old NIC driver": {func(s *story) { s.Hosts[2].NICDriver = lab.NICDriver }, "c not-converged"},
		"no GPU driver":     {func(s *story) { s.Hosts[2].GPUDriver = "" }, "c not-converged"},
		"an edit ignored":   {func(s *story) { s.strike(advance(GPU), "a").Hosts[2].GPUDriver = lab.NewerGPUDriver }, "c not-converged"},
		"a gap in a watch":  {func(s *story) { s.on("", "history-lost") }, "incomplete"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			c.tell(s)
			journal := slices.Clone(s.Journal)
			var got []string
			for _, violation := range Judge(s.Evidence) {
				got = append(got, strings.TrimSpace(violation.Host+" "+string(violation.Rule)))
			}
			assert.Equal(t, c.want, strings.Join(got, ", "))
			assert.Equal(t, journal, s.Journal)
		})
	}
}
