package registry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
)

// loginsFor returns the logins for a repository, each secret's most specific
// first, or else the anonymous one. The error names a secret that was of no use.
func loginsFor(repo name.Repository, secrets []*corev1.Secret) ([]authn.Authenticator, error) {
	var logins []authn.Authenticator
	var unreadable error
	for _, secret := range secrets {
		auths, ok := ReadPullSecret(secret)
		if !ok {
			unreadable = fmt.Errorf("pull secret %s has no readable %s", secret.Name, corev1.DockerConfigJsonKey)
			continue
		}
		for _, pattern := range slices.Backward(slices.Sorted(maps.Keys(auths))) {
			if covers(pattern, repo) {
				logins = append(logins, authn.FromConfig(auths[pattern]))
			}
		}
	}
	if len(logins) == 0 {
		logins = append(logins, authn.Anonymous)
	}
	return logins, unreadable
}

// ReadPullSecret returns a pull Secret's logins by the pattern that each is for, and whether the kubelet could read it,
// which one bad entry prevents. It drops the decoder's errors, which may quote the secret.
func ReadPullSecret(secret *corev1.Secret) (map[string]authn.AuthConfig, bool) {
	var config struct {
		Auths map[string]json.RawMessage `json:"auths"`
	}
	data, current := secret.Data[corev1.DockerConfigJsonKey]
	var into any = &config
	if !current {
		data, into = secret.Data[corev1.DockerConfigKey], &config.Auths
	}
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), into) != nil {
		return nil, false
	}
	logins, whole := map[string]authn.AuthConfig{}, true
	for pattern, entry := range config.Auths {
		var login authn.AuthConfig
		if json.Unmarshal(entry, &login) != nil {
			var plain struct{ Username, Password string }
			if whole = false; json.Unmarshal(entry, &plain) != nil {
				continue
			}
			login = authn.AuthConfig{Username: plain.Username, Password: plain.Password}
		}
		logins[pattern] = login
	}
	return logins, whole
}

// covers matches as the kubelet does: the host name part by part, with wildcards, and the path as a prefix.
func covers(pattern string, repo name.Repository) bool {
	host, prefix, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(pattern, "https://"), "http://"), "/")
	if version, rest, _ := strings.Cut(prefix, "/"); version == "v1" || version == "v2" {
		prefix = rest
	}
	if host == "docker.io" {
		host = name.DefaultRegistry
	}
	// A wildcard stops at a slash, and should stop at a dot or the port.
	parts := strings.NewReplacer(".", "/", ":", "/:")
	sameHost, _ := path.Match(parts.Replace(host), parts.Replace(repo.RegistryStr()))
	return (sameHost || host == repo.RegistryStr()) && strings.HasPrefix(repo.RepositoryStr()+"/", prefix)
}
