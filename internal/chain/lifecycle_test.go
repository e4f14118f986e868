//go:build root && linux

package chain_test

import (
	"fmt"
	"hash/fnv"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
)

func patch(definition svcv1.PatchDef) svcv1.InterfaceDefinition {
	return svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypePatch, Patch: &definition}
}

func TestDeletingEverythingLeavesTheBridgeAsItWasFound(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.addBridge("br-ovn")
	n.addBridge("br-ext")
	wire, host, vf := n.station("p0"), n.station("pf0hpf"), n.station("rep7")
	n.station("p1")
	n.pf0.Representor("pf0hpf", "c1pf0")
	n.IP("link set dev p0 up\nlink set dev rep7 up")
	// A flavor has added the uplinks, and somebody has flows of their own: one of them for the same port at the same priority.
	n.vsctl(`add-port br-sfc p0 -- set Interface p0 mtu_request=2000 external_ids:dpf-id=earlier external_ids:owner=flavor -- add-port br-sfc p1`)
	for _, flow := range []string{"priority=0,actions=drop", "cookie=7,priority=21,in_port=p1,actions=drop", "table=202,priority=1,udp,actions=drop"} {
		n.ofctl("add-flow", ports.Bridge, flow)
	}
	asFound := n.remember()

	n.startAgent()
	const awkward = "a \"b\"=c,\\ -- é\n"
	late := n.declare("vf", svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypeVF, VF: &svcv1.VF{VFID: 7, NICSelector: &svcv1.NICSelectorSpec{
		Type: svcv1.NICSelectorTypePCI, PCI: &svcv1.PCISelector{Address: "0000:03:00.0"}, ControllerNumber: new(int32(2)),
	}}})
	objects := []client.Object{
		n.declare("p0", physical("p0")), n.declare("p0-again", physical("p0")), n.declare("p1", physical("p1")),
		n.declare("host", svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypePF, PF: &svcv1.PF{}}),
		n.declare("ovn", svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypeOVN}),
		n.declare("ext", patch(svcv1.PatchDef{PeerBridge: "br-ext", PeerPatchName: "to-sfc", PeerExternalIDs: set{awkward: awkward}})),
		n.declare("v10", vlan("p0", 10)), n.declare("fw", service("fw", "in")), late,
		n.chain("one", withMTU(9000, switchOf("p0", "host", "vf", "fw"))), n.chain("two", switchOf("p1", "ovn"), switchOf("v10", "ext")),
	}
	n.expect(late, "0000:03:00.0 has no representor c2pf0vf7")
	n.pf0.Representor("rep7", "c2pf0vf7")
	n.create(n.pod("fw"))
	pod, network := n.sandbox(n.namespace, "fw-1"), n.network(object{"mtu": 9000})
	pod.mustAdd("in", network)
	n.ready(objects...)
	host.reaches(wire, frame{size: 9000})
	vf.reaches(host, frame{})
	state := n.state()
	assert.Equal(t, "physical", state.Ports["p1"].PortIDs["dpf-type"])
	assert.Equal(t, "puplinkbrovntobrsfc", state.Ports["puplinkbrsfctobrovn"].Peer)
	assert.Equal(t, "p_brsfc_to_to-sfc", state.Ports["to-sfc"].Peer)
	assert.Subset(t, state.Ports["to-sfc"].IDs, set{awkward: awkward, ports.IDKey: n.namespace + "/ext"})

	t.Log("A patch carries frames to the other bridge")
	n.ofctl("add-flow", "br-ext", "actions=in_port")
	assert.Equal(t, []int{10}, wire.reaches(wire, frame{vlan: 10}))

	// Counting a cached flow's packets can bring a learned address back, so that is done first.
	n.settle()
	require.NoError(t, pod.del("in", network))
	n.remove(objects...)
	asFound()
}

