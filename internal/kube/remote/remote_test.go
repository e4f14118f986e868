package remote_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const patience, tick = time.Minute, 50 * time.Millisecond

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

func TestALinkInstallsOurKindsAndWaitsForOthers(t *testing.T) {
	ctx, key, clusters := t.Context(), client.ObjectKey{Name: "dpus"}, remote.NewClusters()
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	t.Cleanup(queue.ShutDown)
	events := remote.Watch(clusters, &multus.NetworkAttachmentDefinition{}, func(_ context.Context, from client.ObjectKey, n *multus.NetworkAttachmentDefinition) []reconcile.Request {
		return kube.Request(from.Name, n.Name)
	})
	require.NoError(t, events.Start(ctx, queue))
	require.NoError(t, clusters.Connect(ctx, key, labtest.DPUCluster(t, "dpus")))
	cluster := clusters.Get(key)

	chains := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "servicechains.svc.dpu.nvidia.com"}}
	require.NoError(t, cluster.Direct.Get(ctx, client.ObjectKeyFromObject(chains), chains))
	require.NoError(t, cluster.Direct.Delete(ctx, chains))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, cluster.EnsureCRDs(ctx))
		restored := &apiextensionsv1.CustomResourceDefinition{}
		require.NoError(c, cluster.Direct.Get(ctx, client.ObjectKeyFromObject(chains), restored))
		assert.NotEqual(c, chains.UID, restored.UID)
	}, patience, tick, "a deleted definition comes back")

	crds, err := thirdparty.CRDs(multus.GroupVersion.Group)
	require.NoError(t, err)
	require.NoError(t, cluster.Direct.Create(ctx, crds[0]))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, cluster.Direct.Create(ctx, &multus.NetworkAttachmentDefinition{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "late"}}))
	}, patience, tick)
	require.Eventually(t, func() bool { return queue.Len() > 0 }, patience, tick, "the watch begins once its kind is there")
	request, _ := queue.Get()
	assert.Equal(t, "dpus/late", request.String())

	ended := make(chan struct{})
	clusters.OnConnect(func(link context.Context, _ *remote.Cluster) { <-link.Done(); close(ended) })
	clusters.Drop(key)
	<-ended
	assert.Nil(t, clusters.Get(key))
}
