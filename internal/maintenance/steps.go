package maintenance

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// This file moves changes through their steps. It only edits the status in memory.

var rebootOrder = []maintenancev1.RebootMethod{
	maintenancev1.RebootNone, maintenancev1.RebootSystem, maintenancev1.RebootSystemLevelReset, maintenancev1.RebootPowerCycle,
}

func stronger(a, b maintenancev1.RebootMethod) maintenancev1.RebootMethod {
	if slices.Index(rebootOrder, b) > slices.Index(rebootOrder, a) {
		return b
	}
	return a
}

// track brings the status's list of changes into line with what requestors report.
func track(host *maintenancev1.HostMaintenance, now time.Time) {
	registered := metav1.NewMicroTime(now.Truncate(time.Microsecond))
	for i := range host.Spec.Changes {
		if change := &host.Spec.Changes[i]; host.Status.ChangeStatus(change.Name) == nil {
			host.Status.Changes = append(host.Status.Changes, maintenancev1.ChangeStatus{
				Name: change.Name, Revision: change.Revision, Step: maintenancev1.StepQueued, Registered: registered,
			})
		}
	}
	for i := range host.Status.Changes {
		answer := &host.Status.Changes[i]
		change := host.Change(answer.Name)
		if change != nil && change.Revision != answer.Revision {
			answer.Revision, answer.Registered = change.Revision, registered
			if answer.Step != maintenancev1.StepQueued {
				answer.Step = maintenancev1.StepAdmitted
			}
		}
		if answer.Step != maintenancev1.StepQueued {
			follow(host, answer, change)
		}
	}
	host.Status.Changes = slices.DeleteFunc(host.Status.Changes, func(answer maintenancev1.ChangeStatus) bool {
		change := host.Change(answer.Name)
		return answer.Step == maintenancev1.StepQueued && (change == nil || change.State == maintenancev1.ChangeConfirmed)
	})
}

// follow updates the answer to a change that is part of the stop. The change is nil if it was withdrawn.
func follow(host *maintenancev1.HostMaintenance, answer *maintenancev1.ChangeStatus, change *maintenancev1.Change) {
	if change == nil || change.State != maintenancev1.ChangePending {
		answer.Slot = ""
	}
	if change == nil {
		answer.Step = maintenancev1.StepWithdrawn
		return
	}
	if !answer.Started && change.State == maintenancev1.ChangePending && host.Skips(change.Name, change.Revision) {
		answer.Step, answer.Slot = maintenancev1.StepQueued, ""
		return
	}
	if change.RebootPod != nil {
		host.Status.Stop.RebootPod = change.RebootPod.DeepCopy()
	}
	switch change.State {
	case maintenancev1.ChangePreparing, maintenancev1.ChangeFailed:
		switch {
		case !answer.Started:
			// Nothing has been done for it, so it is no reason to keep the host down.
			answer.Step = maintenancev1.StepQueued
		case change.State == maintenancev1.ChangeFailed:
			answer.Step = maintenancev1.StepFailed
		default:
			answer.Step = maintenancev1.StepAdmitted
		}
	case maintenancev1.ChangePending:
		if answer.Step != maintenancev1.StepTurn {
			answer.Step = maintenancev1.StepAdmitted
		}
		holdLimits(host.Status.Stop, change)
	case maintenancev1.ChangeStaged:
		// What has been owed since the turn stands, whatever count the requestor gives.
		owed := answer.Reboot != maintenancev1.RebootNone
		answer.Reboot = maintenancev1.RebootNone
		// A count from the future gets one reboot, not one after another until the host catches up.
		if seen := change.ObservedReboots; owed || seen == host.Status.Reboots || (seen > host.Status.Reboots && host.Status.Stop.Reboot == nil) {
			answer.Reboot = change.Reboot
		}
		if answer.Reboot != maintenancev1.RebootNone || answer.Step != maintenancev1.StepVerify {
			answer.Step = maintenancev1.StepStaged
		}
	case maintenancev1.ChangeConfirmed:
		answer.Reboot = maintenancev1.RebootNone
		switch {
		case !host.Reopened(change):
			answer.Step = maintenancev1.StepConfirmed
		case answer.Step != maintenancev1.StepVerify:
			answer.Step = maintenancev1.StepStaged
		}
	}
}

// openStop begins a stop that has no changes yet.
func openStop(host *maintenancev1.HostMaintenance, grant *schedule.Grant, now time.Time) {
	host.Status.Stops++
	host.Status.Stop = &maintenancev1.Stop{Started: kube.Seconds(now), EarlierReboots: new(host.Status.Reboots), Jobs: slices.Clone(grant.Jobs)}
}

// accept records a grant in a stop that is open.
func accept(host *maintenancev1.HostMaintenance, grant *schedule.Grant) {
	for _, name := range grant.Admit {
		answer, change := host.Status.ChangeStatus(name), host.Change(name)
		answer.Step = maintenancev1.StepAdmitted
		holdLimits(host.Status.Stop, change)
		follow(host, answer, change)
	}
	for _, name := range grant.Slots {
		host.Status.ChangeStatus(name).Slot = host.Change(name).Slot.Name
	}
}

func holdLimits(stop *maintenancev1.Stop, change *maintenancev1.Change) {
	for _, limit := range change.Limits {
		i := slices.IndexFunc(stop.Limits, func(held maintenancev1.HeldLimit) bool { return held.Name == limit.Name })
		if i < 0 {
			i = len(stop.Limits)
			stop.Limits = append(stop.Limits, maintenancev1.HeldLimit{Name: limit.Name})
		}
		if held := &stop.Limits[i]; limit.PerChange && !slices.Contains(held.Changes, change.Name) {
			held.Changes = append(held.Changes, change.Name)
		}
	}
}

