package bridge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
)

// Sync is tested on a real switch, in internal/chain. Here are the cases that its build or its tools cannot show.

func physical(name string) ports.Interface {
	return ports.Interface{Namespace: "a", Name: name, Labels: map[string]string{"port": name}, InterfaceDefinition: svcv1.InterfaceDefinition{
		InterfaceType: svcv1.InterfaceTypePhysical, Physical: &svcv1.Physical{InterfaceName: name},
	}}
}

func stateWith(found ...*ovs.Port) *ovs.State {
	s := &ovs.State{Bridges: map[string]ovs.Bridge{ports.Bridge: {Userspace: true}, "br-ovn": {}, "br-x": {}}, Ports: map[string]*ovs.Port{}}
	for _, port := range found {
		s.Ports[port.Name] = port
	}
	return s
}

func TestANewPortIsDPDKWhereTheSwitchHasThatAndAFoundOneKeepsItsType(t *testing.T) {
	typeOf := func(b Bridge, state *ovs.State, types ...string) string {
		state.Types = types
		p := newPlanner(b, Objects{Interfaces: ports.Interfaces{physical("p0")}}, state, switchdev.Ports{})
		return p.wanted(p.needs["p0"]).Type
	}
	assert.Equal(t, ovs.TypeDPDK, typeOf(Bridge{}, stateWith(), "dpdk", "system"))
	assert.Equal(t, ovs.TypeSystem, typeOf(Bridge{}, stateWith(), "system"))
	assert.Equal(t, "doca", typeOf(Bridge{PortType: "doca"}, stateWith(), "dpdk", "doca"))
	assert.Equal(t, "afxdp", typeOf(Bridge{}, stateWith(&ovs.Port{Name: "p0", Bridge: ports.Bridge, Type: "afxdp"}), "dpdk"))
}

func patchTo(namespace, name, bridge, peer string) ports.Interface {
	return ports.Interface{Namespace: namespace, Name: name, InterfaceDefinition: svcv1.InterfaceDefinition{
		InterfaceType: svcv1.InterfaceTypePatch, Patch: &svcv1.PatchDef{PeerBridge: bridge, PeerPatchName: peer},
	}}
}

func TestAPatchIsNamedByItsBridgesAndItsHash(t *testing.T) {
	near, far := patchNames(patchTo("a", "b", "br-ovn", ""))
	// The 32-bit FNV-1a of "a/b".
	assert.Equal(t, []string{"p_brsfc_to_brovn_3a8e75c1", "p_brovn_to_brsfc_3a8e75c1"}, []string{near, far})
}

func TestANewcomerCannotTakeAnotherInterfacesPatch(t *testing.T) {
	first, second := patchTo("z", "first", "br-ovn", "shared"), patchTo("a", "second", "br-x", "shared")
	p := newPlanner(Bridge{}, Objects{Interfaces: ports.Interfaces{first}}, stateWith(), switchdev.Ports{})
	state := stateWith(p.wanted(p.needs["shared"]), p.wanted(p.needs["p_brsfc_to_shared"]))

	p = newPlanner(Bridge{}, Objects{Interfaces: ports.Interfaces{second, first}}, state, switchdev.Ports{})
	assert.Equal(t, failure("interface z/first has a different port named shared"), p.links[KeyOf(second)].problem)
	assert.True(t, p.transaction(false).Empty())
}

func TestPortsThatAreNotOursToUseAreRefusedAndLeftAlone(t *testing.T) {
	for want, port := range map[string]*ovs.Port{
		"part of an Open vSwitch bond": {Bonded: true},
		"belongs to a pod":             {IDs: map[string]string{ports.IDKey: "a/pod/net1"}},
	} {
		port.Name, port.Bridge = "p0", ports.Bridge
		p := newPlanner(Bridge{}, Objects{Interfaces: ports.Interfaces{physical("p0")}}, stateWith(port), switchdev.Ports{})
		assert.Contains(t, p.links[KeyOf(physical("p0"))].problem.Message, want)
		assert.True(t, p.transaction(false).Empty())
	}
	damaged := &ovs.Port{Name: "p0", Bridge: ports.Bridge, IDs: map[string]string{claimKey: `{"created":true,`}}
	assert.True(t, newPlanner(Bridge{}, Objects{}, stateWith(damaged), switchdev.Ports{}).transaction(false).Empty())
}

