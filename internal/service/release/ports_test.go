package release_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

const portsStage = svcv1.ConditionConfigPortsReconciled

func withPort(service *svcv1.DPUService, serviceType corev1.ServiceType) *svcv1.DPUService {
	service.Spec.ConfigPorts = &svcv1.ConfigPorts{ServiceType: serviceType, Ports: []svcv1.ConfigPort{{Name: "api", Port: 8765, Protocol: "TCP"}}}
	return service
}

// addNode adds a DPU node that is labelled with the namespace. Nothing is ever sent to its address.
func (c *cluster) addNode(t *testing.T, namespace, name, address string) {
	node := &corev1.Node{ObjectMeta: named("", name), Status: corev1.NodeStatus{
		Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}
	node.Labels = map[string]string{"for": namespace}
	c.add(t, node)
}

func TestConfigPortsLeadToTheNodesOfEveryCluster(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	dpuNode := &provisioningv1.DPUNode{ObjectMeta: named(namespace, "worker")}
	host.add(t, dpuNode, &provisioningv1.DPU{ObjectMeta: named(namespace, namespace), Spec: provisioningv1.DPUSpec{
		DPUNodeName: "worker", DPUDeviceName: "card", BFB: "bfb", DPUFlavor: "flavor", SerialNumber: "MT1",
		NodeEffect: provisioningv1.NodeEffect{Action: provisioningv1.Action{NoEffect: new(true)}},
	}})
	dpuNode.Status.KubeNodeRef = "worker-node"
	require.NoError(t, host.Status().Update(t.Context(), dpuNode))
	east.addNode(t, namespace, namespace, "192.0.2.1")
	east.addNode(t, "another", namespace+"-unselected", "192.0.2.9")

	service := withPort(newService(namespace, "hbn"), corev1.ServiceTypeNodePort)
	service.Spec.ServiceDaemonSet = &svcv1.ServiceDaemonSetValues{NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "for", Operator: corev1.NodeSelectorOpIn, Values: []string{namespace}}},
	}}}}
	host.add(t, service)
	awaitCondition(t, service, portsStage, success)
	published := &corev1.Service{ObjectMeta: named(namespace, "hbn")}
	require.NoError(t, host.read(published))
	require.Equal(t, "east", published.Labels["dpu.nvidia.com/exposed-port-for-dpucluster"])
	require.Equal(t, corev1.ServiceExternalTrafficPolicyLocal, published.Spec.ExternalTrafficPolicy)
	require.Equal(t, map[string][]svcv1.ConfigPort{"east": {{Name: "api", Port: 8765, Protocol: "TCP", NodePort: &published.Spec.Ports[0].NodePort}}}, service.Status.ConfigPorts)
	require.NoError(t, host.read(&discoveryv1.EndpointSlice{ObjectMeta: named(namespace, "hbn")}))

	endpoint := func(c *cluster, address, node string) string {
		inCluster := &corev1.Service{ObjectMeta: named(namespace, c.releaseOf(service))}
		c.await(t, inCluster, nil)
		return fmt.Sprint(address, ":", inCluster.Spec.Ports[0].NodePort, " ", node)
	}
	awaitEndpoints := func(wanted ...string) {
		t.Helper()
		eventually(t, func(collect *assert.CollectT) {
			var list discoveryv1.EndpointSliceList
			require.NoError(collect, host.List(t.Context(), &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: "hbn"}))
			var found, legacy []string
			for _, slice := range list.Items {
				for _, e := range slice.Endpoints {
					found = append(found, fmt.Sprint(e.Addresses[0], ":", *slice.Ports[0].Port, " ", ptr.Deref(e.NodeName, "")))
				}
			}
			assert.ElementsMatch(collect, wanted, found)
			old := &corev1.Endpoints{ObjectMeta: named(namespace, "hbn")} //nolint:staticcheck // It is part of the contract.
			require.NoError(collect, host.read(old))
			for _, subset := range old.Subsets {
				for _, address := range subset.Addresses {
					legacy = append(legacy, fmt.Sprint(address.IP, ":", subset.Ports[0].Port, " ", ptr.Deref(address.NodeName, "")))
				}
			}
			assert.ElementsMatch(collect, wanted, legacy)
		})
	}
	first := endpoint(east, "192.0.2.1", "worker-node")
	awaitEndpoints(first)
	host.edit(t, service, func() { service.Spec.DPUClusterSelector = nil })
	awaitCondition(t, service, portsStage, success)
	west.addNode(t, namespace, namespace+"-late", "192.0.2.2")
	awaitEndpoints(first, endpoint(west, "192.0.2.2", ""))
	require.Len(t, service.Status.ConfigPorts, 2)

	host.edit(t, service, func() { service.Spec.DPUClusterSelector = only(west) })
	awaitEndpoints(endpoint(west, "192.0.2.2", ""))
	require.NoError(t, host.Delete(t.Context(), published))
	host.await(t, published, nil)
	host.remove(t, service)
	host.awaitGone(t, published, &discoveryv1.EndpointSlice{ObjectMeta: named(namespace, "hbn")})
}

func TestANewRevisionGetsTheFixedNodePortWhenTheOldOneGoes(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	// The server hands out the lowest node ports only when asked for them.
	const fixed int32 = 30001
	revision := func(name string) *svcv1.DPUService {
		service := withPort(newService(namespace, name), corev1.ServiceTypeNodePort)
		service.Spec.ServiceID, service.Spec.ConfigPorts.Ports[0].NodePort = "hbn", new(fixed)
		host.add(t, service)
		awaitCondition(t, service, portsStage, success)
		return service
	}
	old, next := revision("old"), revision("next")
	require.Equal(t, fixed, *old.Status.ConfigPorts["east"][0].NodePort)
	require.NotEqual(t, fixed, *next.Status.ConfigPorts["east"][0].NodePort)
	host.remove(t, old)
	host.await(t, next, func(t *assert.CollectT) { assert.Equal(t, fixed, *next.Status.ConfigPorts["east"][0].NodePort) })
	host.remove(t, next)
}

func TestConfigPortsSayWhatIsInTheirWay(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	theirs := &corev1.Service{ObjectMeta: named(namespace, "taken"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	taken, closed := withPort(newService(namespace, "taken"), svcv1.ServiceTypeNone), withPort(newService(namespace, "closed"), corev1.ServiceTypeClusterIP)
	closed.Spec.HelmChart.Values = raw(`{"exposedPorts": {"ports": {"api": false}}}`)
	host.add(t, theirs, taken, closed)
	awaitCondition(t, closed, portsStage, svcv1.ReasonFailure, "must make one NodePort Service")
	awaitCondition(t, taken, portsStage, svcv1.ReasonFailure, "Service taken: it exists and is not this DPUService's")

	require.NoError(t, host.Delete(t.Context(), theirs))
	awaitCondition(t, taken, portsStage, success)
	require.NoError(t, host.read(theirs))
	require.Equal(t, corev1.ClusterIPNone, theirs.Spec.ClusterIP)
}
