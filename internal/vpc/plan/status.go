package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file has the finalizers and the status of the management cluster's kinds. An object gets its finalizer
// only once the databases have answered, and rows only after that, so one that never worked can always be deleted.

// conditionShared is on a class while some of its VPCs are inherited. Their own status is not ours to write.
const conditionShared = "Shared"

func (w *world) reportOnObjects() {
	for _, c := range w.classes {
		if !c.foreign {
			w.decision.Edits = append(w.decision.Edits, w.editClass(c)...)
		}
	}
	for _, v := range w.vpcs {
		if !v.foreign() && (v.class != nil || !w.bystander || held(v)) {
			w.decision.Edits = append(w.decision.Edits, w.editVPC(v)...)
		}
	}
	for _, n := range w.networks {
		if n.resolved() && !n.vpc.foreign() || !n.resolved() && (!w.bystander || held(n)) {
			w.decision.Edits = append(w.decision.Edits, w.editNetwork(n)...)
		}
	}
}

func awaiting(format string, args ...any) verdict {
	return verdict{svcv1.ReasonAwaitingDeletion, fmt.Sprintf(format, args...)}
}

func take(before, after client.Object) []Edit {
	controllerutil.AddFinalizer(after, vpcv1.Finalizer)
	return []Edit{{Before: before, After: after}}
}

func release(before, after client.Object) []Edit {
	if !controllerutil.RemoveFinalizer(after, vpcv1.Finalizer) {
		return nil
	}
	return []Edit{{Before: before, After: after}}
}

// programmed says why the databases do not have an object under a stamp.
func (c *class) programmed(object client.Object, stamp int64) verdict {
	v := c.reachable()
	if v.ok() && (c.North.Stamps[object.GetUID()] != stamp || stamp == removed && c.South.Stamps[object.GetUID()] != stamp) {
		v = pending("waiting for OVN's databases")
	}
	if !v.ok() && stamp == removed {
		return awaiting("its rows have not been removed: %s", v.message)
	}
	return v
}

func (w *world) editClass(c *class) []Edit {
	before, after := c.IsolationClass, c.DeepCopy()
	programmed := c.reachable()
	var users, inherited []string
	for _, v := range c.vpcs {
		if held(v) {
			users = append(users, v.key)
		} else if v.foreign() {
			inherited = append(inherited, v.key)
		}
	}
	switch {
	case deleted(c) && (len(users) == 0 || !held(c)):
		return release(before, after)
	case deleted(c):
		programmed = awaiting("these DPUVPCs use it: %s", kube.Some(users))
	case before.Annotations[vpcv1.OwnerAnnotation] == "":
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, vpcv1.OwnerAnnotation, string(c.UID))
		return take(before, after)
	case !held(c) && c.owner != "":
		return take(before, after)
	}
	if !c.heard() {
		return nil
	}
	conditions := w.conditions(&after.Status.Conditions, after)
	if c.valid.set(conditions, vpcv1.ConditionValid); !c.valid.ok() && !deleted(c) {
		programmed = pending("")
	}
	programmed.set(conditions, vpcv1.ConditionProgrammed)
	if len(inherited) == 0 {
		conditions.Remove(conditionShared)
	} else {
		conditions.Set(conditionShared, true, "AnotherController", "these DPUVPCs have another controller's finalizer or status, and are left to it: "+kube.Some(inherited))
	}
	summarize(conditions, vpcv1.ConditionValid, vpcv1.ConditionProgrammed)
	after.Status.ObservedGeneration = after.Generation
	return statusEdit(before, after)
}

// quiet reports whether too little is known yet, after a start, to say anything new of a VPC or its networks.
func (w *world) quiet(v *vpc) bool {
	return v != nil && v.class != nil && (!v.class.heard() || w.Settling && (len(v.unread) > 0 || len(v.Status.DPUClusters) == 0))
}

// gone reports whether a VPC has nothing left but rows.
func (v *vpc) gone() bool { return v.leaving && len(v.recorded)+len(v.unread) == 0 }

func (v *vpc) networkNames() []string {
	names := make([]string, len(v.networks))
	for i, n := range v.networks {
		names[i] = n.Name
	}
	slices.Sort(names)
	return names
}

func (v *vpc) departure() verdict {
	switch {
	case !v.leaving:
		return awaiting("these DPUVirtualNetworks must be deleted first: %s", kube.Some(v.networkNames()))
	case len(v.unread) > 0:
		return awaiting("DPUCluster %s cannot be read", kube.Some(v.unread))
	case len(v.recorded) > 0:
		names := make([]string, len(v.recorded))
		for i, n := range v.recorded {
			names[i] = n.name
		}
		return awaiting("these nodes have yet to leave: %s", kube.Some(names))
	case v.arriving:
		return awaiting("a node may still be joining")
	case v.class == nil || !v.class.served():
		return verdict{} // Nothing says where its rows are.
	}
	return v.class.programmed(v, removed)
}

