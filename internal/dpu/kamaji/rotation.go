package kamaji

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	rewritePage    = 200
	rewriteTimeout = time.Hour
)

// rotate takes the next step to the wanted key, if it is time. It returns the
// ring that is stored, and a problem for as long as that is not the last.
func (p *pass) rotate(ctx context.Context, ring keyring, secret *corev1.Secret) (keyring, error) {
	// A ring that is being rewritten is always finished, whatever is wanted next.
	var wanted key
	if ring.Stage != rewriting {
		static := encryptionOf(p.config).StaticKey
		if static == nil {
			return ring, nil
		}
		var err error
		if wanted, err = p.wantedKey(ctx); err != nil || ring.Stage == settled && wanted.Secret == ring.Keys[0].Secret {
			return ring, err
		}
		if ptr.Deref(static.AutomaticRotationDisabled, false) {
			return ring, problemf("RotationDisabled", "Secret %s has a new key, and automaticRotationDisabled is set", wanted.Source.Name)
		}
	}
	replacing := problemf("Rotating", "waiting until Deployment %s has replaced every API server", p.cluster.Name)
	pods, err := kube.Find[appsv1.Deployment](ctx, p.Direct, p.cluster.Namespace, p.cluster.Name)
	if err != nil {
		return ring, err
	}
	if !allRunWith(pods, ring.flag()) {
		p.again = retryInterval
		return ring, replacing
	}
	if ring.Stage == rewriting {
		if err := p.rewrite(ring); err != nil {
			return ring, err
		}
	}
	next := ring.next(wanted)
	store(secret, ring, next)
	if err := p.Direct.Update(ctx, secret); err != nil {
		return ring, err
	}
	// The Secret's event brings the pass that finds the rotation over.
	return next, replacing
}

// allRunWith reports whether a Deployment, which may be nil, has only pods with the flag.
func allRunWith(pods *appsv1.Deployment, flag string) bool {
	if pods == nil {
		return false
	}
	status := pods.Status
	return slices.ContainsFunc(pods.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return slices.Contains(c.Args, flag) }) &&
		status.ObservedGeneration >= pods.Generation && status.Replicas > 0 && ptr.Deref(status.TerminatingReplicas, 0) == 0 &&
		status.UpdatedReplicas == status.Replicas && status.AvailableReplicas == status.Replicas
}

// rewrite returns a problem until every Secret of the cluster has been stored under the ring's first key.
func (p *pass) rewrite(ring keyring) error {
	cluster := p.clusters.Get(p.key())
	if cluster == nil {
		return problemf("Rotating", "waiting for a connection to the cluster, to store its Secrets again")
	}
	err, done := p.rewrites.Run(p.key(), ring.flag(), func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, rewriteTimeout)
		defer cancel()
		return rewriteSecrets(ctx, cluster.Direct)
	})
	switch {
	case !done:
		return problemf("Rotating", "storing the cluster's Secrets under the new key")
	case err != nil:
		p.again = retryInterval
		return problemf("RewriteFailed", "storing the cluster's Secrets under the new key: %v", err)
	}
	return nil
}

// rewriteSecrets updates each Secret with no change, which makes an API server store one that an older key encrypted.
func rewriteSecrets(ctx context.Context, cluster client.Client) error {
	for from := ""; ; {
		var page corev1.SecretList
		if err := cluster.List(ctx, &page, client.Limit(rewritePage), client.Continue(from)); err != nil {
			return err
		}
		for i := range page.Items {
			// A conflict means that someone else has just stored it.
			if err := cluster.Update(ctx, &page.Items[i]); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				return fmt.Errorf("%s: %w", client.ObjectKeyFromObject(&page.Items[i]), err)
			}
		}
		if from = page.Continue; from == "" {
			return nil
		}
	}
}
