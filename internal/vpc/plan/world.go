package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
)

// world is a snapshot with its objects linked to each other. Lists are in a fixed order.
type world struct {
	*Snapshot
	decision Decision

	classes []*class
	// vpcs and networks have the oldest first.
	vpcs     []*vpc
	networks []*network
	nodes    []*node
	ports    []*port

	vpcByKey     map[string]*vpc
	networkByKey map[string]*network
	nodeByKey    map[[2]string]*node
	// bystander is set if there are classes, and all are others'. What names nothing that exists is then not ours to remark on.
	bystander bool
	// mtu is the one that counts. It is guessed if neither the snapshot nor a chassis gives it.
	mtu        int32
	mtuGuessed bool
}

// verdict says why something is not ready, as a condition would. The zero value is that it is.
type verdict struct{ reason, message string }

func (v verdict) ok() bool { return v.reason == "" }

func pending(format string, args ...any) verdict {
	return verdict{svcv1.ReasonPending, fmt.Sprintf(format, args...)}
}

func failure(format string, args ...any) verdict {
	return verdict{svcv1.ReasonFailure, fmt.Sprintf(format, args...)}
}

func invalid(problems field.ErrorList) verdict {
	if len(problems) == 0 {
		return verdict{}
	}
	return failure("%v", problems.ToAggregate())
}

func held(object client.Object) bool { return slices.Contains(object.GetFinalizers(), vpcv1.Finalizer) }

func deleted(object client.Object) bool { return object.GetDeletionTimestamp() != nil }

func keyOf(object client.Object) string { return object.GetNamespace() + "/" + object.GetName() }

func byAge(a, b client.Object) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(keyOf(a), keyOf(b)))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// selectorOf returns nil for a selector that is not valid.
func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	if selector == nil {
		return labels.Everything()
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil
	}
	return parsed
}

type class struct {
	*vpcv1.IsolationClass
	parameters Parameters
	Backend
	foreign bool
	owner   string
	valid   verdict
	vpcs    []*vpc
}

// served is true once the class is marked as ours.
func (c *class) served() bool { return !c.foreign && held(c) && c.owner != "" }

// heard is false while the first word from a database is awaited. Status then stays as it is.
func (c *class) heard() bool { return !c.valid.ok() || c.North != nil && c.South != nil }

// resuming is true while the first topology would leave out something that is about to get its finalizer.
// After a reinstallation that is everything, and its rows are carrying traffic.
func (c *class) resuming() bool {
	return (c.North == nil || c.North.Stamps == nil) && !deleted(c) && slices.ContainsFunc(c.vpcs, func(v *vpc) bool {
		return !deleted(v) && !v.foreign() && (!held(v) || slices.ContainsFunc(v.networks, func(n *network) bool { return !held(n) && !deleted(n) && n.valid.ok() }))
	})
}

// reachable says why the databases cannot be written.
func (c *class) reachable() verdict {
	switch {
	case !c.valid.ok():
		return pending("IsolationClass %s is not valid: %s", c.Name, c.valid.message)
	case !c.heard():
		return pending("waiting for OVN's databases")
	case c.North.Problem != "":
		return verdict{svcv1.ReasonError, "the northbound database: " + c.North.Problem}
	case c.South.Problem != "":
		return verdict{svcv1.ReasonError, "the southbound database: " + c.South.Problem}
	}
	return verdict{}
}

func (w *world) readClasses() {
	for i := range w.Classes {
		object := &w.Classes[i]
		c := &class{IsolationClass: object, foreign: object.Spec.Provisioner != vpcv1.OVNProvisioner, Backend: w.Backends[object.Name]}
		if !c.foreign {
			var problems field.ErrorList
			c.parameters, problems = ReadParameters(object)
			if c.owner, c.valid = object.Annotations[vpcv1.OwnerAnnotation], invalid(problems); c.valid.ok() && c.Problem != "" {
				c.valid = failure("%s", c.Problem)
			}
		}
		w.classes = append(w.classes, c)
	}
	slices.SortFunc(w.classes, func(a, b *class) int { return cmp.Or(trueFirst(held(a), held(b)), byAge(a, b)) })
	// Two classes with one mark would each delete the other's rows.
	owners := map[string]*class{}
	for _, c := range w.classes {
		if first := owners[c.owner]; first != nil && c.owner != "" {
			c.owner, c.valid = "", failure("IsolationClass %s has the same annotation %s: remove this one's", first.Name, vpcv1.OwnerAnnotation)
		}
		owners[c.owner] = c
	}
	w.bystander = len(w.classes) > 0 && !slices.ContainsFunc(w.classes, func(c *class) bool { return !c.foreign })
}

type vpc struct {
	*vpcv1.DPUVPC
	key string
	// class is nil if it does not exist.
	class    *class
	selector labels.Selector
	networks []*network
	// unread are those of its clusters that are not known. Their addresses are not either, so none is dealt meanwhile.
	unread []string
	// frozen says why its rows are left as they are.
	frozen verdict
	// leaving is set once it is deleted and has no networks.
	leaving bool

	// members are the nodes that it has or is getting, and recorded those whose chassis names it.
	members, recorded []*node
	// clusters have nodes of either sort, or ones that wait until the cluster is in the status.
	clusters []string
	// arriving is set while a chassis that names it may not be listed yet.
	arriving bool
	// refusals has a line for each of its clusters that turns a write down.
	refusals []string
	// rivals has a line for each node that it selects and another VPC has.
	rivals []string
}

