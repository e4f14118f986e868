package discovery

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	sim "github.com/pitcrew/pitcrew/internal/lab/bmc"
)

func TestARangeHasBothEndsAndDecimalOctets(t *testing.T) {
	r, err := parseRange(provisioningv1.IPRange{StartIP: "127.0.010.255", EndIP: "127.0.11.0"})
	require.NoError(t, err)
	assert.Equal(t, []netip.AddrPort{netip.MustParseAddrPort("127.0.10.255:443"), netip.MustParseAddrPort("127.0.11.0:443")}, slices.Collect(r.all()))

	_, err = parseRange(provisioningv1.IPRange{StartIP: "127.1.0.0", EndIP: "127.1.255.255"})
	require.NoError(t, err)
}

func TestBadRangesAreRefusedWithTheCause(t *testing.T) {
	for cause, spec := range map[string]provisioningv1.IPRange{
		"comes after":      {StartIP: "127.0.0.2", EndIP: "127.0.0.1"},
		"more than 65536":  {StartIP: "127.1.0.0", EndIP: "127.2.0.0"},
		"not the address":  {StartIP: "00.0.0.0", EndIP: "0.0.0.1"},
		"not an IPv4 addr": {StartIP: "127.0.0.1", EndIP: "::1"},
	} {
		_, err := parseRange(spec)
		require.ErrorContains(t, err, cause)
	}
}

// The benchmarks run the BMCs in the manager's process, and time from the
// creation of the DPUDiscovery. Use -benchtime 1x.

func BenchmarkScanOf200Cards(b *testing.B) {
	const cards = 200
	for b.Loop() {
		b.StopTimer()
		r := warmRig(b)
		for card := range cards {
			r.plug(card, 1+card, sim.Config{})
		}
		watcher, err := client.NewWithWatch(r.config, client.Options{Scheme: kube.NewScheme()})
		require.NoError(b, err)
		events, err := watcher.Watch(b.Context(), &provisioningv1.DPUDeviceList{}, client.InNamespace(r.namespace))
		require.NoError(b, err)
		b.StartTimer()

		began, done := time.Now(), map[string]bool{}
		r.discover(254)
		for len(done) < cards {
			d, ok := (<-events.ResultChan()).Object.(*provisioningv1.DPUDevice)
			require.True(b, ok, "the watch ended")
			if !done[d.Name] && meta.IsStatusConditionTrue(d.Status.Conditions, provisioningv1.DPUDeviceCondReady) {
				if done[d.Name] = true; len(done) == 50 {
					b.ReportMetric(time.Since(began).Seconds(), "s/first-50-ready")
				}
			}
		}
		events.Stop()
	}
}

func BenchmarkScanOfASlash20With50HangingBMCs(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		r := warmRig(b)
		for card := range 50 {
			require.NoError(b, r.plug(card, 1+80*card, sim.Config{}).Inject(sim.Hang))
		}
		b.StartTimer()
		r.discover(4096)
		r.awaitScan(ReasonUnreadable, 0)
	}
}

// warmRig returns a rig whose manager has been through a scan, so that its start is not timed.
func warmRig(b *testing.B) *rig {
	r := readyRig(b, true)
	discovery := r.discover(1)
	r.awaitScan(ready, 0)
	require.NoError(b, r.client.Delete(b.Context(), discovery))
	return r
}
