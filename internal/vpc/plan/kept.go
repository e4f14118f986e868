package plan

import (
	"slices"

	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
)

// The external IDs that say what a row is for. Only the rows that exist for nodes have the latter two.
const (
	vpcKey     = "pitcrew-vpc"
	clusterKey = "pitcrew-dpucluster"
	nodeKey    = "pitcrew-node"
)

// Kept describes the rows that stay as they are, since too little is known to say that they are not wanted.
// A management cluster that is being restored gets its objects in any order, while the rows carry traffic.
type Kept struct {
	// Clusters are those that are not read.
	Clusters []string
	// VPCs has, for each whose rows are not built, the names of the nodes that are still in it.
	VPCs map[string]map[string]bool
	// AllBut, unless it is nil, has the only VPCs whose rows may go.
	AllBut map[string]bool
}

// Holds reports whether a stored row that is not wanted stays all the same.
func (k Kept) Holds(row ovn.Row) bool {
	vpc, node := row.IDs[vpcKey], row.IDs[nodeKey]
	members, dormant := k.VPCs[vpc]
	return slices.Contains(k.Clusters, row.IDs[clusterKey]) || dormant && (node == "" || members[node]) || k.AllBut != nil && !k.AllBut[vpc]
}

// blind reports whether there may be chassis of which nothing is known.
func (w *world) blind() bool { return len(w.Unread) > 0 || len(w.Clusters) == 0 }

func (w *world) kept(c *class) Kept {
	k := Kept{Clusters: w.Unread, VPCs: map[string]map[string]bool{}}
	if w.blind() {
		k.AllBut = map[string]bool{}
	}
	for _, v := range c.vpcs {
		if v.served() && k.AllBut != nil {
			k.AllBut[v.key] = true
		}
		if v.served() && !v.frozen.ok() {
			k.VPCs[v.key] = map[string]bool{}
		}
	}
	for _, n := range w.nodes {
		if n.stored == nil || n.wanted == nil || n.stored.Spec.Owner != c.owner || n.wanted.VPC != n.stored.Spec.VPC {
			continue
		}
		if key := n.wanted.VPC; n.vpc == nil || !n.vpc.frozen.ok() {
			if k.VPCs[key] == nil {
				k.VPCs[key] = map[string]bool{}
			}
			k.VPCs[key][n.name] = true
		}
	}
	return k
}

// freeze finds the VPCs whose rows cannot be built without harm. Part of a VPC cannot be left out, since its policies name all networks.
func (w *world) freeze() {
	for _, v := range w.vpcs {
		if w.mtuGuessed && len(v.unread) > 0 {
			v.frozen = pending("its rows stay as they are: there is no DPFOperatorConfig to give the MTU, and no node's can be read")
		}
	}
	for _, p := range w.ports {
		v, n := p.node.vpc, p.network
		if v != nil && v.frozen.ok() && p.wanted != nil && !p.admitted && (n == nil || !held(n) && !deleted(n) && n.valid.ok()) {
			v.frozen = pending("its rows stay as they are until network %s is back, or its interfaces are deleted", p.stored.Network)
		}
	}
}
