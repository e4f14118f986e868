package inventory

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/ansible"
)

// Reservation is an address that an IPSet has been given.
type Reservation struct {
	Network        string  `json:"network"`
	ServiceNetwork string  `json:"serviceNetwork"`
	Address        string  `json:"address"`
	CIDR           string  `json:"cidr"`
	Gateway        *string `json:"gateway"`
	MTU            int     `json:"mtu"`
	VLAN           *int    `json:"vlan"`
	Routes         []Route `json:"routes"`
	DNSDomain      string  `json:"dnsDomain"`
}

// Route is a route that goes with a subnet.
type Route struct {
	Destination string `json:"destination"`
	Nexthop     string `json:"nexthop"`
}

// Net returns the name by which variables and certificates know the network.
func (r Reservation) Net() string { return cmp.Or(r.ServiceNetwork, strings.ToLower(r.Network)) }

// Bits returns the length of the subnet's prefix, or -1.
func (r Reservation) Bits() int {
	prefix, _ := netip.ParsePrefix(r.CIDR)
	return prefix.Bits()
}

// Addressing is what OpenStack's network operator has given out. The zero value is a cluster without it.
type Addressing struct {
	// ServiceNetworks maps a network's name, in lower case, to its service network.
	ServiceNetworks map[string]string
	// Reservations are by hostName.
	Reservations map[string][]Reservation
	Nameservers  []string
}

// Net returns the service network of a network.
func (a Addressing) Net(name dataplanev1.NetworkName) string {
	lower := strings.ToLower(string(name))
	return cmp.Or(a.ServiceNetworks[lower], lower)
}

// Names returns a host's name and its address on each network. Without reservations, they are those of the spec.
func (a Addressing) Names(host dataplanev1.NamedNode) (names, addresses map[string]string) {
	names, addresses = map[string]string{dataplanev1.ControlPlaneNetwork: host.HostName}, map[string]string{}
	for _, r := range a.Reservations[host.HostName] {
		addresses[r.Net()] = r.Address
		if r.DNSDomain != "" && (r.Net() != dataplanev1.ControlPlaneNetwork || host.HostName == host.Name) {
			names[r.Net()] = host.Name + "." + r.DNSDomain
		}
	}
	if len(addresses) > 0 {
		return names, addresses
	}
	if _, err := netip.ParseAddr(host.Ansible.AnsibleHost); err == nil {
		addresses[dataplanev1.ControlPlaneNetwork] = host.Ansible.AnsibleHost
	}
	for _, network := range host.Networks {
		if network.FixedIP != "" {
			addresses[a.Net(network.Name)] = network.FixedIP
		}
	}
	return names, addresses
}

// setNetworks names the networks other than the control plane's.
func (a Addressing) setNetworks(vars ansible.Vars, networks []dataplanev1.Network) {
	if len(networks) == 0 {
		return
	}
	names, lower := []string{}, map[string]string{}
	for _, network := range networks {
		if net := a.Net(network.Name); net != dataplanev1.ControlPlaneNetwork {
			names, lower[string(network.Name)] = append(names, string(network.Name)), net
		}
	}
	ansible.Set(vars, "nodeset_networks", names)
	ansible.Set(vars, "networks_lower", lower)
	ansible.Set(vars, "network_servicenet_map", lower)
}

// setAddresses sets what is known of a host's addresses. What only the spec suggests gives way to the user's own variables.
func (a Addressing) setAddresses(vars, group ansible.Vars, host dataplanev1.NamedNode) {
	names, addresses := a.Names(host)
	reservations := a.Reservations[host.HostName]
	set := func(name, value string) {
		if len(reservations) > 0 || (vars[name] == nil && group[name] == nil) {
			ansible.Set(vars, name, value)
		}
	}
	set("canonical_hostname", names[dataplanev1.ControlPlaneNetwork])
	for net, address := range addresses {
		set(net+"_ip", address)
	}
	if len(reservations) == 0 {
		return
	}
	for _, r := range reservations {
		if r.Bits() >= 0 {
			ansible.Set(vars, r.Net()+"_cidr", r.Bits())
		}
		if r.VLAN != nil {
			ansible.Set(vars, r.Net()+"_vlan_id", r.VLAN)
		}
		ansible.Set(vars, r.Net()+"_mtu", r.MTU)
		ansible.Set(vars, r.Net()+"_gateway_ip", r.Gateway)
		ansible.Set(vars, r.Net()+"_host_routes", append([]Route{}, r.Routes...))
	}
	ansible.Set(vars, "dns_search_domains", a.SearchDomains(host))
	if len(a.Nameservers) > 0 {
		ansible.Set(vars, "ctlplane_dns_nameservers", a.Nameservers)
	}
}

// SearchDomains returns the domains of a host's networks.
func (a Addressing) SearchDomains(host dataplanev1.NamedNode) []string {
	domains := []string{}
	for _, r := range a.Reservations[host.HostName] {
		if r.DNSDomain != "" && !slices.Contains(domains, r.DNSDomain) {
			domains = append(domains, r.DNSDomain)
		}
	}
	return domains
}

// ControlPlane returns a host's reservation on the control plane's network.
func (a Addressing) ControlPlane(host dataplanev1.NamedNode) (Reservation, bool) {
	for _, r := range a.Reservations[host.HostName] {
		if r.Net() == dataplanev1.ControlPlaneNetwork {
			return r, true
		}
	}
	return Reservation{}, false
}
