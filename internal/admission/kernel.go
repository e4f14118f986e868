package admission

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	agentconfig "github.com/pitcrew/pitcrew/internal/agent/config"
)

// bootCritical says what each kernel parameter overrides that a card needs to boot.
var bootCritical = map[string]string{
	"root": "the image's root file system",
	"mem":  "the amount of memory, and the check that huge pages leave enough does not count it",
}

// warnOfKernel adds a warning for each of a flavor's kernel parameters that may keep a card from booting.
func warnOfKernel(next admission.HandlerFunc) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		response := next(ctx, request)
		var flavor provisioningv1.DPUFlavor
		if !response.Allowed || json.Unmarshal(request.Object.Raw, &flavor) != nil {
			return response
		}
		words, _ := agentconfig.KernelParameters(&flavor.Spec) // Validation refuses what cannot be read.
		for _, word := range words {
			if key, _, set := strings.Cut(word, "="); set && bootCritical[key] != "" {
				response = response.WithWarnings(fmt.Sprintf("spec.grub.kernelParameters: %s= may leave a card unbootable: it overrides %s", key, bootCritical[key]))
			}
		}
		return response
	}
}
