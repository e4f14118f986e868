package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func TestWhichLabelChangesNeedAStop(t *testing.T) {
	type labels = map[string]string
	const owned = svcv1.OwnedByDPUDeploymentLabel
	for name, tc := range map[string]struct {
		has, wants labels
		stop       bool
	}{
		"none":                    {labels{}, nil, false},
		"a further label":         {nil, labels{"a": "1"}, true},
		"a new revision":          {labels{owned: "d", "a": "1"}, labels{owned: "d", "a": "2"}, true},
		"a service that moves":    {labels{owned: "d", "a": "1"}, labels{owned: "d", "b": "1"}, true},
		"a further service":       {labels{owned: "d"}, labels{owned: "d", "a": "1"}, false},
		"a service that has gone": {labels{owned: "d", "a": "1"}, labels{owned: "d"}, false},
	} {
		dpu := &provisioningv1.DPU{}
		dpu.Status.Phase, dpu.Status.Progress = provisioningv1.DPUReady, &provisioningv1.DPUProgress{NodeLabels: tc.has}
		dpu.Spec.Cluster.NodeLabels = tc.wants
		assert.False(t, LabelsPending(dpu), "%s, without applyOnLabelChange", name)
		dpu.Spec.NodeEffect.ApplyOnLabelChange = new(true)
		assert.Equal(t, tc.stop, LabelsPending(dpu), name)
	}
}
