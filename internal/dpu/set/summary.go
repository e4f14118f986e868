package set

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// troubles are the reasons for which a set is not Ready, the most pressing first.
var troubles = []string{
	reasonNotRendered, provisioningv1.ReasonClusterMetadataConflict, reasonCollision, reasonFailed, reasonStalled, reasonBlocked,
}

const (
	reasonCollision = "Collision"
	reasonFailed    = "DPUFailed"
	reasonStalled   = "Stalled"
	reasonBlocked   = "Blocked"
)

// summaries writes each set's status.
type summaries struct {
	kube.Env
	passes     kube.Pacer
	renderings *lru.Cache
}

// fleet is what a summary is made from. The objects are the cache's own.
type fleet struct {
	nodes   []*provisioningv1.DPUNode
	devices []*provisioningv1.DPUDevice
	dpus    []*provisioningv1.DPU
	hosts   []*maintenancev1.HostMaintenance
	flavors Flavors
}

func readFleet(ctx context.Context, informers cache.Informers, namespace string) (fleet, error) {
	nodes, nodesErr := kube.Shared[provisioningv1.DPUNode](ctx, informers, namespace)
	devices, devicesErr := kube.Shared[provisioningv1.DPUDevice](ctx, informers, namespace)
	dpus, dpusErr := kube.Shared[provisioningv1.DPU](ctx, informers, namespace)
	hosts, hostsErr := kube.Shared[maintenancev1.HostMaintenance](ctx, informers, "")
	return fleet{nodes: nodes, devices: devices, dpus: dpus, hosts: hosts}, errors.Join(nodesErr, devicesErr, dpusErr, hostsErr)
}

// Reconcile summarises a set, and holds its deletion until its DPUs are gone.
func (r *summaries) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	set, err := kube.Find[provisioningv1.DPUSet](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || set == nil {
		r.passes.Forget(request.NamespacedName)
		return reconcile.Result{}, err
	}
	before, now := set.DeepCopy(), r.Clock.Now()
	if set.DeletionTimestamp == nil && controllerutil.AddFinalizer(set, provisioningv1.DPUSetFinalizer) {
		return reconcile.Result{}, kube.Patch(ctx, r.Client, before, set)
	}
	if early := r.passes.Early(request.NamespacedName, now, summaryInterval(set)); early > 0 {
		return reconcile.Result{RequeueAfter: early}, nil
	}
	r.passes.Mark(request.NamespacedName, now)

	template := set.Spec.DPUTemplate.Spec
	bfb, bfbErr := kube.Find[provisioningv1.BFB](ctx, r.Cache, set.Namespace, template.BFB.Name)
	bundle, bundleErr := kube.Find[provisioningv1.BlueFieldSoftware](ctx, r.Cache, set.Namespace, softwareName(template))
	f, err := readFleet(ctx, r.Informers, set.Namespace)
	if err = errors.Join(bfbErr, bundleErr, err); err != nil {
		return reconcile.Result{}, err
	}
	var flavorErr error
	f.flavors = flavorsOf(ctx, r.Cache, set, r.renderings, &flavorErr)
	t, problem := f.count(set), prerequisites(template, bfb, bundle, f.flavors)
	if flavorErr != nil {
		return reconcile.Result{}, flavorErr
	}
	if set.DeletionTimestamp != nil && t.total == 0 {
		controllerutil.RemoveFinalizer(set, provisioningv1.DPUSetFinalizer)
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.Client, before, set))
	}
	t.write(set, problem, now)
	return reconcile.Result{}, kube.UpdateStatus(ctx, r.Client, before, set)
}

