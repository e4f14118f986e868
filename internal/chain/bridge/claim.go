package bridge

import (
	"encoding/json"

	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

// claimKey is the external ID that holds a port's claim.
const claimKey = "pitcrew-claim"

type claim = ovs.Claim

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
