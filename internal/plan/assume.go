package plan

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
)

// take puts an object into the world as the server would store it. It reports whether a forecast covers that kind.
func (w *world) take(o outcome) (covered bool, err error) {
	gvk := o.GroupVersionKind()
	s := w.kinds[gvk.GroupKind()]
	switch {
	case o.action == Unchecked:
		return false, nil
	case gvk.Group == "" && gvk.Kind == "Secret":
		w.put(&metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: gvk.Kind}, ObjectMeta: metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName()}})
		return true, nil
	case (s == nil || !s.complete) && gvk != corev1.SchemeGroupVersion.WithKind("ConfigMap"):
		// Services and what connects them stop a host only through a DPUDeployment.
		return gvk.Group == svcv1.GroupVersion.Group || (gvk.Group == "" && gvk.Kind == "Namespace"), nil
	}
	empty, err := w.scheme.New(gvk)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(o.stored.Object, empty)
	}
	object, ok := empty.(client.Object)
	if err != nil || !ok {
		return false, fmt.Errorf("%s: %w", o.Manifest, err)
	}
	if o.action != Unchanged {
		// A dry run leaves the version as it was, and the requestors remember what they have read by it.
		object.SetResourceVersion("planned")
	}
	w.put(object)
	return true, nil
}

// assume does what the manager would before any host is asked for, taking it to succeed.
// It returns the devices that the manager has yet to look at.
func (w *world) assume(f *forecast.Forecast, now time.Time) sets.Set[client.ObjectKey] {
	ready := func(object client.Object, conditions *[]metav1.Condition) {
		kube.Conditions{List: conditions, Generation: object.GetGeneration(), Now: now}.True("Ready")
	}
	for _, image := range every[provisioningv1.BFB](w) {
		if image.Status.Phase != provisioningv1.BFBError && !meta.IsStatusConditionTrue(image.Status.Conditions, provisioningv1.BFBCondReady) {
			ready(image, &image.Status.Conditions)
			f.Note("", "BFB %s/%s is taken to download without fault; the time does not include that", image.Namespace, image.Name)
		}
	}
	for _, bundle := range every[provisioningv1.BlueFieldSoftware](w) {
		status := &bundle.Status
		if status.ObservedGeneration != bundle.Generation || (status.Phase != provisioningv1.BlueFieldSoftwareError && !meta.IsStatusConditionTrue(status.Conditions, provisioningv1.BFBCondReady)) {
			ready(bundle, &status.Conditions)
			status.ObservedGeneration, status.Files = bundle.Generation, []provisioningv1.SoftwareFile{{Part: provisioningv1.PartOSISO}}
			f.Note("", "BlueFieldSoftware %s/%s is taken to download without fault; the time does not include that", bundle.Namespace, bundle.Name)
		}
	}
	for _, template := range every[svcv1.DPUServiceTemplate](w) {
		if c := meta.FindStatusCondition(template.Status.Conditions, svcv1.ConditionReady); c == nil || c.ObservedGeneration != template.Generation {
			template.Status.Conditions, template.Status.Versions = nil, nil
			ready(template, &template.Status.Conditions)
			f.Note("", "the chart of DPUServiceTemplate %s/%s is taken to exist and to suit the image", template.Namespace, template.Name)
		}
	}
	for _, node := range every[provisioningv1.DPUNode](w) {
		if c := meta.FindStatusCondition(node.Status.Conditions, provisioningv1.DPUNodeCondReady); c == nil || c.ObservedGeneration != node.Generation {
			ready(node, &node.Status.Conditions)
		}
	}
	return w.attachDevices(f)
}

func (w *world) attachDevices(f *forecast.Forecast) sets.Set[client.ObjectKey] {
	unseen, discovering := sets.New[client.ObjectKey](), len(every[provisioningv1.DPUDiscovery](w)) > 0
	devices, _ := w.shelfOf(&provisioningv1.DPUDevice{})
	for _, node := range every[provisioningv1.DPUNode](w) {
		for _, listed := range node.Spec.DPUs {
			key := client.ObjectKey{Namespace: node.Namespace, Name: listed.Name}
			device, exists := devices.objects[key].(*provisioningv1.DPUDevice)
			if !exists && !discovering {
				f.Note(node.Name, "the DPUNode lists a DPUDevice that does not exist, and no DPUDiscovery would find it")
				continue
			}
			if !exists {
				device = &provisioningv1.DPUDevice{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
				w.put(device)
			}
			if device.Labels[provisioningv1.DPUNodeNameLabel] == "" {
				metav1.SetMetaDataLabel(&device.ObjectMeta, provisioningv1.DPUNodeNameLabel, node.Name)
			}
			if len(device.Status.Conditions) == 0 {
				unseen.Insert(key)
				f.Note(node.Name, "a card has not been contacted yet, and is taken to be there and to pass its checks")
			}
		}
	}
	return unseen
}
