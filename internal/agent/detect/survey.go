// Package detect labels a host's Node with the hardware that it has. It stands in
// for Node Feature Discovery (NFD), as far as pitcrew's own selectors go.
package detect

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

const (
	devicesDir    = "sys/bus/pci/devices"
	kernelFile    = "proc/sys/kernel/osrelease"
	osReleaseFile = "etc/os-release"

	nvidiaNetworking, amd = "15b3", "1002"
	accelerator           = "1200"
)

var (
	// blueFields are the network and the management functions of BlueField-2, 3 and 4.
	blueFields     = []string{"a2d6", "c2d3", "a2dc", "c2d5", "a2d9", "c2d4", "a2df", "c2d6"}
	networkClasses = []string{"0200", "0207"}
	// gpus are Instinct and Radeon Pro cards. Their class would also take in the graphics of a processor or a BMC.
	gpus        = []string{"74a5", "74a2", "74b6", "74a8", "74a0", "74a1", "74a9", "74bd", "740f", "7408", "740c", "738c", "738e", "7460", "7448", "744a", "745e", "73a1", "73a3"}
	virtualGPUs = []string{"7410", "74b5", "74b9", "7461", "73ae"}
)

// Survey returns the labels that describe the machine whose root directory is given.
func Survey(root fs.FS) (map[string]string, error) {
	devices, err := fs.ReadDir(root, devicesDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing the PCI devices: %w", err)
	}
	labels := map[string]string{}
	for _, device := range devices {
		for _, label := range labelsOf(root, path.Join(devicesDir, device.Name())) {
			labels[label] = "true"
		}
	}
	if labels[nicv1.NICLabel] == "" {
		return labels, nil
	}

	// These pick the image of the NIC's driver.
	kernel, kernelErr := fs.ReadFile(root, kernelFile)
	release, releaseErr := fs.ReadFile(root, osReleaseFile)
	system := parseRelease(string(release))
	for label, text := range map[string]string{nicv1.KernelLabel: string(kernel), nicv1.OSLabel: system["ID"], nicv1.OSVersionLabel: system["VERSION_ID"]} {
		if value := labelValue(text); value != "" {
			labels[label] = value
		}
	}
	return labels, errors.Join(kernelErr, releaseErr)
}

func labelsOf(root fs.FS, dir string) []string {
	if _, err := fs.Lstat(root, path.Join(dir, "physfn")); err == nil {
		return nil // The host made this function itself. In a virtual machine there is no such link.
	}
	// A device that is being removed reads as nothing, and so is of no kind.
	read := func(name string) string {
		text, _ := fs.ReadFile(root, path.Join(dir, name))
		digits := strings.TrimPrefix(strings.TrimSpace(string(text)), "0x")
		return digits[:min(len(digits), 4)]
	}
	var labels []string
	switch vendor, device, class := read("vendor"), read("device"), read("class"); {
	case vendor == nvidiaNetworking:
		if slices.Contains(blueFields, device) {
			labels = append(labels, provisioningv1.DPUEnabledLabel)
		}
		if slices.Contains(networkClasses, class) {
			labels = append(labels, nicv1.NICLabel)
		}
	case vendor != amd:
	case slices.Contains(virtualGPUs, device):
		labels = append(labels, gpuv1.VirtualGPULabel)
	case slices.Contains(gpus, device) || class == accelerator:
		labels = append(labels, gpuv1.GPULabel)
	}
	return labels
}

func parseRelease(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if key, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
			values[key] = strings.Trim(value, `"'`)
		}
	}
	return values
}

var forbidden = regexp.MustCompile(`[^-A-Za-z0-9_.]`)

// labelValue spells text as NFD would, so that a Node's driver stays the same when one replaces the other. It is "" if too long.
func labelValue(text string) string {
	value := strings.Trim(forbidden.ReplaceAllString(strings.TrimSpace(text), "_"), "-_.")
	if len(value) > validation.LabelValueMaxLength {
		return ""
	}
	return value
}
