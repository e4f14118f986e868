//go:build root && linux

package chain_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

// The switch seldom crashes on such a write, so Valgrind watches it.
func TestAPatchGetsANewPartnerWithoutAWriteToTheSwitchsFreedMemory(t *testing.T) {
	d := newDPU(t)
	d.vswitchd.stop(syscall.SIGKILL)
	report := filepath.Join(t.TempDir(), "report")
	d.startVswitchd("valgrind", "--quiet", "--undef-value-errors=no", "--log-file="+report)
	d.addBridge("br-a")
	d.addBridge("br-b")

	for _, step := range []struct{ nearBridge, farBridge, far string }{
		{ports.Bridge, "br-a", "x"},
		{ports.Bridge, "br-b", "x"},
		{ports.Bridge, "br-a", "x"},
		{ports.Bridge, "br-a", "y"},
		{ports.Bridge, "br-b", "x"},
		{"br-a", ports.Bridge, "x"},
	} {
		wanted := []*ovs.Port{
			{Name: "near", Bridge: step.nearBridge, Type: ovs.TypePatch, Peer: step.far},
			{Name: step.far, Bridge: step.farBridge, Type: ovs.TypePatch, Peer: "near"},
		}
		state, change := d.state(), &ovs.Transaction{}
		if near := state.Ports["near"]; near != nil && near.Peer != step.far {
			change.Remove(state.Ports[near.Peer])
		}
		for _, port := range wanted {
			change.Put(state.Ports[port.Name], port)
		}
		require.NoError(t, d.ovs.Commit(t.Context(), change), step)

		state = d.state()
		assert.Len(t, state.Ports, len(state.Bridges)+len(wanted), step)
		for _, want := range wanted {
			port := state.Ports[want.Name]
			require.NotNil(t, port, step)
			assert.Equal(t, []string{want.Bridge, want.Peer, ""}, []string{port.Bridge, port.Peer, port.Problem()}, step)
		}
	}
	d.vsctl("del-port near -- del-port x")
	found, err := os.ReadFile(report)
	require.NoError(t, err)
	assert.NotContains(t, string(found), "Invalid write")
}
