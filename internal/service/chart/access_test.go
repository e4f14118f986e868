package chart

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// argoSecret's user name is its name, unless the further keys and values say otherwise.
func argoSecret(kind, name, url string, more ...string) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{"url": []byte(url), "username": []byte(name), "password": []byte("p\n")}}
	secret.Name, secret.Labels = name, map[string]string{argoSecretType: kind}
	for i := 0; i < len(more); i += 2 {
		secret.Data[more[i]] = []byte(more[i+1])
	}
	return secret
}

func dockerSecret(config string) *corev1.Secret {
	return &corev1.Secret{Data: map[string][]byte{corev1.DockerConfigJsonKey: []byte(config)}}
}

func TestTheClosestSecretGivesTheLogin(t *testing.T) {
	argo := []*corev1.Secret{
		argoSecret(argoTemplate, "host", "https://charts.invalid"),
		argoSecret(argoTemplate, "prefix", "https://charts.invalid/team-"),
		argoSecret(argoRepository, "exact", "https://Charts.invalid:443/team-a/\n"),
		argoSecret(argoRepository, "anonymous", "https://charts.invalid/team-b", "username", "", "password", "", "insecure", "true"),
		argoSecret(argoRepository, "git", "https://charts.invalid/code", "type", "git"),
		argoSecret(argoRepository, "bare", "registry.invalid/nvidia", "enableOCI", "true"),
		argoSecret("cluster", "cluster", "https://other.invalid"),
	}
	pull := []*corev1.Secret{
		dockerSecret("not JSON"),
		dockerSecret("\uFEFF" + `{"auths": {
			"registry.invalid": {"auth": "` + base64.StdEncoding.EncodeToString([]byte("docker:p")) + `"},
			"registry.invalid/own": {"username": "own", "password": "p"},
			"unrelated.invalid": {"auth": "not base64"},
			"https://index.docker.io/v1/": {"username": "hub", "password": "p", "auth": "nor this"}}}`),
	}
	for repoURL, user := range map[string]string{
		"https://charts.invalid/team-a":        "exact",
		"https://charts.invalid/team-ab":       "prefix",
		"https://charts.invalid/team-b":        "prefix",
		"https://charts.invalid/code":          "host",
		"https://charts.invalid:8443/team-a":   "",
		"https://charts.invalid.other.invalid": "",
		"https://other.invalid":                "",
		"oci://registry.invalid/nvidia/doca":   "bare",
		"https://registry.invalid/nvidia":      "docker",
		"oci://registry.invalid/owner":         "docker",
		"oci://registry.invalid/own":           "own",
		"oci://registry-1.docker.io/someone":   "hub",
	} {
		at, err := Source{RepoURL: repoURL, Chart: "hbn", Version: "1"}.locate()
		require.NoError(t, err)
		found := chooseAccess(at, argo, pull)
		require.Equal(t, user, found.Username, repoURL)
		require.Equal(t, user != "", found.Password == "p", repoURL)
		require.Equal(t, repoURL == "https://charts.invalid/team-b", found.Insecure, repoURL)
	}
}
