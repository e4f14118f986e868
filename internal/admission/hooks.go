package admission

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// hook is one webhook: for the writes of a resource, or for its deletions.
type hook struct {
	resource schema.GroupVersionResource
	deletion bool
	// annotation, if set, is one whose edits are checked as those of the spec are.
	annotation string
	// whenDown is what the API server does when no manager answers.
	whenDown admissionv1.FailurePolicyType
	handler  admission.HandlerFunc
}

func (h hook) name() string {
	if h.deletion {
		return "delete-" + h.resource.Resource
	}
	return h.resource.Resource
}

func (h hook) path() string { return "/validate/" + h.name() }

// newHooks lists the webhooks. Only those that keep hardware from being claimed
// twice, or from getting bad input, fail closed: pausing the system, releasing a
// host and deleting anything all work without a manager.
func newHooks(env kube.Env, warner *fields.Warner) []hook {
	r := rules{env: env}
	return slices.Concat(provisioningHooks(r, warner), svcHooks(r, warner), vpcHooks(r, warner), nicHooks(r, warner), gpuHooks(r, warner),
		systemHooks(r, warner), policyHooks(r, warner), dataplaneHooks(r, warner))
}

const closed, open = admissionv1.Fail, admissionv1.Ignore

func provisioningHooks(r rules, warner *fields.Warner) []hook {
	provisioning := provisioningv1.GroupVersion.WithResource
	return []hook{
		{resource: provisioning("dpudevices"), whenDown: closed, handler: onWrite(warner, r.device)},
		{resource: provisioning("dpunodes"), whenDown: closed, handler: onWrite(warner, r.node)},
		{resource: provisioning("dpus"), whenDown: closed, handler: onWrite(warner, r.dpu)},
		{resource: provisioning("dpusets"), whenDown: closed, handler: onWrite(warner, alone(validateSet))},
		{resource: provisioning("dpuflavors"), whenDown: closed, handler: warnOfKernel(onWrite(warner, alone(validateFlavor)))},
		{resource: provisioning("dpudiscoveries"), whenDown: closed, handler: onWrite(warner, alone(validateDiscovery))},
		{resource: provisioning("dpunodemaintenances"), whenDown: open, handler: onWrite(warner, alone(validateNodeMaintenance))},
		{resource: provisioning("dpuclusters"), whenDown: open, handler: onWrite(warner, r.cluster)},
		{resource: provisioning("bluefieldsoftwares"), whenDown: open, handler: warnOnly(warner)},
		{resource: provisioning("dpuflavortemplates"), whenDown: open, handler: onWrite(warner, alone(validateFlavorTemplate))},
		{resource: operatorv1.GroupVersion.WithResource("dpfoperatorconfigs"), whenDown: open, handler: onWrite(warner, r.config)},
		{resource: provisioning("bfbs"), deletion: true, whenDown: open, handler: r.onDelete(r.imageUsers)},
		{resource: provisioning("dpuflavors"), deletion: true, whenDown: open, handler: r.onDelete(r.flavorUsers)},
		{resource: provisioning("dpuflavortemplates"), deletion: true, whenDown: open, handler: r.onDelete(r.flavorTemplateUsers)},
		{resource: provisioning("bluefieldsoftwares"), deletion: true, whenDown: open, handler: r.onDelete(r.softwareUsers)},
	}
}

// check returns what is wrong with an object, or an error if it cannot tell.
type check[P client.Object] func(context.Context, P) (field.ErrorList, error)

// alone makes a check of a function that needs no other object.
func alone[P client.Object](validate func(P) field.ErrorList) check[P] {
	return func(_ context.Context, object P) (field.ErrorList, error) { return validate(object), nil }
}

func warnOnly(warner *fields.Warner) admission.HandlerFunc {
	return func(_ context.Context, request admission.Request) admission.Response {
		warnings, err := warner.Warnings(request.Kind.Kind, request.Object.Raw)
		if err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		return admission.Allowed("").WithWarnings(warnings...)
	}
}

// onWrite refuses the problems that a write brings in. Those that the object
// already had pass, so that it can be mended one edit at a time.
func onWrite[T any, P interface {
	*T
	client.Object
}](warner *fields.Warner, validate check[P]) admission.HandlerFunc {
	warn := warnOnly(warner)
	return func(ctx context.Context, request admission.Request) admission.Response {
		object := P(new(T))
		if err := json.Unmarshal(request.Object.Raw, object); err != nil {
			return admission.Errored(http.StatusBadRequest, fmt.Errorf("reading the %s: %w", request.Kind.Kind, err))
		}
		problems, err := validate(ctx, object)
		// A creation has no old object to decode.
		if old := P(new(T)); err == nil && len(problems) > 0 && json.Unmarshal(request.OldObject.Raw, old) == nil {
			var known field.ErrorList
			known, err = validate(ctx, old)
			problems = without(problems, known)
		}
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		if len(problems) > 0 {
			kind := schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}
			status := apierrors.NewInvalid(kind, object.GetName(), problems).Status()
			response := admission.Denied("")
			response.Result = &status
			return response
		}
		return warn(ctx, request)
	}
}

func without(problems, known field.ErrorList) field.ErrorList {
	seen := make(map[string]bool, len(known))
	for _, problem := range known {
		seen[problem.Error()] = true
	}
	return slices.DeleteFunc(problems, func(problem *field.Error) bool { return seen[problem.Error()] })
}
