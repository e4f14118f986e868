package rollout

import (
	"iter"
	"slices"
	"time"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// How long a host that is clear waits for others to share its Jobs.
const (
	// lingerForStopped is for hosts that are still draining or rebooting.
	lingerForStopped = 20 * time.Second
	// lingerForQueued is for those whose admission may be on its way.
	lingerForQueued = 2 * time.Second
)

type (
	run  = dataplanev1.Run
	host = dataplanev1.HostProgress
)

func (r *Rollout) hosts() iter.Seq2[*run, *host] {
	return func(yield func(*run, *host) bool) {
		for i := range r.progress().Runs {
			run := &r.progress().Runs[i]
			for j := range run.Hosts {
				if !yield(run, &run.Hosts[j]) {
					return
				}
			}
		}
	}
}

func atReboot(run *run, host *host) bool   { return host.Reboots && host.Done == rebootStep(run) }
func pastReboot(run *run, host *host) bool { return host.Reboots && host.Done > rebootStep(run) }

// standing is this Deployment's change on a host, and the coordinator's answer. Either may be missing.
type standing struct {
	Machine
	change *maintenancev1.Change
	answer maintenancev1.ChangeStatus
}

func (r *Rollout) standing(run *run, host *host) standing {
	machine, found := r.Machines[host.Machine]
	s := standing{Machine: machine}
	if !found {
		return s
	}
	name := ChangeName(r.Namespace, run.NodeSet)
	if change := machine.Change(name); change != nil && change.Revision == Revision(r.Deployment) {
		s.change = change
		if answer := machine.Status.ChangeStatus(name); answer != nil && answer.Revision == change.Revision {
			s.answer = *answer
		}
	}
	return s
}

// hasTurn reports whether the services before the reboot may run.
func (s standing) hasTurn() bool {
	return s.answer.Step == maintenancev1.StepTurn && s.change.State == maintenancev1.ChangePending
}

// isBack reports whether the services after the reboot may run. Another change that is
// not confirmed may yet have the host rebooted again, or still have its network down.
func (s standing) isBack() bool {
	if s.answer.Step != maintenancev1.StepVerify || s.change.State != maintenancev1.ChangeStaged || s.Status.Stop == nil {
		return false
	}
	if reboot := s.Status.Stop.Reboot; reboot != nil && (!reboot.Finished || (reboot.BootID != "" && reboot.BootID == s.BootID)) {
		return false
	}
	return !slices.ContainsFunc(s.Spec.Changes, func(other maintenancev1.Change) bool {
		return other.Requestor.Kind != dataplanev1.KindDeployment && s.InStop(other.Name) && (other.State != maintenancev1.ChangeConfirmed || s.Reopened(&other))
	})
}

// clear reports whether the host's next step may be run now.
func (r *Rollout) clear(run *run, host *host) bool {
	switch {
	case host.Done == len(run.Steps) || atReboot(run, host):
		return false
	case pastReboot(run, host):
		return r.standing(run, host).isBack()
	}
	return r.standing(run, host).hasTurn()
}

// begun reports whether the host has had its turn, and so goes on even if another has failed.
func (r *Rollout) begun(run *run, host *host) bool {
	return host.Done > 0 || host.Batch != 0 || r.standing(run, host).answer.Started
}

// Dismiss takes the hosts whose stop has ended early out of a batch that has no Job, and reports whether there were any.
func (r *Rollout) Dismiss(task Task) (dismissed bool) {
	for i := range task.Run.Hosts {
		if host := &task.Run.Hosts[i]; host.Batch == task.Batch && !r.clear(task.Run, host) {
			host.Batch, dismissed = 0, true
		}
	}
	return dismissed
}

// Retry takes the failed hosts for which a retry has been asked out of their batches, and reports whether there were any.
func (r *Rollout) Retry() (retried bool) {
	for run, host := range r.hosts() {
		if s := r.standing(run, host); failureOf(run, host.Batch) != nil && s.change != nil && s.Spec.Retry > host.Retry {
			host.Batch, host.Retry, retried = 0, 0, true
			run.Failures = slices.DeleteFunc(run.Failures, func(failure dataplanev1.Failure) bool {
				return !slices.ContainsFunc(run.Hosts, func(h dataplanev1.HostProgress) bool { return h.Batch == failure.Batch })
			})
		}
	}
	return retried
}

// Gather notes the reboots that are over, and puts the hosts that are clear into new batches. It
// returns how soon to call again for those that wait for company, or zero.
func (r *Rollout) Gather() (again time.Duration) {
	for run, host := range r.hosts() {
		if atReboot(run, host) && r.standing(run, host).isBack() {
			host.Done++
			recount(run)
		}
	}
	for run, first := range r.hosts() {
		if first.Batch != 0 || !r.clear(run, first) {
			continue
		}
		members, until := r.company(run, first)
		if wait := until.Sub(r.Now); wait > 0 {
			again = kube.Sooner(again, wait)
			continue
		}
		r.progress().Batches++
		for _, member := range members {
			member.Batch = r.progress().Batches
		}
	}
	return again
}

// company returns the clear hosts that have the same steps before them as one, and until when more may join.
func (r *Rollout) company(run *run, first *host) (members []*host, until time.Time) {
	var linger time.Duration
	since := r.Now
	for i := range run.Hosts {
		host := &run.Hosts[i]
		alike := host.Done == first.Done || (atReboot(run, host) && host.Done+1 == first.Done)
		if host.Batch != 0 || host.Reboots != first.Reboots || !alike {
			continue
		}
		switch s := r.standing(run, host); {
		case r.clear(run, host):
			members = append(members, host)
			if s.Status.Wait == nil {
				since = time.Time{}
			} else if s.Status.Wait.Since.Time.Before(since) {
				since = s.Status.Wait.Since.Time
			}
		case s.change == nil:
		case s.InStop(s.change.Name):
			linger = lingerForStopped
		default:
			linger = max(linger, lingerForQueued)
		}
	}
	if len(members) >= int(r.maxUnavailable()) {
		linger = 0
	}
	return members, since.Add(linger)
}

// Counts returns how many hosts a coordinated run has finished, and how many it has in all.
func (r *Rollout) Counts() (done, all int) {
	for run, host := range r.hosts() {
		if all++; host.Done == len(run.Steps) {
			done++
		}
	}
	return done, all
}

// maxUnavailable falls back to one host if the annotation was spoilt after the start.
func (r *Rollout) maxUnavailable() int32 {
	_, all := r.Counts()
	limit, _ := r.MaxUnavailable(all)
	return limit
}
