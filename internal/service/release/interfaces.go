package release

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/service/install"
)

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuserviceinterfaces,verbs=get;list;watch;patch

const (
	// indexByInterface finds the DPUServices that list a DPUServiceInterface.
	indexByInterface = "release.interface"
	// indexByConsumer finds the DPUServiceInterfaces that are marked as a DPUService's.
	indexByConsumer = "release.consumer"
)

func failed(format string, args ...any) install.Problem {
	return install.Problem{Reason: svcv1.ReasonFailure, Message: fmt.Sprintf(format, args...)}
}

func pending(format string, args ...any) install.Problem {
	return install.Problem{Reason: svcv1.ReasonPending, Message: fmt.Sprintf(format, args...)}
}

// claimInterfaces returns the networks of a service's interfaces. Unless the service is paused,
// it marks them as consumed, once all of them can be had, and lets go of any others.
func (r *reconciler) claimInterfaces(ctx context.Context, service *svcv1.DPUService) ([]network, install.Problem, error) {
	if service.Spec.DeployInCluster && len(service.Spec.Interfaces) > 0 {
		return nil, failed("interfaces exist only on DPUs, so they cannot be used with deployInCluster"), nil
	}
	var networks []network
	var claims []*svcv1.DPUServiceInterface
	for _, name := range slices.Compact(slices.Sorted(slices.Values(service.Spec.Interfaces))) {
		found, err := kube.Find[svcv1.DPUServiceInterface](ctx, r.Client, service.Namespace, name)
		if err != nil {
			return nil, none, err
		}
		if found == nil || found.DeletionTimestamp != nil {
			return nil, pending("waiting for DPUServiceInterface %s", name), nil
		}
		definition := found.Spec.Template.Spec.Template.Spec.Service
		if definition == nil {
			return nil, failed("DPUServiceInterface %s is not of type service", name), nil
		}
		if slices.ContainsFunc(networks, func(n network) bool { return n.text("interface") == definition.InterfaceName }) {
			return nil, failed("DPUServiceInterface %s repeats the interface name %s", name, definition.InterfaceName), nil
		}
		if holder := found.Annotations[svcv1.ConsumedByAnnotation]; holder != "" && holder != service.Name {
			other, err := kube.Find[svcv1.DPUService](ctx, r.Client, service.Namespace, holder)
			if err != nil {
				return nil, none, err
			}
			if other != nil && slices.Contains(other.Spec.Interfaces, name) {
				return nil, failed("DPUServiceInterface %s is in use by DPUService %s", name, holder), nil
			}
		}
		namespace, attachment := splitReference(definition.Network, service.Namespace)
		networks, claims = append(networks, newNetwork(namespace, attachment, definition.InterfaceName)), append(claims, found)
	}
	if service.Spec.Paused {
		return networks, none, nil
	}
	for _, before := range claims {
		after := before.DeepCopy()
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, svcv1.ConsumedByAnnotation, service.Name)
		if err := kube.Patch(ctx, r.Client, before, after); err != nil {
			return nil, none, err
		}
	}
	return networks, none, r.releaseInterfaces(ctx, service, service.Spec.Interfaces)
}

// releaseInterfaces takes a service's mark off all interfaces but those named.
func (r *reconciler) releaseInterfaces(ctx context.Context, service *svcv1.DPUService, kept []string) error {
	var held svcv1.DPUServiceInterfaceList
	if err := r.Client.List(ctx, &held, client.InNamespace(service.Namespace), client.MatchingFields{indexByConsumer: service.Name}); err != nil {
		return err
	}
	for i := range held.Items {
		if before := &held.Items[i]; !slices.Contains(kept, before.Name) {
			after := before.DeepCopy()
			delete(after.Annotations, svcv1.ConsumedByAnnotation)
			if err := kube.Patch(ctx, r.Client, before, after); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
