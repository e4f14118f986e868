package maintenance

import (
	"maps"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// retractions notices a requestor that is taking its changes back, as in a
// revert. It does so host by host, and the place that one host gives up must
// not go to the next just before that one's change is taken back too.
type retractions struct {
	// untouched has the changes that were wanted and had not had a turn at the last look.
	untouched map[hostChange]maintenancev1.Requestor
	bursts    map[maintenancev1.Requestor]burst
}

type hostChange struct{ host, change string }

type burst struct{ first, last time.Time }

// observe returns, for each such requestor, until when its other changes should wait.
func (r *retractions) observe(hosts []maintenancev1.HostMaintenance, rules schedule.Rules, now time.Time) map[maintenancev1.Requestor]time.Time {
	untouched := make(map[hostChange]maintenancev1.Requestor, len(r.untouched))
	for i := range hosts {
		host := &hosts[i]
		for j := range host.Spec.Changes {
			change := &host.Spec.Changes[j]
			key := hostChange{host.Name, change.Name}
			if answer := host.Status.ChangeStatus(change.Name); answer != nil && answer.Started {
				delete(r.untouched, key)
			} else if change.State != maintenancev1.ChangeConfirmed {
				delete(r.untouched, key)
				untouched[key] = change.Requestor
			}
		}
	}

	if r.bursts == nil {
		r.bursts = map[maintenancev1.Requestor]burst{}
	}
	maps.DeleteFunc(r.bursts, func(_ maintenancev1.Requestor, b burst) bool { return now.Sub(b.last) >= rules.Quiet })
	for _, requestor := range r.untouched {
		b, ok := r.bursts[requestor]
		if !ok {
			b.first = now
		}
		r.bursts[requestor] = burst{b.first, now}
	}
	r.untouched = untouched

	until := make(map[maintenancev1.Requestor]time.Time, len(r.bursts))
	for requestor, b := range r.bursts {
		until[requestor] = b.first.Add(min(b.last.Sub(b.first)+rules.Quiet, rules.MaxGather))
	}
	return until
}
