package dpu

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

const pciDevices = "/sys/bus/pci/devices"

// The PCI IDs of a BlueField's network functions.
const mellanoxVendor = "0x15b3"

var blueFieldDevices = []string{"0xa2d6", "0xa2d9", "0xa2dc", "0xa2df"}

// findPorts returns the PCI addresses of the card's network ports, p0 first.
func findPorts(machine Machine) ([]string, error) {
	addresses, err := machine.ReadDir(pciDevices)
	if err != nil {
		return nil, fmt.Errorf("listing PCI devices: %w", err)
	}
	var ports []string
	for _, address := range addresses {
		vendor, vendorErr := machine.ReadFile(path.Join(pciDevices, address, "vendor"))
		device, deviceErr := machine.ReadFile(path.Join(pciDevices, address, "device"))
		if err := errors.Join(vendorErr, deviceErr); err != nil {
			return nil, fmt.Errorf("identifying PCI device %s: %w", address, err)
		}
		if strings.TrimSpace(string(vendor)) == mellanoxVendor && slices.Contains(blueFieldDevices, strings.TrimSpace(string(device))) {
			ports = append(ports, address)
		}
	}
	if len(ports) == 0 {
		return nil, errors.New("no BlueField network function is on the PCI bus")
	}
	return ports, nil
}

// applyNVConfig stages the flavor's firmware settings, and the defaults for all
// else. It runs again after each reboot, since a firmware update may drop them.
func (a *agent) applyNVConfig(ctx context.Context) (string, error) {
	flavor, err := a.api.getFlavor(ctx, a.dpu.Spec.DPUFlavor)
	if err != nil {
		return "", fmt.Errorf("reading DPUFlavor %s: %w", a.dpu.Spec.DPUFlavor, err)
	}
	ports, err := findPorts(a.machine)
	if err != nil {
		return "", err
	}
	settings, err := settingsByPort(flavor.Spec.NVConfig, ports)
	if err != nil {
		return "", fmt.Errorf("DPUFlavor %s: %w", flavor.Name, err)
	}
	tools, err := mft.Open(ctx, a.machine)
	if err != nil {
		return "", err
	}
	return "", tools.Apply(ctx, settings)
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
				result[i].Settings = append(result[i].Settings, settings...)
				matched = true
			}
		}
		if !matched {
			return nil, fmt.Errorf("nvconfig names port %s, which this card does not have", entry.Device)
		}
	}
	return result, nil
}
