package node

import (
	"testing"

	"github.com/stretchr/testify/assert"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

func TestAnotherAgentsChassisOfTheSameDatabaseIsLeftAlone(t *testing.T) {
	const remote = "tcp:192.0.2.1:6642"
	p := &planner{chassis: &vpcv1.OVNChassis{Spec: vpcv1.OVNChassisSpec{Southbound: remote}}}
	state := &ovs.State{IDs: map[string]string{remoteKey: remote}}
	assert.ErrorContains(t, p.refusal(state), "is a chassis of "+remote+" already")
	state.IDs[claimKey] = encode(ovs.Claim{})
	assert.NoError(t, p.refusal(state))
}
