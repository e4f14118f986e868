package maintenance

import (
	"maps"
	"slices"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// retractions notices a requestor that is taking its changes back, as in a
// revert. It does so host by host, and the place that one host gives up must
// not go to the next just before that one's change is taken back too.
type retractions struct {
	hosts  map[string]*hostWants
	bursts map[maintenancev1.Requestor]burst
	looks  int
}

// hostWants has the changes of one version of a host that were wanted and had not had a turn.
type hostWants struct {
	resourceVersion string
	untouched       map[string]maintenancev1.Requestor
	// ended counts the stops that were over by then.
	ended int32
	look  int
}

type burst struct{ first, last time.Time }

// observe returns, for each such requestor, until when its other changes should wait.
func (r *retractions) observe(hosts []*maintenancev1.HostMaintenance, rules schedule.Rules, now time.Time) map[maintenancev1.Requestor]time.Time {
	if r.bursts == nil {
		r.hosts, r.bursts = map[string]*hostWants{}, map[maintenancev1.Requestor]burst{}
	}
	maps.DeleteFunc(r.bursts, func(_ maintenancev1.Requestor, b burst) bool { return now.Sub(b.last) >= rules.Quiet })
	takenBack := func(changes map[string]maintenancev1.Requestor) {
		for _, requestor := range changes {
			b, ok := r.bursts[requestor]
			if !ok {
				b.first = now
			}
			r.bursts[requestor] = burst{b.first, now}
		}
	}
	r.looks++
	for _, host := range hosts {
		wants := r.hosts[host.Name]
		if wants == nil {
			wants = &hostWants{}
			r.hosts[host.Name] = wants
		}
		if wants.look = r.looks; wants.resourceVersion == "" || wants.resourceVersion != host.ResourceVersion {
			takenBack(wants.update(host))
		}
	}
	if len(r.hosts) > len(hosts) {
		for name, wants := range r.hosts {
			if wants.look != r.looks {
				takenBack(wants.untouched)
				delete(r.hosts, name)
			}
		}
	}

	until := make(map[maintenancev1.Requestor]time.Time, len(r.bursts))
	for requestor, b := range r.bursts {
		until[requestor] = b.first.Add(min(b.last.Sub(b.first)+rules.Quiet, rules.MaxGather))
	}
	return until
}

// update takes in a new version of the host, and returns the changes that have been taken back.
func (w *hostWants) update(host *maintenancev1.HostMaintenance) map[string]maintenancev1.Requestor {
	gone, stopped := w.untouched, host.Status.Stop == nil && host.Status.Stops > w.ended
	if host.Status.Stop == nil {
		w.ended = host.Status.Stops
	}
	w.resourceVersion, w.untouched = host.ResourceVersion, nil
	for i := range host.Spec.Changes {
		change := &host.Spec.Changes[i]
		if answer := host.Status.ChangeStatus(change.Name); (answer != nil && answer.Started) || (stopped && wasMade(host, change)) {
			delete(gone, change.Name)
		} else if change.State != maintenancev1.ChangeConfirmed {
			if delete(gone, change.Name); w.untouched == nil {
				w.untouched = map[string]maintenancev1.Requestor{}
			}
			w.untouched[change.Name] = change.Requestor
		}
	}
	return gone
}

// wasMade reports whether the host's last stop made a change. A short one may have passed between two looks.
func wasMade(host *maintenancev1.HostMaintenance, change *maintenancev1.Change) bool {
	history := host.Status.History
	if len(history) == 0 || change.State != maintenancev1.ChangeConfirmed {
		return false
	}
	last := history[len(history)-1]
	return slices.ContainsFunc(last.Changes, func(c maintenancev1.PastChange) bool {
		return c.Confirmed && c.Name == change.Name && c.Revision == change.Revision
	})
}
