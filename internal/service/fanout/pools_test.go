package fanout_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
)

const nodeSelector = `{nodeSelectorTerms: [{matchExpressions: [{key: role, operator: In, values: [dpu]}]}]}`

func TestTheRealCRDsKeepEveryFieldOfThePools(t *testing.T) {
	r := newRig(t)
	r.east.install(ipPools, cidrPools)
	r.west.install(ipPools, cidrPools)
	subnet := add[svcv1.DPUServiceIPAM](r.host, "subnet", `spec: {metadata: {labels: {pool: a}, annotations: {note: b}}, nodeSelector: `+nodeSelector+`,
  ipv4Subnet: {subnet: 10.0.0.0/24, gateway: 10.0.0.1, perNodeIPCount: 10, blocksPerDPUCluster: 2, defaultGateway: true,
    routes: [{dst: 10.9.0.0/16}], excludeRanges: [{startIP: 10.0.0.5, endIP: 10.0.0.6}]}}`)
	network := add[svcv1.DPUServiceIPAM](r.host, "network", `spec: {nodeSelector: `+nodeSelector+`,
  ipv4Network: {network: 10.1.0.0/24, prefixSize: 29, gatewayIndex: 1, subnetsPerDPUCluster: 2, defaultGateway: true,
    routes: [{dst: 10.9.0.0/16}], exclusions: [10.1.0.27], allocations: {west-1: 10.1.0.8/29}}}`)
	r.host.awaitReady(subnet, network)

	const common = `defaultGateway: true, routes: [{dst: 10.9.0.0/16}], nodeSelector: ` + nodeSelector
	ipPool, cidrPool := ref[nvipam.IPPool](r, "subnet"), ref[nvipam.CIDRPool](r, "network")
	r.east.awaitField(ipPool, "spec", `{subnet: 10.0.0.0/24, gateway: 10.0.0.1, perNodeBlockSize: 10, `+common+`, exclusions: [
  {startIP: 10.0.0.0, endIP: 10.0.0.0}, {startIP: 10.0.0.5, endIP: 10.0.0.6}, {startIP: 10.0.0.21, endIP: 10.0.0.255}]}`)
	r.west.awaitField(ipPool, "spec>exclusions", `[{startIP: 10.0.0.0, endIP: 10.0.0.20}, {startIP: 10.0.0.41, endIP: 10.0.0.255}]`)
	r.west.awaitField(ipPool, "metadata>labels", `{pool: a, `+svcv1.DPUServiceIPAMNameLabel+`: subnet, `+svcv1.DPUServiceIPAMNamespaceLabel+`: `+r.namespace+`}`)
	r.west.awaitField(ipPool, "metadata>annotations>note", "b")
	r.west.awaitField(cidrPool, "spec", `{cidr: 10.1.0.0/24, perNodeNetworkPrefix: 29, gatewayIndex: 1, `+common+`,
  staticAllocations: [{nodeName: west-1, prefix: 10.1.0.8/29, gateway: 10.1.0.9}],
  exclusions: [{startIP: 10.1.0.0, endIP: 10.1.0.7}, {startIP: 10.1.0.16, endIP: 10.1.0.23}, {startIP: 10.1.0.27, endIP: 10.1.0.27}, {startIP: 10.1.0.40, endIP: 10.1.0.255}]}`)

	r.east.patch(ipPool, `{spec: {gateway: 10.0.0.2}}`)
	r.east.awaitField(ipPool, "spec>gateway", "10.0.0.1")

	r.host.patch(subnet, `{metadata: {annotations: {`+svcv1.PoolNameAnnotation+`: "not a name"}}}`)
	r.host.await(subnet, svcv1.ConditionReady, svcv1.ReasonFailure, "must be an object's name")
	assert.True(t, r.east.has(ipPool))
	add[nvipam.IPPool](r.east, "taken", `spec: {subnet: 10.7.0.0/24, perNodeBlockSize: 4}`)
	r.eventually(func(t *assert.CollectT) {
		assert.NoError(t, r.links.Get(r.east.key()).Cache.Get(r.t.Context(), client.ObjectKey{Namespace: r.namespace, Name: "taken"}, &nvipam.IPPool{}))
	})
	r.host.patch(subnet, `{metadata: {annotations: {`+svcv1.PoolNameAnnotation+`: taken}}}`)
	r.host.await(subnet, svcv1.ConditionReady, svcv1.ReasonFailure, "taken exists and belongs to something else")
	assert.True(t, r.east.has(ipPool))
	r.host.patch(subnet, `{metadata: {annotations: {`+svcv1.PoolNameAnnotation+`: renamed}}}`)
	r.east.awaitField(ref[nvipam.IPPool](r, "renamed"), "spec>subnet", "10.0.0.0/24")
	assert.False(t, r.east.has(ipPool))

	r.host.delete(network)
	r.host.awaitGone(network)
	assert.False(t, r.east.has(cidrPool))
	assert.False(t, r.west.has(cidrPool))
}

