package installer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
)

func TestAnotherProvisionersFinalizerIsNotOurs(t *testing.T) {
	kind := vpcv1.GroupVersion.WithKind("DPUVPC")
	assert.True(t, ours(kind, vpcv1.Finalizer))
	assert.False(t, ours(kind, "ovn.vpc.dpu.nvidia.com/dpuvpc"))
}
