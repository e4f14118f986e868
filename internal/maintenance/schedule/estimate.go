package schedule

import (
	"slices"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// Estimate is how long a stop is expected to take.
type Estimate struct {
	// Length is what nine in ten of the past stops stayed within, and Typical what half did.
	Length, Typical time.Duration
	// Samples counts those stops. With none, both times are the policy's stopEstimate.
	Samples int
}

// stages is a set of stages, one bit for each.
type stages uint8

func (s stages) with(stage maintenancev1.Stage) stages {
	return s | 1<<max(0, slices.Index(stageOrder, stage))
}

// Estimates tells the length of stops from the fleet's history.
type Estimates struct {
	hosts    []Host
	fallback time.Duration
	// past has the length of each host's latest good stop of each kind. It is read when first needed.
	past  map[stages][]time.Duration
	known map[stages]Estimate
}

// NewEstimates returns the estimates for a fleet. The hosts must not change while they are in use.
func NewEstimates(hosts []Host, rules Rules) *Estimates {
	return &Estimates{hosts: hosts, fallback: rules.StopEstimate, known: map[stages]Estimate{}}
}

// Of goes by the stops that had the same stages, or failing that by those that had these among others.
func (e *Estimates) Of(changes []*maintenancev1.Change) Estimate {
	var wanted stages
	for _, change := range changes {
		wanted = wanted.with(change.Stage)
	}
	if estimate, ok := e.known[wanted]; ok {
		return estimate
	}
	if e.past == nil {
		e.read()
	}
	lengths := slices.Clone(e.past[wanted])
	if len(lengths) == 0 {
		for kind, more := range e.past {
			if kind&wanted == wanted {
				lengths = append(lengths, more...)
			}
		}
	}
	estimate := Estimate{Length: e.fallback, Typical: e.fallback}
	if n := len(lengths); n > 0 {
		slices.Sort(lengths)
		// Both ends of a stop are stored in whole seconds.
		estimate = Estimate{Length: lengths[(9*n+9)/10-1] + time.Second, Typical: max(lengths[n/2], time.Second), Samples: n}
	}
	e.known[wanted] = estimate
	return estimate
}

// read leaves out the stops that failed on the way, which took as long as a person did to notice.
func (e *Estimates) read() {
	e.past = map[stages][]time.Duration{}
	for _, host := range e.hosts {
		var seen uint16
		for i := len(host.Status.History) - 1; i >= 0; i-- {
			stop := &host.Status.History[i]
			var kind stages
			for j := range stop.Changes {
				if stop.Changes[j].Confirmed {
					kind = kind.with(stop.Changes[j].Stage)
				}
			}
			if stop.Outcome == maintenancev1.OutcomeSucceeded && stop.Failure == "" && seen&(1<<kind) == 0 {
				seen |= 1 << kind
				e.past[kind] = append(e.past[kind], stop.Ended.Sub(stop.Started.Time))
			}
		}
	}
}
