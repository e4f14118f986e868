package fanout_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/switches"
	"github.com/pitcrew/pitcrew/internal/service/ipam"
	"github.com/pitcrew/pitcrew/internal/service/nad"
	"github.com/pitcrew/pitcrew/internal/service/sets"
)

const (
	patience = time.Minute
	tick     = 25 * time.Millisecond
	// quiet is how long something is watched for not happening.
	quiet = time.Second
	home  = operatorv1.DefaultNamespace
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

// rig is a management cluster and two DPU clusters, which each test finds empty.
// The manager runs under its shipped RBAC.
type rig struct {
	t                *testing.T
	namespace        string
	host, east, west *cluster
	links            *remote.Clusters
	stop             func()

	// down holds the names of the nodes whose switch does not answer.
	down sync.Map
	mu   sync.Mutex
	// written has a line for each write by the manager, to any cluster.
	written []string
}

type cluster struct {
	client.Client
	*rig
	name   string
	config *rest.Config
	// hung, if set, holds up the manager's requests. Stuck counts those requests.
	hung  atomic.Pointer[outage]
	stuck atomic.Int32
}

// outage holds the requests whose path has a suffix, until it is over.
type outage struct {
	suffix string
	over   chan struct{}
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	r.host = r.cluster("host", labtest.Cluster(t))
	r.east, r.west = r.cluster("east", labtest.DPUCluster(t, "east")), r.cluster("west", labtest.DPUCluster(t, "west"))
	r.namespace = labtest.Namespace(t, r.host)
	objects, err := config.Objects(home)
	require.NoError(t, err)
	for _, object := range objects {
		require.NoError(t, client.IgnoreAlreadyExists(r.host.Create(t.Context(), object)))
	}
	for _, c := range []*cluster{r.east, r.west} {
		c.register()
		c.addNode(c.name + "-1")
		c.addNode(c.name + "-2")
	}
	r.start()
	for _, c := range []*cluster{r.east, r.west} {
		ctx, cancel := context.WithCancel(context.Background())
		done := make(chan error, 1)
		go func() {
			done <- switches.Run(ctx, c.config, func(node string) bool { _, down := r.down.Load(node); return !down }, logr.Discard())
		}()
		t.Cleanup(func() { cancel(); assert.NoError(t, <-done) })
	}
	return r
}

func (r *rig) cluster(name string, config *rest.Config) *cluster {
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	admin, err := client.New(config, client.Options{Scheme: kube.NewScheme(), FieldValidation: "Strict"})
	require.NoError(r.t, err)
	c := &cluster{Client: admin, rig: r, name: name, config: config}
	r.t.Cleanup(c.empty)
	return c
}

// empty runs once the manager has stopped.
func (c *cluster) empty() {
	svc := svcv1.GroupVersion.WithKind
	kinds := []schema.GroupVersionKind{
		svc("DPUServiceChain"), svc("DPUServiceInterface"), svc("DPUServiceIPAM"), svc("DPUServiceNAD"), provisioningv1.GroupVersion.WithKind("DPUCluster"),
	}
	if c != c.host {
		kinds = []schema.GroupVersionKind{
			svc("ServiceChainSet"), svc("ServiceInterfaceSet"), svc("ServiceChain"), svc("ServiceInterface"), svc("NodeServiceInterfaces"),
			nvipam.GroupVersion.WithKind("IPPool"), nvipam.GroupVersion.WithKind("CIDRPool"), multus.GroupVersion.WithKind("NetworkAttachmentDefinition"),
			corev1.SchemeGroupVersion.WithKind("Node"),
		}
	}
	c.eventually(func(t *assert.CollectT) {
		for _, kind := range kinds {
			list, ctx := &unstructured.UnstructuredList{}, context.Background()
			list.SetGroupVersionKind(kind)
			if err := c.List(ctx, list); !meta.IsNoMatchError(err) {
				require.NoError(t, client.IgnoreNotFound(err))
			}
			for _, item := range list.Items {
				_ = errors.Join(c.Patch(ctx, &item, mergePatch(t, `{metadata: {finalizers: null}}`)), c.Delete(ctx, &item))
			}
			assert.Empty(t, list.Items)
		}
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// forManager returns the configuration through which the manager is observed, and held up.
func (c *cluster) forManager() *rest.Config {
	config := rest.CopyConfig(c.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if hung := c.hung.Load(); hung != nil && strings.HasSuffix(request.URL.Path, hung.suffix) {
				c.stuck.Add(1)
				select {
				case <-hung.over:
				case <-request.Context().Done():
					return nil, request.Context().Err()
				}
			}
			if request.Method != http.MethodGet {
				c.mu.Lock()
				c.written = append(c.written, c.name+" "+request.Method+" "+request.URL.Path)
				c.mu.Unlock()
			}
			return next.RoundTrip(request)
		})
	})
	return config
}

func (c *cluster) hang() (resume func()) { return c.hangOn("") }

func (c *cluster) hangOn(suffix string) (resume func()) {
	hung := &outage{suffix: suffix, over: make(chan struct{})}
	c.hung.Store(hung)
	return func() { c.hung.Store(nil); close(hung.over) }
}

// writes returns the manager's writes so far that contain a text.
func (r *rig) writes(containing string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.written), func(line string) bool { return !strings.Contains(line, containing) })
}

