package release

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/service/configports"
	"github.com/pitcrew/pitcrew/internal/service/install"
)

var none install.Problem

func (r *reconciler) stages(service *svcv1.DPUService) kube.Stages {
	return kube.Stages{
		Conditions: kube.Conditions{List: &service.Status.Conditions, Generation: service.Generation, Now: r.Clock.Now()},
		Types: []string{
			svcv1.ConditionDPUServiceInterfaceReconciled, svcv1.ConditionApplicationPrereqsReconciled,
			svcv1.ConditionApplicationsReconciled, svcv1.ConditionApplicationsReady, svcv1.ConditionConfigPortsReconciled,
		},
	}
}

func set(stages kube.Stages, stage string, problem install.Problem) {
	if problem == none {
		stages.Success(stage)
	} else {
		stages.False(stage, problem.Reason, problem.Message)
	}
}

func (r *reconciler) saveStatus(ctx context.Context, before, after *svcv1.DPUService, stages kube.Stages) error {
	stages.Summarize()
	after.Status.ObservedGeneration, after.Status.ServiceID = after.Generation, serviceID(after)
	return client.IgnoreNotFound(kube.UpdateStatus(ctx, r.Client, before, after))
}

// undecided reports whether the stored conditions know more than the reports do so far, as they do after
// a restart: a cluster has not been looked at yet, or is trying again what the conditions say has failed.
func undecided(service *svcv1.DPUService, places []*place) bool {
	stored := meta.FindStatusCondition(service.Status.Conditions, svcv1.ConditionApplicationsReconciled)
	if stored == nil || stored.ObservedGeneration != service.Generation {
		return false
	}
	hadFailed := stored.Reason != svcv1.ReasonSuccess && stored.Reason != svcv1.ReasonPending
	return slices.ContainsFunc(places, func(p *place) bool {
		return (p.selected || p.recorded) && !p.away && (p.report.Progress == install.Unseen || p.report.Progress == install.Working && hadFailed)
	})
}

// setApplications sums up the reports. A cluster that is away counts only against readiness, unless all are.
func (r *reconciler) setApplications(stages kube.Stages, places []*place, paused bool) {
	installing := pending("installing the release")
	selected := slices.DeleteFunc(slices.Clone(places), func(p *place) bool { return !p.selected })
	set(stages, svcv1.ConditionApplicationPrereqsReconciled, r.worst(selected, func(p *place) install.Problem {
		if !p.away && p.report.Progress != install.Reported {
			return installing
		}
		return p.report.Prerequisites
	}))
	released := r.worst(places, func(p *place) install.Problem {
		switch {
		case p.away || !p.selected && (!p.recorded || paused):
			return none
		case !p.selected:
			return removalProblem(p)
		case p.report.Progress != install.Reported:
			return installing
		}
		return p.report.Release
	})
	ready := r.worst(selected, func(p *place) install.Problem {
		switch {
		case p.away:
			return pending("the cluster is not Ready")
		case p.report.Progress != install.Reported:
			return installing
		}
		return p.report.Workloads
	})
	if len(selected) == 0 {
		ready = pending("no DPUCluster is selected")
	}
	// A DPUDeployment moves nodes to a release that is reconciled, so that must mean one exists.
	if !slices.ContainsFunc(selected, func(p *place) bool { return !p.away }) {
		released = cmp.Or(released, ready)
	}
	set(stages, svcv1.ConditionApplicationsReconciled, released)
	set(stages, svcv1.ConditionApplicationsReady, ready)
}

func removalProblem(p *place) install.Problem {
	if p.away {
		return pending("waiting for the cluster to be Ready, to uninstall the release")
	}
	return cmp.Or(p.report.Release, p.report.Prerequisites, pending("uninstalling the release"))
}

// worst returns the gravest of the places' problems, and names the places that have that very one.
func (r *reconciler) worst(places []*place, problemOf func(*place) install.Problem) install.Problem {
	gravity := []string{"", svcv1.ReasonPending, svcv1.ReasonError, svcv1.ReasonFailure}
	var worst install.Problem
	var where []string
	for _, p := range places {
		switch problem := problemOf(p); {
		case slices.Index(gravity, problem.Reason) > slices.Index(gravity, worst.Reason):
			worst, where = problem, []string{p.title()}
		case problem == worst:
			where = append(where, p.title())
		}
	}
	if worst == none {
		return none
	}
	message := worst.Message
	if strings.Contains(message, `User "`+r.hostUser()+`" cannot`) {
		message = "ServiceAccount " + r.Namespace + "/" + HostAccount + " needs a binding to a role that covers the chart: " + message
	}
	return install.Problem{Reason: worst.Reason, Message: kube.Some(where) + ": " + message}
}

// publishPorts sets ConfigPortsReconciled and the ports in the status.
func (r *reconciler) publishPorts(ctx context.Context, service *svcv1.DPUService, stages kube.Stages, places []*place) error {
	const stage = svcv1.ConditionConfigPortsReconciled
	if service.Spec.ConfigPorts == nil || len(service.Spec.ConfigPorts.Ports) == 0 {
		stages.Success(stage)
		if service.Spec.Paused {
			return nil
		}
		service.Status.ConfigPorts = nil
		return r.ports.Withdraw(ctx, service)
	}

	var backends []configports.Backend
	problem := r.worst(places, func(p *place) install.Problem {
		if !p.selected || p.name == hostName {
			return none
		}
		backend, problem := backendOf(service, p)
		backends = append(backends, backend)
		return problem
	})
	set(stages, stage, problem)
	if service.Spec.Paused {
		return nil
	}
	published, err := r.ports.Publish(ctx, service, backends)
	switch {
	case err == nil:
		service.Status.ConfigPorts = published
	case kube.Refused(err) || errors.Is(err, configports.ErrTaken):
		stages.Failure(stage, err.Error())
	default:
		stages.Error(stage, err.Error())
	}
	return err
}

// backendOf leaves the backend's ports out if they are not known, so that it stays as it was published.
func backendOf(service *svcv1.DPUService, p *place) (configports.Backend, install.Problem) {
	backend := configports.Backend{Key: p.target.Key(), Cluster: p.target.Cluster}
	var mismatch install.Problem
	if count := len(p.report.NodePorts); count != 1 {
		mismatch = failed("the chart must make one NodePort Service with the labels of exposedPorts.labels, and makes %d", count)
	} else {
		for _, port := range service.Spec.ConfigPorts.Ports {
			if p.report.NodePorts[0][port.Name] == 0 {
				mismatch = failed("the chart's Service has no port named %s", port.Name)
			}
		}
	}
	switch {
	case p.away:
		return backend, none
	case mismatch == none:
		backend.NodePorts = p.report.NodePorts[0]
	case p.report.Progress != install.Reported || p.report.Release != none:
		return backend, pending("waiting for the release")
	}
	return backend, mismatch
}
