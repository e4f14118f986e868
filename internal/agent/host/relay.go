package host

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file is a DPU's way to the API server and to the manager's image server: over rshim's
// network link, to two ports of the host. They lead nowhere else, and TLS passes through unopened.

const (
	// relayAddress is the host's on each link, and relayAddressHex the same as the kernel lists it.
	relayAddress    = "fe80::1"
	relayAddressHex = "fe800000000000000000000000000001"
	// maxConnections bounds what one card can make its host hold, on each port.
	maxConnections = 64
)

// relay serves one link.
type relay struct {
	// index is the interface's, which changes when the rshim daemon restarts.
	index    int
	registry string
	stop     func()
}

// keepRelays has a relay run for each card that rshim reaches.
func (a *agent) keepRelays(ctx context.Context) {
	wanted := map[string]bool{}
	for _, c := range a.cards {
		if c.device == "" {
			continue
		}
		wanted[c.device.Interface()] = true
		if err := a.keepRelay(ctx, c.device.Interface()); err != nil {
			c.report.RshimProblem = sentence(fmt.Errorf("card %s cannot reach the API server: %w", c.Serial, err))
		}
	}
	for name, r := range a.relays {
		if !wanted[name] {
			r.stop()
			delete(a.relays, name)
		}
	}
}

func (a *agent) keepRelay(ctx context.Context, name string) error {
	if err := a.raise(ctx, name, 0); err != nil {
		return err
	}
	if !a.hasRelayAddress(name) {
		// Nobody else is on the link, and an address that is still being probed cannot be listened on.
		if err := a.tools().do(ctx, "ip", "-6", "address", "replace", relayAddress+"/64", "dev", name, "nodad"); err != nil {
			return err
		}
	}
	l, err := a.link(name)
	if err != nil {
		return err
	}
	if r := a.relays[name]; r != nil {
		if r.index == l.index && r.registry == a.orders.Registry {
			return nil
		}
		r.stop()
		delete(a.relays, name)
	}

	ctx, cancel := context.WithCancel(ctx)
	var listeners []net.Listener
	stop := func() {
		cancel()
		for _, listener := range listeners {
			_ = listener.Close() // The end of ctx may have closed it.
		}
	}
	for port, target := range map[int]string{config.RelayAPIPort: a.api.address, config.RelayImagePort: a.orders.Registry} {
		// By number: the standard library remembers a name's index for a minute.
		listener, err := a.machine.Listen(ctx, net.JoinHostPort(relayAddress+"%"+strconv.Itoa(l.index), strconv.Itoa(port)))
		if err != nil {
			stop()
			return err
		}
		listeners = append(listeners, listener)
		a.workers.Go(func() { a.serve(ctx, listener, target) })
	}
	a.relays[name] = &relay{index: l.index, registry: a.orders.Registry, stop: stop}
	return nil
}

func (a *agent) hasRelayAddress(name string) bool {
	table, _ := a.machine.ReadFile("/proc/net/if_inet6") // Without IPv6 there is none, and adding the address says so.
	for line := range strings.Lines(string(table)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == relayAddressHex && words[len(words)-1] == name {
			return true
		}
	}
	return false
}

func (a *agent) serve(ctx context.Context, listener net.Listener, target string) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	room := make(chan struct{}, maxConnections)
	for ctx.Err() == nil {
		card, err := listener.Accept()
		if err != nil {
			kube.Sleep(ctx, busyInterval, nil)
			continue
		}
		select {
		case room <- struct{}{}:
			a.workers.Go(func() {
				defer func() { <-room }()
				a.forward(ctx, card, target)
			})
		default:
			_ = card.Close()
		}
	}
}

// forward copies both ways until either side has finished, which for TLS and for a download is the end.
func (a *agent) forward(ctx context.Context, card net.Conn, target string) {
	defer func() { _ = card.Close() }()
	server, err := a.machine.Dial(ctx, "tcp", target)
	if err != nil {
		a.Log.Error(err, "A DPU's connection cannot be passed on", "to", target)
		return
	}
	hangUp := func() { _, _ = card.Close(), server.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // Both ends notice a connection that breaks.
		hangUp()
	}
	a.workers.Go(func() { pump(server, card) })
	pump(card, server)
}
