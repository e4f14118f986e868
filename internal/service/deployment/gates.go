package deployment

import (
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// inputs are a deployment and what it refers to. What is missing is nil.
type inputs struct {
	*svcv1.DPUDeployment
	bfb    *provisioningv1.BFB
	flavor *provisioningv1.DPUFlavor
	// software takes the place of bfb, and flavorTemplate that of flavor.
	software       *provisioningv1.BlueFieldSoftware
	flavorTemplate *provisioningv1.DPUFlavorTemplate
	// templates and configurations go by the key in spec.services.
	templates      map[string]*svcv1.DPUServiceTemplate
	configurations map[string]*svcv1.DPUServiceConfiguration
	// occupied has the labels of each DPUCluster that holds one of the deployment's DPUs.
	occupied []map[string]string
}

func (in inputs) keys() []string { return slices.Sorted(maps.Keys(in.Spec.Services)) }

// described says whether the services are spelled out well enough to be planned.
func (in inputs) described() verdict {
	if problems := Validate(in.DPUDeployment); len(problems) > 0 {
		return because(svcv1.ReasonFailure, "%v", problems.ToAggregate())
	}
	var v verdict
	belongs := func(kind, name, claims, key string) {
		if claims != key {
			v = v.and(because(svcv1.ReasonPending, "%s %s has deploymentServiceName %q, but is used for service %q", kind, name, claims, key))
		}
	}
	for key, service := range in.Spec.Services {
		if template := in.templates[key]; template == nil {
			v = v.and(waitFor("DPUServiceTemplate %s does not exist", service.ServiceTemplate))
		} else {
			belongs("DPUServiceTemplate", template.Name, template.Spec.DeploymentServiceName, key)
		}
		if configuration := in.configurations[key]; configuration == nil {
			v = v.and(waitFor("DPUServiceConfiguration %s does not exist", service.ServiceConfiguration))
		} else {
			belongs("DPUServiceConfiguration", configuration.Name, configuration.Spec.DeploymentServiceName, key)
			v = v.and(usableInterfaces(configuration))
		}
	}
	eachServicePort(in.DPUDeployment, func(path *field.Path, port *svcv1.DPUDeploymentService) {
		c := in.configurations[port.Name]
		if c != nil && !slices.ContainsFunc(c.Spec.Interfaces, func(i svcv1.ServiceInterfaceTemplate) bool { return i.Name == port.InterfaceName }) {
			v = v.and(because(svcv1.ReasonFailure, "%s names interface %q, which DPUServiceConfiguration %s does not list", path, port.InterfaceName, c.Name))
		}
	})
	return v
}

func usableInterfaces(c *svcv1.DPUServiceConfiguration) verdict {
	seen := map[string]bool{}
	for _, i := range c.Spec.Interfaces {
		if problems := validation.IsValidLabelValue(i.Name); len(problems) > 0 {
			return because(svcv1.ReasonFailure, "DPUServiceConfiguration %s: interface %q: %s", c.Name, i.Name, problems[0])
		}
		if seen[i.Name] {
			return because(svcv1.ReasonFailure, "DPUServiceConfiguration %s lists interface %q twice", c.Name, i.Name)
		}
		seen[i.Name] = true
	}
	return verdict{}
}

// prerequisites says whether all that the deployment refers to is there and Ready.
func (in inputs) prerequisites() verdict {
	v := in.described().and(in.flavorExists()).and(in.imageReady())
	for _, template := range in.templates {
		chart := standing("DPUServiceTemplate", template, template.Status.Conditions, svcv1.ConditionReady)
		if !chart.met() {
			chart.reason = svcv1.ReasonPending
		}
		v = v.and(chart)
	}
	return v
}

// versions checks the image against what each chart asks for.
func (in inputs) versions() verdict {
	var v verdict
	doca := in.doca()
	for _, template := range in.templates {
		text, constrained := template.Status.Versions[svcv1.DOCAVersionAnnotation]
		if !constrained {
			continue
		}
		constraint, err := semver.NewConstraint(text)
		if err != nil {
			v = v.and(because(svcv1.ReasonError, "the chart of DPUServiceTemplate %s has %s %q, which is no version constraint", template.Name, svcv1.DOCAVersionAnnotation, text))
		} else if version := releaseOf(doca); version == nil || !constraint.Check(version) {
			v = v.and(because(svcv1.ReasonError, "the chart of DPUServiceTemplate %s needs DOCA %s, and %s has %q", template.Name, text, in.imageName(), doca))
		}
	}
	return v
}

// releaseOf drops the build from a DOCA version such as 2.9.1-30, which would otherwise count as a prerelease.
func releaseOf(doca string) *semver.Version {
	release, _, _ := strings.Cut(doca, "-")
	version, _ := semver.NewVersion(release)
	return version
}

// resources checks that the services on a DPU fit in what the flavor leaves for them.
func (in inputs) resources() verdict {
	spec := in.flavorResources()
	if len(spec.DPUResources) == 0 {
		return verdict{}
	}
	needed := corev1.ResourceList{}
	for _, key := range in.keys() {
		if in.configurations[key].Spec.ServiceConfiguration.DeployInCluster {
			continue
		}
		for name, amount := range in.templates[key].Spec.ResourceRequirements {
			sum := needed[name]
			sum.Add(amount)
			needed[name] = sum
		}
	}
	var v verdict
	for name, amount := range needed {
		free := spec.DPUResources[name].DeepCopy()
		if free.Sub(spec.SystemReservedResources[name]); amount.Cmp(free) > 0 {
			v = v.and(because(svcv1.ReasonFailure, "the services need %s of %s, and %s leaves them %s", &amount, name, in.flavorName(), &free))
		}
	}
	return v
}
