package ipam

import (
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

func object(t require.TestingT, spec string) *svcv1.DPUServiceIPAM {
	ipam := &svcv1.DPUServiceIPAM{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &ipam.Spec))
	return ipam
}

// addresses is the tests' own model of a set, which shares no code with the real one.
type addresses map[netip.Addr]bool

func (a addresses) add(start, end string) {
	for ip, last := netip.MustParseAddr(start), netip.MustParseAddr(end); ip.IsValid() && !last.Less(ip); ip = ip.Next() {
		a[ip] = true
	}
}

func recorded(ipam *svcv1.DPUServiceIPAM) map[string]addresses {
	byCluster := map[string]addresses{}
	for _, allocation := range ipam.Status.DPUClusterAllocations {
		byCluster[allocation.DPUCluster] = addresses{}
		for _, r := range allocation.IPRanges {
			byCluster[allocation.DPUCluster].add(r.StartIP, r.EndIP)
		}
	}
	return byCluster
}

// drawable returns the addresses that a pool could give to any node, leaving out pinned subnets.
func drawable(pool client.Object) addresses {
	var cidr string
	var exclusions []nvipam.ExcludeRange
	var pinned []nvipam.CIDRPoolStaticAllocation
	switch pool := pool.(type) {
	case *nvipam.IPPool:
		cidr, exclusions = pool.Spec.Subnet, pool.Spec.Exclusions
	case *nvipam.CIDRPool:
		cidr, exclusions, pinned = pool.Spec.CIDR, pool.Spec.Exclusions, pool.Spec.StaticAllocations
	}
	excluded, open, network := addresses{}, addresses{}, netip.MustParsePrefix(cidr)
	for _, r := range exclusions {
		excluded.add(r.StartIP, r.EndIP)
	}
	for ip := network.Addr(); network.Contains(ip); ip = ip.Next() {
		if !excluded[ip] && !slices.ContainsFunc(pinned, func(s nvipam.CIDRPoolStaticAllocation) bool { return netip.MustParsePrefix(s.Prefix).Contains(ip) }) {
			open[ip] = true
		}
	}
	return open
}

// fleet is a DPUServiceIPAM under the edits that admission allows, and clusters that come and go.
type fleet struct {
	ipam *svcv1.DPUServiceIPAM
	// cidr, quota and excluded point into the spec.
	cidr     *string
	quota    *int32
	excluded *[]svcv1.IPRange
	unit     int

	selected map[string]bool
	// pools has what each cluster was last given, which it keeps until it is cleaned.
	pools map[string]addresses
}

func newFleet(t *rapid.T) *fleet {
	f := &fleet{ipam: &svcv1.DPUServiceIPAM{}, selected: map[string]bool{}, pools: map[string]addresses{}}
	if rapid.IntRange(0, 4).Draw(t, "shared") > 0 {
		f.quota = new(rapid.Int32Range(1, 3).Draw(t, "quota"))
	}
	if rapid.Bool().Draw(t, "network") {
		spec := &svcv1.IPV4Network{Network: "10.0.0.192/26", PrefixSize: rapid.Int32Range(28, 32).Draw(t, "prefix"), SubnetsPerDPUCluster: f.quota}
		f.ipam.Spec.IPV4Network, f.cidr, f.excluded, f.unit = spec, &spec.Network, &spec.ExcludeRanges, 1<<(32-spec.PrefixSize)
	} else {
		spec := &svcv1.IPV4Subnet{Subnet: "10.0.0.192/26", Gateway: "10.0.0.193", PerNodeIPCount: rapid.Int32Range(1, 20).Draw(t, "block"), BlocksPerDPUCluster: f.quota}
		f.ipam.Spec.IPV4Subnet, f.cidr, f.excluded, f.unit = spec, &spec.Subnet, &spec.ExcludeRanges, int(spec.PerNodeIPCount)
	}
	return f
}

// edit makes a change, and takes it back if admission would refuse it.
func (f *fleet) edit(change, undo func()) {
	old := f.ipam.DeepCopy()
	if change(); len(Validate(f.ipam))+len(ValidateChange(old, f.ipam)) > 0 {
		undo()
	}
}

