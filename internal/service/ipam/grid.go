package ipam

import (
	"encoding/binary"
	"net/netip"

	"go4.org/netipx"
)

// grid is the addresses from first to last, cut into units of one node's size.
// It works on ranges, so a /8 of /31s costs no more than a /24.
type grid struct{ first, last, unit int64 }

func number(address netip.Addr) int64 { return int64(binary.BigEndian.Uint32(address.AsSlice())) }

func address(n int64) netip.Addr {
	var bytes [4]byte
	binary.BigEndian.PutUint32(bytes[:], uint32(n))
	return netip.AddrFrom4(bytes)
}

// units returns the first of the units that lie wholly in a range, and how many they are.
func (g grid) units(r netipx.IPRange) (start, count int64) {
	from, to := max(number(r.From()), g.first), min(number(r.To()), g.last)
	start = g.first + (from-g.first+g.unit-1)/g.unit*g.unit
	return start, max(0, (to-start+1)/g.unit)
}

// count returns how many units lie wholly in a set.
func (g grid) count(set *netipx.IPSet) (total int64) {
	for _, r := range set.Ranges() {
		_, count := g.units(r)
		total += count
	}
	return total
}

// take returns the lowest units that lie wholly in a set, up to a limit.
func (g grid) take(set *netipx.IPSet, limit int64) *netipx.IPSet {
	var taken []netipx.IPRange
	for _, r := range set.Ranges() {
		start, count := g.units(r)
		if count = min(count, limit); count > 0 {
			taken = append(taken, netipx.IPRangeFrom(address(start), address(start+count*g.unit-1)))
			limit -= count
		}
	}
	return setOf(taken...)
}

// setOf returns the union of valid ranges.
func setOf(ranges ...netipx.IPRange) *netipx.IPSet {
	var b netipx.IPSetBuilder
	for _, r := range ranges {
		b.AddRange(r)
	}
	set, _ := b.IPSet() // Only an invalid range is an error.
	return set
}

func union(a, b *netipx.IPSet) *netipx.IPSet { return setOf(append(a.Ranges(), b.Ranges()...)...) }

func minus(from *netipx.IPSet, others ...*netipx.IPSet) *netipx.IPSet {
	var b netipx.IPSetBuilder
	b.AddSet(from)
	for _, other := range others {
		b.RemoveSet(other)
	}
	set, _ := b.IPSet() // Sets hold only valid ranges.
	return set
}

func size(set *netipx.IPSet) (addresses int64) {
	for _, r := range set.Ranges() {
		addresses += number(r.To()) - number(r.From()) + 1
	}
	return addresses
}
