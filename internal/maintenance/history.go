package maintenance

import (
	"slices"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// remember adds the open stop, which is about to be closed, to the host's history.
func remember(host *maintenancev1.HostMaintenance, now time.Time) {
	status, stop := &host.Status, host.Status.Stop
	past := maintenancev1.PastStop{Started: stop.Started, Ended: kube.Seconds(now), Failure: stop.Failure, Jobs: stop.Jobs}
	switch {
	case stop.EarlierReboots != nil:
		past.Reboots = max(0, status.Reboots-*stop.EarlierReboots)
	case stop.Reboot != nil:
		past.Reboots = 1
	}
	cutShort, made := stop.NodeGone || (host.DeletionTimestamp != nil && status.Phase == maintenancev1.PhaseFailed), false
	for _, answer := range status.Changes {
		if answer.Step == maintenancev1.StepQueued {
			continue
		}
		entry := maintenancev1.PastChange{Name: answer.Name, Revision: answer.Revision, Confirmed: answer.Started && answer.Step == maintenancev1.StepConfirmed}
		if change := host.Change(answer.Name); change != nil {
			entry.Requestor, entry.Stage = new(change.Requestor), change.Stage
		}
		made = made || entry.Confirmed
		past.Changes = append(past.Changes, entry)
	}
	switch {
	case cutShort:
		past.Outcome = maintenancev1.OutcomeAbandoned
	case made:
		past.Outcome = maintenancev1.OutcomeSucceeded
	default:
		past.Outcome = maintenancev1.OutcomeWithdrawn
	}
	status.History = append(status.History, past)
	status.History = slices.Delete(status.History, 0, max(0, len(status.History)-maintenancev1.HistoryLength))
}

// keptFor returns how much longer a host that has neither changes nor a stop is kept for its history.
func (v *visit) keptFor() time.Duration {
	history, keep := v.host.Status.History, v.rules.KeepHistory()
	if keep == 0 || len(history) == 0 || v.host.DeletionTimestamp != nil {
		return 0
	}
	mayBeCanary := v.rules.HasCanaries() && slices.ContainsFunc(history[len(history)-1].Changes, schedule.NeedsNoNode)
	if v.node == nil && v.dpuNode == nil && !mayBeCanary {
		return 0
	}
	return max(0, history[len(history)-1].Ended.Add(keep).Sub(v.now))
}
