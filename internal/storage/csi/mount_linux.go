package csi

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

var mountFlags = map[string]uintptr{
	"defaults": 0, "rw": 0, "ro": unix.MS_RDONLY, "bind": unix.MS_BIND, "nosuid": unix.MS_NOSUID, "nodev": unix.MS_NODEV, "noexec": unix.MS_NOEXEC,
	"sync": unix.MS_SYNCHRONOUS, "dirsync": unix.MS_DIRSYNC, "noatime": unix.MS_NOATIME, "nodiratime": unix.MS_NODIRATIME,
	"relatime": unix.MS_RELATIME, "strictatime": unix.MS_STRICTATIME, "lazytime": unix.MS_LAZYTIME,
}

// LocalHost is the machine of a container that has its /sys and /dev, and its whole filesystem at root.
func LocalHost(root string) Host {
	return Host{Root: "/", Mount: mount, Command: func(ctx context.Context, name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "/usr/bin/env", append([]string{name}, args...)...)
		cmd.Env, cmd.Dir, cmd.SysProcAttr = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, "/", &unix.SysProcAttr{Chroot: root}
		return cmd
	}}
}

func mount(source, target, filesystem string, options []string) error {
	var flags uintptr
	var data []string
	for _, option := range options {
		if flag, known := mountFlags[option]; known {
			flags |= flag
		} else {
			data = append(data, option)
		}
	}
	err := unix.Mount(source, target, filesystem, flags, strings.Join(data, ","))
	// A bind mount takes its other flags only from a second call.
	if err == nil && flags&unix.MS_BIND != 0 && flags != unix.MS_BIND {
		if err = unix.Mount("", target, "", flags|unix.MS_REMOUNT, ""); err != nil {
			_ = unix.Unmount(target, 0)
		}
	}
	if err != nil {
		return fmt.Errorf("mounting %s at %s: %w", source, target, err)
	}
	return nil
}

// setReadOnly marks a block device, since a read-only mount of its file does not keep anyone from writing.
func setReadOnly(device string, readOnly bool) error {
	fd, err := unix.Open(device, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening %s: %w", device, err)
	}
	defer unix.Close(fd)
	value := 0
	if readOnly {
		value = 1
	}
	return unix.IoctlSetPointerInt(fd, unix.BLKROSET, value)
}
