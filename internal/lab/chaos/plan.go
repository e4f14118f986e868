// Package chaos runs a one-stop upgrade in a lab under faults and edits that a
// seed picks, and judges it by what happened to the hosts.
package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Stage is a part of a host's stop that a strike can be tied to.
type Stage string

// The stages, in the order of a stop.
const (
	// Applied follows the apply of the upgrade, before any stop.
	Applied Stage = "apply"
	// Draining has a pod that has been evicted and has yet to go.
	Draining Stage = "drain"
	// Transferring has a card that has been wiped and is getting its image.
	Transferring Stage = "transfer"
	// Installing has a card that has its image and is installing it.
	Installing Stage = "install"
	// Starting has a card that is about to start its new OS.
	Starting Stage = "first boot"
	// Rebooting has a host that is switched off.
	Rebooting Stage = "reboot"
	// Returning has a host that is back, and is yet to be released.
	Returning Stage = "return"
	// Released has a host that is in service again.
	Released Stage = "release"
)

var stages = []Stage{Applied, Draining, Transferring, Installing, Starting, Rebooting, Returning, Released}

// Moment is the nth time that any host reaches a stage. It strikes that host.
type Moment struct {
	Stage Stage `json:"stage"`
	Nth   int   `json:"nth"`
	// DelayMillis lets the rollout run on first. Without it a drain, flash or reboot waits for the strike to land.
	DelayMillis int `json:"delayMillis,omitempty"`
}

func (m Moment) String() string {
	text := fmt.Sprintf("%s %d", m.Stage, m.Nth)
	if m.DelayMillis > 0 {
		text += fmt.Sprintf(" + %d ms", m.DelayMillis)
	}
	return text
}

// Action is what a strike does: one of these, a fault of a BMC, or a harmless edit.
type Action string

// The actions that the judge or the planner tell apart.
const (
	KillManager         Action = "kill-manager"
	KillDPUAgent        Action = "kill-dpu-agent"
	KillHostAgent       Action = "kill-host-agent"
	RestartAPIServer    Action = "restart-api-server"
	RestartDPUAPIServer Action = "restart-dpu-api-server"
	RestartEtcd         Action = "restart-etcd"

	BMCRestart        Action = "bmc-restart"
	BMCRestartMidTask Action = "bmc-restart-mid-task"
	BMCDead           Action = "bmc-dead"

	// Pause stops admissions for a while.
	Pause Action = "pause"
	// SetLimit gives the plan's limit another value.
	SetLimit Action = "set-limit"
	// Revert takes one part's upgrade back, and Advance moves it on to a third version.
	Revert  Action = "revert"
	Advance Action = "advance"
)

// bmcFaults pass by themselves, or once they are cleared. The others need a person.
var bmcFaults = []Action{BMCRestart, BMCRestartMidTask, BMCDead, "bmc-504", "bmc-504-install", "bmc-reject-if-match", "bmc-hang"}

// feederFaults end what carries an image to a card.
var feederFaults = []Action{BMCRestart, BMCRestartMidTask, BMCDead, KillHostAgent}

// Part is one of the three things that the upgrade changes.
type Part string

// The parts.
const (
	DPU Part = "dpu"
	NIC Part = "nic"
	GPU Part = "gpu"
)

// Strike is one fault or edit.
type Strike struct {
	At     Moment `json:"at"`
	Action Action `json:"action"`
	// Millis is how long an outage, a pause or a BMC's fault lasts.
	Millis int `json:"millis,omitempty"`
	// Acts is how many more things a DPU's agent does before it dies.
	Acts int `json:"acts,omitempty"`
	// Limit is for SetLimit, and Part for Revert and Advance.
	Limit int  `json:"limit,omitempty"`
	Part  Part `json:"part,omitempty"`
}

func (s Strike) String() string {
	switch {
	case s.Millis > 0:
		return fmt.Sprintf("%s for %d ms", s.Action, s.Millis)
	case s.Acts > 0:
		return fmt.Sprintf("%s after %d acts", s.Action, s.Acts)
	case s.Limit > 0:
		return fmt.Sprintf("%s to %d", s.Action, s.Limit)
	case s.Part != "":
		return fmt.Sprintf("%s %s", s.Action, s.Part)
	}
	return string(s.Action)
}

func millis(n int) time.Duration { return time.Duration(n) * time.Millisecond }

// Plan is all that a seed decides.
type Plan struct {
	Seed        uint64 `json:"seed"`
	Hosts       int    `json:"hosts"`
	DPUsPerHost int    `json:"dpusPerHost"`
	HostTrusted bool   `json:"hostTrusted"`
	// Limit is how many hosts may be down. Limiter is the one field that says so: the others allow all.
	Limit   int     `json:"limit"`
	Limiter Limiter `json:"limiter"`
	// Strikes are in the order of their moments.
	Strikes []Strike `json:"strikes"`
}