// Inherited reports whether another controller of the same provisioner, which is to say DPF's, has worked on a VPC.
func Inherited(v *vpcv1.DPUVPC) bool {
	theirs := func(finalizer string) bool {
		domain, _, _ := strings.Cut(finalizer, "/")
		return strings.HasSuffix("."+domain, ".dpu.nvidia.com")
	}
	reported := len(v.Status.Conditions) > 0 && meta.FindStatusCondition(v.Status.Conditions, vpcv1.ConditionValid) == nil
	return !held(v) && (reported || slices.ContainsFunc(v.Finalizers, theirs))
}

func (v *vpc) foreign() bool { return v.class != nil && v.class.foreign || Inherited(v.DPUVPC) }

func (v *vpc) served() bool { return v.class != nil && v.class.served() && held(v) }

func (w *world) readVPCs() {
	w.vpcByKey = map[string]*vpc{}
	for i := range w.VPCs {
		object := &w.VPCs[i]
		v := &vpc{DPUVPC: object, key: keyOf(object), selector: selectorOf(object.Spec.NodeSelector)}
		// Status is written before the finalizer, so this one was restored without it, and may have nodes anywhere.
		restored := held(object) && object.Status.ObservedGeneration == 0
		for _, cluster := range w.Unread {
			if restored || slices.Contains(object.Status.DPUClusters, cluster) {
				v.unread = append(v.unread, cluster)
			}
		}
		for j := range w.Clusters {
			c := &w.Clusters[j]
			if v.arriving = v.arriving || c.Arriving; c.Refusal != "" && slices.Contains(object.Status.DPUClusters, c.Key) {
				v.refusals = append(v.refusals, "DPUCluster "+c.Key+": "+c.Refusal)
			}
		}
		w.vpcs, w.vpcByKey[v.key] = append(w.vpcs, v), v
	}
	slices.SortFunc(w.vpcs, func(a, b *vpc) int { return byAge(a, b) })
	for _, v := range w.vpcs {
		if i := slices.IndexFunc(w.classes, func(c *class) bool { return c.Name == v.Spec.IsolationClassName }); i >= 0 {
			v.class = w.classes[i]
			v.class.vpcs = append(v.class.vpcs, v)
		}
	}
}

type network struct {
	*vpcv1.DPUVirtualNetwork
	// vpc is nil if it does not exist.
	vpc      *vpc
	selector labels.Selector
	// subnet is not valid for a network that only switches.
	subnet   netip.Prefix
	leasable *netipx.IPSet
	// valid says what is wrong with it. It then takes no new ports, and unless it is also refused it keeps those that it has.
	valid   verdict
	refused bool
	// clash says why it does not lead outside, though it asks to.
	clash verdict
	users []string
	// leaving is set once it is deleted and nothing uses it.
	leaving bool
}

// resolved reports whether a network, which may be nil, is known to be ours or another's.
func (n *network) resolved() bool {
	return n != nil && n.vpc != nil && (n.vpc.class != nil || n.vpc.foreign())
}

func (n *network) served() bool { return n.vpc != nil && n.vpc.served() && held(n) && !n.refused }

func (n *network) dhcp() bool { return n.subnet.IsValid() && n.Spec.IPv4().DHCP }

func (n *network) external() bool {
	return n.subnet.IsValid() && n.Spec.ExternallyRouted && n.clash.ok()
}

func (w *world) readNetworks() {
	w.networkByKey = map[string]*network{}
	for i := range w.Networks {
		object := &w.Networks[i]
		n := &network{DPUVirtualNetwork: object, vpc: w.vpcByKey[object.Namespace+"/"+object.Spec.VPCName], selector: selectorOf(object.Spec.NodeSelector)}
		var problems field.ErrorList
		n.subnet, n.leasable, problems = readNetwork(&object.Spec)
		n.valid, n.refused = invalid(problems), object.Spec.IPv4() != nil && !n.subnet.IsValid()
		w.networks, w.networkByKey[keyOf(object)] = append(w.networks, n), n
	}
	// Of two that got past the webhook, the one that is already served keeps its subnet.
	slices.SortFunc(w.networks, func(a, b *network) int { return cmp.Or(trueFirst(held(a), held(b)), byAge(a, b)) })
	for _, n := range w.networks {
		if n.vpc == nil {
			continue
		}
		for _, other := range n.vpc.networks {
			if !n.refused && !other.refused && n.subnet.Overlaps(other.subnet) {
				n.valid, n.refused = invalid(field.ErrorList{overlap(n.subnet, other.subnet, other.Name)}), true
			}
		}
		n.vpc.networks = append(n.vpc.networks, n)
	}
	for i := range w.Interfaces {
		user := &w.Interfaces[i]
		if n := w.networkByKey[user.Namespace+"/"+user.Spec.Template.Spec.Template.Spec.VirtualNetworkName()]; n != nil {
			n.users = append(n.users, "DPUServiceInterface "+user.Name)
		}
	}
}

// findLeavers follows the order of deletion: interfaces, then networks, then the VPC.
func (w *world) findLeavers() {
	for _, n := range w.networks {
		n.leaving = deleted(n) && len(n.users) == 0 && (n.vpc == nil || len(n.vpc.unread) == 0)
	}
	for _, v := range w.vpcs {
		v.leaving = deleted(v) && len(v.networks) == 0
	}
}
