package sets

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// An entry holds 50 labels and 50 annotations, of which the set uses some.
const maxEntryLabels, maxEntryAnnotations = 48, 49

var modes = []string{svcv1.InterfaceModeNSI, svcv1.InterfaceModeLegacy}

// ValidateMetadata returns the labels and annotations that no object could carry.
func ValidateMetadata(metadata svcv1.ObjectMeta, path *field.Path) field.ErrorList {
	return sorted(slices.Concat(
		metavalidation.ValidateLabels(metadata.Labels, path.Child("labels")),
		apivalidation.ValidateAnnotations(metadata.Annotations, path.Child("annotations")),
	))
}

// ValidateSelector returns what is wrong with a selector, which may be nil.
func ValidateSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	return sorted(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path))
}

// sorted keeps a message stable, though it is made by ranging over maps.
func sorted(problems field.ErrorList) field.ErrorList {
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}

// ValidateChainTemplate returns what is wrong with a DPUServiceChain's spec.template.
func ValidateChainTemplate(template *svcv1.ServiceChainSetSpecTemplate) field.ErrorList {
	path := field.NewPath("spec", "template")
	return append(ValidateMetadata(template.ObjectMeta, path.Child("metadata")), validateChainSet(&template.Spec, path.Child("spec"))...)
}

// ValidateInterfaceTemplate returns what is wrong with a DPUServiceInterface's spec.template.
func ValidateInterfaceTemplate(template *svcv1.ServiceInterfaceSetSpecTemplate) field.ErrorList {
	path := field.NewPath("spec", "template")
	return append(ValidateMetadata(template.ObjectMeta, path.Child("metadata")),
		validateInterfaceSet(&template.Spec, template.ObjectMeta.Annotations[svcv1.InterfaceModeAnnotation], path)...)
}

func validateChainSet(spec *svcv1.ServiceChainSetSpec, path *field.Path) field.ErrorList {
	problems := append(ValidateSelector(spec.NodeSelector, path.Child("nodeSelector")),
		ValidateMetadata(spec.Template.ObjectMeta, path.Child("template", "metadata"))...)
	for i, s := range spec.Template.Spec.Switches {
		for j, port := range s.Ports {
			at := path.Child("template", "spec", "switches").Index(i).Child("ports").Index(j).Child("serviceInterface")
			problems = append(problems, sorted(metavalidation.ValidateLabels(port.ServiceInterface.MatchLabels, at.Child("matchLabels")))...)
			if ipam := port.ServiceInterface.IPAM; ipam != nil {
				problems = append(problems, sorted(metavalidation.ValidateLabels(ipam.MatchLabels, at.Child("ipam", "matchLabels")))...)
			}
		}
	}
	return problems
}

// validateInterfaceSet checks a set, or a template for one, at root.
func validateInterfaceSet(spec *svcv1.ServiceInterfaceSetSpec, mode string, root *field.Path) field.ErrorList {
	path := root.Child("spec")
	metadata, at := spec.Template.ObjectMeta, path.Child("template", "metadata")
	problems := append(ValidateSelector(spec.NodeSelector, path.Child("nodeSelector")), ValidateMetadata(metadata, at)...)
	if mode != "" && !slices.Contains(modes, mode) {
		problems = append(problems, field.NotSupported(root.Child("metadata", "annotations").Key(svcv1.InterfaceModeAnnotation), mode, modes))
	}
	if count := len(metadata.Labels); count > maxEntryLabels && mode != svcv1.InterfaceModeLegacy {
		problems = append(problems, field.TooMany(at.Child("labels"), count, maxEntryLabels))
	}
	if count := len(metadata.Annotations); count > maxEntryAnnotations && mode != svcv1.InterfaceModeLegacy {
		problems = append(problems, field.TooMany(at.Child("annotations"), count, maxEntryAnnotations))
	}
	if service := spec.Template.Spec.Service; service != nil {
		at := path.Child("template", "spec", "service")
		if service.ServiceID == "" || len(validation.IsValidLabelValue(service.ServiceID)) > 0 {
			problems = append(problems, field.Invalid(at.Child("serviceID"), service.ServiceID, "must be a label's value, and not empty"))
		}
		problems = append(problems, ValidateNetwork(service.Network, at.Child("network"))...)
	}
	return problems
}

// ValidateNetwork checks the name of a network attachment.
func ValidateNetwork(network string, path *field.Path) field.ErrorList {
	namespace, name, qualified := strings.Cut(network, "/")
	if !qualified {
		name = network
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0 {
		return field.ErrorList{field.Invalid(path, network, `must be "name" or "namespace/name"`)}
	}
	return nil
}
