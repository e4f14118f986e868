package release_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/lab/charts"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/service/chart"
	"github.com/pitcrew/pitcrew/internal/service/credentials"
	"github.com/pitcrew/pitcrew/internal/service/release"
	"github.com/pitcrew/pitcrew/internal/service/template"
)

const system = operatorv1.DefaultNamespace

// The tests share a host cluster, two DPU clusters, and one manager that has only its real
// rights. Those that restart it, or disturb a whole cluster, are the ones that are not parallel.
var (
	host, east, west *cluster
	repository       *charts.Server

	setUp       sync.Once
	managerUser *rest.Config
	dataDir     string
	stopManager = func() {}
)

// cluster is an API server, as its administrator sees it.
type cluster struct {
	client.Client
	name   string
	config *rest.Config

	// hung, while it is set, swallows the manager's requests until it is closed.
	hung atomic.Pointer[chan struct{}]
	// cut, while it is set, fails the manager's requests for which it is true.
	cut atomic.Pointer[func(*http.Request) bool]
	mu  sync.Mutex
	// writes are the manager's, dry runs included.
	writes []string
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// tapped returns a configuration whose requests the tests can see and disturb.
func (c *cluster) tapped(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if hung := c.hung.Load(); hung != nil {
				select {
				case <-*hung:
				case <-r.Context().Done():
					return nil, r.Context().Err()
				}
			}
			if cut := c.cut.Load(); cut != nil && (*cut)(r) {
				return nil, errors.New("cut off")
			}
			if r.Method != http.MethodGet {
				c.mu.Lock()
				c.writes = append(c.writes, r.Method+" "+r.URL.RequestURI())
				c.mu.Unlock()
			}
			return next.RoundTrip(r)
		})
	})
	return config
}

// takeWrites returns the writes since the last call.
func (c *cluster) takeWrites() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	writes := c.writes
	c.writes = nil
	return writes
}

func (c *cluster) key() client.ObjectKey { return client.ObjectKey{Namespace: system, Name: c.name} }

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	var err error
	if dataDir, err = os.MkdirTemp("", "pitcrew-charts-"); err != nil {
		panic(err)
	}
	code := labtest.Main(m)
	stopManager()
	_ = os.RemoveAll(dataDir)
	os.Exit(code)
}

func newCluster(t *testing.T, name string, config *rest.Config) *cluster {
	config.QPS = -1
	c, err := client.New(config, client.Options{Scheme: kube.NewScheme(), FieldOwner: "test"})
	require.NoError(t, err)
	return &cluster{Client: c, name: name, config: config}
}

// begin returns a namespace for one test.
func begin(t *testing.T) string {
	t.Helper()
	setUp.Do(func() { build(t) })
	require.NotNil(t, managerUser, "the first test could not set the clusters up")
	return labtest.Namespace(t, host)
}

func build(t *testing.T) {
	ctx := t.Context()
	host = newCluster(t, "in-cluster", labtest.Cluster(t))
	east, west = newCluster(t, "east", labtest.DPUCluster(t, "east")), newCluster(t, "west", labtest.DPUCluster(t, "west"))
	objects, err := config.Objects(system)
	require.NoError(t, err)
	for _, object := range objects {
		require.NoError(t, host.Create(ctx, object))
	}
	east.register(t)
	west.register(t)
	require.NoError(t, host.Create(ctx, &operatorv1.DPFOperatorConfig{
		ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: operatorv1.ConfigName},
		Spec:       operatorv1.DPFOperatorConfigSpec{DeploymentMode: "host-trusted"},
	}))

	repository, err = charts.Start(charts.Options{Username: "crew", Password: "s3cret"})
	require.NoError(t, err)
	require.NoError(t, repository.Publish(charts.Chart{Name: "sample", Version: "1.0.0"}, charts.Chart{Name: "sample", Version: "2.0.0"}))
	require.NoError(t, host.Create(ctx, repository.Secret(system)))

	token := &authenticationv1.TokenRequest{}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: config.ServiceAccount}}
	require.NoError(t, host.SubResource("token").Create(ctx, account, token))
	user := rest.AnonymousClientConfig(host.config)
	user.BearerToken = token.Status.Token
	managerUser = host.tapped(user)
	startManager(t)
}

// register creates the DPUCluster, as Ready.
func (c *cluster) register(t *testing.T) {
	require.NoError(t, host.Create(t.Context(), &provisioningv1.DPUCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: c.name, Labels: map[string]string{"side": c.name}},
		Spec:       provisioningv1.DPUClusterSpec{Type: "static", Kubeconfig: c.name},
	}))
	c.setPhase(t, provisioningv1.ClusterReady)
}

func (c *cluster) setPhase(t *testing.T, phase provisioningv1.ClusterPhase) {
	object := &provisioningv1.DPUCluster{}
	require.NoError(t, host.Get(context.Background(), c.key(), object))
	object.Status.Phase = phase
	require.NoError(t, host.Status().Update(context.Background(), object))
}

func startManager(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	mgr, err := manager.New(managerUser, kube.ManagerOptions())
	require.NoError(t, err)
	// The server learns of the manager's roles a moment after they are made.
	reader := mgr.GetAPIReader()
	require.Eventually(t, func() bool { return reader.List(ctx, &provisioningv1.DPUClusterList{}) == nil }, time.Minute, 50*time.Millisecond)
	env, err := kube.NewEnv(mgr, system)
	require.NoError(t, err)
	clusters, store := remote.NewClusters(), chart.NewStore(env, dataDir)
	require.NoError(t, template.Setup(mgr, env, store))
	require.NoError(t, release.Setup(ctx, mgr, env, clusters, store))
	require.NoError(t, credentials.Setup(ctx, mgr, env, clusters))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := mgr.Start(ctx); err != nil && ctx.Err() == nil {
			panic(err)
		}
	}()
	stopManager = func() { cancel(); <-done }
	patience, stop := context.WithTimeout(ctx, 2*time.Minute)
	defer stop()
	require.True(t, mgr.GetCache().WaitForCacheSync(patience), "does the manager's role cover all that it watches?")
	for _, c := range []*cluster{east, west} {
		require.NoError(t, clusters.Connect(ctx, c.key(), c.tapped(c.config)))
	}
}
