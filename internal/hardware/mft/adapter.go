package mft

import (
	"context"
	"fmt"
	"strings"
)

// This file has what only ConnectX adapters need.

// Adapter is all that should differ from the defaults on one adapter.
type Adapter struct {
	DeviceSettings
	// SystemConf names a configuration for a whole network bay, in which this adapter is chip number ASIC.
	SystemConf string
	ASIC       int
	// Force applies settings whose dependencies mlxconfig finds unmet.
	Force bool
}

// ApplyAdapter stages the defaults, then the bay's configuration, then the settings. It is safe to repeat.
func (t *Tools) ApplyAdapter(ctx context.Context, adapter Adapter) error {
	if _, err := t.run(ctx, "mlxconfig", "-d", adapter.Device, "-y", "reset"); err != nil {
		return err
	}
	edit := func(words ...string) error {
		args := []string{"-d", adapter.Device, "-y"}
		if adapter.Force {
			args = append(args, "--force")
		}
		_, err := t.run(ctx, "mlxconfig", append(args, words...)...)
		return err
	}
	if adapter.SystemConf != "" {
		if err := edit("set_system_conf", fmt.Sprintf("%s[%d]", adapter.SystemConf, adapter.ASIC)); err != nil {
			return err
		}
	}
	if len(adapter.Settings) == 0 {
		return nil
	}
	words := []string{"set"}
	for _, s := range adapter.Settings {
		words = append(words, s.String())
	}
	return edit(words...)
}

// FirmwareVersion returns the version of the firmware in a device's flash, which may not be running yet.
func (t *Tools) FirmwareVersion(ctx context.Context, device string) (string, error) {
	return t.queryVersion(ctx, "-d", device)
}

// ImageVersion returns the version of the firmware in a file.
func (t *Tools) ImageVersion(ctx context.Context, file string) (string, error) {
	return t.queryVersion(ctx, "-i", file)
}

func (t *Tools) queryVersion(ctx context.Context, flag, subject string) (string, error) {
	out, err := t.run(ctx, "flint", flag, subject, "query")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(out)) {
		if version, found := strings.CutPrefix(line, "FW Version:"); found {
			return strings.TrimSpace(version), nil
		}
	}
	return "", fmt.Errorf("flint %s %s: the output has no FW Version", flag, subject)
}

// Burn writes a firmware image to a device. It runs after a later reset.
func (t *Tools) Burn(ctx context.Context, device, file string) error {
	_, err := t.run(ctx, "flint", "-d", device, "-i", file, "-y", "burn")
	return err
}
