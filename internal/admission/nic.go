package admission

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
)

// nicHooks fails open, since the controller applies the same rules before it acts.
func nicHooks(_ rules, warner *fields.Warner) []hook {
	validate := onWrite(warner, alone(stack.Validate))
	return []hook{{
		resource: nicv1.GroupVersion.WithResource("nicclusterpolicies"), whenDown: open,
		handler: func(ctx context.Context, request admission.Request) admission.Response {
			response := validate(ctx, request)
			if request.Name != nicv1.PolicyName {
				return response.WithWarnings("this policy has no effect: only the one named " + nicv1.PolicyName + " counts")
			}
			return response
		},
	}}
}
