package set

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// members reconciles one device at a time, so that an event costs the same in a fleet of any size.
type members struct {
	kube.Env
	checker   *preflight.Checker
	allocator *cluster.Allocator
	// renderings is shared with the summaries, which are woken when one is refused.
	renderings *lru.Cache
	summaries  *kube.Waker
}

// member is a device with all that concerns its DPU. Any of the objects may be nil.
type member struct {
	*members
	changeName string
	settings   kube.Settings
	// device and node are the cache's own.
	device *provisioningv1.DPUDevice
	node   *provisioningv1.DPUNode
	dpu    *provisioningv1.DPU
	host   *maintenancev1.HostMaintenance
	// owner is the DPU's set, and claimants are the sets that select the device, oldest first.
	owner     *provisioningv1.DPUSet
	claimants []*provisioningv1.DPUSet
}

// Reconcile creates, updates, replaces or deletes a device's DPU, and keeps its change true.
func (r *members) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	m, err := r.observe(ctx, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	ctx = kube.For(ctx, m.host)
	switch {
	case m.dpu == nil:
		err = m.create(ctx)
	case m.dpu.DeletionTimestamp != nil:
		err = m.reportDeletion(ctx)
	case kube.InheritedDPU(m.dpu) && !lifecycle.GivenUp(m.dpu): // Its controller must first record what the card has.
	case m.owner == nil || isOrphaning(m.owner):
		err = m.report(ctx)
	case !slices.Contains(m.claimants, m.owner):
		err = m.delete(ctx)
	default:
		err = m.update(ctx)
	}
	return reconcile.Result{}, err
}

