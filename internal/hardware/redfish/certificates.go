package redfish

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

const (
	truststorePath = managerPath + "/Truststore/Certificates"
	httpsPath      = managerPath + "/NetworkProtocol/HTTPS/Certificates"
	certifyPath    = rootPath + "/CertificateService/Actions/CertificateService."
)

// Fingerprint returns a certificate's SHA-256 in lower-case hex.
func Fingerprint(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}

// EncodePEM returns certificates as PEM text.
func EncodePEM(certificates ...*x509.Certificate) string {
	var text []byte
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return string(text)
}

// ServerCertificate returns the certificate that the BMC has presented on this connection.
func (c *Client) ServerCertificate(ctx context.Context) (certificate *x509.Certificate, err error) {
	err = c.withPeer(ctx, func(p *peer) error {
		certificate = p.chain[0]
		return nil
	})
	return certificate, err
}

// RequestCertificate has the BMC make a new key, and returns its request for a certificate. It goes on using the old key.
func (c *Client) RequestCertificate(ctx context.Context) (*x509.CertificateRequest, error) {
	collection, err := c.refer(ctx, httpsPath)
	if err != nil {
		return nil, err
	}
	ip := c.Addr().Addr().String()
	body := struct {
		CommonName, City, State, Country, Organization, OrganizationalUnit string
		AlternativeNames                                                   []string
		CertificateCollection                                              reference
	}{ip, "None", "None", "ZZ", "pitcrew", "BMC", []string{"IP: " + ip}, collection}
	var answer struct{ CSRString string }
	if err := c.do(ctx, jsonRequest(http.MethodPost, certifyPath+"GenerateCSR", body), &answer); err != nil {
		return nil, err
	}
	block, _ := pem.Decode([]byte(answer.CSRString))
	if block == nil {
		return nil, fmt.Errorf("the BMC at %s answered with no certificate request in PEM", c.Addr())
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err == nil {
		err = request.CheckSignature()
	}
	if err != nil {
		return nil, fmt.Errorf("the certificate request of the BMC at %s: %w", c.Addr(), err)
	}
	return request, nil
}

// SetServerCertificate installs the answer to the BMC's last request. Connections made afterwards show it.
func (c *Client) SetServerCertificate(ctx context.Context, certificate *x509.Certificate) error {
	defer c.Close()
	return c.replaceCertificate(ctx, httpsPath+"/1", certificate)
}

type certificateBody struct {
	CertificateString, CertificateType string
	URI                                reference `json:"CertificateUri,omitzero"`
}

func (c *Client) replaceCertificate(ctx context.Context, path string, certificate *x509.Certificate) error {
	uri, err := c.refer(ctx, path)
	if err != nil {
		return err
	}
	return c.do(ctx, jsonRequest(http.MethodPost, certifyPath+"ReplaceCertificate", certificateBody{EncodePEM(certificate), "PEM", uri}), nil)
}

// TrustedCA is an entry in the BMC's trust store: a CA whose certificates log in.
type TrustedCA struct {
	ID string
	// Fingerprint is empty if the entry cannot be read as a certificate.
	Fingerprint string
}

// TrustedCAs reads the trust store.
func (c *Client) TrustedCAs(ctx context.Context) ([]TrustedCA, error) {
	ids, err := c.members(ctx, truststorePath)
	if err != nil {
		return nil, err
	}
	entries := make([]TrustedCA, len(ids))
	for i, id := range ids {
		var entry struct{ CertificateString string }
		if err := c.get(ctx, truststorePath+"/"+url.PathEscape(id), &entry); err != nil {
			return nil, err
		}
		entries[i].ID = id
		if block, _ := pem.Decode([]byte(entry.CertificateString)); block != nil {
			entries[i].Fingerprint = Fingerprint(&x509.Certificate{Raw: block.Bytes})
		}
	}
	return entries, nil
}

// TrustCA adds a CA to the trust store.
func (c *Client) TrustCA(ctx context.Context, ca *x509.Certificate) error {
	return c.do(ctx, jsonRequest(http.MethodPost, truststorePath, certificateBody{CertificateString: EncodePEM(ca), CertificateType: "PEM"}), nil)
}

// ReplaceCA puts a CA in the place of an entry of the trust store.
func (c *Client) ReplaceCA(ctx context.Context, id string, ca *x509.Certificate) error {
	return c.replaceCertificate(ctx, truststorePath+"/"+url.PathEscape(id), ca)
}

// DistrustCA removes an entry from the trust store, if it is there.
func (c *Client) DistrustCA(ctx context.Context, id string) error {
	err := c.do(ctx, request{method: http.MethodDelete, path: truststorePath + "/" + url.PathEscape(id)}, nil)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// EnableCertificateLogin lets clients log in with a certificate, unless they can already. Passwords go on working.
func (c *Client) EnableCertificateLogin(ctx context.Context) error {
	var service struct {
		Oem struct {
			OpenBMC struct{ AuthMethods struct{ TLS bool } }
		}
	}
	if err := c.get(ctx, rootPath+"/AccountService", &service); err != nil || service.Oem.OpenBMC.AuthMethods.TLS {
		return err
	}
	service.Oem.OpenBMC.AuthMethods.TLS = true
	return c.do(ctx, jsonRequest(http.MethodPatch, rootPath+"/AccountService", service), nil)
}
