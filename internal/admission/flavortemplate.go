package admission

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor/sandbox"
)

// validateFlavorTemplate checks what does not depend on a device's values.
func validateFlavorTemplate(template *provisioningv1.DPUFlavorTemplate) field.ErrorList {
	var problems field.ErrorList
	if err := sandbox.Check(template.Name, template.Spec.Template); err != nil {
		problems = append(problems, field.Invalid(spec.Child("template"), field.OmitValueType{}, err.Error()))
	}
	if len(template.Spec.DPUResources) == 0 {
		return problems // The template's body may give them.
	}
	return slices.Concat(problems, validateReserved(template.Spec.SystemReservedResources, template.Spec.DPUResources))
}

func (r rules) flavorTemplateUsers(ctx context.Context, used client.ObjectKey) ([]string, error) {
	return r.setsWith(ctx, used.Namespace, func(template *provisioningv1.DPUTemplateSpec) bool { return template.DPUFlavorTemplate == used.Name })
}

// softwareUsers leaves out DPUs, for which the BlueFieldSoftware's finalizer waits.
func (r rules) softwareUsers(ctx context.Context, used client.ObjectKey) ([]string, error) {
	return r.setsWith(ctx, used.Namespace, func(template *provisioningv1.DPUTemplateSpec) bool {
		return template.BlueFieldSoftware != nil && template.BlueFieldSoftware.Name == used.Name
	})
}