func (r *members) observe(ctx context.Context, key client.ObjectKey) (*member, error) {
	m := &member{members: r, changeName: lifecycle.ChangeName(key)}
	config, err := r.OperatorConfig(ctx)
	if err != nil {
		return nil, err
	}
	m.settings = kube.SettingsOf(config)
	if m.device, err = kube.Find[provisioningv1.DPUDevice](ctx, r.Cache, key.Namespace, key.Name, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	names := kube.Requests(ctx, r.Cache, &provisioningv1.DPUList{}, client.InNamespace(key.Namespace), client.MatchingFields{kube.IndexDPUByDevice: key.Name})
	var hostName string
	if m.device != nil {
		hostName = m.device.Labels[provisioningv1.DPUNodeNameLabel]
		if m.node, err = kube.Find[provisioningv1.DPUNode](ctx, r.Cache, key.Namespace, hostName, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		// The index may not have a DPU that was created a moment ago.
		names = append(names, kube.Request(key.Namespace, provisioningv1.DPUName(hostName, key.Name))...)
	}
	for _, name := range slices.Compact(names) {
		dpu, err := kube.Find[provisioningv1.DPU](ctx, r.Client, name.Namespace, name.Name)
		if err != nil {
			return nil, err
		}
		if dpu != nil && dpu.Spec.DPUDeviceName == key.Name && (m.dpu == nil || kube.ByAge(dpu, m.dpu) < 0) {
			m.dpu = dpu
		}
	}
	if m.dpu != nil {
		hostName = m.dpu.Spec.DPUNodeName
	}
	if m.host, err = kube.Find[maintenancev1.HostMaintenance](ctx, r.Client, "", hostName); err != nil {
		return nil, err
	}

	var sets provisioningv1.DPUSetList
	if err := r.Cache.List(ctx, &sets, client.InNamespace(key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range sets.Items {
		set := &sets.Items[i]
		if m.dpu != nil && belongsTo(m.dpu, set) {
			m.owner = set
		}
		if m.node != nil && Selects(set, m.node, m.device) && !skips(set, m.device, m.dpu) && (m.dpu == nil || m.dpu.Spec.DPUNodeName == m.node.Name) {
			m.claimants = append(m.claimants, set)
		}
	}
	slices.SortFunc(m.claimants, func(a, b *provisioningv1.DPUSet) int { return kube.ByAge(a, b) })
	return m, nil
}

// belongsTo also takes in a DPU that an earlier set of the same name left as an orphan.
func belongsTo(dpu *provisioningv1.DPU, set *provisioningv1.DPUSet) bool {
	if owner := metav1.GetControllerOfNoCopy(dpu); owner != nil {
		return owner.UID == set.UID
	}
	return set.DeletionTimestamp == nil && dpu.Labels[provisioningv1.DPUSetNameLabel] == set.Name
}

// create makes the DPU for the oldest claimant. A change that is on the host
// stays for the new DPU to take over; with no claimant it is withdrawn.
func (m *member) create(ctx context.Context) error {
	if len(m.claimants) == 0 {
		return errors.Join(m.withdraw(ctx, ""), m.pruneFlavors(ctx))
	}
	if reason, _ := unusable(m.claimants[0], m.device); reason != "" {
		return m.withdraw(ctx, "")
	}
	if justDiscovered(m.device) {
		return nil // A DPU could only say that it waits for the device, which takes a moment.
	}
	wanted := m.wanted(m.claimants[0])
	if problem, err := m.provideFlavor(ctx, m.claimants[0], wanted); err != nil {
		return err
	} else if problem != nil {
		return m.withdraw(ctx, "")
	}
	dpu := wanted.DeepCopy()
	dpu.Labels, dpu.Annotations = nil, nil
	kube.SyncMetadata(&dpu.ObjectMeta, wanted.Labels, wanted.Annotations)
	m.markHandover(dpu)
	// Without a cluster the DPU is still made, and says what it waits for.
	if err := m.allocator.Assign(ctx, dpu); err != nil && !errors.Is(err, cluster.ErrNoRoom) {
		return err
	}
	if err := m.Client.Create(ctx, dpu); err != nil {
		m.allocator.Release(client.ObjectKeyFromObject(dpu))
		m.Events.Eventf(m.claimants[0], m.device, corev1.EventTypeWarning, "CreateFailed", "CreateDPU", "%s", kube.Truncate(err.Error()))
		return err
	}
	return nil
}

// justDiscovered reports whether a scan has found a card whose BMC the device controller has yet to hear from or give up on.
func justDiscovered(device *provisioningv1.DPUDevice) bool {
	return metav1.HasAnnotation(device.ObjectMeta, provisioningv1.BMCUUIDAnnotation) && len(device.Status.Conditions) == 0
}

func (m *member) wanted(set *provisioningv1.DPUSet) *provisioningv1.DPU {
	dpu := build(set, m.node.Name, m.device)
	for _, other := range m.claimants {
		if other != set {
			dpu.Labels[collisionLabel(other.Name)] = "true"
		}
	}
	return dpu
}

func (m *member) delete(ctx context.Context) error {
	return client.IgnoreNotFound(m.Client.Delete(ctx, m.dpu, client.Preconditions{UID: &m.dpu.UID, ResourceVersion: &m.dpu.ResourceVersion}))
}

// update brings a DPU into line with its set: in place as far as that goes, and otherwise by replacing it.
func (m *member) update(ctx context.Context) error {
	if reason, _ := unusable(m.owner, m.device); reason != "" {
		return m.report(ctx)
	}
	wanted := m.wanted(m.owner)
	if problem, err := m.provideFlavor(ctx, m.owner, wanted); err != nil {
		return errors.Join(err, m.report(ctx))
	} else if problem != nil {
		// The DPU stays as it is until the template or the values are mended.
		before := m.dpu.DeepCopy()
		m.noteRendering(problem)
		return errors.Join(client.IgnoreNotFound(kube.UpdateStatus(ctx, m.Client, before, m.dpu)), m.report(ctx))
	}
	outdated := drift(&m.dpu.Spec, &wanted.Spec)
	if err := m.updateInPlace(ctx, wanted, outdated); err != nil {
		return client.IgnoreNotFound(err)
	}
	if err := m.handOver(ctx, wanted); err != nil {
		return err
	}
	misplaced, err := m.misplaced(ctx, wanted)
	if err != nil {
		return err
	}
	rolling := m.owner.Spec.Strategy.Type == provisioningv1.RollingUpdateStrategyType
	switch {
	case misplaced && !rolling:
		err = m.delete(ctx)
	case rolling && (misplaced || outdated != nil):
		err = m.replace(ctx, wanted)
	default:
		err = m.report(ctx)
	}
	if err != nil {
		return err
	}
	return m.pruneFlavors(ctx, m.dpu.Spec.DPUFlavor, wanted.Spec.DPUFlavor)
}

func (m *member) updateInPlace(ctx context.Context, wanted *provisioningv1.DPU, outdated *provisioningv1.DPUOutdated) error {
	// This runs for each event of a card, so it copies only what it may change.
	dpu, before := m.dpu, new(*m.dpu)
	dpu.Labels, dpu.Annotations = maps.Clone(dpu.Labels), maps.Clone(dpu.Annotations)
	if outdated != nil {
		// These say what is on the card.
		for _, key := range []string{
			provisioningv1.DPUTemplateSpecHashLabel, provisioningv1.DPUFlavorTemplateNameLabel,
			provisioningv1.DPUFlavorTemplateHashLabel, provisioningv1.DPUDeviceValuesHashLabel,
		} {
			if wanted.Labels[key] = dpu.Labels[key]; wanted.Labels[key] == "" {
				delete(wanted.Labels, key)
			}
		}
	}
	lifecycle.DropSpentAnnotations(dpu, wanted.Annotations)
	kube.SyncMetadata(&dpu.ObjectMeta, wanted.Labels, wanted.Annotations)
	if metav1.GetControllerOfNoCopy(dpu) == nil {
		dpu.OwnerReferences = append(dpu.OwnerReferences, wanted.OwnerReferences...)
	}
	dpu.Spec.NodeEffect, dpu.Spec.Cluster.ClusterSpec = wanted.Spec.NodeEffect, wanted.Spec.Cluster.ClusterSpec
	if err := kube.Patch(ctx, m.Client, before, dpu); err != nil {
		return err
	}

	before = new(*dpu)
	dpu.Status.Conditions = slices.Clone(dpu.Status.Conditions)
	if outdated != nil {
		outdated.TimeStamp = kube.Seconds(m.Clock.Now())
		if was := dpu.Status.Outdated; was != nil && was.Reason == outdated.Reason {
			outdated.TimeStamp = was.TimeStamp
		}
	}
	dpu.Status.Outdated = outdated
	m.noteRendering(nil)
	return kube.UpdateStatus(ctx, m.Client, before, dpu)
}

// misplaced reports whether the DPU is in a cluster that the set no longer selects.
func (m *member) misplaced(ctx context.Context, wanted *provisioningv1.DPU) (bool, error) {
	key := cluster.Of(m.dpu)
	current, err := kube.Find[provisioningv1.DPUCluster](ctx, m.Cache, key.Namespace, key.Name)
	return current != nil && !kube.Matches(wanted.Spec.Cluster.Selector, current), err
}

// replace deletes an outdated DPU when that costs nothing more: one that is in
// service only once its host has been cleared and its turn has come, and one
// that is being installed only once the new revision could follow at once.
func (m *member) replace(ctx context.Context, wanted *provisioningv1.DPU) error {
	stuck := m.dpu.Status.Phase == provisioningv1.DPUError || !lifecycle.Touched(m.dpu)
	if lifecycle.Skipped(m.dpu) || (stuck && !lifecycle.InService(m.dpu)) {
		return m.delete(ctx)
	}
	// A bf.cfg template is chosen by cluster, and the new DPU will most likely join the same.
	likely := wanted.Spec
	likely.Cluster.Name, likely.Cluster.Namespace = m.dpu.Spec.Cluster.Name, m.dpu.Spec.Cluster.Namespace
	inputs, err := m.checker.Gather(ctx, wanted.Namespace, &likely)
	if err != nil {
		return err
	}
	problem := inputs.All()
	if problem == nil {
		if err := m.allocator.Check(ctx, client.ObjectKeyFromObject(m.dpu), wanted.Spec.Cluster.Selector); err != nil {
			problem = &preflight.Problem{Message: err.Error()}
		}
	}
	switch {
	case !lifecycle.InService(m.dpu) && problem != nil:
		return m.report(ctx)
	case !lifecycle.InService(m.dpu):
		return m.delete(ctx)
	case problem == nil && m.host != nil && m.host.HasTurn(m.changeName, lifecycle.Revision(&wanted.Spec)):
		return m.delete(ctx)
	}
	return m.apply(ctx, m.upgradeChange(wanted, problem))
}