func TestAShareIsGivenAwayOnlyOnceItsPoolIsGone(t *testing.T) {
	r := newRig(t)
	r.east.install(cidrPools)
	r.west.install(cidrPools)
	parent := add[svcv1.DPUServiceIPAM](r.host, "pool", `spec: {ipv4Network: {network: 10.1.0.0/24, prefixSize: 31}}`)
	pool := ref[nvipam.CIDRPool](r, "pool")
	shareOf := func(cluster string) string {
		return `[{dpuCluster: ` + home + `/` + cluster + `, ipRanges: [{startIP: 10.1.0.0, endIP: 10.1.0.255}]}]`
	}
	r.host.await(parent, svcv1.ConditionReady, svcv1.ReasonFailure, "no addresses for DPUCluster "+home+"/west: without spec.ipv4Network.subnetsPerDPUCluster")
	r.east.awaitField(pool, "spec", `{cidr: 10.1.0.0/24, perNodeNetworkPrefix: 31}`)

	resume := r.east.hang()
	r.east.setPhase(provisioningv1.ClusterNotReady)
	r.host.patch(parent, `{spec: {dpuClusterSelector: {matchLabels: {side: west}}}}`)
	r.host.await(parent, svcv1.ConditionReady, svcv1.ReasonFailure, home+"/east has it")
	r.host.awaitField(parent, "status>dpuClusterAllocations", shareOf("east"))
	assert.False(t, r.west.has(pool))

	resume()
	r.east.setPhase(provisioningv1.ClusterReady)
	r.host.awaitReady(parent)
	r.host.awaitField(parent, "status>dpuClusterAllocations", shareOf("west"))
	assert.False(t, r.east.has(pool))
	assert.True(t, r.west.has(pool))

	r.host.delete(r.west.dpuCluster())
	r.host.awaitField(parent, "status>dpuClusterAllocations", "null")
}

func TestAShareIsNotUsedUntilItIsStored(t *testing.T) {
	r := newRig(t)
	r.east.install(cidrPools)
	r.west.install(cidrPools)
	resume := r.host.hangOn("/status")
	parent := add[svcv1.DPUServiceIPAM](r.host, "pool", `spec: {ipv4Network: {network: 10.1.0.0/24, prefixSize: 31, subnetsPerDPUCluster: 4}}`)
	require.Eventually(t, func() bool { return r.host.stuck.Load() > 0 }, patience, tick)
	assert.Never(t, func() bool { return len(r.writes("cidrpools")) > 0 }, quiet, tick)
	resume()
	r.host.awaitReady(parent)
	assert.NotEmpty(t, r.writes("cidrpools"))
}

