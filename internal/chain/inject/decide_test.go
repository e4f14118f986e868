package inject

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

type set = map[string]string

const (
	placeholderJSON = `{"namespace":"invalid-namespace","name":"invalid-network","interface":"invalid-interface"}`
	insideJSON      = `{"name":"net","interface":"in"}`
)

func heldPod(namespace, networks string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "fw-1", Labels: set{svcv1.ServiceLabel: "fw"},
			Annotations:     set{svcv1.NetworksAnnotation: "[" + placeholderJSON + "," + networks + "]"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "fw", UID: "1", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: "dpu", Containers: []corev1.Container{{Name: "fw", Image: "fw"}}},
	}
}

func insideInterface(namespace string) *svcv1.ServiceInterface {
	return &svcv1.ServiceInterface{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "fw-in", Labels: set{"side": "in"}},
		Spec: svcv1.ServiceInterfaceSpec{Node: "dpu", InterfaceDefinition: svcv1.InterfaceDefinition{
			InterfaceType: svcv1.InterfaceTypeService, Service: &svcv1.ServiceDef{ServiceID: "fw", Network: "net", InterfaceName: "in"},
		}},
	}
}

func insideChain(namespace string) *svcv1.ServiceChain {
	return &svcv1.ServiceChain{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "main"},
		Spec: svcv1.ServiceChainSpec{Node: "dpu", Switches: []svcv1.Switch{{ServiceMTU: 9000, Ports: []svcv1.Port{{ServiceInterface: svcv1.ServiceIfc{
			MatchLabels: set{"side": "in"}, IPAM: &svcv1.IPAM{MatchLabels: set{"pool": "blue"}, DefaultGateway: new(true)},
		}}}}}},
	}
}

func complete() surroundings {
	return completeWith()
}

func completeWith(groups ...svcv1.NodeServiceInterfaces) surroundings {
	s := surround("dpu", []svcv1.ServiceChain{*insideChain("a")}, []svcv1.ServiceInterface{*insideInterface("a")}, groups)
	s.pools = []pool{{name: "red", kind: "ippool", labels: set{"pool": "red"}}, {name: "blue", kind: "cidrpool", labels: set{"pool": "blue"}}}
	return s
}

func TestAPodGetsItsSwitchsSettingsAndKeepsItsOwn(t *testing.T) {
	d := decide(heldPod("a", `{"name":"net","interface":"in","mac":"02:00:00:00:00:01","cni-args":{"mtu":1400,"big":12345678901234567890}},
		{"name":"iprequest","interface":"lo1","cni-args":{"poolNames":["loop"]}}, {"name":"plain"}`), complete())
	assert.JSONEq(t, `[
		{"name":"net","interface":"in","mac":"02:00:00:00:00:01",
		 "cni-args":{"mtu":9000,"big":12345678901234567890,"poolNames":["blue"],"poolType":"cidrpool","allocateDefaultGateway":true}},
		{"name":"iprequest","interface":"lo1","cni-args":{"poolNames":["loop"]}}, {"name":"plain"}]`, d.networks)
	assert.Contains(t, d.networks, "12345678901234567890")
	assert.Regexp(t, `^in=[0-9a-f]{8}$`, d.digest)
}

func TestAHeldPodSaysWhatItWaitsFor(t *testing.T) {
	for want, change := range map[string]func(*surroundings){
		"node dpu has no service interface for it":                               func(s *surroundings) { s.interfaces, s.all = nil, nil },
		"no chain on node dpu has it in a switch":                                func(s *surroundings) { s.chains[0].DeletionTimestamp = &metav1.Time{} },
		"no address pool has the labels pool=blue":                               func(s *surroundings) { s.pools = s.pools[:1] },
		"it is named by more than one port (main switches[0]; main switches[1])": func(s *surroundings) { s.chains[0].Spec.Switches = slices.Repeat(s.chains[0].Spec.Switches, 2) },
	} {
		s := complete()
		change(&s)
		assert.Equal(t, decision{waiting: "interface in: " + want}, decide(heldPod("a", insideJSON), s))
	}
	for _, broken := range []string{`7`, `null`, `{"name":7}`, `{"cni-args":[]}`, `{`} {
		assert.Contains(t, decide(heldPod("a", broken), complete()).waiting, "cannot be read", broken)
	}
}

