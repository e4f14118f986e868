package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file answers for interfaces, as the switch's agent does for those of chains.

func (w *world) conditions(list *[]metav1.Condition, object client.Object) kube.Conditions {
	return kube.Conditions{List: list, Generation: object.GetGeneration(), Now: w.Now}
}

func (v verdict) set(conditions kube.Conditions, conditionType string) {
	conditions.Set(conditionType, v.ok(), cmp.Or(v.reason, svcv1.ReasonSuccess), v.message)
}

func summarize(conditions kube.Conditions, stages ...string) {
	kube.Stages{Conditions: conditions, Types: stages}.Summarize()
}

// facts returns a map with what is reported of a port laid over it.
func (p *port) facts(over map[string]string) map[string]string {
	facts := kube.Merged(over, map[string]string{vpcv1.ConnectedAnnotation: strconv.FormatBool(p.connected())})
	address := ""
	if p.stored != nil {
		address = p.stored.Address
	}
	for key, value := range map[string]string{vpcv1.MACAnnotation: p.mac(), vpcv1.AddressAnnotation: address} {
		if delete(facts, key); value != "" {
			facts[key] = value
		}
	}
	return facts
}

// unheard is true while the first word from the port's databases is awaited.
func (p *port) unheard() bool { return p.admitted && !p.network.vpc.class.heard() }

// ours is false while it may yet turn out to be another provisioner's, who would not take a finalizer off.
func (p *port) ours() bool { return p.stored != nil || p.network.resolved() }

func (p *port) departure() verdict {
	if p.released() {
		return verdict{}
	}
	return verdict{svcv1.ReasonAwaitingDeletion, "the node has not taken it off " + vpcv1.IntegrationBridge}
}

func (w *world) reportOnInterfaces() {
	for _, n := range w.nodes {
		var groups []*svcv1.NodeServiceInterfaces
		entries := map[*svcv1.NodeServiceInterfaces][]*port{}
		var edits []Edit
		for _, p := range n.ports {
			if p.single != nil {
				edits = append(edits, w.editSingle(p)...)
				continue
			}
			if entries[p.group] == nil {
				groups = append(groups, p.group)
			}
			entries[p.group] = append(entries[p.group], p)
		}
		for _, group := range groups {
			edits = append(edits, w.editGroup(group, entries[group])...)
		}
		n.cluster.work.Edits = append(n.cluster.work.Edits, edits...)
	}
}

func (w *world) editSingle(p *port) []Edit {
	before := p.single
	after := before.DeepCopy()
	v := p.departure()
	switch {
	case p.unheard():
		return nil
	case p.leaving && v.ok():
		if !controllerutil.RemoveFinalizer(after, svcv1.ServiceInterfaceFinalizer) {
			return nil
		}
		return []Edit{{Before: before, After: after}}
	case !p.leaving && !p.ours() && !slices.Contains(before.Finalizers, svcv1.ServiceInterfaceFinalizer):
		v = p.readiness()
	case !p.leaving:
		after.Annotations, v = p.facts(after.Annotations), p.readiness()
		if controllerutil.AddFinalizer(after, svcv1.ServiceInterfaceFinalizer) || !maps.Equal(before.Annotations, after.Annotations) {
			return []Edit{{Before: before, After: after}}
		}
	}
	conditions := w.conditions(&after.Status.Conditions, after)
	v.set(conditions, svcv1.ConditionServiceInterfaceReconciled)
	summarize(conditions, svcv1.ConditionServiceInterfaceReconciled)
	after.Status.ObservedGeneration = after.Generation
	return statusEdit(before, after)
}

func statusEdit(before, after client.Object) []Edit {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	return []Edit{{Before: before, After: after, Status: true}}
}

// editGroup answers for some of a group's entries. The others are another provisioner's, who then sums up.
func (w *world) editGroup(before *svcv1.NodeServiceInterfaces, ports []*port) []Edit {
	after := before.DeepCopy()
	var changed bool
	switch {
	case slices.ContainsFunc(ports, (*port).unheard):
		return nil
	case !deleted(before):
		changed = slices.ContainsFunc(ports, (*port).ours) && controllerutil.AddFinalizer(after, svcv1.NodeServiceInterfacesFinalizer)
	case !slices.ContainsFunc(ports, func(p *port) bool { return !p.released() }):
		changed = controllerutil.RemoveFinalizer(after, svcv1.NodeServiceInterfacesFinalizer)
	}
	if changed {
		return []Edit{{Before: before, After: after}}
	}

	after.Status.InterfaceStatuses = slices.DeleteFunc(after.Status.InterfaceStatuses, func(s svcv1.InterfaceEntryStatus) bool {
		return !slices.ContainsFunc(after.Spec.Interfaces, func(e svcv1.InterfaceEntry) bool { return e.Name == s.Name })
	})
	var overall verdict
	var messages []string
	for _, p := range ports {
		if entryStatus(after, p.id) == nil {
			after.Status.InterfaceStatuses = append(after.Status.InterfaceStatuses, svcv1.InterfaceEntryStatus{Name: p.id})
		}
		status := entryStatus(after, p.id)
		status.Params = p.facts(status.Params)
		conditions, v := w.conditions(&status.Conditions, after), p.departure()
		if p.leaving {
			conditions.False(svcv1.ConditionReady, svcv1.ReasonAwaitingDeletion, "it is being removed")
			v.set(conditions, svcv1.ConditionResourceReleased)
		} else {
			v = p.readiness()
			v.set(conditions, svcv1.ConditionReady)
			conditions.Remove(svcv1.ConditionResourceReleased)
		}
		if !v.ok() {
			overall.reason, messages = cmp.Or(overall.reason, v.reason), append(messages, p.id+": "+v.message)
		}
	}
	if overall.message = kube.Some(messages); len(ports) == len(after.Spec.Interfaces) {
		conditions := w.conditions(&after.Status.Conditions, after)
		overall.set(conditions, svcv1.ConditionNodeServiceInterfacesReconciled)
		summarize(conditions, svcv1.ConditionNodeServiceInterfacesReconciled)
		after.Status.ObservedGeneration = after.Generation
	}
	return statusEdit(before, after)
}
