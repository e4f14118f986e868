package ovs

import "encoding/json"

// Claim records how to leave a port as it was found. It is stored as JSON in an external ID of the
// port, in the same transaction as the changes that it records, so no crash can part them.
type Claim struct {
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

// Unmarked returns a copy of a port with its external IDs as they were found.
func (c Claim) Unmarked(key string, port *Port) *Port {
	port = port.Clone()
	delete(port.IDs, key)
	Restore(port.IDs, c.IDs)
	Restore(port.PortIDs, c.PortIDs)
	return port
}

// Mark sets a port's external IDs, and stores the claim among them.
func (c Claim) Mark(key string, port *Port, ids, portIDs map[string]string) {
	c.IDs, c.PortIDs = Overlay(port.IDs, ids), Overlay(port.PortIDs, portIDs)
	text, _ := json.Marshal(c) //nolint:errchkjson // It always encodes.
	port.IDs[key] = string(text)
}

// Fit raises a port's MTU to at least the given one, or puts it back. It never
// goes below what was found, since the device may have other users.
func (c *Claim) Fit(port *Port, mtu int) {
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

// Release takes the next step in undoing what was done to a port.
func (c Claim) Release(t *Transaction, key string, current *Port) {
	port := c.Unmarked(key, current)
	switch c.Fit(port, 0); {
	case c.MTU != 0:
		port.IDs, port.PortIDs = current.IDs, current.PortIDs // The claim stays until the MTU is back.
		t.Put(current, port)
	case c.Created && !c.Keep:
		t.Remove(current)
	default:
		t.Put(current, port)
	}
}

// Overlay sets external IDs, and returns the earlier value of each, or nil.
func Overlay(ids, over map[string]string) map[string]*string {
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

// Restore undoes Overlay.
func Restore(ids map[string]string, earlier map[string]*string) {
	for key, old := range earlier {
		if delete(ids, key); old != nil {
			ids[key] = *old
		}
	}
}
