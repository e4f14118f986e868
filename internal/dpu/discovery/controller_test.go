package discovery

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	sim "github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const ready = provisioningv1.DPUDiscoveryCondReady

func discoveredNode(card int) string { return provisioningv1.DiscoveredDPUNodeName(serialOf(card)) }

func TestFactoryFreshCardsBecomeAttachedDevicesInTwoWritesEach(t *testing.T) {
	const cards = 5
	r := readyRig(t, true)
	var servers []*sim.Server
	for card := range cards {
		servers = append(servers, r.plug(card, 1+2*card, sim.Config{}))
	}
	r.discover(20)
	r.awaitScan(ready, cards)

	for card, server := range servers {
		r.awaitAttached(card, discoveredNode(card))
		d := r.awaitCard(card, 1+2*card)
		assert.Equal(t, serialOf(card), d.Spec.SerialNumber)
		assert.Equal(t, []string{provisioningv1.DPUDeviceFinalizer}, d.Finalizers)
		assert.Equal(t, sim.PSID, d.Labels[provisioningv1.DPUDevicePSIDLabel])
		assert.Equal(t, password, server.Password())
		assert.Equal(t, 1, server.Stats().Connections)
		assert.Zero(t, server.Stats().FailedLogins)
	}
	nodes := r.nodes()
	require.Len(t, nodes, cards)
	assert.Equal(t, []provisioningv1.DPURef{{Name: nameOf(0)}}, nodes[0].Spec.DPUs)
	assert.Equal(t, &provisioningv1.NodeRebootMethod{External: &provisioningv1.External{}}, nodes[0].Spec.NodeRebootMethod)
	assert.Equal(t, "true", nodes[0].Labels[provisioningv1.DPUEnabledLabel])
	assert.Equal(t, []string{provisioningv1.DPUNodeFinalizer}, nodes[0].Finalizers)

	r.stop()
	assert.Equal(t, 2*cards, r.writesTo("/dpudevices"), r.writes)
	assert.Equal(t, 3*cards+1, r.writesTo("/"), "beside those, a DPUNode each and the discovery's status: %v", r.writes)
}

func TestTheDeviceControllerReusesWhatDiscoveryRead(t *testing.T) {
	r := readyRig(t, false)
	found, read := r.plug(1, 1, sim.Config{Password: password}), r.plug(2, 100, sim.Config{Password: password})
	c := redfish.New(read.Addr(), redfish.WithPassword(password))
	defer c.Close()
	_, err := c.Inventory(t.Context())
	require.NoError(t, err)

	r.discover(1)
	r.awaitCard(1, 1)
	assert.Less(t, found.Stats().Requests, read.Stats().Requests*3/2)
}

func TestDPUNodesAreCreatedOnlyOnRequestAndWhereMissing(t *testing.T) {
	r := readyRig(t, false)
	r.plug(1, 1, sim.Config{})
	r.plug(2, 2, sim.Config{})
	r.discover(2)
	r.awaitScan(ready, 2)
	assert.Empty(t, r.nodes())

	r.create(&provisioningv1.DPUNode{ObjectMeta: r.meta("worker"), Spec: provisioningv1.DPUNodeSpec{DPUs: []provisioningv1.DPURef{{Name: nameOf(1)}}}})
	r.awaitAttached(1, "worker")
	r.askForNodes()
	r.awaitAttached(2, discoveredNode(2))
	r.extendTo(3)
	r.awaitScan(ready, 2)
	assert.Len(t, r.nodes(), 2)
}

func TestItSaysWhatItWaitsFor(t *testing.T) {
	r := newRig(t)
	server := r.plug(1, 1, sim.Config{})
	r.startManager()
	r.discover(1)
	assert.Contains(t, r.awaitScan(ReasonConfigMissing, 0), "DPFOperatorConfig")
	r.configure(false)
	assert.Contains(t, r.awaitScan(ReasonSecretMissing, 0), provisioningv1.BMCSharedPasswordSecretName)
	assert.Zero(t, server.Stats().Connections)
	r.setSecret(provisioningv1.BMCSharedPasswordSecretName, password)
	r.awaitScan(ready, 1)
}

