// Package preflight checks everything that can be known about an install before
// its host is drained. A DPU and the upgrade of a DPUSet go by the same checks.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/lru"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=bfbs;bluefieldsoftwares;dpuflavors;dpudevices,verbs=get;list;watch

// Problem is why an install cannot begin.
type Problem struct {
	// Condition is the DPU condition that the problem belongs under.
	Condition       string
	Reason, Message string
	// Refusal is true if waiting will not help: something must be edited or replaced.
	Refusal bool
}

// Checker gathers an install's inputs.
type Checker struct {
	env      kube.Env
	hasImage func(digest string) bool
	agent    error
	// flavors remembers each flavor's validation, which renders it.
	flavors *lru.Cache
	// configMaps remembers the content of ConfigMaps, of which the cache has only the metadata.
	configMaps *lru.Cache
	// lookedUp has the keys of the ConfigMaps that some check has asked for.
	lookedUp sync.Map
}

// NewChecker returns a Checker. agent is why the manager cannot set a DPU's agent up, or nil.
func NewChecker(env kube.Env, hasImage func(digest string) bool, agent error) *Checker {
	return &Checker{env: env, hasImage: hasImage, agent: agent, flavors: lru.New(4096), configMaps: lru.New(4096)}
}

// Inputs are the objects that an install is made from. One that does not exist is nil.
type Inputs struct {
	Settings kube.Settings
	Node     *provisioningv1.DPUNode
	Device   *provisioningv1.DPUDevice
	BFB      *provisioningv1.BFB
	Flavor   *provisioningv1.DPUFlavor

	Config *operatorv1.DPFOperatorConfig
	Bundle *provisioningv1.BlueFieldSoftware

	texts   texts
	spec    *provisioningv1.DPUSpec
	checker *Checker
}

// Gather reads the inputs of a DPU with this spec.
func (c *Checker) Gather(ctx context.Context, namespace string, spec *provisioningv1.DPUSpec) (Inputs, error) {
	in, cache := Inputs{spec: spec, checker: c}, c.env.Cache
	config, err := c.env.OperatorConfig(ctx)
	if err != nil {
		return in, err
	}
	in.Config, in.Settings = config, kube.SettingsOf(config)
	if in.Node, err = kube.Find[provisioningv1.DPUNode](ctx, cache, namespace, spec.DPUNodeName); err != nil {
		return in, err
	}
	if in.Device, err = kube.Find[provisioningv1.DPUDevice](ctx, cache, namespace, spec.DPUDeviceName); err != nil {
		return in, err
	}
	if in.BFB, err = kube.Find[provisioningv1.BFB](ctx, cache, namespace, spec.BFB); err != nil {
		return in, err
	}
	if spec.BlueFieldSoftware != "" {
		if in.Bundle, err = kube.Find[provisioningv1.BlueFieldSoftware](ctx, cache, namespace, spec.BlueFieldSoftware); err != nil {
			return in, err
		}
	}
	if in.Flavor, err = kube.Find[provisioningv1.DPUFlavor](ctx, cache, namespace, spec.DPUFlavor); err != nil {
		return in, err
	}
	in.texts, err = c.gatherTexts(ctx, namespace, in)
	return in, err
}

