package system_test

import (
	"context"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/chain/agent"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/system"
	"github.com/pitcrew/pitcrew/internal/system/component"
	"github.com/pitcrew/pitcrew/internal/system/detector"
	"github.com/pitcrew/pitcrew/internal/system/hostplugin"
	"github.com/pitcrew/pitcrew/internal/system/report"
)

const (
	home     = operatorv1.DefaultNamespace
	ownImage = "example.com/pitcrew:1"

	baseSpec = `
deploymentMode: host-trusted
dpuDetector: {disable: true}`
)

// The tests take turns with a host cluster, a DPU cluster and a manager that has only its
// real rights. Neither cluster has controllers, so no pod runs and nothing is collected.
var (
	host, dpus client.Client

	setUp       sync.Once
	managerUser *rest.Config
	stopManager = func() {}

	mu     sync.Mutex
	writes []string
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	code := labtest.Main(m)
	stopManager()
	os.Exit(code)
}

type tap struct{ next http.RoundTripper }

func (t tap) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		mu.Lock()
		writes = append(writes, r.Method+" "+r.URL.Path)
		mu.Unlock()
	}
	return t.next.RoundTrip(r)
}

func tapped(config *rest.Config) *rest.Config {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tap{next} })
	return config
}

func takeWrites() []string {
	mu.Lock()
	defer mu.Unlock()
	taken := writes
	writes = nil
	return taken
}

func newClient(t *testing.T, config *rest.Config) client.Client {
	config.QPS = -1
	c, err := client.New(config, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	return c
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: home, Name: name} }

// as returns the configuration of a ServiceAccount, with a token that is bound to the pod if there is one.
func as(t *testing.T, account string, pod *corev1.Pod) *rest.Config {
	token := &authenticationv1.TokenRequest{}
	if pod != nil {
		token.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name}
	}
	require.NoError(t, host.SubResource("token").Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: named(account)}, token))
	user := rest.AnonymousClientConfig(labtest.Cluster(t))
	user.BearerToken, user.QPS = token.Status.Token, -1
	return user
}

func begin(t *testing.T) {
	t.Helper()
	setUp.Do(func() {
		host, dpus = newClient(t, labtest.Cluster(t)), newClient(t, labtest.DPUCluster(t, "dpus"))
		objects, err := config.Objects(home)
		require.NoError(t, err)
		for _, object := range objects {
			require.NoError(t, host.Create(t.Context(), object))
		}
		cluster := &provisioningv1.DPUCluster{ObjectMeta: named("dpus"), Spec: provisioningv1.DPUClusterSpec{Type: "static"}}
		require.NoError(t, host.Create(t.Context(), cluster))
		cluster.Status.Phase = provisioningv1.ClusterReady
		require.NoError(t, host.Status().Update(t.Context(), cluster))
		managerUser = tapped(as(t, config.ServiceAccount, nil))
		startManager(t)
	})
	require.NotNil(t, managerUser, "the first test could not set the clusters up")
}

func startManager(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	mgr, err := manager.New(managerUser, kube.ManagerOptions())
	require.NoError(t, err)
	// The server learns of the manager's roles a moment after they are made.
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, mgr.GetAPIReader().List(ctx, &provisioningv1.DPUClusterList{}))
	})
	env, err := kube.NewEnv(mgr, home)
	require.NoError(t, err)
	env.Images.Own = ownImage
	detection, err := detector.Setup(mgr, env, nil)
	require.NoError(t, err)
	plugins, err := hostplugin.Setup(ctx, mgr, env)
	require.NoError(t, err)
	clusters := remote.NewClusters()
	require.NoError(t, system.Setup(mgr, env, system.Options{
		Clusters: clusters, Hosts: []*report.Slot{detection, plugins},
		Switch: component.SwitchRights{Cluster: agent.ClusterRules(), Namespaced: agent.NamespaceRules(), Namespace: home},
	}))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := mgr.Start(ctx); err != nil && ctx.Err() == nil {
			panic(err)
		}
	}()
	stopManager = func() { cancel(); <-done }
	require.NoError(t, clusters.Connect(ctx, client.ObjectKey{Namespace: home, Name: "dpus"}, tapped(labtest.DPUCluster(t, "dpus"))))
}

func eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*time.Minute, 50*time.Millisecond)
}

// configure replaces the config's spec with the base and what is given.
func configure(t *testing.T, texts ...string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		config := &operatorv1.DPFOperatorConfig{ObjectMeta: named(operatorv1.ConfigName)}
		require.NoError(c, client.IgnoreNotFound(host.Get(t.Context(), client.ObjectKeyFromObject(config), config)))
		config.Spec = operatorv1.DPFOperatorConfigSpec{}
		for _, text := range append([]string{baseSpec}, texts...) {
			require.NoError(c, yaml.UnmarshalStrict([]byte(text), &config.Spec))
		}
		if config.UID == "" {
			assert.NoError(c, host.Create(t.Context(), config))
		} else {
			assert.NoError(c, host.Update(t.Context(), config))
		}
	})
}

// awaitCondition waits until a condition is for the current spec, and has the reason and the parts in its message.
func awaitCondition(t *testing.T, conditionType, reason string, parts ...string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		config := get[operatorv1.DPFOperatorConfig](c, host, operatorv1.ConfigName)
		checkCondition(c, config.Status.Conditions, config.Generation, conditionType, reason, parts)
	})
}

func checkCondition(c *assert.CollectT, conditions []metav1.Condition, generation int64, conditionType, reason string, parts []string) {
	condition := meta.FindStatusCondition(conditions, conditionType)
	require.NotNil(c, condition)
	assert.Equal(c, generation, condition.ObservedGeneration)
	assert.Equal(c, reason, condition.Reason, condition.Message)
	for _, part := range parts {
		assert.Contains(c, condition.Message, part)
	}
}

func get[T any, P interface {
	*T
	client.Object
}](t require.TestingT, c client.Client, name string) P {
	object := P(new(T))
	require.NoError(t, c.Get(context.Background(), client.ObjectKey{Namespace: home, Name: name}, object))
	return object
}

// namesOf lists a kind in all namespaces.
func namesOf(t require.TestingT, c client.Client, apiVersion, kind string) []string {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	require.NoError(t, c.List(context.Background(), list))
	var names []string
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names
}

func daemonSets(t require.TestingT, c client.Client) []string {
	return namesOf(t, c, "apps/v1", "DaemonSet")
}

// create makes an object, from YAML if there is some, that lasts until the test ends.
func create[P client.Object](t *testing.T, c client.Client, object P, text string) P {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), object))
	require.NoError(t, c.Create(t.Context(), object))
	t.Cleanup(func() { assert.NoError(t, client.IgnoreNotFound(c.Delete(context.Background(), object))) })
	return object
}
