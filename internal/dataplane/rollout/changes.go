package rollout

import (
	"cmp"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// RebootImage has the /nsenter with which a Node that has no DPUNode is rebooted.
const RebootImage = "docker.io/rocm/gpu-operator-utils:latest"

// ChangeName is the same for every Deployment of a NodeSet, so that the next takes a failed host over in its stop.
func ChangeName(namespace, nodeSet string) string { return "playbooks/" + namespace + "/" + nodeSet }

// Revision tells a Deployment's changes from those of every other.
func Revision(d *Deployment) string { return cmp.Or(string(d.UID), d.Name) }

// Request is what a host's HostMaintenance should have under a name.
type Request struct {
	Machine, Name string
	// Change is nil if it is to be withdrawn.
	Change *maintenancev1.Change
}

// Requests returns the changes to apply and to withdraw. A run that has ended touches only those that are still its own.
func (r *Rollout) Requests() []Request {
	requestor := maintenancev1.Requestor{Kind: dataplanev1.KindDeployment, Namespace: r.Namespace, Name: r.Name}
	limit := maintenancev1.Pool{Name: requestor.String() + " " + dataplanev1.MaxUnavailableAnnotation, Max: r.maxUnavailable()}
	halted := r.hasFailure()
	var requests []Request
	for run, host := range r.hosts() {
		s, finished := r.standing(run, host), host.Done == len(run.Steps)
		unwanted := (halted && !r.begun(run, host)) || (finished && s.change != nil && s.change.State == maintenancev1.ChangeConfirmed && !s.InStop(s.change.Name))
		if s.change == nil && (finished || unwanted || !r.Running()) {
			continue
		}
		request := Request{Machine: host.Machine, Name: ChangeName(r.Namespace, run.NodeSet)}
		if !unwanted {
			request.Change = &maintenancev1.Change{
				Name: request.Name, Requestor: requestor, Revision: Revision(r.Deployment), Stage: maintenancev1.StagePlaybook,
				Limits: []maintenancev1.Limit{{Pool: limit}},
			}
			r.describe(request.Change, run, host, s)
		}
		requests = append(requests, request)
	}
	return requests
}

// describe fills in what a change needs, and how far it has come.
func (r *Rollout) describe(change *maintenancev1.Change, run *run, host *host, s standing) {
	if host.Drains {
		change.Effects.Drain = &maintenancev1.Drain{DeleteEmptyDir: true}
	}
	if host.Reboots && !pastReboot(run, host) {
		change.Reboot, change.RebootPod = maintenancev1.RebootSystem, r.RebootPod.DeepCopy()
	}
	staged := s.change != nil && s.change.State == maintenancev1.ChangeStaged
	switch failure := failureOf(run, host.Batch); {
	case failure != nil:
		change.State, change.Message = maintenancev1.ChangeFailed, "service "+failure.Service+": "+Explain(*failure)
	case host.Done == len(run.Steps):
		change.State = maintenancev1.ChangeConfirmed
	case pastReboot(run, host):
		change.State = maintenancev1.ChangeStaged
	case atReboot(run, host) && staged:
		change.State, change.ObservedReboots = maintenancev1.ChangeStaged, s.change.ObservedReboots
	case atReboot(run, host) && s.hasTurn():
		change.State, change.ObservedReboots = maintenancev1.ChangeStaged, s.Status.Reboots
	default:
		change.State = maintenancev1.ChangePending
	}
}
