// Package ports says which interface a chain's port means. It is pure, so that
// the node, the manager and the command line all come to the same answer.
package ports

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// The names that services and flavors rely on.
const (
	// Bridge carries the chains.
	Bridge = "br-sfc"
	// IDKey is the external ID that says which interface or pod a bridge port is for.
	IDKey = "dpf-id"
)

// DefaultMTU is the MTU of a switch that states none.
const DefaultMTU = 1500

// MTU returns a switch's MTU.
func MTU(s svcv1.Switch) int { return int(cmp.Or(s.ServiceMTU, DefaultMTU)) }

// Interface is one interface of a node, from a ServiceInterface or from an entry of
// a NodeServiceInterfaces. It shares its maps and pointers with that object.
type Interface struct {
	// Namespace is where the chains that may use it are.
	Namespace string
	// Name is the ServiceInterface's, or for an entry its set's.
	Name string
	// Set names the ServiceInterfaceSet that it was made from, if any.
	Set string
	// Entry is the entry's name, and empty for a ServiceInterface.
	Entry string
	// Leaving is set once it is being deleted.
	Leaving bool

	Labels      map[string]string
	Annotations map[string]string
	svcv1.InterfaceDefinition
}

// ID returns namespace/name.
func (i Interface) ID() string { return i.Namespace + "/" + i.Name }

// Interfaces are those of one node, sorted by namespace and name.
type Interfaces []Interface

// OfNode gathers a node's interfaces. Objects of other nodes are skipped.
func OfNode(node string, single []svcv1.ServiceInterface, grouped []svcv1.NodeServiceInterfaces) Interfaces {
	var all Interfaces
	for i := range single {
		if single[i].Spec.Node == node {
			all = append(all, FromObject(&single[i]))
		}
	}
	for i := range grouped {
		if group := &grouped[i]; group.Spec.Node == node {
			for _, entry := range group.Spec.Interfaces {
				all = append(all, FromEntry(group, entry))
			}
		}
	}
	slices.SortFunc(all, func(a, b Interface) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Entry, b.Entry))
	})
	return all
}

// Switched reports whether chains can use a group's entries. Groups of other types have controllers of their own.
func Switched(group svcv1.NodeServiceInterfaces) bool { return group.Spec.Type == svcv1.NSITypeSFC }

// FromObject returns the interface that a ServiceInterface describes.
func FromObject(object *svcv1.ServiceInterface) Interface {
	return Interface{
		Namespace: object.Namespace, Name: object.Name, Set: object.Labels[svcv1.ServiceInterfaceSetNameLabel],
		Leaving: object.DeletionTimestamp != nil,
		Labels:  object.Labels, Annotations: object.Annotations, InterfaceDefinition: object.Spec.InterfaceDefinition,
	}
}

// FromEntry returns the interface that an entry describes. One whose name
// has no namespace in it belongs to the namespace of its group.
func FromEntry(group *svcv1.NodeServiceInterfaces, entry svcv1.InterfaceEntry) Interface {
	namespace, set, ok := svcv1.SplitEntryName(entry.Name)
	if !ok {
		namespace, set = group.Namespace, entry.Name
	}
	return Interface{
		Namespace: namespace, Name: set, Set: set, Entry: entry.Name,
		Leaving: entry.Terminating || group.DeletionTimestamp != nil,
		Labels:  entry.Labels, Annotations: entry.Annotations, InterfaceDefinition: entry.InterfaceDefinition,
	}
}

// Match returns the one interface in a namespace that has all of a port's labels.
// Interfaces that are leaving do not count.
func (all Interfaces) Match(namespace string, matchLabels map[string]string) (Interface, error) {
	selector := labels.ValidatedSetSelector(matchLabels)
	return all.one(namespace, func(i *Interface) bool { return selector.Matches(labels.Set(i.Labels)) },
		func() string { return "the labels " + labels.Set(matchLabels).String() })
}

// Index finds interfaces by label, for a caller that matches many ports.
type Index map[[2]string]Interfaces

// Index returns an index of the interfaces.
func (all Interfaces) Index() Index {
	index := Index{}
	for _, i := range all {
		for key, value := range i.Labels {
			index[[2]string{key, value}] = append(index[[2]string{key, value}], i)
		}
	}
	return index
}

