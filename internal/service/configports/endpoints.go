package configports

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// maxEndpoints is the most that an EndpointSlice may have.
	maxEndpoints = 1000
	// clusterAnnotation has the namespace/name of a slice's DPUCluster.
	clusterAnnotation = "pitcrew.dev/dpucluster"
)

// slices returns the EndpointSlices that a service should have. Each cluster has its own,
// since its node ports are. The very first is named after the DPUService.
func (p *Publisher) slices(ctx context.Context, service *svcv1.DPUService, backends []Backend, existing []discoveryv1.EndpointSlice) ([]*discoveryv1.EndpointSlice, error) {
	slices.SortFunc(existing, func(a, b discoveryv1.EndpointSlice) int { return cmp.Compare(a.Name, b.Name) })
	var wanted []*discoveryv1.EndpointSlice
	for _, backend := range backends {
		var ports []discoveryv1.EndpointPort
		var members []discoveryv1.Endpoint
		if backend.NodePorts == nil {
			for _, slice := range existing {
				if slice.Annotations[clusterAnnotation] == backend.Key.String() {
					ports, members = slice.Ports, append(members, slice.Endpoints...)
				}
			}
			if ports == nil {
				continue
			}
			slices.SortFunc(members, byAddress)
		} else {
			for _, port := range service.Spec.ConfigPorts.Ports {
				ports = append(ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: new(backend.NodePorts[port.Name])})
			}
			var err error
			if members, err = p.endpointsOf(ctx, service, backend); err != nil {
				return nil, err
			}
		}
		for start := 0; start == 0 || start < len(members); start += maxEndpoints {
			name := service.Name
			if len(wanted) > 0 {
				name += "-" + kube.ShortHash(fmt.Append(nil, backend.Key, start))
			}
			slice := &discoveryv1.EndpointSlice{
				ObjectMeta: metadataOf(service, name, backend.Key.Name), AddressType: discoveryv1.AddressTypeIPv4,
				Ports: ports, Endpoints: members[start:min(start+maxEndpoints, len(members))],
			}
			slice.Labels[discoveryv1.LabelServiceName], slice.Labels[discoveryv1.LabelManagedBy] = service.Name, "pitcrew.dev"
			slice.Annotations = map[string]string{clusterAnnotation: backend.Key.String()}
			wanted = append(wanted, slice)
		}
	}
	return wanted, nil
}

func byAddress(a, b discoveryv1.Endpoint) int { return slices.Compare(a.Addresses, b.Addresses) }

// endpointsOf returns one endpoint for each of the cluster's nodes that the service is meant for.
func (p *Publisher) endpointsOf(ctx context.Context, service *svcv1.DPUService, backend Backend) ([]discoveryv1.Endpoint, error) {
	var nodes corev1.NodeList
	if err := backend.Cluster.Cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var selector *nodeaffinity.LazyErrorNodeSelector
	if set := service.Spec.ServiceDaemonSet; set != nil && set.NodeSelector != nil {
		selector = nodeaffinity.NewLazyErrorNodeSelector(set.NodeSelector)
	}
	var members []discoveryv1.Endpoint
	for i := range nodes.Items {
		node := &nodes.Items[i]
		if selector != nil {
			// A selector that cannot be read has already failed the DaemonSet.
			if matches, _ := selector.Match(node); !matches {
				continue
			}
		}
		address := internalIP(node)
		if address == "" {
			continue
		}
		host, err := p.hostOf(ctx, backend.Key, node.Name)
		if err != nil {
			return nil, err
		}
		members = append(members, discoveryv1.Endpoint{
			Addresses: []string{address}, NodeName: host, Conditions: discoveryv1.EndpointConditions{Ready: new(kube.NodeReady(node))},
		})
	}
	slices.SortFunc(members, byAddress)
	return members, nil
}

// internalIP returns the node's first IPv4 address that an endpoint may have, or "".
func internalIP(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if ip, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP && ip.Is4() && ip.IsGlobalUnicast() {
			return address.Address
		}
	}
	return ""
}

// hostOf returns the name of the host's Node for a DPU node, which is named after its DPU, or nil.
func (p *Publisher) hostOf(ctx context.Context, cluster client.ObjectKey, name string) (*string, error) {
	var dpus provisioningv1.DPUList
	if err := p.env.Cache.List(ctx, &dpus, client.MatchingFields{kube.IndexDPUByName: name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range dpus.Items {
		dpu := &dpus.Items[i]
		if len(dpus.Items) > 1 && dpu.Spec.Cluster.Name != cluster.Name {
			continue
		}
		host, err := kube.Find[provisioningv1.DPUNode](ctx, p.env.Cache, dpu.Namespace, dpu.Spec.DPUNodeName)
		if host == nil || host.Status.KubeNodeRef == "" {
			return nil, err
		}
		return &host.Status.KubeNodeRef, nil
	}
	return nil, nil
}

// subsets says in the older API what the slices say.
func subsets(all []*discoveryv1.EndpointSlice) []corev1.EndpointSubset { //nolint:staticcheck // See endpoints.
	var result []corev1.EndpointSubset //nolint:staticcheck // See endpoints.
	for _, slice := range all {
		if len(slice.Endpoints) == 0 {
			continue
		}
		result = append(result, corev1.EndpointSubset{}) //nolint:staticcheck // See endpoints.
		subset := &result[len(result)-1]
		for _, port := range slice.Ports {
			subset.Ports = append(subset.Ports, corev1.EndpointPort{Name: ptr.Deref(port.Name, ""), Port: ptr.Deref(port.Port, 0), Protocol: ptr.Deref(port.Protocol, "")})
		}
		for _, member := range slice.Endpoints {
			address := corev1.EndpointAddress{IP: member.Addresses[0], NodeName: member.NodeName}
			if ptr.Deref(member.Conditions.Ready, true) {
				subset.Addresses = append(subset.Addresses, address)
			} else {
				subset.NotReadyAddresses = append(subset.NotReadyAddresses, address)
			}
		}
	}
	return result
}