func TestAContestedPortGoesToItsHolderAndOtherwiseToTheOlderChain(t *testing.T) {
	chain := func(name string, created int64) svcv1.ServiceChain {
		port := svcv1.Port{ServiceInterface: svcv1.ServiceIfc{MatchLabels: map[string]string{"port": "p0"}}}
		return svcv1.ServiceChain{
			ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: name, CreationTimestamp: metav1.NewTime(time.Unix(created, 0))},
			Spec:       svcv1.ServiceChainSpec{Switches: []svcv1.Switch{{Ports: []svcv1.Port{port}}}},
		}
	}
	winners := func(chains ...svcv1.ServiceChain) (names []string) {
		state := stateWith(&ovs.Port{Name: "p0", Bridge: ports.Bridge, Number: 1})
		for _, w := range newPlanner(Bridge{}, Objects{Interfaces: ports.Interfaces{physical("p0")}, Chains: chains}, state, switchdev.Ports{}).wire() {
			if len(w.compile()) > 0 {
				require.Zero(t, w.problem())
				names = append(names, w.key.Name)
			}
		}
		return names
	}
	old, young := chain("z-old", 1), chain("a-young", 2)
	assert.Equal(t, []string{"z-old"}, winners(young, old))
	young.Status.Switches = []svcv1.WiredSwitch{{Ports: []svcv1.WiredPort{{Interface: "p0", BridgePort: "p0"}}}}
	assert.Equal(t, []string{"a-young"}, winners(young, old))

	// The device goes for a while, and the status follows.
	for range 2 {
		away := newPlanner(Bridge{}, Objects{Interfaces: ports.Interfaces{physical("p0")}, Chains: []svcv1.ServiceChain{old, young}}, stateWith(), switchdev.Ports{}).wire()
		old.Status.Switches, young.Status.Switches = away[0].status(nil, false), away[1].status(nil, false)
	}
	assert.Empty(t, young.Status.Switches[0].Ports[0].BridgePort)
	assert.Equal(t, []string{"a-young"}, winners(young, old))

	young.DeletionTimestamp = &metav1.Time{}
	assert.Equal(t, []string{"z-old"}, winners(young, old))
}

func TestASharedPortStaysIfAnyOfItsInterfacesAsks(t *testing.T) {
	plain, annotated := physical("p0"), physical("p0")
	annotated.Name, annotated.Annotations = "z", map[string]string{svcv1.NoopPhysicalRemovalAnnotation: ""}
	p := newPlanner(Bridge{}, Objects{Interfaces: ports.Interfaces{plain, annotated}}, stateWith(), switchdev.Ports{})
	port := p.wanted(p.needs["p0"])
	keeps := func(leaving ...ports.Interface) bool {
		c, spent := newPlanner(Bridge{}, Objects{Interfaces: leaving}, stateWith(port), switchdev.Ports{}).spent(port)
		require.True(t, spent)
		return c.Keep
	}
	plain.Leaving, annotated.Leaving = true, true
	assert.True(t, keeps(plain, annotated))
	assert.True(t, keeps(annotated, plain))
	annotated.Annotations = nil
	assert.False(t, keeps(plain, annotated))
}

func TestAnUplinkIsRaisedToTheConfiguredMTUAndNeverLowered(t *testing.T) {
	for found, want := range map[int]int{1500: 9000, 9216: 0} {
		state := stateWith(&ovs.Port{Name: "p0", Bridge: ports.Bridge, MTU: found})
		p := newPlanner(Bridge{UplinkMTU: 9000}, Objects{Interfaces: ports.Interfaces{physical("p0")}}, state, switchdev.Ports{})
		assert.Equal(t, want, p.wanted(p.needs["p0"]).MTURequest)
	}
}
