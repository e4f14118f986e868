package ports_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
)

type set = map[string]string

func physical(device string) svcv1.InterfaceDefinition {
	return svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypePhysical, Physical: &svcv1.Physical{InterfaceName: device}}
}

func fixture() ports.Interfaces {
	single := func(node, namespace, name, device string, labels set) svcv1.ServiceInterface {
		return svcv1.ServiceInterface{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
			Spec:       svcv1.ServiceInterfaceSpec{Node: node, InterfaceDefinition: physical(device)},
		}
	}
	return ports.OfNode("dpu", []svcv1.ServiceInterface{
		single("dpu", "a", "up0-x1", "p0", set{"port": "0", "role": "uplink", svcv1.ServiceInterfaceSetNameLabel: "up0"}),
		single("dpu", "b", "other", "p7", set{"port": "0"}),
		single("elsewhere", "a", "far", "p0", set{"port": "0"}),
	}, []svcv1.NodeServiceInterfaces{{Spec: svcv1.NodeServiceInterfacesSpec{Node: "dpu", Interfaces: []svcv1.InterfaceEntry{
		{Name: "a_up1", Labels: set{"port": "1", "role": "uplink"}, InterfaceDefinition: physical("p1")},
		{Name: "a_old", Terminating: true, Labels: set{"port": "1"}, InterfaceDefinition: physical("p1")},
	}}}})
}

func TestAPortMatchesExactlyOneLiveInterfaceOfItsNodeAndNamespace(t *testing.T) {
	all := fixture()
	for port, want := range map[string]string{"0": "a/up0-x1", "1": "a/up1"} {
		found, err := all.Match("a", set{"port": port})
		require.NoError(t, err)
		assert.Equal(t, want, found.ID())
		indexed, err := all.Index().Match("a", set{"port": port, "role": "uplink"})
		require.NoError(t, err)
		assert.Equal(t, found, indexed)
	}
	_, err := all.Match("a", set{"role": "uplink"})
	require.EqualError(t, err, "2 interfaces match the labels role=uplink (up0-x1; up1)")
	_, err = all.Match("a", set{"port": "0", "spare": ""})
	require.EqualError(t, err, "no interface matches the labels port=0,spare=", "an empty value is not a missing label")
	_, err = all.Index().Match("a", set{"port": "0", "spare": ""})
	require.EqualError(t, err, "no interface matches the labels port=0,spare=")
}

func TestAVLANNamesItsParentByInterfaceSetOrDevice(t *testing.T) {
	parent := func(ref string) (ports.Interface, error) {
		return fixture().Parent(ports.Interface{Namespace: "a", InterfaceDefinition: svcv1.InterfaceDefinition{Vlan: &svcv1.VLAN{ParentInterfaceRef: ref}}})
	}
	for ref, want := range map[string]string{"up0-x1": "up0-x1", "up0": "up0-x1", "p0": "up0-x1", "up1": "up1", "p1": "up1"} {
		found, err := parent(ref)
		require.NoError(t, err, ref)
		assert.Equal(t, want, found.Name, ref)
	}
	for _, ref := range []string{"other", "p7", "old", ""} {
		_, err := parent(ref)
		assert.ErrorContains(t, err, "no interface matches the parentInterfaceRef", ref)
	}
}

func TestAServiceInterfaceHasExactlyOnePod(t *testing.T) {
	in := ports.Interface{Namespace: "a", InterfaceDefinition: svcv1.InterfaceDefinition{
		InterfaceType: svcv1.InterfaceTypeService, Service: &svcv1.ServiceDef{ServiceID: "fw", InterfaceName: "in"},
	}}
	pod := func(namespace, name, service string) corev1.Pod {
		return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: set{svcv1.ServiceLabel: service}}}
	}
	stopping, evicted := pod("a", "stopping", "fw"), pod("a", "evicted", "fw")
	stopping.DeletionTimestamp, evicted.Status.Phase = &metav1.Time{}, corev1.PodFailed

	pods := []corev1.Pod{evicted, pod("b", "stranger", "fw"), pod("a", "dns", "dns")}
	_, err := in.Pod(pods)
	require.EqualError(t, err, "service fw has no pod on the node")
	for _, next := range []corev1.Pod{stopping, pod("a", "new", "fw")} {
		pods = append(pods, next)
		found, err := in.Pod(pods)
		require.NoError(t, err)
		assert.Equal(t, next.Name, found.Name)
	}
	_, err = in.Pod(append(pods, pod("a", "twin", "fw")))
	require.EqualError(t, err, "service fw has 2 pods on the node (new; twin)")

	asking := pod("a", "asking", "fw")
	asking.Annotations = set{svcv1.NetworksAnnotation: `[{"name":"net","interface":"in"}]`}
	found, err := in.Pod(append(pods, asking))
	require.NoError(t, err)
	assert.Equal(t, "asking", found.Name, "the others are its helpers")
}
