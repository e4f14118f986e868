package fanout_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestAChainReachesEveryNodeIsChangedAndIsDeletedInOrder(t *testing.T) {
	r := newRig(t)
	p0, chain := r.addUplink("p0"), r.addChain("wire", "p0", "p1")
	r.host.await(chain, svcv1.ConditionReady, svcv1.ReasonPending, "DPUCluster "+home+"/east: 2 of 2 nodes are not ready: node east-1: switches[0].ports[1]: no interface matches the labels interface=p1")
	r.host.await(chain, svcv1.ConditionServiceChainSetReconciled, svcv1.ReasonSuccess, "")
	r.host.awaitReady(p0, r.addUplink("p1"), chain)

	set := ref[svcv1.ServiceChainSet](r, "wire")
	for _, c := range []*cluster{r.east, r.west} {
		c.awaitField(set, "metadata>labels", fmt.Sprintf(`{tier: edge, %s: wire, %s: %s}`, svcv1.DPUServiceChainNameLabel, svcv1.DPUServiceChainNamespaceLabel, r.namespace))
		c.awaitField(set, "status>numberApplied", "2")
		c.awaitField(set, "status>numberReady", "2")
		chains := c.chains(t)
		require.ElementsMatch(t, []string{c.name + "-1", c.name + "-2"}, slices.Collect(maps.Keys(chains)))
		assert.Equal(t, map[string]string{"team": "net", svcv1.ServiceChainSetNameLabel: "wire", svcv1.ServiceChainSetNamespaceLabel: r.namespace}, chains[c.name+"-1"].Labels)
	}

	first := r.west.chains(t)["west-1"]
	r.down.Store("west-2", true)
	r.host.patch(chain, `{spec: {template: {metadata: null, spec: {template: {metadata: {labels: {team: null}}, spec: {switches: [{serviceMTU: 9000, ports: [{serviceInterface: {matchLabels: {interface: p0}}}]}]}}}}}}`)
	r.host.await(chain, svcv1.ConditionReady, svcv1.ReasonPending, "1 of 2 nodes are not ready: node west-2: not reconciled yet")
	changed := r.west.chains(t)["west-1"]
	assert.Equal(t, first.UID, changed.UID, "a chain is changed in place")
	assert.EqualValues(t, 9000, changed.Spec.Switches[0].ServiceMTU)
	assert.NotContains(t, changed.Labels, "team")
	r.west.awaitField(set, "metadata>labels>tier", "null")

	r.host.delete(chain)
	r.host.await(chain, svcv1.ConditionReady, svcv1.ReasonAwaitingDeletion, "ServiceChainSet wire is being deleted: these nodes have yet to let go: west-2")
	r.east.awaitGone(set)
	assert.True(t, r.west.has(set))
	r.down.Clear()
	r.host.awaitGone(chain)
	assert.False(t, r.west.has(set))
	assert.Empty(t, r.east.chains(t))
	assert.Empty(t, r.west.chains(t))
}

func TestAServicePortNeedsARunningPod(t *testing.T) {
	r := newRig(t)
	r.host.delete(r.west.dpuCluster())
	r.east.delete(node("east-2"))
	add[svcv1.DPUServiceInterface](r.host, "in", `spec: {template: {spec: {template: {metadata: {labels: {interface: in}},
  spec: {interfaceType: service, service: {serviceID: fw, network: sfc, interfaceName: in}}}}}}`)
	chain := r.addChain("wire", "in")
	r.host.await(chain, svcv1.ConditionReady, svcv1.ReasonPending, "service fw has no pod on the node")
	pod := add[corev1.Pod](r.east, "fw", `{metadata: {labels: {`+svcv1.ServiceLabel+`: fw}}, spec: {nodeName: east-1, containers: [{name: fw, image: fw}]}}`)
	r.host.await(chain, svcv1.ConditionReady, svcv1.ReasonPending, "pod fw is not running")
	require.NoError(t, r.east.Status().Patch(t.Context(), pod, mergePatch(t, `{status: {phase: Running}}`)))
	r.host.awaitReady(chain)
}

