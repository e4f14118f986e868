package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
)

// maxPorts is the schema's limit on one chassis.
const maxPorts = 1024

// port is one interface of one node that names a virtual network.
type port struct {
	// id is a ServiceInterface's namespace/name, or an entry's name.
	id, namespace string
	node          *node
	definition    *svcv1.InterfaceDefinition
	annotations   map[string]string
	// reported is what was last reported of it.
	reported map[string]string
	leaving  bool
	// It is from single, or else from an entry of group.
	single *svcv1.ServiceInterface
	group  *svcv1.NodeServiceInterfaces

	// network is nil if it does not exist.
	network *network
	// stored and wanted are its part of the chassis, if it has or is to have one.
	stored, wanted *vpcv1.ChassisPort
	// admitted is set if it is in its network. A twin has another port's MAC address.
	admitted, twin bool
	verdict        verdict
}

// Serves reports whether a NodeServiceInterfaces may have entries for this provisioner.
func Serves(group *svcv1.NodeServiceInterfaces) bool {
	return group.Spec.Type == svcv1.NSITypeVPC || strings.HasPrefix(group.Spec.Type, svcv1.NSITypeVPC+"-")
}

func (w *world) readInterfaces() {
	for i := range w.Clusters {
		c := &w.Clusters[i]
		for j := range c.Single {
			object := &c.Single[j]
			w.addPort(&port{
				id: keyOf(object), namespace: object.Namespace, node: w.nodeByKey[[2]string{c.Key, object.Spec.Node}], single: object,
				definition: &object.Spec.InterfaceDefinition, annotations: object.Annotations, reported: object.Annotations, leaving: deleted(object),
			})
		}
		for j := range c.Grouped {
			w.addEntries(&c.Grouped[j], w.nodeByKey[[2]string{c.Key, c.Grouped[j].Spec.Node}])
		}
	}
	for _, n := range w.nodes {
		// Those that are there go first, so that no newcomer pushes one past the limit.
		slices.SortFunc(n.ports, func(a, b *port) int {
			return cmp.Or(trueFirst(a.stored != nil, b.stored != nil), cmp.Compare(a.id, b.id))
		})
		w.ports = append(w.ports, n.ports...)
		n.ports = slices.SortedStableFunc(slices.Values(n.ports), func(a, b *port) int { return cmp.Compare(a.id, b.id) })
	}
}

func (w *world) addEntries(group *svcv1.NodeServiceInterfaces, n *node) {
	if !Serves(group) {
		return
	}
	for i := range group.Spec.Interfaces {
		entry := &group.Spec.Interfaces[i]
		p := &port{
			id: entry.Name, namespace: group.Namespace, node: n, group: group,
			definition: &entry.InterfaceDefinition, annotations: entry.Annotations, leaving: entry.Terminating || deleted(group),
		}
		if namespace, _, ok := svcv1.SplitEntryName(entry.Name); ok {
			p.namespace = namespace
		}
		if status := entryStatus(group, entry.Name); status != nil {
			p.reported = status.Params
		}
		w.addPort(p)
	}
}

func entryStatus(group *svcv1.NodeServiceInterfaces, name string) *svcv1.InterfaceEntryStatus {
	if i := slices.IndexFunc(group.Status.InterfaceStatuses, func(s svcv1.InterfaceEntryStatus) bool { return s.Name == name }); i >= 0 {
		return &group.Status.InterfaceStatuses[i]
	}
	return nil
}

// addPort skips an interface that is another provisioner's, or may be.
func (w *world) addPort(p *port) {
	name := p.definition.VirtualNetworkName()
	if name == "" {
		return
	}
	if p.node.stored != nil {
		if i := slices.IndexFunc(p.node.stored.Spec.Ports, func(s vpcv1.ChassisPort) bool { return s.Interface == p.id }); i >= 0 {
			p.stored = &p.node.stored.Spec.Ports[i]
		}
	}
	p.network = w.networkByKey[p.namespace+"/"+name]
	resolved := p.network.resolved()
	_, answered := p.reported[vpcv1.ConnectedAnnotation]
	named := p.group != nil && p.group.Spec.Type != svcv1.NSITypeVPC && p.group.Spec.Type != svcv1.NSITypeVPC+"-"+vpcv1.OVNProvisioner
	switch {
	case p.stored != nil:
	case resolved && p.network.vpc.foreign(), !resolved && !answered && (w.bystander || named):
		return
	}
	if p.network != nil && p.single != nil {
		p.network.users = append(p.network.users, "ServiceInterface "+p.single.Name)
	} else if p.network != nil {
		p.network.users = append(p.network.users, "interface "+strings.TrimPrefix(p.id, p.namespace+"_")+" on the nodes")
	}
	p.node.ports = append(p.node.ports, p)
}

// admitPorts decides which interfaces are in their networks.
func (w *world) admitPorts() {
	counts, ids := map[*node]int{}, map[*node]map[string]bool{}
	for _, p := range w.ports {
		if p.leaving {
			continue
		}
		var keep bool
		p.verdict, keep = p.obstacle()
		if ids[p.node] == nil {
			ids[p.node] = map[string]bool{}
		}
		switch {
		case !p.verdict.ok() && (!keep || p.stored == nil || p.node.wanted == nil || p.node.wanted.VPC != p.node.stored.Spec.VPC):
			continue
		case ids[p.node][p.id]:
			p.verdict = failure("the node has another entry of this name")
			continue
		case counts[p.node] == maxPorts:
			p.verdict = failure("the node has %d interfaces in virtual networks, which is the limit", maxPorts)
			continue
		case !p.verdict.ok():
			p.wanted = p.stored
		default:
			p.admitted, p.wanted = true, p.chassisPort()
		}
		ids[p.node][p.id] = true
		counts[p.node]++
	}
}

