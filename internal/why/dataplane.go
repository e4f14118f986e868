package why

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
)

// refineDataplane improves on the finding that any object gets, if it is of the data plane.
func (w *World) refineDataplane(f *finding) {
	if set := find[*rollout.NodeSet](w, f.Ref); set != nil && set.DeletionTimestamp == nil {
		w.refineNodeSet(f, set)
	}
	if d := find[*rollout.Deployment](w, f.Ref); d != nil && d.DeletionTimestamp == nil {
		w.refineAnsibleRun(f, d)
	}
}

func (w *World) refineNodeSet(f *finding, set *rollout.NodeSet) {
	if setup := set.Status.Conditions.Get(dataplanev1.ConditionSetupReady); setup.Status != corev1.ConditionTrue {
		if f.remedy = wait("Nothing, unless it lasts: another operator is at work on what the message names."); setup.Reason == dataplanev1.ReasonError {
			f.remedy = act("Supply or mend what the message names. The NodeSet then goes on by itself.", kubectl("edit", f.Ref))
		}
		return
	}
	f.remedy = act("Nothing runs until you create an " + dataplanev1.KindDeployment + " that lists this NodeSet, and whose ansibleLimit leaves out no host that needs it.")
	for _, d := range slices.SortedFunc(slices.Values(w.AnsibleRuns), rollout.InOrder) {
		if d.Namespace == set.Namespace && d.Has(set.Name) && !d.Ended() {
			f.next, f.remedy = append(f.next, refOf(dataplanev1.KindDeployment, d)), wait(nothingToDo)
		}
	}
}

func (w *World) refineAnsibleRun(f *finding, d *rollout.Deployment) {
	progress := d.Status.Progress
	switch {
	case progress != nil && d.Failed():
		f.next = nil
		for _, run := range progress.Runs {
			for _, failure := range run.Failures {
				f.parts = append(f.parts, failedJob(f.Step, &run, failure))
			}
		}
	case f.Reason == dataplanev1.ReasonError:
		f.next, f.remedy = nil, act("Supply or mend what the message names, and the run goes on by itself. If its own spec is at fault, delete it and create another.")
	case progress == nil:
		for _, name := range d.Spec.NodeSets {
			ref := Ref{Kind: dataplanev1.KindNodeSet, Namespace: d.Namespace, Name: name}
			if set := find[*rollout.NodeSet](w, ref); set == nil {
				f.remedy = act("Create the NodeSet, or delete this Deployment.")
			} else if !set.Status.Conditions.IsTrue(dataplanev1.ConditionSetupReady) {
				f.next = append(f.next, ref)
			}
		}
	default:
		for _, run := range progress.Runs {
			if c := d.Status.NodeSetConditions[run.NodeSet].Get(dataplanev1.ConditionNodeSetDeploymentReady); c.Status != corev1.ConditionTrue && !progress.Coordinated {
				step := Step{Ref: f.Ref, Reason: "Running/" + run.NodeSet, Message: "NodeSet " + run.NodeSet + ": " + c.Message, Since: c.LastTransitionTime.Time}
				f.parts = append(f.parts, &finding{Step: step, remedy: playbooksRun(f.Ref)})
			}
		}
	}
}

func playbooksRun(deployment Ref) remedy {
	return wait("Nothing, unless it lasts: then see whether the runner's pod has started, and read its log.",
		command("kubectl", "-n", deployment.Namespace, "get", "jobs,pods", "-l", dataplanev1.DeploymentLabel+"="+deployment.Name))
}

// failedJob names the service, the hosts and the tasks of one failure.
func failedJob(of Step, run *dataplanev1.Run, failure dataplanev1.Failure) *finding {
	f := &finding{Step: of}
	f.Reason += "/" + failure.Job
	f.Message = "service " + failure.Service + " on NodeSet " + run.NodeSet + ": " + rollout.Explain(failure)
	advice := "The log has the task's result. Mend the host, the variable or the playbook, and create another Deployment; this one can stay."
	commands := []string{kubectl("logs", Ref{Kind: "Job", Namespace: of.Namespace, Name: failure.Job})}
	var stopped []string
	for _, host := range run.Hosts {
		if host.Batch == failure.Batch {
			stopped = append(stopped, host.Machine)
		}
	}
	if len(stopped) > 0 {
		advice += " The batch's hosts stay stopped until then. If the NodeSet needs no edit, a retry also takes this run up again."
		commands = append(commands, command(append([]string{"pitcrew", "rollout", "retry"}, stopped...)...))
	}
	f.remedy = act(advice, commands...)
	return f
}

// refineDataplaneChange does so for a change, if the data plane asked for it.
func (w *World) refineDataplaneChange(f *finding, _ *maintenancev1.HostMaintenance, change *maintenancev1.Change) {
	ref := requestorOf(change)
	switch d := find[*rollout.Deployment](w, ref); {
	case d == nil:
	case change.State == maintenancev1.ChangeFailed || w.blockers[ref].Reason == dataplanev1.ReasonError:
		f.next = append(f.next, ref)
	case !f.blocked:
		f.remedy = playbooksRun(ref)
	}
}
