package image

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// customRoots returns the system's CAs together with those of customCASecretName, or nil if that is not set.
func customRoots(ctx context.Context, env kube.Env) (*x509.CertPool, error) {
	config, err := env.OperatorConfig(ctx)
	if err != nil || config == nil {
		return nil, err
	}
	key := client.ObjectKey{Namespace: env.Namespace, Name: ptr.Deref(config.Spec.ProvisioningController.CustomCASecretName, "")}
	if key.Name == "" {
		return nil, nil
	}
	secret, err := env.Secrets.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s, the DPFOperatorConfig's customCASecretName: %w", key, err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	found := false
	for _, name := range []string{corev1.ServiceAccountRootCAKey, corev1.TLSCertKey} {
		found = roots.AppendCertsFromPEM(bytes.TrimPrefix(secret.Data[name], []byte("\ufeff"))) || found
	}
	if !found {
		return nil, fmt.Errorf("the DPFOperatorConfig's customCASecretName is Secret %s, which has no certificate in PEM under ca.crt or tls.crt", key)
	}
	return roots, nil
}
