package deployment

import (
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// Validate returns what is wrong with a deployment, whatever the objects that it refers to.
func Validate(d *svcv1.DPUDeployment) field.ErrorList {
	var problems field.ErrorList
	invalid := func(path *field.Path, value string, reasons []string) {
		for _, reason := range reasons {
			problems = append(problems, field.Invalid(path, value, reason))
		}
	}
	if len(owner(d)) > validation.LabelValueMaxLength {
		invalid(field.NewPath("metadata", "name"), d.Name, []string{"the name and the namespace may have 62 characters together, since they make a label's value"})
	}
	services := field.NewPath("spec", "services")
	for _, key := range slices.Sorted(maps.Keys(d.Spec.Services)) {
		invalid(services, key, validation.IsDNS1123Label(key))
		for i, needed := range d.Spec.Services[key].DependsOn {
			if _, known := d.Spec.Services[needed.Name]; !known {
				invalid(services.Key(key).Child("dependsOn").Index(i), needed.Name, []string{"it is not a key of spec.services"})
			}
		}
	}
	if _, cycle := order(d.Spec.Services); cycle != nil {
		invalid(services.Key(cycle[0]).Child("dependsOn"), strings.Join(cycle, " -> "), []string{"a service cannot depend on itself"})
	}

	for i, set := range d.Spec.DPUs.DPUSets {
		path := field.NewPath("spec", "dpus", "dpuSets").Index(i)
		invalid(path.Child("nameSuffix"), set.NameSuffix, validation.IsDNS1123Subdomain(d.Name+"-"+set.NameSuffix))
		var strict metavalidation.LabelSelectorValidationOptions
		problems = slices.Concat(problems,
			metavalidation.ValidateLabelSelector(set.NodeSelector, strict, path.Child("nodeSelector")),
			metavalidation.ValidateLabelSelector(set.DPUNodeSelector, strict, path.Child("dpuNodeSelector")),
			metavalidation.ValidateLabelSelector(set.DPUDeviceSelector, strict, path.Child("dpuDeviceSelector")),
			metavalidation.ValidateLabels(set.DPUSelector, path.Child("dpuSelector")),
			metavalidation.ValidateLabels(set.DPUClusterSelector, path.Child("dpuClusterSelector")),
			apivalidation.ValidateAnnotations(set.DPUAnnotations, path.Child("dpuAnnotations")))
	}
	eachServicePort(d, func(path *field.Path, port *svcv1.DPUDeploymentService) {
		if _, known := d.Spec.Services[port.Name]; !known {
			invalid(path.Child("name"), port.Name, []string{"it is not a key of spec.services"})
		}
	})
	// Maps are checked in no fixed order, and the text goes into a status.
	slices.SortStableFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}

func eachServicePort(d *svcv1.DPUDeployment, visit func(*field.Path, *svcv1.DPUDeploymentService)) {
	if d.Spec.ServiceChains == nil {
		return
	}
	for i, s := range d.Spec.ServiceChains.Switches {
		for j, port := range s.Ports {
			if port.Service != nil {
				visit(field.NewPath("spec", "serviceChains", "switches").Index(i).Child("ports").Index(j).Child("service"), port.Service)
			}
		}
	}
}

// order returns the keys with each after those that it depends on, or else a cycle.
func order(services map[string]svcv1.DPUDeploymentServiceConfiguration) (sorted, cycle []string) {
	var visit func(path []string, key string) []string
	visit = func(path []string, key string) []string {
		if i := slices.Index(path, key); i >= 0 {
			return append(slices.Clone(path[i:]), key)
		}
		if _, known := services[key]; !known || slices.Contains(sorted, key) {
			return nil
		}
		for _, needed := range services[key].DependsOn {
			if cycle := visit(append(path, key), needed.Name); cycle != nil {
				return cycle
			}
		}
		sorted = append(sorted, key)
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(services)) {
		if cycle := visit(nil, key); cycle != nil {
			return nil, cycle
		}
	}
	return sorted, nil
}
