package nic

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

func TestTheOperatorsWorkloadsAreReplacedOnlyWhereOursCanBeMade(t *testing.T) {
	const plugin, ipam = "state-RDMA-device-plugin", "state-nv-ipam-cni"
	p := &pass{policy: &nicv1.NicClusterPolicy{}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
nvIpam: {repository: example.com, image: ipam, version: v1}
rdmaSharedDevicePlugin: {repository: example.com, image: plugin, version: v1, config: "{"}`), &p.policy.Spec))
	of := func(state string) []appsv1.DaemonSet {
		sets := make([]appsv1.DaemonSet, 1)
		sets[0].Labels = map[string]string{nicv1.StateLabel: state}
		return sets
	}
	assert.NotNil(t, p.successorOf(&of(ipam)[0]))
	assert.Nil(t, p.successorOf(&of("state-multus-cni")[0]))
	assert.Nil(t, p.successorOf(&of("state-nic-configuration-operator")[0]))
	require.NoError(t, p.checkReplaceable(of(ipam)))
	assert.ErrorContains(t, p.checkReplaceable(of(plugin)), "spec.rdmaSharedDevicePlugin")
}
