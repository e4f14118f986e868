package admission

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
	"github.com/pitcrew/pitcrew/internal/service/ipam"
	"github.com/pitcrew/pitcrew/internal/service/sets"
)

// svcHooks fail open where a controller reports the same fault and loses nothing by
// it. Only a webhook sees an edit that would take addresses away, so that one fails closed.
func svcHooks(r rules, warner *fields.Warner) []hook {
	svc := svcv1.GroupVersion.WithResource
	return []hook{
		{resource: svc("dpudeployments"), whenDown: open, handler: onWrite(warner, alone(validateDeployment))},
		{resource: svc("dpuservices"), whenDown: open, handler: onWrite(warner, alone(validateService))},
		{resource: svc("dpuserviceconfigurations"), whenDown: open, handler: onWrite(warner, alone(validateServiceConfiguration))},
		{resource: svc("dpuservicecredentialrequests"), whenDown: open, handler: onWrite(warner, alone(validateCredentialRequest))},
		{resource: svc("dpuservicechains"), whenDown: open, handler: onWrite(warner, alone(validateServiceChain))},
		{resource: svc("dpuserviceinterfaces"), whenDown: open, handler: onWrite(warner, alone(validateServiceInterface))},
		{resource: svc("dpuservicenads"), whenDown: open, handler: onWrite(warner, alone(validateNAD))},
		{resource: svc("dpuserviceipams"), whenDown: closed, handler: r.onIPAM(warner)},
	}
}

func validateService(service *svcv1.DPUService) field.ErrorList {
	spec := field.NewPath("spec")
	problems := slices.Concat(
		validateSelector(service.Spec.DPUClusterSelector, spec.Child("dpuClusterSelector")),
		validateLabelValue(service.Spec.ServiceID, spec.Child("serviceID")),
	)
	for i, name := range service.Spec.Interfaces {
		problems = append(problems, validateName(name, spec.Child("interfaces").Index(i))...)
		if slices.Index(service.Spec.Interfaces, name) < i {
			problems = append(problems, field.Duplicate(spec.Child("interfaces").Index(i), name))
		}
	}
	if pods := service.Spec.ServiceDaemonSet; pods != nil {
		problems = append(problems, sets.ValidateMetadata(svcv1.ObjectMeta{Labels: pods.Labels, Annotations: pods.Annotations}, spec.Child("serviceDaemonSet"))...)
	}
	return problems
}

func validateServiceConfiguration(configuration *svcv1.DPUServiceConfiguration) field.ErrorList {
	spec, pods := field.NewPath("spec"), configuration.Spec.ServiceConfiguration.ServiceDaemonSet
	problems := sets.ValidateMetadata(svcv1.ObjectMeta{Labels: pods.Labels, Annotations: pods.Annotations}, spec.Child("serviceConfiguration", "serviceDaemonSet"))
	seen := map[string]bool{}
	for i, entry := range configuration.Spec.Interfaces {
		path := spec.Child("interfaces").Index(i)
		problems = slices.Concat(problems, validateLabelValue(entry.Name, path.Child("name")), sets.ValidateNetwork(entry.Network, path.Child("network")))
		if seen[entry.Name] {
			problems = append(problems, field.Duplicate(path.Child("name"), entry.Name))
		}
		seen[entry.Name] = true
	}
	return problems
}

func validateCredentialRequest(request *svcv1.DPUServiceCredentialRequest) field.ErrorList {
	spec := field.NewPath("spec")
	return slices.Concat(
		validateReference(&request.Spec.ServiceAccount, spec.Child("serviceAccount")),
		validateReference(request.Spec.TargetCluster, spec.Child("targetCluster")),
		validateReference(&request.Spec.Secret, spec.Child("secret")),
		sets.ValidateMetadata(request.Spec.ObjectMeta, spec.Child("metadata")),
	)
}

func validateReference(reference *svcv1.NamespacedName, path *field.Path) field.ErrorList {
	if reference == nil {
		return nil
	}
	problems := validateName(reference.Name, path.Child("name"))
	if namespace := reference.Namespace; namespace != "" {
		problems = append(problems, invalid(path.Child("namespace"), namespace, validation.IsDNS1123Label(namespace))...)
	}
	return problems
}

func validateServiceChain(chain *svcv1.DPUServiceChain) field.ErrorList {
	return append(validateClusterSelectors(chain.Spec.ClusterSelector, chain.Spec.DPUClusterSelector), sets.ValidateChainTemplate(&chain.Spec.Template)...)
}

func validateServiceInterface(parent *svcv1.DPUServiceInterface) field.ErrorList {
	return append(validateClusterSelectors(parent.Spec.ClusterSelector, parent.Spec.DPUClusterSelector), sets.ValidateInterfaceTemplate(&parent.Spec.Template)...)
}

func validateNAD(nad *svcv1.DPUServiceNAD) field.ErrorList {
	return validateClusterSelectors(nil, nad.Spec.DPUClusterSelector)
}

func validateClusterSelectors(older, newer *metav1.LabelSelector) field.ErrorList {
	spec := field.NewPath("spec")
	problems := append(validateSelector(older, spec.Child("clusterSelector")), validateSelector(newer, spec.Child("dpuClusterSelector"))...)
	if older != nil && newer != nil && !equality.Semantic.DeepEqual(older, newer) {
		problems = append(problems, field.Forbidden(spec.Child("clusterSelector"), "it differs from dpuClusterSelector, which replaces it"))
	}
	return problems
}

func (r rules) onIPAM(warner *fields.Warner) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		return onWrite(warner, alone(func(object *svcv1.DPUServiceIPAM) field.ErrorList {
			problems := slices.Concat(
				ipam.Validate(object),
				validateClusterSelectors(object.Spec.ClusterSelector, object.Spec.DPUClusterSelector),
				sets.ValidateMetadata(object.Spec.ObjectMeta, field.NewPath("spec", "metadata")),
			)
			if request.Namespace != r.env.Namespace {
				problems = append(problems, field.Invalid(field.NewPath("metadata", "namespace"), request.Namespace, "must be "+r.env.Namespace+", where nv-ipam looks for pools"))
			}
			// A creation has no old object to decode.
			if old := (&svcv1.DPUServiceIPAM{}); json.Unmarshal(request.OldObject.Raw, old) == nil {
				problems = append(problems, ipam.ValidateChange(old, object)...)
			}
			return problems
		}))(ctx, request)
	}
}