func TestDriftIsRepairedAtEveryLevel(t *testing.T) {
	r := newRig(t)
	r.host.awaitReady(r.addUplink("p0"), r.addChain("wire", "p0"))
	const other = `{switches: [{ports: [{serviceInterface: {matchLabels: {a: b}}}]}]}`
	const right = `[{serviceMTU: 1500, ports: [{serviceInterface: {matchLabels: {interface: p0}}}]}]`

	chain := r.east.chains(t)["east-1"]
	r.east.patch(chain, `{metadata: {labels: null, annotations: {note: mine}}, spec: `+other+`}`)
	r.east.awaitField(chain, "spec>switches", right)
	r.east.awaitField(chain, "metadata>labels>team", "net")
	r.east.awaitField(chain, "metadata>annotations>note", "mine")
	r.east.patch(chain, `{spec: {node: east-2}}`)
	r.east.awaitField(chain, "spec>node", "east-1")

	set := ref[svcv1.ServiceChainSet](r, "wire")
	r.east.patch(set, `{metadata: {labels: null}, spec: {template: {spec: `+other+`}}}`)
	r.east.awaitField(set, "spec>template>spec>switches", right)
	r.east.awaitField(set, "metadata>labels>tier", "edge")

	holder := r.east.holder(t, "east-1")
	r.east.patch(holder, `{spec: {interfaces: [{name: `+r.namespace+`_p0, interfaceType: ovn}, {name: foreign, interfaceType: ovn}]}}`)
	r.eventually(func(t *assert.CollectT) {
		assert.Equal(t, &svcv1.Physical{InterfaceName: "p0"}, r.east.holder(t, "east-1").Spec.Interfaces[0].Physical)
	})
	r.east.awaitEntries("east-1", "p0", "foreign")

	r.west.load(t, set)
	for _, object := range []client.Object{r.west.chains(t)["west-1"], r.west.holder(t, "west-1"), set} {
		uid := object.GetUID()
		r.west.delete(object)
		r.eventually(func(t *assert.CollectT) {
			r.west.load(t, object)
			assert.NotEqual(t, uid, object.GetUID())
		})
	}
	r.west.awaitReady(ref[svcv1.ServiceChainSet](r, "wire"))
}

func TestCopiesFollowTheClusterSelector(t *testing.T) {
	r := newRig(t)
	parent := add[svcv1.DPUServiceInterface](r.host, "p0", `spec: {clusterSelector: {matchLabels: {side: east}}, template: {spec: `+uplinkSet(dpus, "p0")+`}}`)
	set := ref[svcv1.ServiceInterfaceSet](r, "p0")
	r.host.awaitReady(parent)
	assert.True(t, r.east.has(set))
	assert.False(t, r.west.has(set))

	r.host.patch(parent, `{spec: {clusterSelector: null, dpuClusterSelector: {matchLabels: {side: west}}}}`)
	r.west.awaitReady(set)
	r.east.awaitGone(set)

	r.host.patch(parent, `{spec: {dpuClusterSelector: {matchExpressions: [{key: side, operator: Near}]}}}`)
	r.host.await(parent, svcv1.ConditionReady, svcv1.ReasonFailure, `the cluster selector is invalid: "Near"`)
	assert.Never(t, func() bool { return !r.west.has(set) }, quiet, tick, "a bad selector removes nothing")
	r.host.patch(parent, `{spec: {dpuClusterSelector: {matchExpressions: null}}}`)

	r.host.patch(r.west.dpuCluster(), `{metadata: {labels: {side: none}}}`)
	r.west.awaitGone(set)
	r.host.await(parent, svcv1.ConditionReady, svcv1.ReasonPending, "no DPUCluster is selected")
}

func TestSomeoneElsesObjectIsNotOverwritten(t *testing.T) {
	r := newRig(t)
	theirs := add[svcv1.ServiceInterfaceSet](r.east, "p0", `spec: `+uplinkSet(dpus, "p7"))
	same := add[svcv1.ServiceInterfaceSet](r.west, "p0", `spec: `+uplinkSet(dpus, "p0"))
	parent := r.addUplink("p0")
	r.host.await(parent, svcv1.ConditionReady, svcv1.ReasonFailure, "east: ServiceInterfaceSet "+r.namespace+"/p0 exists and belongs to something else")
	r.east.awaitField(theirs, "spec>template>spec>physical", "{interfaceName: p7}")
	r.west.awaitField(same, "metadata>labels>"+svcv1.DPUServiceInterfaceNameLabel, "p0")
	r.east.delete(theirs)
	r.host.awaitReady(parent)
}

