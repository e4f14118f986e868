package fanout_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func TestASetOfTheUsersOwnFollowsItsNodes(t *testing.T) {
	r := newRig(t)
	c := r.east
	uplinks, set := add[svcv1.ServiceInterfaceSet](c, "p0", `spec: `+uplinkSet("null", "p0")), add[svcv1.ServiceChainSet](c, "wire", `spec: `+chainSet(dpus, "p0"))
	c.awaitReady(uplinks, set)

	long := strings.Repeat("a.", 100) + "example"
	c.addNode(long)
	c.awaitField(set, "status>numberReady", "3")
	c.patch(node("east-1"), `{metadata: {labels: {role: spare}}}`)
	c.awaitGone(c.chainOf("east-1"))
	c.awaitEntries("east-1", "p0")

	c.patch(set, `{spec: {nodeSelector: {matchExpressions: [{key: role, operator: In}]}}}`)
	c.await(set, svcv1.ConditionReady, svcv1.ReasonFailure, "spec.nodeSelector.matchExpressions[0].values")
	assert.Never(t, func() bool { return !c.has(c.chainOf("east-2")) }, quiet, tick, "a bad selector removes nothing")
	c.patch(set, `{spec: {nodeSelector: {matchLabels: {role: none}, matchExpressions: null}}}`)
	c.awaitReady(set)
	assert.Empty(t, c.chains(t))
}

// chainOf returns the ServiceChain that a node has, or one that does not exist.
func (c *cluster) chainOf(node string) *svcv1.ServiceChain {
	var list svcv1.ServiceChainList
	if c.List(c.t.Context(), &list, client.MatchingFields{"spec.node": node}) != nil || len(list.Items) == 0 {
		return ref[svcv1.ServiceChain](c.rig, "none")
	}
	return &list.Items[0]
}

func TestADeletedNodeStrandsNoFinalizer(t *testing.T) {
	r := newRig(t)
	c := r.east
	legacy := add[svcv1.ServiceInterfaceSet](c, "p1", `{metadata: {annotations: {`+svcv1.InterfaceModeAnnotation+`: legacy}}, spec: `+uplinkSet(dpus, "p1")+`}`)
	c.awaitReady(legacy, add[svcv1.ServiceInterfaceSet](c, "p0", `spec: `+uplinkSet(dpus, "p0")), add[svcv1.ServiceChainSet](c, "wire", `spec: `+chainSet(dpus, "p0", "p1")))
	own := add[svcv1.ServiceInterface](c, "own", `spec: {node: east-1, interfaceType: ovn}`)
	c.awaitReady(own)
	chain, holder := c.chainOf("east-1"), c.holder(t, "east-1")
	require.Equal(t, []string{svcv1.ServiceChainFinalizer}, chain.Finalizers)
	require.Equal(t, []string{svcv1.NodeServiceInterfacesFinalizer}, holder.Finalizers)

	r.down.Store("east-1", true)
	c.delete(node("east-1"))
	c.awaitGone(chain)
	c.awaitGone(holder)
	c.awaitField(legacy, "status>numberApplied", "1")
	c.awaitReady(legacy)
	require.True(t, c.has(own), "only its author deletes it")
	c.delete(own)
	c.awaitGone(own)
}

func TestAnEntryGoesOnlyOnceTheNodeHasReleasedIt(t *testing.T) {
	r := newRig(t)
	c := r.east
	p0, p1 := add[svcv1.ServiceInterfaceSet](c, "p0", `spec: `+uplinkSet(dpus, "p0")), add[svcv1.ServiceInterfaceSet](c, "p1", `spec: `+uplinkSet("null", "p1"))
	c.awaitReady(p0, p1)
	assert.Equal(t, svcv1.InterfaceModeNSI, p0.Annotations[svcv1.InterfaceModeAnnotation])
	holder := c.holder(t, "east-1")
	assert.Equal(t, home, holder.Namespace)
	assert.Equal(t, map[string]string{svcv1.NodeLabel: "east-1", svcv1.NSITypeLabel: "sfc"}, holder.Labels)

	r.down.Store("east-1", true)
	c.patch(node("east-1"), `{metadata: {labels: {role: spare}}}`)
	c.awaitEntries("east-1", "-p0", "p1")
	c.await(p0, svcv1.ConditionReady, svcv1.ReasonPending, "these nodes have yet to let go: east-1")
	c.awaitReady(p1) // Its entry did not change, so the node's old report holds.

	c.patch(node("east-1"), `{metadata: {labels: {role: dpu}}}`)
	c.await(p0, svcv1.ConditionReady, svcv1.ReasonPending, "1 of 2 nodes lack the current template: east-1")
	c.awaitEntries("east-1", "-p0", "p1")
	r.down.Clear()
	c.awaitReady(p0)
	c.awaitEntries("east-1", "p0", "p1")

	r.down.Store("east-1", true)
	c.patch(p1, `{spec: {template: {spec: {physical: {interfaceName: p2}}}}}`)
	c.await(p1, svcv1.ConditionReady, svcv1.ReasonPending, "1 of 2 nodes are not ready: node east-1")
	c.delete(p0)
	c.delete(p1)
	c.awaitEntries("east-1", "-p0", "-p1")
	c.await(p0, svcv1.ConditionReady, svcv1.ReasonAwaitingDeletion, "let go: east-1")
	r.down.Clear()
	c.awaitGone(p0)
	c.awaitGone(p1)
	assert.False(t, c.has(holder))
}

