package admission

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// rotationCheck costs no request while the Secret is as it was.
	rotationCheck = 5 * time.Second
	// trustDelay lets every API server learn of a new CA before its certificate is served.
	trustDelay = time.Minute
)

// rotator renews the certificate before it runs out, and follows a renewal by another replica.
type rotator struct {
	env  kube.Env
	host string
	log  logr.Logger
	// publish has the API server trust the CAs.
	publish func(ctx context.Context, caBundle []byte) error

	serving atomic.Pointer[tls.Certificate]
	// latest is the stored certificate, which is served from due on.
	latest   *tls.Certificate
	caBundle []byte
	due      time.Time
}

// NeedLeaderElection is false, since every replica serves webhooks.
func (r *rotator) NeedLeaderElection() bool { return false }

// Start rotates until ctx ends.
func (r *rotator) Start(ctx context.Context) error {
	ticker := time.NewTicker(rotationCheck)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := r.check(ctx); err != nil && ctx.Err() == nil {
			r.log.Error(err, "Cannot rotate the webhook certificate")
		}
	}
}

func (r *rotator) check(ctx context.Context) error {
	now := r.env.Clock.Now()
	if !now.Before(r.due) {
		r.serving.Store(r.latest)
	}
	secret, err := r.env.Secrets.Get(ctx, client.ObjectKey{Namespace: r.env.Namespace, Name: SecretName})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if err == nil && bytes.Equal(secret.Data[caBundleKey], r.caBundle) && r.latest.Leaf.NotAfter.After(now.Add(renewBefore)) && r.holds(secret) {
		return nil
	}
	return r.renew(ctx)
}

func (r *rotator) holds(secret *corev1.Secret) bool {
	stored, err := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	return err == nil && stored[0].Equal(r.latest.Leaf)
}

// renew takes the stored certificate, or a new one if that will not do, and has it trusted.
func (r *rotator) renew(ctx context.Context) error {
	certificate, caBundle, err := ensureCertificate(ctx, r.env, r.host)
	if err != nil {
		return fmt.Errorf("webhook certificate in Secret %s/%s: %w", r.env.Namespace, SecretName, err)
	}
	if err := r.publish(ctx, caBundle); err != nil {
		return fmt.Errorf("applying ValidatingWebhookConfiguration %s: %w", ConfigurationName, err)
	}
	now := r.env.Clock.Now()
	r.latest, r.caBundle, r.due = &certificate, caBundle, now.Add(trustDelay)
	if old := r.serving.Load(); old == nil || !trusted(old.Leaf, caBundle, r.host, r.due.Add(rotationCheck)) {
		r.serving.Store(r.latest)
	}
	return nil
}

func trusted(leaf *x509.Certificate, caBundle []byte, host string, at time.Time) bool {
	roots, err := cert.NewPoolFromBytes(caBundle)
	if err != nil {
		return false
	}
	_, err = leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: at})
	return err == nil
}
