//go:build !linux

package ovs

import "syscall"

func tied() *syscall.SysProcAttr { return nil }
