package set

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file keeps the flavors that templates give.

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpuflavortemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpuflavors,verbs=create;delete

const (
	// indexByDevice finds the flavors that were generated for a DPUDevice.
	indexByDevice = "generatedFor"
	// keptRenderings is well above the devices of a fleet.
	keptRenderings = 16384
)

// generatedFor returns the name of the device that a flavor was generated for, if it was.
func generatedFor(f *provisioningv1.DPUFlavor) []string {
	if _, generated := f.Annotations[renderedAnnotation]; generated {
		for _, owner := range f.OwnerReferences {
			if owner.Kind == "DPUDevice" {
				return []string{owner.Name}
			}
		}
	}
	return nil
}

// flavorsOf reads a set's template. An error of a later Find is added to failure.
func flavorsOf(ctx context.Context, reader client.Reader, set *provisioningv1.DPUSet, renderings *lru.Cache, failure *error) Flavors {
	f := Flavors{renderings: renderings, Find: func(name string) *provisioningv1.DPUFlavor {
		found, err := kube.Find[provisioningv1.DPUFlavor](ctx, reader, set.Namespace, name)
		*failure = errors.Join(*failure, err)
		return found
	}}
	if name := set.Spec.DPUTemplate.Spec.DPUFlavorTemplate; name != "" {
		var err error
		f.Template, err = kube.Find[provisioningv1.DPUFlavorTemplate](ctx, reader, set.Namespace, name)
		*failure = errors.Join(*failure, err)
	}
	return f
}

// provideFlavor gives a wanted DPU its flavor from the set's template, if there is one, and sees that the flavor
// exists. That is before any drain, so the API server and the preflight checks judge it in time.
func (m *member) provideFlavor(ctx context.Context, set *provisioningv1.DPUSet, wanted *provisioningv1.DPU) (problem, err error) {
	flavors := flavorsOf(ctx, m.Client, set, m.renderings, &err)
	r, problem := flavors.apply(set, m.device, m.dpu, wanted)
	if r == nil || flavors.Find(wanted.Spec.DPUFlavor) != nil || err != nil {
		return problem, err
	}
	f := r.flavor.DeepCopy()
	f.ObjectMeta = metav1.ObjectMeta{
		Namespace: wanted.Namespace, Name: wanted.Spec.DPUFlavor,
		Labels:      kube.Merged(f.Labels, r.origin, map[string]string{provisioningv1.DPUDeviceNameLabel: m.device.Name}),
		Annotations: kube.Merged(f.Annotations, map[string]string{renderedAnnotation: r.hash}),
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: provisioningv1.GroupVersion.String(), Kind: "DPUDevice", Name: m.device.Name, UID: m.device.UID,
		}},
	}
	if err = m.Client.Create(ctx, f); err == nil {
		r.refusal.Store(nil)
	} else if kube.Refused(err) {
		r.refusal.Store(new(err.Error()))
		m.summaries.Wake(client.ObjectKeyFromObject(set))
		if apierrors.IsInvalid(err) {
			return fmt.Errorf("the API server refuses the flavor from DPUFlavorTemplate %s: %w", flavors.Template.Name, err), nil
		}
	}
	return nil, err
}

// pruneFlavors deletes the device's generated flavors, but for those named.
func (m *member) pruneFlavors(ctx context.Context, keep ...string) error {
	if m.device == nil {
		return nil // They go with their owner.
	}
	for _, f := range kube.Requests(ctx, m.Cache, &provisioningv1.DPUFlavorList{}, client.InNamespace(m.device.Namespace), client.MatchingFields{indexByDevice: m.device.Name}) {
		if slices.Contains(keep, f.Name) {
			continue
		}
		// The index may still have one that was deleted a moment ago.
		found, err := kube.Find[provisioningv1.DPUFlavor](ctx, m.Client, f.Namespace, f.Name)
		if found != nil {
			err = m.Client.Delete(ctx, found, client.Preconditions{UID: &found.UID})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// noteRendering keeps the DPUFlavorRendered condition of a DPU in memory.
func (m *member) noteRendering(problem error) {
	conditions := kube.Conditions{List: &m.dpu.Status.Conditions, Generation: m.dpu.Generation, Now: m.Clock.Now()}
	switch {
	case problem != nil:
		conditions.False(provisioningv1.DPUCondDPUFlavorRendered, reasonNotRendered, problem.Error())
	case m.owner.Spec.DPUTemplate.Spec.DPUFlavorTemplate != "":
		conditions.True(provisioningv1.DPUCondDPUFlavorRendered)
	default:
		conditions.Remove(provisioningv1.DPUCondDPUFlavorRendered)
	}
}
