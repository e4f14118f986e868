package dpu

import (
	"context"
	"fmt"
	"slices"
	"strings"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

// applyNVConfig stages the flavor's firmware settings, and the defaults for all
// else. It runs again after each reboot, since a firmware update may drop them.
func (a *agent) applyNVConfig(ctx context.Context) (string, error) {
	return "", a.stageNVConfig(ctx, a.flavor)
}

func (a *agent) stageNVConfig(ctx context.Context, flavor *provisioningv1.DPUFlavor) error {
	card, tools, err := a.openCard(ctx)
	if err != nil {
		return err
	}
	settings, err := settingsByPort(config.NVConfig(&flavor.Spec), card.ports)
	if err != nil {
		return fmt.Errorf("DPUFlavor %s: %w", flavor.Name, err)
	}
	return tools.Apply(ctx, settings)
}

// askedFor returns the names of the firmware parameters that the flavor sets on each device, without any index.
func (a *agent) askedFor(card card) (map[string][]string, error) {
	devices, err := settingsByPort(config.NVConfig(&a.flavor.Spec), card.ports)
	if nics := a.flavor.Spec.EWNICConfigurations; err == nil && len(nics) > 0 {
		var settings []mft.Setting
		settings, err = eastWestSettings(nics[0], true)
		for _, device := range card.eastWest {
			devices = append(devices, mft.DeviceSettings{Device: device, Settings: settings})
		}
	}
	names := map[string][]string{}
	for _, device := range devices {
		for _, setting := range device.Settings {
			names[device.Device] = append(names[device.Device], baseName(setting.Name))
		}
	}
	return names, err
}

func baseName(parameter string) string {
	name, _, _ := strings.Cut(strings.ToUpper(parameter), "[")
	return name
}

// settingsByPort has an element for every port, also those that the flavor leaves out.
func settingsByPort(entries []provisioningv1.NVConfig, ports []string) ([]mft.DeviceSettings, error) {
	result := make([]mft.DeviceSettings, len(ports))
	for i, port := range ports {
		result[i].Device = port
	}
	for _, entry := range entries {
		var settings []mft.Setting
		for _, text := range entry.Parameters {
			setting, err := mft.ParseSetting(text)
			if err != nil {
				return nil, fmt.Errorf("nvconfig parameter %q %w", text, err)
			}
			settings = append(settings, setting)
		}
		matched := false
		for i := range result {
			if entry.Device == "" || entry.Device == "*" || strings.EqualFold(entry.Device, fmt.Sprintf("p%d", i)) {
				// mlxconfig takes each parameter once, so a later entry replaces an earlier one.
				for _, setting := range settings {
					result[i].Settings = append(slices.DeleteFunc(result[i].Settings, func(s mft.Setting) bool { return s.Name == setting.Name }), setting)
				}
				matched = true
			}
		}
		if !matched {
			return nil, fmt.Errorf("nvconfig names port %s, which this card does not have", entry.Device)
		}
	}
	return result, nil
}
