package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

func TestTheNICPolicyConvergesOnlyAtItsGeneration(t *testing.T) {
	policy := &nicv1.NicClusterPolicy{ObjectMeta: metav1.ObjectMeta{Name: nicv1.PolicyName, Generation: 2}}
	summarize := func() Snapshot {
		return Summarize(Objects{NICObjects: NICObjects{[]*nicv1.NicClusterPolicy{{ObjectMeta: metav1.ObjectMeta{Name: "other"}}, policy}}})
	}
	policy.Status.Conditions = []metav1.Condition{{Type: nicv1.ConditionReady, Status: metav1.ConditionTrue, ObservedGeneration: 1}}
	assert.False(t, summarize().Converged)
	policy.Generation = 1
	assert.True(t, summarize().Converged)

	policy.Status.Conditions[0].Status, policy.Status.Conditions[0].Message = metav1.ConditionFalse, "no image"
	policy.Status.AppliedStates = []nicv1.AppliedState{{Name: "absent", State: nicv1.StateIgnore}, {Name: "driver", State: nicv1.StateError, Message: "no\nimage"}}
	assert.Equal(t, []NICComponent{{"driver", "error", "no image"}}, summarize().NICs)
	assert.Equal(t, []Blocker{{Kind: KindNICPolicy, Name: nicv1.PolicyName, Message: "no image", Failed: true}}, summarize().Blockers)
}