func (f *fleet) actions() map[string]func(*rapid.T) {
	cluster := rapid.SampledFrom([]string{"ns/a", "ns/b", "ns/c", "ns/d", "ns/e", "ns/f"})
	return map[string]func(*rapid.T){
		"":       f.reconcile,
		"select": func(t *rapid.T) { f.selected[cluster.Draw(t, "cluster")] = true },
		"leave":  func(t *rapid.T) { delete(f.selected, cluster.Draw(t, "cluster")) },
		"clean": func(t *rapid.T) {
			if name := cluster.Draw(t, "cluster"); !f.selected[name] {
				delete(f.pools, name)
			}
		},
		"grow": func(*rapid.T) {
			if was := netip.MustParsePrefix(*f.cidr); was.Bits() > 24 {
				f.edit(func() { *f.cidr = netip.PrefixFrom(was.Addr(), was.Bits()-1).Masked().String() }, func() { *f.cidr = was.String() })
			}
		},
		"raise": func(*rapid.T) {
			if f.quota != nil {
				f.edit(func() { *f.quota++ }, func() { *f.quota-- })
			}
		},
		"exclude": func(t *rapid.T) {
			start, was := rapid.IntRange(0, 235).Draw(t, "start"), *f.excluded
			r := svcv1.IPRange{StartIP: fmt.Sprint("10.0.0.", start), EndIP: fmt.Sprint("10.0.0.", start+rapid.IntRange(0, 20).Draw(t, "length"))}
			f.edit(func() { *f.excluded = slices.Concat(was, []svcv1.IPRange{r}) }, func() { *f.excluded = was })
		},
		"include": func(*rapid.T) { *f.excluded = nil },
		"pin": func(t *rapid.T) {
			if spec := f.ipam.Spec.IPV4Network; spec != nil {
				prefix, was := fmt.Sprintf("10.0.0.%d/%d", rapid.IntRange(0, 255).Draw(t, "pinned"), spec.PrefixSize), spec.Allocations
				f.edit(func() { spec.Allocations = map[string]string{"node": prefix} }, func() { spec.Allocations = was })
			}
		},
	}
}

func (f *fleet) reconcile(t *rapid.T) {
	before, selected := recorded(f.ipam), slices.Sorted(maps.Keys(f.selected))
	unused := func(cluster string) bool { return f.pools[cluster] == nil }
	shortage := allot(f.ipam, fanout.Demand{Selected: selected, Unused: unused})
	after := recorded(f.ipam)

	for cluster, share := range before {
		if !f.selected[cluster] && unused(cluster) {
			require.NotContains(t, after, cluster, "an unused share is freed")
			continue
		}
		for ip := range share {
			require.True(t, after[cluster][ip], "%s lost %s", cluster, ip)
		}
	}
	for _, cluster := range selected {
		pool, err := render(f.ipam, client.ObjectKey{Namespace: "ns", Name: cluster[len("ns/"):]})
		if after[cluster] == nil {
			require.Error(t, err)
			require.Error(t, shortage, "%s has no share, and nothing says so", cluster)
			continue
		}
		require.NoError(t, err)
		f.pools[cluster] = drawable(pool)
		for ip := range f.pools[cluster] {
			require.True(t, after[cluster][ip], "%s can hand out %s, which is not its own", cluster, ip)
		}
		if f.quota != nil && shortage == nil {
			require.GreaterOrEqual(t, len(after[cluster]), int(*f.quota)*f.unit)
		}
	}
	for what, byCluster := range map[string]map[string]addresses{"shares": after, "pools": f.pools} {
		owners := map[netip.Addr]string{}
		for cluster, share := range byCluster {
			for ip := range share {
				require.Empty(t, owners[ip], "the %s of %s and %s both have %s", what, owners[ip], cluster, ip)
				owners[ip] = cluster
			}
		}
	}
	again := f.ipam.DeepCopy()
	_ = allot(again, fanout.Demand{Selected: selected, Unused: unused})
	require.Equal(t, f.ipam.Status, again.Status, "a second pass changes nothing")
}

func TestSharesNeverOverlapOrMoveAsClustersComeAndGo(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) { t.Repeat(newFleet(t).actions()) })
}

