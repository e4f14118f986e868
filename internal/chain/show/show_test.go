package show

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// Counters are tested with a real agent, in internal/chain.

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

type set = map[string]string

func TestAChainIsShownFromEitherCluster(t *testing.T) {
	ctx, hostConfig, dpuConfig := t.Context(), labtest.Cluster(t), labtest.DPUCluster(t, "dpus")
	clusters := remote.NewClusters()
	require.NoError(t, clusters.Connect(ctx, client.ObjectKey{}, dpuConfig))
	dpus := clusters.Get(client.ObjectKey{}).Direct
	host, err := connect(hostConfig)
	require.NoError(t, err)
	namespace := labtest.Namespace(t, host)
	meta := func(name string, labels set) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}
	}
	create := func(c client.Client, objects ...client.Object) {
		t.Helper()
		for _, object := range objects {
			require.NoError(t, c.Create(ctx, object))
		}
	}

	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: "c", Contexts: map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: dpuConfig.Host, CertificateAuthorityData: dpuConfig.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"c": {ClientCertificateData: dpuConfig.CertData, ClientKeyData: dpuConfig.KeyData, Token: dpuConfig.BearerToken}},
	})
	require.NoError(t, err)
	cluster := func(name string, labels set) client.Object {
		return &provisioningv1.DPUCluster{ObjectMeta: meta(name, labels), Spec: provisioningv1.DPUClusterSpec{Type: "static", MaxNodes: 1, Kubeconfig: name}}
	}
	spec := svcv1.ServiceChainSpec{Switches: []svcv1.Switch{{Ports: []svcv1.Port{{ServiceInterface: svcv1.ServiceIfc{MatchLabels: set{"port": "p0"}}}}}}}
	parent := &svcv1.DPUServiceChain{ObjectMeta: meta("main", set{svcv1.OwnedByDPUDeploymentLabel: namespace + "_hbn"})}
	parent.Spec.DPUClusterSelector, parent.Spec.Template.Spec.Template.Spec = &metav1.LabelSelector{MatchLabels: set{"site": namespace}}, spec
	create(host, parent, cluster("east", set{"site": namespace}), cluster("broken", set{"site": namespace}), cluster("unselected", nil),
		&corev1.Secret{ObjectMeta: meta("east", nil), Data: map[string][]byte{provisioningv1.KubeconfigKey: kubeconfig}})
	create(dpus, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, &svcv1.ServiceChainSet{ObjectMeta: meta("main", nil), Spec: parent.Spec.Template.Spec})
	onNode := func(node string) *svcv1.ServiceChain {
		chain := &svcv1.ServiceChain{ObjectMeta: meta("main-"+node, set{svcv1.ServiceChainSetNameLabel: "main"}), Spec: *spec.DeepCopy()}
		chain.Spec.Node = node
		create(dpus, chain)
		return chain
	}
	wired := onNode("a")
	onNode("b")
	wired.Status = svcv1.ServiceChainStatus{
		ObservedGeneration: 1,
		Conditions:         []metav1.Condition{{Type: "Ready", Status: "True", Reason: "Success", ObservedGeneration: 1, LastTransitionTime: metav1.Now()}},
		ChainWiring: svcv1.ChainWiring{Switches: []svcv1.WiredSwitch{{Ports: []svcv1.WiredPort{
			{Interface: "uplink", Type: "physical", BridgePort: "p0", Counters: &svcv1.PortCounters{RxPackets: 7}},
		}}}},
	}
	require.NoError(t, dpus.Status().Update(ctx, wired))
	read := func(config *rest.Config, options Options) Report {
		t.Helper()
		options.Namespace = namespace
		report, err := Read(ctx, config, options)
		require.NoError(t, err)
		return report
	}

	for _, name := range []string{"main", "hbn"} {
		assert.Equal(t, `Node a of `+namespace+`/east, ServiceChain main-a: Ready
  SWITCH  MTU   INTERFACE  TYPE      BRIDGE PORT  NOTE
  0       1500  uplink     physical  p0
  No counters: they were not asked for

Node b of `+namespace+`/east, ServiceChain main-b: not Ready: not reconciled yet
  SWITCH  MTU   INTERFACE  TYPE  BRIDGE PORT  NOTE
  0       1500  port=p0    -     -            the node has not reported on it
  No counters: they were not asked for

DPU cluster `+namespace+`/broken cannot be read: reading its kubeconfig: secrets "broken" not found
`, read(hostConfig, Options{Name: name}).Text())
	}
	assert.Len(t, read(dpuConfig, Options{Name: "main"}).Nodes, 2)
	for _, options := range []Options{{Name: "main", Node: "a"}, {Name: "main-a"}} {
		nodes := read(dpuConfig, options).Nodes
		require.Len(t, nodes, 1)
		assert.Equal(t, svcv1.WiredPort{Interface: "uplink", Type: "physical", BridgePort: "p0"}, nodes[0].Switches[0].Ports[0].WiredPort, "old counters are not shown")
	}
	for _, config := range []*rest.Config{hostConfig, dpuConfig} {
		_, err = Read(ctx, config, Options{Namespace: namespace, Name: "typo"})
		require.ErrorContains(t, err, "has no DPUServiceChain, ServiceChainSet or ServiceChain named typo")
	}

	t.Log("Somebody who may only read gets the ports, and is told why there are no counters")
	create(dpus, &rbacv1.Role{ObjectMeta: meta("reader", nil), Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{svcv1.GroupVersion.Group}, Resources: []string{"servicechains"}, Verbs: []string{"get"},
	}}}, &rbacv1.RoleBinding{
		ObjectMeta: meta("reader", nil), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "reader"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "reader"}},
	})
	reader := rest.CopyConfig(dpuConfig)
	reader.Impersonate.UserName = "reader"
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		report, err := Read(ctx, reader, Options{Namespace: namespace, Name: "main-a", Counters: time.Minute})
		require.NoError(t, err)
		assert.Regexp(t, `(?s)uplink.*No counters: the node cannot be asked: .*forbidden`, report.Text())
	}, time.Minute, 100*time.Millisecond)

	t.Log("A fleet is not asked all at once")
	for n := range maxCounted {
		onNode(strconv.Itoa(n))
	}
	for _, node := range read(dpuConfig, Options{Name: "main", Counters: time.Minute}).Nodes {
		assert.Contains(t, node.CountersUnavailable, "choose one with --node")
	}
	require.NoError(t, dpus.Get(ctx, client.ObjectKeyFromObject(wired), wired))
	assert.Empty(t, wired.Annotations)
}
