//go:build root && linux

package chain_test

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/agent"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
	"github.com/pitcrew/pitcrew/internal/chain/show"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const agentUser = "switch-agent"

type set = map[string]string

// node is a DPU with its agent, and a namespace of its own on the shared API server.
type node struct {
	*dpu
	api       client.Client
	namespace string
	// server is the address at which the agent reaches the API server.
	server string
	agent  *daemon
}

func newNode(t *testing.T) *node {
	t.Helper()
	config := labtest.Cluster(t)
	api, err := client.New(config, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	role := metav1.ObjectMeta{Namespace: settings.Namespace, Name: agentUser}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: agentUser}}
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: settings.Namespace}},
		&rbacv1.ClusterRole{ObjectMeta: role, Rules: agent.ClusterRules()},
		&rbacv1.ClusterRoleBinding{ObjectMeta: role, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: agentUser}},
		&rbacv1.Role{ObjectMeta: role, Rules: agent.NamespaceRules()},
		&rbacv1.RoleBinding{ObjectMeta: role, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: agentUser}},
	} {
		require.NoError(t, client.IgnoreAlreadyExists(api.Create(t.Context(), object)))
	}
	return &node{dpu: newDPU(t), api: api, namespace: labtest.Namespace(t, api), server: config.Host}
}

// kubeconfig writes one for a server, with the rights of a user or else of an administrator.
func kubeconfig(t testing.TB, admin *rest.Config, server, user string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: server, CertificateAuthorityData: admin.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {
			ClientCertificateData: admin.CertData, ClientKeyData: admin.KeyData, Token: admin.BearerToken, Impersonate: user,
		}},
	}, path))
	return path
}

// startAgent runs the command under the rights that its package asks for.
func (n *node) startAgent() {
	n.t.Helper()
	n.agent = startDaemon(n.t, "agent", pitcrew(n.t, "agent", "switch", "--node-name", n.name, "--ovs-run-dir", n.dir,
		"--sysfs", string(n.pf0.Sysfs), "--kubeconfig", kubeconfig(n.t, labtest.Cluster(n.t), n.server, agentUser)))
}

func physical(device string) svcv1.InterfaceDefinition {
	return svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypePhysical, Physical: &svcv1.Physical{InterfaceName: device}}
}

func vlan(parent string, id int32) svcv1.InterfaceDefinition {
	return svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypeVLAN, Vlan: &svcv1.VLAN{ParentInterfaceRef: parent, VlanID: id}}
}

func service(id, ifName string) svcv1.InterfaceDefinition {
	return svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypeService, Service: &svcv1.ServiceDef{ServiceID: id, Network: "net", InterfaceName: ifName}}
}

func (n *node) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: n.namespace, Name: name, Labels: set{"port": name}}
}

func (n *node) create(object client.Object) {
	n.t.Helper()
	require.NoError(n.t, n.api.Create(n.t.Context(), object))
}

// declare creates an interface, which a switch can then name.
func (n *node) declare(name string, definition svcv1.InterfaceDefinition) *svcv1.ServiceInterface {
	n.t.Helper()
	object := &svcv1.ServiceInterface{ObjectMeta: n.meta(name), Spec: svcv1.ServiceInterfaceSpec{Node: n.name, InterfaceDefinition: definition}}
	n.create(object)
	return object
}

// attach cables a station to a new physical interface.
func (n *node) attach(name string) *station {
	n.t.Helper()
	s := n.station(name)
	n.declare(name, physical(name))
	return s
}

func switchOf(names ...string) svcv1.Switch {
	var s svcv1.Switch
	for _, name := range names {
		s.Ports = append(s.Ports, svcv1.Port{ServiceInterface: svcv1.ServiceIfc{MatchLabels: set{"port": name}}})
	}
	return s
}

func withMTU(mtu int32, s svcv1.Switch) svcv1.Switch {
	s.ServiceMTU = mtu
	return s
}

func (n *node) chain(name string, switches ...svcv1.Switch) *svcv1.ServiceChain {
	n.t.Helper()
	chain := &svcv1.ServiceChain{ObjectMeta: n.meta(name), Spec: svcv1.ServiceChainSpec{Node: n.name, Switches: switches}}
	n.create(chain)
	return chain
}

// edit changes the current version of an object.
func (n *node) edit(object client.Object, change func()) {
	n.t.Helper()
	require.NoError(n.t, retry.RetryOnConflict(wait.Backoff{Steps: 100, Duration: 20 * time.Millisecond}, func() error {
		if err := n.refresh(object); err != nil {
			return err
		}
		change()
		return n.api.Update(n.t.Context(), object)
	}))
}

func (n *node) rewire(chain *svcv1.ServiceChain, switches ...svcv1.Switch) {
	n.t.Helper()
	n.edit(chain, func() { chain.Spec.Switches = switches })
}

func (n *node) refresh(object client.Object) error {
	return n.api.Get(n.t.Context(), client.ObjectKeyFromObject(object), object)
}

// expect waits until the cause of an object's not being Ready is as given.
func (n *node) expect(object client.Object, cause string) {
	n.t.Helper()
	eventually(n.t, func(t *assert.CollectT) {
		require.NoError(t, n.refresh(object))
		var conditions []metav1.Condition
		switch o := object.(type) {
		case *svcv1.ServiceChain:
			conditions = o.Status.Conditions
		case *svcv1.ServiceInterface:
			conditions = o.Status.Conditions
		case *svcv1.NodeServiceInterfaces:
			conditions = o.Status.Conditions
		}
		if unmet := kube.Unmet(conditions, object.GetGeneration(), svcv1.ConditionReady); cause == "" {
			assert.Empty(t, unmet)
		} else {
			assert.Contains(t, unmet, cause)
		}
	})
}

func (n *node) ready(objects ...client.Object) {
	n.t.Helper()
	for _, object := range objects {
		n.expect(object, "")
	}
}

// remove deletes objects, and waits until the agent has let them go.
func (n *node) remove(objects ...client.Object) {
	n.t.Helper()
	for _, object := range objects {
		require.NoError(n.t, n.api.Delete(n.t.Context(), object))
	}
	for _, object := range objects {
		eventually(n.t, func(t *assert.CollectT) { assert.True(t, apierrors.IsNotFound(n.refresh(object)), object.GetName()) })
	}
}

// show runs `pitcrew chain show`, which returns only after the agent has made a pass.
func (n *node) show(name string, args ...string) string {
	n.t.Helper()
	admin := labtest.Cluster(n.t)
	return output(n.t, pitcrew(n.t, append([]string{
		"chain", "show", name, "-n", n.namespace, "--timeout", patience.String(), "--kubeconfig", kubeconfig(n.t, admin, admin.Host, ""),
	}, args...)...))
}

func (n *node) report(name string) show.Node {
	n.t.Helper()
	var report show.Report
	require.NoError(n.t, json.Unmarshal([]byte(n.show(name, "-o", "json")), &report))
	require.Len(n.t, report.Nodes, 1)
	require.Empty(n.t, report.Nodes[0].CountersUnavailable)
	return report.Nodes[0]
}
