package redfish

import (
	"context"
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

// OSRunning reports whether the Arm cores have booted an operating system.
func (c *Client) OSRunning(ctx context.Context) (bool, error) {
	var system struct {
		BootProgress struct{ LastState, OemLastState string }
	}
	err := c.get(ctx, systemPath, &system)
	return system.BootProgress.LastState == "OSRunning" || system.BootProgress.OemLastState == "OsIsRunning", err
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
