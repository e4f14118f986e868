package lab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/child"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// crashDelay keeps a manager that ends by itself from restarting in a tight loop.
const crashDelay = time.Second

var errNoManager = errors.New("the lab runs no manager")

// manager is the shipped binary in a process of its own, restarted whenever it ends.
type manager struct {
	binary, log             string
	args                    []string
	images, webhook, health netip.AddrPort

	mu      sync.Mutex
	process *child.Process
	// killed is whether the lab itself ended process.
	killed bool
	// crash is why a manager last ended by itself.
	crash error
}

// prepareManager gives the manager its ports, its identity and its flags.
func (l *Lab) prepareManager(ctx context.Context) error {
	m := &manager{binary: l.options.ManagerBinary, log: l.Path(LogDir, "manager.log")}
	l.manager = m
	for _, addr := range []*netip.AddrPort{&m.images, &m.webhook, &m.health} {
		var err error
		if *addr, err = l.reservePort(); err != nil {
			return err
		}
	}

	const year = 365 * 24 * 60 * 60
	token, err := l.core.CoreV1().ServiceAccounts(Namespace).CreateToken(ctx, config.ServiceAccount,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(year))}}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("getting the manager's token: %w", err)
	}
	identity := l.Config()
	identity.BearerToken = token.Status.Token
	if l.options.InterceptManager != nil {
		if identity.Host, err = l.startProxy(); err != nil {
			return fmt.Errorf("starting the manager's proxy: %w", err)
		}
	}

	kubeconfig, data, agent := l.Path(StateDir, "manager.kubeconfig"), l.Path(StateDir, "manager"), l.Path(StateDir, "agent")
	m.args = slices.Concat([]string{
		"manager", "--kubeconfig", kubeconfig, "--namespace", Namespace, "--data-dir", data,
		"--image-address", m.images.String(),
		"--webhook-address", m.webhook.String(), "--webhook-url", "https://" + m.webhook.String(),
		"--health-address", m.health.String(), "--metrics-address", "0",
		"--agent-binary", agent, "--leader-identity", "lab", "--image", "lab.pitcrew.dev/pitcrew:lab",
	}, l.options.ManagerArgs)
	return errors.Join(
		controlplane.WriteKubeconfig(kubeconfig, identity, "lab", Namespace),
		os.Mkdir(data, 0o700),
		os.WriteFile(agent, arm.AgentStandIn(), 0o600),
	)
}

func (l *Lab) startManager(ctx context.Context) error {
	m := l.manager
	if m.binary == "" {
		return nil
	}
	process, err := m.launch()
	if err != nil {
		return err
	}
	l.tasks.run(func(ctx context.Context) {
		for m.outlive(ctx, process) {
			l.recorder.note(ManagerEnded)
			persist(ctx, l.log, func() error {
				next, err := m.launch()
				if err == nil {
					process = next
				}
				return err
			})
		}
	})
	return l.WaitForManager(ctx)
}

func (m *manager) launch() (*child.Process, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	process, err := child.Start("the manager", m.log, exec.Command(m.binary, m.args...))
	if err == nil {
		m.process, m.killed = process, false
	}
	return process, err
}

// outlive waits for the process to end, and reports whether to start another. It kills the process when ctx ends.
func (m *manager) outlive(ctx context.Context, process *child.Process) bool {
	select {
	case <-ctx.Done():
		process.Kill()
		return false
	case <-process.Done():
	}
	m.mu.Lock()
	killed := m.killed
	if !killed {
		m.crash = process.Failure()
	}
	m.mu.Unlock()
	if killed {
		return ctx.Err() == nil
	}
	return kube.Sleep(ctx, crashDelay, nil)
}

// KillManager sends the manager SIGKILL and returns once it is dead. The lab starts another at once.
func (l *Lab) KillManager() { _, _ = l.MeasureManager() }

// MeasureManager is KillManager, and also returns what the killed process had used.
func (l *Lab) MeasureManager() (child.Usage, error) {
	m := l.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.process == nil {
		return child.Usage{}, errNoManager
	}
	m.killed = true
	return m.process.KillAndMeasure()
}

// ManagerCrash returns why a manager last ended without the lab's doing, or nil if none has.
func (l *Lab) ManagerCrash() error {
	l.manager.mu.Lock()
	defer l.manager.mu.Unlock()
	return l.manager.crash
}

// WaitForManager returns once a manager is ready, or one ends by itself during the wait.
func (l *Lab) WaitForManager(ctx context.Context) error {
	if l.manager.binary == "" {
		return errNoManager
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	earlier := l.ManagerCrash()
	for !l.manager.ready(ctx) {
		if crash := l.ManagerCrash(); !errors.Is(crash, earlier) {
			return crash
		}
		if err := l.Err(); err != nil {
			return err
		}
		if !kube.Sleep(ctx, 50*time.Millisecond, nil) {
			return fmt.Errorf("waiting for the manager: %w; its log ends:\n%s", ctx.Err(), child.Tail(l.manager.log))
		}
	}
	return nil
}

func (m *manager) ready(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.health.String()+"/readyz", http.NoBody)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := (&http.Client{Timeout: 2 * time.Second}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Replica is a further manager, with the first one's rights and flags. Nothing starts it again.
type Replica struct {
	*child.Process
	// Identity is the name under which it would hold the lease.
	Identity string
}

// StartReplica starts one with ports and data of its own. BMCs and the API server
// keep calling the first manager, which needs --peer-ip in ManagerArgs to pass requests on.
func (l *Lab) StartReplica(name string) (*Replica, error) {
	if l.manager.binary == "" {
		return nil, errNoManager
	}
	images, err := l.reservePort()
	if err != nil {
		return nil, err
	}
	webhook, err := l.reservePort()
	if err != nil {
		return nil, err
	}
	process, err := child.Start("manager "+name, l.Path(LogDir, "manager-"+name+".log"), exec.Command(l.manager.binary, slices.Concat(l.manager.args, []string{
		"--leader-identity", name, "--data-dir", l.Path(StateDir, "manager-"+name), "--peer-ip", images.Addr().String(),
		"--image-address", images.String(), "--webhook-address", webhook.String(), "--health-address", "0", "--metrics-address", "0",
	})...))
	if err != nil {
		return nil, err
	}
	l.onStop(process.Kill)
	return &Replica{Process: process, Identity: name + "@" + images.String()}, nil
}
