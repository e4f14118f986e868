package admission

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/client-go/util/retry"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// SecretName names the Secret, in the manager's namespace, with the webhooks' certificate.
const SecretName = "pitcrew-webhook-tls"

const (
	// caBundleKey holds the current CA, then the one before it.
	caBundleKey = "ca.crt"

	lifetime    = 365 * 24 * time.Hour
	renewBefore = lifetime / 2
	clockSkew   = time.Hour
)

// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=secrets,verbs=create
// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=secrets,resourceNames=pitcrew-webhook-tls,verbs=get;update

// ensureCertificate returns the serving certificate that all replicas share, and
// the CAs to trust. It issues a new one if the stored one will not do.
func ensureCertificate(ctx context.Context, env kube.Env, host string) (certificate tls.Certificate, caBundle []byte, err error) {
	var data map[string][]byte
	lostRace := func(err error) bool { return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) }
	err = retry.OnError(retry.DefaultRetry, lostRace, func() error {
		secret, err := kube.Find[corev1.Secret](ctx, env.Direct, env.Namespace, SecretName)
		if err != nil {
			return err
		}
		if secret == nil {
			secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: env.Namespace, Name: SecretName}, Type: corev1.SecretTypeTLS}
		}
		now := env.Clock.Now()
		if data = secret.Data; serves(data, host, now.Add(renewBefore)) {
			return nil
		}
		if data, err = issue(host, now, secret.Data[caBundleKey]); err != nil {
			return err
		}
		secret.Data = data
		if secret.ResourceVersion == "" {
			return env.Direct.Create(ctx, secret)
		}
		return env.Direct.Update(ctx, secret)
	})
	if err != nil {
		return tls.Certificate{}, nil, err
	}
	certificate, err = tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	return certificate, data[caBundleKey], err
}

// serves reports whether the Secret's data is good for the host at that time.
func serves(data map[string][]byte, host string, at time.Time) bool {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	return err == nil && trusted(pair.Leaf, data[caBundleKey], host, at)
}

// issue makes a CA and has it sign one serving certificate. The CA's key is not
// kept. The previous CA stays in the bundle, for replicas that still serve its certificate.
func issue(host string, now time.Time, oldBundle []byte) (map[string][]byte, error) {
	ca, caKey, err := sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "pitcrew webhook CA"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, now, nil, nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "pitcrew webhook"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	leaf, key, err := sign(template, now, ca, caKey)
	if err != nil {
		return nil, err
	}

	authorities := []*x509.Certificate{ca}
	if old, err := cert.ParseCertsPEM(oldBundle); err == nil && now.Before(old[0].NotAfter) {
		authorities = append(authorities, old[0])
	}
	data := map[string][]byte{}
	if data[caBundleKey], err = cert.EncodeCertificates(authorities...); err != nil {
		return nil, err
	}
	if data[corev1.TLSCertKey], err = cert.EncodeCertificates(leaf); err != nil {
		return nil, err
	}
	data[corev1.TLSPrivateKeyKey], err = keyutil.MarshalPrivateKeyToPEM(key)
	return data, err
}

// sign makes a key and its certificate, which is self-signed if there is no parent.
func sign(template *x509.Certificate, now time.Time, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if parent == nil {
		parent, parentKey = template, key
	}
	template.NotBefore, template.NotAfter = now.Add(-clockSkew), now.Add(lifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return certificate, key, err
}
