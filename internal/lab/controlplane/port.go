package controlplane

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
)

// Port is a loopback TCP port set aside for a child process.
type Port struct {
	netip.AddrPort
	claim net.PacketConn
}

// ReservePort finds a free port that stays free, also while its user restarts.
// It lies below the range that the kernel gives to outgoing connections, and
// other labs pass it over because this one holds the UDP port of that number.
func ReservePort() (*Port, error) {
	const first, count, attempts = 20000, 10000, 200
	var err error
	for range attempts {
		addr := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(first+rand.IntN(count)))
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp4", addr.String()); err != nil {
			continue
		}
		if err = probe(addr); err != nil {
			claim.Close()
			continue
		}
		return &Port{AddrPort: addr, claim: claim}, nil
	}
	return nil, fmt.Errorf("finding a free port: %w", err)
}

// Release lets other labs have the port.
func (p *Port) Release() { p.claim.Close() }

func probe(addr netip.AddrPort) error {
	listener, err := net.Listen("tcp4", addr.String())
	if err != nil {
		return err
	}
	return listener.Close()
}