// member is a change in the stop, with the coordinator's answer to it.
type member struct {
	*maintenancev1.Change
	answer *maintenancev1.ChangeStatus
}

// members returns the changes at any of the steps.
func members(host *maintenancev1.HostMaintenance, steps ...maintenancev1.Step) []member {
	var found []member
	for i := range host.Status.Changes {
		answer := &host.Status.Changes[i]
		if change := host.Change(answer.Name); change != nil && slices.Contains(steps, answer.Step) {
			found = append(found, member{change, answer})
		}
	}
	return found
}

// active returns the changes that the host is still stopped for.
func active(host *maintenancev1.HostMaintenance) []member {
	return members(host, maintenancev1.StepAdmitted, maintenancev1.StepTurn, maintenancev1.StepStaged, maintenancev1.StepVerify, maintenancev1.StepFailed)
}

func owedReboot(host *maintenancev1.HostMaintenance) maintenancev1.RebootMethod {
	owed := maintenancev1.RebootNone
	for _, answer := range host.Status.Changes {
		owed = stronger(owed, answer.Reboot)
	}
	return owed
}

// cutOff reports whether a flash may have taken the host's network away: it
// is owed a reboot, or is being read back while the host is away and may yet ask for another.
func cutOff(host *maintenancev1.HostMaintenance, away bool) bool {
	return host.Status.Stop.Closed && slices.ContainsFunc(host.Status.Changes, func(answer maintenancev1.ChangeStatus) bool {
		// The stage of a withdrawn change is no longer known.
		change := host.Change(answer.Name)
		return (change == nil || change.Stage == maintenancev1.StageFlash) &&
			(answer.Reboot != maintenancev1.RebootNone || (away && answer.Step == maintenancev1.StepVerify))
	})
}

// currentStage returns the unstaged changes of the stage that is under way, or else of the first stage that has any.
func currentStage(host *maintenancev1.HostMaintenance, away bool) []member {
	work := members(host, maintenancev1.StepAdmitted, maintenancev1.StepTurn)
	if cutOff(host, away) {
		// A change that starts over could not be made now, and its turn would hold up the reboot that it needs.
		work = slices.DeleteFunc(work, func(m member) bool {
			return m.Stage != maintenancev1.StageFlash && m.answer.Step != maintenancev1.StepTurn
		})
	}
	deciding := members(host, maintenancev1.StepTurn)
	if len(deciding) == 0 {
		deciding = work
	}
	if len(deciding) == 0 {
		return nil
	}
	stage := slices.MinFunc(deciding, func(a, b member) int { return schedule.InTurn(a.Change, b.Change) }).Stage
	// Another operator may reset a NIC or reboot in its turn, so no playbook runs beside it.
	lent := func(m member) bool { return m.Stage == stage && m.Requestor.Kind == nodemaintenance.Kind }
	lending := slices.ContainsFunc(deciding, lent)
	return slices.DeleteFunc(work, func(m member) bool { return m.Stage != stage || lent(m) != lending })
}

// giveTurns lets every change of the stage begin that can, and reports whether any did.
func giveTurns(stop *maintenancev1.Stop, stage []member) bool {
	given := false
	for _, m := range stage {
		if m.answer.Step == maintenancev1.StepTurn || m.State != maintenancev1.ChangePending || (m.Slot != nil && m.answer.Slot == "") {
			continue
		}
		// The reboot is owed from here on, even if the change is withdrawn halfway.
		m.answer.Step, m.answer.Started, m.answer.Reboot = maintenancev1.StepTurn, true, stronger(m.answer.Reboot, m.Reboot)
		m.answer.Drain = m.Effects.Drain.DeepCopy()
		stop.Closed = stop.Closed || m.Stage == maintenancev1.StageFlash
		given = true
	}
	return given
}

// undecidedSiblings returns the changes that may yet ask for the further reboot
// that another of their stage has asked for.
func undecidedSiblings(host *maintenancev1.HostMaintenance) []member {
	asking := slices.DeleteFunc(members(host, maintenancev1.StepStaged), func(m member) bool {
		return m.answer.Reboot == maintenancev1.RebootNone
	})
	return slices.DeleteFunc(members(host, maintenancev1.StepVerify), func(verifying member) bool {
		return !slices.ContainsFunc(asking, func(m member) bool { return m.Stage == verifying.Stage })
	})
}

// startVerifying tells the changes that need no further reboot to read their result back.
func startVerifying(host *maintenancev1.HostMaintenance) {
	for _, m := range members(host, maintenancev1.StepStaged) {
		if m.answer.Reboot == maintenancev1.RebootNone {
			m.answer.Step = maintenancev1.StepVerify
		}
	}
}

// mayStillJoin reports whether a change is queued that the open stop could take in.
func mayStillJoin(host *maintenancev1.HostMaintenance) bool {
	return !host.Status.Stop.Closed && slices.ContainsFunc(members(host, maintenancev1.StepQueued), func(m member) bool {
		return schedule.Ready(m.Change) && schedule.Queued(host, m.Change)
	})
}

// closeStop ends the stop. A change that is not confirmed goes back into the queue.
func closeStop(host *maintenancev1.HostMaintenance, now time.Time) {
	remember(host, now)
	host.Status.Stop = nil
	for i, answer := range host.Status.Changes {
		host.Status.Changes[i] = maintenancev1.ChangeStatus{
			Name: answer.Name, Revision: answer.Revision, Step: maintenancev1.StepQueued, Registered: answer.Registered,
		}
	}
	track(host, now)
}