// summaryInterval spaces the passes over a set's DPUs while they are changing. It shrinks with the work
// that is left, since whoever waits for the set wants to hear promptly that it is Ready, or was edited.
func summaryInterval(set *provisioningv1.DPUSet) time.Duration {
	left, total := 0, 0
	for phase, count := range set.Status.DPUStatistics {
		total += int(count)
		if phase != provisioningv1.DPUReady && phase != provisioningv1.DPUNodeEffectRemoval {
			left += int(count)
		}
	}
	switch {
	case set.Status.ObservedGeneration != set.Generation:
		return time.Second
	case left == 0 && set.Status.DPUStatistics[provisioningv1.DPUNodeEffectRemoval] > 0:
		return max(time.Second/5, kube.Moment(total))
	}
	return kube.PerFleet(left)
}

func softwareName(template provisioningv1.DPUTemplateSpec) string {
	if template.BlueFieldSoftware == nil {
		return ""
	}
	return template.BlueFieldSoftware.Name
}

func prerequisites(template provisioningv1.DPUTemplateSpec, bfb *provisioningv1.BFB, bundle *provisioningv1.BlueFieldSoftware, flavors Flavors) *preflight.Problem {
	problem := preflight.Image(template.BFB.Name, bfb)
	if name := softwareName(template); name != "" {
		problem = preflight.Bundle(name, bundle)
	}
	switch {
	case problem != nil:
		return problem
	case template.DPUFlavorTemplate == "":
		return preflight.Flavor(template.DPUFlavor, flavors.Find(template.DPUFlavor))
	case flavors.Template == nil:
		return &preflight.Problem{Reason: "DPUFlavorTemplateNotFound", Message: "DPUFlavorTemplate " + template.DPUFlavorTemplate + " does not exist"}
	}
	return nil
}

// tally is a set's DPUs, counted.
type tally struct {
	phases map[provisioningv1.DPUPhase]int32
	// done counts the DPUs that are Ready and that the set has no plans for.
	total, done int
	// lines has what is wrong, by reason.
	lines map[string][]string
}

func (f *fleet) count(set *provisioningv1.DPUSet) tally {
	t := tally{phases: map[provisioningv1.DPUPhase]int32{}, lines: map[string][]string{}}
	nodes, hosts := kube.ByName(f.nodes), kube.ByName(f.hosts)
	dpus := make(map[string]*provisioningv1.DPU, len(f.dpus))
	for _, dpu := range f.dpus {
		dpus[dpu.Spec.DPUDeviceName] = dpu
		if belongsTo(dpu, set) {
			t.phases[dpu.Status.Phase]++
			t.total++
			t.note(dpu, hosts[dpu.Spec.DPUNodeName])
		}
	}
	for _, device := range f.devices {
		dpuNode := nodes[device.Labels[provisioningv1.DPUNodeNameLabel]]
		dpu := dpus[device.Name]
		if dpuNode == nil || !Selects(set, dpuNode, device) || skips(set, device, dpu) {
			continue
		}
		wanted := build(set, dpuNode.Name, device)
		rendered, err := f.flavors.apply(set, device, dpu, wanted)
		if rendered != nil && f.flavors.Find(wanted.Spec.DPUFlavor) == nil {
			if refusal := rendered.refusal.Load(); refusal != nil {
				err = errors.New(*refusal)
			}
		}
		switch reason, message := unusable(set, device); {
		case reason != "":
			t.lines[reason] = append(t.lines[reason], message)
		case err != nil:
			t.lines[reasonNotRendered] = append(t.lines[reasonNotRendered], err.Error())
		case dpu == nil:
			// Counted now, so that the size of the set stays put while a DPU is replaced.
			t.phases[provisioningv1.DPUInitializing]++
			t.total++
		case !belongsTo(dpu, set):
			t.lines[reasonCollision] = append(t.lines[reasonCollision], fmt.Sprintf("DPUDevice %s already has DPU %s, which is not this set's", device.Name, dpu.Name))
		case isDone(set, dpu, wanted, hosts[dpuNode.Name]):
			t.done++
		}
	}
	return t
}

