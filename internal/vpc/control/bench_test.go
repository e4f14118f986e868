package control_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
)

// BenchmarkLostDatabase times the return of the rows of a thousand nodes, each with a port and a gateway.
func BenchmarkLostDatabase(b *testing.B) {
	const size = 1000
	r := newRig(b, nil)
	names := append([]string{}, nodes...)
	for len(names) < size {
		names = append(names, fmt.Sprint("more-", len(names)))
		require.NoError(b, r.dpus.Create(b.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: names[len(names)-1]}}))
	}
	var pools nvipam.IPPoolList
	require.NoError(b, r.dpus.List(b.Context(), &pools))
	for i, pool := range pools.Items {
		address := netip.AddrFrom4([4]byte{198, byte(18 + i), 0, 1})
		pool.Spec.Subnet, pool.Spec.Gateway = address.Prev().String()+"/16", address.String()
		require.NoError(b, r.dpus.Update(b.Context(), &pool))
		pool.Status.Allocations = nil
		for _, name := range names {
			address = address.Next()
			pool.Status.Allocations = append(pool.Status.Allocations, nvipam.Allocation{NodeName: name, StartIP: address.String(), EndIP: address.String()})
		}
		require.NoError(b, r.dpus.Status().Update(b.Context(), &pool))
	}
	programmed := func() bool { return len(r.north.Column(ovn.SwitchPort, "port_security")) == 2*size }

	began := time.Now()
	r.addTenant(r.addClass(""))
	for ; !programmed(); time.Sleep(time.Second) {
		require.Less(b, time.Since(began), 10*time.Minute)
		r.playNodes(b)
	}
	setup := time.Since(began)
	r.rest()
	for b.Loop() {
		r.north.Lose()
		r.north.Resume()
		require.Eventually(b, programmed, patience, time.Second/4)
	}
	b.ReportMetric(setup.Seconds(), "setup-s")
	b.ReportMetric(float64(len(r.made("/ovnchassis"))), "chassis-requests")
	b.ReportMetric(float64(len(r.north.Rows())), "rows")
	r.stop()
}
