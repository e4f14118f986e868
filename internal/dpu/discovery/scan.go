package discovery

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"go4.org/netipx"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

const (
	maxAddresses = 1 << 16

	// With the default workers, a /20 in which every connection attempt times out takes 24 s.
	defaultWorkers = 512
	maxWorkers     = 4096
	// probeTimeout is for an address that accepts a connection to name itself.
	probeTimeout = 10 * time.Second

	// No more than briskAddresses are begun within briskTime, unless they finish.
	// So BMCs that answer are dealt with in turn, and the first are Ready long
	// before the last, while those that are slow fill the rest of the workers.
	briskAddresses = 32
	briskTime      = 100 * time.Millisecond
)

// addressRange is a range of addresses on one port.
type addressRange struct {
	ips  netipx.IPRange
	port uint16
}

func parseRange(spec provisioningv1.IPRange) (addressRange, error) {
	first, err := bmc.ParseIP(spec.StartIP)
	if err != nil {
		return addressRange{}, fmt.Errorf("startIP: %w", err)
	}
	last, err := bmc.ParseIP(spec.EndIP)
	if err != nil {
		return addressRange{}, fmt.Errorf("endIP: %w", err)
	}
	r := addressRange{ips: netipx.IPRangeFrom(first, last), port: bmc.Port(spec.Port)}
	if first.IsUnspecified() {
		return addressRange{}, fmt.Errorf("startIP %s is not the address of a BMC", first)
	}
	if !r.ips.IsValid() {
		return addressRange{}, fmt.Errorf("startIP %s comes after endIP %s", first, last)
	}
	size := 0
	for range r.all() {
		if size++; size > maxAddresses {
			return addressRange{}, fmt.Errorf("the range %s has more than %d addresses", r.ips, maxAddresses)
		}
	}
	return r, nil
}

func (r addressRange) all() iter.Seq[netip.AddrPort] {
	return func(yield func(netip.AddrPort) bool) {
		for ip := r.ips.From(); r.ips.Contains(ip); ip = ip.Next() {
			if !yield(netip.AddrPortFrom(ip, r.port)) {
				return
			}
		}
	}
}

// scan is one pass over a DPUDiscovery's addresses.
type scan struct {
	*reconciler
	namespace   string
	addresses   addressRange
	workers     int
	createNodes bool
}

// outcome is what was found at an address: a card that has its DPUDevice, or a problem.
type outcome struct {
	problem error
	// lasting is true if trying again before the next scan is no use.
	lasting bool
}

type report struct {
	// retried is nil after a full scan.
	retried  []netip.AddrPort
	outcomes map[netip.AddrPort]outcome
}

// run visits the addresses in retry, or all if that is nil.
func (s *scan) run(ctx context.Context, retry []netip.AddrPort) report {
	addresses := s.addresses.all()
	if retry != nil {
		addresses = slices.Values(retry)
	}
	var mu sync.Mutex
	result := report{retried: retry, outcomes: map[netip.AddrPort]outcome{}}
	s.each(ctx, addresses, func(addr netip.AddrPort) {
		if o, found := s.visit(ctx, addr); found {
			mu.Lock()
			defer mu.Unlock()
			result.outcomes[addr] = o
		}
	})
	return result
}

// each calls visit for every address, with at most s.workers calls at once.
func (s *scan) each(ctx context.Context, addresses iter.Seq[netip.AddrPort], visit func(netip.AddrPort)) {
	var all sync.WaitGroup
	defer all.Wait()
	working, brisk := make(chan struct{}, s.workers), make(chan struct{}, briskAddresses)
	for addr := range addresses {
		working <- struct{}{}
		brisk <- struct{}{}
		// Visits that are slow only because they queue to write are no reason to begin more.
		if s.write(ctx, ctx.Err) != nil {
			return
		}
		all.Go(func() {
			slow := time.AfterFunc(briskTime, func() { <-brisk })
			visit(addr)
			if slow.Stop() {
				<-brisk
			}
			<-working
		})
	}
}

// visit returns false for an address with nothing, or something other than a BlueField.
func (s *scan) visit(ctx context.Context, addr netip.AddrPort) (outcome, bool) {
	probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
	product, err := s.access.Probe(probeCtx, addr)
	cancel()
	if isNothing(err) {
		return outcome{}, false
	}
	if err == nil {
		err = s.register(ctx, addr, product.UUID)
	}
	return outcome{problem: err, lasting: errors.Is(err, redfish.ErrUnsupported)}, true
}

func isNothing(err error) bool {
	if unreachable, ok := errors.AsType[*redfish.UnreachableError](err); ok && !unreachable.Connected {
		// Running out of sockets says nothing about the address.
		return !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) && !errors.Is(err, syscall.ENOBUFS)
	}
	if refusal, ok := errors.AsType[*net.OpError](err); ok && refusal.Op == "remote error" {
		return true // A TLS alert: it shares no version or cipher with us, as every BlueField does.
	}
	return errors.Is(err, redfish.ErrNotBlueField) || errors.As(err, new(tls.RecordHeaderError))
}