func (p Plan) String() string {
	mode := "zero-trust"
	if p.HostTrusted {
		mode = "host-trusted"
	}
	return fmt.Sprintf("%d %s hosts, %d DPUs, %d down at once by %s", p.Hosts, mode, p.Hosts*p.DPUsPerHost, p.Limit, p.Limiter)
}

// planner draws a plan.
type planner struct {
	Plan
	random *rand.Rand
}

// NewPlan returns the same plan for the same arguments. It has more strikes for more hosts.
func NewPlan(seed uint64, hosts int) Plan {
	p := &planner{Plan: Plan{Seed: seed, Hosts: hosts, DPUsPerHost: 1}, random: rand.New(rand.NewPCG(seed, 0x70697463726577))}
	p.HostTrusted = p.oneIn(3)
	if p.oneIn(4) {
		p.DPUsPerHost = 2
	}
	p.Limit, p.Limiter = p.between(max(1, hosts/4), max(1, hosts/2)), pick(p, limiters...)
	p.edits()
	p.outages()
	for range min((hosts+3)/4, 10) {
		p.kills()
	}
	slices.SortStableFunc(p.Strikes, func(a, b Strike) int {
		return cmp.Or(cmp.Compare(a.At.Nth, b.At.Nth), cmp.Compare(slices.Index(stages, a.At.Stage), slices.Index(stages, b.At.Stage)), cmp.Compare(a.At.DelayMillis, b.At.DelayMillis))
	})
	return p.Plan
}

func (p *planner) edits() {
	// Until a host has been drained, the upgrade itself may not have been taken in.
	during := stages[1:]
	for range 2 {
		p.add(Strike{Action: pick(p, harmlessEdits...).action}, stages...)
	}
	if p.oneIn(4) {
		p.add(Strike{Action: Pause, Millis: p.between(500, 3000)}, stages...)
	}
	if p.oneIn(2) {
		limit := p.Limit + 1
		if p.Limit > 1 && !p.oneIn(4) {
			limit = p.between(1, p.Limit-1)
		}
		// An early edit leaves more stops to be judged by it.
		p.add(Strike{Action: SetLimit, Limit: limit}, during...).At.Nth = p.between(1, (p.Hosts+1)/2)
	}
	if p.oneIn(2) {
		edit := p.add(Strike{Action: pick(p, Revert, Advance), Part: pick(p, DPU, NIC, GPU)}, during...)
		// A part's own limit binds only the stops that change that part.
		if edit.Action == Revert || edit.Part != p.Limiter.part() {
			p.Limiter = ByPolicy
		}
	}
}

// outages are few, since the start of an API server is most of what a run costs.
func (p *planner) outages() {
	p.add(Strike{Action: RestartAPIServer, Millis: p.between(1, 2000)}, stages...)
	p.add(Strike{Action: RestartEtcd, Millis: p.between(1, 2000)}, stages...)
	if p.oneIn(2) {
		p.add(Strike{Action: RestartDPUAPIServer, Millis: p.between(1, 2000)}, stages...)
	}
}

func (p *planner) kills() {
	for range p.between(2, 4) {
		p.add(Strike{Action: KillManager}, stages...)
	}
	for range p.between(1, 2) {
		p.add(Strike{Action: KillDPUAgent, Acts: p.between(1, 40)}, Starting, Rebooting).At.DelayMillis = 0
	}
	for range p.between(2, 3) {
		if p.HostTrusted {
			p.add(Strike{Action: KillHostAgent}, Draining, Transferring, Installing, Starting, Returning)
		} else {
			p.add(Strike{Action: pick(p, bmcFaults...), Millis: p.between(500, 4000)}, Draining, Transferring, Installing, Starting, Rebooting)
		}
	}
}

// add gives a strike a moment in one of the stages.
func (p *planner) add(strike Strike, among ...Stage) *Strike {
	strike.At = Moment{Stage: pick(p, among...), Nth: p.between(1, p.Hosts)}
	if p.oneIn(2) {
		strike.At.DelayMillis = p.between(1, 250)
	}
	switch {
	case strike.At.Stage == Applied:
		strike.At.Nth = 1
	case strike.At.Stage == Released && strike.At.Nth == p.Hosts:
		// The last release is the end of the rollout.
		strike.At.Nth = max(1, p.Hosts-1)
	}
	p.Strikes = append(p.Strikes, strike)
	return &p.Strikes[len(p.Strikes)-1]
}

func (p *planner) oneIn(n int) bool          { return p.random.IntN(n) == 0 }
func (p *planner) between(low, high int) int { return low + p.random.IntN(high-low+1) }

func pick[T any](p *planner, choices ...T) T { return choices[p.random.IntN(len(choices))] }