func TestAnInterfaceOfAVirtualNetworkNeedsNoSwitch(t *testing.T) {
	s := complete()
	s.chains, s.interfaces[0].Service.VirtualNetwork = nil, "tenant"
	assert.JSONEq(t, "["+insideJSON+"]", decide(heldPod("a", insideJSON), s).networks)
}

func TestAPodIsRestartedOnlyForSettingsThatAreKnownAndDifferent(t *testing.T) {
	pod := heldPod("a", insideJSON)
	d := decide(pod, complete())
	pod.Annotations = set{svcv1.NetworksAnnotation: d.networks, svcv1.NetworkDigestAnnotation: d.digest}
	for name, c := range map[string]struct {
		change  func(*surroundings)
		restart bool
	}{
		"nothing":       {func(*surroundings) {}, false},
		"chain gone":    {func(s *surroundings) { s.chains = nil }, false},
		"two revisions": {func(s *surroundings) { s.chains = slices.Repeat(s.chains, 2) }, false},
		"pool gone":     {func(s *surroundings) { s.pools = nil }, false},
		"a better pool": {func(s *surroundings) { s.pools[0].labels = s.pools[1].labels }, false},
		"another pool":  {func(s *surroundings) { s.pools[1].name = "navy" }, true},
		"another MTU":   {func(s *surroundings) { s.chains[0].Spec.Switches[0].ServiceMTU = 1500 }, true},
		"no address":    {func(s *surroundings) { s.chains[0].Spec.Switches[0].Ports[0].ServiceInterface.IPAM = nil }, true},
	} {
		s := complete()
		c.change(&s)
		assert.Equal(t, decision{restart: c.restart}, decide(pod, s), name)
	}

	pod.Annotations[svcv1.NetworkDigestAnnotation] = "0123456789"
	assert.Zero(t, decide(pod, complete()), "a digest of another system's is no reason")

	s := complete()
	s.chains[0].Spec.Switches[0].ServiceMTU, pod.OwnerReferences = 1500, nil
	d = decide(pod, s)
	assert.False(t, d.restart, "a pod without a controller would be lost")
	assert.Contains(t, d.waiting, "create it again")
}

func FuzzAReleasedPodIsLeftAlone(f *testing.F) {
	f.Add(insideJSON)
	f.Add(`{"interface":"in","cni-args":{"mtu":"x","poolNames":7}},{"name":"b","cni-args":null}`)
	f.Fuzz(func(t *testing.T, networks string) {
		pod := heldPod("a", networks)
		if d := decide(pod, complete()); d.networks != "" {
			pod.Annotations = set{svcv1.NetworksAnnotation: d.networks, svcv1.NetworkDigestAnnotation: d.digest}
			require.Zero(t, decide(pod, complete()))
		}
	})
}

func TestAPortIsMatchedAgainstTheInterfacesThatItsNodeUses(t *testing.T) {
	rival := svcv1.NodeServiceInterfaces{Spec: svcv1.NodeServiceInterfacesSpec{
		Node: "dpu", Type: svcv1.NSITypeVPC, Interfaces: []svcv1.InterfaceEntry{{Name: "a_rival", Labels: set{"side": "in"}}},
	}}
	assert.Contains(t, decide(heldPod("a", insideJSON), completeWith(rival)).networks, `"mtu":9000`)
	rival.Spec.Type = svcv1.NSITypeSFC
	assert.Equal(t, "interface in: main switches[0]: 2 interfaces match the labels side=in (fw-in; rival)",
		decide(heldPod("a", insideJSON), completeWith(rival)).waiting)
}
