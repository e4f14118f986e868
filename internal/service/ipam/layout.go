package ipam

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// maxListed bounds each list of a spec, which every cluster's pool repeats.
const maxListed = 10000

// layout is a spec of either mode, parsed.
type layout struct {
	// path is the mode's field, and the others are fields below it.
	path, cidrPath, unitPath, quotaPath *field.Path

	cidr netip.Prefix
	grid grid
	// quota is how many units a cluster gets. Nil gives one cluster all.
	quota    *int32
	excluded []netipx.IPRange
	static   map[string]netip.Prefix
	routes   []netip.Prefix
}

// parser collects what is wrong with a spec.
type parser struct {
	layout
	problems field.ErrorList
}

// parse returns a spec's layout, which is of use only if there are no problems.
func parse(spec *svcv1.DPUServiceIPAMSpec) (layout, field.ErrorList) {
	var p parser
	switch root := field.NewPath("spec"); {
	case spec.IPV4Network == nil && spec.IPV4Subnet == nil:
		p.problems = append(p.problems, field.Required(root, "exactly one of ipv4Network and ipv4Subnet must be set"))
	case spec.IPV4Network != nil && spec.IPV4Subnet != nil:
		p.problems = append(p.problems, field.Forbidden(root, "exactly one of ipv4Network and ipv4Subnet must be set"))
	case spec.IPV4Network != nil:
		p.network(root.Child("ipv4Network"), spec.IPV4Network)
	default:
		p.subnet(root.Child("ipv4Subnet"), spec.IPV4Subnet)
	}
	return p.layout, p.problems
}

func (p *parser) invalid(path *field.Path, value any, format string, args ...any) {
	p.problems = append(p.problems, field.Invalid(path, value, fmt.Sprintf(format, args...)))
}

func (p *parser) network(path *field.Path, spec *svcv1.IPV4Network) {
	p.path, p.cidrPath, p.unitPath, p.quotaPath = path, path.Child("network"), path.Child("prefixSize"), path.Child("subnetsPerDPUCluster")
	var ok bool
	if p.cidr, ok = p.prefix(p.cidrPath, spec.Network); !ok {
		return
	}
	if int(spec.PrefixSize) < p.cidr.Bits() || spec.PrefixSize > 32 {
		p.invalid(p.unitPath, spec.PrefixSize, "must be from %d, the network's own, to 32", p.cidr.Bits())
		return
	}
	p.grid = grid{first: number(p.cidr.Addr()), last: number(netipx.PrefixLastIP(p.cidr)), unit: 1 << (32 - spec.PrefixSize)}
	if index := spec.GatewayIndex; index != nil && (*index < 0 || int64(*index) >= p.grid.unit) {
		p.invalid(path.Child("gatewayIndex"), *index, "must be from 0 to %d, to lie within a node's subnet", p.grid.unit-1)
	}
	if spec.GatewayIndex == nil && (spec.DefaultGateway || len(spec.Routes) > 0) {
		p.problems = append(p.problems, field.Required(path.Child("gatewayIndex"), "defaultGateway and routes need a gateway"))
	}
	if p.short(path.Child("exclusions"), len(spec.Exclusions)) {
		for i, text := range spec.Exclusions {
			if address, ok := p.address(path.Child("exclusions").Index(i), text); ok {
				p.excluded = append(p.excluded, netipx.IPRangeFrom(address, address))
			}
		}
	}
	if p.short(path.Child("allocations"), len(spec.Allocations)) {
		p.allocations(path.Child("allocations"), spec)
	}
	p.common(spec.ExcludeRanges, spec.Routes, spec.DefaultGateway, spec.SubnetsPerDPUCluster)
}

func (p *parser) allocations(path *field.Path, spec *svcv1.IPV4Network) {
	p.static = map[string]netip.Prefix{}
	holders := map[netip.Prefix]string{}
	for _, node := range slices.Sorted(maps.Keys(spec.Allocations)) {
		text := spec.Allocations[node]
		prefix, ok := p.prefix(path.Key(node), text)
		switch {
		case !ok:
		case len(validation.IsDNS1123Subdomain(node)) > 0:
			p.invalid(path, node, "must be a node's name")
		case prefix.Bits() != int(spec.PrefixSize):
			p.invalid(path.Key(node), text, "must be a /%d, as prefixSize says", spec.PrefixSize)
		case !p.cidr.Contains(prefix.Addr()):
			p.invalid(path.Key(node), text, "must lie within %s", p.cidr)
		case holders[prefix] != "":
			p.invalid(path.Key(node), text, "is also given to %s", holders[prefix])
		default:
			p.static[node], holders[prefix] = prefix, node
		}
	}
}

func (p *parser) subnet(path *field.Path, spec *svcv1.IPV4Subnet) {
	p.path, p.cidrPath, p.unitPath, p.quotaPath = path, path.Child("subnet"), path.Child("perNodeIPCount"), path.Child("blocksPerDPUCluster")
	var ok bool
	if p.cidr, ok = p.prefix(p.cidrPath, spec.Subnet); !ok {
		return
	}
	if p.cidr.Bits() > 30 {
		p.invalid(p.cidrPath, spec.Subnet, "a /31 or /32 cannot be shared; use ipv4Network")
		return
	}
	p.address(path.Child("gateway"), spec.Gateway)
	// Blocks lie between the network's address and its broadcast address.
	p.grid = grid{first: number(p.cidr.Addr()) + 1, last: number(netipx.PrefixLastIP(p.cidr)) - 1, unit: int64(spec.PerNodeIPCount)}
	if hosts := p.grid.last - p.grid.first + 1; p.grid.unit < 1 || p.grid.unit > hosts {
		p.invalid(p.unitPath, spec.PerNodeIPCount, "must be from 1 to %d, the subnet's usable addresses", hosts)
		return
	}
	p.common(spec.ExcludeRanges, spec.Routes, spec.DefaultGateway, spec.BlocksPerDPUCluster)
}

