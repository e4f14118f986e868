package dataplane

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/inventory"
)

// reserveAddresses has an IPSet for each host that lists networks, if the namespace has a NetConfig.
func (p *nodeSetPass) reserveAddresses(ctx context.Context) (string, error) {
	type netConfig struct {
		Networks []struct {
			Name           string `json:"name"`
			ServiceNetwork string `json:"serviceNetwork"`
		} `json:"networks"`
	}
	type ipSetSpec struct {
		Networks []dataplanev1.Network `json:"networks"`
	}
	type ipSetStatus struct {
		readiness
		Reservations []inventory.Reservation `json:"reservations"`
	}
	config, err := single[netConfig, struct{}](ctx, p.peers, netConfigs, p.set.Namespace)
	if err != nil || config == nil {
		return "There is no NetConfig, so hosts have only their ansibleHost and fixedIP", err
	}
	p.addressing = inventory.Addressing{ServiceNetworks: map[string]string{}, Reservations: map[string][]inventory.Reservation{}}
	for _, network := range config.Spec.Networks {
		p.addressing.ServiceNetworks[strings.ToLower(network.Name)] = network.ServiceNetwork
	}
	if err := p.peers.need(ctx, ipSets, "NetConfig "+config.Name+" gives out addresses"); err != nil {
		return "", err
	}
	existing, err := list[struct{}, ipSetStatus](ctx, p.peers, ipSets, p.set.Namespace)
	if err != nil {
		return "", err
	}
	var wait error
	for _, host := range p.set.Hosts() {
		if len(host.Networks) == 0 {
			continue
		}
		if !slices.ContainsFunc(host.Networks, func(n dataplanev1.Network) bool { return p.addressing.Net(n.Name) == dataplanev1.ControlPlaneNetwork }) {
			return "", fmt.Errorf("host %s has networks, and none of them is %s", host.HostName, dataplanev1.ControlPlaneNetwork)
		}
		name := strings.ToLower(host.HostName)
		current := existing[name]
		delete(existing, name)
		switch err := ensure(ctx, p.peers, ipSets, p.set, name, ipSetSpec{host.Networks}, current); {
		case isWait(err):
			wait = cmp.Or(wait, err)
		case err != nil:
			return "", err
		default:
			p.addressing.Reservations[host.HostName] = current.Status.Reservations
		}
	}
	for name, unwanted := range existing {
		if metav1.IsControlledBy(unwanted, p.set) && unwanted.DeletionTimestamp == nil {
			if err := p.Direct.Delete(ctx, ipSets.object(p.set.Namespace, name)); client.IgnoreNotFound(err) != nil {
				return "", err
			}
		}
	}
	return "Addresses are reserved", wait
}

// publishNames puts the hosts' names in the status and, if the namespace has a DNSMasq, in its DNS.
func (p *nodeSetPass) publishNames(ctx context.Context) (string, error) {
	type record struct {
		IP        string   `json:"ip"`
		Hostnames []string `json:"hostnames"`
	}
	type dnsDataSpec struct {
		Hosts    []record `json:"hosts"`
		Selector string   `json:"dnsDataLabelSelectorValue"`
	}
	type dnsMasqStatus struct {
		readiness
		Addresses        []string `json:"dnsAddresses"`
		ClusterAddresses []string `json:"dnsClusterAddresses"`
	}
	status := &p.set.Status
	status.AllHostnames, status.AllIPs = map[string]map[string]string{}, map[string]map[string]string{}
	status.DNSClusterAddresses, status.CtlplaneSearchDomain = nil, ""
	var records []record
	for _, host := range p.set.Hosts() {
		names, addresses := p.addressing.Names(host)
		status.AllHostnames[host.HostName], status.AllIPs[host.HostName] = names, addresses
		reservation, reserved := p.addressing.ControlPlane(host)
		status.CtlplaneSearchDomain = cmp.Or(status.CtlplaneSearchDomain, reservation.DNSDomain)
		for _, net := range slices.Sorted(maps.Keys(addresses)) {
			if reserved && names[net] != "" {
				records = append(records, record{addresses[net], []string{names[net]}})
			}
		}
	}
	server, err := single[dnsDataSpec, dnsMasqStatus](ctx, p.peers, dnsMasqs, p.set.Namespace)
	if err != nil || server == nil {
		return "There is no DNSMasq, so the runner uses the cluster's DNS", err
	}
	if err := server.Status.await(dnsMasqs, &server.ObjectMeta); err != nil {
		return "", err
	}
	p.addressing.Nameservers, status.DNSClusterAddresses = server.Status.Addresses, server.Status.ClusterAddresses
	existing, err := list[struct{}, readiness](ctx, p.peers, dnsData, p.set.Namespace)
	current := existing[p.set.Name]
	if err != nil || (len(records) == 0 && current == nil) {
		return "No host has a reserved address to publish", err
	}
	spec := dnsDataSpec{append([]record{}, records...), cmp.Or(server.Spec.Selector, "dnsdata")}
	return "Names are published", ensure(ctx, p.peers, dnsData, p.set, p.set.Name, spec, current)
}

