package admission

import (
	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
)

// gpuHooks fail open, since the controller makes the same checks.
func gpuHooks(_ rules, warner *fields.Warner) []hook {
	return []hook{
		{resource: gpuv1.GroupVersion.WithResource("deviceconfigs"), whenDown: open, handler: onWrite(warner, alone((*gpuv1.DeviceConfig).Validate))},
	}
}
