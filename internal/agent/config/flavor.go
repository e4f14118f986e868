package config

import (
	"errors"
	"io/fs"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

// This file reads the parts of a flavor that the manager checks and the agent applies, so that both read them alike.

// MaxTrustedSFs is the most trusted scalable functions that a flavor may ask for.
const MaxTrustedSFs = 10

// kernelWord leaves out all that GRUB's own language would look into.
var kernelWord = regexp.MustCompile(`^[\w.,:=@/+%^~!()\[\]-]+$`)

// ParseKernelParameters splits one entry of grub.kernelParameters into words.
func ParseKernelParameters(entry string) ([]string, error) {
	words := strings.Fields(entry)
	if slices.ContainsFunc(words, func(word string) bool { return !kernelWord.MatchString(word) }) {
		return nil, errors.New("may hold only letters, digits and _.,:=@/+%^~!()[]-")
	}
	return words, nil
}

// KernelParameters returns all of a flavor's kernel parameters.
func KernelParameters(spec *provisioningv1.DPUFlavorSpec) ([]string, error) {
	if spec.Grub == nil {
		return nil, nil
	}
	return ParseKernelParameters(strings.Join(spec.Grub.KernelParameters, " "))
}

var sysctlKey = regexp.MustCompile(`^-?\w[\w./*:@-]*$`)

// ParseSysctl reads key=value. As in sysctl.conf, a dash before the key forgives a failure.
func ParseSysctl(entry string) (key, value string, err error) {
	key, value, found := strings.Cut(strings.TrimSpace(entry), "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	if !found || !sysctlKey.MatchString(key) || strings.ContainsFunc(value, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return "", "", errors.New("must be key=value, on one line")
	}
	return key, value, nil
}

// ParseRegistry returns a mirror's URL. One without a scheme is https. The error does not repeat the text.
func ParseRegistry(text string) (string, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", errors.New("must be a host or an HTTP URL, without credentials")
	}
	return u.String(), nil
}

// ParseMode reads a file's permissions in octal.
func ParseMode(text string) (fs.FileMode, error) {
	bits, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return 0, errors.New(`must be three or four octal digits, such as "0644"`)
	}
	mode := fs.FileMode(bits) & fs.ModePerm
	for bit, flag := range map[uint64]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if bits&bit != 0 {
			mode |= flag
		}
	}
	return mode, nil
}

// TrustedSFs returns how many of a flavor's scalable functions are trusted.
func TrustedSFs(flavor *provisioningv1.DPUFlavor) (int, error) {
	text, ok := flavor.Annotations[provisioningv1.NumOfTrustedSFsAnnotation]
	if !ok {
		return 0, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > MaxTrustedSFs {
		return 0, errors.New("must be a number from 1 to " + strconv.Itoa(MaxTrustedSFs))
	}
	return count, nil
}

// NVConfig returns all of a flavor's firmware settings. Those of a host interface come last, and are for its port.
func NVConfig(spec *provisioningv1.DPUFlavorSpec) []provisioningv1.NVConfig {
	entries := slices.Clone(spec.NVConfig)
	for _, port := range spec.HostNetworkInterfaceConfigs {
		if port.NVConfig != nil {
			entries = append(entries, provisioningv1.NVConfig{Device: "p" + strconv.Itoa(int(port.PortNumber)), Parameters: port.NVConfig.Parameters})
		}
	}
	return entries
}

// HoldsHost reports whether a flavor keeps the host from booting until the agent releases it.
func HoldsHost(spec *provisioningv1.DPUFlavorSpec) bool {
	return slices.ContainsFunc(NVConfig(spec), func(entry provisioningv1.NVConfig) bool {
		return slices.ContainsFunc(entry.Parameters, func(text string) bool {
			setting, err := mft.ParseSetting(text)
			return err == nil && setting.HoldsHost()
		})
	})
}

// TotalSFs returns how many scalable functions a flavor gives port p0.
func TotalSFs(spec *provisioningv1.DPUFlavorSpec) int {
	var total uint64
	for _, entry := range NVConfig(spec) {
		for _, text := range entry.Parameters {
			if value, found := strings.CutPrefix(text, "PF_TOTAL_SF="); found && !strings.EqualFold(entry.Device, "p1") {
				total, _ = strconv.ParseUint(value, 0, 16) // What is no number makes no functions.
			}
		}
	}
	return int(total)
}
