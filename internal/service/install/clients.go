package install

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// helmRequestTimeout is generous, since a request that fails fails a revision.
const helmRequestTimeout = time.Minute

var scheme = kube.NewScheme()

// Helm's writes and our repairs must be one field manager's, whatever the binary is called.
func init() { helmkube.ManagedFieldsManager = kube.FieldManager }

func newClient(config *rest.Config) (client.Client, error) {
	config = rest.CopyConfig(config)
	config.Timeout = remote.RequestTimeout
	return client.New(config, client.Options{Scheme: scheme, FieldOwner: kube.FieldManager})
}

// helmClients is what Helm asks for in place of a kubeconfig.
type helmClients struct {
	config    *rest.Config
	namespace string
	discovery discovery.CachedDiscoveryInterface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
}

func (c *helmClients) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(c.config), nil }
func (c *helmClients) ToRESTMapper() (meta.RESTMapper, error) { return c.mapper, nil }

func (c *helmClients) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (c *helmClients) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: c.namespace}})
}

// helm is Helm for one operation in one namespace.
type helm struct {
	*action.Configuration
	clients *helmClients
}

// newHelm returns a Helm whose every request fails once ctx has ended. Helm's own
// cancellation returns early and leaves a goroutine that goes on writing.
func newHelm(ctx context.Context, config *rest.Config, namespace string) (helm, error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return bound{ctx: ctx, next: next} })
	live, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return helm{}, err
	}
	clients := &helmClients{config: config, namespace: namespace, discovery: memory.NewMemCacheClient(live)}
	clients.mapper = restmapper.NewDeferredDiscoveryRESTMapper(clients.discovery)
	h := helm{Configuration: action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler)), clients: clients}
	if err := h.Init(clients, namespace, "secret"); err != nil {
		return helm{}, err
	}
	if c, ok := h.KubeClient.(*helmkube.Client); ok {
		c.Namespace = namespace
	}
	h.Releases.MaxHistory = maxHistory
	return h, nil
}

// bound ties requests to a context that their callers do not pass on, and gives all but watches a deadline.
type bound struct {
	ctx  context.Context //nolint:containedctx // Helm passes none to its requests.
	next http.RoundTripper
}

func (b bound) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := b.ctx.Err(); err != nil {
		return nil, err
	}
	timeout := helmRequestTimeout
	if request.URL.Query().Has("watch") {
		timeout = 2 * hookTimeout
	}
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	stop := context.AfterFunc(b.ctx, cancel)
	release := func() { stop(); cancel() }
	response, err := b.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	response.Body = releasing{response.Body, release}
	return response, nil
}

type releasing struct {
	io.ReadCloser
	release func()
}

func (r releasing) Close() error {
	defer r.release()
	return r.ReadCloser.Close()
}
