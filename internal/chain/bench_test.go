//go:build root && linux

package chain_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/bridge"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

// BenchmarkProgramming50SwitchesOf10Ports times a whole pass of the agent over a bridge that has its ports and no
// flows: reading the switch, resolving, compiling and the bundle. In turn with that it times ovs-ofctl alone, given
// the same flows in a file. It reports the median of each, and their ratio, which should stay below 2.
func BenchmarkProgramming50SwitchesOf10Ports(b *testing.B) {
	d := newDPU(b)
	chain := svcv1.ServiceChain{ObjectMeta: metav1.ObjectMeta{Namespace: "bench", Name: "chain"}}
	var (
		interfaces ports.Interfaces
		links      strings.Builder
	)
	for s := range 50 {
		var names []string
		for p := range 10 {
			name := fmt.Sprintf("s%dp%d", s, p)
			if names = append(names, name); p%2 == 1 {
				fmt.Fprintf(&links, "link add name %s up type veth peer name %s\nlink set dev %[2]s up\n", names[p-1], name)
			}
			interfaces = append(interfaces, ports.Interface{Namespace: "bench", Name: name, Labels: set{"port": name}, InterfaceDefinition: physical(name)})
		}
		chain.Spec.Switches = append(chain.Spec.Switches, switchOf(names...))
	}
	d.IP("%s", links.String())
	target, objects := bridge.Bridge{OVS: d.ovs}, bridge.Objects{Interfaces: interfaces, Chains: []svcv1.ServiceChain{chain}}
	require.Zero(b, target.Sync(b.Context(), objects).Chain(client.ObjectKeyFromObject(&chain)))

	var same ovs.Bundle
	for _, flow := range d.ourFlows(b) {
		same.Add = append(same.Add, flow.Flow)
	}
	file := filepath.Join(b.TempDir(), "flows")
	require.NoError(b, os.WriteFile(file, same.Text(), 0o600))

	timed := func(f func()) time.Duration {
		require.NoError(b, target.Withdraw(b.Context()))
		d.settle()
		start := time.Now()
		f()
		return time.Since(start)
	}
	var ours, theirs []time.Duration
	for b.Loop() {
		ours = append(ours, timed(func() {
			outcome := target.Sync(b.Context(), objects)
			require.NoError(b, outcome.Err)
			require.Equal(b, len(same.Add), outcome.Added)
		}))
		theirs = append(theirs, timed(func() {
			output(b, exec.Command("ovs-ofctl", "--protocols=OpenFlow14", "--no-names", "--bundle", "add-flows", "unix:"+d.dir+"/br-sfc.mgmt", file))
		}))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)/2])
	}
	b.ReportMetric(median(ours), "ns/op")
	b.ReportMetric(median(theirs), "ofctl-ns/op")
	b.ReportMetric(median(ours)/median(theirs), "ratio")
	b.ReportMetric(float64(len(same.Add)), "flows")
}
