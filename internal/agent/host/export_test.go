package host

import (
	"context"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// Offline is an agent without an API server, whose passes a test makes.
type Offline struct{ a *agent }

// NewOffline starts an agent that finds a status stored, and relays to an API server's address.
func NewOffline(machine Machine, stored provisioningv1.HostAgentStatus, apiServer string) (Offline, error) {
	a, err := newAgent(machine, Options{})
	if err == nil {
		a.status, a.api = stored.DeepCopy(), &apiClient{address: apiServer}
	}
	return Offline{a}, err
}

// Pass is one pass, with a request for a reboot or nil.
func (o Offline) Pass(ctx context.Context, orders config.Orders, request *provisioningv1.HostRebootRequest) provisioningv1.HostAgentStatus {
	o.a.orders = orders
	request = o.a.rebootRequest(&provisioningv1.DPUNode{Status: provisioningv1.DPUNodeStatus{RebootRequest: request}})
	o.a.status.DiscoveryProblem = sentence(o.a.tend(ctx, request != nil))
	if o.a.acceptReboot(request) {
		o.a.reboot(ctx, request)
	}
	return *o.a.status.DeepCopy()
}

// Wait returns once all that the agent started has ended.
func (o Offline) Wait() { o.a.workers.Wait() }