func TestAnAttachmentWaitsForMultusAndIsKeptWholeByItsCRD(t *testing.T) {
	r := newRig(t)
	r.stop()
	r.east.install(attachments)
	for _, file := range []string{attachments, ipPools} {
		crd := realCRD(t, file)
		require.NoError(t, client.IgnoreNotFound(r.west.Delete(t.Context(), crd)))
		r.west.awaitGone(crd)
	}
	r.start()
	pool := add[svcv1.DPUServiceIPAM](r.host, "pool", `spec: {dpuClusterSelector: {matchLabels: {side: west}}, ipv4Subnet: {subnet: 10.0.0.0/24, gateway: 10.0.0.1, perNodeIPCount: 4}}`)
	r.host.await(pool, svcv1.ConditionReady, svcv1.ReasonFailure, "west: the CRD ippools.nv-ipam.nvidia.com is missing; it comes with nv-ipam")
	r.host.delete(pool)
	r.host.awaitGone(pool)

	parent := add[svcv1.DPUServiceNAD](r.host, "sfc", `{metadata: {labels: {a: b}}, spec: {resourceType: sf, bridge: br-sfc, ipam: true}}`)
	user := add[svcv1.DPUServiceInterface](r.host, "in", `spec: {template: {spec: {template: {spec: {interfaceType: service, service: {serviceID: fw, network: sfc, interfaceName: in}}}}}}`)
	const missing = "west: the CRD network-attachment-definitions.k8s.cni.cncf.io is missing; it comes with Multus"
	r.host.await(parent, svcv1.ConditionReady, svcv1.ReasonFailure, missing)
	r.host.awaitReady(user)
	attachment := ref[multus.NetworkAttachmentDefinition](r, "sfc")
	const spec = `{config: '{"cniVersion":"0.3.1","name":"sfc","type":"ovs","bridge":"br-sfc","mtu":1500,"interface_type":"dpdk","ipam":{"type":"nv-ipam"}}'}`
	r.east.awaitField(attachment, "spec", spec)

	r.west.install(attachments)
	r.host.awaitReady(parent, user)
	r.west.awaitField(attachment, "spec", spec)
	r.west.awaitField(attachment, "metadata>labels>a", "b")
	resource := "metadata>annotations>" + svcv1.ResourceNameAnnotation
	r.west.awaitField(attachment, resource, svcv1.ResourceSF)
	r.host.patch(parent, `{metadata: {annotations: {`+svcv1.UseTrustedSFsAnnotation+`: ""}}}`)
	r.west.awaitField(attachment, resource, svcv1.ResourceTrustedSF)
	r.west.patch(attachment, `{spec: {config: "{}"}}`)
	r.west.awaitField(attachment, "spec", spec)

	r.host.patch(parent, `{spec: {dpuClusterSelector: {matchLabels: {side: west}}}}`)
	r.host.await(user, svcv1.ConditionServiceInterfacePreReqsReady, svcv1.ReasonPending, "does not select DPUCluster "+home+"/east")
}

func TestAReturningClusterLosesAPoolWhoseShareWasGivenAway(t *testing.T) {
	r := newRig(t)
	r.east.install(cidrPools)
	r.west.install(cidrPools)
	r.host.patch(r.west.dpuCluster(), `{metadata: {labels: {side: none}}}`)
	parent := add[svcv1.DPUServiceIPAM](r.host, "pool", `spec: {ipv4Network: {network: 10.1.0.0/24, prefixSize: 31},
  dpuClusterSelector: {matchExpressions: [{key: side, operator: In, values: [east, west]}]}}`)
	pool := ref[nvipam.CIDRPool](r, "pool")
	r.east.awaitField(pool, "spec>cidr", "10.1.0.0/24")
	r.host.delete(r.east.dpuCluster())
	r.host.patch(r.west.dpuCluster(), `{metadata: {labels: {side: west}}}`)
	r.west.awaitField(pool, "spec>cidr", "10.1.0.0/24")
	require.True(t, r.east.has(pool))

	r.east.register()
	r.east.awaitGone(pool)
	r.host.await(parent, svcv1.ConditionReady, svcv1.ReasonFailure, "no addresses for DPUCluster "+home+"/east")
}

func TestARebuiltManagementClusterKeepsPoolsAndShares(t *testing.T) {
	r := newRig(t)
	r.east.install(cidrPools)
	r.west.install(cidrPools)
	const spec = `spec: {ipv4Network: {network: 10.1.0.0/24, prefixSize: 31, subnetsPerDPUCluster: 4}}`
	// West comes first, against the order of the names.
	r.host.delete(r.east.dpuCluster())
	parent, pool := add[svcv1.DPUServiceIPAM](r.host, "pool", spec), ref[nvipam.CIDRPool](r, "pool")
	r.west.awaitField(pool, "spec>cidr", "10.1.0.0/24")
	r.east.register()
	r.east.awaitField(pool, "spec>cidr", "10.1.0.0/24")
	r.host.awaitReady(parent)
	r.west.load(t, pool)

	r.stop()
	r.host.empty()
	r.east.register()
	r.west.register()
	r.start()
	r.host.awaitReady(add[svcv1.DPUServiceIPAM](r.host, "canary", spec))
	restored := add[svcv1.DPUServiceIPAM](r.host, "pool", spec)
	r.host.awaitReady(restored)
	assert.Equal(t, parent.Status.DPUClusterAllocations, restored.Status.DPUClusterAllocations)
	r.west.awaitField(pool, "metadata>uid", string(pool.UID))
}
