package admission

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
	"github.com/pitcrew/pitcrew/internal/system/component"
	"github.com/pitcrew/pitcrew/internal/system/hostplugin"
)

// systemHooks fails open, since the controller applies the same rules before it acts.
func systemHooks(_ rules, warner *fields.Warner) []hook {
	return []hook{{
		resource: noderesourcesv1.GroupVersion.WithResource("nodesriovdevicepluginconfigs"), whenDown: open,
		handler: onWrite(warner, alone(hostplugin.Validate)),
	}}
}

func validateComponents(config *operatorv1.DPFOperatorConfig) field.ErrorList {
	return component.Validate(&config.Spec)
}
