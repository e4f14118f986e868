package admission

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

// findUsers names the objects that need another, leaving out those that are being deleted.
type findUsers func(ctx context.Context, used client.ObjectKey) ([]string, error)

// onDelete refuses to delete what is in use, unless its whole namespace is going.
func (r rules) onDelete(find findUsers) admission.HandlerFunc {
	return func(ctx context.Context, request admission.Request) admission.Response {
		// The request has no name when a whole collection is deleted.
		var object metav1.PartialObjectMetadata
		if err := json.Unmarshal(request.OldObject.Raw, &object); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		users, err := find(ctx, client.ObjectKeyFromObject(&object))
		if err != nil {
			return unchecked(err)
		}
		if len(users) == 0 {
			return admission.Allowed("")
		}
		namespace, err := kube.Find[corev1.Namespace](ctx, r.env.Direct, "", object.Namespace)
		if err != nil {
			return unchecked(err)
		}
		if namespace == nil || namespace.DeletionTimestamp != nil {
			return admission.Allowed("")
		}
		return admission.Denied(fmt.Sprintf("%s %s is in use by %s", request.Kind.Kind, object.Name, kube.Some(users)))
	}
}

// unchecked lets a deletion pass when the manager is unwell, as it does when the manager is down.
func unchecked(err error) admission.Response {
	return admission.Allowed("").WithWarnings("could not check whether the object is in use: " + err.Error())
}

// imageUsers leaves out DPUs, for which the BFB's finalizer waits.
func (r rules) imageUsers(ctx context.Context, image client.ObjectKey) ([]string, error) {
	return r.setsWith(ctx, image.Namespace, func(template *provisioningv1.DPUTemplateSpec) bool { return template.BFB.Name == image.Name })
}

func (r rules) flavorUsers(ctx context.Context, flavor client.ObjectKey) ([]string, error) {
	users, err := r.setsWith(ctx, flavor.Namespace, func(template *provisioningv1.DPUTemplateSpec) bool { return template.DPUFlavor == flavor.Name })
	if err != nil || len(users) > 0 {
		return users, err
	}
	dpus, err := r.cached(ctx, &provisioningv1.DPUList{}, client.InNamespace(flavor.Namespace), client.MatchingFields{kube.IndexDPUByFlavor: flavor.Name})
	for _, dpu := range dpus {
		if dpu.GetDeletionTimestamp() == nil {
			users = append(users, "DPU "+dpu.GetName())
		}
	}
	return users, err
}

func (r rules) setsWith(ctx context.Context, namespace string, uses func(*provisioningv1.DPUTemplateSpec) bool) ([]string, error) {
	var sets provisioningv1.DPUSetList
	if err := r.env.Cache.List(ctx, &sets, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing DPUSets: %w", err)
	}
	var users []string
	for i := range sets.Items {
		if set := &sets.Items[i]; set.DeletionTimestamp == nil && uses(&set.Spec.DPUTemplate.Spec) {
			users = append(users, "DPUSet "+set.Name)
		}
	}
	return users, nil
}
