package schedule

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// queue is a host with those of its changes that wait for a stop.
type queue struct {
	Host
	changes []queued
	// ready are those of the changes that could be let into a stop.
	ready  []*maintenancev1.Change
	oldest time.Time
	// trials are those that the ready changes have yet to pass, and preferred is true if one of them wants this host.
	trials    []*trial
	preferred bool
	// held has a reason if room would not help the host, and early if it only sits out the quiet period.
	held, early Verdict
}

type queued struct {
	*maintenancev1.Change
	registered time.Time
}

// newQueues leaves out the hosts that are settled. All queues share two arrays, since there may be thousands in each decision.
func newQueues(hosts []Host, now time.Time) []queue {
	count, total := 0, 0
	for _, host := range hosts {
		if !host.Settled() {
			count, total = count+1, total+len(host.Spec.Changes)
		}
	}
	queues, changes, ready := make([]queue, 0, count), make([]queued, 0, total), make([]*maintenancev1.Change, 0, total)
	for _, host := range hosts {
		if host.Settled() {
			continue
		}
		q := queue{Host: host, oldest: now}
		if host.Status.Stop != nil {
			q.oldest = host.Status.Stop.Started.Time
		}
		for i := range host.Spec.Changes {
			change := &host.Spec.Changes[i]
			if !Queued(host.HostMaintenance, change) {
				continue
			}
			entry := queued{change, now}
			if answer := host.Status.ChangeStatus(change.Name); answer != nil && answer.Revision == change.Revision {
				entry.registered = answer.Registered.Time
			}
			if changes, q.oldest = append(changes, entry), sooner(q.oldest, entry.registered); Ready(change) {
				ready = append(ready, change)
			}
		}
		q.changes, q.ready = slices.Clip(changes), slices.Clip(ready)
		queues, changes, ready = append(queues, q), changes[len(changes):], ready[len(ready):]
	}
	return queues
}

// Queued reports whether a change waits for a stop.
func Queued(host *maintenancev1.HostMaintenance, change *maintenancev1.Change) bool {
	return change.State != maintenancev1.ChangeConfirmed && !host.InStop(change.Name) && !host.Skips(change.Name, change.Revision)
}

// inStop returns the changes that are part of the open stop.
func (q *queue) inStop() []queued {
	var members []queued
	for i := range q.Status.Changes {
		answer := &q.Status.Changes[i]
		if change := q.Change(answer.Name); change != nil && answer.Step != maintenancev1.StepQueued {
			members = append(members, queued{change, answer.Registered.Time})
		}
	}
	return members
}

// failed reports whether the open stop has failed, even if it is being tried again.
func (q *queue) failed() bool {
	return q.Status.Stop != nil && (q.Status.Stop.Failure != "" || q.Status.Phase == maintenancev1.PhaseFailed)
}

// stuck reports whether the open stop cannot be expected to end by itself.
func (q *queue) stuck() bool {
	return q.Status.Stop != nil && (q.Status.Phase == maintenancev1.PhaseFailed || meta.IsStatusConditionTrue(q.Status.Conditions, maintenancev1.ConditionStalled))
}

// Ready reports whether a change that is not in a stop could be let into one.
// One that is Staged already had its stop ended early, and still needs its reboot.
func Ready(change *maintenancev1.Change) bool {
	return change.State == maintenancev1.ChangePending || change.State == maintenancev1.ChangeStaged
}

// lackingSlots returns the changes, in the stop or being admitted, that need a slot and have none.
func (q *queue) lackingSlots(admitted []*maintenancev1.Change) []*maintenancev1.Change {
	var lacking []*maintenancev1.Change
	for i := range q.Spec.Changes {
		change := &q.Spec.Changes[i]
		if change.Slot == nil || change.State != maintenancev1.ChangePending {
			continue
		}
		if slices.Contains(admitted, change) || (q.InStop(change.Name) && q.Status.ChangeStatus(change.Name).Slot == "") {
			lacking = append(lacking, change)
		}
	}
	// A slot in the hands of a later change would keep an earlier one, and so both, waiting.
	slices.SortStableFunc(lacking, InTurn)
	return lacking
}

var stageOrder = []maintenancev1.Stage{maintenancev1.StagePlaybook, maintenancev1.StageGPU, maintenancev1.StageNIC, maintenancev1.StageFlash}

// InTurn orders changes by when their turn comes.
func InTurn(a, b *maintenancev1.Change) int {
	return slices.Index(stageOrder, a.Stage) - slices.Index(stageOrder, b.Stage)
}

func (q *queue) nothingReady() Verdict {
	if len(q.changes) == 0 {
		return Verdict{Reason: maintenancev1.WaitSkipped, Message: "its changes are skipped; to have them made after all, run: pitcrew rollout skip --undo " + q.Name}
	}
	if preparing := q.describe(maintenancev1.ChangePreparing); preparing != "" {
		return Verdict{Reason: maintenancev1.WaitPreparing, Message: preparing}
	}
	return Verdict{Reason: maintenancev1.WaitChangeRefused, Message: q.describe(maintenancev1.ChangeFailed)}
}

func (q *queue) describe(state maintenancev1.ChangeState) string {
	var lines []string
	for _, change := range q.changes {
		if change.State == state {
			lines = append(lines, Describe(change.Change))
		}
	}
	return kube.Some(lines)
}

// Describe names a change and who asked for it, with the requestor's message if there is one.
func Describe(change *maintenancev1.Change) string {
	text := fmt.Sprintf("%s of %s", change.Name, change.Requestor)
	if change.Message != "" {
		text += ": " + change.Message
	}
	return text
}

func names(changes []*maintenancev1.Change) []string {
	list := make([]string, len(changes))
	for i, change := range changes {
		list[i] = change.Name
	}
	return list
}