func (p *parser) common(ranges []svcv1.IPRange, routes []svcv1.Route, defaultGateway bool, quota *int32) {
	if !p.short(p.path.Child("excludeRanges"), len(ranges)) || !p.short(p.path.Child("routes"), len(routes)) {
		return
	}
	for i, r := range ranges {
		path := p.path.Child("excludeRanges").Index(i)
		start, startOK := p.address(path.Child("startIP"), r.StartIP)
		end, endOK := p.address(path.Child("endIP"), r.EndIP)
		switch {
		case !startOK || !endOK:
		case end.Less(start):
			p.invalid(path.Child("endIP"), r.EndIP, "must not come before startIP")
		default:
			p.excluded = append(p.excluded, netipx.IPRangeFrom(start, end))
		}
	}
	for i, route := range routes {
		path := p.path.Child("routes").Index(i).Child("dst")
		destination, ok := p.prefix(path, route.Dst)
		if ok && defaultGateway && destination.Bits() == 0 {
			p.invalid(path, route.Dst, "defaultGateway already adds the default route")
		}
		p.routes = append(p.routes, destination)
	}
	if p.quota = quota; quota != nil {
		if room := p.grid.count(p.open()); *quota < 1 || int64(*quota) > room {
			p.invalid(p.quotaPath, *quota, "must be at least 1, and %s has room for %d", p.cidr, room)
		}
	}
}

func (p *parser) short(path *field.Path, length int) bool {
	if length > maxListed {
		p.problems = append(p.problems, field.TooMany(path, length, maxListed))
	}
	return length <= maxListed
}

func (p *parser) prefix(path *field.Path, text string) (netip.Prefix, bool) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || !prefix.Addr().Is4() {
		p.invalid(path, text, "must be an IPv4 CIDR, such as 10.0.0.0/24")
		return netip.Prefix{}, false
	}
	return prefix.Masked(), true
}

// address parses an address of the layout's own network.
func (p *parser) address(path *field.Path, text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	switch {
	case err != nil || !address.Is4():
		p.invalid(path, text, "must be an IPv4 address")
	case !p.cidr.Contains(address):
		p.invalid(path, text, "must lie within %s", p.cidr)
	default:
		return address, true
	}
	return netip.Addr{}, false
}

// read is parse for a whole object.
func read(ipam *svcv1.DPUServiceIPAM) (layout, field.ErrorList) {
	l, problems := parse(&ipam.Spec)
	if name := ipam.Annotations[svcv1.PoolNameAnnotation]; name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		problems = append(problems, field.Invalid(field.NewPath("metadata", "annotations").Key(svcv1.PoolNameAnnotation), name, "must be an object's name"))
	}
	if selector := ipam.Spec.NodeSelector; selector != nil {
		path := field.NewPath("spec", "nodeSelector")
		if _, err := nodeaffinity.NewNodeSelector(selector, field.WithPath(path)); err != nil {
			problems = append(problems, field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
	}
	return l, problems
}

// Validate returns what is wrong with a DPUServiceIPAM's addresses, pool name and node selector.
func Validate(ipam *svcv1.DPUServiceIPAM) field.ErrorList {
	_, problems := read(ipam)
	return problems
}

// ValidateChange returns the edits that would take addresses from those who have
// them. It is silent if either spec is invalid: such a spec was never used.
func ValidateChange(old, updated *svcv1.DPUServiceIPAM) field.ErrorList {
	was, oldProblems := parse(&old.Spec)
	now, newProblems := parse(&updated.Spec)
	if len(oldProblems) > 0 || len(newProblems) > 0 {
		return nil
	}
	if was.path.String() != now.path.String() {
		return field.ErrorList{field.Forbidden(now.path, "cannot replace "+was.path.String())}
	}
	var problems field.ErrorList
	if now.cidr.Bits() > was.cidr.Bits() || !now.cidr.Contains(was.cidr.Addr()) {
		problems = append(problems, field.Invalid(now.cidrPath, now.cidr.String(), "must still contain "+was.cidr.String()))
	} else if (was.grid.first-now.grid.first)%was.grid.unit != 0 {
		problems = append(problems, field.Invalid(now.cidrPath, now.cidr.String(),
			fmt.Sprintf("would shift every node's block: its start may move only by a multiple of %d", was.grid.unit)))
	}
	// Within one cluster nv-ipam moves the subnet from node to node. Between clusters nothing would.
	if held, _ := readShares(old.Status.DPUClusterAllocations); len(held) > 1 {
		for _, node := range slices.Sorted(maps.Keys(now.static)) {
			for cluster, share := range held {
				if prefix := now.static[node]; prefix != was.static[node] && share.OverlapsPrefix(prefix) {
					problems = append(problems, field.Invalid(now.path.Child("allocations").Key(node), prefix.String(),
						"is in the share of DPUCluster "+cluster+"; pin a subnet that is in no share"))
				}
			}
		}
	}
	if now.grid.unit != was.grid.unit {
		problems = append(problems, field.Forbidden(now.unitPath, "is immutable"))
	}
	if (was.quota == nil) != (now.quota == nil) {
		problems = append(problems, field.Forbidden(now.quotaPath, "cannot be added or removed"))
	} else if was.quota != nil && *now.quota < *was.quota {
		problems = append(problems, field.Invalid(now.quotaPath, *now.quota, fmt.Sprintf("cannot be lowered from %d", *was.quota)))
	}
	return problems
}
