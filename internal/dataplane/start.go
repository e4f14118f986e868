package dataplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/inventory"
	"github.com/pitcrew/pitcrew/internal/dataplane/job"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// queuedError is a wait for another Deployment.
type queuedError struct{ error }

// start stores the plan, and so takes the NodeSets, or says why not. Nothing is run until that is stored.
func (p *pass) start(ctx context.Context) error {
	p.d.Status.ObservedGeneration = p.d.Generation
	// The caches answer while it waits. Only the API server can say that the way is clear.
	err := p.mayStart(ctx, p.Client)
	if err == nil {
		err = p.mayStart(ctx, p.Direct)
	}
	if err == nil {
		err = p.plan(ctx)
	}
	switch {
	case err == nil:
		(&rollout.Rollout{Deployment: p.d, Now: p.now}).Report(nil)
		return nil
	case apierrors.IsConflict(err):
		return err
	case errors.As(err, &queuedError{}):
		rollout.Waiting(p.d, p.now, rollout.Unknown(dataplanev1.ConditionInputReady, "Input data is read when the run can start"),
			rollout.Unmet(dataplanev1.ConditionDeploymentReady, dataplanev1.ReasonQueued, rollout.NotStarted+": "+err.Error()))
	default:
		rollout.Waiting(p.d, p.now, unmet(dataplanev1.ConditionInputReady, err), rollout.Unknown(dataplanev1.ConditionDeploymentReady, rollout.NotStarted))
	}
	p.requeue()
	return p.announce(ctx, isWait(err))
}

// mayStart checks that the NodeSets are set up, and that no other Deployment has them or is ahead.
func (p *pass) mayStart(ctx context.Context, reader client.Reader) error {
	var others dataplanev1.OpenStackDataPlaneDeploymentList
	if err := cmp.Or(p.load(ctx, reader), reader.List(ctx, &others, client.InNamespace(p.d.Namespace))); err != nil {
		return err
	}
	if err := p.setUp(p.d); err != nil {
		return err
	}
	if other := holder(p.d, others.Items); other != nil {
		return queuedError{fmt.Errorf("%s %s is running on NodeSet %s", dataplanev1.KindDeployment, other.Name, sharedNodeSet(p.d, other))}
	}
	slices.SortFunc(others.Items, func(a, b deployment) int { return kube.ByAge(&a, &b) })
	for i := range others.Items {
		// One that is stuck on its inputs lets others pass.
		other := &others.Items[i]
		if kube.ByAge(other, p.d) < 0 && !other.Ended() && other.DeletionTimestamp == nil && sharedNodeSet(p.d, other) != "" &&
			p.setUp(other) == nil && other.Status.Conditions.Get(dataplanev1.ConditionInputReady).Reason != dataplanev1.ReasonError {
			return queuedError{fmt.Errorf("%s %s is ahead on NodeSet %s", dataplanev1.KindDeployment, other.Name, sharedNodeSet(p.d, other))}
		}
	}
	return nil
}

// setUp fails unless a Deployment is valid, and all its NodeSets are set up.
func (p *pass) setUp(d *deployment) error {
	if err := d.Validate().ToAggregate(); err != nil {
		return err
	}
	sets, err := rollout.Input{Deployment: d, NodeSets: p.input.NodeSets}.Listed()
	if err != nil {
		return waitFor("%v", err)
	}
	for _, set := range sets {
		if setup := set.Status.Conditions.Get(dataplanev1.ConditionSetupReady); setup.Status != corev1.ConditionTrue {
			return waitFor("NodeSet %s is not set up: %s", set.Name, cmp.Or(setup.Message, "it has not been looked at yet"))
		}
	}
	return nil
}

func sharedNodeSet(a, b *deployment) string {
	if i := slices.IndexFunc(a.Spec.NodeSets, b.Has); i >= 0 {
		return a.Spec.NodeSets[i]
	}
	return ""
}

// holder returns another Deployment that is running on one of d's NodeSets, or nil.
func holder(d *deployment, others []deployment) *deployment {
	for _, name := range d.Spec.NodeSets {
		for i := range others {
			if other := &others[i]; other.UID != d.UID && other.Running() && other.DeletionTimestamp == nil && other.Has(name) {
				return other
			}
		}
	}
	return nil
}

