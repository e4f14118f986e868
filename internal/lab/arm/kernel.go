package arm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"
	"mvdan.cc/sh/v3/syntax"
)

const (
	grubDefaults = "/etc/default/grub"
	grubConfig   = "/boot/grub/grub.cfg"
	// bootMemoryGiB is what the firmware and the kernel take. With no more than that beside the huge pages, the OS does not come up.
	bootMemoryGiB = 4
)

// sysctls are the kernel's settings that are simulated, with the module that brings each.
var sysctls = map[string]string{
	"net.ipv4.ip_forward": "", "net.ipv6.conf.all.forwarding": "", "net.ipv4.conf.all.rp_filter": "", "net.ipv4.ip_local_port_range": "",
	"net.core.rmem_max": "", "net.core.wmem_max": "", "vm.nr_hugepages": "", "vm.swappiness": "", "fs.inotify.max_user_watches": "",
	"net.bridge.bridge-nf-call-iptables": "br_netfilter", "net.bridge.bridge-nf-call-ip6tables": "br_netfilter",
}

// startKernel fills /proc and /sys afresh. The caller holds the lock.
func (s *system) startKernel() {
	maps.DeleteFunc(s.files.nodes, func(name string, _ node) bool {
		return strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/")
	})
	// If a bf.cfg put something in the way, the agent says so.
	add := func(name, content string) { _ = s.files.put(name, []byte(content+"\n"), 0o444, false) }
	addDevice := func(address, id string) {
		add("/sys/bus/pci/devices/"+address+"/vendor", "0x15b3")
		add("/sys/bus/pci/devices/"+address+"/device", id)
	}
	add("/proc/sys/kernel/random/boot_id", string(uuid.NewUUID()))
	add("/proc/cmdline", s.commandLine())
	addDevice("0000:00:00.0", "0xa2da") // the PCI bridge
	id, f := "0xa2dc", s.machine.firmware
	if s.machine.config.BlueField4 {
		id = "0xa2df"
	}
	for i, port := range f.ports {
		addDevice(port.address, id)
		for vf := range port.number("NUM_OF_VFS") * port.number("SRIOV_EN") {
			add(fmt.Sprintf("/sys/class/net/p%d/smart_nic/vf%d/mac", i, vf), "00:00:00:00:00:00")
		}
	}
	if f.SocketDirect {
		addDevice(secondLink, id)
	}
	for _, nic := range f.eastWest {
		addDevice(nic.address, "0x1025")
	}
	s.addSysctls("")
}

func (s *system) commandLine() string {
	config, _ := s.files.read(grubConfig) // Without it, the image's own line.
	return cmp.Or(strings.TrimSpace(strings.TrimPrefix(string(config.data), "linux ")), "/boot/vmlinuz console=hvc0")
}

// outOfMemory reports whether the huge pages on the command line leave too little to boot. The caller holds the lock.
func (s *system) outOfMemory() bool {
	sizes := map[string]int{"2048kB": 2, "2048K": 2, "2M": 2, "32M": 32, "512M": 512, "1G": 1024}
	size, total := 2, 0
	for word := range strings.FieldsSeq(s.commandLine()) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "hugepagesz", "default_hugepagesz":
			size = sizes[value] // The kernel reserves nothing of a size that it does not have.
		case "hugepages":
			count, _ := strconv.Atoi(value)
			total += count * size
		}
	}
	return total >= (cmp.Or(s.machine.config.MemoryGiB, 32)-bootMemoryGiB)<<10
}

func sysctlPath(key string) string { return "/proc/sys/" + strings.ReplaceAll(key, ".", "/") }

func (s *system) addSysctls(module string) {
	for key, owner := range sysctls {
		if _, err := s.files.stat(sysctlPath(key)); owner == module && err != nil {
			_ = s.files.put(sysctlPath(key), []byte("0\n"), 0o644, false) // Nothing is in the way under /proc.
		}
	}
}

// configs returns the content of the files in a directory that end in suffix, in order.
func (s *system) configs(dir, suffix string) (texts []string) {
	_ = s.locked(func() error { // A machine that has stopped has none.
		names, _ := s.files.list(dir)
		for _, name := range names {
			if f, err := s.files.read(dir + "/" + name); err == nil && strings.HasSuffix(name, suffix) {
				texts = append(texts, string(f.data))
			}
		}
		return nil
	})
	return texts
}

// configureKernel is what systemd does early in a boot.
func (s *system) configureKernel(ctx context.Context) error {
	var errs []error
	for _, text := range s.configs("/etc/modules-load.d", ".conf") {
		for _, module := range significant(text) {
			errs = append(errs, s.modprobe(ctx, process{args: []string{module}}))
		}
	}
	for _, text := range s.configs("/etc/sysctl.d", ".conf") {
		errs = append(errs, s.applySysctls(text))
	}
	return errors.Join(errs...)
}

// significant returns the lines of a file that are neither empty nor comments.
func significant(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" || line[0] == '#' })
}

func (s *system) modprobe(_ context.Context, p process) error {
	if len(p.args) != 1 {
		return errUsage
	}
	if p.args[0] != "br_netfilter" && p.args[0] != "overlay" {
		return fmt.Errorf("FATAL: Module %s not found", p.args[0])
	}
	return s.locked(func() error { s.addSysctls(p.args[0]); return nil })
}

func (s *system) sysctl(_ context.Context, p process) error {
	if len(p.args) != 2 || p.args[0] != "-p" {
		return errUsage
	}
	f, err := s.read(p.args[1])
	if err != nil {
		return err
	}
	return s.applySysctls(string(f.data))
}

func (s *system) applySysctls(text string) error {
	return s.locked(func() error {
		var errs []error
		for _, line := range significant(text) {
			key, value, _ := strings.Cut(line, "=")
			key, forgiven := strings.CutPrefix(strings.TrimSpace(key), "-")
			if _, err := s.files.read(sysctlPath(key)); err == nil {
				errs = append(errs, s.files.write(sysctlPath(key), []byte(strings.TrimSpace(value)+"\n"), false))
			} else if !forgiven {
				errs = append(errs, fmt.Errorf("sysctl: cannot stat %s: No such file or directory", sysctlPath(key)))
			}
		}
		return errors.Join(errs...)
	})
}

// updateGrub sources GRUB's defaults as the real one does, and keeps only the kernel's line.
func (s *system) updateGrub(ctx context.Context, p process) error {
	if len(p.args) != 0 {
		return errUsage
	}
	defaults, err := s.read(grubDefaults)
	if err != nil {
		return err
	}
	var line syncBuffer
	shell, err := s.newShell(process{stdout: &line, stderr: io.Discard})
	if err != nil {
		return err
	}
	script := string(defaults.data) + strings.Join(s.configs(grubDefaults+".d", ".cfg"), "\n") + "\necho \"linux /boot/vmlinuz $GRUB_CMDLINE_LINUX\"\n"
	if err := interpret(ctx, shell, grubDefaults, []byte(script), syntax.LangPOSIX); err != nil {
		return err
	}
	return s.locked(func() error { return s.files.put(grubConfig, []byte(line.String()), 0o444, false) })
}