func TestWhatChangedWhileTheAgentWasAwayIsCaughtUpWith(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.station("a")
	n.station("b")
	n.startAgent()
	a, b, chain := n.declare("a", physical("a")), n.declare("b", physical("b")), n.chain("wire", switchOf("a", "b"))
	n.edit(b, func() { b.Annotations = set{svcv1.NoopPhysicalRemovalAnnotation: ""} })
	n.ready(a, b, chain)
	eventually(t, func(t *assert.CollectT) { assert.Contains(t, n.state().Ports["b"].IDs["pitcrew-claim"], "keep") })

	n.agent.stop(syscall.SIGKILL)
	for _, object := range []client.Object{a, b, chain} {
		n.edit(object, func() { object.SetFinalizers(nil) })
		n.remove(object)
	}
	n.startAgent()
	eventually(t, func(t *assert.CollectT) { assert.Empty(t, n.ofctl("--no-stats", "dump-flows", ports.Bridge)) })
	state := n.state()
	assert.NotContains(t, state.Ports, "a")
	require.Contains(t, state.Ports, "b")
	assert.Empty(t, state.Ports["b"].IDs)
}

func TestAnEntryIsReleasedOnlyOnceItsPortIsGone(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	a, b := n.station("a"), n.station("b")
	group := func(name, node, kind string, devices ...string) *svcv1.NodeServiceInterfaces {
		group := &svcv1.NodeServiceInterfaces{
			ObjectMeta: metav1.ObjectMeta{Namespace: settings.Namespace, Name: n.name + name},
			Spec:       svcv1.NodeServiceInterfacesSpec{Node: node, Type: kind},
		}
		for _, device := range devices {
			group.Spec.Interfaces = append(group.Spec.Interfaces, svcv1.InterfaceEntry{
				Name: svcv1.EntryName(n.namespace, device), Labels: set{"port": device}, InterfaceDefinition: physical(device),
			})
		}
		n.create(group)
		return group
	}
	strangers := []client.Object{group("-vpc", n.name, svcv1.NSITypeVPC, "x"), group("-far", "elsewhere", svcv1.NSITypeSFC, "y")}
	ours, chain := group("-sfc", n.name, svcv1.NSITypeSFC, "a", "b"), n.chain("wire", switchOf("a", "b"))
	n.ready(ours, chain)
	a.reaches(b, frame{})
	released := func(want metav1.ConditionStatus) {
		t.Helper()
		eventually(t, func(t *assert.CollectT) {
			require.NoError(t, n.refresh(ours))
			condition := meta.FindStatusCondition(ours.Status.InterfaceStatuses[1].Conditions, svcv1.ConditionResourceReleased)
			require.NotNil(t, condition)
			assert.Equal(t, want, condition.Status)
			assert.Equal(t, ours.Generation, condition.ObservedGeneration)
		})
	}

	n.stopOVS()
	n.edit(ours, func() { ours.Spec.Interfaces[1].Terminating = true })
	released(metav1.ConditionFalse)
	n.startOVS()
	released(metav1.ConditionTrue)
	assert.NotContains(t, n.state().Ports, "b")
	n.expect(chain, "no interface matches the labels port=b")

	n.edit(ours, func() { ours.Spec.Interfaces = slices.Delete(ours.Spec.Interfaces, 1, 2) })
	n.ready(ours)
	assert.Len(t, ours.Status.InterfaceStatuses, 1)
	n.remove(ours)
	assert.Len(t, n.state().Ports, 1, "only the bridge's own port is left")
	for _, stranger := range strangers {
		version := stranger.GetResourceVersion()
		require.NoError(t, n.refresh(stranger))
		assert.Equal(t, version, stranger.GetResourceVersion())
	}
}

func TestABadInterfaceSaysWhyAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.addBridge("br-ext")
	n.station("taken")
	n.vsctl("add-port br-ext taken")
	n.startAgent()
	bad := map[string]svcv1.InterfaceDefinition{
		"is not a usable name":                 physical("--all"),
		"could not open network device absent": physical("absent"),
		"port taken is on bridge br-ext":       physical("taken"),
		`bridge "br-none" does not exist`:      patch(svcv1.PatchDef{PeerBridge: "br-none"}),
		"cannot lead from br-sfc to itself":    patch(svcv1.PatchDef{PeerBridge: ports.Bridge}),
		"exists and is of another kind":        patch(svcv1.PatchDef{PeerBridge: "br-ext", PeerPatchName: "taken"}),
		"peerExternalIDs cannot hold":          patch(svcv1.PatchDef{PeerBridge: "br-ext", PeerExternalIDs: set{"k": "\x00"}}),
		"vlanID must be from 1 to 4094":        vlan("a", 4095),
		`the parentInterfaceRef "nobody"`:      vlan("nobody", 10),
	}
	declared := map[string]client.Object{}
	for cause, definition := range bad {
		declared[cause] = n.declare(fmt.Sprintf("bad-%d", len(declared)), definition)
	}
	a, b := n.attach("a"), n.attach("b")
	n.ready(n.chain("wire", switchOf("a", "b")))
	a.reaches(b, frame{})
	for cause, object := range declared {
		n.expect(object, cause)
		n.remove(object)
	}
	assert.Equal(t, "br-ext", n.state().Ports["taken"].Bridge)
}

func TestWhatDPFsControllerLeftGoesWithItsObjects(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.addBridge("br-old")
	n.addBridge("br-new")
	asFound := n.remember()
	for i, name := range []string{"deleted", "unresolved"} {
		hash := fnv.New64a()
		hash.Write([]byte(n.namespace + "/" + name))
		n.ofctl("add-flow", ports.Bridge, fmt.Sprintf("cookie=%#x,priority=20,in_port=%d,actions=drop", hash.Sum64(), i+1))
		n.vsctl(`add-port br-sfc p_brsfc_to_%s -- set Interface p_brsfc_to_%[1]s type=patch options:peer=%[1]s external_ids:dpf-id=%[2]s/%[1]s
			-- add-port br-old %[1]s -- set Interface %[1]s type=patch options:peer=p_brsfc_to_%[1]s external_ids:dpf-id=%[2]s/%[1]s`, name, n.namespace)
	}
	deleted := map[string]client.Object{
		svcv1.ServiceChainFinalizer:     n.chain("deleted", switchOf("deleted")),
		svcv1.ServiceInterfaceFinalizer: n.declare("deleted", patch(svcv1.PatchDef{PeerBridge: "br-old", PeerPatchName: "deleted"})),
	}
	for finalizer, object := range deleted {
		n.edit(object, func() { object.SetFinalizers([]string{finalizer}) })
		require.NoError(t, n.api.Delete(t.Context(), object))
	}
	moved, chain := n.declare("unresolved", patch(svcv1.PatchDef{PeerBridge: "br-new", PeerPatchName: "unresolved"})), n.chain("unresolved", switchOf("nothing"))
	n.startAgent()

	n.ready(moved)
	n.expect(chain, "no interface matches")
	assert.Equal(t, "br-new", n.state().Ports["unresolved"].Bridge)
	assert.Empty(t, n.ofctl("--no-stats", "dump-flows", ports.Bridge))
	n.remove(moved)
	asFound()
}

func TestAnObjectActsOnlyOnceItHasItsFinalizer(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.station("a")
	n.station("b")
	// The API server refuses the finalizer, until the label is taken off.
	policy := metav1.ObjectMeta{Name: n.name}
	n.create(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: policy, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			ObjectSelector: &metav1.LabelSelector{MatchLabels: set{"frozen": n.name}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{svcv1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"serviceinterfaces"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "!('frozen' in object.metadata.labels)"}},
	}})
	n.create(&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: policy, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: n.name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}})
	n.declare("a", physical("a"))
	frozen := &svcv1.ServiceInterface{ObjectMeta: n.meta("b"), Spec: svcv1.ServiceInterfaceSpec{Node: n.name, InterfaceDefinition: physical("b")}}
	frozen.Labels["frozen"] = n.name
	n.create(frozen)
	eventually(t, func(t *assert.CollectT) {
		assert.ErrorContains(t, n.api.Update(n.t.Context(), frozen.DeepCopy(), client.DryRunAll), "denied")
	})
	chain := n.chain("wire", switchOf("a", "b"))
	n.startAgent()

	n.expect(chain, "no interface matches the labels port=b")
	assert.NotContains(t, n.state().Ports, "b")
	n.edit(frozen, func() { delete(frozen.Labels, "frozen") })
	n.ready(chain)
}
