package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// pki is one cluster's keys and certificates, as PEM. The authority's own key
// is not kept: it signs the serving certificate and nothing else.
type pki struct {
	ca, servingCert, servingKey, accountKey []byte
}

func newPKI(name string) (pki, error) {
	var p pki
	caKey, _, err := newKey()
	if err != nil {
		return p, err
	}
	servingKey, servingPEM, err := newKey()
	if err != nil {
		return p, err
	}
	p.servingKey = servingPEM
	if _, p.accountKey, err = newKey(); err != nil {
		return p, err
	}

	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "pitcrew lab " + name},
		NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	if err != nil {
		return p, err
	}
	if ca, err = x509.ParseCertificate(caDER); err != nil {
		return p, err
	}
	servingDER, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:   pkix.Name{CommonName: "kube-apiserver"},
		NotBefore: from, NotAfter: until,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost", "kubernetes.default.svc"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}, ca, servingKey.Public(), caKey)
	if err != nil {
		return p, err
	}
	p.ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER})
	p.servingCert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: servingDER})
	return p, nil
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, encoded, err
}
