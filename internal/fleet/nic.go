package fleet

import (
	"slices"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

// KindNICPolicy is the kind of a Blocker that is a NicClusterPolicy.
const KindNICPolicy = nicv1.PolicyKind

// NICObjects are the objects of the NIC stack.
type NICObjects struct {
	NICPolicies []*nicv1.NicClusterPolicy
}

// NICComponent is a part of the NIC stack that is wanted, or on its way out.
type NICComponent struct {
	// Name and State are those of the policy's appliedStates.
	Name    string `json:"name"`
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
}

var nicKinds = []kind{
	kindOf("nicclusterpolicies", func(o *Objects) *[]*nicv1.NicClusterPolicy { return &o.NICPolicies }),
}

func (s *summary) addNICs(o NICObjects) {
	// A policy of another name asks for nothing.
	i := slices.IndexFunc(o.NICPolicies, func(policy *nicv1.NicClusterPolicy) bool { return policy.Name == nicv1.PolicyName })
	if i < 0 {
		return
	}
	policy := o.NICPolicies[i]
	l := unready(policy, policy.Status.Conditions)
	for _, component := range policy.Status.AppliedStates {
		if component.State != nicv1.StateIgnore {
			s.NICs = append(s.NICs, NICComponent{Printable(component.Name), Printable(string(component.State)), Printable(component.Message)})
		}
		if l != nil && component.State == nicv1.StateError {
			l.failed = true
		}
	}
	s.block(KindNICPolicy, policy, "", l)
}