func TestStrangersGetNoPasswordAndUnreadableCardsAreNamed(t *testing.T) {
	r := readyRig(t, false)
	r.plug(1, 1, sim.Config{})
	stranger := r.plug(2, 2, sim.Config{})
	require.NoError(t, stranger.Inject(sim.NotBlueField))
	older := r.plug(3, 3, sim.Config{Generation: redfish.BlueField2})
	busy := r.plug(4, 4, sim.Config{})
	require.NoError(t, busy.Inject(sim.GatewayTimeout))
	r.discover(5)

	message := r.awaitScan(ReasonUnreadable, 1)
	assert.Contains(t, message, older.Addr().String()+" is a BlueField-2")
	assert.Regexp(t, busy.Addr().String()+".* 504", message)
	assert.NotContains(t, message, stranger.Addr().String())
	assert.Zero(t, stranger.Stats().CredentialsSeen+busy.Stats().CredentialsSeen)

	busy.Clear()
	message = r.awaitScan(ready, 2)
	assert.NotContains(t, message, "504")
	assert.Contains(t, message, "is a BlueField-2")
}

func TestAHangingBMCHoldsUpNoOther(t *testing.T) {
	r := readyRig(t, false)
	hanging := r.plug(1, 1, sim.Config{})
	require.NoError(t, hanging.Inject(sim.Hang))
	r.plug(2, 2, sim.Config{})
	r.discover(2)
	r.awaitCard(2, 2)
	assert.LessOrEqual(t, hanging.Stats().Requests, 1, "its first request has yet to be given up on")
	hanging.Clear()
	r.awaitScan(ready, 2)
}

func TestAWrongPasswordNeverLocksTheAccount(t *testing.T) {
	const actual = "what-the-bmc-has"
	r := readyRig(t, false)
	server := r.plug(1, 1, sim.Config{Password: actual, Firmware: sim.OldFirmware})
	r.discover(1)
	message := r.awaitScan(ReasonUnreadable, 0)
	assert.Contains(t, message, "wrong password")
	assert.Contains(t, message, provisioningv1.BMCSharedPasswordSecretName)

	for round := range 4 {
		r.stop()
		r.setSecret(provisioningv1.BMCSharedPasswordSecretName, fmt.Sprint("another-guess-", round))
		r.extendTo(2 + round)
		r.startManager()
		r.awaitScan(ReasonUnreadable, 0)
	}
	assert.Equal(t, bmc.MaxFailures, server.Stats().FailedLogins)
	assert.Zero(t, server.Stats().Lockouts)
}

func TestACorrectedSecretIsTriedAtOnce(t *testing.T) {
	const actual = "what-the-bmc-has"
	r := readyRig(t, false)
	r.plug(1, 1, sim.Config{Password: actual})
	r.discover(1)
	r.awaitScan(ReasonUnreadable, 0)
	r.setSecret(provisioningv1.BMCSharedPasswordSecretName, actual)
	r.awaitScan(ready, 1)
	r.awaitCard(1, 1)
}

func TestARescanFindsNewCardsAndLogsInToNoKnownOne(t *testing.T) {
	r := readyRig(t, false)
	known := r.plug(1, 1, sim.Config{})
	r.discover(2, func(spec *provisioningv1.DPUDiscoverySpec) { spec.ScanInterval.Duration = 10 * time.Second })
	r.awaitScan(ready, 1)
	r.awaitCard(1, 1)
	before := known.Stats().CredentialsSeen

	r.plug(2, 2, sim.Config{})
	r.awaitScan(ready, 2)
	assert.Equal(t, before, known.Stats().CredentialsSeen)
}

