package admission

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// policyHooks fail open, so that a rollout can be paused without a manager. A bad policy that gets in admits no host.
func policyHooks(_ rules, warner *fields.Warner) []hook {
	validate := func(policy *maintenancev1.MaintenancePolicy) field.ErrorList {
		return schedule.Compile(policy).Problems
	}
	return []hook{{resource: maintenancev1.GroupVersion.WithResource("maintenancepolicies"), whenDown: open, handler: onWrite(warner, alone(validate))}}
}
