package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/pitcrew/pitcrew/internal/agent/config"
	hostagent "github.com/pitcrew/pitcrew/internal/agent/host"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/hostsim"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file is host-trusted mode: each host has a simulated OS, on which its agent's pod runs the real agent.

// restartDelay is the kubelet's, between a container's end and its next start.
const restartDelay = 100 * time.Millisecond

var errNotTrusted = errors.New("this fault needs a lab in host-trusted mode")

// installOS gives a trusted host its simulated OS.
func (h *Host) installOS() {
	times := splitTime(h.lab.options.HardwareTime)
	h.OS = hostsim.New(hostsim.Config{
		TransferTime: times.transfer, ShutdownTime: times.armBoot / 10,
		Reboot: func(cold bool) {
			// Nothing runs past the command, so the agent cannot ask twice for one boot.
			h.OS.Shutdown()
			h.lab.tasks.run(func(ctx context.Context) { h.reboot(ctx, cold) })
		},
	})
}

// wire connects a card that is about to be made to its host's OS, if that is simulated.
func (h *Host) wire(index int, c *arm.Config) {
	if h.OS != nil {
		c.Tmfifo = func(ctx context.Context, port int) (net.Conn, error) { return h.OS.DialFromCard(ctx, index, port) }
		c.HostBridge = func() bool { return h.OS.Bridged(index) }
	}
}

// plug shows a card to its host's OS, if that is simulated.
func (h *Host) plug(card bmc.Config, firmware arm.Firmware, machine *arm.Machine) {
	if h.OS == nil {
		return
	}
	plugged := hostsim.Card{
		Serial: card.Serial, Generation: 3, Ports: 2, Cores: cmp.Or(card.Cores, 16), MemoryGiB: cmp.Or(card.MemoryGiB, 32),
		SecureBoot: card.SecureBoot, NICMode: card.NICMode, Arm: machine,
	}
	plugged.Generation = cmp.Or(map[redfish.Generation]int{redfish.BlueField2: 2, redfish.BlueField4: 4}[card.Generation], plugged.Generation)
	if firmware.SinglePort {
		plugged.Ports = 1
	}
	h.OS.Plug(plugged)
}

// KillAgent sends a trusted host's agent SIGKILL. The kubelet starts another.
func (h *Host) KillAgent() { h.OS.KillAll() }

// hostAgent is the behaviour of the agents' pods.
func (l *Lab) hostAgent() behaviour {
	return behaviour{
		matches: func(pod *corev1.Pod) bool {
			args := pod.Spec.Containers[0].Args
			return len(args) > 1 && args[0] == "agent" && args[1] == "host"
		},
		main: l.runHostAgent,
		stopped: func(pod *corev1.Pod) {
			if h := l.Host(pod.Spec.NodeName); h != nil {
				h.mu.Lock()
				defer h.mu.Unlock()
				if h.stoppedAgent = pod.UID; h.agent == pod.UID {
					h.stopAgent()
				}
			}
		},
	}
}

// runHostAgent runs the agent with the pod's account, in every boot, until the pod is deleted.
func (l *Lab) runHostAgent(ctx context.Context, pod *corev1.Pod) error {
	h, container := l.Host(pod.Spec.NodeName), pod.Spec.Containers[0]
	switch {
	case h == nil || h.OS == nil:
		return fmt.Errorf("%s is no trusted host", pod.Spec.NodeName)
	case !pod.Spec.HostNetwork || container.SecurityContext == nil || container.SecurityContext.Privileged == nil || !*container.SecurityContext.Privileged ||
		!slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == config.HostRoot && !m.ReadOnly }):
		return errors.New("the pod cannot reach its host's devices and network")
	case !slices.Equal(container.Args[2:], []string{"--node-name", h.Name, "--namespace", pod.Namespace}):
		return fmt.Errorf("the arguments %q are wrong, or not simulated", container.Args)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	h.mu.Lock()
	if h.agent, h.stopAgent = pod.UID, stop; h.stoppedAgent == pod.UID {
		stop()
	}
	h.mu.Unlock()

	identity, log := rest.AnonymousClientConfig(l.Config()), l.log.WithName("host-agent").WithValues("host", h.Name)
	persist(ctx, log, func() error {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(365 * 24 * 60 * 60))}}
		reply, err := l.core.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
		if err == nil {
			identity.BearerToken = reply.Status.Token
		}
		return err
	})
	if intercept := l.options.InterceptHostAgent; intercept != nil {
		identity.Wrap(func(next http.RoundTripper) http.RoundTripper { return intercept(h, next) })
	}
	for ctx.Err() == nil {
		process, err := h.OS.Start(ctx)
		if err != nil {
			break
		}
		if err := hostagent.Run(process.Context(), process, identity, hostagent.Options{Node: h.Name, Namespace: pod.Namespace, Log: log}); err != nil {
			log.Error(err, "The agent has ended")
		}
		process.Kill()
		kube.Sleep(ctx, restartDelay, nil)
	}
	return errors.New("the pod was stopped")
}

// trustedFaults are those that only host-trusted mode has.
func trustedFaults() []FaultInfo {
	on := func(inject func(*Host)) func(*Lab, string) error {
		return func(l *Lab, target string) error {
			if !l.options.HostTrusted {
				return errNotTrusted
			}
			return onHosts(inject)(l, target)
		}
	}
	faults := []FaultInfo{{"kill-host-agent", anyHost, "a trusted host's agent gets SIGKILL, and the lab starts another", on((*Host).KillAgent)}}
	for _, f := range hostsim.Faults {
		faults = append(faults, FaultInfo{string(f.Fault), anyHost, f.Help, on(func(h *Host) { h.OS.Inject(f.Fault) })})
	}
	return faults
}
