package fleet

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
)

// KindDeviceConfig is the kind of Blocker for the GPU stack.
const KindDeviceConfig = gpuv1.Kind

// GPUObjects are the objects of the GPU stack.
type GPUObjects struct {
	DeviceConfigs []*gpuv1.DeviceConfig
}

var gpuKinds = []kind{
	kindOf("deviceconfigs", func(o *Objects) *[]*gpuv1.DeviceConfig { return &o.DeviceConfigs }),
}

func (s *summary) addGPUs(o GPUObjects) {
	for _, config := range sorted(o.DeviceConfigs) {
		conditions := config.Status.Conditions
		l := unready(config, conditions)
		rollout := meta.FindStatusCondition(conditions, gpuv1.ConditionRolledOut)
		switch {
		case l != nil:
			refusal := meta.FindStatusCondition(conditions, gpuv1.ConditionError)
			l.failed = refusal != nil && refusal.ObservedGeneration == config.Generation
		case rollout == nil:
			l = &lag{reason: ReasonNotSeen, message: notSeen}
		case rollout.Status != metav1.ConditionTrue:
			l = &lag{reason: rollout.Reason, message: cmp.Or(rollout.Message, rollout.Reason), since: rollout.LastTransitionTime.Time, failed: rollout.Reason == gpuv1.ReasonUpgradeFailed}
		}
		s.block(KindDeviceConfig, config, "", l)
	}
}
