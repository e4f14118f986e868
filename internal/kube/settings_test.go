package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

const completeSpec = `
deploymentMode: zero-trust
overrides: {kubernetesAPIServerVIP: 10.0.0.1, kubernetesAPIServerPort: 6443}
`

func settings(t *testing.T, spec string) Settings {
	t.Helper()
	config := &operatorv1.DPFOperatorConfig{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &config.Spec))
	return SettingsOf(config)
}

func TestWithoutAConfigTheDefaultsStillApply(t *testing.T) {
	s := SettingsOf(nil)
	assert.Contains(t, s.Problem, "no DPFOperatorConfig")
	assert.EqualValues(t, 50, s.UnavailableNodes.Max)
	assert.EqualValues(t, 50, s.Installations.Max)
	assert.Equal(t, 30*time.Second, s.SiblingWait)
	assert.Equal(t, time.Hour, s.InstallTimeout)
	assert.Zero(t, s.RemovalTimeout)
	assert.Equal(t, 1500, s.MTU)
	assert.False(t, s.StaticClusters)
	assert.True(t, s.ReadyTaints)
}

func TestHostTrustedModeNeedsNoAddresses(t *testing.T) {
	s := settings(t, "deploymentMode: host-trusted")
	assert.Empty(t, s.Problem)
	assert.Empty(t, s.APIServer, "a name that only a host's agent can follow would get into issued kubeconfigs")
	assert.Regexp(t, `^pitcrew-images\..*:8080$`, s.Registry)
}

func TestEverySettingIsReadFromItsField(t *testing.T) {
	want := Settings{
		SiblingWait: time.Minute, InstallTimeout: 2 * time.Minute, RemovalTimeout: 3 * time.Minute,
		Registry: "manager:8080", APIServer: "https://[fd00::1]:6443", MTU: 1400, StaticClusters: true, PodCIDR: "10.8.0.0/16",
	}
	want.UnavailableNodes.Name, want.UnavailableNodes.Max = "DPFOperatorConfig spec.provisioningController.maxUnavailableDPUNodes", 2
	want.Installations.Name, want.Installations.Max = "DPFOperatorConfig spec.provisioningController.maxDPUParallelInstallations", 3
	assert.Equal(t, want, settings(t, `
deploymentMode: zero-trust
overrides: {kubernetesAPIServerVIP: "fd00::1", kubernetesAPIServerPort: 6443}
networking: {controlPlaneMTU: 1400}
staticClusterManager: {}
flannel: {podCIDR: 10.8.0.0/16}
dpuServiceController: {disableDPUReadyTaints: true}
provisioningController:
  maxUnavailableDPUNodes: 2
  maxDPUParallelInstallations: 3
  multiDPUOperationsSyncWaitTime: 1m
  osInstallTimeout: 2m
  nodeEffectRemovalTimeout: 3m
  registry: {loadBalancerAddress: "http://manager:8080"}
`))
	assert.False(t, settings(t, "staticClusterManager: {disable: true}").StaticClusters)
}

func TestAnIncompleteConfigNamesTheFieldToSet(t *testing.T) {
	for spec, want := range map[string]string{
		"provisioningController: {disable: true}":                                     "provisioningController.disable",
		"{deploymentMode: zero-trust, overrides: {kubernetesAPIServerVIP: 10.0.0.1}}": "kubernetesAPIServerPort",
		completeSpec: "loadBalancerAddress",
	} {
		assert.Contains(t, settings(t, spec).Problem, want)
	}
}

func TestTheRegistryAddressHasNoScheme(t *testing.T) {
	for fields, want := range map[string]string{
		`registry: {loadBalancerAddress: "http://lb:80/"}`:                           "lb:80",
		`registry: {loadBalancerAddress: "http://[fd00::2]:80"}`:                     "[fd00::2]:80",
		`registry: {loadBalancerAddress: "http://lb", address: "http://a", port: 1}`: "lb",
		`registry: {address: "http://old", port: 8080}`:                              "old:8080",
		`installInterface: {installViaRedfish: {bfbRegistryAddress: "older:8080"}}`:  "older:8080",
		`registry: {loadBalancerAddress: "https://lb:443"}`:                          "",
		`registry: {loadBalancerAddress: "http://lb/images"}`:                        "",
		`registry: {loadBalancerAddress: "http://lb:port"}`:                          "",
	} {
		s := settings(t, completeSpec+"provisioningController: {"+fields+"}")
		assert.Equal(t, want, s.Registry, fields)
		assert.Equal(t, want == "", s.Problem != "", fields)
	}
}
