package dpu

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

const (
	nicFirmwarePath = config.StateDir + "/east-west-firmware.bin"
	// asicsPerBay is how many NICs make one network bay.
	asicsPerBay = 2
)

func (a *agent) hasEastWest() bool { return a.config.EastWest != nil }

// configureEastWest stages the firmware and the settings of the host's east-west NICs, once it sees them all.
func (a *agent) configureEastWest(ctx context.Context) (string, error) {
	card, err := findCard(a.machine)
	if err != nil {
		return "", err
	}
	if found, wanted := len(card.eastWest), a.config.EastWest.Count; found != wanted {
		return "", fmt.Errorf("found %d east-west NICs, and the DPUDevice's nicDeviceCount is %d", found, wanted)
	}
	tools, err := mft.Open(ctx, a.machine)
	if err != nil {
		return "", err
	}
	if err := a.updateNICFirmware(ctx, tools, card.eastWest); err != nil || len(a.flavor.Spec.EWNICConfigurations) == 0 {
		return "", err
	}
	wanted := a.flavor.Spec.EWNICConfigurations[0]
	for i, device := range card.eastWest {
		has, err := tools.Query(ctx, device)
		if err != nil {
			return "", err
		}
		adapter := mft.Adapter{Force: ptr.Deref(wanted.Force, false), ASIC: i % asicsPerBay}
		adapter.Device = device
		adapter.Settings, err = eastWestSettings(wanted, slices.ContainsFunc(has, func(p mft.Parameter) bool { return p.Name == "LINK_TYPE_P2" }))
		if err != nil {
			return "", err
		}
		if wanted.NetworkBay != nil {
			adapter.SystemConf = wanted.NetworkBay.Conf
		}
		if err := tools.ApplyAdapter(ctx, adapter); err != nil {
			return "", err
		}
	}
	return "", nil
}

// eastWestSettings lays the raw settings over the computed ones.
func eastWestSettings(wanted provisioningv1.NicConfiguration, twoPorts bool) ([]mft.Setting, error) {
	settings := []mft.Setting{
		{Name: "SRIOV_EN", Value: strconv.Itoa(min(1, int(wanted.NumVFs)))},
		{Name: "NUM_OF_VFS", Value: strconv.Itoa(int(wanted.NumVFs))},
	}
	if link := map[string]string{"Infiniband": "1", "Ethernet": "2"}[wanted.LinkType]; link != "" {
		settings = append(settings, mft.Setting{Name: "LINK_TYPE_P1", Value: link})
		if twoPorts {
			settings = append(settings, mft.Setting{Name: "LINK_TYPE_P2", Value: link})
		}
	}
	for _, raw := range wanted.RawNVConfig {
		setting, err := mft.ParseSetting(raw.Name + "=" + raw.Value)
		if err != nil {
			return nil, fmt.Errorf("rawNvConfig %q %w", raw.Name, err)
		}
		settings = append(slices.DeleteFunc(settings, func(s mft.Setting) bool { return strings.EqualFold(s.Name, setting.Name) }), setting)
	}
	return settings, nil
}

// updateNICFirmware burns only the NICs that have another version.
func (a *agent) updateNICFirmware(ctx context.Context, tools *mft.Tools, devices []string) error {
	source := a.config.EastWest
	if source.FirmwareURL == "" {
		return nil
	}
	intact := func() bool {
		out, err := a.machine.Run(ctx, "sha256sum", nicFirmwarePath)
		return err == nil && strings.HasPrefix(string(out), source.FirmwareSHA256+" ")
	}
	if !intact() {
		err := a.command(ctx, "curl", "--fail", "--silent", "--show-error", "--globoff", "--connect-timeout", "10", "--output", nicFirmwarePath, source.FirmwareURL)
		if err != nil {
			return fmt.Errorf("downloading the NICs' firmware: %w", err)
		}
		if !intact() {
			return fmt.Errorf("the NICs' firmware does not have SHA-256 %s", source.FirmwareSHA256)
		}
	}
	wanted, err := tools.ImageVersion(ctx, nicFirmwarePath)
	if err != nil {
		return err
	}
	for _, device := range devices {
		has, err := tools.FirmwareVersion(ctx, device)
		if err == nil && has != wanted {
			err = tools.Burn(ctx, device, nicFirmwarePath)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
