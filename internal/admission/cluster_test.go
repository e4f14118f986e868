package admission

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestTwoClustersDoNotShareAFloatingAddress(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	namespace := labtest.Namespace(t, c)
	spec := func(kind, keepalived string) string {
		return "{type: " + kind + ", clusterEndpoint: {keepalived: {" + keepalived + "}}}"
	}
	creating := func(kind, keepalived string) func() error {
		return func() error {
			_, err := c.try(t.Context(), object(t, "DPUCluster", namespace, "second", spec(kind, keepalived)))
			return err
		}
	}
	c.add(t, object(t, "DPUCluster", namespace, "first", spec("kamaji", "vip: 192.0.2.1, interface: eth0, virtualRouterID: 1")))
	eventuallyRefused(t, "/first has this address", creating("kamaji", "vip: 192.0.2.1, interface: eth0, virtualRouterID: 2"))
	require.ErrorContains(t, creating("kamaji", "vip: 192.0.2.2, interface: eth0, virtualRouterID: 1")(), "has this ID on eth0")
	require.NoError(t, creating("kamaji", "vip: 192.0.2.2, interface: eth1, virtualRouterID: 1")())
	require.ErrorContains(t, creating("kamaji", "vip: cluster.example, interface: eth1, virtualRouterID: 1")(), "must be a unicast IP address")
	require.ErrorContains(t, creating("static", "vip: 192.0.2.2, interface: eth1, virtualRouterID: 1")(), "the address in its kubeconfig")
}
