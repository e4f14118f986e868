//go:build root && linux

package chain_test

import (
	"context"
	"encoding/binary"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// etherType is the one that is set aside for experiments.
const etherType = 0x88b5

var (
	broadcast = net.HardwareAddr{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	frames    atomic.Uint64
)

// station sends and receives numbered Ethernet frames. Unlike IP, it never sends one twice or of its own accord.
type station struct {
	t      testing.TB
	mac    net.HardwareAddr
	socket int
	// arrived holds the VLAN, or zero, of each copy of a frame that has come in.
	arrived map[uint64][]int
}

// station cables one to a new device of the DPU's.
func (d *dpu) station(device string) *station {
	d.t.Helper()
	home := newNetns(d.t)
	d.cable(device, home, "eth0")
	return home.listen("eth0")
}

func (n *netns) listen(device string) *station {
	n.t.Helper()
	s := &station{t: n.t, arrived: map[uint64][]int{}}
	require.NoError(n.t, n.Do(func() error {
		link, err := net.InterfaceByName(device)
		if err != nil {
			return err
		}
		if s.socket, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0); err != nil {
			return err
		}
		s.mac = link.HardwareAddr
		all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
		return unix.Bind(s.socket, &unix.SockaddrLinklayer{Protocol: all, Ifindex: link.Index})
	}))
	n.t.Cleanup(func() { assert.NoError(n.t, unix.Close(s.socket)) })
	require.NoError(n.t, unix.SetsockoptInt(s.socket, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1))
	return s
}

// frame describes one to send. The zero value is a small untagged broadcast.
type frame struct {
	to, from   net.HardwareAddr
	vlan, size int
}

// send returns the frame's number.
func (s *station) send(f frame) uint64 {
	if f.to == nil {
		f.to = broadcast
	}
	if f.from == nil {
		f.from = s.mac
	}
	data := slices.Concat(f.to, f.from)
	if f.vlan != 0 {
		data = binary.BigEndian.AppendUint32(data, unix.ETH_P_8021Q<<16|uint32(f.vlan))
	}
	number := frames.Add(1)
	data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint16(data, etherType), number)
	// A link that is not up yet refuses the frame, which is a loss like any other.
	_, _ = unix.Write(s.socket, append(data, make([]byte, max(f.size, 46)-8)...))
	return number
}

// got returns the VLAN of each copy of a frame that has arrived so far.
func (s *station) got(number uint64) []int {
	data, control := make([]byte, 64), make([]byte, 64)
	for {
		size, controlSize, _, _, err := unix.Recvmsg(s.socket, data, control, unix.MSG_DONTWAIT)
		if err != nil {
			return s.arrived[number]
		}
		messages, _ := unix.ParseSocketControlMessage(control[:controlSize])
		if size >= 22 && binary.BigEndian.Uint16(data[12:]) == etherType && len(messages) == 1 {
			// The kernel takes the tag off, and reports it on the side.
			aux, id := (*unix.TpacketAuxdata)(unsafe.Pointer(&messages[0].Data[0])), binary.BigEndian.Uint64(data[14:])
			s.arrived[id] = append(s.arrived[id], int(aux.Vlan_tci&0xfff))
		}
	}
}

// reaches sends a frame until one arrives, and returns the VLANs of its copies.
func (s *station) reaches(to *station, f frame) (vlans []int) {
	s.t.Helper()
	var sent []uint64
	require.Eventually(s.t, func() bool {
		sent = append(sent, s.send(f))
		return slices.ContainsFunc(sent, func(number uint64) bool {
			vlans = to.got(number)
			return len(vlans) > 0
		})
	}, patience, 20*time.Millisecond, "the frame does not arrive")
	return vlans
}

// misses requires that a frame is not passed to the others. A later one that
// reaches the witness, by the same port, shows that the switch is done with it.
func (s *station) misses(f frame, witness *station, others ...*station) {
	s.t.Helper()
	number := s.send(f)
	s.reaches(witness, frame{to: witness.mac})
	for i, other := range others {
		assert.Empty(s.t, other.got(number), "the frame arrived at station %d", i)
	}
}

// stream sends a frame every millisecond until the returned function is called, which requires
// that each has arrived once and returns how many there were. It holds back while the switch is
// behind, so that a busy machine overflows no queue.
func (s *station) stream(to *station, f frame) (finish func() int) {
	const window = 32
	ctx, stop := context.WithCancel(s.t.Context())
	var sent []uint64
	done := make(chan struct{})
	s.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for tick := time.Tick(time.Millisecond); ctx.Err() == nil; <-tick {
			if len(sent) < window || len(to.got(sent[len(sent)-window])) > 0 {
				sent = append(sent, s.send(f))
			}
		}
	}()
	return func() int {
		s.t.Helper()
		stop()
		<-done
		eventually(s.t, func(t *assert.CollectT) {
			wrong := slices.DeleteFunc(slices.Clone(sent), func(number uint64) bool { return len(to.got(number)) == 1 })
			assert.Empty(t, wrong, "of %d frames, these were lost or doubled", len(sent))
		})
		require.Greater(s.t, len(sent), window, "the stream must have run")
		return len(sent)
	}
}