func TestARestartedManagerScansOnlyIfThereIsWork(t *testing.T) {
	r := readyRig(t, false)
	server := r.plug(1, 1, sim.Config{})
	r.discover(1)
	r.awaitScan(ready, 1)
	r.awaitCard(1, 1)
	r.stop()
	requests := server.Stats().Requests

	// The verdict on a later DPUDiscovery shows that the first has had its turn.
	r.startManager()
	for _, name := range []string{"later", "last"} {
		later := &provisioningv1.DPUDiscovery{ObjectMeta: r.meta(name)}
		later.Spec.IPRangeSpec.IPRange = provisioningv1.IPRange{StartIP: r.ip(9).String(), EndIP: r.ip(9).String(), Port: int32(r.port)}
		r.create(later)
		await(r, name, func(ct *assert.CollectT, d *provisioningv1.DPUDiscovery) { require.NotNil(ct, d.Status.LastScanTime) })
	}
	r.stop()
	assert.Equal(t, requests, server.Stats().Requests)
	assert.Equal(t, 1, r.writesTo("/dpudiscoveries/scan"))

	r.askForNodes()
	r.startManager()
	r.awaitAttached(1, discoveredNode(1))
}

func TestACardIsFollowedToANewAddress(t *testing.T) {
	r := readyRig(t, false)
	old := r.plug(1, 1, sim.Config{})
	r.discover(1)
	first := r.awaitCard(1, 1)

	old.Close()
	r.plug(1, 2, sim.Config{Password: password})
	r.extendTo(2)
	moved := r.awaitCard(1, 2)
	assert.Equal(t, first.UID, moved.UID)
	assert.Equal(t, r.ip(2).String(), moved.Labels[provisioningv1.DPUDeviceBMCIPLabel])
	r.awaitScan(ready, 1)
}

func TestACardWithItsOwnPasswordIsFollowedWithoutAFailedLogin(t *testing.T) {
	const own = "for-this-card-only"
	r := readyRig(t, false)
	old := r.plug(1, 1, sim.Config{})
	r.discover(1)
	r.setSecret("own", own)
	r.patch(r.awaitCard(1, 1), `{"spec":{"bmcCredentialSecretName":"own"}}`)
	require.Equal(t, "own", r.awaitCard(1, 1).Status.BMCCredentialSecretName)

	old.Close()
	moved := r.plug(1, 2, sim.Config{Password: own})
	r.extendTo(2)
	r.awaitCard(1, 2)
	r.awaitScan(ready, 1)
	assert.Zero(t, moved.Stats().FailedLogins)
}

func TestCardsThatSwapAddressesAreBothFollowed(t *testing.T) {
	r := readyRig(t, false)
	one, two := r.plug(1, 1, sim.Config{}), r.plug(2, 2, sim.Config{})
	r.discover(2)
	r.awaitCard(1, 1)
	r.awaitCard(2, 2)

	one.Close()
	two.Close()
	r.plug(1, 2, sim.Config{Password: password})
	r.plug(2, 1, sim.Config{Password: password})
	r.extendTo(3)
	r.awaitCard(1, 2)
	r.awaitCard(2, 1)
	r.awaitScan(ready, 2)
}

func TestAReplacementCardAtAKnownAddressIsFound(t *testing.T) {
	r := readyRig(t, false)
	old := r.plug(1, 1, sim.Config{})
	r.discover(1)
	r.awaitCard(1, 1)

	old.Close()
	r.plug(2, 1, sim.Config{})
	r.extendTo(2)
	r.awaitCard(2, 1)
	r.awaitScan(ready, 1)
}

func TestACardWithTwoAddressesStaysAtTheFirst(t *testing.T) {
	r := readyRig(t, false)
	r.plug(1, 1, sim.Config{})
	r.discover(1)
	r.awaitCard(1, 1)

	r.plug(1, 2, sim.Config{Password: password})
	r.extendTo(2)
	assert.Contains(t, r.awaitScan(ReasonUnreadable, 1), "also answers")
	assert.EqualValues(t, 1, r.awaitCard(1, 1).Generation)
}