// start runs a new manager, and links it to both DPU clusters once it runs, as the DPUCluster controller would.
func (r *rig) start() {
	t, as := r.t, r.host.forManager()
	as.Impersonate.UserName = "system:serviceaccount:" + home + ":" + config.ServiceAccount
	mgr, err := manager.New(as, kube.ManagerOptions())
	require.NoError(t, err)
	env, err := kube.NewEnv(mgr, home)
	require.NoError(t, err)
	r.links = remote.NewClusters()
	require.NoError(t, errors.Join(sets.Setup(mgr, env, r.links), ipam.Setup(mgr, env, r.links), nad.Setup(mgr, env, r.links)))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	r.stop = sync.OnceFunc(func() { cancel(); assert.NoError(t, <-done) })
	t.Cleanup(r.stop)
	for _, c := range []*cluster{r.east, r.west} {
		require.NoError(t, r.links.Connect(ctx, c.key(), c.forManager()))
	}
}

func (c *cluster) key() client.ObjectKey { return client.ObjectKey{Namespace: home, Name: c.name} }

func (c *cluster) dpuCluster() *provisioningv1.DPUCluster {
	return &provisioningv1.DPUCluster{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: c.name}}
}

func (c *cluster) register() {
	object := c.dpuCluster()
	object.Labels, object.Spec.Type = map[string]string{"side": c.name}, provisioningv1.StaticCluster
	require.NoError(c.t, c.host.Create(c.t.Context(), object))
	c.setPhase(provisioningv1.ClusterReady)
}

func (c *cluster) setPhase(phase provisioningv1.ClusterPhase) {
	require.NoError(c.t, c.host.Status().Patch(c.t.Context(), c.dpuCluster(), mergePatch(c.t, `{status: {phase: `+string(phase)+`, conditions: [
  {type: Created, status: "True", reason: Created, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}}`)))
}

func node(name string) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

func (c *cluster) addNode(name string) {
	object := node(name)
	object.Labels = map[string]string{"role": "dpu"}
	require.NoError(c.t, c.Create(c.t.Context(), object))
}

func mergePatch(t require.TestingT, text string) client.Patch {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return client.RawPatch(types.MergePatchType, data)
}

func (c *cluster) patch(object client.Object, text string) {
	c.t.Helper()
	require.NoError(c.t, c.Patch(c.t.Context(), object, mergePatch(c.t, text)))
}

func (c *cluster) delete(object client.Object) {
	c.t.Helper()
	require.NoError(c.t, c.Delete(c.t.Context(), object))
}

// ref returns an object of the test's namespace, with nothing but its name.
func ref[T any, P interface {
	*T
	client.Object
}](r *rig, name string) P {
	object := P(new(T))
	object.SetNamespace(r.namespace)
	object.SetName(name)
	return object
}

// add creates an object in the test's namespace, from its name and the rest of it in YAML.
func add[T any, P interface {
	*T
	client.Object
}](c *cluster, name, text string) P {
	c.t.Helper()
	require.NoError(c.t, client.IgnoreAlreadyExists(c.Create(c.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.namespace}})))
	object := ref[T, P](c.rig, name)
	require.NoError(c.t, yaml.UnmarshalStrict([]byte(text), object))
	require.NoError(c.t, c.Create(c.t.Context(), object))
	return object
}

func (r *rig) eventually(check func(t *assert.CollectT)) {
	r.t.Helper()
	require.EventuallyWithT(r.t, check, patience, tick)
}

// load reads an object afresh.
func (c *cluster) load(t require.TestingT, object client.Object) {
	require.NoError(t, c.Get(c.t.Context(), client.ObjectKeyFromObject(object), object))
}

// await waits for a condition at the object's generation, with a reason and a text in its message.
func (c *cluster) await(object client.Object, conditionType, reason, text string) {
	c.t.Helper()
	c.eventually(func(t *assert.CollectT) {
		c.load(t, object)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		require.NoError(t, err)
		var view struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &view))
		condition := meta.FindStatusCondition(view.Status.Conditions, conditionType)
		require.NotNil(t, condition)
		assert.Equal(t, object.GetGeneration(), condition.ObservedGeneration)
		assert.Equal(t, reason, condition.Reason, condition.Message)
		assert.Contains(t, condition.Message, text)
	})
}

func (c *cluster) awaitReady(objects ...client.Object) {
	c.t.Helper()
	for _, object := range objects {
		c.await(object, svcv1.ConditionReady, svcv1.ReasonSuccess, "")
	}
}

