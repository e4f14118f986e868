package flows

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

// What the flows do to packets is tested on a real switch, in internal/chain.

// check runs a property from a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, property)
}

// drawSwitches deals distinct endpoints to a few switches.
func drawSwitches(t *rapid.T) []Switch {
	switches := []Switch{{Chain: "a/x"}, {Chain: "a/x"}, {Chain: "a/y"}}
	for i := range switches {
		switches[i].MTU = rapid.SampledFrom([]int{1500, 9000}).Draw(t, "switch MTU")
	}
	for number := 1; number <= 4; number++ {
		for _, vlan := range []int{0, 1, 4094} {
			if i := rapid.IntRange(-2, len(switches)-1).Draw(t, "switch"); i >= 0 {
				switches[i].Ports = append(switches[i].Ports, Port{
					Endpoint: Endpoint{number, vlan}, MTU: rapid.SampledFrom([]int{0, 1500, 9000}).Draw(t, "MTU"), PTP: number == 1, Uplink: number == 2,
				})
			}
		}
	}
	return slices.DeleteFunc(switches, func(s Switch) bool { return len(s.Ports) == 0 })
}

func compileAll(switches []Switch) (programs []Program, flows []ovs.Installed) {
	for _, s := range switches {
		programs = append(programs, Compile(s))
	}
	return programs, apply(nil, Diff(nil, programs, nil))
}

// apply does with a bundle what a switch does: an addition replaces the flow with the same match.
func apply(installed []ovs.Installed, bundle ovs.Bundle) []ovs.Installed {
	installed = slices.DeleteFunc(slices.Clone(installed), func(f ovs.Installed) bool {
		return slices.ContainsFunc(bundle.Delete, func(c ovs.Cookies) bool { return f.Cookie&c.Mask == c.Value })
	})
	for _, add := range bundle.Add {
		installed = slices.DeleteFunc(installed, func(f ovs.Installed) bool {
			return f.Table == add.Table && f.Priority == add.Priority && f.Match == add.Match
		})
		installed = append(installed, ovs.Installed{Flow: add})
	}
	return installed
}

func TestOneBundleLeadsFromAnySwitchesToAnyOthers(t *testing.T) {
	check(t, func(t *rapid.T) {
		_, installed := compileAll(drawSwitches(t))
		if lost := rapid.IntRange(-1, len(installed)-1).Draw(t, "lost"); lost >= 0 {
			installed = slices.Delete(installed, lost, lost+1)
		}
		programs, want := compileAll(drawSwitches(t))
		installed = apply(installed, Diff(installed, programs, nil))
		require.ElementsMatch(t, want, installed)
		require.True(t, Diff(installed, programs, nil).Empty(), "no flow has replaced another")
		for _, flow := range installed {
			require.Equal(t, Ours.Value, flow.Cookie&Ours.Mask)
		}
	})
}

func TestReorderingPortsChangesNoFlow(t *testing.T) {
	check(t, func(t *rapid.T) {
		for _, s := range drawSwitches(t) {
			want := Compile(s)
			s.Ports = rapid.Permutation(s.Ports).Draw(t, "order")
			require.Equal(t, want, Compile(s))
		}
	})
}

func lan(first int) Switch {
	return Switch{Chain: "a/x", MTU: 1500, Ports: []Port{{Endpoint: Endpoint{Number: first}}, {Endpoint: Endpoint{Number: first + 1}}, {Endpoint: Endpoint{Number: first + 2}}}}
}

func TestAnEditTouchesOnlyItsSwitchAndTakesItsAddressesAlong(t *testing.T) {
	before, installed := compileAll([]Switch{lan(1), lan(10)})
	for _, cookie := range []uint64{before[0].Cookie, before[1].Cookie, Ours.Value | 1, inheritedCookie("a/deleted"), inheritedCookie("a/unknown"), 0} {
		installed = append(installed, ovs.Installed{Flow: ovs.Flow{Cookie: cookie, Table: tableLearned}})
	}
	after, _ := compileAll([]Switch{lan(1), lan(20)})
	bundle := Diff(installed, after, []string{"a/x", "a/deleted"})
	assert.Equal(t, after[1].Flows, bundle.Add)
	assert.ElementsMatch(t, []ovs.Cookies{ovs.Cookie(before[1].Cookie), ovs.Cookie(Ours.Value | 1), ovs.Cookie(inheritedCookie("a/deleted"))}, bundle.Delete)
}

func TestFlowsGrowInStepWithPorts(t *testing.T) {
	size := func(ports int) int {
		s := Switch{MTU: 1500}
		for n := range ports {
			s.Ports = append(s.Ports, Port{Endpoint: Endpoint{Number: 100 + n}})
		}
		return len(fmt.Sprint(Compile(s).Flows))
	}
	assert.Less(t, size(50), 5*size(10))
}
