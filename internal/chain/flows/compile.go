// Package flows compiles switches to OpenFlow, and works out the bundle that takes
// a bridge from the flows that it has to those that it should have. It is pure.
//
// A frame passes up to four tables:
//
//	0    which switch and port is it from? Sets metadata and reg0
//	200  drop it if it is too large, and learn its source
//	201  the learned addresses. Sets reg1 to the port of a known destination
//	202  send it to the port in reg1, or to all others if there is none
package flows

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

const (
	tableIngress = 0
	tableSwitch  = 200
	tableLearned = 201
	tableEgress  = 202

	// The priorities in table 0, which is shared. Other flows override ours from 23 up.
	priorityPort = 21
	priorityVLAN = 22

	// The priorities in our own tables.
	priorityUsual     = 10
	priorityException = 20
	priorityDrop      = 30

	// An address is forgotten after as long a silence as on most switches.
	ageingSeconds = 300
	// maxAddresses bounds what one switch learns. Frames for further addresses are flooded.
	maxAddresses = 4096
	// frameOverhead is an Ethernet header and one VLAN tag.
	frameOverhead = 18

	ptpAddress = "01:80:c2:00:00:0e"
	groupBit   = "01:00:00:00:00:00/01:00:00:00:00:00"
)

// Endpoint is where frames enter and leave a switch. It may be in only one switch of a bridge.
type Endpoint struct {
	// Number is the OpenFlow port.
	Number int
	// VLAN is the tag that the frames have on that port, or zero for all frames that no VLAN takes.
	VLAN int
}

// key is the endpoint as the registers hold it, and never zero.
func (e Endpoint) key() int { return e.VLAN<<16 | e.Number }

// Port is one port of a switch.
type Port struct {
	Endpoint
	// MTU is what the device lets through, or zero if it sets no limit.
	MTU int
	// PTP marks a clock service, and Uplink a physical port. PTP's peer delay frames pass only between the two kinds.
	PTP, Uplink bool
}

// Switch is one layer 2 network.
type Switch struct {
	// Chain is the namespace/name of the chain that it belongs to.
	Chain string
	MTU   int
	Ports []Port
}

// Program is the flows of one switch.
type Program struct {
	// Cookie is on every flow. It is a hash of them, so a switch that has the cookie has these very flows.
	Cookie uint64
	Flows  []ovs.Flow
}

// Compile returns a switch's flows. The order of its ports makes no difference.
func Compile(s Switch) Program {
	s.Ports = slices.SortedFunc(slices.Values(s.Ports), func(a, b Port) int { return cmp.Compare(a.key(), b.key()) })
	flows, text := emit(s), []byte(s.Chain)
	for _, flow := range flows {
		text = append(text, 0, byte(flow.Table), byte(flow.Priority))
		text = append(append(append(text, flow.Match...), 0), flow.Actions...)
	}
	sum := sha256.Sum256(text)
	cookie := Ours.Value | binary.BigEndian.Uint64(sum[:])&^Ours.Mask
	number := fmt.Sprintf("%#x", cookie)
	for i := range flows {
		f := &flows[i]
		f.Cookie, f.Match, f.Actions = cookie, strings.ReplaceAll(f.Match, self, number), strings.ReplaceAll(f.Actions, self, number)
	}
	return Program{Cookie: cookie, Flows: flows}
}

const (
	// self stands for the cookie until that is known. It is also the switch's number in the metadata field.
	self = "SELF"
	// within matches the frames of this switch.
	within = "metadata=" + self
)

// emitter gathers one switch's flows.
type emitter struct {
	Switch
	flows []ovs.Flow
}

func emit(s Switch) []ovs.Flow {
	e := emitter{Switch: s}
	for _, port := range s.Ports {
		e.ingress(port)
		e.clock(port)
		e.egress(port)
	}
	if slices.ContainsFunc(s.Ports, e.needsSizeCheck) {
		e.add(tableSwitch, priorityDrop, within+",reg2=1", "drop")
	}
	e.forward()
	e.add(tableEgress, priorityUsual, within+",reg1=0", sendTo(s.Ports))
	return e.flows
}

