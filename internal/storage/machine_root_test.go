//go:build root && linux

package storage_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pitcrew/pitcrew/internal/lab/filestore"
	"github.com/pitcrew/pitcrew/internal/lab/snapsim"
	"github.com/pitcrew/pitcrew/internal/storage/csi"
)

// The tests run in a mount namespace of their own, so no mount outlasts them.
func init() {
	isolate = func() (int, bool) {
		const marker = "PITCREW_TEST_OWN_MOUNTS"
		if os.Getenv(marker) != "" {
			return 0, false
		}
		cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), marker+"=1"), os.Stdout, os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		if err := cmd.Run(); err != nil {
			fmt.Println(err)
			return 1, true
		}
		return 0, true
	}
}

// machine is a host's kernel: a sysfs with SNAP's functions, and a loop device for each namespace
// that its NVMe driver has. That driver takes a virtual function only when it is told to.
type machine struct {
	rig
	*host
	root string
	// loops has, by UUID, each namespace's name and its loop device, which ends when it is closed.
	loops map[string]loop
	made  int
}

type loop struct {
	name string
	file *os.File
}

func (r rig) newMachine() *machine {
	m := &machine{rig: r, host: r.newHost(), root: r.TempDir(), loops: map[string]loop{}}
	m.write(m.function(snapsim.FirstPF), "sriov_totalvfs", strconv.Itoa(len(filestore.VirtualFunctions)))
	m.write(m.function(snapsim.FirstPF), "sriov_numvfs", "0")
	for _, dir := range []string{"dev", "sys/bus/pci/drivers/nvme"} {
		require.NoError(r, os.MkdirAll(filepath.Join(m.root, dir), 0o700))
	}
	m.onChange = m.settle
	var running sync.WaitGroup
	running.Go(func() {
		for r.Context().Err() == nil {
			m.mu.Lock()
			m.settle(m.devices)
			m.mu.Unlock()
			time.Sleep(20 * time.Millisecond)
		}
	})
	r.Cleanup(func() {
		running.Wait()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.onChange = nil
		m.settle(nil)
	})
	return m
}

func (m *machine) write(dir, name, value string) {
	assert.NoError(m, os.MkdirAll(dir, 0o700))
	assert.NoError(m, os.WriteFile(filepath.Join(dir, name), []byte(value+"\n"), 0o600))
}

func read(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

func (m *machine) function(address string) string {
	dir := filepath.Join(m.root, "sys/bus/pci/devices/0000:"+address)
	if read(dir, "class") == "" {
		m.write(dir, "vendor", "0x15b3")
		m.write(dir, "device", "0x6001")
		m.write(dir, "class", "0x010802")
	}
	return dir
}

// driven reports whether the NVMe driver has a function, and does what has been written to its files.
func (m *machine) driven(address string) bool {
	if !slices.Contains(filestore.VirtualFunctions, address) {
		m.write(filepath.Join(m.function(address), "driver"), "name", "nvme")
		return true
	}
	if parent := m.function(snapsim.FirstPF); read(parent, "sriov_numvfs") == "0\n" || read(parent, "sriov_drivers_autoprobe") != "0" {
		return false
	}
	dir, drivers := m.function(address), filepath.Join(m.root, "sys/bus/pci/drivers/nvme")
	driver := filepath.Join(dir, "driver")
	m.write(dir, "physfn", "")
	if read(driver, "unbind") == "0000:"+address {
		assert.NoError(m, os.RemoveAll(driver))
	}
	if read(drivers, "bind") == "0000:"+address && read(dir, "driver_override") == "nvme" {
		assert.NoError(m, os.Remove(filepath.Join(drivers, "bind")))
		m.write(driver, "name", "nvme")
	}
	return read(driver, "name") != ""
}

func (m *machine) settle(devices []snapsim.Device) {
	for _, address := range filestore.VirtualFunctions {
		m.driven(address)
	}
	devices = slices.DeleteFunc(slices.Clone(devices), func(d snapsim.Device) bool { return d.UUID == "" || !m.driven(d.Address) })
	for uuid, l := range m.loops {
		if !slices.ContainsFunc(devices, func(d snapsim.Device) bool { return d.UUID == uuid }) {
			assert.NoError(m, os.RemoveAll(filepath.Join(m.root, "sys/class/block", l.name)))
			assert.NoError(m, os.Remove(filepath.Join(m.root, "dev", l.name)))
			assert.NoError(m, unix.IoctlSetPointerInt(int(l.file.Fd()), unix.BLKROSET, 0))
			assert.NoError(m, errors.Join(l.file.Sync(), l.file.Close()))
			delete(m.loops, uuid)
		}
	}
	for _, device := range devices {
		if _, known := m.loops[device.UUID]; known {
			continue
		}
		file, err := attachLoop(device.Path)
		// Another process may have taken the free device. The next pass tries again.
		if errors.Is(err, unix.EBUSY) || !assert.NoError(m, err) {
			continue
		}
		m.made++
		l := loop{fmt.Sprintf("nvme%dn1", m.made), file}
		m.loops[device.UUID] = l
		assert.NoError(m, os.Symlink(file.Name(), filepath.Join(m.root, "dev", l.name)))
		m.write(filepath.Join(m.root, "sys/class/block", l.name), "uuid", device.UUID)
	}
}

var loopLock sync.Mutex

func attachLoop(path string) (*os.File, error) {
	loopLock.Lock()
	defer loopLock.Unlock()
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	backing, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer backing.Close()
	number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
	if err != nil {
		return nil, err
	}
	device, err := os.OpenFile(fmt.Sprintf("/dev/loop%d", number), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return device, unix.IoctlLoopConfigure(int(device.Fd()), &unix.LoopConfig{Fd: uint32(backing.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}})
}

// serve runs the CSI driver for the machine, and returns its socket. The kernel
// may lack VirtioFS, so mounting a tag that the host can see binds its directory.
func (m *machine) serve(mode csi.Mode) string {
	dir, err := os.MkdirTemp("", "csi")
	require.NoError(m, err)
	host := csi.LocalHost("/")
	mount := host.Mount
	host.Root, host.Mount = m.root, func(source, target, filesystem string, options []string) error {
		if filesystem != "virtiofs" {
			return mount(source, target, filesystem, options)
		}
		for _, device := range m.visible() {
			if device.Tag == source {
				return mount(device.Path, target, "", append(options, "bind"))
			}
		}
		return fmt.Errorf("no device has the tag %q", source)
	}
	options := csi.Options{Socket: filepath.Join(dir, "csi.sock"), Mode: mode, API: world.api, Namespace: namespace, NodeName: m.name, Host: host}
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	running.Go(func() { assert.NoError(m, csi.Run(ctx, options)) })
	m.Cleanup(func() {
		stop()
		running.Wait()
		assert.NoError(m, os.RemoveAll(dir))
	})
	m.eventually(func(t *assert.CollectT) { assert.FileExists(t, options.Socket) })
	return options.Socket
}
