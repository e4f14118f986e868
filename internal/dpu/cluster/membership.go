package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/cert"
	bootstrap "k8s.io/cluster-bootstrap/token/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// joinGroup is the group that kubeadm's RBAC lets become a node.
const joinGroup = "system:bootstrappers:kubeadm:default-node-token"

// Token is a bootstrap token. It is derived and not drawn, so issuing it again
// extends its life, and a crash cannot leave a stray one behind.
type Token struct{ id, secret string }

// TokenFrom derives a token from at least 16 secret bytes.
func TokenFrom(seed []byte) Token {
	text := strings.ToLower(base32.StdEncoding.EncodeToString(seed))
	return Token{id: text[:6], secret: text[6:22]}
}

func publicKeyPins(caPEM []byte) ([]string, error) {
	certificates, err := cert.ParseCertsPEM(caPEM)
	pins := make([]string, len(certificates))
	for i, certificate := range certificates {
		pins[i] = fmt.Sprintf("sha256:%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo))
	}
	return pins, err
}

// Invite makes the token good until expires, and returns the command that joins with it.
func (c *Connection) Invite(ctx context.Context, token Token, node string, expires time.Time) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	secret := corev1apply.Secret(bootstrap.BootstrapTokenSecretPrefix+token.id, metav1.NamespaceSystem).
		WithType(bootstrap.SecretTypeBootstrapToken).
		WithData(map[string][]byte{
			bootstrap.BootstrapTokenIDKey:               []byte(token.id),
			bootstrap.BootstrapTokenSecretKey:           []byte(token.secret),
			bootstrap.BootstrapTokenExpirationKey:       []byte(expires.UTC().Format(time.RFC3339)),
			bootstrap.BootstrapTokenDescriptionKey:      []byte("Lets DPU " + node + " join"),
			bootstrap.BootstrapTokenUsageAuthentication: []byte("true"),
			bootstrap.BootstrapTokenUsageSigningKey:     []byte("true"),
			bootstrap.BootstrapTokenExtraGroupsKey:      []byte(joinGroup),
		})
	_, err := c.client.CoreV1().Secrets(metav1.NamespaceSystem).Apply(ctx, secret, metav1.ApplyOptions{FieldManager: kube.FieldManager, Force: true})
	if err != nil {
		return "", fmt.Errorf("issuing a join token: %w", err)
	}
	command := fmt.Sprintf("kubeadm join %s --token %s.%s", c.endpoint, token.id, token.secret)
	for _, pin := range c.caHashes {
		command += " --discovery-token-ca-cert-hash " + pin
	}
	return command, nil
}

// Revoke ends a token.
func (c *Connection) Revoke(ctx context.Context, token Token) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return client.IgnoreNotFound(c.client.CoreV1().Secrets(metav1.NamespaceSystem).
		Delete(ctx, bootstrap.BootstrapTokenSecretPrefix+token.id, metav1.DeleteOptions{}))
}

// Label gives a Node these labels and annotations, and drops those that it was given before.
func (c *Connection) Label(ctx context.Context, node *corev1.Node, labels, annotations map[string]string) error {
	wanted := node.DeepCopy()
	kube.SyncMetadata(&wanted.ObjectMeta, labels, annotations)
	if equality.Semantic.DeepEqual(node.ObjectMeta, wanted.ObjectMeta) {
		return nil
	}
	patch, err := client.MergeFrom(node).Data(wanted)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = c.client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: kube.FieldManager})
	return err
}

// Remove deletes a Node, if the cluster has it.
func (c *Connection) Remove(ctx context.Context, name string) error {
	if c.Node(name) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return client.IgnoreNotFound(c.client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
}
