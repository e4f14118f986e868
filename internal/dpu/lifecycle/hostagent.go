package lifecycle

import provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"

// row returns what a phase is for this DPU.
func (v *visit) row(name provisioningv1.DPUPhase) (phase, bool) {
	row, ok := phases[name]
	return row, ok
}