func TestAnInterfaceOfAVirtualNetworkWaitsForItsProvisionerAndCanBeDeleted(t *testing.T) {
	r := newRig(t)
	parent := add[svcv1.DPUServiceInterface](r.host, "pf0", `spec: {template: {metadata: {labels: {`+svcv1.VPCProvisionerLabel+`: ovn}},
  spec: {template: {spec: {interfaceType: pf, pf: {pfID: 0, virtualNetwork: blue}}}}}}`)
	r.host.await(parent, svcv1.ConditionReady, svcv1.ReasonPending, "east-1")
	r.east.awaitEntries("east-1", "pf0")
	assert.Equal(t, "vpc-ovn", r.east.holder(t, "east-1").Spec.Type)
	r.host.delete(parent)
	r.host.awaitGone(parent)
}

func TestASetKeepsItsModeForLife(t *testing.T) {
	r := newRig(t)
	c := r.east
	r.stop()
	inherited := add[svcv1.ServiceInterface](c, "p0-east-1", fmt.Sprintf(`{metadata: {labels: {%s: p0, %s: %s}}, spec: {node: east-1, interfaceType: physical, physical: {interfaceName: p0}}}`,
		svcv1.ServiceInterfaceSetNameLabel, svcv1.ServiceInterfaceSetNamespaceLabel, r.namespace))
	set := add[svcv1.ServiceInterfaceSet](c, "p0", `spec: `+uplinkSet(dpus, "p0"))
	r.start()
	c.awaitReady(set)
	mode := "metadata>annotations>" + svcv1.InterfaceModeAnnotation
	c.awaitField(set, mode, "legacy")
	c.awaitField(inherited, "metadata>uid", string(inherited.UID))
	c.awaitField(inherited, "metadata>labels>interface", "p0")

	c.patch(set, `{metadata: {annotations: {`+svcv1.InterfaceModeAnnotation+`: nsi}}}`)
	c.awaitField(set, mode, "legacy")

	// The template's wish counts in west, where the set is new, and then no more.
	parent := r.addUplink("p0")
	r.host.awaitReady(parent)
	r.host.patch(parent, `{spec: {template: {metadata: {annotations: {`+svcv1.InterfaceModeAnnotation+`: legacy}}}}}`)
	r.host.awaitReady(parent)
	c.awaitField(set, mode, "legacy")
	r.west.awaitField(set, mode, "nsi")
	for c, want := range map[*cluster][2]int{r.east: {2, 0}, r.west: {0, 2}} {
		var single svcv1.ServiceInterfaceList
		var grouped svcv1.NodeServiceInterfacesList
		require.NoError(t, c.List(t.Context(), &single))
		require.NoError(t, c.List(t.Context(), &grouped))
		assert.Equal(t, want, [2]int{len(single.Items), len(grouped.Items)}, c.name)
	}
}

func TestAWriteThatTheClusterRefusesShowsWithItsCause(t *testing.T) {
	r := newRig(t)
	c := r.east
	set := add[svcv1.ServiceChainSet](c, "own", `spec: `+chainSet(dpus, "p0"))
	c.awaitField(set, "status>numberApplied", "2")
	// No controller empties the namespace, so it stays closed to new objects.
	c.delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}})
	r.eventually(func(t *assert.CollectT) {
		assert.ErrorContains(t, c.Create(c.t.Context(), ref[corev1.ConfigMap](r, "probe"), client.DryRunAll), "being terminated")
	})

	c.addNode("east-3")
	c.await(set, svcv1.ConditionServiceChainsReconciled, svcv1.ReasonError, "node east-3: ")
	c.await(set, svcv1.ConditionReady, svcv1.ReasonPending, "because it is being terminated")
	r.host.await(r.addUplink("p0"), svcv1.ConditionReady, svcv1.ReasonFailure, "because it is being terminated")
	r.west.awaitReady(ref[svcv1.ServiceInterfaceSet](r, "p0"))
}
