package configports

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// putService writes the Service, and returns its ports.
func (p *Publisher) putService(ctx context.Context, service *svcv1.DPUService, cluster string) ([]svcv1.ConfigPort, error) {
	busy, err := p.heldByOtherRevisions(ctx, service)
	if err != nil {
		return nil, err
	}
	spec := service.Spec.ConfigPorts
	stored, err := put(ctx, p, metadataOf(service, service.Name, cluster), "Service", func(live *corev1.Service) {
		// A host talks to its own DPU.
		live.Spec.Type, live.Spec.Selector, live.Spec.InternalTrafficPolicy = corev1.ServiceTypeClusterIP, nil, new(corev1.ServiceInternalTrafficPolicyLocal)
		switch spec.ServiceType {
		case svcv1.ServiceTypeNone:
			live.Spec.ClusterIP = corev1.ClusterIPNone
		case corev1.ServiceTypeClusterIP:
		default:
			live.Spec.Type, live.Spec.ExternalTrafficPolicy = corev1.ServiceTypeNodePort, corev1.ServiceExternalTrafficPolicyLocal
		}
		had := live.Spec.Ports
		live.Spec.Ports = nil
		for _, port := range spec.Ports {
			wanted := corev1.ServicePort{Name: port.Name, Protocol: port.Protocol, Port: port.Port, TargetPort: intstr.FromInt32(port.Port)}
			if asked := ptr.Deref(port.NodePort, 0); asked != 0 && !slices.Contains(busy, asked) {
				wanted.NodePort = asked
			} else if i := slices.IndexFunc(had, func(p corev1.ServicePort) bool { return p.Name == port.Name }); i >= 0 && live.Spec.Type == corev1.ServiceTypeNodePort {
				wanted.NodePort = had[i].NodePort
			}
			live.Spec.Ports = append(live.Spec.Ports, wanted)
		}
	})
	if err != nil {
		return nil, err
	}
	ports := make([]svcv1.ConfigPort, len(stored.Spec.Ports))
	for i, port := range stored.Spec.Ports {
		ports[i] = svcv1.ConfigPort{Name: port.Name, Port: port.Port, Protocol: port.Protocol}
		if port.NodePort != 0 {
			ports[i].NodePort = &port.NodePort
		}
	}
	return ports, nil
}

// heldByOtherRevisions returns the node ports of DPUServices with the same service ID. An old revision is
// deleted only once the new one is Ready, so the new one makes do with another port until then.
func (p *Publisher) heldByOtherRevisions(ctx context.Context, service *svcv1.DPUService) ([]int32, error) {
	var published corev1.ServiceList
	if err := p.client.List(ctx, &published, client.InNamespace(service.Namespace)); err != nil {
		return nil, err
	}
	var held []int32
	for i := range published.Items {
		other, item := &svcv1.DPUService{}, &published.Items[i]
		if err := p.env.Cache.Get(ctx, client.ObjectKeyFromObject(item), other); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if item.Name != service.Name && service.Spec.ServiceID != "" && other.Spec.ServiceID == service.Spec.ServiceID {
			for _, port := range item.Spec.Ports {
				held = append(held, port.NodePort)
			}
		}
	}
	return held, nil
}