func TestSharesAreWholeUnitsFromTheLowestFreeAddress(t *testing.T) {
	for _, tc := range []struct {
		name, spec string
		want       [][]string
		shortage   string
	}{
		{"blocks begin after the network's address and end before its broadcast", `ipv4Subnet: {subnet: 10.0.0.0/28, gateway: 10.0.0.1, perNodeIPCount: 5, blocksPerDPUCluster: 1}`,
			[][]string{{"10.0.0.1-10.0.0.5"}, {"10.0.0.6-10.0.0.10"}}, "too few addresses are left in 10.0.0.0/28 to give DPUCluster c a share of 1: enlarge spec.ipv4Subnet.subnet"},
		{"a unit that is wholly excluded or pinned does not count", `ipv4Network: {network: 10.0.0.0/24, prefixSize: 30, subnetsPerDPUCluster: 2,
  excludeRanges: [{startIP: 10.0.0.3, endIP: 10.0.0.8}], allocations: {n1: 10.0.0.12/30}}`,
			[][]string{{"10.0.0.0-10.0.0.3", "10.0.0.8-10.0.0.11"}, {"10.0.0.16-10.0.0.23"}, {"10.0.0.24-10.0.0.31"}}, ""},
		{"the whole address space", `ipv4Network: {network: 0.0.0.0/0, prefixSize: 31, subnetsPerDPUCluster: 1073741824}`,
			[][]string{{"0.0.0.0-127.255.255.255"}, {"128.0.0.0-255.255.255.255"}}, "DPUCluster c"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			ipam := object(t, tc.spec)
			if err := allot(ipam, fanout.Demand{Selected: []string{"a", "b", "c"}}); tc.shortage == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, tc.shortage)
			}
			var got [][]string
			for _, allocation := range ipam.Status.DPUClusterAllocations {
				var ranges []string
				for _, r := range allocation.IPRanges {
					ranges = append(ranges, r.StartIP+"-"+r.EndIP)
				}
				got = append(got, ranges)
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestADamagedRecordIsReportedAndNotReplaced(t *testing.T) {
	ipam := object(t, `ipv4Network: {network: 10.0.0.0/24, prefixSize: 30}`)
	ipam.Status.DPUClusterAllocations = []svcv1.DPUClusterAllocation{{DPUCluster: "a", IPRanges: []svcv1.IPRange{{StartIP: "10.0.0.9", EndIP: "10.0.0.1"}}}}
	before := ipam.DeepCopy()
	require.ErrorContains(t, allot(ipam, fanout.Demand{Selected: []string{"a", "b"}}), `a has "10.0.0.9" to "10.0.0.1", which is no IPv4 range`)
	assert.Equal(t, before, ipam)
}

func TestAClaimIsHonouredUnlessItIsAnothersOrOutsideTheNetwork(t *testing.T) {
	ipam := object(t, `ipv4Network: {network: 10.0.0.0/24, prefixSize: 30, subnetsPerDPUCluster: 1}`)
	claims := map[string]string{"n/a": "junk", "n/b": "10.0.0.0-10.0.0.3", "n/c": "10.0.0.0-10.0.0.3", "n/d": "10.9.0.0-10.9.0.3"}
	require.NoError(t, allot(ipam, fanout.Demand{Selected: slices.Sorted(maps.Keys(claims)), Claims: claims}))
	var starts []string
	for _, allocation := range ipam.Status.DPUClusterAllocations {
		starts = append(starts, allocation.IPRanges[0].StartIP)
	}
	assert.Equal(t, []string{"10.0.0.4", "10.0.0.0", "10.0.0.8", "10.0.0.12"}, starts)
	stranger := client.ObjectKey{Namespace: "n", Name: "e"}
	assert.True(t, forfeited(ipam, stranger, "10.0.0.12-10.0.0.19"))
	assert.False(t, forfeited(ipam, stranger, "10.0.0.16-10.0.0.19"))
}

func TestAnEditCannotShiftBlocksOrPinWhatAClusterHas(t *testing.T) {
	const subnet = `ipv4Subnet: {subnet: %s, gateway: 10.0.1.1, perNodeIPCount: %d}`
	grow := func(block int) error {
		return ValidateChange(object(t, fmt.Sprintf(subnet, "10.0.1.0/24", block)), object(t, fmt.Sprintf(subnet, "10.0.0.0/23", block))).ToAggregate()
	}
	require.NoError(t, grow(8))
	require.ErrorContains(t, grow(10), "would shift every node's block")

	old := object(t, `ipv4Network: {network: 10.0.0.0/24, prefixSize: 30, subnetsPerDPUCluster: 1}`)
	require.NoError(t, allot(old, fanout.Demand{Selected: []string{"a", "b"}}))
	pin := func(prefix string) error {
		updated := old.DeepCopy()
		updated.Spec.IPV4Network.Allocations = map[string]string{"node": prefix}
		return ValidateChange(old, updated).ToAggregate()
	}
	require.NoError(t, pin("10.0.0.8/30"))
	require.ErrorContains(t, pin("10.0.0.4/30"), "is in the share of DPUCluster b")
}

func FuzzAnySpecIsRefusedOrDividedWithoutOverlap(f *testing.F) {
	f.Add(true, "10.0.0.0/24", "10.0.0.1", "10.0.0.9", int32(30), int32(2))
	f.Add(false, "255.255.255.0/24", "255.255.255.1", "255.255.255.255", int32(7), int32(3))
	f.Add(false, "::ffff:10.0.0.0/120", "", "x", int32(-1), int32(0))
	f.Fuzz(func(t *testing.T, network bool, cidr, start, end string, unit, quota int32) {
		ipam, excluded := &svcv1.DPUServiceIPAM{}, []svcv1.IPRange{{StartIP: start, EndIP: end}}
		if network {
			ipam.Spec.IPV4Network = &svcv1.IPV4Network{Network: cidr, PrefixSize: unit, ExcludeRanges: excluded, SubnetsPerDPUCluster: &quota}
		} else {
			ipam.Spec.IPV4Subnet = &svcv1.IPV4Subnet{Subnet: cidr, Gateway: start, PerNodeIPCount: unit, ExcludeRanges: excluded, BlocksPerDPUCluster: &quota}
		}
		_ = allot(ipam, fanout.Demand{Selected: []string{"a", "b"}})
		held, err := readShares(ipam.Status.DPUClusterAllocations)
		require.NoError(t, err)
		require.Equal(t, len(Validate(ipam)) == 0, held["a"] != nil, "a valid spec has room for one cluster")
		if held["b"] != nil {
			require.False(t, held["a"].Overlaps(held["b"]))
		}
	})
}
