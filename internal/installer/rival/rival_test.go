package rival

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/pitcrew/pitcrew/config"
)

func deployment(name, image string, replicas int32) appsv1.Deployment {
	var d appsv1.Deployment
	d.Namespace, d.Name, d.Spec.Replicas = "vendor", name, &replicas
	d.Spec.Template.Spec.Containers = []corev1.Container{{Image: "example.com/proxy:1"}, {Image: image}}
	return d
}

func TestOperatorsAreKnownByImageOrName(t *testing.T) {
	for _, test := range []struct {
		name, image string
		want        config.Families
	}{
		{"a", "nvcr.io/nvidia/doca/dpf-system:v25.10.0", config.Families{config.DPU}},
		{"dpuservice-controller-manager", "example.com/rebuilt", config.Families{config.DPU}},
		{"a", "mirror:5000/nvidia/cloud-native/network-operator@sha256:00", config.Families{config.NIC}},
		{"a", "docker.io/rocm/gpu-operator:v1.4.0", config.Families{config.GPU}},
		{"a", "example.com/rhoso/openstack-rhel9-operator:1@sha256:00", config.Families{config.DataPlane}},
		{"gpu-operator", "nvcr.io/nvidia/gpu-operator:v25.3.0", config.Families{}},
		{"a", "example.com/sriov-network-operator:1", config.Families{}},
		{"a", "example.com/network-operator-init-container:1", config.Families{}},
		{"amd-gpu-operator-kmm-controller", "docker.io/rocm/kernel-module-management-operator:1", config.Families{}},
	} {
		whole := deployment(test.name, test.image, 1)
		cached, err := Trim(&whole)
		require.NoError(t, err)
		for _, d := range []appsv1.Deployment{whole, *cached.(*appsv1.Deployment)} {
			assert.Equal(t, test.want, Contested(Among([]appsv1.Deployment{d}, config.AllFamilies(), nil)), test.image)
		}
	}
}

func TestAnOperatorIsARivalUntilItsLastPodIsGone(t *testing.T) {
	found := func(d appsv1.Deployment, families config.Families, ignored ...string) bool {
		return len(Among([]appsv1.Deployment{d}, families, ignored)) > 0
	}
	d, nic := deployment("operator", "network-operator", 0), config.Families{config.NIC}
	assert.False(t, found(d, nic))
	d.Status.TerminatingReplicas = new(int32(1))
	assert.True(t, found(d, nic))
	assert.False(t, found(d, nic, "vendor/operator"))
	assert.False(t, found(d, config.Families{config.GPU}))
}