func TestAHandMadeDeviceGetsItsAddressAndKeepsItsName(t *testing.T) {
	r := readyRig(t, false)
	r.plug(1, 1, sim.Config{})
	r.create(&provisioningv1.DPUDevice{
		ObjectMeta: r.meta(nameOf(7)),
		Spec:       provisioningv1.DPUDeviceSpec{SerialNumber: strings.ToLower(serialOf(1)), BMCPort: int32(r.port)},
	})
	await(r, nameOf(7), func(ct *assert.CollectT, d *provisioningv1.DPUDevice) { require.NotEmpty(ct, d.Status.Conditions) })
	r.discover(1)
	r.awaitCard(7, 1)
	r.awaitScan(ready, 1)
	assert.Zero(t, r.writesTo("POST"))
}

func TestDevicesOutliveTheirDiscovery(t *testing.T) {
	r := readyRig(t, true)
	r.plug(1, 1, sim.Config{})
	discovery := r.discover(1)
	r.awaitScan(ready, 1)
	require.NoError(t, r.client.Delete(t.Context(), discovery))
	assert.Empty(t, r.awaitCard(1, 1).OwnerReferences)
	assert.Empty(t, r.nodes()[0].OwnerReferences)
}

func TestTheShippedRoleIsEnough(t *testing.T) {
	r := newRig(t)
	objects, err := config.Objects(r.namespace)
	require.NoError(t, err)
	for _, object := range objects {
		if strings.Contains(object.GetKind(), "Role") {
			require.NoError(t, r.client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test")))
		}
	}
	r.config.Impersonate.UserName = "system:serviceaccount:" + r.namespace + ":pitcrew"
	r.configure(true)
	r.setSecret(provisioningv1.BMCSharedPasswordSecretName, password)
	r.setSecret("own", "for-this-card-only")
	r.startManager()

	// A card that has its password already costs a failed login, which has to be recorded.
	r.plug(1, 1, sim.Config{Password: password})
	r.discover(1)
	r.awaitScan(ready, 1)
	r.awaitAttached(1, discoveredNode(1))
	await(r, bmc.RecordName, func(ct *assert.CollectT, record *corev1.ConfigMap) { require.Len(ct, record.Data, 1) })
	r.patch(r.awaitCard(1, 1), `{"spec":{"bmcCredentialSecretName":"own"}}`)
	await(r, "own", func(ct *assert.CollectT, secret *corev1.Secret) { require.NotEmpty(ct, secret.Finalizers) })
}

func TestWorkersLimitsTheAddressesTriedAtOnce(t *testing.T) {
	r := readyRig(t, false)
	hanging := r.plug(1, 1, sim.Config{})
	require.NoError(t, hanging.Inject(sim.Hang))
	next := r.plug(2, 2, sim.Config{})
	r.discover(2, func(spec *provisioningv1.DPUDiscoverySpec) { spec.Workers = new(int32(1)) })
	require.Eventually(t, func() bool { return hanging.Stats().Requests > 0 }, patience, tick)
	assert.Never(t, func() bool { return next.Stats().Connections > 0 }, 5*briskTime, tick)
	hanging.Clear()
	r.awaitScan(ready, 2)
}

func TestAServerThatSharesNoTLSVersionWithUsIsNotABlueField(t *testing.T) {
	r := readyRig(t, false)
	r.plug(1, 1, sim.Config{})
	listener, err := net.Listen("tcp", netip.AddrPortFrom(r.ip(2), r.port).String())
	require.NoError(t, err)
	ancient := &httptest.Server{
		Listener: listener,
		Config:   &http.Server{ErrorLog: log.New(io.Discard, "", 0)},
		TLS:      &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10},
	}
	ancient.StartTLS()
	defer ancient.Close()
	r.discover(2)
	assert.Empty(t, r.awaitScan(ready, 1))
}