// obstacle says why a port cannot be in its network, and whether it keeps its record meanwhile.
func (p *port) obstacle() (v verdict, keep bool) {
	n, name := p.network, p.definition.VirtualNetworkName()
	switch {
	case n == nil:
		return pending("DPUVirtualNetwork %s does not exist", name), true
	case !n.served():
		return pending("DPUVirtualNetwork %s is not ready", name), true
	case p.node.object == nil:
		return pending("there is no Node %q", p.node.name), false
	case p.node.vpc != n.vpc:
		return pending("the node does not belong to DPUVPC %s", n.vpc.Name), false
	case n.selector != nil && !n.selector.Matches(labels.Set(p.node.object.Labels)):
		return pending("DPUVirtualNetwork %s does not select the node", name), false
	case !n.valid.ok() && p.stored == nil:
		return pending("DPUVirtualNetwork %s is not valid", name), false
	}
	return verdict{}, false
}

func (p *port) chassisPort() *vpcv1.ChassisPort {
	wanted := &vpcv1.ChassisPort{
		Name:      p.network.vpc.class.name("port", p.node.cluster.Key, p.node.name, p.id, p.network.Name),
		Interface: p.id, Network: p.network.Name, AnyMAC: p.annotations[vpcv1.UnknownMACAnnotation] == "true",
	}
	switch p.definition.InterfaceType {
	case svcv1.InterfaceTypePF:
		wanted.PF = p.definition.PF
	case svcv1.InterfaceTypeVF:
		wanted.VF = p.definition.VF
	default:
		wanted.Service = p.definition.Service
	}
	return wanted
}

// status returns what the node says of the stored port, or nil.
func (p *port) status() *vpcv1.ChassisPortStatus {
	if p.stored == nil {
		return nil
	}
	ports := p.node.stored.Status.Ports
	if i := slices.IndexFunc(ports, func(s vpcv1.ChassisPortStatus) bool { return s.Name == p.stored.Name }); i >= 0 {
		return &ports[i]
	}
	return nil
}

func (p *port) mac() string {
	if status := p.status(); status != nil {
		return status.MAC
	}
	return ""
}

// recorded reports whether the chassis has the port under the name and with the address that it is to have.
func (p *port) recorded() bool {
	return p.admitted && p.stored != nil && p.stored.Name == p.wanted.Name && p.stored.Address == p.wanted.Address
}

// connected falls back on the last report while the database has not been heard, since traffic flows without it.
func (p *port) connected() bool {
	switch {
	case !p.admitted || p.stored == nil:
		return false
	case p.network.vpc.class.North == nil || p.network.vpc.class.North.Present == nil:
		return p.reported[vpcv1.ConnectedAnnotation] == "true"
	}
	return p.network.vpc.class.North.Present[p.stored.Name]
}

// released reports whether the node holds nothing for a port that is leaving.
func (p *port) released() bool {
	chassis := p.node.stored
	return chassis == nil || p.node.object == nil || p.stored == nil && p.node.caughtUp()
}

// caughtUp reports whether the switch has no port that the chassis has lost.
func (n *node) caughtUp() bool {
	status := n.stored.Status
	return status.ObservedGeneration == 0 || status.ObservedGeneration == n.stored.Generation && !slices.ContainsFunc(status.Ports, func(s vpcv1.ChassisPortStatus) bool {
		return !slices.ContainsFunc(n.stored.Spec.Ports, func(p vpcv1.ChassisPort) bool { return p.Name == s.Name })
	})
}

// trouble says why the node is no working chassis. A report on an earlier spec counts, so that one port's change leaves the others ready.
func (n *node) trouble() string {
	if n.noTunnel != "" {
		return "it has no tunnel address: " + n.noTunnel
	}
	if n.stored == nil || n.stored.Status.ObservedGeneration == 0 {
		return "its agent, pitcrew-vpc, has not reported"
	}
	if c := meta.FindStatusCondition(n.stored.Status.Conditions, vpcv1.ConditionReady); c != nil && c.Reason != svcv1.ReasonSuccess {
		return c.Message
	}
	if south := n.vpc.class.South; south != nil && south.Problem == "" && south.Present != nil && !south.Present[n.name] {
		return "ovn-controller has not registered it in the southbound database"
	}
	return ""
}

// readiness says why a port that is not leaving carries no traffic.
func (p *port) readiness() verdict {
	status := p.status()
	switch {
	case !p.verdict.ok():
		return p.verdict
	case p.recorded() && status != nil && status.Problem != "":
		return pending("%s", status.Problem)
	case p.recorded() && status != nil && (p.connected() || p.wanted.Service != nil && status.Device == ""):
		// A service's interface does not wait for its pod, which may be waiting for it.
		return verdict{}
	case p.node.trouble() != "":
		return pending("%s", p.node.trouble())
	}
	return pending("OVN has not connected the port yet")
}
