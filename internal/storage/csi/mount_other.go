//go:build !linux

package csi

import (
	"errors"
	"os/exec"
)

// LocalHost is a machine on which nothing can be mounted, since only Linux has these devices.
func LocalHost(string) Host {
	return Host{Root: "/", Command: exec.CommandContext, Mount: func(_, _, _ string, _ []string) error { return errors.ErrUnsupported }}
}

func setReadOnly(string, bool) error { return errors.ErrUnsupported }
