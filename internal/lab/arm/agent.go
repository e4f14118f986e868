package arm

import (
	"context"
	"errors"
	"net"

	"github.com/pitcrew/pitcrew/internal/agent/dpu"
)

var errKilled = errors.New("killed")

// agentProcess is one run of the agent. Once killed, it can change nothing on the card and send nothing.
type agentProcess struct {
	machine *Machine
	killed  context.Context //nolint:containedctx // It is the process's life.
	kill    context.CancelFunc
}

// doom is a kill that comes after so many more acts.
type doom struct {
	acts int
	done chan struct{}
}

// KillAgent sends the agent SIGKILL, if one runs. Its unit decides whether another starts.
func (m *Machine) KillAgent() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.system != nil && m.system.agent != nil {
		m.system.agent.kill()
	}
}

// KillAgentAfter kills the agent, in this boot or a later one, right after its
// nth act from now: a command, or a write to a file or to the network. The
// channel is closed when it has.
func (m *Machine) KillAgentAfter(acts int) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := &doom{acts: acts, done: make(chan struct{})}
	m.dooms = append(m.dooms, d)
	return d.done
}

func (s *system) runAgent(ctx context.Context) error {
	p := &agentProcess{machine: s.machine}
	p.killed, p.kill = context.WithCancel(context.Background())
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.killed, cancel)()
	defer p.kill()
	if err := s.locked(func() error { s.agent = p; return nil }); err != nil {
		return err
	}
	config := s.machine.config
	err := dpu.Run(ctx, agentView{s, p}, dpu.Options{
		Log: config.Log.WithName("agent").WithValues("serial", config.Serial), Clock: config.AgentClock,
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := s.dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &agentConn{conn, p, context.AfterFunc(p.killed, func() { _ = conn.Close() })}, nil
		},
	})
	if p.killed.Err() != nil {
		return errKilled
	}
	return err
}

// act does something that outlasts the process, unless that is dead.
func (p *agentProcess) act(do func() error) error {
	if p == nil {
		return do()
	}
	if p.killed.Err() != nil {
		return errKilled
	}
	err := do()
	m := p.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.dooms) > 0 && p.killed.Err() == nil {
		next := m.dooms[0]
		if next.acts--; next.acts <= 0 {
			p.kill()
			close(next.done)
			m.dooms = m.dooms[1:]
		}
	}
	return err
}

// agentConn is a socket of the agent's, which closes when the agent ends.
type agentConn struct {
	net.Conn
	process *agentProcess
	forget  func() bool
}

func (c *agentConn) Write(data []byte) (n int, err error) {
	err = c.process.act(func() error {
		n, err = c.Conn.Write(data)
		return err
	})
	return n, err
}

func (c *agentConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
