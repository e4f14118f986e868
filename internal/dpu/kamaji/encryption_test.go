package kamaji_test

import (
	"crypto/rand"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func newKey() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

// hide stores a Secret, and checks that etcd has its name and not its text.
func (t *tenant) hide() *corev1.Secret {
	text := rand.Text()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: strings.ToLower(rand.Text())}, Data: map[string][]byte{"text": []byte(text)}}
	t.eventually(func(c *assert.CollectT) {
		assert.NoError(c, client.IgnoreAlreadyExists(t.client.Create(t.Context(), secret)))
	})
	t.awaitStored(secret.Name)
	require.False(t, t.stores(text), "etcd has the plaintext")
	return secret
}

func (t *tenant) assertReadable(secrets ...*corev1.Secret) {
	for _, secret := range secrets {
		var read corev1.Secret
		require.NoError(t, t.client.Get(t.Context(), client.ObjectKeyFromObject(secret), &read))
		assert.Equal(t, secret.Data, read.Data)
	}
}

func TestSecretsOutlastARotationOfTheStaticKey(t *testing.T) {
	r := newRig(t)
	r.installKamaji()
	r.configure(`{kamajiClusterManager: {etcdEncryptionAtRest: {provider: staticKey, staticKey: {keySecretRef: {name: etcd-key, key: key}}}}}`)
	r.create(hosted("static"))
	assert.Contains(t, r.awaitReason("static", "Ready", "InvalidKey"), "etcd-key")
	first, second := newKey(), newKey()
	r.putSecret("etcd-key", map[string]string{"key": first + "\n"})
	plane := r.newNode().newTenant("static")
	r.awaitReason("static", "Ready", "Ready", plane.sync)
	before := plane.hide()

	r.putSecret("etcd-key", map[string]string{"key": "not-a-key"})
	assert.NotContains(t, r.awaitReason("static", "EncryptionReady", "InvalidKey"), "not-a-key")
	r.configure(`{kamajiClusterManager: {etcdEncryptionAtRest: {staticKey: {automaticRotationDisabled: true}}}}`)
	r.putSecret("etcd-key", map[string]string{"key": second})
	r.awaitReason("static", "EncryptionReady", "RotationDisabled")
	r.configure(`{kamajiClusterManager: {etcdEncryptionAtRest: {staticKey: {automaticRotationDisabled: false}}}}`)
	r.awaitReason("static", "EncryptionReady", "EncryptionReady", func() {
		rollouts := plane.rollouts
		if plane.sync(); plane.rollouts > rollouts {
			r.restart()
		}
	})
	assert.Equal(t, 3, plane.rollouts)
	active := find[provisioningv1.DPUCluster](r, "static").Status.EtcdEncryptionAtRest.StaticKey.ActiveKeyRef
	assert.Equal(t, find[corev1.Secret](r, "etcd-key").ResourceVersion, active.ResourceVersion)
	after := plane.hide()

	// An API server without the first key reads both.
	file := plane.relocate(strings.TrimPrefix(plane.running[0], "--encryption-provider-config="))
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(content), first)
	lines := slices.DeleteFunc(strings.Split(string(content), "\n"), func(line string) bool { return strings.Contains(line, first) })
	file = filepath.Join(t.TempDir(), "second-only.yaml")
	require.NoError(t, os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o600))
	require.NoError(t, plane.server.RestartAPIServer(t.Context(), "--encryption-provider-config="+file))
	plane.assertReadable(before, after)

	require.NoError(t, r.api.Delete(t.Context(), &corev1.Secret{ObjectMeta: named("static-encryption")}))
	r.awaitReason("static", "ControlPlaneReconciled", "KeysLost")
}
