package inject

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 50*time.Millisecond)
}

// connect links the test's API server as a DPU cluster, and returns a client and a namespace in it.
func connect(t *testing.T, clusters *remote.Clusters) (client.Client, client.ObjectKey) {
	t.Helper()
	c, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	key := client.ObjectKey{Namespace: labtest.Namespace(t, c), Name: "dpus"}
	require.NoError(t, clusters.Connect(t.Context(), key, labtest.Cluster(t)))
	return c, key
}

func TestAPodWaitsForItsPoolStartsAndIsRestartedForANewMTU(t *testing.T) {
	clusters := remote.NewClusters()
	Setup(clusters)
	c, key := connect(t, clusters)
	ctx, pod, chain := t.Context(), heldPod(key.Namespace, insideJSON), insideChain(key.Namespace)
	for _, object := range []client.Object{pod, insideInterface(key.Namespace), chain} {
		require.NoError(t, c.Create(ctx, object))
	}
	podIs := func(check func(*assert.CollectT, *corev1.Pod)) {
		t.Helper()
		eventually(t, func(t *assert.CollectT) {
			current := &corev1.Pod{}
			require.NoError(t, c.Get(ctx, client.ObjectKeyFromObject(pod), current))
			check(t, current)
		})
	}
	const noPool = "interface in: no address pool has the labels pool=blue"
	podIs(func(t *assert.CollectT, pod *corev1.Pod) {
		assert.Equal(t, noPool+": nv-ipam's CRDs are not installed", pod.Annotations[WaitingAnnotation])
	})

	crds, err := thirdparty.CRDs(nvipam.GroupVersion.Group)
	require.NoError(t, err)
	for _, crd := range crds {
		require.NoError(t, c.Create(ctx, crd))
	}
	podIs(func(t *assert.CollectT, pod *corev1.Pod) { assert.Equal(t, noPool, pod.Annotations[WaitingAnnotation]) })
	eventually(t, func(t *assert.CollectT) {
		assert.NoError(t, c.Create(ctx, &nvipam.CIDRPool{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: "blue", Labels: set{"pool": "blue"}},
			Spec:       nvipam.CIDRPoolSpec{CIDR: "10.0.0.0/16", PerNodeNetworkPrefix: 24},
		}))
	})
	podIs(func(t *assert.CollectT, pod *corev1.Pod) {
		assert.JSONEq(t, `[{"name":"net","interface":"in","cni-args":{"mtu":9000,"poolNames":["blue"],"poolType":"cidrpool","allocateDefaultGateway":true}}]`,
			pod.Annotations[svcv1.NetworksAnnotation])
		assert.NotContains(t, pod.Annotations, WaitingAnnotation)
		assert.Nil(t, pod.DeletionTimestamp)
	})

	chain.Spec.Switches[0].ServiceMTU = 1500
	require.NoError(t, c.Update(ctx, chain))
	podIs(func(t *assert.CollectT, pod *corev1.Pod) { assert.NotNil(t, pod.DeletionTimestamp) })
}

// The manager's other part in chains is tested here, to spare a control plane.
func TestTheFlowDeletionTimeoutReachesTheDPUClusterAndStaysThere(t *testing.T) {
	ctx, clusters := t.Context(), remote.NewClusters()
	c, key := connect(t, clusters)
	mgr, err := manager.New(labtest.Cluster(t), kube.ManagerOptions())
	require.NoError(t, err)
	env, err := kube.NewEnv(mgr, key.Namespace)
	require.NoError(t, err)
	require.NoError(t, settings.Setup(mgr, env, clusters))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(ctx) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })

	timeoutIs := func(want time.Duration) {
		t.Helper()
		eventually(t, func(t *assert.CollectT) {
			found, err := kube.Find[corev1.ConfigMap](ctx, c, settings.Namespace, settings.Name)
			require.NoError(t, err)
			timeout, err := settings.Timeout(found)
			require.NoError(t, err)
			assert.Equal(t, want, timeout)
			assert.Equal(t, want > 0, found != nil)
		})
	}
	require.NoError(t, c.Create(ctx, &provisioningv1.DPUCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Spec:       provisioningv1.DPUClusterSpec{Type: "static", MaxNodes: 1, Kubeconfig: "admin"},
	}))
	config := &operatorv1.DPFOperatorConfig{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: operatorv1.ConfigName}}
	setTimeout := func(text string) {
		require.NoError(t, c.Patch(ctx, config, client.RawPatch(types.ApplyPatchType, []byte(`{
			"apiVersion": "operator.dpu.nvidia.com/v1alpha1", "kind": "DPFOperatorConfig", "metadata": {"name": "`+config.Name+`"},
			"spec": {"deploymentMode": "host-trusted", "provisioningController": {}, "sfcController": {"secureFlowDeletionTimeout": "`+text+`"}}}`)),
			client.FieldOwner("test")))
	}
	setTimeout("90s")
	timeoutIs(90 * time.Second)
	require.NoError(t, c.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: settings.Namespace, Name: settings.Name}}))
	timeoutIs(90 * time.Second)
	setTimeout("1h")
	timeoutIs(time.Hour)
	setTimeout("0s")
	timeoutIs(0)
}
