package flows

import (
	"hash/fnv"
	"maps"
	"slices"

	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

// Ours selects every flow that this package makes, learned ones included.
var Ours = ovs.Cookies{Value: 0x917c4 << 44, Mask: 0xfffff << 44}

// Diff returns the bundle that turns our flows among the installed ones into the programs, and
// deletes those that DPF's controller left for the named chains. It leaves all others alone.
// A switch that is installed whole is not touched, so it keeps its addresses and its counters.
func Diff(installed []ovs.Installed, programs []Program, chains []string) ovs.Bundle {
	inherited := map[uint64]bool{}
	for _, chain := range chains {
		inherited[inheritedCookie(chain)] = true
	}
	stale := map[uint64]int{}
	for _, flow := range installed {
		if flow.Cookie&Ours.Mask != Ours.Value && !inherited[flow.Cookie] {
			continue
		}
		compiled := stale[flow.Cookie]
		if flow.Table != tableLearned {
			compiled++
		}
		stale[flow.Cookie] = compiled
	}
	var bundle ovs.Bundle
	for _, program := range programs {
		if stale[program.Cookie] == len(program.Flows) {
			delete(stale, program.Cookie)
			continue
		}
		bundle.Add = append(bundle.Add, program.Flows...)
	}
	for _, cookie := range slices.Sorted(maps.Keys(stale)) {
		bundle.Delete = append(bundle.Delete, ovs.Cookie(cookie))
	}
	return bundle
}

// inheritedCookie is what DPF's controller puts on the flows of the same chain, which ours replace.
func inheritedCookie(chain string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(chain))
	return hash.Sum64()
}

// Traffic is what has entered a switch by one port, and left by it.
type Traffic struct{ RxPackets, RxBytes, TxPackets, TxBytes int64 }

// Count returns the traffic of a program's ports.
func (p Program) Count(installed []ovs.Installed) map[Endpoint]Traffic {
	counts := map[Endpoint]Traffic{}
	for _, flow := range installed {
		switch {
		case flow.Cookie != p.Cookie:
		case flow.Table == tableIngress:
			port := Endpoint{Number: int(flow.Field("in_port")), VLAN: int(flow.Field("dl_vlan"))}
			traffic := counts[port]
			traffic.RxPackets, traffic.RxBytes = flow.Packets, flow.Bytes
			counts[port] = traffic
		case flow.Table == tableEgress && flow.Priority == priorityUsual && flow.Field("reg1") != 0:
			key := int(flow.Field("reg1"))
			port := Endpoint{Number: key & 0xffff, VLAN: key >> 16}
			traffic := counts[port]
			traffic.TxPackets, traffic.TxBytes = flow.Packets, flow.Bytes
			counts[port] = traffic
		}
	}
	return counts
}
