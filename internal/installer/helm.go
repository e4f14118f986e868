package installer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	helmkube "helm.sh/helm/v4/pkg/kube"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// maxHistory is small because each revision holds every CRD.
const maxHistory = 5

// clients is what Helm asks for in place of a kubeconfig.
type clients struct {
	config    *rest.Config
	namespace string
	discovery discovery.CachedDiscoveryInterface
}

func (c clients) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(c.config), nil }

func (c clients) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (c clients) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewDeferredDiscoveryRESTMapper(c.discovery), nil
}

func (c clients) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: c.namespace}})
}

// release is pitcrew's Helm release, which need not exist yet.
type release struct {
	helm            *action.Configuration
	namespace, name string
	// last is its latest revision, or nil.
	last *releasev1.Release
}

// locate tells from the manager's role and its binding, either of which may be nil, where pitcrew is or would go.
// What Argo CD or kubectl applied has none of Helm's annotations, and only the binding gives its namespace away.
func locate(asked string, role *rbacv1.ClusterRole, binding *rbacv1.ClusterRoleBinding) (*release, error) {
	r := &release{name: name}
	switch {
	case role != nil && role.Annotations["meta.helm.sh/release-name"] != "":
		r.name, r.namespace = role.Annotations["meta.helm.sh/release-name"], role.Annotations["meta.helm.sh/release-namespace"]
	case binding != nil:
		for _, subject := range binding.Subjects {
			if subject.Kind == rbacv1.ServiceAccountKind && subject.Name == config.ServiceAccount {
				r.namespace = subject.Namespace
			}
		}
	}
	r.namespace = cmp.Or(r.namespace, asked, DefaultNamespace)
	if asked != "" && asked != r.namespace {
		return nil, fmt.Errorf("pitcrew is installed in namespace %s, and a cluster can have only one", r.namespace)
	}
	return r, nil
}

// findRelease finds the release wherever and under whatever name it was installed. The namespace may be empty.
func (i *Installer) findRelease(ctx context.Context, namespace string) (*release, error) {
	role, roleErr := kube.Find[rbacv1.ClusterRole](ctx, i.client, "", name)
	binding, bindingErr := kube.Find[rbacv1.ClusterRoleBinding](ctx, i.client, "", name)
	if err := cmp.Or(roleErr, bindingErr); err != nil {
		return nil, fmt.Errorf("looking for an installation: %w", err)
	}
	r, err := locate(namespace, role, binding)
	if err != nil {
		return nil, err
	}

	live, err := discovery.NewDiscoveryClientForConfig(i.config)
	if err != nil {
		return nil, err
	}
	// The fields are written as helm's, so that helm can upgrade the release too. The manager, whose releases are not, never gets here.
	helmkube.ManagedFieldsManager = "helm"
	r.helm = action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	if err := r.helm.Init(clients{i.config, r.namespace, memory.NewMemCacheClient(live)}, r.namespace, "secret"); err != nil {
		return nil, err
	}
	if c, ok := r.helm.KubeClient.(*helmkube.Client); ok {
		c.Namespace = r.namespace
	}
	history, err := r.helm.Releases.History(r.name)
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, fmt.Errorf("reading release %s: %w", r.name, err)
	}
	for _, item := range history {
		if revision, ok := item.(*releasev1.Release); ok && revision.Info != nil && (r.last == nil || revision.Version > r.last.Version) {
			r.last = revision
		}
	}
	if r.last != nil && (r.last.Chart == nil || r.last.Chart.Name() != name) {
		return nil, fmt.Errorf("release %s/%s is of another chart", r.namespace, r.name)
	}
	return r, nil
}

// Render returns the manifests, hooks left out, without asking a cluster.
func Render(ctx context.Context, namespace string, values Values) (string, error) {
	chart, err := Chart()
	if err != nil {
		return "", err
	}
	install := action.NewInstall(action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler)))
	install.ReleaseName, install.Namespace, install.DryRunStrategy = name, namespace, action.DryRunClient
	// No template asks for the version, but the chart has a lowest one.
	install.KubeVersion = &common.KubeVersion{Version: "v1.30.0", Major: "1", Minor: "30"}
	rendered, err := install.RunWithContext(ctx, chart, values)
	if err != nil {
		return "", err
	}
	revision, ok := rendered.(*releasev1.Release)
	if !ok {
		return "", fmt.Errorf("rendering gave a %T", rendered)
	}
	return revision.Manifest, nil
}