// Hardware checks the site's settings, the host and the card.
func (in Inputs) Hardware() *Problem {
	wait := func(reason, format string, args ...any) *Problem {
		return &Problem{Condition: provisioningv1.DPUCondInitialized, Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
	switch {
	case in.Settings.Problem != "":
		return wait("ConfigIncomplete", "%s", in.Settings.Problem)
	case in.checker.agent != nil:
		return wait("ManagerNotPrepared", "%v", in.checker.agent)
	case in.Node == nil:
		return wait("DPUNodeNotFound", "DPUNode %s does not exist", in.spec.DPUNodeName)
	case in.Device == nil:
		return wait("DPUDeviceNotFound", "DPUDevice %s does not exist", in.spec.DPUDeviceName)
	case !node.Lists(in.Node, in.Device.Name):
		// Otherwise one host would be drained and another's card flashed.
		return wait("DPUDeviceNotAttached", "DPUNode %s does not list DPUDevice %s", in.Node.Name, in.Device.Name)
	case !strings.EqualFold(in.Device.Spec.SerialNumber, in.spec.SerialNumber):
		return refuse(wait("SerialNumberMismatch", "DPUDevice %s has serial number %s, not %s", in.Device.Name, in.Device.Spec.SerialNumber, in.spec.SerialNumber))
	case len(provisioningv1.DPUName(in.Node.Name, in.Device.Name)) > validation.LabelValueMaxLength:
		return refuse(wait("NameTooLong", "the names of DPUNode %s and DPUDevice %s together exceed the %d characters of a Node's hostname", in.Node.Name, in.Device.Name, validation.LabelValueMaxLength))
	}
	if problem := in.trustedHost(); problem != nil {
		return problem
	}
	if reason, message := node.RebootProblem(in.Node); reason != "" {
		problem := wait(reason, "DPUNode %s: %s", in.Node.Name, message)
		problem.Refusal = reason == node.ReasonRebootMethodNotSupported
		return problem
	}

	status := in.Device.Status
	if ready := meta.FindStatusCondition(status.Conditions, provisioningv1.DPUDeviceCondReady); !isTrue(ready) {
		problem := wait("DPUDeviceNotReady", "DPUDevice %s is not Ready%s", in.Device.Name, cause(ready))
		problem.Refusal = meta.IsStatusConditionTrue(status.Conditions, provisioningv1.DPUDeviceCondError)
		return problem
	}
	return nil
}

// Software checks the image and the flavor. Call it only if Hardware found nothing.
func (in Inputs) Software() *Problem {
	if problem := in.image(); problem != nil {
		return problem
	}
	if problem := Flavor(in.spec.DPUFlavor, in.Flavor); problem != nil {
		return problem
	}
	return cmp.Or(in.flavorIsValid(), in.flavorFits(), in.texts.problem, in.identity())
}

// All is Hardware, then Software.
func (in Inputs) All() *Problem {
	if problem := in.Hardware(); problem != nil {
		return problem
	}
	return in.Software()
}

// Image checks that the named BFB, which may be nil, is Ready.
func Image(name string, bfb *provisioningv1.BFB) *Problem {
	if bfb == nil {
		return &Problem{provisioningv1.DPUCondBFBReady, "BFBNotFound", "BFB " + name + " does not exist", false}
	}
	// The condition, not the phase: a deleted BFB stays Ready for the DPUs that still need it.
	ready := meta.FindStatusCondition(bfb.Status.Conditions, provisioningv1.BFBCondReady)
	if isTrue(ready) {
		return nil
	}
	// A download's progress would have every DPU rewritten as it moves, so only failures are passed on.
	if ready != nil && ready.Reason == string(provisioningv1.BFBDownloading) {
		ready = nil
	}
	return &Problem{provisioningv1.DPUCondBFBReady, "BFBNotReady", "BFB " + name + " is not Ready" + cause(ready), false}
}

// Flavor checks that the named DPUFlavor, which may be nil, exists.
func Flavor(name string, found *provisioningv1.DPUFlavor) *Problem {
	if found == nil {
		return &Problem{provisioningv1.DPUCondDPUFlavorExists, "DPUFlavorNotFound", "DPUFlavor " + name + " does not exist", false}
	}
	return nil
}

func refuse(problem *Problem) *Problem {
	problem.Refusal = true
	return problem
}

func isTrue(condition *metav1.Condition) bool {
	return condition != nil && condition.Status == metav1.ConditionTrue
}

func cause(condition *metav1.Condition) string {
	if condition == nil || condition.Message == "" {
		return ""
	}
	return ": " + condition.Message
}
