package bmc

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	certifyPath    = rootPath + "/CertificateService/Actions/CertificateService."
	truststorePath = managerPath + "/Truststore/Certificates"
	httpsPath      = managerPath + "/NetworkProtocol/HTTPS/Certificates"

	maxTrustedCAs = 10
)

// pki is the BMC's certificates. They last until a factory reset.
type pki struct {
	server *tls.Certificate
	// requested is the key of the last certificate request.
	requested *ecdsa.PrivateKey
	trusted   map[string]*x509.Certificate
	lastID    int
	// login is true if client certificates log in.
	login bool
}

func (s *Server) handshake(*tls.ClientHelloInfo) (*tls.Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &tls.Config{
		Certificates: []tls.Certificate{*s.pki.server}, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true,
		ClientAuth: pick(s.pki.login, tls.RequestClientCert, tls.NoClientCert),
	}, nil
}

// certified reports whether the client's certificate is from a trusted CA, and names the administrator.
func (s *Server) certified(r *call) bool {
	if !s.pki.login || len(r.TLS.PeerCertificates) == 0 {
		return false
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), CurrentTime: s.config.Now(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, ca := range s.pki.trusted {
		options.Roots.AddCert(ca)
	}
	client := r.TLS.PeerCertificates[0]
	_, err := client.Verify(options)
	return err == nil && client.Subject.CommonName == s.user() && client.KeyUsage&x509.KeyUsageDigitalSignature != 0
}

func (s *Server) setAuthMethods(r *call) reply {
	var body struct {
		Oem struct {
			OpenBMC struct{ AuthMethods struct{ TLS *bool } }
		}
	}
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if on := body.Oem.OpenBMC.AuthMethods.TLS; on != nil {
		s.pki.login = *on
	}
	return success()
}

// reference is a link in a request.
type reference struct {
	Path string `json:"@odata.id"`
}

// pathOf returns what a link stands for, in the names that handlers use.
func (s *Server) pathOf(link reference) string {
	return pick(s.four != nil, fromBlueField4.Replace(link.Path), link.Path)
}

func (s *Server) generateCSR(r *call) reply {
	var body struct {
		CommonName, City, State, Country, Organization, OrganizationalUnit string
		AlternativeNames                                                   []string
		CertificateCollection                                              reference
	}
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if slices.Contains([]string{body.CommonName, body.City, body.State, body.Organization, body.OrganizationalUnit}, "") || len(body.Country) != 2 {
		return failure(http.StatusBadRequest, "ActionParameterMissing", "Every part of the subject is required, and the country has two letters.")
	}
	if s.pathOf(body.CertificateCollection) != httpsPath {
		return notAllowed("CertificateCollection", body.CertificateCollection.Path)
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: body.CommonName, Organization: []string{body.Organization}}}
	for _, name := range body.AlternativeNames {
		text, isIP := strings.CutPrefix(name, "IP: ")
		if !isIP || net.ParseIP(text) == nil {
			return notAllowed("AlternativeNames", name)
		}
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(text))
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return internalError()
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	if err != nil {
		return internalError()
	}
	s.pki.requested = key
	return reply{code: http.StatusOK, body: object{
		"CSRString": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})), "CertificateCollection": link(httpsPath),
	}}
}

// certificateOf reads the one certificate in a request, and the link beside it.
func (s *Server) certificateOf(r *call) (certificate *x509.Certificate, uri string, refusal reply) {
	var body struct {
		CertificateString, CertificateType string
		URI                                reference `json:"CertificateUri"`
	}
	if refusal, ok := r.decode(&body); !ok {
		return nil, "", refusal
	}
	if body.CertificateType != "PEM" {
		return nil, "", notAllowed("CertificateType", body.CertificateType)
	}
	if block, rest := pem.Decode([]byte(body.CertificateString)); block != nil && len(rest) == 0 {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && s.config.Now().Before(certificate.NotAfter) {
			return certificate, s.pathOf(body.URI), reply{}
		}
	}
	return nil, "", internalError()
}

// internalError is all that OpenBMC says about a certificate that it does not take.
func internalError() reply {
	return failure(http.StatusInternalServerError, "InternalError", "The request failed due to an internal service error.")
}

func (s *Server) replaceCertificate(r *call) reply {
	certificate, uri, refusal := s.certificateOf(r)
	switch {
	case certificate == nil:
		return refusal
	case path.Dir(uri) == truststorePath && s.pki.trusted[path.Base(uri)] != nil:
		s.pki.trusted[path.Base(uri)] = certificate
		return success()
	case uri != httpsPath+"/1":
		return notFound(uri)
	case s.pki.requested == nil || !s.pki.requested.PublicKey.Equal(certificate.PublicKey):
		return internalError()
	}
	s.stats.CertificatesInstalled++
	s.pki.server = &tls.Certificate{Certificate: [][]byte{certificate.Raw}, PrivateKey: s.pki.requested}
	// It is not known whether a real web server keeps its tasks through this, and losing them is the harsher reading.
	s.abortTask(errWebServerRestart)
	answer := success()
	answer.header = map[string]string{"Connection": "close"}
	return answer
}

func (s *Server) trustCA(r *call) reply {
	ca, uri, refusal := s.certificateOf(r)
	switch {
	case ca == nil:
		return refusal
	case uri != "":
		return failure(http.StatusBadRequest, "PropertyUnknown", "CertificateUri has no place here.")
	case len(s.pki.trusted) >= maxTrustedCAs || slices.ContainsFunc(slices.Collect(maps.Values(s.pki.trusted)), ca.Equal):
		return internalError()
	case s.pki.trusted == nil:
		s.pki.trusted = map[string]*x509.Certificate{}
	}
	s.pki.lastID++
	s.pki.trusted[strconv.Itoa(s.pki.lastID)] = ca
	return success()
}

func (s *Server) distrustCA(r *call) reply {
	if s.pki.trusted[path.Base(r.path)] == nil {
		return notFound(r.path)
	}
	delete(s.pki.trusted, path.Base(r.path))
	return reply{code: http.StatusNoContent}
}

func (s *Server) truststore(*call) object {
	return with(collection(truststorePath, "Certificate", slices.Sorted(maps.Keys(s.pki.trusted))...), object{"Description": "Trusted CAs"})
}

func (s *Server) trustedCA(r *call) object {
	ca := s.pki.trusted[path.Base(r.path)]
	if ca == nil {
		return nil
	}
	return resource(r.path, "Certificate", "v1_0_0", object{"CertificateString": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw}))})
}

// Certificate returns the certificate that the BMC presents.
func (s *Server) Certificate() *x509.Certificate {
	s.mu.Lock()
	defer s.mu.Unlock()
	certificate, _ := x509.ParseCertificate(s.pki.server.Certificate[0]) // It was parsed or made here.
	return certificate
}

// TrustedCAs returns the CAs in the trust store, in no order.
func (s *Server) TrustedCAs() []*x509.Certificate {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.pki.trusted))
}
