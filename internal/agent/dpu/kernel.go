package dpu

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	header = "# Written by pitcrew from the DPU's flavor.\n"
	// The names sort after those of the image's own files, and the last file wins.
	sysctlPath  = "/etc/sysctl.d/99-zz-pitcrew.conf"
	grubPath    = "/etc/default/grub.d/zz-pitcrew.cfg"
	modulesPath = "/etc/modules-load.d/pitcrew.conf"
	// bridgeFilter is needed by kubeadm, and by the net.bridge settings that flavors commonly have.
	bridgeFilter = "br_netfilter"
)

func (a *agent) loadModules(ctx context.Context) (string, error) {
	if err := a.machine.WriteFile(modulesPath, []byte(bridgeFilter+"\n"), 0o644); err != nil {
		return "", err
	}
	return "", a.command(ctx, "modprobe", bridgeFilter)
}

func (a *agent) hasSysctls() bool {
	return a.flavor.Spec.Sysctl != nil && len(a.flavor.Spec.Sysctl.Parameters) > 0
}

// applySysctls sets them now, which finds any that the kernel lacks. systemd sets them at later boots.
func (a *agent) applySysctls(ctx context.Context) (string, error) {
	text := []byte(header)
	for _, entry := range a.flavor.Spec.Sysctl.Parameters {
		key, value, err := config.ParseSysctl(entry)
		if err != nil {
			return "", fmt.Errorf("sysctl parameter %q %w", entry, err)
		}
		text = fmt.Appendf(text, "%s = %s\n", key, value)
	}
	if err := a.machine.WriteFile(sysctlPath, text, 0o644); err != nil {
		return "", err
	}
	return "", a.command(ctx, "sysctl", "-p", sysctlPath)
}

func (a *agent) hasKernelParameters() bool {
	return a.flavor.Spec.Grub != nil && len(a.flavor.Spec.Grub.KernelParameters) > 0
}

// configureGrub adds to the image's own parameters. chooseReboot sees to it that they take effect.
func (a *agent) configureGrub(ctx context.Context) (string, error) {
	words, err := config.KernelParameters(&a.flavor.Spec)
	if err != nil {
		return "", fmt.Errorf("kernel parameters %w", err)
	}
	text := header + `GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX"' ` + strings.Join(words, " ") + "'\n"
	if err := a.machine.WriteFile(grubPath, []byte(text), 0o644); err != nil {
		return "", err
	}
	if _, err := a.machine.Run(ctx, "update-grub"); err != nil {
		return "", fmt.Errorf("update-grub: %w", err)
	}
	// What comes next may be a power cycle, and GRUB does not read the file system's journal.
	if _, err := a.machine.Run(ctx, "sync"); err != nil {
		return "", fmt.Errorf("sync: %w", err)
	}
	return "", nil
}

// missingKernelParameters returns those of the flavor that the running kernel was not given.
func (a *agent) missingKernelParameters() ([]string, error) {
	words, err := config.KernelParameters(&a.flavor.Spec)
	if err != nil || len(words) == 0 {
		return nil, err
	}
	line, err := a.machine.ReadFile("/proc/cmdline")
	given := strings.Fields(string(line))
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(given, word) }), err
}