func (c *cluster) has(object client.Object) bool {
	return !apierrors.IsNotFound(c.Get(c.t.Context(), client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object)))
}

func (c *cluster) awaitGone(object client.Object) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return !c.has(object) }, patience, tick, "%T %s is still in %s", object, object.GetName(), c.name)
}

// awaitField waits until a field, as the server stores it, equals a YAML value.
func (c *cluster) awaitField(object client.Object, path, want string) {
	c.t.Helper()
	kind, err := c.GroupVersionKindFor(object)
	require.NoError(c.t, err)
	c.eventually(func(t *assert.CollectT) {
		stored := &unstructured.Unstructured{}
		stored.SetGroupVersionKind(kind)
		require.NoError(t, c.Get(c.t.Context(), client.ObjectKeyFromObject(object), stored))
		value, _, err := unstructured.NestedFieldNoCopy(stored.Object, strings.Split(path, ">")...)
		require.NoError(t, err)
		text, err := yaml.Marshal(value)
		require.NoError(t, err)
		assert.YAMLEq(t, want, string(text))
	})
}

const (
	ipPools     = "nv-ipam.nvidia.com_ippools.yaml"
	cidrPools   = "nv-ipam.nvidia.com_cidrpools.yaml"
	attachments = "k8s.cni.cncf.io_networkattachmentdefinitions_crd.yaml"
)

// realCRD reads a definition as its own project ships it.
func realCRD(t *testing.T, file string) *apiextensionsv1.CustomResourceDefinition {
	data, err := os.ReadFile(filepath.Join(labtest.ReferenceDir(t), "spec", "third-party-crds", file))
	require.NoError(t, err)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, yaml.Unmarshal(data, crd))
	return crd
}

func (c *cluster) install(files ...string) {
	for _, file := range files {
		crd := realCRD(c.t, file)
		require.NoError(c.t, client.IgnoreAlreadyExists(c.Create(c.t.Context(), crd)))
		c.eventually(func(t *assert.CollectT) {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind})
			assert.NoError(t, c.List(c.t.Context(), list))
		})
	}
}

// chainSet is the spec of a set whose one switch connects the interfaces of some names.
func chainSet(selector string, names ...string) string {
	var ports []string
	for _, name := range names {
		ports = append(ports, fmt.Sprintf("{serviceInterface: {matchLabels: {interface: %s}}}", name))
	}
	return fmt.Sprintf(`{nodeSelector: %s, template: {metadata: {labels: {team: net}}, spec: {switches: [{ports: [%s]}]}}}`, selector, strings.Join(ports, ", "))
}

// uplinkSet is the spec of a set of physical interfaces.
func uplinkSet(selector, name string) string {
	return fmt.Sprintf(`{nodeSelector: %s, template: {metadata: {labels: {interface: %s}}, spec: {interfaceType: physical, physical: {interfaceName: %[2]s}}}}`, selector, name)
}

const dpus = `{matchLabels: {role: dpu}}`

func (r *rig) addUplink(name string) *svcv1.DPUServiceInterface {
	return add[svcv1.DPUServiceInterface](r.host, name, `spec: {template: {spec: `+uplinkSet(dpus, name)+`}}`)
}

func (r *rig) addChain(name string, interfaces ...string) *svcv1.DPUServiceChain {
	return add[svcv1.DPUServiceChain](r.host, name, `spec: {template: {metadata: {labels: {tier: edge}}, spec: `+chainSet(dpus, interfaces...)+`}}`)
}

// chains returns the cluster's ServiceChains by node, which must have one at most.
func (c *cluster) chains(t require.TestingT) map[string]*svcv1.ServiceChain {
	var list svcv1.ServiceChainList
	require.NoError(t, c.List(c.t.Context(), &list))
	byNode := map[string]*svcv1.ServiceChain{}
	for i, chain := range list.Items {
		require.NotContains(t, byNode, chain.Spec.Node)
		byNode[chain.Spec.Node] = &list.Items[i]
	}
	return byNode
}

// holder returns a node's one NodeServiceInterfaces.
func (c *cluster) holder(t require.TestingT, node string) *svcv1.NodeServiceInterfaces {
	var list svcv1.NodeServiceInterfacesList
	require.NoError(t, c.List(c.t.Context(), &list, client.MatchingFields{"spec.node": node}))
	require.Len(t, list.Items, 1)
	return &list.Items[0]
}

// awaitEntries waits for a node's entries, by their sets' names. A terminating one has a minus before it.
func (c *cluster) awaitEntries(node string, want ...string) {
	c.t.Helper()
	c.eventually(func(t *assert.CollectT) {
		var names []string
		for _, entry := range c.holder(t, node).Spec.Interfaces {
			name := strings.TrimPrefix(entry.Name, c.namespace+"_")
			if entry.Terminating {
				name = "-" + name
			}
			names = append(names, name)
		}
		assert.ElementsMatch(t, want, names)
	})
}
