package node

import (
	"fmt"
	"net/netip"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
)

// tunnel is the node's end of the tunnels. The zero value is none.
type tunnel struct {
	address netip.Prefix
	// network is valid if the other nodes are behind router.
	network netip.Prefix
	router  netip.Addr
}

func readTunnel(spec *vpcv1.ChassisAddress) (t tunnel, err error) {
	if spec == nil {
		return t, nil
	}
	if t.address, err = netip.ParsePrefix(spec.Address); err == nil && spec.Network != "" {
		if t.network, err = netip.ParsePrefix(spec.Network); err == nil {
			t.router, err = netip.ParseAddr(spec.Router)
		}
	}
	if err != nil {
		return tunnel{}, fmt.Errorf("spec.tunnel: %w", err)
	}
	return t, nil
}

func (t tunnel) text() string {
	if !t.address.IsValid() {
		return ""
	}
	return t.address.String()
}
