package device

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	sim "github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const (
	certificateReady = provisioningv1.DPUDeviceCondBMCServerCertificateReady
	bundleReady      = provisioningv1.DPUDeviceCondCATrustBundleReady
	day              = 24 * time.Hour
)

func securing(t *testing.T) *rig {
	r := newRig(t)
	r.mutualTLS = true
	r.startManager()
	return r
}

// isSecured checks that the device is Ready, and that its status names the nth certificate that its BMC was issued.
func isSecured(t require.TestingT, d *provisioningv1.DPUDevice, server *sim.Server, nth int) {
	for _, condition := range []string{ready, certificateReady, bundleReady} {
		require.True(t, meta.IsStatusConditionTrue(d.Status.Conditions, condition), "%v", d.Status.Conditions)
	}
	require.Equal(t, redfish.Fingerprint(server.Certificate()), d.Status.BMCServerCertificate.Fingerprint)
	require.Equal(t, nth, server.Stats().CertificatesInstalled)
	require.NotEmpty(t, d.Finalizers)
}

func (r *rig) awaitSecured(name string, server *sim.Server, nth int) *provisioningv1.DPUDevice {
	r.Helper()
	return await(r, name, func(ct *assert.CollectT, d *provisioningv1.DPUDevice) { isSecured(ct, d, server, nth) })
}

func (r *rig) awaitCondition(name, conditionType, reason, inMessage string) {
	r.Helper()
	await(r, name, func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
		condition := meta.FindStatusCondition(d.Status.Conditions, conditionType)
		require.NotNil(ct, condition)
		require.Equal(ct, reason, condition.Reason, condition.Message)
		require.Contains(ct, condition.Message, inMessage)
	})
}

