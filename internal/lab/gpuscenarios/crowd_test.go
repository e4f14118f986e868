package gpuscenarios

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bench"
)

const unrelatedLabel = "lab.pitcrew.dev/unrelated"

// podWatches are the manager's open watches of pods.
type podWatches struct {
	mu   sync.Mutex
	open map[*http.Request]bool
}

func (p *podWatches) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("watch") == "true" && strings.HasSuffix(r.URL.Path, "/pods") {
			p.mu.Lock()
			if p.open == nil {
				p.open = map[*http.Request]bool{}
			}
			p.open[r] = true
			p.mu.Unlock()
			defer func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				delete(p.open, r)
			}()
		}
		next.ServeHTTP(w, r)
	})
}

func (p *podWatches) list() []*http.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.open))
}

// A few heavy pods stand in for the 50,000 of the benchmark. A cache that trimmed them would hide their weight, but not its watch.
func TestUnrelatedPodsCostTheManagerNoMemory(t *testing.T) {
	g, ctx := fullGroup(t), t.Context()
	without, err := bench.LiveHeap(ctx, world.profile.AddrPort)
	require.NoError(t, err)

	management := addHeavyPods(t, world.lab.Config(), g.hosts[0].Name, without/4, metav1.NamespaceDefault, lab.Namespace, lab.GPUNamespace)
	addHeavyPods(t, world.lab.DPUClusterConfig(), "", without/4, metav1.NamespaceDefault)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		with, err := bench.LiveHeap(ctx, world.profile.AddrPort)
		require.NoError(c, err)
		assert.Less(c, with, without+without/10, "bytes of live heap")

		watches := world.podWatches.list()
		require.NotEmpty(c, watches, "the drivers' pods are watched")
		for _, watch := range watches {
			var selected corev1.PodList
			query := watch.URL.Query()
			require.NoError(c, management.CoreV1().RESTClient().Get().AbsPath(watch.URL.Path).
				Param("labelSelector", strings.TrimPrefix(query.Get("labelSelector")+","+unrelatedLabel, ",")).
				Param("fieldSelector", query.Get("fieldSelector")).Do(ctx).Into(&selected))
			assert.Zero(c, len(selected.Items), "unrelated pods in the watch %s", watch.URL)
		}
	}, time.Minute, time.Second)
}

// addHeavyPods spreads that many bytes of pods, no two alike, over the namespaces until the test ends.
func addHeavyPods(t *testing.T, config *rest.Config, node string, bytes int64, namespaces ...string) kubernetes.Interface {
	t.Helper()
	const each = 200 << 10
	config.QPS = -1
	cluster := kubernetes.NewForConfigOrDie(config)
	t.Cleanup(func() {
		for _, namespace := range namespaces {
			assert.NoError(t, cluster.CoreV1().Pods(namespace).DeleteCollection(context.Background(),
				metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}, metav1.ListOptions{LabelSelector: unrelatedLabel}))
		}
	})
	for i := range int(bytes/each) + len(namespaces) {
		name := fmt.Sprint("unrelated-", i)
		_, err := cluster.CoreV1().Pods(namespaces[i%len(namespaces)]).Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Name: name, Labels: map[string]string{unrelatedLabel: "true"}, Annotations: map[string]string{"padding": name + strings.Repeat("x", each)},
			},
			Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "lab.pitcrew.dev/unrelated"}}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	return cluster
}
