package admission

import (
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func certificateEnv(t *testing.T) (kube.Env, *clocktesting.FakeClock) {
	t.Helper()
	c, clock := administrator(t, "admin"), clocktesting.NewFakeClock(time.Now())
	return kube.Env{Direct: c, Clock: clock, Namespace: labtest.Namespace(t, c)}, clock
}

func requireTrusted(t *testing.T, certificate *tls.Certificate, caBundle []byte, host string, at time.Time) {
	t.Helper()
	roots, err := cert.NewPoolFromBytes(caBundle)
	require.NoError(t, err)
	_, err = certificate.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: at})
	require.NoError(t, err)
}

func TestReplicasThatStartTogetherShareACertificate(t *testing.T) {
	env, _ := certificateEnv(t)
	var group errgroup.Group
	var certificates [4]tls.Certificate
	for i := range certificates {
		group.Go(func() (err error) {
			certificates[i], _, err = ensureCertificate(t.Context(), env, "127.0.0.1")
			return err
		})
	}
	require.NoError(t, group.Wait())
	for _, other := range certificates[1:] {
		assert.Equal(t, certificates[0].Certificate, other.Certificate)
	}
}

func TestRenewalKeepsRunningReplicasTrusted(t *testing.T) {
	env, clock := certificateEnv(t)
	first, _, err := ensureCertificate(t.Context(), env, "localhost")
	require.NoError(t, err)

	clock.Step(lifetime - renewBefore - time.Hour)
	same, _, err := ensureCertificate(t.Context(), env, "localhost")
	require.NoError(t, err)
	assert.Equal(t, first.Certificate, same.Certificate)

	clock.Step(2 * time.Hour)
	second, caBundle, err := ensureCertificate(t.Context(), env, "localhost")
	require.NoError(t, err)
	requireTrusted(t, &second, caBundle, "localhost", clock.Now().Add(lifetime-time.Hour))
	requireTrusted(t, &first, caBundle, "localhost", clock.Now())
}

func TestACertificateThatWillNotDoIsReplaced(t *testing.T) {
	env, clock := certificateEnv(t)
	require.NoError(t, env.Direct.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: SecretName},
		StringData: map[string]string{corev1.TLSCertKey: "damaged", caBundleKey: "damaged"},
	}))
	for _, host := range []string{"localhost", "127.0.0.1", "::1"} {
		certificate, caBundle, err := ensureCertificate(t.Context(), env, host)
		require.NoError(t, err)
		requireTrusted(t, &certificate, caBundle, host, clock.Now())
	}
}
