package inject

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// pool is an address pool of nv-ipam.
type pool struct {
	name, kind string
	labels     labels.Set
}

// surroundings are what a pod's networks depend on.
type surroundings struct {
	// interfaces are those that the node matches ports against, and all also has those of other controllers.
	interfaces, all ports.Interfaces
	// chains are those of the pod's node and namespace.
	chains []svcv1.ServiceChain
	// pools are in order of preference, and noPools says why none could be read.
	pools   []pool
	noPools string
}

func surround(node string, chains []svcv1.ServiceChain, single []svcv1.ServiceInterface, grouped []svcv1.NodeServiceInterfaces) surroundings {
	switched := slices.DeleteFunc(slices.Clone(grouped), func(g svcv1.NodeServiceInterfaces) bool { return !ports.Switched(g) })
	return surroundings{chains: chains, interfaces: ports.OfNode(node, single, switched), all: ports.OfNode(node, single, grouped)}
}

// decision is what to do with a pod. The zero value is nothing.
type decision struct {
	// networks and digest are the annotations that let a held pod start.
	networks, digest string
	// restart is set for a pod whose settings are no longer those of its chains.
	restart bool
	// waiting says what the pod needs and cannot be given.
	waiting string
}

// managed reports whether a pod is held by the placeholder, or was once.
func managed(pod *corev1.Pod) bool {
	_, released := pod.Annotations[svcv1.NetworkDigestAnnotation]
	return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil &&
		!kube.PodEnded(pod) &&
		(released || strings.Contains(pod.Annotations[svcv1.NetworksAnnotation], svcv1.PlaceholderNetworkName))
}

func decide(pod *corev1.Pod, s surroundings) decision {
	networks, err := parseNetworks(pod.Annotations[svcv1.NetworksAnnotation])
	if err != nil {
		return decision{waiting: fmt.Sprintf("annotation %s cannot be read: %v", svcv1.NetworksAnnotation, err)}
	}
	if slices.ContainsFunc(networks, network.placeholder) {
		return s.release(pod, slices.DeleteFunc(networks, network.placeholder))
	}
	return s.review(pod, networks)
}

// release lets a pod start once every one of its interfaces is provided for.
func (s surroundings) release(pod *corev1.Pod, networks []network) decision {
	var problems []string
	digests := labels.Set{}
	for i, n := range networks {
		args, err := s.arguments(pod, n)
		switch {
		case err != nil:
			problems = append(problems, fmt.Sprintf("interface %s: %v", n.Interface, err))
		case args != nil:
			networks[i], digests[n.Interface] = n.with(*args), args.digest()
		}
	}
	if len(problems) > 0 {
		return decision{waiting: kube.Some(problems)}
	}
	return decision{networks: formatNetworks(networks), digest: digests.String()}
}

// review restarts a pod only for settings that are known and different. A chain or a
// pool that is missing for a moment, as between two revisions, disturbs no pod.
func (s surroundings) review(pod *corev1.Pod, networks []network) decision {
	recorded := map[string]string{}
	for pair := range strings.SplitSeq(pod.Annotations[svcv1.NetworkDigestAnnotation], ",") {
		if name, digest, ok := strings.Cut(pair, "="); ok {
			recorded[name] = digest
		}
	}
	var changed []string
	for _, n := range networks {
		args, err := s.arguments(pod, n)
		if err != nil || args == nil {
			continue
		}
		// Only the digest shows an argument that was withdrawn, since the pod's own look the same.
		if digest, ok := recorded[n.Interface]; !n.has(*args) || ok && digest != args.digest() {
			changed = append(changed, n.Interface)
		}
	}
	switch {
	case len(changed) == 0:
		return decision{}
	case metav1.GetControllerOf(pod) == nil:
		return decision{waiting: "the settings of " + kube.Some(changed) + " have changed, and no controller would bring the pod back: create it again"}
	}
	return decision{restart: true}
}

// arguments returns what the chains give one of a pod's networks, or nil if it needs nothing from them.
func (s surroundings) arguments(pod *corev1.Pod, n network) (*arguments, error) {
	mine := func(i ports.Interface) bool {
		return !i.Leaving && i.Serves(pod) && i.Service.InterfaceName == n.Interface
	}
	own := slices.DeleteFunc(slices.Clone(s.interfaces), func(i ports.Interface) bool { return !mine(i) })
	var (
		places []string
		args   arguments
		ipam   *svcv1.IPAM
		// ambiguous is set if a port matches the interface and others too.
		ambiguous error
	)
	for c := range s.chains {
		chain := &s.chains[c]
		if chain.DeletionTimestamp != nil {
			continue
		}
		for w, sw := range chain.Spec.Switches {
			for _, port := range sw.Ports {
				if found, err := s.interfaces.Match(chain.Namespace, port.ServiceInterface.MatchLabels); err == nil && mine(found) {
					places = append(places, fmt.Sprintf("%s switches[%d]", chain.Name, w))
					args.MTU, ipam = ports.MTU(sw), port.ServiceInterface.IPAM
				} else if _, miss := own.Match(chain.Namespace, port.ServiceInterface.MatchLabels); err != nil && miss == nil {
					ambiguous = fmt.Errorf("%s switches[%d]: %w", chain.Name, w, err)
				}
			}
		}
	}
	known := slices.IndexFunc(s.all, mine)
	switch {
	case len(places) > 1:
		return nil, fmt.Errorf("it is named by more than one port (%s)", kube.Some(places))
	case len(places) == 1 && ipam == nil:
		return &args, nil
	case len(places) == 1:
		chosen, err := s.pool(ipam.MatchLabels, n.current())
		args.PoolNames, args.PoolType, args.AllocateDefaultGateway = []string{chosen.name}, chosen.kind, ipam.DefaultGateway
		return &args, err
	case ambiguous != nil:
		return nil, ambiguous
	case n.Interface == "" || n.args != nil || known >= 0 && s.all[known].VirtualNetworkName() != "":
		return nil, nil
	case known < 0:
		return nil, fmt.Errorf("node %s has no service interface for it", pod.Spec.NodeName)
	}
	return nil, fmt.Errorf("no chain on node %s has it in a switch", pod.Spec.NodeName)
}

// pool returns the first pool that matches. A pod keeps the one that it has for as long as that matches.
func (s surroundings) pool(matchLabels labels.Set, current arguments) (pool, error) {
	selector := labels.ValidatedSetSelector(matchLabels)
	matching := slices.DeleteFunc(slices.Clone(s.pools), func(p pool) bool { return !selector.Matches(p.labels) })
	if len(matching) == 0 {
		return pool{}, fmt.Errorf("no address pool has the labels %s%s", matchLabels, s.noPools)
	}
	kept := slices.IndexFunc(matching, func(p pool) bool {
		return p.kind == current.PoolType && slices.Equal(current.PoolNames, []string{p.name})
	})
	return matching[max(kept, 0)], nil
}

// wantsPools reports whether any port asks for an address.
func wantsPools(chains []svcv1.ServiceChain) bool {
	for c := range chains {
		for _, sw := range chains[c].Spec.Switches {
			if slices.ContainsFunc(sw.Ports, func(p svcv1.Port) bool { return p.ServiceInterface.IPAM != nil }) {
				return true
			}
		}
	}
	return false
}
