package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// node is a name in a DPU cluster that a Node, a chassis or an interface has.
type node struct {
	name    string
	cluster *cluster
	// object and stored are nil if they do not exist.
	object *corev1.Node
	stored *vpcv1.OVNChassis
	ports  []*port

	// vpc is the one that has it, if that is served.
	vpc *vpc
	// wanted is nil if it is to have no chassis.
	wanted *vpcv1.OVNChassisSpec
	// noTunnel and noGateway say why it lacks those addresses.
	noTunnel, noGateway string
}

type cluster struct {
	*Cluster
	work  *Work
	pools map[string]*pool
}

func (w *world) readNodes() {
	w.nodeByKey = map[[2]string]*node{}
	for i := range w.Clusters {
		c := &cluster{Cluster: &w.Clusters[i], work: &Work{Owners: map[string]bool{}}, pools: map[string]*pool{}}
		w.decision.Clusters[c.Key] = c.work
		named := func(name string) *node {
			key := [2]string{c.Key, name}
			if w.nodeByKey[key] == nil {
				w.nodeByKey[key] = &node{name: name, cluster: c}
				w.nodes = append(w.nodes, w.nodeByKey[key])
			}
			return w.nodeByKey[key]
		}
		for j := range c.Nodes {
			named(c.Nodes[j].Name).object = &c.Nodes[j]
		}
		for j := range c.Chassis {
			named(c.Chassis[j].Name).stored = &c.Chassis[j]
		}
		for j := range c.Single {
			named(c.Single[j].Spec.Node)
		}
		for j := range c.Grouped {
			named(c.Grouped[j].Spec.Node)
		}
	}
	slices.SortFunc(w.nodes, func(a, b *node) int {
		return cmp.Or(cmp.Compare(a.cluster.Key, b.cluster.Key), cmp.Compare(a.name, b.name))
	})
}

// readMTU falls back on what the nodes have, so that losing the DPFOperatorConfig changes nothing under the tenants.
func (w *world) readMTU() {
	w.mtu = w.MTU
	for _, n := range w.nodes {
		if w.MTU == 0 && n.stored != nil {
			w.mtu = max(w.mtu, n.stored.Spec.MTU)
		}
	}
	w.mtu, w.mtuGuessed = cmp.Or(w.mtu, DefaultMTU), w.mtu == 0
}

// place gives a node to one VPC: the one that has it, for as long as that selects it, or else the oldest that does.
func (w *world) place(n *node) {
	var incumbent *vpc
	if n.stored != nil {
		if incumbent = w.vpcByKey[n.stored.Spec.VPC]; incumbent != nil {
			incumbent.recorded, incumbent.clusters = append(incumbent.recorded, n), append(incumbent.clusters, n.cluster.Key)
		}
	}
	if n.object == nil || n.stored != nil && deleted(n.stored) {
		return
	}
	winner := w.contest(n, incumbent)
	switch {
	case winner == nil && n.stored != nil && incumbent == nil, winner != nil && winner == incumbent && !winner.served() && !winner.foreign():
		// Its VPC may be on its way back, into a management cluster that is being rebuilt. Traffic and addresses stay.
		n.wanted = n.stored.Spec.DeepCopy()
		n.wanted.Ports = nil
	case winner == nil || !winner.served():
	case winner == incumbent:
		w.join(n, winner)
	case winner.class.valid.ok():
		if winner.clusters = append(winner.clusters, n.cluster.Key); slices.Contains(winner.Status.DPUClusters, n.cluster.Key) {
			w.join(n, winner)
		}
	}
}

func (w *world) contest(n *node, incumbent *vpc) (winner *vpc) {
	selects := func(v *vpc) bool { return v.selector != nil && v.selector.Matches(labels.Set(n.object.Labels)) }
	// A selector that cannot be read takes no node away.
	if incumbent != nil && !incumbent.leaving && (incumbent.selector == nil || selects(incumbent)) {
		winner = incumbent
	}
	for _, v := range w.vpcs {
		switch {
		case v == winner || v.class == nil || v.leaving || deleted(v) && !v.served() || !selects(v):
		case winner == nil:
			winner = v
		default:
			v.rivals = append(v.rivals, fmt.Sprintf("node %s belongs to DPUVPC %s", n.name, winner.key))
		}
	}
	return winner
}

