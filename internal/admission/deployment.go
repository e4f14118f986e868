package admission

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/service/deployment"
)

func validateDeployment(d *svcv1.DPUDeployment) field.ErrorList {
	effect := &provisioningv1.NodeEffect{Action: d.Spec.DPUs.NodeEffect}
	return append(deployment.Validate(d), validateNodeEffect(effect, field.NewPath("spec", "dpus", "nodeEffect"))...)
}