// Match is Interfaces.Match for at least one label. It looks only at the interfaces that have the rarest.
func (index Index) Match(namespace string, matchLabels map[string]string) (Interface, error) {
	var rarest Interfaces
	for key, value := range matchLabels {
		have := index[[2]string{key, value}]
		if rarest == nil || len(have) < len(rarest) {
			rarest = have
		}
	}
	return rarest.Match(namespace, matchLabels)
}

// Parent returns the interface that a vlan interface's parentInterfaceRef names: by the name
// of the interface or of its set, or failing that by the device of a physical interface.
func (all Interfaces) Parent(vlan Interface) (Interface, error) {
	ref := vlan.Vlan.ParentInterfaceRef
	what := func() string { return fmt.Sprintf("the parentInterfaceRef %q", ref) }
	named := func(i *Interface) bool { return ref != "" && (i.Name == ref || i.Set == ref) }
	if len(all.find(vlan.Namespace, named)) > 0 {
		return all.one(vlan.Namespace, named, what)
	}
	// Any number of interfaces may describe one device, and they all mean the same port.
	if found := all.find(vlan.Namespace, func(i *Interface) bool {
		return i.InterfaceType == svcv1.InterfaceTypePhysical && i.Physical != nil && i.Physical.InterfaceName == ref
	}); len(found) > 0 {
		return found[0], nil
	}
	return Interface{}, fmt.Errorf("no interface matches %s", what())
}

func (all Interfaces) find(namespace string, matches func(*Interface) bool) (found Interfaces) {
	for n := range all {
		if i := &all[n]; matches(i) && i.Namespace == namespace && !i.Leaving {
			found = append(found, *i)
		}
	}
	return found
}

func (all Interfaces) one(namespace string, matches func(*Interface) bool, what func() string) (Interface, error) {
	found := all.find(namespace, matches)
	switch len(found) {
	case 0:
		return Interface{}, fmt.Errorf("no interface matches %s", what())
	case 1:
		return found[0], nil
	}
	names := make([]string, len(found))
	for n, i := range found {
		names[n] = i.Name
	}
	return Interface{}, fmt.Errorf("%d interfaces match %s (%s)", len(found), what(), kube.Some(names))
}

// Serves reports whether a service interface belongs to a pod, which is taken to be on its node.
func (i Interface) Serves(pod *corev1.Pod) bool {
	id, labelled := pod.Labels[svcv1.ServiceLabel]
	return i.InterfaceType == svcv1.InterfaceTypeService && i.Service != nil &&
		labelled && id == i.Service.ServiceID && pod.Namespace == i.Namespace
}

// Pod returns the one pod behind a service interface, out of its node's pods. One
// that has finished does not count, and one that is stopping only while it has no successor.
// If any of the service's pods asks for the interface, those that do not are its helpers.
func (i Interface) Pod(pods []corev1.Pod) (*corev1.Pod, error) {
	var live []*corev1.Pod
	for n := range pods {
		if pod := &pods[n]; i.Serves(pod) && !kube.PodEnded(pod) {
			live = append(live, pod)
		}
	}
	live = prefer(live, i.askedBy)
	live = prefer(live, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
	switch len(live) {
	case 0:
		return nil, fmt.Errorf("service %s has no pod on the node", i.Service.ServiceID)
	case 1:
		return live[0], nil
	}
	names := make([]string, len(live))
	for n, pod := range live {
		names[n] = pod.Name
	}
	return nil, fmt.Errorf("service %s has %d pods on the node (%s)", i.Service.ServiceID, len(live), kube.Some(names))
}

// prefer keeps the better pods, or all if none is better.
func prefer(pods []*corev1.Pod, better func(*corev1.Pod) bool) []*corev1.Pod {
	if !slices.ContainsFunc(pods, better) {
		return pods
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !better(pod) })
}

func (i Interface) askedBy(pod *corev1.Pod) bool {
	type network struct {
		Interface string `json:"interface"`
	}
	var networks []network
	return json.Unmarshal([]byte(pod.Annotations[svcv1.NetworksAnnotation]), &networks) == nil &&
		slices.Contains(networks, network{i.Service.InterfaceName})
}

// PodPortID identifies the port of a pod's interface, as the CNI plugin marks it.
func PodPortID(namespace, pod, ifName string) string {
	return strings.Join([]string{namespace, pod, ifName}, "/")
}

// IsPodPortID tells the ID of a pod's port from that of an interface.
func IsPodPortID(id string) bool { return strings.Count(id, "/") == 2 }