// currentInventory waits until a NodeSet's inventory has every edit that has been made, and returns the hashes of its variables.
func (p *pass) currentInventory(ctx context.Context, set *nodeSet) (input.Hashes, error) {
	if err := p.loadVersion(ctx); err != nil {
		return nil, err
	}
	fingerprint, hashes, err := inventory.Source{NodeSet: set, Services: p.source.Services, Version: p.version, Read: p.source.Read}.Fingerprint()
	if err == nil && fingerprint != set.Status.InventoryInputs {
		err = waitFor("the inventory of NodeSet %s is being brought up to date", set.Name)
	}
	return hashes, err
}

// machines looks Nodes and DPUNodes up, and notes the first error in doing so.
func (p *pass) machines(ctx context.Context, failure *error) func(string) (bool, bool) {
	return func(name string) (bool, bool) {
		var dpuNodes provisioningv1.DPUNodeList
		node, err := kube.Find[corev1.Node](ctx, p.Cache, "", name)
		*failure = cmp.Or(*failure, err, p.Cache.List(ctx, &dpuNodes, client.MatchingFields{kube.IndexDPUNodeByName: name}, client.UnsafeDisableDeepCopy))
		return node != nil, len(dpuNodes.Items) > 0
	}
}

func (p *pass) plan(ctx context.Context) error {
	var lookups error
	p.input.Machine = p.machines(ctx, &lookups)
	runs, err := rollout.Plan(p.input)
	if err = cmp.Or(lookups, err); err != nil {
		return err
	}
	hashes, bmhHashes := input.Hashes{}, map[string]string{}
	for _, run := range runs {
		set := p.source.NodeSets[run.NodeSet]
		variables, err := p.currentInventory(ctx, set)
		if err == nil {
			err = p.ensureAccount(ctx, set)
		}
		if err != nil {
			return err
		}
		maps.Copy(hashes, variables)
		if set.Status.BMHRefHash != "" {
			bmhHashes[set.Name] = set.Status.BMHRefHash
		}
	}
	issued, err := p.issueCertificates(ctx, runs)
	if err == nil && p.d.Coordinated() {
		err = p.rehearse(ctx, runs)
	}
	if err != nil {
		return err
	}

	status := &p.d.Status
	status.Applied = dataplanev1.Applied{DeployedVersion: p.version.Target, ContainerImages: map[string]string{}}
	hashes.Record(&status.Applied)
	issued.Record(&status.Applied)
	for i := range runs {
		run := &runs[i]
		for _, step := range run.Steps {
			if service := p.source.Services[step.Service]; service != nil {
				for _, field := range service.Spec.ContainerImageFields {
					if image := p.version.Image(field); image != "" {
						status.ContainerImages[field] = image
					}
				}
			}
		}
		// Another operator may have begun this Deployment.
		for !p.d.Coordinated() && run.Done < len(run.Steps) && status.NodeSetConditions[run.NodeSet].IsTrue(rollout.ServiceCondition(run.Steps[run.Done].Service)) {
			run.Done++
		}
	}
	status.BMHRefHashes = bmhHashes
	status.Progress = &dataplanev1.Progress{Started: metav1.NewMicroTime(p.now), Coordinated: p.d.Coordinated(), Runs: runs}
	return nil
}

// rehearse has the API server check every Job of the runs, so that no host is stopped for one that cannot be made.
func (p *pass) rehearse(ctx context.Context, runs []dataplanev1.Run) error {
	if err := p.awaitStrays(ctx, p.d.Spec.NodeSets); err != nil {
		return err
	}
	for i := range runs {
		for step := range runs[i].Steps {
			task := rollout.Task{Run: &runs[i], Step: step}
			built, _, err := p.build(ctx, job.Names(p.d, task)[1], task)
			if err == nil {
				err = p.Direct.Create(ctx, built, client.DryRunAll)
			}
			if err != nil {
				return fmt.Errorf("service %s: %w", task.Service(), err)
			}
		}
	}
	return nil
}
