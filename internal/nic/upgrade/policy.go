package upgrade

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
)

const limitName = nicv1.PolicyKind + " " + nicv1.PolicyName + " spec.ofedDriver.upgradePolicy.maxParallelUpgrades"

// Rollout is what a policy asks of the nodes. The zero value is that of no policy.
type Rollout struct {
	// Exists is true if there is a policy.
	Exists bool
	// Driver is nil unless the policy has one.
	Driver    *nicv1.OFEDDriverSpec
	Placement stack.Placement
	// Users are the pods that must be gone before a driver unloads.
	Users *maintenancev1.DeviceUsers
	// Targets has the pools for which it is known what their pods should be.
	Targets map[string]Target
}

// Target is how one pool's DaemonSet stands.
type Target struct {
	// Revision and Template are those of the pods that it makes.
	Revision, Template string
	// Observed is true once a deleted pod would be replaced by one of that revision.
	Observed bool
	// Preparing says what is being done before the DaemonSet gets the policy's driver.
	Preparing string
	// Blocked is true if it cannot be given that driver. No upgrade begins then.
	Blocked bool
}

// NewRollout returns a policy's Rollout, without targets.
func NewRollout(spec *nicv1.NicClusterPolicySpec) Rollout {
	return Rollout{
		Exists: true, Driver: spec.OFEDDriver, Placement: stack.NewPlacement(spec),
		Users: &maintenancev1.DeviceUsers{
			Resources: stack.Resources(spec), HostPaths: []string{"/dev/infiniband"},
			Label: nicv1.UsesDriverLabel, ExemptLabel: nicv1.SkipDrainLabel,
		},
	}
}

// effects returns how a host is cleared. The policy must have autoUpgrade.
func (r *Rollout) effects(node *corev1.Node) maintenancev1.Effects {
	policy := r.Driver.UpgradePolicy
	effects := maintenancev1.Effects{Cordon: true, DeviceUsers: r.usersOn(node)}
	if wait := policy.WaitForCompletion; wait != nil && strings.TrimSpace(wait.PodSelector) != "" {
		effects.WaitForCompletion = &maintenancev1.Completion{PodSelector: wait.PodSelector, TimeoutSeconds: wait.TimeoutSeconds}
	}
	if drain := policy.Drain; drain != nil && ptr.Deref(drain.Enable, true) {
		effects.Drain = &maintenancev1.Drain{
			PodSelector: strings.TrimPrefix(strings.TrimSpace(drain.PodSelector)+","+nicv1.SkipDrainLabel+"!=true", ","),
			Force:       drain.Force, DeleteEmptyDir: drain.DeleteEmptyDir, TimeoutSeconds: ptr.Deref(drain.TimeoutSeconds, 300),
		}
	}
	return effects
}

// usersOn adds the RDMA resources that the node offers, which covers a config that is not in the policy, or no longer.
func (r *Rollout) usersOn(node *corev1.Node) *maintenancev1.DeviceUsers {
	const most = 512 // What a change holds.
	users := r.Users.DeepCopy()
	for _, name := range slices.Sorted(maps.Keys(node.Status.Capacity)) {
		if strings.HasPrefix(string(name), "rdma/") && !slices.Contains(users.Resources, name) && len(users.Resources) < most {
			users.Resources = append(users.Resources, name)
		}
	}
	return users
}

// limits returns what bounds the hosts that stop at once. The policy must have autoUpgrade.
func (r *Rollout) limits(downAlready bool) []maintenancev1.Limit {
	atOnce := ptr.Deref(r.Driver.UpgradePolicy.MaxParallelUpgrades, 1)
	if atOnce == 0 {
		return nil
	}
	return []maintenancev1.Limit{{Pool: maintenancev1.Pool{Name: limitName, Max: atOnce}, Unavailable: downAlready}}
}

// cordonedByOthers reports whether a node is cordoned, and not by the coordinator.
func cordonedByOthers(node *corev1.Node) bool {
	return node.Spec.Unschedulable && node.Annotations[maintenancev1.UndoAnnotation] == ""
}
