package admission

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/service/deployment"
)

func validateDeployment(d *svcv1.DPUDeployment) field.ErrorList {
	return deployment.Validate(d)
}
