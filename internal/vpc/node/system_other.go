//go:build !linux

package node

import (
	"errors"
	"syscall"
)

func (tunnel) establish() error { return errors.ErrUnsupported }

func dropAddress(string) error { return errors.ErrUnsupported }

func ownerOf(string) (user, group int, err error) { return 0, 0, errors.ErrUnsupported }

func tied() *syscall.SysProcAttr { return nil }
