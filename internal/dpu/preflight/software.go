package preflight

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// image checks that the BFB or BlueFieldSoftware suits the card, and can be served.
func (in Inputs) image() *Problem {
	const wrongCard = "ImageNotForThisCard"
	generation := in.Device.Status.DPUType
	if in.spec.BlueFieldSoftware == "" {
		if generation == provisioningv1.DPUTypeBlueField4 {
			return &Problem{provisioningv1.DPUCondBFBReady, wrongCard, "the card is a BlueField4, which takes blueFieldSoftware and not a BFB", true}
		}
		if problem := Image(in.spec.BFB, in.BFB); problem != nil {
			return problem
		}
		if !in.checker.hasImage(in.BFB.Status.Digest) {
			return &Problem{provisioningv1.DPUCondBFBReady, "BFBNotReady", "the file of BFB " + in.BFB.Name + " is being fetched again", false}
		}
		return nil
	}

	const condition = provisioningv1.DPUCondBlueFieldSoftwareReady
	if generation != provisioningv1.DPUTypeBlueField4 {
		return &Problem{condition, wrongCard, fmt.Sprintf("blueFieldSoftware is for a BlueField4, and the card's type is %s", generation), true}
	}
	if problem := Bundle(in.spec.BlueFieldSoftware, in.Bundle); problem != nil {
		return problem
	}
	for _, file := range in.Bundle.Status.Files {
		if in.Bundle.URL(file.Part) != "" && !in.checker.hasImage(file.Digest) {
			return &Problem{condition, "BlueFieldSoftwareNotReady", fmt.Sprintf("%s of BlueFieldSoftware %s is being fetched again", file.Part, in.Bundle.Name), false}
		}
	}
	return in.downgrade()
}

// Bundle checks that the named BlueFieldSoftware, which may be nil, is Ready at its current generation.
func Bundle(name string, software *provisioningv1.BlueFieldSoftware) *Problem {
	const condition = provisioningv1.DPUCondBlueFieldSoftwareReady
	if software == nil {
		return &Problem{condition, "BlueFieldSoftwareNotFound", "BlueFieldSoftware " + name + " does not exist", false}
	}
	ready := meta.FindStatusCondition(software.Status.Conditions, provisioningv1.BFBCondReady)
	if isTrue(ready) && software.File(provisioningv1.PartOSISO) != nil && (software.Status.ObservedGeneration == software.Generation || software.DeletionTimestamp != nil) {
		return nil
	}
	// As for a BFB, only failures are passed on.
	if isTrue(ready) || ready != nil && ready.Reason == string(provisioningv1.BlueFieldSoftwareDownloading) {
		ready = nil
	}
	return &Problem{condition, "BlueFieldSoftwareNotReady", "BlueFieldSoftware " + name + " is not Ready" + cause(ready), false}
}
