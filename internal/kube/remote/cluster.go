// Package remote links the manager to its DPU clusters: one cache and client for
// each, shared by every controller, and watches that follow clusters as they come and go.
package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// RequestTimeout bounds each request of a Cluster's clients.
	RequestTimeout = 15 * time.Second
	// connectTimeout bounds the filling of the first caches and the installation of the CRDs.
	connectTimeout = time.Minute

	serviceLabel = "svc.dpu.nvidia.com/service"
)

// Cluster is a live link to one DPU cluster.
type Cluster struct {
	// Key names the DPUCluster.
	Key client.ObjectKey
	// Config has no timeout, so that it serves for watches. Copy it to change it.
	Config *rest.Config
	// Client reads from Cache, and a read waits until that holds this client's
	// earlier writes. Using a kind through it caches every object of that kind.
	// A read can wait for as long as the cluster is away: give it a deadline.
	Client client.Client
	// Cache always has the Nodes. Of Pods it has only those of DPU services.
	Cache cache.Cache
	// Direct goes to the API server.
	Direct client.Client

	lifetime context.Context //nolint:containedctx // Watches that are added later must end with the connection.
	stop     context.CancelFunc
}

// dial returns a link that lasts until lifetime ends or it is stopped.
func dial(lifetime context.Context, key client.ObjectKey, config *rest.Config) (*Cluster, error) {
	c := &Cluster{Key: key, Config: rest.CopyConfig(config)}
	c.Config.QPS, c.Config.Timeout = -1, 0
	if err := c.makeClients(); err != nil {
		return nil, err
	}
	c.lifetime, c.stop = context.WithCancel(log.IntoContext(lifetime, log.Log.WithValues("dpuCluster", key)))
	go func() {
		if err := c.Cache.Start(c.lifetime); err != nil {
			log.FromContext(c.lifetime).Error(err, "The cache has stopped")
		}
	}()
	if err := c.prepare(); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) makeClients() error {
	bounded := rest.CopyConfig(c.Config)
	bounded.Timeout = RequestTimeout
	requests, err := rest.HTTPClientFor(bounded)
	if err != nil {
		return err
	}
	mapper, err := apiutil.NewDynamicRESTMapper(bounded, requests)
	if err != nil {
		return err
	}
	ofService, err := labels.NewRequirement(serviceLabel, selection.Exists, nil)
	if err != nil {
		return err
	}
	scheme := kube.NewScheme()
	c.Cache, err = cache.New(c.Config, cache.Options{
		Scheme: scheme, Mapper: mapper,
		DefaultTransform: kube.Compact,
		NewInformer:      kube.NewInformer,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Node{}: {Transform: kube.TrimNode},
			&corev1.Pod{}:  {Label: labels.NewSelector().Add(*ofService)},
		},
	})
	if err != nil {
		return err
	}
	options := client.Options{HTTPClient: requests, Scheme: scheme, Mapper: mapper, FieldOwner: kube.FieldManager}
	if c.Direct, err = client.New(bounded, options); err != nil {
		return err
	}
	options.Cache = &client.CacheOptions{Reader: c.Cache, EnableReadYourWritesConsistency: new(true)}
	c.Client, err = client.New(bounded, options)
	return err
}

func (c *Cluster) prepare() error {
	ctx, cancel := context.WithTimeout(c.lifetime, connectTimeout)
	defer cancel()
	if !c.Cache.WaitForCacheSync(ctx) {
		return context.Cause(ctx)
	}
	if _, err := c.Cache.GetInformer(ctx, &corev1.Node{}); err != nil {
		return errors.New("its Nodes cannot be listed with these credentials")
	}
	if err := c.EnsureCRDs(ctx); err != nil {
		return fmt.Errorf("installing the service CRDs: %w", err)
	}
	return nil
}

// Node returns the cached Node, which must not be modified, or nil.
func (c *Cluster) Node(name string) *corev1.Node {
	node := &corev1.Node{}
	// The Nodes were cached on connecting, so the read does not wait, and fails only for a Node that is not there.
	if c.Cache.Get(context.WithoutCancel(c.lifetime), client.ObjectKey{Name: name}, node, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return node
}
