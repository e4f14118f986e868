package bridge

import (
	"encoding/json"

	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

// claimKey is the external ID that holds a port's claim. It is written in the same
// transaction as the changes that it records, so no crash can part them.
const claimKey = "pitcrew-claim"

// claim records how to leave a port as it was found.
type claim struct {
	// Created is set if there was no such port, and Keep if it is to stay all the same.
	Created bool `json:"created,omitempty"`
	Keep    bool `json:"keep,omitempty"`
	// Down is set if the device was down, and had to be brought up.
	Down bool `json:"down,omitempty"`
	// IDs and PortIDs hold the earlier value of each external ID that was set, or null.
	IDs     map[string]*string `json:"ids,omitempty"`
	PortIDs map[string]*string `json:"portIDs,omitempty"`
	// MTU and MTURequest are as they were before the MTU was raised. MTU is zero if it was not.
	MTU        int `json:"mtu,omitempty"`
	MTURequest int `json:"mtuRequest,omitempty"`
}

// claims holds those that have been read, by their text. Most ports have one of a few.
type claims map[string]claim

// on returns a port's claim. One that is damaged counts as none, so the port is left alone.
func (known claims) on(port *ovs.Port) (claim, bool) {
	text := port.IDs[claimKey]
	c, ok := known[text]
	if !ok {
		if text == "" || json.Unmarshal([]byte(text), &c) != nil {
			return claim{}, false
		}
		known[text] = c
	}
	return c, true
}

// unmarked returns a copy of a port with its external IDs as they were found.
func (c claim) unmarked(port *ovs.Port) *ovs.Port {
	port = port.Clone()
	delete(port.IDs, claimKey)
	restore(port.IDs, c.IDs)
	restore(port.PortIDs, c.PortIDs)
	return port
}

// mark sets a port's external IDs, and stores the claim among them.
func (c claim) mark(port *ovs.Port, ids, portIDs map[string]string) {
	c.IDs, c.PortIDs = overlay(port.IDs, ids), overlay(port.PortIDs, portIDs)
	text, _ := json.Marshal(c) //nolint:errchkjson // It always encodes.
	port.IDs[claimKey] = string(text)
}

// fit raises a port's MTU to at least the given one, or puts it back. It never
// goes below what was found, since the device may have users besides the chains.
func (c *claim) fit(port *ovs.Port, mtu int) {
	switch {
	case c.MTU == 0 && port.MTU > 0 && mtu > port.MTU:
		c.MTU, c.MTURequest, port.MTURequest = port.MTU, port.MTURequest, mtu
	case c.MTU == 0:
	case mtu > c.MTU:
		port.MTURequest = mtu
	case port.MTURequest != c.MTU:
		// Withdrawing a request leaves the device as it is, so the old value is requested first.
		port.MTURequest = c.MTU
	default:
		port.MTURequest, c.MTU, c.MTURequest = c.MTURequest, 0, 0
	}
}

func overlay(ids, over map[string]string) map[string]*string {
	earlier := map[string]*string{}
	for key, value := range over {
		earlier[key] = nil
		if old, present := ids[key]; present {
			earlier[key] = &old
		}
		ids[key] = value
	}
	return earlier
}

func restore(ids map[string]string, earlier map[string]*string) {
	for key, old := range earlier {
		if delete(ids, key); old != nil {
			ids[key] = *old
		}
	}
}
