// Package install gets an image onto a card: it serves each BMC its BFB and
// bf.cfg, serves the agent's binary, and gives the agent its identity.
package install

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=secrets,verbs=create

const (
	keySecretName = "pitcrew-install-key" //nolint:gosec // This names a Secret.
	keyField      = "key"
	keySize       = 32
)

// Key is what a DPU's install URL and join token are derived from, so that
// neither has to be stored and both survive a restart.
type Key struct{ secret []byte }

// LoadKey reads the key from the manager's namespace, creating it the first time.
func LoadKey(ctx context.Context, c client.Client, namespace string) (Key, error) {
	name := client.ObjectKey{Namespace: namespace, Name: keySecretName}
	secret := &corev1.Secret{}
	err := c.Get(ctx, name, secret)
	if apierrors.IsNotFound(err) {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: keySecretName},
			Immutable:  ptr.To(true),
			Data:       map[string][]byte{keyField: make([]byte, keySize)},
		}
		if _, err = rand.Read(secret.Data[keyField]); err == nil {
			err = c.Create(ctx, secret)
		}
		if apierrors.IsAlreadyExists(err) {
			err = c.Get(ctx, name, secret)
		}
	}
	if err != nil {
		return Key{}, fmt.Errorf("loading Secret %s: %w", name, err)
	}
	if len(secret.Data[keyField]) < keySize {
		return Key{}, fmt.Errorf("the key in Secret %s is shorter than %d bytes; delete the Secret to have a new one made", name, keySize)
	}
	return Key{secret.Data[keyField]}, nil
}

// Derive returns 32 secret bytes that belong to one DPU and one purpose.
func (k Key) Derive(dpu types.UID, purpose string) []byte {
	mac := hmac.New(sha256.New, k.secret)
	mac.Write([]byte(string(dpu) + "/" + purpose))
	return mac.Sum(nil)
}
