package set

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/image"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
)

const wiped = "a flash erases the DPU's disk and may update its firmware; going back takes another flash"

// Predict says what the sets would ask of the hosts for each device. It only reads.
// unseen reports whether a device is one that the manager has yet to look at.
func Predict(ctx context.Context, env kube.Env, unseen func(client.ObjectKey) bool, f *forecast.Forecast) error {
	r := &members{Env: env, checker: preflight.NewChecker(env, func(string) bool { return true }, nil), renderings: lru.New(keptRenderings)}
	for _, device := range kube.Requests(ctx, env.Cache, &provisioningv1.DPUDeviceList{}) {
		m, err := r.observe(ctx, device.NamespacedName)
		if err == nil {
			err = (&prediction{member: m, Forecast: f, unseen: unseen(device.NamespacedName)}).run(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type prediction struct {
	*member
	*forecast.Forecast
	unseen bool
}

// run takes the turns that Reconcile does.
func (p *prediction) run(ctx context.Context) error {
	switch {
	case p.dpu == nil || p.dpu.DeletionTimestamp != nil:
		return p.creation(ctx)
	case p.owner == nil || isOrphaning(p.owner):
		return p.unchanged(ctx, p.dpu, nil)
	case !slices.Contains(p.claimants, p.owner):
		p.Warn(p.dpu.Spec.DPUNodeName, "DPUSet %s no longer selects the card: its DPU is deleted without a drain, and leaves its cluster", p.owner.Name)
		p.say(p.dpu.Spec.DPUNodeName, nil, "")
		return p.creation(ctx)
	}
	wanted, generated, err := p.want(ctx, p.owner)
	if wanted == nil {
		return err
	}
	misplaced, err := p.misplaced(ctx, wanted)
	if err != nil {
		return err
	}
	outdated, rolling := drift(&p.dpu.Spec, &wanted.Spec), p.owner.Spec.Strategy.Type == provisioningv1.RollingUpdateStrategyType
	switch {
	case misplaced && !rolling:
		p.Warn(p.dpu.Spec.DPUNodeName, "DPUSet %s no longer selects the DPU's cluster: the DPU is deleted before its host is drained", p.owner.Name)
		return p.creation(ctx)
	case misplaced:
		return p.install(ctx, wanted, generated, "the DPU moves to another cluster")
	case outdated != nil && rolling:
		return p.install(ctx, wanted, generated, outdated.Message)
	case outdated != nil:
		p.Note(p.dpu.Spec.DPUNodeName, "DPUSet %s is OnDelete: an outdated DPU is flashed only once you delete it", p.owner.Name)
	}
	updated := p.dpu.DeepCopy()
	updated.Spec.NodeEffect, updated.Spec.Cluster.ClusterSpec = wanted.Spec.NodeEffect, wanted.Spec.Cluster.ClusterSpec
	return p.unchanged(ctx, updated, generated)
}

func (p *prediction) creation(ctx context.Context) error {
	if len(p.claimants) == 0 {
		return nil
	}
	p.dpu, p.owner = nil, p.claimants[0]
	wanted, generated, err := p.want(ctx, p.owner)
	if wanted == nil || lifecycle.Skipped(wanted) {
		return err
	}
	return p.install(ctx, wanted, generated, "the card is provisioned")
}

// want returns the DPU that a set wants, or nil if it cannot have one, and the flavor that its template gives, if it has one.
func (p *prediction) want(ctx context.Context, set *provisioningv1.DPUSet) (wanted *provisioningv1.DPU, generated *provisioningv1.DPUFlavor, err error) {
	if reason, message := unusable(set, p.device); reason != "" {
		p.Refuse(p.node.Name, "DPUSet %s: %s", set.Name, message)
		return nil, nil, nil
	}
	wanted = p.wanted(set)
	r, problem := flavorsOf(ctx, p.Client, set, p.renderings, &err).apply(set, p.device, p.dpu, wanted)
	if problem != nil {
		p.Refuse(p.node.Name, "DPUSet %s: %v", set.Name, problem)
		return nil, nil, err
	}
	if r != nil {
		generated = r.flavor.DeepCopy()
		generated.Namespace, generated.Name, generated.UID = wanted.Namespace, wanted.Spec.DPUFlavor, types.UID(r.hash)
	}
	return wanted, generated, err
}

// unchanged is for a DPU that is not replaced.
func (p *prediction) unchanged(ctx context.Context, dpu *provisioningv1.DPU, generated *provisioningv1.DPUFlavor) error {
	current := p.current()
	switch {
	case lifecycle.LabelsPending(dpu):
		p.say(dpu.Spec.DPUNodeName, new(p.labelsChange(dpu)), "the DPU's Node gets other labels, which changes the services that run there")
	case lifecycle.InService(dpu) || lifecycle.Skipped(dpu):
		if current != nil && current.State != maintenancev1.ChangeConfirmed {
			p.say(dpu.Spec.DPUNodeName, nil, "")
		}
	case !lifecycle.Touched(dpu) && dpu.Status.Phase != provisioningv1.DPUError:
		return p.install(ctx, dpu, generated, "the card is provisioned")
	}
	return nil
}

func (p *prediction) install(ctx context.Context, wanted *provisioningv1.DPU, generated *provisioningv1.DPUFlavor, why string) error {
	problem, err := p.check(ctx, wanted, generated)
	change := p.upgradeChange(wanted, problem)
	if p.dpu == nil || !lifecycle.InService(p.dpu) {
		change.Limits = p.change(wanted, true).Limits
	}
	item := forecast.Item{Host: wanted.Spec.DPUNodeName, Name: p.changeName, Change: &change, Why: why, Irreversible: []string{wiped}}
	powerCycled := func(step string) {
		if item.Irreversible = append(item.Irreversible, step); !node.RebootsItself(p.node) {
			item.FurtherReboots++
		}
	}
	if p.device.Status.DPUMode == provisioningv1.NicMode {
		powerCycled("the card is switched from NIC mode to DPU mode, which takes a power cycle of its own")
	}
	updates, firmwareErr := p.updatesFirmware(ctx, wanted)
	if updates {
		powerCycled("the card's firmware is updated, which takes a power cycle of its own; going back needs forceFwUpdate")
	}
	p.Items = append(p.Items, item)
	return errors.Join(err, firmwareErr)
}

// updatesFirmware takes a bundle that has not been read to differ, unless the card got the same file before.
func (p *prediction) updatesFirmware(ctx context.Context, wanted *provisioningv1.DPU) (bool, error) {
	next, err := kube.Find[provisioningv1.BlueFieldSoftware](ctx, p.Cache, wanted.Namespace, wanted.Spec.BlueFieldSoftware)
	if next == nil || next.Spec.PLDMFwBundle == "" {
		return false, err
	}
	if wants, has := image.BundleVersions(next), p.device.Status.Firmware; wants != (pldm.Versions{}) && has != nil {
		// A DPUDevice does not show the version of the BMC's root of trust.
		return len(pldm.Versions{BMC: has.BMC, ERoT: wants.ERoT, SBIOS: has.UEFI, NIC: has.NIC}.Differences(wants)) > 0, nil
	}
	if p.dpu == nil {
		return true, nil
	}
	last, err := kube.Find[provisioningv1.BlueFieldSoftware](ctx, p.Cache, wanted.Namespace, p.dpu.Spec.BlueFieldSoftware)
	return last == nil || last.Name == next.Name || last.Spec.PLDMFwBundle != next.Spec.PLDMFwBundle, err
}

func (p *prediction) check(ctx context.Context, wanted *provisioningv1.DPU, generated *provisioningv1.DPUFlavor) (*preflight.Problem, error) {
	var clusters provisioningv1.DPUClusterList
	listErr := p.Cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy)
	i := slices.IndexFunc(clusters.Items, func(c provisioningv1.DPUCluster) bool { return kube.Matches(wanted.Spec.Cluster.Selector, &c) })
	if i < 0 {
		return &preflight.Problem{Message: "no DPUCluster matches the selector"}, listErr
	}
	likely := wanted.Spec
	likely.Cluster.Name, likely.Cluster.Namespace = clusters.Items[i].Name, clusters.Items[i].Namespace
	if p.dpu != nil && p.dpu.Spec.Cluster.Name != "" {
		likely.Cluster.Name, likely.Cluster.Namespace = p.dpu.Spec.Cluster.Name, p.dpu.Spec.Cluster.Namespace
	}
	inputs, err := p.checker.Gather(ctx, wanted.Namespace, &likely)
	if inputs.Flavor == nil {
		inputs.Flavor = generated
	}
	switch err = errors.Join(listErr, err); {
	case err != nil:
		return nil, err
	case !p.unseen:
		return inputs.All(), nil
	case inputs.Settings.Problem != "":
		return inputs.Hardware(), nil
	}
	// Nothing is known of the card, so it is taken to suit its image.
	if likely.BlueFieldSoftware != "" {
		inputs.Device.Status.DPUType = provisioningv1.DPUTypeBlueField4
	}
	return inputs.Software(), nil
}

func (p *prediction) say(host string, change *maintenancev1.Change, why string) {
	p.Items = append(p.Items, forecast.Item{Host: host, Name: p.changeName, Change: change, Why: why})
}

// labelsChange asks for a stop in which a DPU's Node gets the labels of its spec.
func (m *member) labelsChange(dpu *provisioningv1.DPU) maintenancev1.Change {
	change := m.change(dpu, false)
	change.Revision, change.Reboot, change.Slot, change.ExpectSiblings = lifecycle.LabelsRevision(&dpu.Spec), maintenancev1.RebootNone, nil, nil
	return change
}
