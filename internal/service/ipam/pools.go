// Package ipam divides each DPUServiceIPAM's addresses among the DPU clusters that
// it selects, and keeps an nv-ipam pool in each.
//
// Every pool names the whole network, so that pods get the right mask and gateway,
// and excludes all that is not its cluster's share.
package ipam

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuserviceipams,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuserviceipams/status,verbs=update

// Setup adds the DPUServiceIPAM controllers.
func Setup(mgr manager.Manager, env kube.Env, clusters *remote.Clusters) error {
	const provider = "nv-ipam"
	return fanout.Setup(mgr, env, clusters, fanout.Kind[*svcv1.DPUServiceIPAM]{
		Parent: &svcv1.DPUServiceIPAM{}, List: &svcv1.DPUServiceIPAMList{},
		Finalizer:  svcv1.DPUServiceIPAMFinalizer,
		Owner:      fanout.Owner{NameLabel: svcv1.DPUServiceIPAMNameLabel, NamespaceLabel: svcv1.DPUServiceIPAMNamespaceLabel},
		Reconciled: svcv1.ConditionDPUIPAMObjectReconciled, Ready: svcv1.ConditionDPUIPAMObjectReady,
		Status: func(ipam *svcv1.DPUServiceIPAM) (*[]metav1.Condition, *int64) {
			return &ipam.Status.Conditions, &ipam.Status.ObservedGeneration
		},
		Selector: func(ipam *svcv1.DPUServiceIPAM) *metav1.LabelSelector {
			return cmp.Or(ipam.Spec.DPUClusterSelector, ipam.Spec.ClusterSelector)
		},
		Copies: []fanout.CopyKind{
			fanout.Copy[*nvipam.IPPool]{
				Object: &nvipam.IPPool{}, List: &nvipam.IPPoolList{}, CRD: "ippools." + nvipam.GroupVersion.Group, Provider: provider,
				Assign: func(current, wanted *nvipam.IPPool) { current.Spec = wanted.Spec },
			},
			fanout.Copy[*nvipam.CIDRPool]{
				Object: &nvipam.CIDRPool{}, List: &nvipam.CIDRPoolList{}, CRD: "cidrpools." + nvipam.GroupVersion.Group, Provider: provider,
				Assign: func(current, wanted *nvipam.CIDRPool) { current.Spec = wanted.Spec },
			},
		},
		Shares: &fanout.Shares[*svcv1.DPUServiceIPAM]{Annotation: shareAnnotation, Allot: allot, Forfeited: forfeited},
		Render: render,
	})
}

// render returns a cluster's pool, from the share that the status records.
func render(ipam *svcv1.DPUServiceIPAM, cluster client.ObjectKey) (client.Object, error) {
	l, problems := read(ipam)
	if len(problems) > 0 {
		return nil, problems.ToAggregate()
	}
	held, err := readShares(ipam.Status.DPUClusterAllocations)
	if err != nil {
		return nil, err
	}
	share := held[cluster.String()]
	if share == nil {
		return nil, fmt.Errorf("DPUCluster %s has no share of %s", cluster, l.cidr)
	}
	// Every pool reserves every pinned subnet, so a node gets its own in whichever cluster it joins.
	var exclusions []nvipam.ExcludeRange
	for _, r := range union(setOf(l.excluded...), minus(l.whole(), share, l.pinned())).Ranges() {
		exclusions = append(exclusions, nvipam.ExcludeRange{StartIP: r.From().String(), EndIP: r.To().String()})
	}
	var routes []nvipam.Route
	for _, route := range l.routes {
		routes = append(routes, nvipam.Route{Dst: route.String()})
	}
	spec := ipam.Spec.DeepCopy()
	metadata := metav1.ObjectMeta{
		Namespace: ipam.Namespace, Name: cmp.Or(ipam.Annotations[svcv1.PoolNameAnnotation], ipam.Name),
		Labels: spec.ObjectMeta.Labels, Annotations: kube.Merged(spec.ObjectMeta.Annotations, map[string]string{shareAnnotation: writeClaim(share)}),
	}
	if subnet := spec.IPV4Subnet; subnet != nil {
		return &nvipam.IPPool{ObjectMeta: metadata, Spec: nvipam.IPPoolSpec{
			Subnet: l.cidr.String(), Gateway: subnet.Gateway, PerNodeBlockSize: int(subnet.PerNodeIPCount),
			Exclusions: exclusions, NodeSelector: spec.NodeSelector, DefaultGateway: subnet.DefaultGateway, Routes: routes,
		}}, nil
	}
	network := spec.IPV4Network
	return &nvipam.CIDRPool{ObjectMeta: metadata, Spec: nvipam.CIDRPoolSpec{
		CIDR: l.cidr.String(), GatewayIndex: network.GatewayIndex, PerNodeNetworkPrefix: network.PrefixSize,
		StaticAllocations: l.staticAllocations(network.GatewayIndex),
		Exclusions:        exclusions, NodeSelector: spec.NodeSelector, DefaultGateway: network.DefaultGateway, Routes: routes,
	}}, nil
}

func (l layout) staticAllocations(gatewayIndex *int32) []nvipam.CIDRPoolStaticAllocation {
	var allocations []nvipam.CIDRPoolStaticAllocation
	for _, node := range slices.Sorted(maps.Keys(l.static)) {
		allocation := nvipam.CIDRPoolStaticAllocation{NodeName: node, Prefix: l.static[node].String()}
		if gatewayIndex != nil {
			allocation.Gateway = address(number(l.static[node].Addr()) + int64(*gatewayIndex)).String()
		}
		allocations = append(allocations, allocation)
	}
	return allocations
}
