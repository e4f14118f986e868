//go:build !linux

package switchdev

import (
	"errors"
	"net"
)

func devlinkAddresses() (map[string]net.HardwareAddr, error) { return nil, errors.ErrUnsupported }
