package dpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

// This file has the steps that concern the host.

// The reasons of conditions that are False while their step waits.
const (
	ReasonWaitingForHost     = "WaitingForHostBridge"
	ReasonWaitingForServices = "WaitingForServices"
)

func (a *agent) openCard(ctx context.Context) (card, *mft.Tools, error) {
	card, err := findCard(a.machine)
	if err != nil {
		return card, nil, err
	}
	tools, err := mft.Open(ctx, a.machine)
	return card, tools, err
}

// setHostPrivilege leaves a BlueField-4 alone, whose BMC has been told. A host is trusted only if the DPU says so.
func (a *agent) setHostPrivilege(ctx context.Context) (string, error) {
	card, tools, err := a.openCard(ctx)
	if err != nil || card.blueField4 {
		return "", err
	}
	for _, port := range card.ports {
		if err := tools.SetHostPrivilege(ctx, port, a.dpu.Status.DeploymentMode == provisioningv1.DeploymentModeHostTrusted); err != nil {
			return "", err
		}
	}
	return "", nil
}

func (a *agent) isRelayed() bool { return a.config.Relay != "" }

// awaitHostBridge waits for the network that the host gives its DPU after the first reboot.
func (a *agent) awaitHostBridge(ctx context.Context) (string, error) {
	for ctx.Err() == nil {
		out, err := a.machine.Run(ctx, "ip", "-oneline", "-4", "address", "show", "dev", config.HostBridge)
		if err != nil {
			return "", fmt.Errorf("ip address show: %w", err)
		}
		if strings.Contains(string(out), " inet ") {
			return "", nil
		}
		a.state.setCondition(ConditionHostBridgeUp, false, ReasonWaitingForHost, config.HostBridge+" has no address. The host has to bridge its first virtual function.", a.clock.Now())
		if err := a.report(ctx); err != nil {
			return "", err
		}
		a.pause(ctx, firstPause/2)
	}
	return "", ctx.Err()
}

// releaseHost lets the host boot once the DPU's services are up. The card holds it anew at each of its boots.
func (a *agent) releaseHost(ctx context.Context) (string, error) {
	status := &a.state.Status
	if !config.HoldsHost(&a.flavor.Spec) {
		status.HostOSInit = &provisioningv1.HostOSInitStatus{Skipped: &provisioningv1.HostOSInitSkipped{
			Reason: provisioningv1.ReasonReleaseNotRequired, Message: "The flavor does not hold the host's boot.",
		}}
		return "", nil
	}
	gate := &provisioningv1.HostOSInitReleaseAfter{DPUServiceCriticalPodsReady: &provisioningv1.HostOSInitGate{}}
	if init := a.flavor.Spec.HostOSInit; init != nil {
		gate = cmp.Or(init.ReleaseAfter, gate)
	}
	condition := provisioningv1.DPUOperationalCondDPUServiceCriticalPodsReady
	if gate.OperationalReady != nil {
		condition = provisioningv1.DPUOperationalCondOperationalReady
	}
	err := a.releaseIfHeld(ctx, func() error {
		status.HostOSInit = nil
		a.state.setCondition(ConditionHostOSInitHandled, false, ReasonWaitingForServices, "The host is held until the DPU's condition "+condition+" is True.", a.clock.Now())
		if err := a.report(ctx); err != nil {
			return err
		}
		// No service is coming for a DPU that is being deleted.
		dpu, err := a.awaitDPU(ctx, func() error { return a.refresh(ctx) }, func(dpu *provisioningv1.DPU) bool {
			return dpu.UID != a.config.UID || dpu.DeletionTimestamp != nil || meta.IsStatusConditionTrue(dpu.Status.OperationalConditions, condition)
		})
		if errors.Is(err, errDeleted) {
			return nil
		}
		if err == nil && dpu.UID != a.config.UID {
			return errReplaced
		}
		return err
	})
	if err == nil {
		status.HostOSInit = &provisioningv1.HostOSInitStatus{Succeeded: &provisioningv1.HostOSInitSucceeded{ReleaseAfter: gate}}
	}
	return "", err
}

// releaseIfHeld releases a host that is held, after wait if that is not nil.
func (a *agent) releaseIfHeld(ctx context.Context, wait func() error) error {
	card, tools, err := a.openCard(ctx)
	if err != nil {
		return err
	}
	held, err := tools.HostHeld(ctx, card.ports[0])
	if err == nil && held && wait != nil {
		err = wait()
	}
	if err != nil || !held {
		return err
	}
	if err := tools.ReleaseHost(ctx, card.ports[0]); err != nil {
		return err
	}
	if held, err = tools.HostHeld(ctx, card.ports[0]); held {
		return fmt.Errorf("the card at %s still holds the host after its release", card.ports[0])
	}
	return err
}

// abandonHost is for an agent whose DPU is gone: no service is coming, and nobody else can release the host.
func (a *agent) abandonHost(ctx context.Context) {
	if err := a.releaseIfHeld(ctx, nil); err != nil && ctx.Err() == nil {
		a.log.Error(err, "Cannot tell whether the host is held")
	}
}