// join sets all of a member's chassis but its ports and its transit address. A class that is not valid changes no setting.
func (w *world) join(n *node, v *vpc) {
	n.vpc, v.members = v, append(v.members, n)
	c := v.class
	if !c.valid.ok() {
		n.wanted = n.stored.Spec.DeepCopy()
		n.wanted.Ports = nil
		return
	}
	n.wanted = &vpcv1.OVNChassisSpec{VPC: v.key, Owner: c.owner, Southbound: c.parameters.South.Endpoints.String(), MTU: w.mtu}
	if c.ChassisDigest != "" {
		n.wanted.Credentials = &vpcv1.ChassisCredentials{Namespace: w.Namespace, Digest: c.ChassisDigest}
	}
	n.wanted.Tunnel, n.noTunnel = n.cluster.pool(c.parameters.TunnelPool).addressOf(n.name)
	n.wanted.Gateway, n.noGateway = n.cluster.pool(c.parameters.GatewayPool).addressOf(n.name)
}

// findClashes keeps inside each network whose subnet has a gateway's, to which no router could then tell the way.
func (v *vpc) findClashes() {
	for _, network := range v.networks {
		for _, n := range v.members {
			if g := n.wanted.Gateway; g != nil && network.external() && prefix(g.Address).Overlaps(network.subnet) {
				network.clash = failure("it cannot be externallyRouted: its subnet overlaps %s, which has the nodes' gateways", prefix(g.Address).Masked())
			}
		}
	}
}

// gatewayTrouble says why a member has no gateway, if it needs one.
func (n *node) gatewayTrouble() string {
	if n.wanted.Gateway == nil && slices.ContainsFunc(n.vpc.networks, func(net *network) bool { return net.served() && !net.leaving && net.external() }) {
		return "it has no gateway address: " + cmp.Or(n.noGateway, "its class is not valid")
	}
	return ""
}

// cleaned reports whether nothing is left on the node of a chassis that is being deleted.
// An agent that has never reported may not run at all, and one that does run cleans up without the object.
func (n *node) cleaned() bool {
	status := n.stored.Status
	return n.object == nil || status.ObservedGeneration == 0 || kube.Unmet(status.Conditions, n.stored.Generation, vpcv1.ConditionReady) == ""
}

func (w *world) editChassis(n *node) {
	work := n.cluster.work
	if n.wanted != nil {
		for _, p := range n.ports {
			if p.wanted != nil {
				n.wanted.Ports = append(n.wanted.Ports, *p.wanted)
			}
		}
		if n.wanted.Credentials != nil {
			work.Owners[n.wanted.Owner] = true
		}
	}
	switch {
	case n.stored == nil && n.wanted == nil:
	case n.stored == nil:
		work.Edits = append(work.Edits, Edit{After: &vpcv1.OVNChassis{ObjectMeta: metav1.ObjectMeta{Name: n.name, Finalizers: []string{vpcv1.Finalizer}}, Spec: *n.wanted}})
	case deleted(n.stored):
		if after := n.stored.DeepCopy(); n.cleaned() && controllerutil.RemoveFinalizer(after, vpcv1.Finalizer) {
			work.Edits = append(work.Edits, Edit{Before: n.stored, After: after})
		}
	case n.wanted == nil:
		work.Edits = append(work.Edits, Edit{Before: n.stored})
	case !held(n.stored) || !reflect.DeepEqual(n.stored.Spec, *n.wanted):
		after := n.stored.DeepCopy()
		after.Spec = *n.wanted
		controllerutil.AddFinalizer(after, vpcv1.Finalizer)
		work.Edits = append(work.Edits, Edit{Before: n.stored, After: after})
	}
}
