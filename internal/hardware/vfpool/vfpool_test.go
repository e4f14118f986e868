package vfpool

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sysfs = fstest.MapFS{
	"bus/pci/devices/0000:2b:00.0/sriov_numvfs": {Data: []byte("46\n")},
	"bus/pci/devices/0000:2b:00.1/sriov_numvfs": {Data: []byte("0\n")},
	"bus/pci/devices/0000:8a:00.0/sriov_numvfs": {Data: []byte("8\n")},
}

func TestRangesEndAtTheLastFunctionAndJoinAcrossCards(t *testing.T) {
	config, err := Render(sysfs, []Range{
		{Prefix: "nvidia.com", Name: "mgmt", Function: "0000:2b:00.0", Start: 1, End: new(1)},
		{Prefix: "nvidia.com", Name: "pods", Function: "0000:2b:00.0", Start: 2, RDMA: true},
		{Prefix: "nvidia.com", Name: "pods", Function: "0000:8a:00.0", End: new(99)},
	})
	require.NoError(t, err)
	assert.JSONEq(t, `{"resourceList": [
		{"resourcePrefix": "nvidia.com", "resourceName": "mgmt", "selectors": [{"rootDevices": ["0000:2b:00.0#1-1"]}]},
		{"resourcePrefix": "nvidia.com", "resourceName": "pods", "selectors": [
			{"rootDevices": ["0000:2b:00.0#2-45"], "isRdma": true}, {"rootDevices": ["0000:8a:00.0#0-7"]}]}]}`, string(config))
}

func TestFunctionsThatAreNotThereAreNamed(t *testing.T) {
	_, err := Render(sysfs, []Range{{Prefix: "a", Name: "b", Function: "0000:2b:00.1"}})
	require.EqualError(t, err, "a/b starts at virtual function 0, and 0000:2b:00.1 has 0")
	_, err = Render(sysfs, []Range{{Prefix: "a", Name: "b", Function: "0000:2b:00.2"}})
	assert.ErrorContains(t, err, "a/b needs PCI function 0000:2b:00.2")
}
