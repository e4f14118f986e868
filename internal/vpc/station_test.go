//go:build root && linux

package vpc_test

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/netnstest"
)

const (
	echoPort = 7007
	// A probe is a datagram with its number, and a byte that is set in the echo.
	probeSize = 9
	// ipHeaders are those of IPv4 and UDP.
	ipHeaders = 28
)

var probes atomic.Uint64

// station has one address, at which it records numbered probes and echoes them.
type station struct {
	*netnstest.Netns
	t       testing.TB
	name    string
	address netip.Addr
	conn    *net.UDPConn
	// arrived has the source of each probe, and echoed that of each echo, by number.
	arrived, echoed sync.Map
}

func newStation(t testing.TB, name string, in *netnstest.Netns) *station {
	in.IP("link set lo up")
	return &station{Netns: in, t: t, name: name}
}

func (s *station) link() (link *net.Interface) {
	require.NoError(s.t, s.Do(func() (err error) {
		link, err = net.InterfaceByName("eth0")
		return err
	}))
	return link
}

// countAnnouncements starts to record frames. Its result stops that, and returns how many gratuitous ARP requests there were.
func (s *station) countAnnouncements() func() int {
	var socket int
	require.NoError(s.t, s.Do(func() (err error) {
		all := binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL})
		socket, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, int(all))
		return err
	}))
	return func() (count int) {
		defer unix.Close(socket)
		for frame := make([]byte, 42); ; {
			if _, err := unix.Read(socket, frame); err != nil {
				return count
			}
			if binary.BigEndian.Uint16(frame[12:]) == unix.ETH_P_ARP && slices.Equal(frame[28:32], frame[38:42]) {
				count++
			}
		}
	}
}

// lease is what a DHCP client was given.
type lease struct {
	address   netip.Addr
	bits, mtu int
	router    string
}

// join runs BusyBox's DHCP client, and takes up its lease.
func (s *station) join() (l lease) {
	s.t.Helper()
	script := filepath.Join(s.t.TempDir(), "script")
	require.NoError(s.t, os.WriteFile(script, []byte("#!/bin/sh\n[ \"$1\" != bound ] || echo $ip $mask $router $mtu\n"), 0o700))
	out := labtest.Output(s.t, s.Command("busybox", "udhcpc", "-i", "eth0", "-f", "-q", "-n", "-T", "1", "-t", strconv.Itoa(int(patience.Seconds())), "-O", "mtu", "-s", script))
	var address string
	_, err := fmt.Sscan(out, &address, &l.bits, &l.router, &l.mtu)
	require.NoError(s.t, err, out)
	s.IP("link set eth0 mtu %d\naddress flush eth0\naddress add %s/%d dev eth0\nroute add default via %s", l.mtu, address, l.bits, l.router)
	l.address = s.listen(address).address
	return l
}

func (s *station) listen(address string) *station {
	s.t.Helper()
	if s.address = netip.MustParseAddr(address); s.conn != nil {
		require.NoError(s.t, s.conn.Close())
	}
	require.NoError(s.t, s.Do(func() (err error) {
		s.conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(s.address, echoPort)))
		return err
	}))
	conn := s.conn
	s.t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for data := make([]byte, uplinkMTU); ; {
			size, from, err := conn.ReadFromUDPAddrPort(data)
			if err != nil {
				return
			}
			if number := binary.BigEndian.Uint64(data); data[probeSize-1] != 0 {
				s.echoed.Store(number, from.Addr())
			} else {
				s.arrived.Store(number, from.Addr())
				data[probeSize-1] = 1
				_, _ = conn.WriteToUDPAddrPort(data[:size], from) // A loss like any other.
			}
		}
	}()
	return s
}

func newProbe(size int) (uint64, []byte) {
	number := probes.Add(1)
	return number, append(binary.BigEndian.AppendUint64(nil, number), make([]byte, max(size, probeSize)-8)...)
}

// sender sends a probe, and returns its number.
type sender func() uint64

func (s *station) to(target *station) sender { return s.sized(target, probeSize) }

func (s *station) sized(target *station, size int) sender {
	return func() uint64 {
		number, data := newProbe(size)
		_, _ = s.conn.WriteToUDPAddrPort(data, netip.AddrPortFrom(target.address, echoPort)) // A loss like any other.
		return number
	}
}

// as builds the frames itself, with any source.
func (s *station) as(mac net.HardwareAddr, source netip.Addr, target *station) sender {
	toMAC, index := target.link().HardwareAddr, s.link().Index
	return func() uint64 {
		number, data := newProbe(probeSize)
		ip := slices.Concat([]byte{0x45, 0, 0, ipHeaders + probeSize, 0, 0, 0, 0, 64, unix.IPPROTO_UDP, 0, 0}, source.AsSlice(), target.address.AsSlice())
		var sum uint32
		for word := range slices.Chunk(ip, 2) {
			sum += uint32(binary.BigEndian.Uint16(word))
		}
		binary.BigEndian.PutUint16(ip[10:], ^uint16(sum+sum>>16))
		udp := []byte{echoPort >> 8, echoPort & 0xff, echoPort >> 8, echoPort & 0xff, 0, 8 + probeSize, 0, 0}
		assert.NoError(s.t, s.Do(func() error {
			socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
			if err != nil {
				return err
			}
			defer unix.Close(socket)
			return unix.Sendto(socket, slices.Concat([]byte(toMAC), mac, []byte{8, 0}, ip, udp, data), 0, &unix.SockaddrLinklayer{Ifindex: index})
		}))
		return number
	}
}

// gets sends probes until one arrives, and each of the records has it. It returns the source that the station saw.
func (s *station) gets(send sender, records ...*sync.Map) (source netip.Addr) {
	s.t.Helper()
	var sent []uint64
	require.Eventually(s.t, func() bool {
		done := slices.ContainsFunc(sent, func(number uint64) bool {
			from, arrived := s.arrived.Load(number)
			source, _ = from.(netip.Addr)
			return arrived && !slices.ContainsFunc(records, func(record *sync.Map) bool {
				_, has := record.Load(number)
				return !has
			})
		})
		if !done {
			sent = append(sent, send())
		}
		return done
	}, patience, 20*time.Millisecond, "no probe gets to %s at %s, or no echo back", s.name, s.address)
	return source
}

// reaches requires a round trip, and returns the source that the target saw.
func (s *station) reaches(target *station) netip.Addr {
	s.t.Helper()
	return target.gets(s.to(target), &s.echoed)
}

// misses requires that probes get to none of the others. After each, a round trip from the station
// to the witness shows that the switches are done with it. There are several, as the first may be lost to ARP.
func (s *station) misses(send sender, witness *station, others ...*station) {
	s.t.Helper()
	var sent []uint64
	for range 3 {
		sent = append(sent, send())
		s.reaches(witness)
	}
	for _, other := range others {
		other.reaches(other) // It has then read all that came before.
		for _, number := range sent {
			_, arrived := other.arrived.Load(number)
			require.False(s.t, arrived, "a probe got to %s", other.name)
		}
	}
}
