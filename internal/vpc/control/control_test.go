package control_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/ovntest"
)

func TestDeletionGoesInOrderAndLeavesNoRow(t *testing.T) {
	r := newRig(t, nil)
	r.north.Ctl("ls-add", "theirs", "--", "lsp-add", "theirs", "port")
	theirs := r.north.Rows()
	blue := r.working()
	assert.ElementsMatch(t, []string{"198.19.0.2", "198.19.0.6"}, r.north.Column(ovn.NAT, "external_ip"))

	r.host.delete(blue.class, blue.vpc, blue.network)
	r.await(blue.class, svcv1.ReasonAwaitingDeletion, "these DPUVPCs use it")
	r.await(blue.vpc, svcv1.ReasonAwaitingDeletion, "must be deleted first: net")
	r.await(blue.network, svcv1.ReasonAwaitingDeletion, "DPUServiceInterface pf0")
	r.awaitReady(blue.port)

	r.north.Stop()
	r.host.delete(blue.port)
	r.awaitGone(blue.port)
	r.await(blue.network, svcv1.ReasonAwaitingDeletion, "its rows have not been removed: the northbound database")
	r.north.Resume()
	r.awaitGone(blue.network, blue.vpc, blue.class)
	assert.ElementsMatch(t, theirs, r.north.Rows())
	assert.Empty(t, r.south.Column("Chassis", "name"))
	assert.Empty(t, r.chassis(t))
}

func TestTheTopologyReturns(t *testing.T) {
	r := newRig(t, nil)
	blue := r.working()
	r.rest()
	rows, addresses := len(r.north.Rows()), r.north.Column(ovn.SwitchPort, "port_security")
	require.Len(t, addresses, 2*len(nodes))
	returns := func() {
		t.Helper()
		r.eventually(func(t *assert.CollectT) {
			assert.Len(t, r.north.Rows(), rows)
			assert.ElementsMatch(t, addresses, r.north.Column(ovn.SwitchPort, "port_security"))
		})
	}

	r.host.delete(&operatorv1.DPFOperatorConfig{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: operatorv1.ConfigName}})
	r.north.Ctl("--all", "destroy", "Logical_Switch")
	returns()

	r.north.Lose()
	r.await(blue.vpc, svcv1.ReasonPending, "the northbound database: "+r.north.Endpoint().String()+": connect: connection refused")
	r.north.Resume()
	returns()

	// The first of these servers is gone for good.
	old := r.north
	old.Stop()
	r.north = ovntest.Start(t, ovntest.North, nil)
	r.host.patch(blue.class, `spec: {parameters: {ovn-nb-endpoint: "`+ovn.Endpoints{old.Endpoint(), r.north.Endpoint()}.String()+`"}}`)
	returns()
	r.playOVN()
	r.awaitReady(blue.class, blue.vpc, blue.network, blue.port)
	assert.Contains(t, r.north.Column(ovn.DHCPOptions, "options"), "mtu=8942", "the MTU outlasts the config")
	assert.EqualValues(t, 9000, r.chassis(t)[0].Spec.MTU)
}

func TestARestartOrAReinstallationDisturbsNothing(t *testing.T) {
	r := newRig(t, nil)
	blue := r.working()
	r.rest()
	writes, size, chassis := len(r.made("write")), r.north.Size(), r.chassis(t)
	r.stop()
	r.start()
	r.rest()
	assert.Empty(t, r.made("write")[writes:])

	r.stop()
	for _, o := range []object{blue.class, blue.vpc, blue.network} {
		r.host.patch(o, `metadata: {finalizers: null}`)
	}
	r.start()
	r.eventually(func(t *assert.CollectT) {
		require.True(t, r.host.has(blue.network))
		assert.Equal(t, []string{vpcv1.Finalizer}, blue.network.GetFinalizers())
	})
	r.awaitReady(blue.class, blue.vpc, blue.network, blue.port)
	r.rest()
	assert.Equal(t, size, r.north.Size())
	assert.Equal(t, chassis, r.chassis(t))
}

func TestAClusterThatIsAwayKeepsItsRows(t *testing.T) {
	r := newRig(t, nil)
	blue := r.working()
	r.rest()
	ports := r.north.Column(ovn.SwitchPort, "_uuid")
	r.setPhase(provisioningv1.ClusterNotReady)
	r.await(blue.vpc, svcv1.ReasonPending, "DPUCluster "+home+"/dpus cannot be read")

	policies := len(r.north.Column(ovn.Policy, "_uuid"))
	r.host.patch(blue.vpc, `spec: {interNetworkAccess: true}`)
	r.rest()
	r.eventually(func(t *assert.CollectT) { assert.Len(t, r.north.Column(ovn.Policy, "_uuid"), policies+1) })
	assert.ElementsMatch(t, ports, r.north.Column(ovn.SwitchPort, "_uuid"))
	assert.ElementsMatch(t, nodes, r.south.Column("Chassis", "name"))
	r.setPhase(provisioningv1.ClusterReady)
	r.awaitReady(blue.vpc)

	r.dpus.delete(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodes[0]}})
	r.eventually(func(t *assert.CollectT) {
		assert.Equal(t, nodes[1:], r.south.Column("Chassis", "name"))
		assert.Len(t, r.north.Column(ovn.NAT, "_uuid"), 1)
	})
}

