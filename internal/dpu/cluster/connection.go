// Package cluster serves DPUClusters: it connects to them, allocates
// DPUs to them, and lets a DPU join and leave.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// requestTimeout bounds each request to a DPU cluster, so that one that is down holds up no reconciler for long.
const requestTimeout = 10 * time.Second

// Connection is what joining and leaving need of one DPU cluster.
type Connection struct {
	*remote.Cluster
	config *rest.Config
	client kubernetes.Interface
	// endpoint and caHashes are what kubeadm needs to find and trust the cluster.
	endpoint string
	caHashes []string
	// source identifies the kubeconfig that the connection was made from.
	source string
}

// Connections holds the connection to each cluster that has one, and keeps the manager's links in step.
type Connections struct {
	// Links serve the watches in the clusters.
	Links *remote.Clusters

	mu     sync.Mutex
	byName map[client.ObjectKey]*Connection
}

// NewConnections returns an empty set of connections. The DPUCluster controller fills it.
func NewConnections(links *remote.Clusters) *Connections {
	return &Connections{Links: links, byName: map[client.ObjectKey]*Connection{}}
}

// Get returns the connection to a cluster, or nil.
func (c *Connections) Get(cluster client.ObjectKey) *Connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	connection, link := c.byName[cluster], c.Links.Get(cluster)
	if connection == nil || link == nil {
		return nil
	}
	linked := *connection
	linked.Cluster = link
	return &linked
}

// connect links a cluster until lifetime ends or it is dropped.
func (c *Connections) connect(lifetime context.Context, cluster client.ObjectKey, connection *Connection) error {
	// It is in place first, because the link announces itself.
	c.mu.Lock()
	c.byName[cluster] = connection
	c.Links.Drop(cluster)
	c.mu.Unlock()
	err := c.Links.Connect(lifetime, cluster, connection.config)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName[cluster] != connection {
		c.Links.Drop(cluster) // It was dropped or replaced meanwhile. The next probe connects afresh.
	}
	return err
}

func (c *Connections) drop(cluster client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, cluster)
	c.Links.Drop(cluster)
}

func newConnection(kubeconfig []byte) (*Connection, error) {
	config, err := remote.ParseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil || server.Scheme != "https" {
		return nil, errors.New("its server must be an https URL")
	}
	connection := &Connection{config: config, endpoint: server.Host, source: kube.ShortHash(kubeconfig)}
	if server.Port() == "" {
		connection.endpoint += ":443"
	}
	if connection.caHashes, err = publicKeyPins(config.CAData); err != nil {
		return nil, fmt.Errorf("certificate-authority-data: %w", err)
	}
	connection.client, err = kubernetes.NewForConfig(config)
	return connection, err
}

// version asks the cluster for its version, which also shows that it is up and takes our credentials.
func (c *Connection) version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var info version.Info
	body, err := c.client.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	return info.GitVersion, err
}
