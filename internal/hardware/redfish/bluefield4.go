package redfish

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
)

// This file has what only a BlueField-4 does.

func (c *Client) readBlueField4(ctx context.Context, inv *Inventory) error {
	versions, err := c.BundleVersions(ctx)
	if err != nil {
		return err
	}
	inv.Firmware = Firmware{BMC: versions.BMC, NIC: versions.NIC, UEFI: versions.SBIOS}
	for _, path := range []string{systemPath, chassisPath} {
		var resource struct{ AssetTag string }
		if err := c.get(ctx, path, &resource); err != nil {
			return err
		}
		if inv.PSID = clean(resource.AssetTag); inv.PSID != "" {
			break
		}
	}
	return nil
}

// BundleVersions reads the running version of each part of a firmware bundle.
func (c *Client) BundleVersions(ctx context.Context) (v pldm.Versions, err error) {
	for id, into := range map[string]*string{"BMC_0": &v.BMC, "ERoT_BMC_0": &v.ERoT, "CPU_0": &v.SBIOS, "NIC_0": &v.NIC} {
		if *into, err = c.version(ctx, "BlueField_FW_"+id); err != nil {
			return pldm.Versions{}, err
		}
	}
	return v, nil
}

// RestrictHost takes the host's right to configure the card away, unless that is done already.
func (c *Client) RestrictHost(ctx context.Context) error {
	const path, restricted = adapterPath + "/Oem/Nvidia/HostPrivilegeConfig/Settings", "Restricted"
	var settings struct{ PrivilegeMode string }
	// The settings are only known to be writable.
	if err := c.get(ctx, path, &settings); (err != nil && !Refused(err)) || settings.PrivilegeMode == restricted {
		return err
	}
	settings.PrivilegeMode = restricted
	if err := c.do(ctx, jsonRequest(http.MethodPatch, path, settings), nil); err != nil {
		return fmt.Errorf("restricting the host's privilege: %w", err)
	}
	return nil
}

// BackgroundCopyDone reports whether the root of trust has finished copying the last firmware. Until then it takes no other.
func (c *Client) BackgroundCopyDone(ctx context.Context) (bool, error) {
	var chassis struct {
		Oem struct {
			Nvidia struct{ BackgroundCopyStatus string }
		}
	}
	err := c.get(ctx, rootPath+"/Chassis/BlueField_ERoT_BMC_0", &chassis)
	return chassis.Oem.Nvidia.BackgroundCopyStatus == "Completed", err
}

// UploadBundle streams a PLDM package of the given size. Without force the BMC takes no older firmware than it has.
func (c *Client) UploadBundle(ctx context.Context, file io.Reader, size int64, force bool) (taskID string, err error) {
	if force {
		return c.upload(ctx, file, size, `{"ForceUpdate":true}`)
	}
	return c.upload(ctx, file, size, "{}")
}

// ActivateBundle has the uploaded bundle take effect at the next power cycle.
func (c *Client) ActivateBundle(ctx context.Context) error {
	body := struct{ Targets []reference }{[]reference{{updatePath + "/FirmwareInventory/Pending_Bundle"}}}
	return c.do(ctx, jsonRequest(http.MethodPost, updatePath+"/Actions/UpdateService.Activate", body), nil)
}

// The reset types of ResetChassis.
const (
	ArmReset    ResetType = "ArmReset"
	ArmShutdown ResetType = "ArmShutdown"
)

// ResetChassis resets or shuts down the Arm cores.
func (c *Client) ResetChassis(ctx context.Context, how ResetType) error {
	return c.do(ctx, jsonRequest(http.MethodPost, chassisPath+"/Actions/Oem/NvidiaChassis.Reset", resetBody{how}), nil)
}

// Medium is one of the two images that the BMC keeps, and can show the Arm cores as a USB drive.
type Medium struct{ id, target, file string }

// The media of an install.
var (
	Installer = Medium{"IMAGE", "BlueField_OS_Image_CPU_0", "file:///media/bf_arm_os/image/image.iso"}
	Seed      = Medium{"CONFIG", "BlueField_OS_Config_CPU_0", "file:///media/bf_arm_os/config/config.iso"}
)

// FetchMedium has the BMC fetch an ISO image over HTTP and keep it. The Arm cores are not disturbed. See InstallOS for imageURI.
func (c *Client) FetchMedium(ctx context.Context, medium Medium, imageURI string) (taskID string, err error) {
	return c.fetch(ctx, imageURI, medium.target)
}

// InsertMedium shows the Arm cores the image that was last fetched, in place of any earlier one.
func (c *Client) InsertMedium(ctx context.Context, medium Medium) error {
	actions := managerPath + "/VirtualMedia/" + medium.id + "/Actions/VirtualMedia."
	// An empty drive may refuse. If a full one does, so does the insertion.
	if err := c.do(ctx, jsonRequest(http.MethodPost, actions+"EjectMedia", struct{}{}), nil); err != nil && !Refused(err) {
		return err
	}
	return c.do(ctx, jsonRequest(http.MethodPost, actions+"InsertMedia", struct{ Image, TransferMethod string }{medium.file, "Stream"}), nil)
}

type bootSettings struct {
	Boot struct {
		BootSourceOverrideTarget, BootSourceOverrideEnabled, BootSourceOverrideMode string
		UefiTargetBootSourceOverride, BootNext, AutomaticRetryConfig                string
	}
}

// BootMediaOnce has the next boot, and only that, be from the inserted media.
func (c *Client) BootMediaOnce(ctx context.Context) error {
	// An override that an earlier attempt left is cleared first.
	if err := c.CancelMediaBoot(ctx); err != nil {
		return err
	}
	return c.overrideBoot(ctx, "Usb", "Once")
}

// CancelMediaBoot undoes BootMediaOnce.
func (c *Client) CancelMediaBoot(ctx context.Context) error {
	return c.overrideBoot(ctx, "None", "Disabled")
}

func (c *Client) overrideBoot(ctx context.Context, target, enabled string) error {
	var settings, stored bootSettings
	boot := &settings.Boot
	boot.BootSourceOverrideTarget, boot.BootSourceOverrideEnabled, boot.BootSourceOverrideMode = target, enabled, "UEFI"
	boot.UefiTargetBootSourceOverride, boot.AutomaticRetryConfig = "None", "Disabled"
	if err := c.do(ctx, jsonRequest(http.MethodPatch, systemPath+"/Settings", settings), nil); err != nil {
		return err
	}
	if err := c.get(ctx, systemPath+"/Settings", &stored); err != nil {
		return err
	}
	if stored.Boot.BootSourceOverrideTarget != target || stored.Boot.BootSourceOverrideEnabled != enabled {
		return fmt.Errorf("the BMC at %s accepted the boot target %s, and does not show it", c.Addr(), target)
	}
	return nil
}

// MediaBootPending reports whether the boot that BootMediaOnce asked for has yet to happen.
func (c *Client) MediaBootPending(ctx context.Context) (bool, error) {
	var stored bootSettings
	err := c.get(ctx, systemPath+"/Settings", &stored)
	return stored.Boot.BootSourceOverrideTarget == "Usb" && stored.Boot.BootSourceOverrideEnabled == "Once", err
}