func TestATenantsNameCannotStopItsClass(t *testing.T) {
	r := newRig(t, nil)
	blue := r.addTenant(r.addClass(""))
	odd := r.host.add(vpcv1.GroupVersion.WithKind("DPUVPC"), r.namespace, "odd", `spec: {tenant: "a\0b", isolationClassName: ovn, interNetworkAccess: false, nodeSelector: {matchLabels: {a: b}}}`)
	r.await(odd, svcv1.ReasonFailure, "only printable characters")
	r.eventually(func(t *assert.CollectT) {
		assert.Contains(t, r.north.Column(ovn.Router, "external_ids"), "pitcrew-tenant=a?b")
	})
	r.playOVN()
	r.awaitReady(blue.class, blue.vpc)
}

func TestARefusedWriteIsReportedAndTriedAgain(t *testing.T) {
	r := newRig(t, nil)
	r.refuse("/ovnchassis")
	blue := r.addTenant(r.addClass(""))
	r.await(blue.vpc, svcv1.ReasonFailure, "writing dpu-1: ovnchassis.vpc.dpu.nvidia.com is forbidden")
	r.refuse("")
	r.playOVN()
	r.awaitReady(blue.vpc)
}

func TestCertificatesComeFromSecretsAndOnlyTheNodesReachTheirCluster(t *testing.T) {
	serving, own := ovntest.Certificates(t)
	_, first := ovntest.Certificates(t)
	_, second := ovntest.Certificates(t)
	r := newRig(t, serving)
	secret := func(name string, c *ovn.Credentials) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: r.namespace + name}, Data: map[string][]byte{"ca.crt": c.CA, "tls.crt": c.Certificate, "tls.key": c.Key}}
	}
	blue := r.addTenant(r.addClass("ovn-tls-secret: " + r.namespace + "own, ovn-chassis-tls-secret: " + r.namespace + "nodes"))
	r.await(blue.class, svcv1.ReasonFailure, "own does not exist")
	require.NoError(t, r.host.Create(t.Context(), secret("own", first)))
	require.NoError(t, r.host.Create(t.Context(), secret("nodes", &ovn.Credentials{CA: first.CA})))
	r.await(blue.class, svcv1.ReasonFailure, "nodes needs ca.crt, tls.crt and tls.key")
	require.NoError(t, r.host.Update(t.Context(), secret("nodes", first)))
	r.await(blue.class, svcv1.ReasonPending, "unknown authority")
	require.NoError(t, r.host.Update(t.Context(), secret("own", own)))
	r.playOVN()
	r.awaitReady(blue.class, blue.vpc)

	copied := func() *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: vpcv1.ChassisSecret}}
	}
	nodesHave := func(c *ovn.Credentials) {
		t.Helper()
		r.eventually(func(t *assert.CollectT) {
			found, owner := copied(), string(blue.class.GetUID())
			require.True(t, r.dpus.has(found))
			assert.Equal(t, map[string][]byte{owner + ".ca.crt": c.CA, owner + ".tls.crt": c.Certificate, owner + ".tls.key": c.Key}, found.Data)
			assert.Equal(t, &vpcv1.ChassisCredentials{Namespace: home, Digest: kube.JSONHash(*c)}, r.chassis(t)[0].Spec.Credentials)
		})
	}
	nodesHave(first)
	require.NoError(t, r.host.Update(t.Context(), secret("nodes", second)))
	nodesHave(second)
	r.dpus.delete(copied())
	nodesHave(second)

	r.host.delete(secret("nodes", second))
	r.await(blue.class, svcv1.ReasonFailure, "nodes does not exist")
	r.rest()
	nodesHave(second)

	require.NoError(t, r.host.Create(t.Context(), secret("nodes", second)))
	r.host.delete(blue.port, blue.network, blue.vpc)
	r.awaitGone(blue.vpc)
	require.Eventually(t, func() bool { return !r.dpus.has(copied()) }, patience, tick)
}

func TestAnotherProvisionersVPCCostsNothing(t *testing.T) {
	r := newRig(t, nil)
	r.stop()
	theirs := r.addTenant(r.host.add(vpcv1.GroupVersion.WithKind("IsolationClass"), "", "ovn", `spec: {provisioner: example.com}`))
	r.start()
	r.await(theirs.port, svcv1.ReasonPending, nodes[0])
	time.Sleep(quiet)
	assert.Empty(t, r.made("write host /apis/vpc."))
	assert.Empty(t, r.made("dpus /apis/vpc.dpu.nvidia.com/v1alpha1/"))
	assert.Empty(t, r.made("nodeserviceinterfaces/status"))
	assert.Empty(t, r.made("dpus /api/v1/namespaces/"+home+"/secrets"))
}

func TestWithoutAClassEachObjectSaysWhatItLacksAndCanBeDeleted(t *testing.T) {
	r := newRig(t, nil)
	blue := r.addTenant(nil)
	r.await(blue.vpc, svcv1.ReasonPending, "IsolationClass ovn does not exist")
	r.await(blue.network, svcv1.ReasonPending, "DPUVPC blue is not ready")
	r.await(blue.port, svcv1.ReasonPending, "DPUVirtualNetwork net is not ready")
	r.host.delete(blue.vpc, blue.network, blue.port)
	r.awaitGone(blue.vpc, blue.network, blue.port)
}