func (e *emitter) add(table, priority int, match, actions string) {
	e.flows = append(e.flows, ovs.Flow{Table: table, Priority: priority, Match: match, Actions: actions})
}

func (e *emitter) others(port Port, keep func(Port) bool) (others []Port) {
	for _, other := range e.Ports {
		if other.Endpoint != port.Endpoint && keep(other) {
			others = append(others, other)
		}
	}
	return others
}

// needsSizeCheck reports whether the devices would let a frame above the switch's MTU
// cross from this port. Elsewhere the check is left out, since hardware may not offload it.
func (e *emitter) needsSizeCheck(port Port) bool {
	roomy := func(p Port) bool { return p.MTU == 0 || p.MTU > e.MTU }
	return roomy(port) && len(e.others(port, roomy)) > 0
}

func (e *emitter) ingress(port Port) {
	// Every frame arrives with no metadata. Matching that keeps this flow from replacing another's for the same port.
	priority, match, actions := priorityPort, fmt.Sprintf("metadata=0,in_port=%d", port.Number), ""
	if port.VLAN != 0 {
		priority, match, actions = priorityVLAN, fmt.Sprintf("%s,dl_vlan=%d", match, port.VLAN), "pop_vlan,"
	}
	actions += fmt.Sprintf("set_field:%s->metadata,set_field:%#x->reg0,", self, port.key())
	if len(e.others(port, func(p Port) bool { return p.Number == port.Number })) > 0 {
		// OpenFlow sends nothing back to the port that it came from, even for another VLAN.
		actions += "load:0xffff->in_port,"
	}
	if e.needsSizeCheck(port) {
		actions += fmt.Sprintf("check_pkt_larger(%d)->reg2[0],", e.MTU+frameOverhead)
	}
	e.add(tableIngress, priority, match, fmt.Sprintf("%sresubmit(,%d)", actions, tableSwitch))
}

// forward learns where there is a choice to make: two ports are a wire.
func (e *emitter) forward() {
	actions := fmt.Sprintf("resubmit(,%d)", tableEgress)
	if len(e.Ports) > 2 {
		// Learning a group address would turn everybody's broadcasts to one port.
		e.add(tableSwitch, priorityDrop, within+",eth_src="+groupBit, "drop")
		actions = fmt.Sprintf("learn(table=%d,cookie=%s,hard_timeout=%d,limit=%d,delete_learned,%s,eth_dst=eth_src,load:reg0->reg1),resubmit(,%[1]d),%[6]s",
			tableLearned, self, ageingSeconds, maxAddresses, within, actions)
	}
	e.add(tableSwitch, priorityUsual, within, actions)
}

func (e *emitter) clock(port Port) {
	if peers := e.others(port, func(p Port) bool { return port.PTP && p.Uplink || port.Uplink && p.PTP }); len(peers) > 0 {
		e.add(tableSwitch, priorityException, fmt.Sprintf("%s,reg0=%#x,eth_dst=%s", within, port.key(), ptpAddress), sendTo(peers))
	}
}

func (e *emitter) egress(port Port) {
	match, actions := fmt.Sprintf("%s,reg1=%#x", within, port.key()), fmt.Sprintf("output:%d", port.Number)
	e.add(tableEgress, priorityException, fmt.Sprintf("%s,reg0=%#x", match, port.key()), "drop")
	if port.VLAN != 0 {
		const present = 0x1000
		actions = fmt.Sprintf("push_vlan:0x8100,set_field:%#x->vlan_vid,%s,pop_vlan", present|port.VLAN, actions)
		// Whichever switch has the parent port must not reach into the VLAN by tagging frames itself.
		e.add(tableEgress, priorityDrop, fmt.Sprintf("reg1=%#x,dl_vlan=%d", Endpoint{Number: port.Number}.key(), port.VLAN), "drop")
	}
	e.add(tableEgress, priorityUsual, match, actions)
}

func sendTo(ports []Port) string {
	actions := make([]string, len(ports))
	for i, port := range ports {
		actions[i] = fmt.Sprintf("set_field:%#x->reg1,resubmit(,%d)", port.key(), tableEgress)
	}
	return cmp.Or(strings.Join(actions, ","), "drop")
}