func (r *rig) annotate(name, key, value string) {
	r.patch(r.device(name), `{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func (r *rig) configure(edit func(*operatorv1.DPFOperatorConfigSpec)) {
	config := &operatorv1.DPFOperatorConfig{ObjectMeta: r.meta(operatorv1.ConfigName)}
	config.Spec.DeploymentMode = operatorv1.DeploymentModeZeroTrust
	config.Spec.ProvisioningController.InstallInterface = &operatorv1.ProvisioningInstallInterface{InstallViaRedfish: &operatorv1.InstallViaRedfish{}}
	edit(&config.Spec)
	r.create(config)
}

// switchIssuer creates a CA, has it issue certificates from now on, and returns its own in PEM.
func (r *rig) switchIssuer() string {
	ca, err := bmc.NewCA(client.ObjectKey{Namespace: r.namespace, Name: "next-ca"}, time.Now())
	require.NoError(r, err)
	r.create(ca)
	r.configure(func(spec *operatorv1.DPFOperatorConfigSpec) {
		spec.Overrides = &operatorv1.Overrides{ProvisioningIssuerCASecretName: ca.Name}
	})
	return string(ca.Data[corev1.TLSCertKey])
}

func (r *rig) setBundle(text string) {
	r.patch(&corev1.ConfigMap{ObjectMeta: r.meta(provisioningv1.CATrustBundleName)}, `{"data":{"ca.crt":%q}}`, text)
}

// expectCertificateLogin checks that other controllers get in without a password.
func (r *rig) expectCertificateLogin(d *provisioningv1.DPUDevice, server *sim.Server) {
	r.Helper()
	require.EventuallyWithT(r, func(ct *assert.CollectT) {
		before := server.Stats()
		require.NoError(ct, r.use(d))
		require.Equal(ct, before.CredentialsSeen, server.Stats().CredentialsSeen)
		require.Greater(ct, server.Stats().CertificateLogins, before.CertificateLogins)
	}, patience, tick)
}

func TestBothGenerationsGetACertificateAndTakeOurs(t *testing.T) {
	r := securing(t)
	for name, generation := range map[string]redfish.Generation{"mt3": redfish.BlueField3, "mt4": redfish.BlueField4} {
		server := r.add(name, sim.Config{Generation: generation})
		d := r.awaitSecured(name, server, 1)
		assert.Equal(t, dpuTypes[generation], d.Status.DPUType)
		assert.WithinDuration(t, time.Now().Add(365*day), d.Status.BMCServerCertificate.NotAfter.Time, time.Hour)
		r.expectCertificateLogin(d, server)

		bundle := await(r, provisioningv1.CATrustBundleName, func(*assert.CollectT, *corev1.ConfigMap) {})
		assert.Equal(t, bundle.Data["bundle-hash"], d.Status.CATrustBundle.ObservedBundleHash)
		roots := x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM([]byte(bundle.Data["ca.crt"])))
		_, err := server.Certificate().Verify(x509.VerifyOptions{Roots: roots, DNSName: d.Spec.BMCIP})
		assert.NoError(t, err)
	}
	r.stop()
	writes := r.writes.Load()
	r.startManager()
	assert.Never(t, func() bool { return r.writes.Load() != writes }, quiet, tick, "a restarted manager writes nothing")
}

func TestAResetBMCGetsNoCredentialsUntilSomeoneVouchesForIt(t *testing.T) {
	r := securing(t)
	server := r.add("mt1", sim.Config{})
	d := r.awaitSecured("mt1", server, 1)
	r.stop()
	require.NoError(t, server.Inject(sim.FactoryReset))
	seen, fingerprint := server.Stats().CredentialsSeen, redfish.Fingerprint(server.Certificate())
	r.startManager()
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		require.ErrorAs(ct, r.use(d), new(*redfish.UntrustedError))
		require.NoError(ct, r.client.Get(t.Context(), client.ObjectKeyFromObject(d), d))
		require.True(ct, needsPerson(d))
	}, patience, tick)
	r.awaitReason("mt1", ReasonUntrusted, fingerprint, provisioningv1.TrustBMCCertificateAnnotation)
	_, err := r.access.Identify(t.Context(), r.namespace, server.Addr(), "mt1")
	require.ErrorAs(t, err, new(*redfish.UntrustedError), "nor from a scan")
	assert.Equal(t, seen, server.Stats().CredentialsSeen)

	r.annotate("mt1", provisioningv1.TrustBMCCertificateAnnotation, strings.ToUpper(fingerprint))
	r.expectCertificateLogin(r.awaitSecured("mt1", server, 2), server)
	assert.Equal(t, password, server.Password())
	await(r, "mt1", func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
		require.NotContains(ct, d.Annotations, provisioningv1.TrustBMCCertificateAnnotation)
	})
}

func TestACertificateIsRenewedInTimeOnRequestAndNeverDuringAnInstall(t *testing.T) {
	r := securing(t)
	r.configure(func(spec *operatorv1.DPFOperatorConfigSpec) {
		spec.ProvisioningController.BMCServerCertRenewBefore = &metav1.Duration{Duration: 100 * day}
	})
	server := r.add("mt1", sim.Config{})
	r.awaitSecured("mt1", server, 1)
	r.pass(264*day, "mt1")
	assert.Never(t, func() bool { return server.Stats().CertificatesInstalled > 1 }, quiet, tick)
	r.pass(2*day, "mt1")
	r.awaitSecured("mt1", server, 2)

	r.stop() // The next manager's cache has the DPU before it sees the request.
	dpu := r.addDPU("mt1", provisioningv1.DPUOSInstalling)
	r.annotate("mt1", provisioningv1.RotateBMCServerCertificateAnnotation, "now")
	r.startManager()
	r.awaitCondition("mt1", certificateReady, reasonPending, "install to end")
	r.setPhase(dpu, provisioningv1.DPUReady)
	assert.Equal(t, "now", r.awaitSecured("mt1", server, 3).Status.BMCServerCertificate.ObservedManualTrigger)

	r.stop()
	r.pass(800*day, "mt1")
	r.startManager()
	r.expectCertificateLogin(r.awaitSecured("mt1", server, 4), server)
}

func TestTheCACanBeReplacedInAnyOrder(t *testing.T) {
	r := securing(t)
	server := r.add("mt1", sim.Config{})
	r.awaitSecured("mt1", server, 1)
	// The old CA leaves the bundle before the BMC has heard of the new one.
	r.stop()
	next := r.switchIssuer()
	r.setBundle("\ufeff# The next CA\r\n" + strings.ReplaceAll(next, "\n", "\r\n"))
	r.startManager()
	d := r.awaitSecured("mt1", server, 2)
	assert.Equal(t, next, redfish.EncodePEM(server.TrustedCAs()...))
	assert.NoError(t, server.Certificate().CheckSignatureFrom(server.TrustedCAs()[0]))
	r.expectCertificateLogin(d, server)

	r.setBundle(next[:len(next)/2])
	r.awaitCondition("mt1", bundleReady, reasonAuthority, "ca.crt of ConfigMap")
	assert.NoError(t, r.use(r.awaitReason("mt1", ready)), "the password still works")
	r.setBundle("")
	r.awaitSecured("mt1", server, 2)
	await(r, provisioningv1.CATrustBundleName, func(ct *assert.CollectT, bundle *corev1.ConfigMap) { require.Equal(ct, next, bundle.Data["ca.crt"]) })
}

func TestEditingTheSharedSecretChangesThePasswordButAChangeOnTheBMCIsOnlyNamed(t *testing.T) {
	r := securing(t)
	server := r.add("mt1", sim.Config{})
	r.awaitSecured("mt1", server, 1)
	r.setSecret(shared, "short")
	r.awaitReason("mt1", ReasonPasswordPolicy)
	r.setSecret(shared, "the-second-one")
	r.awaitReason("mt1", ready)
	assert.Equal(t, "the-second-one", server.Password())
	assert.Zero(t, server.Stats().FailedLogins)

	require.NoError(t, server.Inject(sim.WrongPassword))
	r.pass(2*time.Hour, "mt1")
	r.awaitReason("mt1", ReasonWrongPassword)
	assert.Equal(t, sim.ChangedPassword, server.Password())
}

func TestNoRotationLocksUsOutWhenTheManagerDiesAfterEveryWrite(t *testing.T) {
	r := newRig(t)
	r.mutualTLS = true
	server := r.add("mt1", sim.Config{})
	start := func() {
		r.died.Store(false)
		r.dieAt.Store(r.writes.Load() + 1)
		r.startManager()
	}
	settle := func(nth int, password string, cas int) *provisioningv1.DPUDevice {
		d := r.device("mt1")
		start()
		for deadline := time.Now().Add(2 * patience); ; time.Sleep(tick) {
			require.True(t, time.Now().Before(deadline), "%v", d.Status.Conditions)
			died := r.died.Load()
			require.NoError(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(d), d))
			if server.Stats().CertificatesInstalled > 0 {
				require.NoError(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(d), d))
				require.True(t, bmc.Verified(d), "the BMC has our certificate, and a new manager would not check")
			}
			if meta.IsStatusConditionTrue(d.Status.Conditions, certificateReady) && meta.IsStatusConditionTrue(d.Status.Conditions, bundleReady) &&
				d.Status.BMCServerCertificate.Fingerprint == redfish.Fingerprint(server.Certificate()) && len(d.Finalizers) > 0 &&
				server.Stats().CertificatesInstalled >= nth && server.Password() == password && len(d.Status.CATrustBundle.Certificates) == cas {
				r.stop()
				isSecured(t, d, server, nth)
				return d
			}
			if died {
				r.stop()
				start()
			}
		}
	}
	settle(1, password, 1)
	r.annotate("mt1", provisioningv1.RotateBMCServerCertificateAnnotation, "1")
	settle(2, password, 1)
	next := r.switchIssuer()
	settle(3, password, 2)
	r.setBundle(next)
	settle(3, password, 1)
	r.setSecret(shared, "the-second-one")
	settle(3, "the-second-one", 1)
	assert.Zero(t, server.Stats().Lockouts)
	assert.Len(t, server.TrustedCAs(), 1)
}

func TestARotationThatWasNeverRecordedIsFoundAndNotRepeated(t *testing.T) {
	r := securing(t)
	server := r.add("mt1", sim.Config{})
	before := r.awaitSecured("mt1", server, 1).Status
	r.annotate("mt1", provisioningv1.RotateBMCServerCertificateAnnotation, "1")
	r.awaitSecured("mt1", server, 2)
	r.stop()
	d := r.awaitSecured("mt1", server, 2)
	d.Status = before
	require.NoError(t, r.client.Status().Update(t.Context(), d))
	r.startManager()
	assert.Equal(t, "1", r.awaitSecured("mt1", server, 2).Status.BMCServerCertificate.ObservedManualTrigger)
}

func TestAHostlessDeviceHasADPUNodeWhileItHasTheLabel(t *testing.T) {
	r := running(t)
	r.add("mt1", sim.Config{Generation: redfish.BlueField4})
	r.patch(r.device("mt1"), `{"metadata":{"labels":{%q:"true"}}}`, provisioningv1.HostlessLabel)
	await(r, "mt1", func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
		require.Equal(ct, "hostless-mt1", d.Labels[provisioningv1.DPUNodeNameLabel])
	})
	r.patch(r.device("mt1"), `{"metadata":{"labels":{%q:null}}}`, provisioningv1.HostlessLabel)
	node := await(r, "hostless-mt1", func(ct *assert.CollectT, n *provisioningv1.DPUNode) { require.NotNil(ct, n.DeletionTimestamp) })
	assert.NotNil(t, node.Spec.NodeRebootMethod.None)
}
