package kamaji

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// keyringEntry is where a cluster's Secret has its ring, beside the files that are made from it.
const keyringEntry = "keyring.json"

func keyringName(cluster string) string { return cluster + "-encryption" }

// encryptionOf has no provider if the config, which may be nil, asks for none.
func encryptionOf(config *operatorv1.DPFOperatorConfig) operatorv1.EtcdEncryptionAtRestConfiguration {
	if config == nil || config.Spec.KamajiClusterManager == nil || config.Spec.KamajiClusterManager.EtcdEncryptionAtRest == nil {
		return operatorv1.EtcdEncryptionAtRestConfiguration{}
	}
	return *config.Spec.KamajiClusterManager.EtcdEncryptionAtRest
}

// syncKeyring returns the ring that the API servers are to have, which is stored by then, or nil for none.
func (p *pass) syncKeyring(ctx context.Context) (*keyring, error) {
	// Not from a cache: going back a stage could take away a key that is in use.
	secret, err := kube.Find[corev1.Secret](ctx, p.Direct, p.cluster.Namespace, keyringName(p.cluster.Name))
	if err != nil {
		return nil, err
	}
	encrypted := p.tenant != nil && slices.ContainsFunc(p.tenant.Spec.ControlPlane.Deployment.ExtraArgs.APIServer,
		func(arg string) bool { return strings.HasPrefix(arg, encryptionFlag) })
	var ring keyring
	switch {
	case p.tenant != nil && !encrypted, secret == nil && !encrypted && encryptionOf(p.config).Provider == "":
		return nil, nil
	case secret == nil && encrypted:
		return nil, problemf("KeysLost", "Secret %s is gone, and the API servers cannot start without it; restore it from a backup", keyringName(p.cluster.Name))
	case secret == nil:
		if ring, err = p.newKeyring(ctx); err != nil {
			return nil, err
		}
		// It has no owner, since backups need it after the cluster is gone.
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: p.cluster.Namespace, Name: keyringName(p.cluster.Name), Labels: p.labels()}}
		store(secret, ring, ring)
		if err := p.Direct.Create(ctx, secret); err != nil {
			return nil, err
		}
	case json.Unmarshal(secret.Data[keyringEntry], &ring) != nil || len(ring.Keys) == 0 && ring.Provider != operatorv1.EtcdEncryptionProviderVaultKMS:
		return nil, problemf("KeysLost", "Secret %s has no usable entry %s; restore it from a backup", secret.Name, keyringEntry)
	}

	status := &provisioningv1.DPUClusterEtcdEncryptionAtRestStatus{Provider: string(ring.Provider)}
	if ring.Provider == operatorv1.EtcdEncryptionProviderVaultKMS {
		err = p.checkPlugin(ctx)
	} else {
		ring, err = p.rotate(ctx, ring, secret)
		status.StaticKey = &provisioningv1.DPUClusterStaticKeyEncryptionStatus{ActiveKeyRef: &ring.Keys[0].Source}
	}
	if !p.report(condEncryption, err) {
		return nil, err
	}
	p.cluster.Status.EtcdEncryptionAtRest = status
	return &ring, nil
}

// store keeps the file of the ring before, for an API server that restarts before it is replaced.
func store(secret *corev1.Secret, before, ring keyring) {
	encoded, _ := json.Marshal(ring) // It has only strings.
	secret.Data = map[string][]byte{keyringEntry: encoded}
	for _, r := range []keyring{before, ring} {
		name, content := r.file()
		secret.Data[name] = []byte(content)
	}
}

func (p *pass) newKeyring(ctx context.Context) (keyring, error) {
	ring := keyring{Provider: encryptionOf(p.config).Provider}
	if ring.Provider == operatorv1.EtcdEncryptionProviderVaultKMS {
		return ring, p.checkPlugin(ctx)
	}
	first, err := p.wantedKey(ctx)
	ring.Keys = []key{first}
	return ring, err
}

func (p *pass) wantedKey(ctx context.Context) (key, error) {
	ref := encryptionOf(p.config).StaticKey.KeySecretRef
	secret, err := p.Secrets.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: ref.Name})
	if apierrors.IsNotFound(err) {
		return key{}, problemf("InvalidKey", "Secret %s/%s, with the encryption key, does not exist", p.Namespace, ref.Name)
	}
	if err != nil {
		return key{}, err
	}
	if _, found := secret.Data[ref.Key]; !found {
		return key{}, problemf("InvalidKey", "Secret %s/%s has no entry %s", p.Namespace, ref.Name, ref.Key)
	}
	text, err := parseKey(secret.Data[ref.Key])
	if err != nil {
		return key{}, problemf("InvalidKey", "entry %s of Secret %s/%s %v", ref.Key, p.Namespace, ref.Name, err)
	}
	return key{Secret: text, Source: provisioningv1.ObservedSecretKeyRef{
		Namespace: p.Namespace, Name: ref.Name, Key: ref.Key, UID: string(secret.UID), ResourceVersion: secret.ResourceVersion,
	}}, nil
}

func (p *pass) checkPlugin(ctx context.Context) error {
	if err := pluginAllowed(p.config, p.Images); err != nil {
		return err
	}
	daemons, err := kube.Find[appsv1.DaemonSet](ctx, p.applier, p.Namespace, pluginName)
	if err != nil {
		return err
	}
	if daemons == nil {
		return problemf("PluginNotReady", "DaemonSet %s/%s does not exist yet", p.Namespace, pluginName)
	}
	return unready("PluginNotReady", daemons)
}
