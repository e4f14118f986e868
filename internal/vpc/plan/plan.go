// Package plan decides, from one snapshot, all that VPCs need: which node belongs to which, every
// address, the rows in OVN, and each object's status. It reads no clock and makes no request.
//
// An address reaches OVN only once it is stored in an OVNChassis, so the databases hold nothing that the API cannot give back.
package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
)

// DefaultMTU is that of a DPFOperatorConfig that gives none.
const DefaultMTU = 1500

// Snapshot is what is known. Decide changes none of it.
type Snapshot struct {
	Now time.Time
	// Namespace is the manager's, and MTU that of the network that carries the tunnels, or zero if nothing says.
	Namespace string
	MTU       int32

	Classes  []vpcv1.IsolationClass
	VPCs     []vpcv1.DPUVPC
	Networks []vpcv1.DPUVirtualNetwork
	// Interfaces keep the networks that they name from being deleted.
	Interfaces []svcv1.DPUServiceInterface
	// Backends are by the name of their class.
	Backends map[string]Backend

	Clusters []Cluster
	// Unread names the DPUClusters of which nothing is known. Settling is set while that is to be expected, after a start.
	Unread   []string
	Settling bool
}

// Cluster is what one DPU cluster holds. Its pools are those of the manager's namespace.
type Cluster struct {
	// Key is the DPUCluster's namespace/name.
	Key       string
	Nodes     []corev1.Node
	Chassis   []vpcv1.OVNChassis
	Single    []svcv1.ServiceInterface
	Grouped   []svcv1.NodeServiceInterfaces
	IPPools   []nvipam.IPPool
	CIDRPools []nvipam.CIDRPool
	// Arriving is set while a chassis may have been created that is not listed yet.
	Arriving bool
	// Refusal says why the cluster turns a write down.
	Refusal string
}

// Backend is how a class's databases stand.
type Backend struct {
	// Problem says why its Secrets cannot be used.
	Problem string
	// ChassisDigest stands for the certificates that its nodes get, if any.
	ChassisDigest string
	// North and South are nil until the first attempt has ended.
	North, South *Report
}

// Report is the outcome of the last attempt on a database.
type Report struct {
	// Problem is empty if it succeeded. The rest is from the last one that did, and nil if none has.
	Problem string
	Stamps  Stamps
	// Present holds the ports that are up, or the chassis that are registered.
	Present map[string]bool
}

// Stamps say which generation of each VPC and network a topology stands for.
type Stamps map[types.UID]int64

// removed is the stamp of an object whose rows have been left out, so that it can go.
const removed = -1

// Topology is what a class's databases should hold.
type Topology struct {
	// Withheld is set, and nothing else, while the databases are only to be tried.
	Withheld bool

	Rows []ovn.Row
	Kept
	// Chassis names those that may be registered. It is nil if some are not known.
	Chassis map[string]bool
	Stamps  Stamps
}

// Edit is one write. Without Before it creates, and without After it deletes.
type Edit struct {
	Before, After client.Object
	// Status is set if only that differs, and otherwise it does not.
	Status bool
}

// Work is what one DPU cluster needs.
type Work struct {
	Edits []Edit
	// Owners are those whose certificates its nodes need.
	Owners map[string]bool
}

// Decision is the next step. Each object has at most one edit, and the next snapshot leads to its next.
type Decision struct {
	// Edits are those of the management cluster.
	Edits    []Edit
	Clusters map[string]*Work
	// Topologies are by the name of their class.
	Topologies map[string]Topology
}

// ConcernsClusters reports whether the DPU clusters need to be read. It looks only at the management cluster's objects.
func ConcernsClusters(s *Snapshot) bool {
	w := &world{Snapshot: s}
	w.readClasses()
	w.readVPCs()
	w.readNetworks()
	if len(w.classes) > 0 && !w.bystander || slices.ContainsFunc(w.vpcs, func(v *vpc) bool { return held(v) }) {
		return true
	}
	// An interface whose network leads to no class is told so. If it once was, it must also be let go.
	for i := range s.Interfaces {
		user := &s.Interfaces[i]
		name := user.Spec.Template.Spec.Template.Spec.VirtualNetworkName()
		if name != "" && !w.networkByKey[user.Namespace+"/"+name].resolved() && (!w.bystander || deleted(user)) {
			return true
		}
	}
	return false
}

// Decide returns the next step.
func Decide(s *Snapshot) Decision {
	w := &world{Snapshot: s, decision: Decision{Clusters: map[string]*Work{}, Topologies: map[string]Topology{}}}
	w.readClasses()
	w.readVPCs()
	w.readNetworks()
	w.readNodes()
	w.readMTU()
	w.readInterfaces()
	w.findLeavers()
	for _, n := range w.nodes {
		w.place(n)
	}
	for _, v := range w.vpcs {
		v.findClashes()
	}
	w.admitPorts()
	w.freeze()
	w.dealAddresses()
	for _, c := range w.classes {
		if c.served() && c.resuming() {
			w.decision.Topologies[c.Name] = Topology{Withheld: true}
		} else if c.served() {
			w.decision.Topologies[c.Name] = w.topology(c)
		}
	}
	for _, n := range w.nodes {
		w.editChassis(n)
	}
	w.reportOnInterfaces()
	w.reportOnObjects()
	return w.decision
}
