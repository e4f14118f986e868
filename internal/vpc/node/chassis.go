package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

// maxSteps is more than any change takes. The longest has a port's MTU put back, the port removed and added, and the MTU raised.
const maxSteps = 8

// configure makes the switch a chassis. What is missing for one part holds up no other.
func (a *agent) configure(ctx context.Context, chassis *vpcv1.OVNChassis, pods []corev1.Pod) outcome {
	end, err := readTunnel(chassis.Spec.Tunnel)
	if err != nil {
		return outcome{err: err}
	}
	p := &planner{Options: a.Options, chassis: chassis, pods: pods, tunnel: end}
	if slices.ContainsFunc(chassis.Spec.Ports, func(p vpcv1.ChassisPort) bool { return p.Service == nil }) {
		if p.representors, err = a.Sysfs.Scan(); err != nil {
			return outcome{err: err}
		}
	}
	var tlsErr error
	p.tls, tlsErr = a.fetchTLS(ctx, &chassis.Spec)
	plan, state, err := a.converge(ctx, p)
	if err != nil {
		return outcome{err: err}
	}
	if plan.refusal != nil {
		return outcome{known: true, ports: plan.ports, err: plan.refusal}
	}
	return outcome{known: true, ports: a.bringUp(ctx, state, plan.ports), err: errors.Join(
		tlsErr, a.pruneTLS(state.TLS), a.checkWayOut(ctx, state), end.establish(),
	)}
}

// clean undoes all that configure did.
func (a *agent) clean(ctx context.Context) outcome {
	_, _, err := a.converge(ctx, &planner{Options: a.Options})
	if err == nil {
		err = a.pruneTLS(nil)
	}
	return outcome{known: err == nil, err: err}
}

// converge takes steps until the switch needs none, and returns the last plan with the state that it was made for.
func (a *agent) converge(ctx context.Context, p *planner) (*plan, *ovs.State, error) {
	for range maxSteps {
		state, err := a.OVS.Read(ctx)
		if err != nil {
			return nil, nil, err
		}
		step := p.plan(state)
		if step.Empty() {
			return step, state, nil
		}
		// These come first, since the transaction takes away the record of them.
		if err := dropAddress(step.staleAddress); err != nil {
			return nil, nil, err
		}
		stale := ovs.Bundle{DeletePorts: step.unbound}
		if step.flush {
			stale.Delete = []ovs.Cookies{{}}
		}
		if err := a.OVS.Apply(ctx, vpcv1.IntegrationBridge, stale); err != nil {
			return nil, nil, err
		}
		for _, port := range step.down {
			// The device may have gone, and one that stays up is no reason to hold a deletion.
			_ = a.OVS.SetUp(ctx, port, false)
		}
		if err := a.OVS.Commit(ctx, &step.Transaction); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, errors.New("the switch keeps changing: something else may be managing it")
}

// bringUp brings up the ports' devices, and notes those that stay down.
func (a *agent) bringUp(ctx context.Context, state *ovs.State, statuses []vpcv1.ChassisPortStatus) []vpcv1.ChassisPortStatus {
	for i, status := range statuses {
		if port := state.Ports[status.Device]; port != nil && port.Down && port.Number > 0 {
			if err := a.OVS.SetUp(ctx, port, true); err != nil {
				statuses[i].Problem = fmt.Sprintf("%s cannot be brought up: %v", port.Name, err)
			}
		}
	}
	return statuses
}

// checkWayOut also finds out whether ovs-vswitchd runs.
func (a *agent) checkWayOut(ctx context.Context, state *ovs.State) error {
	flows, err := a.OVS.Flows(ctx, vpcv1.ExternalBridge, ovs.Cookies{})
	if err == nil && len(flows) == 0 && state.Bridges[vpcv1.ExternalBridge].Secure {
		return fmt.Errorf("bridge %s forwards nothing: create it without fail_mode secure", vpcv1.ExternalBridge)
	}
	return err
}
