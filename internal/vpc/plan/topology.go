package plan

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// tunnelOverhead is what Geneve, with OVN's option, adds to a packet over IPv4.
	tunnelOverhead = 58
	leaseSeconds   = 3600
)

// The priorities of the policies of a VPC's router.
const (
	allowInside = 600 - 100*iota
	dropInside
	dropUnrouted
	dropTunnels
	viaOwnGateway
	dropRest
)

// note makes users' text fit for an external ID. One value that the database refuses would stop the whole class.
func note(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return '?'
		}
		return r
	}, kube.Truncate(text))
}

// name returns a name that no other class's row has. Users' text stays out of names, since they go into OVN's expressions.
func (c *class) name(role string, parts ...string) string {
	sum := digest(append([]string{c.owner, role}, parts...)...)
	return "pitcrew-" + role + "-" + hex.EncodeToString(sum[:10])
}

// macOf returns the locally administered address of a router's port.
func macOf(port string) string {
	sum := digest(port)
	return net.HardwareAddr(append([]byte{0x0a}, sum[:5]...)).String()
}

func words(values ...string) []string { return values }

// setOf and portSet spell sets in OVN's expressions.
func setOf(prefixes []netip.Prefix) string {
	texts := make([]string, len(prefixes))
	for i, p := range prefixes {
		texts[i] = p.String()
	}
	slices.Sort(texts)
	return "{" + strings.Join(slices.Compact(texts), ", ") + "}"
}

func portSet(names ...string) string {
	return `{"` + strings.Join(slices.Sorted(slices.Values(names)), `", "`) + `"}`
}

func (w *world) topology(c *class) Topology {
	t := Topology{Kept: w.kept(c), Chassis: map[string]bool{}, Stamps: Stamps{}}
	for _, n := range w.nodes {
		if n.stored != nil && n.stored.Spec.Owner == c.owner || n.wanted != nil && n.wanted.Owner == c.owner {
			t.Chassis[n.name] = true
		}
	}
	if w.blind() && !slices.ContainsFunc(c.vpcs, (*vpc).served) {
		t.Chassis = nil
	}
	for _, v := range c.vpcs {
		if len(v.unread) > 0 {
			t.Chassis = nil
		}
		if !v.served() || !v.frozen.ok() {
			continue
		}
		if t.Stamps[v.UID] = v.Generation; v.gone() {
			t.Stamps[v.UID] = removed
			continue
		}
		b := &builder{vpc: v, mtu: w.mtu, router: c.name("router", v.key), ids: map[string]string{vpcKey: v.key, "pitcrew-tenant": note(v.Spec.Tenant)}}
		for _, n := range v.networks {
			if n.leaving {
				t.Stamps[n.UID] = removed
			} else if n.served() {
				t.Stamps[n.UID], b.networks = n.Generation, append(b.networks, n)
			}
		}
		b.build()
		t.Rows = append(t.Rows, b.rows...)
	}
	return t
}

// builder makes one VPC's rows: a router, a switch for each network, and a gateway on each node if any network leads outside.
type builder struct {
	vpc      *vpc
	networks []*network
	mtu      int32
	router   string
	ids      map[string]string
	rows     []ovn.Row
}

func (b *builder) add(table ovn.Table, parent, key string, ids map[string]string, columns ovn.Columns) {
	b.rows = append(b.rows, ovn.Row{Table: table, Key: key, Parent: parent, IDs: ids, Columns: columns})
}

func (b *builder) about(n *node) map[string]string {
	return kube.Merged(b.ids, map[string]string{clusterKey: n.cluster.Key, nodeKey: n.name})
}

// link joins a router to a switch, by a port of the router's that has this name.
func (b *builder) link(router, sw, port string, address netip.Prefix, ids map[string]string) {
	b.add(ovn.RouterPort, router, port, ids, ovn.Columns{"name": {port}, "mac": {macOf(port)}, "networks": {address.String()}})
	b.add(ovn.SwitchPort, sw, port+"-peer", ids, ovn.Columns{"name": {port + "-peer"}, "type": {"router"}, "addresses": {"router"}, "options": {"router-port=" + port}})
}

func (b *builder) policy(priority int, action, format string, args ...any) {
	match := fmt.Sprintf(format, args...)
	b.add(ovn.Policy, b.router, b.vpc.class.name("policy", b.router, strconv.Itoa(priority), match), b.ids, ovn.Columns{"priority": {strconv.Itoa(priority)}, "match": {match}, "action": {action}})
}

func (b *builder) switchOf(n *network) string { return b.vpc.class.name("network", keyOf(n)) }

func (b *builder) routerPortOf(n *network) string { return b.switchOf(n) + "-router" }

