package set

import (
	"crypto/sha256"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/lru"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file decides which flavor a DPUFlavorTemplate gives a device.

const (
	reasonNotRendered = "DPUFlavorNotRendered"
	// renderedAnnotation on a flavor is the hash of what the template gave, whatever webhooks have made of it.
	renderedAnnotation = "pitcrew.dev/rendered"
)

// rendering is the result of one template for one set of values.
type rendering struct {
	flavor *provisioningv1.DPUFlavor
	hash   string
	err    error
	// origin has the labels that say what it was made from.
	origin map[string]string
	// refusal is what the API server last said against the flavor, if it did.
	refusal atomic.Pointer[string]
}

// Flavors are those of one namespace, and the template of one set.
type Flavors struct {
	// Template is nil if the set names none, or one that does not exist.
	Template *provisioningv1.DPUFlavorTemplate
	// Find returns nil for a flavor that does not exist.
	Find func(name string) *provisioningv1.DPUFlavor

	// renderings may be nil.
	renderings *lru.Cache
}

func (f Flavors) render(device *provisioningv1.DPUDevice) *rendering {
	var values []byte
	if device.Spec.Values != nil {
		values = device.Spec.Values.Raw
	}
	key := fmt.Sprintf("%s/%d/%x", f.Template.UID, f.Template.Generation, sha256.Sum256(values))
	if f.renderings != nil {
		held, _ := f.renderings.Get(key)
		if r, ok := held.(*rendering); ok {
			return r
		}
	}
	r := &rendering{origin: map[string]string{
		provisioningv1.DPUFlavorTemplateNameLabel: labelValue(f.Template.Name),
		provisioningv1.DPUFlavorTemplateHashLabel: kube.JSONHash(f.Template.Spec),
		provisioningv1.DPUDeviceValuesHashLabel:   kube.ShortHash(values),
	}}
	if r.flavor, r.err = flavor.FromTemplate(f.Template, device.Spec.Values); r.err == nil {
		r.hash = kube.JSONHash(&provisioningv1.DPUFlavor{ObjectMeta: metav1.ObjectMeta{Annotations: r.flavor.Annotations}, Spec: r.flavor.Spec})
	}
	if f.renderings != nil {
		f.renderings.Add(key, r)
	}
	return r
}

func labelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	hash := kube.ShortHash([]byte(name))
	return name[:validation.LabelValueMaxLength-len(hash)] + hash
}

// gives reports whether a flavor, which may be nil, would put on a card what the rendering does.
func (r *rendering) gives(stored *provisioningv1.DPUFlavor) bool {
	const trusted = provisioningv1.NumOfTrustedSFsAnnotation
	return stored != nil && (stored.Annotations[renderedAnnotation] == r.hash ||
		equality.Semantic.DeepEqual(stored.Spec, r.flavor.Spec) && stored.Annotations[trusted] == r.flavor.Annotations[trusted])
}

// apply points a wanted DPU at the flavor that the set's template gives, if the set has one. has is the DPU
// that the device has now, or nil. It returns the rendering, or nil for a set without a template.
//
// What counts is the result, so an edit that leaves a card's flavor as it was flashes nothing. A flavor is
// named after its DPU. While that name is taken by the flavor that is being replaced, a hash is added.
func (f Flavors) apply(set *provisioningv1.DPUSet, device *provisioningv1.DPUDevice, has, wanted *provisioningv1.DPU) (*rendering, error) {
	name := set.Spec.DPUTemplate.Spec.DPUFlavorTemplate
	if name == "" {
		return nil, nil
	}
	if f.Template == nil {
		return nil, fmt.Errorf("DPUFlavorTemplate %s does not exist", name)
	}
	r := f.render(device)
	if r.err != nil {
		return nil, fmt.Errorf("DPUFlavorTemplate %s with the values of DPUDevice %s: %w", name, device.Name, r.err)
	}
	plain, hashed := wanted.Name, wanted.Name+"-"+r.hash
	switch {
	case has != nil && f.stillGives(r, has):
		name = has.Spec.DPUFlavor
	case f.Find(hashed) != nil:
		name = hashed
	case r.gives(f.Find(plain)), f.Find(plain) == nil && (has == nil || has.Spec.DPUFlavor != plain):
		name = plain
	default:
		name = hashed
	}
	wanted.Spec.DPUFlavor, wanted.Labels = name, kube.Merged(wanted.Labels, r.origin)
	return r, nil
}

// stillGives goes by the DPU's labels if its flavor has been lost.
func (f Flavors) stillGives(r *rendering, dpu *provisioningv1.DPU) bool {
	if stored := f.Find(dpu.Spec.DPUFlavor); stored != nil {
		return r.gives(stored)
	}
	return kube.Matches(&metav1.LabelSelector{MatchLabels: r.origin}, dpu)
}

// Wanted returns the DPU that a set wants for a device of a DPUNode, and how the DPU that the device has, which
// may be nil, differs from it in ways that need a flash. It fails if the set cannot serve the device.
func Wanted(set *provisioningv1.DPUSet, dpuNode string, device *provisioningv1.DPUDevice, has *provisioningv1.DPU, flavors Flavors) (*provisioningv1.DPU, *provisioningv1.DPUOutdated, error) {
	if reason, message := unusable(set, device); reason != "" {
		return nil, nil, fmt.Errorf("%s: %s", reason, message)
	}
	wanted := build(set, dpuNode, device)
	if _, err := flavors.apply(set, device, has, wanted); err != nil || has == nil {
		return wanted, nil, err
	}
	return wanted, drift(&has.Spec, &wanted.Spec), nil
}
