package upgrade

import (
	"math"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

const defaultTimeoutSeconds = 300

// gpuUsers are the pods that keep the driver from unloading. The device plugin offers GPUs whole or partitioned.
var gpuUsers = func() *maintenancev1.DeviceUsers {
	users := &maintenancev1.DeviceUsers{
		Resources: []corev1.ResourceName{"amd.com/gpu", "amd.com/gpu_vf", "amd.com/gpu_pf"},
		HostPaths: []string{"/dev/dri", "/dev/kfd"}, Label: gpuv1.DriverUserLabel,
	}
	for _, compute := range []string{"spx", "cpx", "dpx", "qpx", "tpx"} {
		for _, memory := range []string{"nps1", "nps2", "nps4"} {
			users.Resources = append(users.Resources, corev1.ResourceName("amd.com/"+compute+"_"+memory))
		}
	}
	return users
}()

// ChangeName is the name of a DeviceConfig's change on each of its hosts.
func ChangeName(config *gpuv1.DeviceConfig) string {
	return "gpu-driver/" + config.Namespace + "/" + config.Name
}

// Same reports whether two changes, either of which may be nil, are equal.
func Same(a, b *maintenancev1.Change) bool { return a == b || reflect.DeepEqual(a, b) }

func requestor(config *gpuv1.DeviceConfig) maintenancev1.Requestor {
	return maintenancev1.Requestor{Kind: gpuv1.Kind, Namespace: config.Namespace, Name: config.Name}
}

// newChange returns what the upgrade policy asks of every host.
func (r *Rollout) newChange() *maintenancev1.Change {
	policy := r.Config.Spec.Driver.UpgradePolicy
	change := &maintenancev1.Change{
		Name: ChangeName(r.Config), Requestor: requestor(r.Config), Stage: maintenancev1.StageGPU,
		Effects: maintenancev1.Effects{
			Drain:       drain(policy),
			DeviceUsers: gpuUsers,
			Taint:       &corev1.Taint{Key: gpuv1.UpgradeTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule},
			Labels:      map[string]string{gpuv1.UpgradingLabel: "true"},
		},
	}
	if ptr.Deref(policy.RebootRequired, true) {
		change.Reboot, change.RebootPod = maintenancev1.RebootSystem, &r.RebootPod
	}
	return change
}

// drain removes the pods that use a GPU. With neither policy they are evicted, which respects their budgets.
func drain(policy *gpuv1.DriverUpgradePolicySpec) *maintenancev1.Drain {
	removal, deletes := ptr.Deref(policy.NodeDrainPolicy, gpuv1.PodRemovalSpec{}), false
	if policy.NodeDrainPolicy == nil && policy.PodDeletionPolicy != nil {
		removal, deletes = *policy.PodDeletionPolicy, true
	}
	spec := &maintenancev1.Drain{
		Only: gpuUsers, Delete: deletes, Force: ptr.Deref(removal.Force, false), DeleteEmptyDir: true,
		TimeoutSeconds: bounded(ptr.Deref(removal.TimeoutSeconds, defaultTimeoutSeconds)),
	}
	if grace := ptr.Deref(removal.GracePeriodSeconds, -1); grace >= 0 {
		spec.GracePeriodSeconds = new(int64(grace))
	}
	return spec
}

// limits returns the policy's pools. A failed host keeps its place in both, but counts only
// against maxUnavailableNodes: that is the number of failures at which the rollout stops.
func limits(config *gpuv1.DeviceConfig, nodes, failed int) []maintenancev1.Limit {
	policy := config.Spec.Driver.UpgradePolicy
	limit := func(field string, size int) maintenancev1.Limit {
		name := requestor(config).String() + " spec.driver.upgradePolicy." + field
		return maintenancev1.Limit{Pool: maintenancev1.Pool{Name: name, Max: max(1, bounded(size))}}
	}
	// A value that cannot be read has been refused by now.
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(policy.MaxUnavailableNodes, intstr.FromString("25%")), nodes, true)
	pools := []maintenancev1.Limit{limit("maxUnavailableNodes", unavailable)}
	parallel := ptr.Deref(policy.MaxParallelUpgrades, 1)
	if parallel == 0 {
		// The pool is still there, so that a bound that is set later counts the stops under way.
		parallel = math.MaxInt32
	}
	return append(pools, limit("maxParallelUpgrades", int(bounded(parallel))+failed))
}

func bounded(n int) int32 { return int32(max(0, min(n, math.MaxInt32))) }
