package kamaji

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	kamajiv1 "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kamaji"
)

const (
	keyringDir     = "/etc/pitcrew-encryption"
	encryptionFlag = "--encryption-provider-config="
)

// stage is how far a rotation has come.
type stage string

const (
	settled stage = ""
	// adding has every API server learn to read the last key, before any writes with it.
	adding stage = "Adding"
	// rewriting has them write with it, as the first key, and then stores every Secret again.
	rewriting stage = "Rewriting"
)

// keyring is how one cluster is encrypted. Its JSON is stored.
type keyring struct {
	Provider operatorv1.EtcdEncryptionAtRestProvider `json:"provider"`
	Stage    stage                                   `json:"stage,omitempty"`
	// Keys all decrypt, and the first encrypts.
	Keys []key `json:"keys,omitempty"`
}

type key struct {
	// Secret is in base64.
	Secret string                              `json:"secret"`
	Source provisioningv1.ObservedSecretKeyRef `json:"source"`
}

// parseKey reads an AES key from base64 text. Its errors do not quote the text.
func parseKey(text []byte) (string, error) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")))
	if err != nil {
		return "", errors.New("is not base64 text, such as `openssl rand -base64 32` prints")
	}
	if !slices.Contains([]int{16, 24, 32}, len(raw)) {
		return "", fmt.Errorf("is a key of %d bytes, and not of 16, 24 or 32", len(raw))
	}
	return base64.StdEncoding.EncodeToString(raw), nil
}

// next returns the ring after one step towards the wanted key. Take a step
// only once every API server has this ring, and in the stage rewriting, once
// the Secrets have been stored again.
func (r keyring) next(wanted key) keyring {
	switch last := len(r.Keys) - 1; {
	case r.Stage == rewriting:
		r.Stage = settled
	case r.Stage == adding && r.Keys[last].Secret == wanted.Secret:
		r.Stage, r.Keys = rewriting, slices.Concat(r.Keys[last:], r.Keys[:last])
	case r.Stage == adding:
		r.Stage, r.Keys = settled, r.Keys[:last]
	case r.Keys[0].Secret != wanted.Secret:
		// The key before the current one stays: it opens recent backups, and
		// whatever an API server wrote while it was shutting down.
		kept := slices.Clone(r.Keys[:min(2, len(r.Keys))])
		kept = slices.DeleteFunc(kept, func(k key) bool { return k.Secret == wanted.Secret })
		r.Stage, r.Keys = adding, slices.Concat(kept, []key{wanted})
	}
	return r
}

// file returns the EncryptionConfiguration, and a name that changes with it. Stored
// data names its key or plugin, so those names must stay as they are.
func (r keyring) file() (name, content string) {
	content = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n- resources: [secrets]\n  providers:\n"
	if r.Provider == operatorv1.EtcdEncryptionProviderVaultKMS {
		content += "  - kms: {apiVersion: v2, name: pitcrew-vault, endpoint: \"unix://" + pluginSocket + "\", timeout: 10s}\n"
	} else {
		content += "  - aesgcm:\n      keys:\n"
	}
	for _, k := range r.Keys {
		content += fmt.Sprintf("      - {name: key-%s, secret: %q}\n", digest(k.Secret), k.Secret)
	}
	return digest(content) + ".yaml", content
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// flag names the file, so a change replaces the API servers, and none can start on an older file.
func (r keyring) flag() string {
	name, _ := r.file()
	return encryptionFlag + keyringDir + "/" + name
}

// mount gives the API servers the ring, from the named Secret.
func (r keyring) mount(pods *kamajiv1.Deployment, secret string) {
	add := func(name, dir string, source corev1.VolumeSource) {
		pods.AdditionalVolumes = append(pods.AdditionalVolumes, corev1.Volume{Name: name, VolumeSource: source})
		pods.AdditionalVolumeMounts.APIServer = append(pods.AdditionalVolumeMounts.APIServer, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: true})
	}
	pods.ExtraArgs.APIServer = append(pods.ExtraArgs.APIServer, r.flag())
	add("encryption", keyringDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}})
	if r.Provider == operatorv1.EtcdEncryptionProviderVaultKMS {
		add("kms", pluginDir, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: pluginDir, Type: new(corev1.HostPathDirectoryOrCreate)}})
	}
}