func (w *world) editVPC(v *vpc) []Edit {
	before, after := v.DPUVPC, v.DeepCopy()
	valid, programmed := invalid(ValidateVPC(before)), pending("")
	switch {
	case v.class == nil:
		valid = cmp.Or(valid, pending("IsolationClass %s does not exist", v.Spec.IsolationClassName))
	case !held(v) && deleted(v.class):
		valid = cmp.Or(valid, pending("IsolationClass %s is being deleted", v.class.Name))
	case !held(v) && !deleted(v) && v.class.served() && v.class.reachable().ok() && v.Status.ObservedGeneration != 0:
		return take(before, after)
	default:
		programmed = cmp.Or(v.frozen, v.class.programmed(v, v.Generation))
	}
	if deleted(v) {
		if programmed = v.departure(); programmed.ok() || !held(v) {
			return release(before, after)
		}
	}
	if w.quiet(v) {
		return nil
	}

	status := &after.Status
	status.VirtualNetworks, status.ObservedGeneration = nil, after.Generation
	for _, name := range v.networkNames() {
		status.VirtualNetworks = append(status.VirtualNetworks, vpcv1.VirtualNetworkStatus{Name: name})
	}
	status.DPUClusters = slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.clusters, v.unread))))
	if len(v.unread) == 0 {
		status.Nodes = int32(len(v.members))
	}
	conditions := w.conditions(&status.Conditions, after)
	valid.set(conditions, vpcv1.ConditionValid)
	programmed.set(conditions, vpcv1.ConditionProgrammed)
	v.nodesReady(status.DPUClusters).set(conditions, vpcv1.ConditionNodesReady)
	summarize(conditions, vpcv1.ConditionValid, vpcv1.ConditionProgrammed, vpcv1.ConditionNodesReady)
	return statusEdit(before, after)
}

func (v *vpc) nodesReady(clusters []string) verdict {
	var unready []string
	for _, n := range v.members {
		if why := cmp.Or(n.trouble(), n.gatewayTrouble()); why != "" {
			unready = append(unready, "node "+n.name+": "+why)
		}
	}
	switch {
	case len(v.rivals) > 0:
		return failure("%s", kube.Some(v.rivals))
	case len(v.refusals) > 0:
		return failure("%s", kube.Some(v.refusals))
	case len(v.unread) > 0:
		return verdict{svcv1.ReasonError, "DPUCluster " + strings.Join(v.unread, ", ") + " cannot be read"}
	case len(unready) > 0:
		return pending("%s", kube.Some(unready))
	case !v.served() || !slices.Equal(clusters, v.Status.DPUClusters):
		return pending("")
	}
	return verdict{}
}

func (n *network) departure() verdict {
	switch {
	case len(n.users) > 0:
		return awaiting("it is in use by %s", kube.Some(n.users))
	case !n.leaving:
		return awaiting("DPUCluster %s cannot be read", kube.Some(n.vpc.unread))
	case n.vpc == nil || !n.vpc.served():
		return verdict{}
	}
	return n.vpc.class.programmed(n, removed)
}

func (w *world) editNetwork(n *network) []Edit {
	before, after := n.DPUVirtualNetwork, n.DeepCopy()
	valid, programmed := n.valid, pending("")
	switch v := n.vpc; {
	case v == nil:
		valid = cmp.Or(valid, pending("DPUVPC %s does not exist", n.Spec.VPCName))
	case !held(n) && deleted(v):
		valid = cmp.Or(valid, pending("DPUVPC %s is being deleted", v.Name))
	case n.refused:
	case !v.served():
		programmed = pending("DPUVPC %s is not ready", v.Name)
	case !held(n) && !deleted(n) && valid.ok() && v.class.reachable().ok():
		return take(before, after)
	case held(n) || valid.ok():
		programmed = cmp.Or(n.clash, v.frozen, v.class.programmed(n, n.Generation))
		// Its nodes' rows there are those of the generation that was last reported.
		if programmed.ok() && len(v.unread) > 0 && kube.Unmet(n.Status.Conditions, n.Generation, vpcv1.ConditionProgrammed) != "" {
			programmed = pending("DPUCluster %s cannot be read, so its nodes' rows are as they were", kube.Some(v.unread))
		}
	}
	if deleted(n) {
		if programmed = n.departure(); programmed.ok() || !held(n) {
			return release(before, after)
		}
	}
	if w.quiet(n.vpc) {
		return nil
	}
	conditions := w.conditions(&after.Status.Conditions, after)
	valid.set(conditions, vpcv1.ConditionValid)
	programmed.set(conditions, vpcv1.ConditionProgrammed)
	summarize(conditions, vpcv1.ConditionValid, vpcv1.ConditionProgrammed)
	after.Status.ObservedGeneration = after.Generation
	return statusEdit(before, after)
}