// baremetalHost is one host of an OpenStackBaremetalSet.
type baremetalHost struct {
	IP          string                  `json:"ctlPlaneIP"`
	Gateway     *string                 `json:"ctlplaneGateway,omitempty"`
	VLAN        *int                    `json:"ctlplaneVlan,omitempty"`
	Interface   string                  `json:"ctlplaneInterface,omitempty"`
	Selector    map[string]string       `json:"bmhLabelSelector,omitempty"`
	UserData    *corev1.SecretReference `json:"userData,omitempty"`
	NetworkData *corev1.SecretReference `json:"networkData,omitempty"`
}

// provision leaves the hosts of a NodeSet that is not pre-provisioned to an OpenStackBaremetalSet.
func (p *nodeSetPass) provision(ctx context.Context) (string, error) {
	type baremetalStatus struct {
		readiness
		Hosts map[string]struct {
			BMHRef string `json:"bmhRef"`
		} `json:"baremetalHosts"`
	}
	template, shared := p.set.Spec.BaremetalSetTemplate, &p.set.Spec.NodeTemplate
	if template == nil {
		return "", fmt.Errorf("spec.preProvisioned is false, so an %s must provision the hosts, and there is no spec.baremetalSetTemplate", baremetalSets.kind)
	}
	if err := p.peers.need(ctx, baremetalSets, "spec.baremetalSetTemplate needs OpenStack's bare-metal operator"); err != nil {
		return "", err
	}
	if err := p.needKey("authorized_keys"); err != nil {
		return "", err
	}
	spec := struct {
		dataplanev1.BaremetalSetTemplate
		Hosts         map[string]baremetalHost `json:"baremetalHosts"`
		BootstrapDNS  []string                 `json:"bootstrapDns,omitempty"`
		SearchDomains []string                 `json:"dnsSearchDomains,omitempty"`
	}{BaremetalSetTemplate: *template, Hosts: map[string]baremetalHost{}, BootstrapDNS: p.addressing.Nameservers}
	spec.DeploymentSSHSecret = cmp.Or(spec.DeploymentSSHSecret, shared.AnsibleSSHPrivateKeySecret)
	for _, host := range p.set.Hosts() {
		r, reserved := p.addressing.ControlPlane(host)
		if !reserved || r.Bits() < 0 {
			return "", fmt.Errorf("provisioning host %s needs its subnet on network %s, which only a NetConfig (CRD %s) gives",
				host.HostName, dataplanev1.ControlPlaneNetwork, netConfigs.crd())
		}
		spec.SearchDomains = []string{r.DNSDomain}
		spec.Hosts[host.HostName] = baremetalHost{
			IP: fmt.Sprintf("%s/%d", r.Address, r.Bits()), Gateway: r.Gateway, VLAN: r.VLAN, Interface: host.CtlplaneInterface,
			Selector: host.BMHLabelSelector, UserData: cmp.Or(host.UserData, shared.UserData), NetworkData: cmp.Or(host.NetworkData, shared.NetworkData),
		}
	}
	existing, err := list[struct{}, baremetalStatus](ctx, p.peers, baremetalSets, p.set.Namespace)
	if err == nil {
		err = ensure(ctx, p.peers, baremetalSets, p.set, p.set.Name, spec, existing[p.set.Name])
	}
	if err != nil {
		return "", err
	}
	var refs []string
	for _, host := range existing[p.set.Name].Status.Hosts {
		refs = append(refs, host.BMHRef)
	}
	slices.Sort(refs)
	p.setBMHRefHash(input.Hash(refs))
	return "The hosts are provisioned", nil
}
