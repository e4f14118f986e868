package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/version"
)

const requestTimeout = 30 * time.Second

var codecs = sync.OnceValue(func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(scheme), provisioningv1.AddToScheme(scheme)))
	return serializer.NewCodecFactory(scheme).WithoutConversion()
})

// apiClient watches the agent's two objects by name. It knows their paths, so it needs no discovery.
type apiClient struct {
	namespace string
	// address is the API server's host:port.
	address      string
	provisioning *rest.RESTClient
	node, secret watched
	// written is the DPUNode as of the agent's latest write, which the watch may not show yet.
	written *provisioningv1.DPUNode
}

// watched is one object.
type watched struct {
	store      cache.Store
	controller cache.Controller
}

func newAPIClient(cluster *rest.Config, machine Machine, options Options, changed func()) (*apiClient, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.Dial, cluster.UserAgent, cluster.QPS = machine.Dial, "pitcrew-host-agent/"+version.Version, -1
	cluster.NegotiatedSerializer = codecs()
	server, _, err := rest.DefaultServerUrlFor(cluster)
	if err != nil {
		return nil, err
	}
	c := &apiClient{namespace: options.Namespace, address: hostPort(server)}
	connection, err := rest.HTTPClientFor(cluster)
	if err != nil {
		return nil, err
	}
	group := func(path string, groupVersion schema.GroupVersion) (*rest.RESTClient, error) {
		cluster.APIPath, cluster.GroupVersion = path, &groupVersion
		return rest.RESTClientForConfigAndClient(cluster, connection)
	}
	core, err := group("/api", corev1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	if c.provisioning, err = group("/apis", provisioningv1.GroupVersion); err != nil {
		return nil, err
	}
	one := func(api *rest.RESTClient, resource, name string, kind runtime.Object) (w watched) {
		w.store, w.controller = cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(api, resource, c.namespace, fields.OneTermEqualSelector(metav1.ObjectNameField, name)),
			ObjectType:    kind,
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() }, DeleteFunc: func(any) { changed() },
			},
		})
		return w
	}
	c.node = one(c.provisioning, "dpunodes", options.Node, &provisioningv1.DPUNode{})
	c.secret = one(core, "secrets", provisioningv1.HostAgentName(options.Node), &corev1.Secret{})
	return c, nil
}

func hostPort(server *url.URL) string {
	if server.Port() == "" {
		return net.JoinHostPort(server.Hostname(), "443")
	}
	return server.Host
}

// watch starts the watches, and returns once both have their object or know that there is none.
func (c *apiClient) watch(ctx context.Context, workers *sync.WaitGroup) {
	workers.Go(func() { c.node.controller.RunWithContext(ctx) })
	workers.Go(func() { c.secret.controller.RunWithContext(ctx) })
	cache.WaitForCacheSync(ctx.Done(), c.node.controller.HasSynced, c.secret.controller.HasSynced)
}

func only[T any](w watched) *T {
	for _, item := range w.store.List() {
		if object, ok := item.(*T); ok {
			return object
		}
	}
	return nil
}

// current returns the orders and the DPUNode, which must not be changed. Either may be nil.
func (c *apiClient) current() (*config.Orders, *provisioningv1.DPUNode, error) {
	node := only[provisioningv1.DPUNode](c.node)
	if c.written != nil {
		seen := c.node.controller.LastSyncResourceVersion()
		if node != nil {
			seen = node.ResourceVersion
		}
		if order, err := resourceversion.CompareResourceVersion(seen, c.written.ResourceVersion); err == nil && order < 0 {
			node = c.written
		}
	}
	secret := only[corev1.Secret](c.secret)
	if secret == nil {
		return nil, node, nil
	}
	orders := &config.Orders{}
	// The decoder's complaint could quote a secret.
	if json.Unmarshal(secret.Data[config.OrdersKey], orders) != nil || orders.Timeout <= 0 {
		return nil, node, fmt.Errorf("there are no valid orders in Secret %s", secret.Name)
	}
	return orders, node, nil
}

func do(ctx context.Context, request *rest.Request, into runtime.Object) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request.Do(ctx).Into(into)
}

func (c *apiClient) createDevice(ctx context.Context, device *provisioningv1.DPUDevice) error {
	return do(ctx, c.provisioning.Post().Namespace(c.namespace).Resource("dpudevices").Body(device), &provisioningv1.DPUDevice{})
}

func (c *apiClient) createNode(ctx context.Context, node *provisioningv1.DPUNode) (*provisioningv1.DPUNode, error) {
	return c.writeNode(ctx, c.provisioning.Post().Namespace(c.namespace).Resource("dpunodes").Body(node))
}

// patchNode writes the difference, unless the DPUNode has changed since it was read.
func (c *apiClient) patchNode(ctx context.Context, before, after *provisioningv1.DPUNode, subresource ...string) (*provisioningv1.DPUNode, error) {
	patch, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return nil, err
	}
	return c.writeNode(ctx, c.provisioning.Patch(types.MergePatchType).Namespace(c.namespace).Resource("dpunodes").Name(before.Name).SubResource(subresource...).Body(patch))
}

func (c *apiClient) writeNode(ctx context.Context, request *rest.Request) (*provisioningv1.DPUNode, error) {
	stored := &provisioningv1.DPUNode{}
	if err := do(ctx, request, stored); err != nil {
		return nil, err
	}
	c.written = stored
	return stored, nil
}

// report stores the agent's status if the DPUNode has another.
func (c *apiClient) report(ctx context.Context, node *provisioningv1.DPUNode, status *provisioningv1.HostAgentStatus) error {
	if equality.Semantic.DeepEqual(node.Status.HostAgent, status) {
		return nil
	}
	updated := node.DeepCopy()
	updated.Status.HostAgent = status
	_, err := c.patchNode(ctx, node, updated, "status")
	return err
}