func (b *builder) build() {
	b.add(ovn.Router, "", b.router, b.ids, ovn.Columns{"name": {b.router}})
	var subnets []netip.Prefix
	var inports []string
	for _, n := range b.networks {
		if b.addNetwork(n); n.subnet.IsValid() {
			subnets, inports = append(subnets, n.subnet), append(inports, b.routerPortOf(n))
			// The router's own answers, as to a ping, come in by the port that they leave by.
			b.policy(allowInside, "allow", "inport == %s && ip4.dst == %s", portSet(b.routerPortOf(n)), n.subnet)
		}
	}
	for _, n := range b.vpc.members {
		for _, p := range n.ports {
			if p.recorded() && !p.twin && (p.mac() != "" || p.wanted.AnyMAC) {
				b.addPort(p)
			}
		}
	}
	if len(subnets) > 0 {
		if b.vpc.Spec.InterNetworkAccess {
			b.policy(allowInside+1, "allow", "inport == %s && ip4.dst == %s", portSet(inports...), setOf(subnets))
		}
		b.policy(dropInside, "drop", "ip4.dst == %s", setOf(subnets))
	}
	b.addWayOut()
}

func (b *builder) addNetwork(n *network) {
	sw, ids := b.switchOf(n), kube.Merged(b.ids, map[string]string{"pitcrew-network": n.Name})
	if b.add(ovn.Switch, "", sw, ids, ovn.Columns{"name": {sw}}); !n.subnet.IsValid() {
		return
	}
	router := routerOf(n.subnet)
	if b.link(b.router, sw, b.routerPortOf(n), netip.PrefixFrom(router, n.subnet.Bits()), ids); n.dhcp() {
		b.add(ovn.DHCPOptions, "", sw, ids, ovn.Columns{"cidr": {n.subnet.String()}, "options": {
			"server_id=" + router.String(), "server_mac=" + macOf(b.routerPortOf(n)), "router=" + router.String(),
			"lease_time=" + strconv.Itoa(leaseSeconds), "mtu=" + strconv.Itoa(int(b.mtu)-tunnelOverhead),
		}})
	}
}

func (b *builder) addPort(p *port) {
	n, sw, name := p.network, b.switchOf(p.network), p.wanted.Name
	columns := ovn.Columns{"name": {name}, "options": {"requested-chassis=" + p.node.name}}
	if mac := p.mac(); mac != "" {
		own := strings.TrimSpace(mac + " " + p.wanted.Address)
		columns["addresses"], columns["port_security"] = words(own), words(own)
		if n.dhcp() {
			columns["dhcpv4_options"] = words(sw)
		} else if n.subnet.IsValid() {
			columns["port_security"] = words(mac + " " + n.subnet.String())
		}
	}
	if p.wanted.AnyMAC {
		columns["addresses"] = append(columns["addresses"], "unknown")
		delete(columns, "port_security")
	}
	b.add(ovn.SwitchPort, sw, name, kube.Merged(b.about(p.node), map[string]string{"pitcrew-network": n.Name, "pitcrew-interface": note(p.id)}), columns)
}

// addWayOut lets the networks that are externally routed leave by the gateway of the node that they send from.
func (b *builder) addWayOut() {
	c := b.vpc.class
	sw := c.name("transit", b.vpc.key)
	port := sw + "-router"
	var routed []*network
	var open []netip.Prefix
	closed := words(port)
	for _, n := range b.networks {
		if n.external() {
			routed, open = append(routed, n), append(open, n.subnet)
		} else if n.subnet.IsValid() {
			closed = append(closed, b.routerPortOf(n))
		}
	}
	if len(routed) == 0 {
		return
	}
	b.add(ovn.Switch, "", sw, b.ids, ovn.Columns{"name": {sw}})
	b.link(b.router, sw, port, netip.PrefixFrom(routerOf(transit), transit.Bits()), b.ids)
	b.add(ovn.Route, b.router, b.router, b.ids, ovn.Columns{"ip_prefix": {"0.0.0.0/0"}, "nexthop": {nowhere.String()}})
	b.policy(allowInside, "allow", "inport == %s && ip4.dst == %s", portSet(port), setOf(open))
	b.policy(dropUnrouted, "drop", "inport == %s", portSet(closed...))
	for _, n := range routed {
		// A port without port security could otherwise send unmasqueraded, or as another network.
		b.policy(dropUnrouted, "drop", "inport == %s && ip4.src != %s", portSet(b.routerPortOf(n)), n.subnet)
	}
	b.policy(dropRest, "drop", "ip4")
	for _, n := range b.vpc.members {
		if own := n.wanted.TransitAddress; own != "" && n.stored != nil && n.stored.Spec.TransitAddress == own && n.gatewayTrouble() == "" {
			b.addGateway(n, sw, routed)
		}
	}
	b.guardTunnels()
}

