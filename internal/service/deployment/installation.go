package deployment

import (
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// This file hides which kind of image, and which kind of flavor, a deployment has.

func softwareReference(name string) *provisioningv1.BlueFieldSoftwareReference {
	if name == "" {
		return nil
	}
	return &provisioningv1.BlueFieldSoftwareReference{Name: name}
}

func softwareOf(set *provisioningv1.DPUSet) string {
	if software := set.Spec.DPUTemplate.Spec.BlueFieldSoftware; software != nil {
		return software.Name
	}
	return ""
}

func (in inputs) imageName() string {
	if name := in.Spec.DPUs.BlueFieldSoftware; name != "" {
		return "BlueFieldSoftware " + name
	}
	return "BFB " + in.Spec.DPUs.BFB
}

func (in inputs) imageReady() verdict {
	var v verdict
	switch {
	case in.software != nil:
		v = standing("BlueFieldSoftware", in.software, in.software.Status.Conditions, provisioningv1.BFBCondReady)
		v.passing = in.software.Status.Phase != provisioningv1.BlueFieldSoftwareError
	case in.bfb != nil && in.Spec.DPUs.BlueFieldSoftware == "":
		v = standing("BFB", in.bfb, in.bfb.Status.Conditions, provisioningv1.BFBCondReady)
		v.passing = in.bfb.Status.Phase != provisioningv1.BFBError
	default:
		v = waitFor("%s does not exist", in.imageName())
	}
	return v
}

// doca returns the release of an image that is Ready.
func (in inputs) doca() string {
	if in.software == nil {
		return in.bfb.Status.Versions.DOCA
	}
	if versions := in.software.Status.Versions; versions != nil {
		return versions.DOCA
	}
	return ""
}

func (in inputs) flavorName() string {
	if name := in.Spec.DPUs.FlavorTemplate; name != "" {
		return "DPUFlavorTemplate " + name
	}
	return "DPUFlavor " + in.Spec.DPUs.Flavor
}

func (in inputs) flavorExists() verdict {
	if in.flavorTemplate != nil || in.flavor != nil && in.Spec.DPUs.FlavorTemplate == "" {
		return verdict{}
	}
	return waitFor("%s does not exist", in.flavorName())
}

// flavorResources returns a spec with the resources of a flavor that exists. A template gives them beside its body.
func (in inputs) flavorResources() provisioningv1.DPUFlavorSpec {
	if t := in.flavorTemplate; t != nil {
		return provisioningv1.DPUFlavorSpec{DPUResources: t.Spec.DPUResources, SystemReservedResources: t.Spec.SystemReservedResources}
	}
	return in.flavor.Spec
}
