package stack

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// Platform is what decides which driver image a node needs.
type Platform struct{ OS, Version, Kernel, Arch string }

// String returns the form that a Node's annotation has.
func (p Platform) String() string { return p.OS + "/" + p.Version + "/" + p.Kernel + "/" + p.Arch }

var plainSystem = regexp.MustCompile(`^[a-z0-9]+([-.][a-z0-9]+)*$`)

// Pool names the platform's nodes. With "-ds" it is the name of their DaemonSet.
func (p Platform) Pool() string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(p.Kernel)) // A hash takes anything.
	system, arch := p.OS+p.Version, ""
	if p.Arch != "amd64" {
		arch = "-" + p.Arch
	}
	if len(system+arch) > 40 || !plainSystem.MatchString(system+arch) {
		system, arch = kube.ShortHash([]byte(p.String())), ""
	}
	return "mofed-" + system + "-" + rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10)) + arch
}

// SourceTag is the tag of the image that compiles a version of the driver on the node.
func (p Platform) SourceTag(version string) string {
	return fmt.Sprintf("%s-%s%s-%s", version, p.OS, p.Version, p.Arch)
}

// PrecompiledTag is the tag of the image that has it compiled for this kernel.
func (p Platform) PrecompiledTag(version string) string { return p.SourceTag(version + "-" + p.Kernel) }

// MissingLabels returns the labels that a node lacks to join a pool.
func MissingLabels(node *corev1.Node) []string {
	var missing []string
	for _, label := range []string{nicv1.NICLabel, nicv1.OSLabel, nicv1.OSVersionLabel, nicv1.KernelLabel, corev1.LabelArchStable} {
		if node.Labels[label] == "" {
			missing = append(missing, label)
		}
	}
	return missing
}

// Placement says which nodes get a driver.
//
// A DaemonSet that selected on Node Feature Discovery's labels would unload the
// driver whenever they vanished. So the driver's select on a label of ours, and
// what the scheduler would have decided is decided here.
type Placement struct {
	tolerations []corev1.Toleration
	// required is the policy's affinity, or nil, and affinity identifies it.
	required *corev1.NodeSelector
	affinity string
	selector *nodeaffinity.LazyErrorNodeSelector
	// frozen keeps every node where it is.
	frozen bool
}

// NewPlacement returns the placement of a policy's driver.
func NewPlacement(s *nicv1.NicClusterPolicySpec) Placement {
	p := Placement{tolerations: Tolerations(s), frozen: len(checkPlacement(s)) > 0}
	if s.NodeAffinity != nil && s.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		p.required = s.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		p.affinity, p.selector = kube.JSONHash(p.required), nodeaffinity.NewLazyErrorNodeSelector(p.required)
	}
	return p
}

// Of returns a node's platform, and whether the node gets a driver. A label that
// has vanished takes no node out of its pool: only another value or an edit does.
func (p Placement) Of(node *corev1.Node) (Platform, bool) {
	recorded, member := recordedPlatform(node)
	switch nic := node.Labels[nicv1.NICLabel]; {
	case p.frozen:
		return recorded, member
	case nic != "" && nic != "true":
		return Platform{}, false
	case len(MissingLabels(node)) > 0:
		return recorded, member && p.mayMatch(node)
	}
	platform := Platform{node.Labels[nicv1.OSLabel], node.Labels[nicv1.OSVersionLabel], node.Labels[nicv1.KernelLabel], node.Labels[corev1.LabelArchStable]}
	if !member {
		return platform, p.matches(node) && p.tolerates(node)
	}
	// A package update changes the version while the node runs on, and the module still fits its kernel.
	if (Platform{platform.OS, recorded.Version, platform.Kernel, platform.Arch}) == recorded {
		platform = recorded
	}
	return platform, p.matches(node) || (node.Annotations[nicv1.AffinityAnnotation] == p.affinity && p.mayMatch(node))
}

// Affinity returns the AffinityAnnotation for a node that gets a driver.
func (p Placement) Affinity(node *corev1.Node) string {
	if !p.frozen && p.matches(node) {
		return p.affinity
	}
	return node.Annotations[nicv1.AffinityAnnotation]
}

func (p Placement) matches(node *corev1.Node) bool {
	if p.required == nil {
		return true
	}
	matches, _ := p.selector.Match(node) // An affinity with errors freezes the placement.
	return matches
}

// mayMatch reports whether a node meets all that the affinity asks of the labels that it has.
func (p Placement) mayMatch(node *corev1.Node) bool {
	return p.matches(node) || slices.ContainsFunc(p.required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		asked := len(term.MatchExpressions)
		term.MatchExpressions = slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(r corev1.NodeSelectorRequirement) bool {
			_, has := node.Labels[r.Key]
			return !has
		})
		rest, _ := scheduling.MatchNodeSelectorTerms(node, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
		return rest || (asked > 0 && len(term.MatchExpressions)+len(term.MatchFields) == 0)
	})
}

func (p Placement) tolerates(node *corev1.Node) bool {
	_, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, p.tolerations, func(taint *corev1.Taint) bool {
		// Kubernetes' own taints describe passing conditions, and a driver may be what ends one.
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(taint.Key, "node.kubernetes.io/")
	}, true)
	return !repelled
}

func recordedPlatform(node *corev1.Node) (Platform, bool) {
	parts := strings.Split(node.Annotations[nicv1.PlatformAnnotation], "/")
	if len(parts) != 4 {
		return Platform{}, false
	}
	platform := Platform{parts[0], parts[1], parts[2], parts[3]}
	return platform, platform.Pool() == node.Labels[nicv1.PoolLabel]
}
