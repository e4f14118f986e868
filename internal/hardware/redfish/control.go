package redfish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// ResetType is a way to reset the Arm cores.
type ResetType string

// The reset types that a BlueField-3 accepts.
const (
	On               ResetType = "On"
	ForceOn          ResetType = "ForceOn"
	ForceOff         ResetType = "ForceOff"
	GracefulShutdown ResetType = "GracefulShutdown"
	GracefulRestart  ResetType = "GracefulRestart"
	ForceRestart     ResetType = "ForceRestart"
	PowerCycle       ResetType = "PowerCycle"
	Nmi              ResetType = "Nmi"
)

type resetBody struct{ ResetType ResetType }

// ResetArm resets the card's Arm cores.
func (c *Client) ResetArm(ctx context.Context, how ResetType) error {
	return c.do(ctx, jsonRequest(http.MethodPost, systemPath+"/Actions/ComputerSystem.Reset", resetBody{how}), nil)
}

// RestartBMC restarts the BMC, which starts newly uploaded firmware and forgets all tasks.
func (c *Client) RestartBMC(ctx context.Context) error {
	return c.do(ctx, jsonRequest(http.MethodPost, managerPath+"/Actions/Manager.Reset", resetBody{GracefulRestart}), nil)
}

// LastReset returns when the BMC last started, in its own words. Only compare
// it with an earlier value: the BMC's clock may be anything.
func (c *Client) LastReset(ctx context.Context) (string, error) {
	var manager struct{ LastResetTime string }
	err := c.get(ctx, managerPath, &manager)
	return manager.LastResetTime, err
}

// Clock returns the BMC's time, in its own words. See Elapsed.
func (c *Client) Clock(ctx context.Context) (string, error) {
	var manager struct{ DateTime string }
	err := c.get(ctx, managerPath, &manager)
	return manager.DateTime, err
}

// ArmState is what the Arm cores are doing.
type ArmState struct {
	// OSRunning is true once they have booted an operating system, and Halted once they have shut down.
	OSRunning, Halted bool
}

// Arm reads the state of the Arm cores.
func (c *Client) Arm(ctx context.Context) (ArmState, error) {
	var system struct {
		PowerState   string
		Status       struct{ State string }
		BootProgress struct{ LastState, OemLastState string }
	}
	err := c.get(ctx, systemPath, &system)
	return ArmState{
		OSRunning: system.BootProgress.LastState == "OSRunning" || system.BootProgress.OemLastState == "OsIsRunning",
		Halted:    system.PowerState == "Paused" || system.PowerState == "Off" || system.Status.State == "StandbyOffline",
	}, err
}

// OSRunning reports whether the Arm cores have booted an operating system.
func (c *Client) OSRunning(ctx context.Context) (bool, error) {
	state, err := c.Arm(ctx)
	return state.OSRunning, err
}

// Mode reads the card's mode.
func (c *Client) Mode(ctx context.Context) (Mode, error) {
	var inv Inventory
	for _, read := range []func(context.Context, *Inventory) error{c.readOEM, c.readBIOS} {
		if err := read(ctx, &inv); err != nil && !errors.Is(err, ErrNotFound) {
			return ModeUnknown, err
		}
	}
	return inv.Mode, nil
}

// SetMode sets the mode that the card has after its next power cycle.
func (c *Client) SetMode(ctx context.Context, mode Mode) error {
	return c.do(ctx, jsonRequest(http.MethodPost, systemPath+"/Oem/Nvidia/Actions/Mode.Set", struct{ Mode Mode }{mode}), nil)
}

// SecureBoot is the state of UEFI Secure Boot.
type SecureBoot struct {
	// Current is how the card booted, and Next what it is set to.
	Current, Next bool
}

// SecureBoot reads the state of Secure Boot.
func (c *Client) SecureBoot(ctx context.Context) (SecureBoot, error) {
	var boot struct {
		SecureBootCurrentBoot string
		SecureBootEnable      bool
	}
	err := c.get(ctx, systemPath+"/SecureBoot", &boot)
	return SecureBoot{Current: boot.SecureBootCurrentBoot == "Enabled", Next: boot.SecureBootEnable}, err
}

// SetSecureBoot switches Secure Boot. It takes effect after two restarts of the Arm cores.
func (c *Client) SetSecureBoot(ctx context.Context, on bool) error {
	return c.do(ctx, jsonRequest(http.MethodPatch, systemPath+"/SecureBoot", struct{ SecureBootEnable bool }{on}), nil)
}

// RouteRshimToBMC takes the rshim, through which an OS is installed, from the
// host and gives it to the BMC. It changes only what is not so already.
func (c *Client) RouteRshimToBMC(ctx context.Context) error {
	var host struct{ HostRshim string }
	if err := c.get(ctx, systemPath+"/Oem/Nvidia", &host); err != nil {
		return err
	}
	if host.HostRshim != "Disabled" {
		host.HostRshim = "Disabled"
		if err := c.do(ctx, jsonRequest(http.MethodPost, systemPath+"/Oem/Nvidia/Actions/HostRshim.Set", host), nil); err != nil {
			return fmt.Errorf("disabling the host's rshim: %w", err)
		}
	}

	var bmc struct {
		BmcRShim struct{ BmcRShimEnabled bool }
	}
	if err := c.get(ctx, managerPath+"/Oem/Nvidia", &bmc); err != nil || bmc.BmcRShim.BmcRShimEnabled {
		return err
	}
	bmc.BmcRShim.BmcRShimEnabled = true
	if err := c.do(ctx, jsonRequest(http.MethodPatch, managerPath+"/Oem/Nvidia", bmc), nil); err != nil {
		return fmt.Errorf("enabling the BMC's rshim: %w", err)
	}
	return nil
}
