package plan

import (
	"net/netip"

	"go4.org/netipx"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
)

// pool is what nv-ipam has dealt out of one of its pools.
type pool struct {
	name   string
	exists bool
	// whole is set if each node has a subnet of its own.
	whole    netip.Prefix
	blocks   map[string]block
	excluded *netipx.IPSet
}

// block is one node's part of a pool.
type block struct {
	addresses netipx.IPRange
	subnet    netip.Prefix
	router    netip.Addr
}

// addr and prefix return the zero value for text that is not IPv4.
func addr(text string) netip.Addr {
	if a, _ := netip.ParseAddr(text); a.Is4() {
		return a
	}
	return netip.Addr{}
}

func prefix(text string) netip.Prefix {
	if p, _ := netip.ParsePrefix(text); p.Addr().Is4() {
		return p
	}
	return netip.Prefix{}
}

func (c *cluster) pool(name string) *pool {
	if p := c.pools[name]; p != nil {
		return p
	}
	p := &pool{name: name, blocks: map[string]block{}}
	var exclusions []nvipam.ExcludeRange
	for i := range c.IPPools {
		if found := &c.IPPools[i]; found.Name == name {
			p.exists, exclusions = true, found.Spec.Exclusions
			for _, a := range found.Status.Allocations {
				p.blocks[a.NodeName] = block{netipx.IPRangeFrom(addr(a.StartIP), addr(a.EndIP)), prefix(found.Spec.Subnet).Masked(), addr(found.Spec.Gateway)}
			}
		}
	}
	for i := range c.CIDRPools {
		if found := &c.CIDRPools[i]; found.Name == name && !p.exists {
			p.exists, p.whole, exclusions = true, prefix(found.Spec.CIDR).Masked(), found.Spec.Exclusions
			for _, a := range found.Status.Allocations {
				subnet := prefix(a.Prefix).Masked()
				p.blocks[a.NodeName] = block{netipx.RangeOfPrefix(subnet), subnet, addr(a.Gateway)}
			}
		}
	}
	var excluded netipx.IPSetBuilder
	for _, r := range exclusions {
		excluded.AddRange(netipx.IPRangeFrom(addr(r.StartIP), addr(r.EndIP)))
	}
	p.excluded, _ = excluded.IPSet() // A range that is not valid excludes nothing.
	c.pools[name] = p
	return p
}

// addressOf returns the address at index 1 of a node's block, as DPF's charts ask for it.
// If that cannot be used it returns the next that can, and last of all the one at index 0.
func (p *pool) addressOf(node string) (address *vpcv1.ChassisAddress, whyNot string) {
	b, dealt := p.blocks[node]
	switch {
	case !p.exists:
		return nil, "there is no pool " + p.name + ": create that DPUServiceIPAM"
	case !dealt || !b.addresses.IsValid() || !b.subnet.IsValid():
		return nil, "nv-ipam has given it no part of pool " + p.name
	}
	var builder netipx.IPSetBuilder
	builder.AddRange(b.addresses)
	builder.RemoveSet(p.excluded)
	if b.router.IsValid() {
		builder.Remove(b.router)
	}
	if b.subnet.Bits() <= longestPrefix {
		builder.Remove(b.subnet.Addr())
		builder.Remove(netipx.PrefixLastIP(b.subnet))
	}
	usable, _ := builder.IPSet() // Only valid ranges went in.
	builder.Remove(b.addresses.From())
	later, _ := builder.IPSet()
	ranges := append(later.Ranges(), usable.Ranges()...)
	if len(ranges) == 0 {
		return nil, "its part of pool " + p.name + " has no address that can be used"
	}
	address = &vpcv1.ChassisAddress{Address: netip.PrefixFrom(ranges[0].From(), b.subnet.Bits()).String()}
	if b.router.IsValid() {
		if address.Router = b.router.String(); p.whole.IsValid() {
			address.Network = p.whole.String()
		}
	}
	return address, ""
}
