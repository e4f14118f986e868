// Package cluster serves static DPUClusters: it connects to them, allocates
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

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/version"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// requestTimeout bounds each request to a DPU cluster, so that one that is down holds up no reconciler for long.
const requestTimeout = 10 * time.Second

// Connection is a live link to one DPU cluster, with a cache of its Nodes.
type Connection struct {
	client kubernetes.Interface
	// endpoint and caHashes are what kubeadm needs to find and trust the cluster.
	endpoint string
	caHashes []string
	// source identifies the kubeconfig that the connection was made from.
	source string
	nodes  toolscache.SharedIndexInformer
	stop   context.CancelFunc
}

// Connections holds the connection to each cluster that has one.
type Connections struct {
	mu     sync.Mutex
	byName map[client.ObjectKey]*Connection
	// changed is told of a Node, or of a whole cluster with an empty name.
	changed func(cluster client.ObjectKey, node string)
}

// NewConnections returns an empty set of connections. The DPUCluster controller fills it.
func NewConnections() *Connections {
	return &Connections{byName: map[client.ObjectKey]*Connection{}, changed: func(client.ObjectKey, string) {}}
}

// OnChange sets what to call when a Node changes, or with an empty name when a
// cluster has been connected. Call it before the manager starts.
func (c *Connections) OnChange(changed func(cluster client.ObjectKey, node string)) {
	c.changed = changed
}

// Get returns the connection to a cluster, or nil.
func (c *Connections) Get(cluster client.ObjectKey) *Connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[cluster]
}

// set replaces a cluster's connection, with nil to drop it.
func (c *Connections) set(cluster client.ObjectKey, connection *Connection) {
	c.mu.Lock()
	old := c.byName[cluster]
	if delete(c.byName, cluster); connection != nil {
		c.byName[cluster] = connection
	}
	c.mu.Unlock()
	if old != nil {
		old.stop()
	}
	if connection != nil {
		c.changed(cluster, "")
	}
}

// parseKubeconfig refuses a kubeconfig that would have the manager run a program or read its own files.
// It passes on none of the library's errors, which can quote the file.
func parseKubeconfig(data []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		return nil, errors.New("it is not a kubeconfig")
	}
	for _, user := range file.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil || user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "" {
			return nil, errors.New("its credentials must be inline, not in a file or a plugin")
		}
	}
	for _, server := range file.Clusters {
		if server.CertificateAuthority != "" || len(server.CertificateAuthorityData) == 0 {
			return nil, errors.New("it needs certificate-authority-data, which joining DPUs verify the cluster by")
		}
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("its current-context must name a valid cluster and user")
	}
	config.QPS = -1
	return config, nil
}

func newConnection(kubeconfig []byte) (*Connection, error) {
	config, err := parseKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil || server.Scheme != "https" {
		return nil, errors.New("its server must be an https URL")
	}
	connection := &Connection{endpoint: server.Host, source: kube.ShortHash(kubeconfig)}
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

// watchNodes fills the Node cache, and keeps it current until lifetime ends or the connection is dropped.
func (c *Connection) watchNodes(ctx, lifetime context.Context, changed func(node string)) error {
	c.nodes = coreinformers.NewNodeInformer(c.client, 0, nil)
	tell := func(object any) {
		if name, err := toolscache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
			changed(name)
		}
	}
	_, err := c.nodes.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: tell, DeleteFunc: tell, UpdateFunc: func(_, object any) { tell(object) },
	})
	if err := errors.Join(err, c.nodes.SetTransform(kube.TrimNode)); err != nil {
		return err
	}
	lifetime, c.stop = context.WithCancel(lifetime)
	go c.nodes.RunWithContext(lifetime)

	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	if !toolscache.WaitForCacheSync(ctx.Done(), c.nodes.HasSynced) {
		c.stop()
		return errors.New("its Nodes cannot be listed with these credentials")
	}
	return nil
}

// Node returns the cached Node, which must not be modified, or nil.
func (c *Connection) Node(name string) *corev1.Node {
	object, _, _ := c.nodes.GetStore().GetByKey(name)
	node, _ := object.(*corev1.Node)
	return node
}
