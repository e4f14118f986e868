package kube

import (
	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// EffectsOf translates DPF's node effect for the coordinator.
func EffectsOf(effect provisioningv1.NodeEffect) maintenancev1.Effects {
	effects := maintenancev1.Effects{
		Taint:        effect.Taint,
		Labels:       effect.CustomLabel,
		Hold:         effect.IsHold(),
		CustomAction: ptr.Deref(effect.CustomAction, ""),
		Immediate:    effect.IsForce(),
	}
	if effect.IsDrain() {
		// DPF's drain has no options, and spares no pod.
		effects.Drain = &maintenancev1.Drain{Force: true, DeleteEmptyDir: true}
	}
	return effects
}

// NodeEffectOf reverses EffectsOf. Of several effects it keeps the most disruptive.
func NodeEffectOf(effects maintenancev1.Effects) provisioningv1.NodeEffect {
	action := provisioningv1.Action{Force: &effects.Immediate}
	switch {
	case effects.Drain != nil:
		action.Drain = ptr.To(true)
	case effects.Hold:
		action.Hold = ptr.To(true)
	case effects.CustomAction != "":
		action.CustomAction = &effects.CustomAction
	case effects.Taint != nil:
		action.Taint = effects.Taint
	case len(effects.Labels) > 0:
		action.CustomLabel = effects.Labels
	default:
		action.NoEffect = ptr.To(true)
	}
	return provisioningv1.NodeEffect{Action: action}
}