// guardTunnels keeps tenants from the DPUs' own addresses. One that could send Geneve there could put packets into any network.
// A pool that shares its subnet with the gateways also has the outside's machines, so only Geneve is dropped.
func (b *builder) guardTunnels() {
	var gateways []netip.Prefix
	for _, n := range b.vpc.members {
		if g := n.wanted.Gateway; g != nil {
			gateways = append(gateways, prefix(g.Address).Masked())
		}
	}
	guarded, shared := map[[2]string]bool{}, map[netip.Prefix]bool{}
	for _, n := range b.vpc.members {
		t := n.wanted.Tunnel
		if t == nil {
			continue
		}
		pool := cmp.Or(n.cluster.pool(b.vpc.class.parameters.TunnelPool).whole, prefix(t.Address).Masked())
		match := "ip4.dst == " + pool.String()
		if _, known := shared[pool]; !known {
			shared[pool] = slices.ContainsFunc(gateways, pool.Overlaps)
		}
		if shared[pool] {
			match += " && udp.dst == 6081"
		}
		// Each cluster has rows of its own, which stay while it cannot be read.
		if key := [2]string{n.cluster.Key, match}; !guarded[key] {
			guarded[key] = true
			b.add(ovn.Policy, b.router, b.vpc.class.name("tunnels", b.router, n.cluster.Key, match), kube.Merged(b.ids, map[string]string{clusterKey: n.cluster.Key}),
				ovn.Columns{"priority": {strconv.Itoa(dropTunnels)}, "match": {match}, "action": {"drop"}})
		}
	}
}

func (b *builder) addGateway(n *node, transitSwitch string, routed []*network) {
	ids, gateway := b.about(n), b.vpc.class.name("gateway", b.vpc.key, n.cluster.Key, n.name)
	inside, sw, uplink := gateway+"-transit", gateway+"-external", gateway+"-uplink"
	// The outside remembers this port's MAC address, so it stays the same in whichever VPC the node is.
	outside := b.vpc.class.name("outside", n.cluster.Key, n.name)
	address := prefix(n.wanted.Gateway.Address)
	b.add(ovn.Router, "", gateway, ids, ovn.Columns{"name": {gateway}, "options": {
		// Without the latter two, each gateway has flows for every other.
		"chassis=" + n.name, "dynamic_neigh_routers=true", "always_learn_from_arp_request=false",
	}})
	b.link(gateway, transitSwitch, inside, netip.PrefixFrom(addr(n.wanted.TransitAddress), transit.Bits()), ids)
	b.add(ovn.Policy, b.router, gateway, ids, ovn.Columns{
		"priority": {strconv.Itoa(viaOwnGateway)}, "match": {fmt.Sprintf("ip4 && is_chassis_resident(%q)", inside)}, "action": {"reroute"}, "nexthops": {n.wanted.TransitAddress},
	})
	b.add(ovn.Switch, "", sw, ids, ovn.Columns{"name": {sw}})
	b.link(gateway, sw, outside, address, ids)
	b.add(ovn.SwitchPort, sw, uplink, ids, ovn.Columns{"name": {uplink}, "type": {"localnet"}, "addresses": {"unknown"}, "options": {"network_name=" + vpcv1.PhysicalNetwork}})
	if router := n.wanted.Gateway.Router; router != "" {
		b.add(ovn.Route, gateway, gateway, ids, ovn.Columns{"ip_prefix": {"0.0.0.0/0"}, "nexthop": {router}})
	}

	visible := []netip.Prefix{netip.PrefixFrom(address.Addr(), address.Addr().BitLen())}
	for _, network := range routed {
		key := gateway + "/" + network.Name
		b.add(ovn.Route, gateway, key, ids, ovn.Columns{"ip_prefix": {network.subnet.String()}, "nexthop": {routerOf(transit).String()}})
		if masquerade := network.Spec.Masquerade; masquerade == nil || *masquerade {
			b.add(ovn.NAT, gateway, key, ids, ovn.Columns{"type": {"snat"}, "logical_ip": {network.subnet.String()}, "external_ip": {address.Addr().String()}})
		} else {
			visible = append(visible, network.subnet)
		}
	}
	// NAT alone would let in what is addressed to a masqueraded subnet.
	from := fmt.Sprintf("inport == %q && ", uplink)
	b.add(ovn.ACL, sw, sw+"/allow", ids, ovn.Columns{"priority": {"1001"}, "direction": {"from-lport"}, "match": {from + "ip4.dst == " + setOf(visible)}, "action": {"allow"}})
	b.add(ovn.ACL, sw, sw+"/drop", ids, ovn.Columns{"priority": {"1000"}, "direction": {"from-lport"}, "match": {from + "ip"}, "action": {"drop"}})
}
