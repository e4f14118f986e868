package kamaji_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/dpu/kamaji"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	kamajiv1 "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kamaji"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	namespace = operatorv1.DefaultNamespace
	patience  = 3 * time.Minute
)

// The test binary is also pitcrew, when it is run under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "pitcrew" {
		os.Exit(cli.Main())
	}
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

// rig is a manager under its shipped rights. There is one DPFOperatorConfig, so tests take turns.
type rig struct {
	*testing.T
	api    client.Client
	writes atomic.Int32
	links  *remote.Clusters
	stop   func()
}

var installed sync.Once

func newRig(t *testing.T) *rig {
	scheme := kube.NewScheme()
	require.NoError(t, kamajiv1.AddToScheme(scheme))
	api, err := client.New(labtest.Cluster(t), client.Options{Scheme: scheme})
	require.NoError(t, err)
	r := &rig{T: t, api: api, stop: func() {}}
	installed.Do(func() {
		objects, err := config.Objects(namespace)
		require.NoError(t, err)
		for _, object := range objects {
			r.create(object)
		}
	})
	settings := &operatorv1.DPFOperatorConfig{ObjectMeta: named(operatorv1.ConfigName)}
	require.NoError(t, yaml.Unmarshal([]byte(`{deploymentMode: zero-trust, provisioningController: {installInterface: {installViaRedfish: {}}},
		overrides: {kubernetesAPIServerVIP: 192.0.2.1, kubernetesAPIServerPort: 6443}}`), &settings.Spec))
	r.create(settings)
	t.Cleanup(func() {
		r.stop()
		// A finalizer would keep a cluster, and with it the next test's manager busy.
		var clusters provisioningv1.DPUClusterList
		require.NoError(t, api.List(context.Background(), &clusters))
		for _, c := range clusters.Items {
			require.NoError(t, api.Patch(context.Background(), &c, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
			require.NoError(t, api.Delete(context.Background(), &c))
		}
		require.NoError(t, api.Delete(context.Background(), settings))
	})
	r.restart()
	return r
}

// restart replaces the manager with one that remembers nothing.
func (r *rig) restart() {
	r.stop()
	access := labtest.Cluster(r)
	access.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:" + namespace + ":" + config.ServiceAccount}
	labtest.CountWrites(access, &r.writes)
	mgr, err := manager.New(access, kube.ManagerOptions())
	require.NoError(r, err)
	env, err := kube.NewEnv(mgr, namespace)
	require.NoError(r, err)
	env.Images = kube.Images{Own: "example.com/pitcrew:1", Mirror: "mirror.example"}
	links := remote.NewClusters()
	r.links = links
	allocator, err := cluster.NewAllocator(r.Context(), mgr)
	require.NoError(r, err)
	require.NoError(r, cluster.Setup(mgr, env, cluster.NewConnections(links), allocator))
	require.NoError(r, kamaji.Setup(mgr, env, links, kamaji.Options{}))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = mgr.Start(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

// installKamaji installs its real CRD, which refuses an applied field that it does not know.
func (r *rig) installKamaji() {
	data, err := os.ReadFile(filepath.Join(labtest.ReferenceDir(r), "spec/third-party-crds/kamaji.clastix.io_tenantcontrolplanes.yaml"))
	require.NoError(r, err)
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(r, yaml.Unmarshal(data, &crd))
	crd.Spec.Conversion = nil
	require.NoError(r, client.IgnoreAlreadyExists(r.api.Create(r.Context(), &crd)))
	r.eventually(func(t *assert.CollectT) {
		assert.NoError(t, r.api.List(r.Context(), &kamajiv1.TenantControlPlaneList{}))
	})
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func (r *rig) create(object client.Object) {
	r.Helper()
	require.NoError(r, r.api.Create(r.Context(), object))
}

func (r *rig) patch(object client.Object, patch string) {
	r.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(r, err)
	require.NoError(r, r.api.Patch(r.Context(), object, client.RawPatch(types.MergePatchType, data)))
}

// configure returns once the manager has had the chance to see the change.
func (r *rig) configure(spec string) {
	r.Helper()
	r.patch(&operatorv1.DPFOperatorConfig{ObjectMeta: named(operatorv1.ConfigName)}, "{spec: "+spec+"}")
	r.restart()
}

func (r *rig) putSecret(name string, data map[string]string) {
	r.Helper()
	secret := &corev1.Secret{ObjectMeta: named(name), StringData: data}
	if r.api.Update(r.Context(), secret) != nil {
		r.create(secret)
	}
}

func (r *rig) eventually(check func(*assert.CollectT)) {
	r.Helper()
	require.EventuallyWithT(r, check, patience, 100*time.Millisecond)
}

// find waits for an object.
func find[T any, P interface {
	*T
	client.Object
}](r *rig, name string) P {
	r.Helper()
	object := P(new(T))
	r.eventually(func(t *assert.CollectT) {
		assert.NoError(t, r.api.Get(r.Context(), client.ObjectKey{Namespace: namespace, Name: name}, object))
	})
	return object
}

// awaitReason returns the message of a cluster's condition once it has the reason. Until then it calls meanwhile.
func (r *rig) awaitReason(name, conditionType, reason string, meanwhile ...func()) string {
	r.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		conditions := find[provisioningv1.DPUCluster](r, name).Status.Conditions
		if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil && condition.Reason == reason {
			return condition.Message
		}
		require.True(r, time.Now().Before(deadline), "%s is not %s: %+v", conditionType, reason, conditions)
		for _, f := range meanwhile {
			f()
		}
	}
}

func hosted(name string) *provisioningv1.DPUCluster {
	return &provisioningv1.DPUCluster{ObjectMeta: named(name), Spec: provisioningv1.DPUClusterSpec{Type: provisioningv1.KamajiCluster}}
}
