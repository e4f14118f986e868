package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
	"github.com/pitcrew/pitcrew/internal/hardware/rshim"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// shutdownPoll is how often a card that was told to shut down is looked at.
	shutdownPoll = 200 * time.Millisecond
	// checkTimeout bounds a command that only shows whether a tool works.
	checkTimeout = 15 * time.Second
)

// checkTools finds out, before any host is drained for it, whether this one could reboot itself.
func (a *agent) checkTools(ctx context.Context) {
	status, since := a.status, time.Since(a.toolsChecked)
	if !a.toolsChecked.IsZero() && (status.ResetProblem == "" || since < troubleInterval) && (status.PowerCycleProblem == "" || since < idleInterval) {
		return
	}
	// A BMC that hangs must not keep the cards waiting for their network.
	quick := tools{a.machine, min(a.orders.Timeout, checkTimeout)}
	_, reset := mft.Open(ctx, quick)
	if reset != nil {
		reset = fmt.Errorf("a system-level reset needs NVIDIA's firmware tools (MFT) on the host: %w", reset)
	}
	power := quick.do(ctx, "ipmitool", "chassis", "power", "status")
	if ctx.Err() == nil {
		status.ResetProblem, status.PowerCycleProblem, a.toolsChecked = sentence(reset), sentence(power), time.Now()
	}
}

// rebootRequest returns the coordinator's request if it is for this boot. In any other it has been met.
func (a *agent) rebootRequest(node *provisioningv1.DPUNode) *provisioningv1.HostRebootRequest {
	if node == nil || node.Status.RebootRequest == nil || node.Status.RebootRequest.BootID != a.bootID {
		return nil
	}
	return node.Status.RebootRequest
}

// acceptReboot answers a request, and reports whether to act once the answer is stored. An
// agent that dies after its answer acts again, which is harmless: it is still the same boot.
func (a *agent) acceptReboot(request *provisioningv1.HostRebootRequest) bool {
	if request == nil || slices.ContainsFunc(a.cards, func(c *card) bool { return a.flashOf(c.key).busy() }) {
		return false
	}
	if a.status.Reboot == nil || a.status.Reboot.ID != request.ID {
		a.status.Reboot = &provisioningv1.HostRebootReport{ID: request.ID}
	}
	return a.status.Reboot.Failure == "" && a.rebooting != request.ID
}

func (a *agent) reboot(ctx context.Context, request *provisioningv1.HostRebootRequest) {
	a.Log.Info("Rebooting the host", "method", request.Method)
	a.rebooting = request.ID
	var err error
	switch request.Method {
	case provisioningv1.RebootMethodSystemReboot:
		err = a.tools().do(ctx, "systemctl", "reboot")
	case provisioningv1.RebootMethodSystemLevelReset:
		err = a.resetSystem(ctx)
	case provisioningv1.RebootMethodPowerCycle:
		err = a.cyclePower(ctx, cmp.Or(request.PowerCommand, "cycle"))
	default:
		err = fmt.Errorf("%q is no reboot of a host", request.Method)
	}
	if err != nil && ctx.Err() == nil {
		a.Log.Error(err, "The host was not rebooted")
		a.status.Reboot.Failure = sentence(err)
		a.woken.Raise()
	}
}

func (a *agent) resetSystem(ctx context.Context) error {
	if len(a.cards) == 0 {
		return errors.New("the host has no card")
	}
	firmware, err := a.shutDownCards(ctx)
	if err != nil {
		return err
	}
	return firmware.ResetHost(ctx, string(a.cards[0].Functions[0]))
}

// cyclePower does not insist on a clean shutdown of the cards: it is the way out for one that hangs.
func (a *agent) cyclePower(ctx context.Context, command string) error {
	// Cards that are shut down stay so until the host restarts, so first see that it can.
	if err := a.tools().do(ctx, "ipmitool", "chassis", "power", "status"); err != nil {
		return err
	}
	_, err := a.shutDownCards(ctx)
	if err = errors.Join(err, a.tools().do(ctx, "sync")); err != nil && ctx.Err() == nil {
		a.Log.Error(err, "Cutting the power all the same")
	}
	return a.tools().do(ctx, "ipmitool", "chassis", "power", command)
}

// shutDownCards returns once every card's OS has said that it is off.
func (a *agent) shutDownCards(ctx context.Context) (*mft.Tools, error) {
	firmware, err := mft.Open(ctx, a.tools())
	if err != nil {
		return nil, err
	}
	var running []*card
	for _, c := range a.cards {
		state, _ := c.log.State()
		switch {
		case state == rshim.Off || state == rshim.Failed || c.report.DPUMode == provisioningv1.NicMode || (state != rshim.Running && a.flashOf(c.key).current().Erased):
			continue // It runs no OS.
		case c.device == "":
			return nil, fmt.Errorf("nothing would show that its OS is off: %s", c.report.RshimProblem)
		}
		running = append(running, c)
	}
	var errs []error
	running = slices.DeleteFunc(running, func(c *card) bool {
		err := firmware.ShutDownArm(ctx, string(c.Functions[0]))
		// A card that never said that it is up, and does not take the command, has no OS to end.
		if state, _ := c.log.State(); state != rshim.Booting {
			errs = append(errs, err)
		}
		return err != nil
	})
	ctx, cancel := context.WithTimeout(ctx, a.orders.Timeout)
	defer cancel()
	for _, c := range running {
		for {
			log, _ := c.device.Status(a.machine) // One that cannot be read has no marker.
			if state, _ := log.State(); state == rshim.Off {
				break
			}
			if !kube.Sleep(ctx, shutdownPoll, nil) {
				return nil, fmt.Errorf("card %s did not log System Off within %s (dmsTimeout)", c.Serial, a.orders.Timeout)
			}
		}
	}
	return firmware, errors.Join(errs...)
}
