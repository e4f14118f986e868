//go:build !linux

package node

import (
	"errors"
	"syscall"
)

func (tunnel) establish() error { return errors.ErrUnsupported }

func dropAddress(string) error { return errors.ErrUnsupported }

func tied() *syscall.SysProcAttr { return nil }
