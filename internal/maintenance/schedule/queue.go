package schedule

import (
	"fmt"
	"slices"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// queue is a host with those of its changes that wait for a stop.
type queue struct {
	Host
	changes []queued
	oldest  time.Time
}

type queued struct {
	*maintenancev1.Change
	registered time.Time
}

func newQueue(host Host, now time.Time) *queue {
	q := &queue{Host: host, oldest: now}
	if host.Status.Stop != nil {
		q.oldest = host.Status.Stop.Started.Time
	}
	for i := range host.Spec.Changes {
		change := &host.Spec.Changes[i]
		if change.State == maintenancev1.ChangeConfirmed || host.InStop(change.Name) {
			continue
		}
		registered := now
		if answer := host.Status.ChangeStatus(change.Name); answer != nil && answer.Revision == change.Revision {
			registered = answer.Registered.Time
		}
		q.changes = append(q.changes, queued{change, registered})
		if registered.Before(q.oldest) {
			q.oldest = registered
		}
	}
	return q
}

// Ready reports whether a change that is not in a stop could be let into one.
// One that is Staged already had its stop ended early, and still needs its reboot.
func Ready(change *maintenancev1.Change) bool {
	return change.State == maintenancev1.ChangePending || change.State == maintenancev1.ChangeStaged
}

func (q *queue) ready() []*maintenancev1.Change {
	var ready []*maintenancev1.Change
	for _, change := range q.changes {
		if Ready(change.Change) {
			ready = append(ready, change.Change)
		}
	}
	return ready
}

// lackingSlots returns the changes, in the stop or being admitted, that need a slot and have none.
func (q *queue) lackingSlots(admitted []string) []*maintenancev1.Change {
	var lacking []*maintenancev1.Change
	for i := range q.Spec.Changes {
		change := &q.Spec.Changes[i]
		if change.Slot == nil || change.State != maintenancev1.ChangePending {
			continue
		}
		if slices.Contains(admitted, change.Name) || (q.InStop(change.Name) && q.Status.ChangeStatus(change.Name).Slot == "") {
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
