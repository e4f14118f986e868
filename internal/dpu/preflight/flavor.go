package preflight

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation/field"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/spiffe"
)

// This file checks a flavor that exists, against the card that is to get it.

func (in Inputs) refuseFlavor(reason, format string, args ...any) *Problem {
	return &Problem{provisioningv1.DPUCondDPUFlavorExists, reason, "DPUFlavor " + in.Flavor.Name + fmt.Sprintf(format, args...), true}
}

func (in Inputs) flavorIsValid() *Problem {
	if errs := in.checker.validate(in.Flavor, nil); len(errs) > 0 {
		return in.refuseFlavor("DPUFlavorInvalid", ": %v", errs.ToAggregate())
	}
	if template := in.texts.template; template != nil {
		if errs := in.checker.validate(in.Flavor, template); len(errs) > 0 {
			return in.refuseFlavor("BFCfgTemplateInvalid", " with the template in ConfigMap %s: %v", template.Name, errs.ToAggregate())
		}
	}
	hostTrusted := in.Config != nil && string(in.Config.Spec.DeploymentMode) == string(provisioningv1.DeploymentModeHostTrusted)
	switch mode := in.Flavor.Spec.DpuMode; {
	case mode == provisioningv1.NicMode:
		return in.refuseFlavor("DPUFlavorInvalid", " has dpuMode nic, in which the Arm cores run no OS")
	case mode == provisioningv1.ZeroTrustMode && hostTrusted:
		return in.refuseFlavor(provisioningv1.ReasonDPUFlavorRequiresZeroTrustMode, " has dpuMode zero-trust, and the deploymentMode is host-trusted")
	}
	return nil
}

// flavorFits passes a card whose capacity is not known.
func (in Inputs) flavorFits() *Problem {
	const reason = "InsufficientResources"
	capacity := in.Device.Status.Capacity
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		need := in.Flavor.Spec.DPUResources[name]
		if has, known := capacity[name]; known && has.Cmp(need) < 0 {
			return in.refuseFlavor(reason, " needs %s of %s, and the card has %s", need.String(), name, has.String())
		}
	}
	hugePages, forOS := flavor.Memory(in.Flavor)
	need := hugePages.DeepCopy()
	need.Add(*forOS)
	if has, known := capacity[corev1.ResourceMemory]; known && !hugePages.IsZero() && has.Cmp(need) < 0 {
		return in.refuseFlavor(reason, " reserves %s as hugepages, the OS needs %s more to boot, and the card has %s", hugePages, forOS, has.String())
	}
	return nil
}

// validate checks a flavor with a bf.cfg template, which may be nil.
func (c *Checker) validate(f *provisioningv1.DPUFlavor, template *corev1.ConfigMap) field.ErrorList {
	key, text := string(f.UID)+"/"+f.ResourceVersion, ""
	if template != nil {
		key, text = key+"/"+string(template.UID)+"/"+template.ResourceVersion, template.Data[flavor.TemplateKey]
	}
	if cached, ok := c.flavors.Get(key); ok {
		errs, _ := cached.(field.ErrorList)
		return errs
	}
	errs := flavor.ValidateWith(f, text)
	c.flavors.Add(key, errs)
	return errs
}

// IdentityMode returns how the agent of a DPU that is installed now will authenticate.
func (in Inputs) IdentityMode() provisioningv1.IdentityMode {
	if spiffe.Settings(in.Config) != nil {
		return provisioningv1.IdentityModeSpiffe
	}
	return provisioningv1.IdentityModeBootstrapToken
}

// PreInstallTimeout returns how long an install waits for the agent of the OS that it replaces.
func (in Inputs) PreInstallTimeout() time.Duration {
	if in.Config != nil && in.Config.Spec.ProvisioningController.PreInstallAgentRegistrationTimeout != nil {
		return in.Config.Spec.ProvisioningController.PreInstallAgentRegistrationTimeout.Duration
	}
	return 30 * time.Second
}

// identity waits for SPIRE to know the card: without that its agent could never report in.
func (in Inputs) identity() *Problem {
	entry := meta.FindStatusCondition(in.Device.Status.Conditions, provisioningv1.DPUDeviceCondSPIFFEEntryReady)
	if spiffe.Settings(in.Config) == nil || isTrue(entry) {
		return nil
	}
	return &Problem{provisioningv1.DPUCondPending, "SPIFFEEntryNotReady", "DPUDevice " + in.Device.Name + " is not registered with SPIRE" + cause(entry), false}
}
