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
	// strict is the policy's affinity, and lasting the part that needs no discovered label.
	strict, lasting nodeaffinity.RequiredNodeAffinity
	// frozen keeps every node where it is.
	frozen bool
}

// NewPlacement returns the placement of a policy's driver.
func NewPlacement(s *nicv1.NicClusterPolicySpec) Placement {
	required := func(nodes *corev1.NodeAffinity) nodeaffinity.RequiredNodeAffinity {
		return nodeaffinity.NewRequiredNodeAffinity(nil, &corev1.Affinity{NodeAffinity: nodes})
	}
	return Placement{Tolerations(s), required(s.NodeAffinity), required(withoutDiscovered(s.NodeAffinity)), len(checkPlacement(s)) > 0}
}

// Of returns a node's platform, and whether the node gets a driver.
func (p Placement) Of(node *corev1.Node) (Platform, bool) {
	recorded, member := recordedPlatform(node)
	switch nic := node.Labels[nicv1.NICLabel]; {
	case p.frozen:
		return recorded, member
	case nic != "" && nic != "true":
		return Platform{}, false
	case len(MissingLabels(node)) > 0:
		matches, _ := p.lasting.Match(node) // An affinity with errors freezes the placement.
		return recorded, member && matches
	}
	matches, _ := p.strict.Match(node)
	platform := Platform{node.Labels[nicv1.OSLabel], node.Labels[nicv1.OSVersionLabel], node.Labels[nicv1.KernelLabel], node.Labels[corev1.LabelArchStable]}
	return platform, matches && (member || p.tolerates(node))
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

// withoutDiscovered returns an affinity without what it requires of discovered labels.
func withoutDiscovered(affinity *corev1.NodeAffinity) *corev1.NodeAffinity {
	affinity = affinity.DeepCopy()
	if affinity == nil || affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return affinity
	}
	terms := affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	for i := range terms {
		term, before := &terms[i], len(terms[i].MatchExpressions)
		term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return strings.Contains(r.Key, nicv1.FeaturePrefix)
		})
		if before > 0 && len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			// Any node may meet this term, and one term is enough.
			affinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
			break
		}
	}
	return affinity
}
