package chart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/registry"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch

const (
	argoSecretType = "argocd.argoproj.io/secret-type"
	argoRepository = "repository"
	argoTemplate   = "repo-creds"
	// argoCertificates is the ConfigMap with the PEM of the authorities for each host name.
	argoCertificates = "argocd-tls-certs-cm"
)

// access is how to reach one repository.
type access struct {
	// Origin names the Secret that the login came from.
	Origin             string
	Username, Password string
	Cert, Key          []byte
	Insecure           bool
	// CAs has further authorities by host name.
	CAs map[string]string
}

func (a access) hasLogin() bool { return a.Username != "" || a.Password != "" || len(a.Cert) > 0 }

// labelled returns the Secrets of a namespace that have a label, sorted by name.
func labelled(ctx context.Context, env kube.Env, namespace, label string) ([]*corev1.Secret, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := env.Cache.List(ctx, list, client.InNamespace(namespace), client.HasLabels{label}); err != nil {
		return nil, err
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = list.Items[i].Name
	}
	slices.Sort(names)
	return named(ctx, env, namespace, names)
}

func named(ctx context.Context, env kube.Env, namespace string, names []string) ([]*corev1.Secret, error) {
	var secrets []*corev1.Secret
	for _, name := range names {
		secret, err := env.Secrets.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name})
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil {
			secrets = append(secrets, secret)
		}
	}
	return secrets, nil
}

// PullSecrets returns the Secrets that serve a namespace's services: its own that
// are labelled for it, and then those of other names that the DPFOperatorConfig lists.
func PullSecrets(ctx context.Context, env kube.Env, namespace string) ([]*corev1.Secret, error) {
	own, err := labelled(ctx, env, namespace, svcv1.ImagePullSecretLabel)
	if err != nil {
		return nil, err
	}
	config, err := env.OperatorConfig(ctx)
	if config == nil {
		return own, err
	}
	names := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(config.Spec.ImagePullSecrets))), func(name string) bool {
		return slices.ContainsFunc(own, func(secret *corev1.Secret) bool { return secret.Name == name })
	})
	shared, err := named(ctx, env, env.Namespace, names)
	return append(own, shared...), err
}

// findAccess gathers what the cluster knows about a repository, for an object in a namespace.
func findAccess(ctx context.Context, env kube.Env, namespace string, at location) (access, error) {
	config, err := env.OperatorConfig(ctx)
	if err != nil {
		return access{}, err
	}
	homes := []string{env.Namespace}
	if config != nil && config.Spec.Overrides != nil {
		homes = slices.Compact([]string{cmp.Or(config.Spec.Overrides.ArgoCDNamespace, env.Namespace), env.Namespace})
	}
	var argo []*corev1.Secret
	authorities := map[string]string{}
	for _, home := range homes {
		secrets, err := labelled(ctx, env, home, argoSecretType)
		if err != nil {
			return access{}, err
		}
		argo = append(argo, secrets...)
		certificates, err := kube.Find[corev1.ConfigMap](ctx, env.Direct, home, argoCertificates)
		if err != nil {
			return access{}, err
		}
		if certificates != nil {
			for host, pem := range certificates.Data {
				authorities[strings.ToLower(host)] += pem + "\n"
			}
		}
	}
	pull, err := PullSecrets(ctx, env, namespace)
	found := chooseAccess(at, argo, pull)
	found.CAs = authorities
	return found, err
}

// chooseAccess takes the login from the first of these that has one: the repository's
// own Secret, the credential template with the longest prefix, and a pull Secret.
func chooseAccess(at location, argo, pull []*corev1.Secret) access {
	argo = slices.DeleteFunc(slices.Clone(argo), func(secret *corev1.Secret) bool { return argoRank(at, secret) == 0 })
	slices.SortStableFunc(argo, func(a, b *corev1.Secret) int { return argoRank(at, b) - argoRank(at, a) })
	insecure := false
	for _, secret := range argo {
		insecure = insecure || flag(secret, "insecure")
		found := access{
			Origin: client.ObjectKeyFromObject(secret).String(), Insecure: insecure,
			Username: field(secret, "username"), Password: strings.TrimRight(string(secret.Data["password"]), "\r\n"),
			Cert: secret.Data["tlsClientCertData"], Key: secret.Data["tlsClientCertKey"],
		}
		if found.hasLogin() {
			return found
		}
	}
	for _, secret := range pull {
		if username, password, ok := dockerLogin(at, secret); ok {
			return access{Origin: client.ObjectKeyFromObject(secret).String(), Username: username, Password: password, Insecure: insecure}
		}
	}
	return access{Insecure: insecure}
}

func field(secret *corev1.Secret, key string) string {
	return strings.TrimSpace(string(secret.Data[key]))
}

func flag(secret *corev1.Secret, key string) bool {
	set, _ := strconv.ParseBool(field(secret, key))
	return set
}

// splitURL takes a URL with or without a scheme.
func splitURL(text string) (scheme, host, dir string) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		scheme, rest = "", text
	}
	host, dir, _ = strings.Cut(rest, "/")
	return strings.ToLower(scheme), canonicalHost(host), strings.TrimRight("/"+dir, "/")
}

// argoRank says how closely an Argo CD Secret fits a chart. Zero is not at all.
func argoRank(at location, secret *corev1.Secret) int {
	scheme, host, dir := splitURL(field(secret, "url"))
	forOCI := scheme == "oci" || flag(secret, "enableOCI") || field(secret, "type") == "oci"
	if host != at.host || field(secret, "type") == "git" || forOCI && !at.oci {
		return 0
	}
	const aboveTemplates = 1 << 20
	full := at.dir + "/" + at.name
	switch kind := secret.Labels[argoSecretType]; {
	case kind == argoRepository && strings.HasPrefix(full+"/", dir+"/"):
		return aboveTemplates + len(dir)
	case kind == argoTemplate && strings.HasPrefix(full, dir):
		return 1 + len(dir)
	}
	return 0
}

// dockerLogin returns the login of a pull Secret's longest entry that covers a chart.
func dockerLogin(at location, secret *corev1.Secret) (username, password string, found bool) {
	// An entry that cannot be read is for no registry.
	auths, _ := registry.ReadPullSecret(secret)
	longest := -1
	for _, key := range slices.Sorted(maps.Keys(auths)) {
		_, host, dir := splitURL(key)
		if dir == "/v1" || dir == "/v2" {
			dir = ""
		}
		if dockerHost(host) != dockerHost(at.host) || !strings.HasPrefix(at.dir+"/"+at.name+"/", dir+"/") || len(dir) <= longest {
			continue
		}
		username, password, longest = auths[key].Username, auths[key].Password, len(dir)
	}
	return username, password, username != "" || password != ""
}

// dockerHost gives Docker Hub's three names as the one that serves its registry.
func dockerHost(host string) string {
	if host == "docker.io" || host == "index.docker.io" {
		return "registry-1.docker.io"
	}
	return host
}

// refusal words an answer of 401 or 403.
func (a access) refusal(status int) error {
	if a.Origin == "" {
		return fmt.Errorf("the repository answered %d, and no repository Secret or pull Secret has a login for it", status)
	}
	return fmt.Errorf("the repository answered %d to the login of Secret %s", status, a.Origin)
}
