package maintenance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodemaintenances,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodemaintenances/status,verbs=update

// A signal is a DPUNodeMaintenance that shows one node effect of a stop to the
// tools that were written for DPF. It is also how they take part: they release
// a hold by its annotation, and keep the host stopped by staying among its requestors.
type signal = provisioningv1.DPUNodeMaintenance

var holdEffect = provisioningv1.NodeEffect{Action: provisioningv1.Action{Hold: ptr.To(true)}}

type wantedSignal struct {
	effect provisioningv1.NodeEffect
	// own stand for changes, and additional are to remove themselves.
	own, additional []string
}

// wantedSignals returns, by name, the signals for a host's DPU changes and for any hold.
func wantedSignals(host string, changes []member) map[string]*wantedSignal {
	wanted := map[string]*wantedSignal{}
	add := func(effect provisioningv1.NodeEffect, own string, additional []string) {
		name := provisioningv1.DPUNodeMaintenanceName(host, effect)
		if wanted[name] == nil {
			wanted[name] = &wantedSignal{effect: effect}
		}
		wanted[name].own = append(wanted[name].own, own)
		wanted[name].additional = append(wanted[name].additional, additional...)
	}
	for _, m := range changes {
		if m.DPU != nil {
			add(kube.NodeEffectOf(m.Effects), m.DPU.Name, m.DPU.AdditionalRequestors)
		}
		if m.Effects.Hold && (m.DPU == nil || !kube.NodeEffectOf(m.Effects).IsHold()) {
			add(holdEffect, m.Name, nil)
		}
	}
	return wanted
}

// raiseSignals makes sure that the stop's signals exist, and returns them by name.
func (v *visit) raiseSignals(ctx context.Context) (map[string]*signal, error) {
	raised := map[string]*signal{}
	if v.dpuNode == nil {
		return raised, nil
	}
	for name, wanted := range wantedSignals(v.host.Name, active(v.host)) {
		before, err := kube.Find[signal](ctx, v.Client, v.dpuNode.Namespace, name)
		if err != nil {
			return nil, err
		}
		s := before.DeepCopy()
		if s == nil {
			s = &signal{ObjectMeta: v.managedMeta(name, "")}
			s.Spec = provisioningv1.DPUNodeMaintenanceSpec{DPUNodeName: v.host.Name, NodeEffect: &wanted.effect}
		}
		if err := v.fillSignal(s, wanted); err != nil {
			return nil, err
		}
		if before == nil {
			err = v.createSignal(ctx, s)
		} else {
			err = kube.Patch(ctx, v.Client, before, s)
		}
		if err != nil {
			return nil, err
		}
		raised[name] = s
	}
	return raised, nil
}

// createSignal returns once the cache has the signal, so that no later look for the host's signals misses it.
func (v *visit) createSignal(ctx context.Context, s *signal) error {
	if err := v.Client.Create(ctx, s); err != nil {
		return err
	}
	return kube.AwaitCache[signal](ctx, v.Client, s.Namespace, s.Name)
}

// fillSignal adds each thing once, so that what others have removed stays removed.
func (v *visit) fillSignal(s *signal, wanted *wantedSignal) error {
	if s.Annotations[maintenancev1.StepAnnotation] != v.stepID() {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, maintenancev1.StepAnnotation, v.stepID())
		if wanted.effect.IsHold() {
			metav1.SetMetaDataAnnotation(&s.ObjectMeta, provisioningv1.HoldAnnotation, "true")
		}
	}
	if !isManaged(s) {
		return nil
	}
	return errors.Join(addOnce(s, maintenancev1.RequestorsAnnotation, wanted.own), addOnce(s, maintenancev1.AddedRequestorsAnnotation, wanted.additional))
}

// addOnce adds the requestors that an annotation does not list yet, to the signal and to that list.
func addOnce(s *signal, annotation string, names []string) error {
	added := listed(s, annotation)
	known := len(added)
	for _, name := range names {
		if slices.Contains(added, name) {
			continue
		}
		if added = append(added, name); !slices.Contains(s.Spec.Requestor, name) {
			s.Spec.Requestor = append(s.Spec.Requestor, name)
		}
	}
	if len(added) == known {
		return nil
	}
	text, err := json.Marshal(added)
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, annotation, string(text))
	return err
}

