package node

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

func TestTheEndOfAScanWakesTheNodesThatWaitedForIt(t *testing.T) {
	mgr, err := manager.New(labtest.Cluster(t), kube.ManagerOptions())
	require.NoError(t, err)
	env, err := kube.NewEnv(mgr, "default")
	require.NoError(t, err)
	env.Clock = clocktesting.NewFakeClock(time.Now().Add(scanGrace / 3))
	require.NoError(t, Setup(mgr, env))

	ends := map[string]func(*provisioningv1.DPUDiscovery) error{
		"it reports": func(scan *provisioningv1.DPUDiscovery) error {
			kube.Conditions{List: &scan.Status.Conditions, Generation: scan.Generation, Now: time.Now()}.True(provisioningv1.DPUDiscoveryCondReady)
			return env.Direct.Status().Update(t.Context(), scan)
		},
		"it is deleted": func(scan *provisioningv1.DPUDiscovery) error { return env.Direct.Delete(t.Context(), scan) },
	}
	scans := map[string]*provisioningv1.DPUDiscovery{}
	for name := range ends {
		object := metav1.ObjectMeta{Namespace: labtest.Namespace(t, env.Direct), Name: "a"}
		scan, node := &provisioningv1.DPUDiscovery{ObjectMeta: object}, &provisioningv1.DPUNode{ObjectMeta: object}
		require.NoError(t, yaml.UnmarshalStrict([]byte("ipRangeSpec: {ipRange: {startIP: 127.0.0.1, endIP: 127.0.0.1}}"), &scan.Spec))
		node.Spec.DPUs = []provisioningv1.DPURef{{Name: "absent"}}
		require.NoError(t, env.Direct.Create(t.Context(), scan))
		require.NoError(t, env.Direct.Create(t.Context(), node))
		scans[name] = scan
	}

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, mgr.Start(ctx)) })
	defer running.Wait()
	defer stop()

	for name, end := range ends {
		var node provisioningv1.DPUNode
		shows := func(what func() bool) func() bool {
			return func() bool {
				return env.Direct.Get(ctx, client.ObjectKeyFromObject(scans[name]), &node) == nil && what()
			}
		}
		missing := shows(func() bool {
			return meta.IsStatusConditionTrue(node.Status.Conditions, provisioningv1.DPUNodeCondInvalidDPUDetails)
		})
		require.Eventually(t, shows(func() bool { return len(node.Finalizers) > 0 }), time.Minute, 20*time.Millisecond, name)
		time.Sleep(300 * time.Millisecond)
		require.False(t, missing(), "before %s", name)
		require.NoError(t, end(scans[name]))
		require.Eventually(t, missing, time.Minute, 20*time.Millisecond, "after %s", name)
	}
}
