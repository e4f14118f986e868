package bmc

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=dpf-ca-trust-bundle,verbs=create;patch

const (
	caLifetime = 10 * 365 * 24 * time.Hour
	// maxBundle is as many CAs as a BMC's trust store is taken to hold.
	maxBundle = 10
)

// ErrAuthority means that the provisioning CA or its trust bundle cannot be used until someone mends it.
var ErrAuthority = errors.New("no usable provisioning CA")

// authority reads the provisioning CA and its trust bundle. It creates them if need be, and keeps the CA in the bundle.
type authority struct {
	env kube.Env

	mu sync.Mutex
	// bundle is the ConfigMap as last read or written, when the cache had version seen.
	bundle *corev1.ConfigMap
	seen   string
	// trust was made from the objects that versions names.
	trust    *Trust
	versions string
}

// EnableMutualTLS has BMCs issued certificates, and logged in to with one. Call it before anything else.
func (a *Access) EnableMutualTLS() { a.authority = &authority{env: a.env} }

// Trust returns the provisioning CA and its bundle, or nil without EnableMutualTLS. It fails with ErrAuthority, or the API server's error.
func (a *Access) Trust(ctx context.Context) (*Trust, error) {
	if a.authority == nil {
		return nil, nil
	}
	return a.authority.current(ctx)
}

// IssuerSecret names the Secret, in the manager's namespace, of the CA that issues certificates.
func IssuerSecret(ctx context.Context, env kube.Env) (string, error) {
	config, err := env.OperatorConfig(ctx)
	if config == nil || config.Spec.Overrides == nil {
		return provisioningv1.CASecretName, err
	}
	return cmp.Or(config.Spec.Overrides.ProvisioningIssuerCASecretName, provisioningv1.CASecretName), nil
}

func (a *authority) current(ctx context.Context) (*Trust, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	secret, err := a.readIssuer(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.readBundle(ctx); err != nil {
		return nil, err
	}
	now := a.env.Clock.Now()
	if a.versions == secret.ResourceVersion+"/"+a.bundle.ResourceVersion && now.Before(a.trust.validUntil) {
		return a.trust, nil
	}

	text := a.bundle.Data[provisioningv1.CATrustBundleKey]
	listed, err := parseCertificates(text)
	if err != nil {
		return nil, fmt.Errorf("%w: key %s of ConfigMap %s %w", ErrAuthority, provisioningv1.CATrustBundleKey, client.ObjectKeyFromObject(a.bundle), err)
	}
	trust, err := newTrust(secret, listed, now)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrAuthority, err)
	}
	if !slices.ContainsFunc(listed, trust.Issuer.Equal) {
		text = strings.TrimLeft(strings.TrimRight(text, "\n")+"\n", "\n") + redfish.EncodePEM(trust.Issuer)
	}
	if err := a.writeBundle(ctx, text, trust.Hash); err != nil {
		return nil, err
	}
	a.trust, a.versions = trust, secret.ResourceVersion+"/"+a.bundle.ResourceVersion
	return trust, nil
}

func (a *authority) readIssuer(ctx context.Context) (*corev1.Secret, error) {
	name, err := IssuerSecret(ctx, a.env)
	if err != nil {
		return nil, err
	}
	key := client.ObjectKey{Namespace: a.env.Namespace, Name: name}
	secret, err := a.env.Secrets.Get(ctx, key)
	switch {
	case !apierrors.IsNotFound(err):
		return secret, err
	case name != provisioningv1.CASecretName:
		return nil, fmt.Errorf("%w: Secret %s, the DPFOperatorConfig's provisioningIssuerCASecretName, does not exist", ErrAuthority, key)
	}
	// The cache may not have the one that was just created.
	if secret, err = kube.Find[corev1.Secret](ctx, a.env.Direct, key.Namespace, key.Name); secret != nil || err != nil {
		return secret, err
	}
	if secret, err = NewCA(key, a.env.Clock.Now()); err != nil {
		return nil, err
	}
	if err := a.env.Direct.Create(ctx, secret); err != nil {
		return nil, fmt.Errorf("creating the provisioning CA: %w", err)
	}
	log.FromContext(ctx).Info("Created the provisioning CA", "secret", key.String())
	return secret, nil
}

// readBundle makes a request only if the ConfigMap has changed. One that does not exist reads as empty.
func (a *authority) readBundle(ctx context.Context) error {
	key := client.ObjectKey{Namespace: a.env.Namespace, Name: provisioningv1.CATrustBundleName}
	cached := kube.PartialCore("ConfigMap")
	if err := a.env.Cache.Get(ctx, key, cached); client.IgnoreNotFound(err) != nil {
		return err
	}
	if version := cached.ResourceVersion; a.bundle != nil && version != "" && (version == a.seen || version == a.bundle.ResourceVersion) {
		return nil
	}
	bundle := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	if err := a.env.Direct.Get(ctx, key, bundle); client.IgnoreNotFound(err) != nil {
		return err
	}
	a.bundle, a.seen = bundle, cached.ResourceVersion
	return nil
}

func (a *authority) writeBundle(ctx context.Context, text, hash string) error {
	if a.bundle.Data[provisioningv1.CATrustBundleKey] == text && a.bundle.Data[provisioningv1.CATrustBundleHashKey] == hash {
		return nil
	}
	applied := corev1ac.ConfigMap(a.bundle.Name, a.bundle.Namespace).WithResourceVersion(a.bundle.ResourceVersion).
		WithData(map[string]string{provisioningv1.CATrustBundleKey: text, provisioningv1.CATrustBundleHashKey: hash})
	if err := a.env.Direct.Apply(ctx, applied, client.FieldOwner(kube.FieldManager), client.ForceOwnership); err != nil {
		a.bundle = nil
		return fmt.Errorf("writing ConfigMap %s: %w", provisioningv1.CATrustBundleName, err)
	}
	a.bundle.Data, a.bundle.ResourceVersion = applied.Data, *applied.ResourceVersion
	return nil
}

// parseCertificates reads PEM text, which may be empty and may have comments between its certificates.
func parseCertificates(text string) (certificates []*x509.Certificate, err error) {
	rest := bytes.TrimPrefix([]byte(text), []byte("\ufeff"))
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil || !certificate.IsCA {
			return nil, fmt.Errorf("has something other than a CA's certificate as entry %d", len(certificates)+1)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) != strings.Count(text, "-----BEGIN") || (len(certificates) == 0 && strings.TrimSpace(text) != "") {
		return nil, errors.New("is not a list of whole certificates in PEM")
	}
	return certificates, nil
}

// NewCA returns a Secret with a new, self-signed CA.
func NewCA(key client.ObjectKey, now time.Time) (*corev1.Secret, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	// OpenSSL finds a CA by its name, so no two may share one.
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "pitcrew provisioning CA " + rand.Text()[:8]},
		NotBefore: now.Add(-backdating), NotAfter: now.Add(caLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return nil, err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Type:       corev1.SecretTypeTLS,
		Data: map[string][]byte{
			corev1.TLSCertKey: certificate, provisioningv1.CATrustBundleKey: certificate,
			corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}),
		},
	}, nil
}
