package rollout

import (
	"maps"
	"slices"
	"time"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// Rollout is a Deployment that has started, and what is known of its hosts. Its methods edit the status in memory.
type Rollout struct {
	*Deployment
	// Machines has the hosts of a coordinated run that have a HostMaintenance.
	Machines map[string]Machine
	// RebootPod restarts a Node that has no DPUNode.
	RebootPod maintenancev1.RebootPod
	Now       time.Time
}

// Machine is a host as the coordinator sees it.
type Machine struct {
	*maintenancev1.HostMaintenance
	// BootID is its Node's, if it has one.
	BootID string
}

// Task is a Job that should exist: a run's next step, for all its hosts or for one batch.
type Task struct {
	Run  *dataplanev1.Run
	Step int
	// Batch and Hosts are set in a coordinated run.
	Batch int
	Hosts []string
}

// Service returns the name of the service to run.
func (t Task) Service() string { return t.Run.Steps[t.Step].Service }

func (r *Rollout) progress() *dataplanev1.Progress { return r.Status.Progress }

// Tasks returns the Jobs that should be running.
func (r *Rollout) Tasks() []Task {
	var tasks []Task
	for i := range r.progress().Runs {
		run := &r.progress().Runs[i]
		if !r.Coordinated() && run.Done < len(run.Steps) && len(run.Failures) == 0 {
			tasks = append(tasks, Task{Run: run, Step: run.Done})
		}
		batches := map[int]Task{}
		for _, host := range run.Hosts {
			if host.Batch != 0 && failureOf(run, host.Batch) == nil {
				batches[host.Batch] = Task{Run: run, Step: host.Done, Batch: host.Batch, Hosts: append(batches[host.Batch].Hosts, host.Name)}
			}
		}
		for _, batch := range slices.Sorted(maps.Keys(batches)) {
			tasks = append(tasks, batches[batch])
		}
	}
	return tasks
}

// Succeed records that a task's Job has succeeded. A batch ends at the reboot, after which its hosts return one by one.
func (r *Rollout) Succeed(task Task) {
	run := task.Run
	if task.Batch == 0 {
		run.Done++
		return
	}
	for i := range run.Hosts {
		if host := &run.Hosts[i]; host.Batch == task.Batch {
			if host.Done++; host.Done == len(run.Steps) || atReboot(run, host) {
				host.Batch = 0
			}
		}
	}
	recount(run)
}

func recount(run *dataplanev1.Run) {
	run.Done = len(run.Steps)
	for _, host := range run.Hosts {
		run.Done = min(run.Done, host.Done)
	}
}

// Fail records that a task's Job has run out of retries.
func (r *Rollout) Fail(task Task, failure dataplanev1.Failure) {
	failure.Service, failure.Batch = task.Service(), task.Batch
	task.Run.Failures = append(task.Run.Failures, failure)
	for i := range task.Run.Hosts {
		host := &task.Run.Hosts[i]
		if machine, found := r.Machines[host.Machine]; found && host.Batch == task.Batch {
			host.Retry = machine.Spec.Retry
		}
	}
}

func failureOf(run *dataplanev1.Run, batch int) *dataplanev1.Failure {
	for i := range run.Failures {
		if run.Failures[i].Batch == batch {
			return &run.Failures[i]
		}
	}
	return nil
}

func (r *Rollout) hasFailure() bool {
	return slices.ContainsFunc(r.progress().Runs, func(run dataplanev1.Run) bool { return len(run.Failures) > 0 })
}

// Over reports whether nothing is left to run, and if so whether all has succeeded. After a failure
// that takes the withdrawal of the changes that have not begun: until then each may yet get its turn.
func (r *Rollout) Over() (over, succeeded bool) {
	halted := r.hasFailure()
	for run, host := range r.hosts() {
		if host.Done == len(run.Steps) || failureOf(run, host.Batch) != nil {
			continue
		}
		if !halted || r.begun(run, host) || r.standing(run, host).change != nil {
			return false, false
		}
	}
	if len(r.Tasks()) > 0 {
		return false, false
	}
	return true, !halted
}
