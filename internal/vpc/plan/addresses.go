package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
)

var (
	// transit links a VPC's router, which has its first address, to its nodes' gateways.
	transit = netip.MustParsePrefix("169.254.128.0/17")
	// nowhere is the next hop of the router's default route. Nothing has it: a policy picks the sender's own gateway, or drops.
	nowhere = netip.MustParseAddr("169.254.255.254")
)

func digest(parts ...string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(parts, "\x00")))
}

// dealer hands out addresses. Each holder has a favourite, which comes from its name, so that
// it usually gets the same one even if the record of it is lost, as when a DPU is flashed.
type dealer struct {
	ranges []netipx.IPRange
	size   uint64
	taken  map[netip.Addr]bool
}

func number(a netip.Addr) uint64 {
	bytes := a.As4()
	return uint64(binary.BigEndian.Uint32(bytes[:]))
}

func sizeOf(r netipx.IPRange) uint64 { return number(r.To()) - number(r.From()) + 1 }

func newDealer(ranges ...netipx.IPRange) *dealer {
	d := &dealer{ranges: ranges, taken: map[netip.Addr]bool{}}
	for _, r := range ranges {
		d.size += sizeOf(r)
	}
	return d
}

// keep reports whether a holder may keep an address, which is then taken.
func (d *dealer) keep(text string) bool {
	a := addr(text)
	if d.taken[a] || !slices.ContainsFunc(d.ranges, func(r netipx.IPRange) bool { return r.Contains(a) }) {
		return false
	}
	d.taken[a] = true
	return true
}

// deal returns the first free address from a holder's favourite on, or "" if there is none.
func (d *dealer) deal(holder ...string) string {
	sum := digest(holder...)
	for i := binary.BigEndian.Uint64(sum[:]) >> 1; uint64(len(d.taken)) < d.size; i++ {
		if a := d.at(i % d.size); !d.taken[a] {
			d.taken[a] = true
			return a.String()
		}
	}
	return ""
}

func (d *dealer) at(index uint64) netip.Addr {
	i := 0
	for ; index >= sizeOf(d.ranges[i]); i++ {
		index -= sizeOf(d.ranges[i])
	}
	var bytes [4]byte
	binary.BigEndian.PutUint32(bytes[:], uint32(number(d.ranges[i].From())+index))
	return netip.AddrFrom4(bytes)
}

func (w *world) dealAddresses() {
	dealers := map[*network]*dealer{}
	var waiting []*port
	// Two records can have one address, if a write was seen late. The port that is in use keeps it.
	ports := slices.Clone(w.ports)
	slices.SortStableFunc(ports, func(a, b *port) int { return trueFirst(a.connected(), b.connected()) })
	macs := map[*network]map[string]*port{}
	for _, p := range ports {
		if !p.admitted {
			continue
		}
		n := p.network
		if macs[n] == nil {
			macs[n] = map[string]*port{}
		}
		if first := macs[n][p.mac()]; first != nil && p.mac() != "" {
			p.twin, p.verdict = true, failure("interface %s of node %s has the same MAC address, %s", first.id, first.node.name, p.mac())
		} else {
			macs[n][p.mac()] = p
		}
		if !n.dhcp() {
			continue
		}
		if dealers[n] == nil {
			dealers[n] = newDealer(n.leasable.Ranges()...)
		}
		if p.stored != nil && dealers[n].keep(p.stored.Address) {
			p.wanted.Address = p.stored.Address
		} else {
			waiting = append(waiting, p)
		}
	}
	for _, p := range waiting {
		n := p.network
		if len(n.vpc.unread) > 0 {
			p.verdict = pending("no address is given out while DPUCluster %s cannot be read", n.vpc.unread[0])
		} else if p.wanted.Address = dealers[n].deal(p.node.name, p.id); p.wanted.Address == "" {
			p.verdict = failure("subnet %s has no free address", n.subnet)
		}
		if p.wanted.Address == "" {
			p.admitted, p.wanted = false, nil
		}
	}
	for _, v := range w.vpcs {
		dealTransit(v)
	}
}

func dealTransit(v *vpc) {
	d := newDealer(netipx.IPRangeFrom(routerOf(transit).Next(), nowhere.Prev()))
	for _, n := range v.members {
		if n.wanted.TransitAddress = ""; n.stored != nil && n.stored.Spec.VPC == v.key && d.keep(n.stored.Spec.TransitAddress) {
			n.wanted.TransitAddress = n.stored.Spec.TransitAddress
		}
	}
	for _, n := range v.members {
		if n.wanted.TransitAddress == "" && len(v.unread) == 0 {
			n.wanted.TransitAddress = d.deal(n.name)
		}
	}
}
