package kube

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch

// Secrets reads Secrets without holding the whole cluster's in memory: it
// watches only their metadata, and keeps the data of those that were asked for.
// To react to a Secret, watch it with the builder's WatchesMetadata.
type Secrets struct {
	metadata client.Reader
	direct   client.Reader

	mu   sync.Mutex
	held map[client.ObjectKey]*heldSecret
}

// heldSecret has its own lock so that many readers of one Secret make one request.
type heldSecret struct {
	mu sync.Mutex
	// seen is the version that the metadata cache had when secret was read.
	seen   string
	secret *corev1.Secret
}

// NewSecrets returns a reader that checks versions in cache and reads data from direct.
func NewSecrets(cache, direct client.Reader) *Secrets {
	return &Secrets{metadata: cache, direct: direct, held: map[client.ObjectKey]*heldSecret{}}
}

// Get returns a copy of the Secret, or the API's not-found error.
func (s *Secrets) Get(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	current := PartialCore("Secret")
	if err := s.metadata.Get(ctx, key, current); err != nil {
		if apierrors.IsNotFound(err) {
			s.Forget(key)
		}
		return nil, err
	}

	s.mu.Lock()
	held := s.held[key]
	if held == nil {
		held = &heldSecret{}
		s.held[key] = held
	}
	s.mu.Unlock()

	held.mu.Lock()
	defer held.mu.Unlock()
	if held.secret == nil || (held.seen != current.ResourceVersion && held.secret.ResourceVersion != current.ResourceVersion) {
		secret := &corev1.Secret{}
		if err := s.direct.Get(ctx, key, secret); err != nil {
			return nil, err
		}
		held.secret, held.seen = secret, current.ResourceVersion
	}
	return held.secret.DeepCopy(), nil
}

// Forget drops the data held for a Secret.
func (s *Secrets) Forget(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, key)
}