func TestAClusterThatHangsHoldsUpNoOther(t *testing.T) {
	r := newRig(t)
	doomed := r.addUplink("doomed")
	r.host.awaitReady(doomed)
	resume := r.east.hang()

	// More than a cluster has workers, so that all of east's are stuck.
	var parents []*svcv1.DPUServiceInterface
	for i := range 10 {
		parents = append(parents, r.addUplink(fmt.Sprint("p", i)))
	}
	require.Eventually(t, func() bool { return r.east.stuck.Load() > 0 }, patience, tick)
	onlyWest := add[svcv1.DPUServiceInterface](r.host, "west", `spec: {dpuClusterSelector: {matchLabels: {side: west}}, template: {spec: `+uplinkSet(dpus, "west")+`}}`)
	r.host.awaitReady(onlyWest)
	r.host.delete(onlyWest)
	r.host.awaitGone(onlyWest)
	for _, parent := range parents {
		r.west.awaitReady(ref[svcv1.ServiceInterfaceSet](r, parent.Name))
	}
	r.host.await(parents[0], svcv1.ConditionReady, svcv1.ReasonPending, "DPUCluster "+home+"/east: ")

	r.east.setPhase(provisioningv1.ClusterNotReady)
	r.host.await(parents[0], svcv1.ConditionServiceInterfaceSetReconciled, svcv1.ReasonSuccess, "")
	r.host.await(parents[0], svcv1.ConditionReady, svcv1.ReasonPending, "east: it is not Ready")
	r.host.delete(doomed)
	r.west.awaitGone(ref[svcv1.ServiceInterfaceSet](r, "doomed"))
	r.host.await(doomed, svcv1.ConditionReady, svcv1.ReasonAwaitingDeletion, "east: it is not Ready")

	resume()
	r.east.setPhase(provisioningv1.ClusterReady)
	r.host.awaitGone(doomed)
	assert.False(t, r.east.has(ref[svcv1.ServiceInterfaceSet](r, "doomed")))
	r.host.awaitReady(parents[0], parents[9])
}

func TestWhatChangedWithoutAManagerIsCaughtUp(t *testing.T) {
	r := newRig(t)
	chain := r.addChain("wire", "p0")
	r.host.awaitReady(r.addUplink("p0"), chain)
	r.stop()
	r.down.Store("east-2", true)
	holder := r.east.holder(t, "east-2")
	r.east.delete(node("east-2"))
	r.host.patch(chain, `{metadata: {finalizers: null}}`)
	r.host.delete(chain)

	r.start()
	r.east.awaitGone(holder)
	for _, c := range []*cluster{r.east, r.west} {
		c.awaitGone(ref[svcv1.ServiceChainSet](r, "wire"))
		r.eventually(func(t *assert.CollectT) { assert.Empty(t, c.chains(t)) })
	}
}

func TestAnUnrelatedNodeLabelAndARestartCostNoWrites(t *testing.T) {
	r := newRig(t)
	r.east.install(ipPools, cidrPools, attachments)
	r.west.install(ipPools, cidrPools, attachments)
	r.host.awaitReady(r.addUplink("p0"), r.addChain("wire", "p0"),
		add[svcv1.DPUServiceInterface](r.host, "p1", `spec: {template: {metadata: {annotations: {`+svcv1.InterfaceModeAnnotation+`: legacy}}, spec: `+uplinkSet(dpus, "p1")+`}}`),
		add[svcv1.DPUServiceNAD](r.host, "sfc", `spec: {resourceType: sf}`),
		add[svcv1.DPUServiceIPAM](r.host, "pool", `spec: {ipv4Subnet: {subnet: 10.0.0.0/24, gateway: 10.0.0.1, perNodeIPCount: 10, blocksPerDPUCluster: 2}}`))
	settled := len(r.writes(""))

	r.east.patch(node("east-1"), `{metadata: {labels: {unrelated: "1"}}}`)
	require.Eventually(t, func() bool { return r.links.Get(r.east.key()).Node("east-1").Labels["unrelated"] == "1" }, patience, tick)
	assert.Never(t, func() bool { return len(r.writes("")) > settled }, 2*quiet, tick)
	require.Empty(t, r.writes("")[settled:], "an unrelated label")

	r.stop()
	r.start()
	// A canary of each kind, in another namespace, shows that the controllers have run.
	settledIn := r.namespace
	r.namespace = labtest.Namespace(t, r.host)
	const none = `{matchLabels: {role: none}}`
	r.host.awaitReady(
		add[svcv1.DPUServiceChain](r.host, "canary", `spec: {template: {spec: `+chainSet(none, "p0")+`}}`),
		add[svcv1.DPUServiceInterface](r.host, "canary", `spec: {template: {spec: `+uplinkSet(none, "p0")+`}}`),
		add[svcv1.DPUServiceNAD](r.host, "canary", `spec: {resourceType: sf}`),
		add[svcv1.DPUServiceIPAM](r.host, "canary", `spec: {ipv4Network: {network: 10.1.0.0/24, prefixSize: 31, subnetsPerDPUCluster: 4}}`))
	assert.Empty(t, slices.DeleteFunc(r.writes("")[settled:], func(line string) bool {
		return !strings.Contains(line, "/"+settledIn+"/") && !strings.Contains(line, "/"+home+"/")
	}), "a restart")

	r.east.patch(node("east-1"), `{metadata: {labels: {role: spare}}}`)
	r.eventually(func(t *assert.CollectT) { assert.Len(t, r.east.chains(t), 1) })
	assert.Empty(t, slices.DeleteFunc(r.writes("")[settled:], func(line string) bool {
		return !strings.Contains(line, "east-2") && !strings.Contains(line, "west-")
	}), "a label that matters touches no other node")
}
