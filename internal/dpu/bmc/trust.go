package bmc

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

const (
	certificateLifetime = 365 * 24 * time.Hour
	// backdating allows for a BMC's clock that is behind.
	backdating = 48 * time.Hour
)

// Trust is the provisioning CA and the CAs that are trusted beside it, at one moment. It does not change.
type Trust struct {
	Issuer *x509.Certificate
	// Bundle starts with the issuer, and has no CA twice and none that has expired.
	Bundle []*x509.Certificate
	// Hash identifies the bundle, in any order.
	Hash string

	key   crypto.PrivateKey
	roots *x509.CertPool
	// logins has the manager's certificate for each account. They are never stored.
	logins map[string]*tls.Certificate
	// validUntil is when it has to be made again, since something in it runs out.
	validUntil time.Time
}

func newTrust(secret *corev1.Secret, listed []*x509.Certificate, now time.Time) (*Trust, error) {
	name := client.ObjectKeyFromObject(secret)
	saved := func(key string) []byte { return bytes.TrimPrefix(secret.Data[key], []byte("\ufeff")) }
	pair, err := tls.X509KeyPair(saved(corev1.TLSCertKey), saved(corev1.TLSPrivateKeyKey))
	switch {
	case err != nil:
		return nil, fmt.Errorf("tls.crt and tls.key of Secret %s are not a certificate and its key in PEM", name)
	case !pair.Leaf.IsCA:
		return nil, fmt.Errorf("the certificate in Secret %s is not a CA's", name)
	case !now.Before(pair.Leaf.NotAfter):
		return nil, fmt.Errorf("the certificate in Secret %s expired on %s", name, pair.Leaf.NotAfter.Format(time.DateOnly))
	}
	t := &Trust{Issuer: pair.Leaf, key: pair.PrivateKey, roots: x509.NewCertPool(), logins: map[string]*tls.Certificate{}, validUntil: now.Add(certificateLifetime / 2)}
	for _, ca := range append([]*x509.Certificate{t.Issuer}, listed...) {
		if now.Before(ca.NotAfter) && !slices.ContainsFunc(t.Bundle, ca.Equal) {
			t.Bundle = append(t.Bundle, ca)
			t.roots.AddCert(ca)
			t.validUntil = slices.MinFunc([]time.Time{t.validUntil, ca.NotAfter}, time.Time.Compare)
		}
	}
	if len(t.Bundle) > maxBundle {
		return nil, fmt.Errorf("ConfigMap %s would have more than %d CAs", provisioningv1.CATrustBundleName, maxBundle)
	}
	sum := sha256.Sum256([]byte(strings.Join(t.Fingerprints(), "\n")))
	t.Hash = hex.EncodeToString(sum[:])

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	for _, user := range []string{redfish.BlueField3.User(), redfish.BlueField4.User()} {
		leaf, err := t.sign(&x509.Certificate{
			Subject: pkix.Name{CommonName: user}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
			KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyAgreement, // OpenBMC asks for both.
		}, key.Public(), now)
		if err != nil {
			return nil, fmt.Errorf("the CA in Secret %s cannot sign: %w", name, err)
		}
		t.logins[user] = &tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf}
	}
	return t, nil
}

// Fingerprints identifies each CA of the bundle, in sorted order.
func (t *Trust) Fingerprints() (all []string) {
	for _, ca := range t.Bundle {
		all = append(all, redfish.Fingerprint(ca))
	}
	slices.Sort(all)
	return all
}

// Issue answers a BMC's request. Only the key is taken from it, so that no BMC gets a certificate for another, or one that logs in.
func (t *Trust) Issue(request *x509.CertificateRequest, ip netip.Addr, now time.Time) (*x509.Certificate, error) {
	return t.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: ip.String()}, IPAddresses: []net.IP{ip.AsSlice()},
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, request.PublicKey, now)
}

func (t *Trust) sign(template *x509.Certificate, key crypto.PublicKey, now time.Time) (*x509.Certificate, error) {
	template.NotBefore, template.BasicConstraintsValid = now.Add(-backdating), true
	template.NotAfter = slices.MinFunc([]time.Time{now.Add(certificateLifetime), t.Issuer.NotAfter}, time.Time.Compare)
	der, err := x509.CreateCertificate(rand.Reader, template, t.Issuer, key, t.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// Issued reports whether a certificate is the issuer's, for a BMC at this address.
func (t *Trust) Issued(certificate *x509.Certificate, ip netip.Addr) bool {
	return isFor(certificate, ip) && certificate.CheckSignatureFrom(t.Issuer) == nil
}

func isFor(certificate *x509.Certificate, ip netip.Addr) bool {
	return certificate.VerifyHostname(ip.String()) == nil || certificate.Subject.CommonName == ip.String()
}

// vouchesFor reports whether a server's certificate is from a CA of the bundle. Without a Trust none is.
func (t *Trust) vouchesFor(chain []*x509.Certificate, now time.Time) bool {
	if t == nil {
		return false
	}
	options := x509.VerifyOptions{Roots: t.roots, Intermediates: x509.NewCertPool(), CurrentTime: now}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err == nil
}

// Verified reports whether a device's BMC has to show a certificate that it is known by.
func Verified(device *provisioningv1.DPUDevice) bool {
	known := device.Status.BMCServerCertificate
	return known != nil && (known.Fingerprint != "" || known.NotAfter != nil)
}

// Vouched returns the fingerprint in a device's annotation, which may be written as OpenSSL prints it.
func Vouched(device *provisioningv1.DPUDevice) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimSpace(device.Annotations[provisioningv1.TrustBMCCertificateAnnotation]), ":", ""))
}

var errNotOurs = errors.New("which the provisioning CA has not issued")

// verifier accepts the certificate that the device's status names, whatever has become of its CA, its
// address or its dates, so that no rotation locks us out. It also accepts one that the bundle vouches for
// at this address, as that of a rotation which was not recorded is, and the one that a person has vouched for.
func (t *Trust) verifier(device *provisioningv1.DPUDevice, ip netip.Addr, now time.Time) redfish.Verifier {
	if !Verified(device) {
		return nil
	}
	known := []string{device.Status.BMCServerCertificate.Fingerprint, Vouched(device)}
	return func(chain []*x509.Certificate) error {
		if slices.Contains(known, redfish.Fingerprint(chain[0])) || (isFor(chain[0], ip) && t.vouchesFor(chain, now)) {
			return nil
		}
		return fmt.Errorf("%w for that address; if the BMC was reset to its defaults, set annotation %s of DPUDevice %s to that SHA-256",
			errNotOurs, provisioningv1.TrustBMCCertificateAnnotation, device.Name)
	}
}