func isDone(set *provisioningv1.DPUSet, dpu, wanted *provisioningv1.DPU, host *maintenancev1.HostMaintenance) bool {
	if dpu.Status.Phase != provisioningv1.DPUReady || dpu.DeletionTimestamp != nil || dpu.Status.ObservedGeneration != dpu.Generation {
		return false
	}
	if change := changeOf(dpu, host); change != nil && change.State != maintenancev1.ChangeConfirmed {
		return false
	}
	if lifecycle.LabelsPending(dpu) || !maps.Equal(dpu.Spec.Cluster.NodeLabels, wanted.Spec.Cluster.NodeLabels) {
		return false
	}
	if drift(&dpu.Spec, &wanted.Spec) != nil {
		return set.Spec.Strategy.Type == provisioningv1.OnDeleteStrategyType && dpu.Status.Outdated != nil
	}
	return dpu.Labels[provisioningv1.DPUTemplateSpecHashLabel] == wanted.Labels[provisioningv1.DPUTemplateSpecHashLabel]
}

func changeOf(dpu *provisioningv1.DPU, host *maintenancev1.HostMaintenance) *maintenancev1.Change {
	if host == nil {
		return nil
	}
	return host.Change(lifecycle.ChangeName(client.ObjectKey{Namespace: dpu.Namespace, Name: dpu.Spec.DPUDeviceName}))
}

// note records what keeps one of the set's DPUs from making progress, if anything does.
func (t *tally) note(dpu *provisioningv1.DPU, host *maintenancev1.HostMaintenance) {
	add := func(reason, subject, message string) { t.lines[reason] = append(t.lines[reason], subject+": "+message) }
	if blocker := meta.FindStatusCondition(dpu.Status.Conditions, provisioningv1.DPUCondDeleting); blocker != nil {
		add(reasonBlocked, "DPU "+dpu.Name, blocker.Message)
	}
	change := changeOf(dpu, host)
	if change == nil {
		return
	}
	stalled := meta.FindStatusCondition(host.Status.Conditions, maintenancev1.ConditionStalled)
	switch {
	case change.State == maintenancev1.ChangeFailed:
		add(reasonFailed, "DPU "+dpu.Name, change.Message)
	case stalled != nil && stalled.Status == metav1.ConditionTrue:
		add(reasonStalled, "host "+host.Name, stalled.Message)
	case change.State == maintenancev1.ChangePreparing:
		add(reasonBlocked, "DPU "+dpu.Name, change.Message)
	case host.Status.Wait != nil && host.Status.Wait.Reason == maintenancev1.WaitHostNotSupported:
		add(reasonBlocked, "host "+host.Name, host.Status.Wait.Message)
	}
}

func (t *tally) write(set *provisioningv1.DPUSet, problem *preflight.Problem, now time.Time) {
	set.Status.ObservedGeneration, set.Status.DPUStatistics = set.Generation, t.phases
	conditions := kube.Conditions{List: &set.Status.Conditions, Generation: set.Generation, Now: now}
	if problem != nil {
		conditions.False(provisioningv1.DPUSetCondPrereqsReconciled, problem.Reason, problem.Message)
		conditions.False(provisioningv1.DPUSetCondReady, problem.Reason, problem.Message)
		return
	}
	conditions.True(provisioningv1.DPUSetCondPrereqsReconciled)
	for _, reason := range troubles {
		if lines := t.lines[reason]; len(lines) > 0 {
			conditions.False(provisioningv1.DPUSetCondReady, reason, kube.Some(lines))
			return
		}
	}
	switch {
	case set.DeletionTimestamp != nil:
		conditions.False(provisioningv1.DPUSetCondReady, "Deleting", fmt.Sprintf("%d DPUs are left", t.total))
	case t.done < t.total:
		conditions.False(provisioningv1.DPUSetCondReady, "Progressing", fmt.Sprintf("%d of %d DPUs are Ready and up to date", t.done, t.total))
	case t.total == 0:
		conditions.Set(provisioningv1.DPUSetCondReady, true, "NothingSelected", "the selectors match no attached DPUDevice")
	default:
		conditions.True(provisioningv1.DPUSetCondReady)
	}
}