func isManaged(s *signal) bool { return s.Labels[maintenancev1.ManagedLabel] == "true" }

func isApplied(s *signal) bool {
	return meta.IsStatusConditionTrue(s.Status.Conditions, provisioningv1.DPUNodeMaintenanceCondNodeEffectApplied)
}

func ownRequestors(s *signal) []string { return listed(s, maintenancev1.RequestorsAnnotation) }

// listed takes a damaged annotation for an empty one; the requestors are then named as blockers.
func listed(s *signal, annotation string) []string {
	var names []string
	if json.Unmarshal([]byte(s.Annotations[annotation]), &names) != nil {
		return nil
	}
	return names
}

// held says how to release the hold, or returns "" if there is none or it has been released.
func (v *visit) held(wanted bool, signals map[string]*signal) string {
	stop := v.host.Status.Stop
	if !wanted || slices.Contains(stop.Cleared, clearedHold) {
		return ""
	}
	s := signals[provisioningv1.DPUNodeMaintenanceName(v.host.Name, holdEffect)]
	if s == nil {
		return "the hold needs DPUNode " + v.host.Name + ", which is gone"
	}
	if value, ok := s.Annotations[provisioningv1.HoldAnnotation]; ok && value != "false" {
		return fmt.Sprintf(`set annotation %s on DPUNodeMaintenance %s/%s to "false", or remove it`, provisioningv1.HoldAnnotation, s.Namespace, s.Name)
	}
	stop.Cleared = append(stop.Cleared, clearedHold)
	return ""
}

func (v *visit) confirmSignals(ctx context.Context, signals map[string]*signal) error {
	for _, name := range slices.Sorted(maps.Keys(signals)) {
		if s := signals[name]; isManaged(s) {
			if err := markApplied(ctx, v.Client, s, v.host.Status.Stop, v.now); err != nil {
				return err
			}
		}
	}
	return nil
}

func markApplied(ctx context.Context, c client.Client, s *signal, stop *maintenancev1.Stop, now time.Time) error {
	if isApplied(s) {
		return nil
	}
	before := s.DeepCopy()
	s.Status.NodeEffectSyncStartTime = stop.Started.DeepCopy()
	kube.Conditions{List: &s.Status.Conditions, Generation: s.Generation, Now: now}.True(provisioningv1.DPUNodeMaintenanceCondNodeEffectApplied)
	return kube.UpdateStatus(ctx, c, before, s)
}

// signals returns every DPUNodeMaintenance of the host, whoever made it.
func (v *visit) signals(ctx context.Context) ([]*signal, error) {
	return kube.FindEach[signal](ctx, v.Env, &provisioningv1.DPUNodeMaintenanceList{}, client.MatchingFields{indexByHost: v.host.Name})
}

// otherRequestors takes our own requestors off the signals that others are still on, and names those others.
func (v *visit) otherRequestors(ctx context.Context) ([]string, error) {
	signals, err := v.signals(ctx)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, s := range signals {
		before, own := s.DeepCopy(), ownRequestors(s)
		s.Spec.Requestor = slices.DeleteFunc(s.Spec.Requestor, func(name string) bool { return slices.Contains(own, name) })
		if len(s.Spec.Requestor) == 0 || !isApplied(s) {
			continue
		}
		if err := kube.Patch(ctx, v.Client, before, s); err != nil {
			return nil, err
		}
		if cause := s.Annotations[maintenancev1.WaitingForAnnotation]; cause != "" {
			lines = append(lines, fmt.Sprintf("%s (DPUNodeMaintenance %s/%s is held by %s)", cause, s.Namespace, s.Name, kube.Some(s.Spec.Requestor)))
			continue
		}
		for _, name := range s.Spec.Requestor {
			lines = append(lines, fmt.Sprintf("%s is still a requestor of DPUNodeMaintenance %s/%s", name, s.Namespace, s.Name))
		}
	}
	return lines, nil
}

func (v *visit) removeSignals(ctx context.Context) error {
	signals, err := v.signals(ctx)
	if err != nil {
		return err
	}
	for _, s := range signals {
		if isManaged(s) {
			if err := v.Client.Delete(ctx, s); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
