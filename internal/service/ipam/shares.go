package ipam

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"go4.org/netipx"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

// shares holds each cluster's addresses, by "namespace/name".
type shares map[string]*netipx.IPSet

func (l layout) whole() *netipx.IPSet { return setOf(netipx.RangeOfPrefix(l.cidr)) }

// pinned returns the subnets that are given to nodes by name.
func (l layout) pinned() *netipx.IPSet {
	ranges := make([]netipx.IPRange, 0, len(l.static))
	for _, prefix := range l.static {
		ranges = append(ranges, netipx.RangeOfPrefix(prefix))
	}
	return setOf(ranges...)
}

// closed returns the units that no node can draw: those that are pinned or wholly excluded.
func (l layout) closed() *netipx.IPSet {
	return union(l.pinned(), l.grid.take(setOf(l.excluded...), math.MaxInt64))
}

func (l layout) open() *netipx.IPSet { return minus(l.whole(), l.closed()) }

// divide returns the shares after each selected cluster has been given what it lacks,
// and the clusters for which there is not enough. A share only ever grows, until
// its cluster is unused and it is dropped whole.
func (l layout) divide(held shares, demand fanout.Demand) (next shares, short []string) {
	next = shares{}
	selected := demand.Selected
	taken := setOf()
	for cluster, share := range held {
		if slices.Contains(selected, cluster) || !demand.Unused(cluster) {
			next[cluster], taken = share, union(taken, share)
		}
	}
	for _, cluster := range selected {
		claim := readClaim(demand.Claims[cluster])
		if next[cluster] == nil && size(claim) > 0 && size(minus(claim, l.whole())) == 0 && !claim.Overlaps(taken) {
			next[cluster], taken = claim, union(taken, claim)
		}
	}
	// Those that have nodes to serve come before newcomers.
	var holders, newcomers []string
	for _, cluster := range selected {
		if next[cluster] != nil {
			holders = append(holders, cluster)
		} else {
			newcomers = append(newcomers, cluster)
		}
	}
	closed := l.closed()
	for _, cluster := range slices.Concat(holders, newcomers) {
		share := next[cluster]
		var more *netipx.IPSet
		enough := share != nil || len(next) == 0
		if share == nil {
			share = setOf()
		}
		if l.quota == nil {
			more = minus(l.whole(), taken)
		} else {
			lacking := max(0, int64(*l.quota)-size(minus(share, closed))/l.grid.unit)
			more = l.grid.take(minus(l.whole(), closed, taken), lacking)
			enough = l.grid.count(more) == lacking
		}
		if !enough {
			short = append(short, cluster)
			continue
		}
		next[cluster], taken = union(share, more), union(taken, more)
	}
	return next, short
}

// allot brings the shares in a DPUServiceIPAM's status up to date.
func allot(ipam *svcv1.DPUServiceIPAM, demand fanout.Demand) error {
	l, problems := read(ipam)
	if len(problems) > 0 {
		return problems.ToAggregate()
	}
	held, err := readShares(ipam.Status.DPUClusterAllocations)
	if err != nil {
		return err
	}
	next, short := l.divide(held, demand)
	ipam.Status.DPUClusterAllocations = next.record()
	switch {
	case len(short) == 0:
		return nil
	case l.quota == nil:
		return fmt.Errorf("no addresses for DPUCluster %s: without %s, all of %s goes to one cluster, and %s has it",
			kube.Some(short), l.quotaPath, l.cidr, kube.Some(slices.Collect(maps.Keys(next))))
	default:
		return fmt.Errorf("too few addresses are left in %s to give DPUCluster %s a share of %d: enlarge %s", l.cidr, kube.Some(short), *l.quota, l.cidrPath)
	}
}

func readShares(allocations []svcv1.DPUClusterAllocation) (shares, error) {
	held := shares{}
	for _, allocation := range allocations {
		ranges := make([]netipx.IPRange, len(allocation.IPRanges))
		for i, r := range allocation.IPRanges {
			var err error
			if ranges[i], err = netipx.ParseIPRange(r.StartIP + "-" + r.EndIP); err != nil || !ranges[i].From().Is4() {
				return nil, fmt.Errorf("status.dpuClusterAllocations: %s has %q to %q, which is no IPv4 range", allocation.DPUCluster, r.StartIP, r.EndIP)
			}
		}
		held[allocation.DPUCluster] = setOf(ranges...)
	}
	return held, nil
}

func (s shares) record() []svcv1.DPUClusterAllocation {
	var allocations []svcv1.DPUClusterAllocation
	for _, cluster := range slices.Sorted(maps.Keys(s)) {
		allocation := svcv1.DPUClusterAllocation{DPUCluster: cluster}
		for _, r := range s[cluster].Ranges() {
			allocation.IPRanges = append(allocation.IPRanges, svcv1.IPRange{StartIP: r.From().String(), EndIP: r.To().String()})
		}
		allocations = append(allocations, allocation)
	}
	return allocations
}

// shareAnnotation repeats a cluster's share on its pool, so that it outlives the management cluster.
const shareAnnotation = "pitcrew.dev/share"

// maxClaimRanges keeps that annotation within the limit on an object's annotations.
const maxClaimRanges = 2000

func writeClaim(share *netipx.IPSet) string {
	var parts []string
	if ranges := share.Ranges(); len(ranges) <= maxClaimRanges {
		for _, r := range ranges {
			parts = append(parts, r.String())
		}
	}
	return strings.Join(parts, ",")
}

// readClaim returns the addresses of a claim, and none if it is damaged.
func readClaim(text string) *netipx.IPSet {
	var ranges []netipx.IPRange
	for part := range strings.SplitSeq(text, ",") {
		r, err := netipx.ParseIPRange(part)
		if err != nil || !r.From().Is4() {
			return setOf()
		}
		ranges = append(ranges, r)
	}
	return setOf(ranges...)
}

// forfeited reports that a cluster without a share has a pool of addresses that are now another's.
func forfeited(ipam *svcv1.DPUServiceIPAM, cluster client.ObjectKey, claim string) bool {
	held, err := readShares(ipam.Status.DPUClusterAllocations)
	return err == nil && held[cluster.String()] == nil && slices.ContainsFunc(slices.Collect(maps.Values(held)), readClaim(claim).Overlaps)
}
