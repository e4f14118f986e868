package deployment

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// gather reads what the deployment refers to, and protects each thing before it is used.
func (v *visit) gather(ctx context.Context) (err error) {
	if v.bfb, err = claim[provisioningv1.BFB](ctx, v, v.Spec.DPUs.BFB); err != nil {
		return err
	}
	if v.flavor, err = claim[provisioningv1.DPUFlavor](ctx, v, v.Spec.DPUs.Flavor); err != nil {
		return err
	}
	if v.software, err = claim[provisioningv1.BlueFieldSoftware](ctx, v, v.Spec.DPUs.BlueFieldSoftware); err != nil {
		return err
	}
	if v.flavorTemplate, err = claim[provisioningv1.DPUFlavorTemplate](ctx, v, v.Spec.DPUs.FlavorTemplate); err != nil {
		return err
	}
	v.templates, v.configurations = map[string]*svcv1.DPUServiceTemplate{}, map[string]*svcv1.DPUServiceConfiguration{}
	for _, key := range v.keys() {
		template, err := claim[svcv1.DPUServiceTemplate](ctx, v, v.Spec.Services[key].ServiceTemplate)
		if err != nil {
			return err
		}
		configuration, err := claim[svcv1.DPUServiceConfiguration](ctx, v, v.Spec.Services[key].ServiceConfiguration)
		if err != nil {
			return err
		}
		if template != nil {
			v.templates[key] = template
		}
		if configuration != nil {
			v.configurations[key] = configuration
		}
	}
	return v.release(ctx, v.refersTo)
}

// claim returns the named object with the deployment's label and finalizer on it.
// One that was being deleted before the deployment claimed it counts as missing.
func claim[T any, P interface {
	*T
	client.Object
}](ctx context.Context, v *visit, name string) (P, error) {
	object, err := kube.Find[T, P](ctx, v.Client, v.inputs.Namespace, name)
	if err != nil || object == nil {
		return nil, err
	}
	label := consumerLabel(v.DPUDeployment)
	if object.GetDeletionTimestamp() != nil {
		if _, claimed := object.GetLabels()[label]; !claimed {
			return nil, nil
		}
		return object, nil
	}
	before, _ := object.DeepCopyObject().(client.Object)
	object.SetLabels(kube.Merged(object.GetLabels(), map[string]string{label: ""}))
	controllerutil.AddFinalizer(object, svcv1.DPUDeploymentFinalizer)
	return object, kube.Patch(ctx, v.Client, before, object)
}

// refersTo also counts the image and the flavor of a DPUSet that has yet to follow an edit.
func (v *visit) refersTo(object client.Object) bool {
	name, services := object.GetName(), slices.Collect(maps.Values(v.Spec.Services))
	switch object.(type) {
	case *provisioningv1.BFB:
		return name == v.Spec.DPUs.BFB || slices.ContainsFunc(v.have.sets, func(s *provisioningv1.DPUSet) bool { return s.Spec.DPUTemplate.Spec.BFB.Name == name })
	case *provisioningv1.DPUFlavor:
		return name == v.Spec.DPUs.Flavor || slices.ContainsFunc(v.have.sets, func(s *provisioningv1.DPUSet) bool { return s.Spec.DPUTemplate.Spec.DPUFlavor == name })
	case *provisioningv1.BlueFieldSoftware:
		return name == v.Spec.DPUs.BlueFieldSoftware || slices.ContainsFunc(v.have.sets, func(s *provisioningv1.DPUSet) bool { return softwareOf(s) == name })
	case *provisioningv1.DPUFlavorTemplate:
		return name == v.Spec.DPUs.FlavorTemplate || slices.ContainsFunc(v.have.sets, func(s *provisioningv1.DPUSet) bool { return s.Spec.DPUTemplate.Spec.DPUFlavorTemplate == name })
	case *svcv1.DPUServiceTemplate:
		return slices.ContainsFunc(services, func(s svcv1.DPUDeploymentServiceConfiguration) bool { return s.ServiceTemplate == name })
	default:
		return slices.ContainsFunc(services, func(s svcv1.DPUDeploymentServiceConfiguration) bool { return s.ServiceConfiguration == name })
	}
}

// release takes the deployment's label off what it does not keep. The finalizer goes with the last such label.
func (v *visit) release(ctx context.Context, keep func(client.Object) bool) error {
	label := consumerLabel(v.DPUDeployment)
	var claimed []client.Object
	var errs []error
	for _, kind := range []client.ObjectList{
		&provisioningv1.BFBList{}, &provisioningv1.BlueFieldSoftwareList{}, &provisioningv1.DPUFlavorList{}, &provisioningv1.DPUFlavorTemplateList{},
		&svcv1.DPUServiceTemplateList{}, &svcv1.DPUServiceConfigurationList{},
	} {
		errs = append(errs, list(ctx, v.Client, kind, &claimed, client.InNamespace(v.inputs.Namespace), client.HasLabels{label}))
	}
	for _, object := range slices.DeleteFunc(claimed, keep) {
		before, _ := object.DeepCopyObject().(client.Object)
		labels := object.GetLabels()
		delete(labels, label)
		if !slices.ContainsFunc(slices.Collect(maps.Keys(labels)), func(key string) bool { return strings.HasPrefix(key, svcv1.ConsumedByDPUDeploymentLabelPrefix) }) {
			controllerutil.RemoveFinalizer(object, svcv1.DPUDeploymentFinalizer)
		}
		errs = append(errs, client.IgnoreNotFound(kube.Patch(ctx, v.Client, before, object)))
	}
	return errors.Join(errs...)
}
