package maintenance

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// BenchmarkRollout takes a fleet through one change under a budget of 50, on a real API server.
// The hosts have no Node and the change is made at once, so what is measured is admission and its bookkeeping.
func BenchmarkRollout(b *testing.B) {
	log.SetLogger(logr.Discard())
	config := labtest.Cluster(b)
	config.QPS = -1
	mgr, err := manager.New(config, kube.ManagerOptions())
	require.NoError(b, err)
	env, err := kube.NewEnv(mgr, metav1.NamespaceDefault)
	require.NoError(b, err)
	require.NoError(b, Setup(b.Context(), mgr, env, Options{}))
	require.NoError(b, builder.ControllerManagedBy(mgr).Named("requestor").WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
		For(&maintenancev1.HostMaintenance{}).Complete(confirming(env.Client)))
	go func() { assert.NoError(b, mgr.Start(b.Context())) }()
	require.True(b, mgr.GetCache().WaitForCacheSync(b.Context()))
	require.NoError(b, env.Direct.Create(b.Context(), &maintenancev1.MaintenancePolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "bench"}, Spec: maintenancev1.MaintenancePolicySpec{MaxUnavailable: new(intstr.FromInt32(50))},
	}))

	revision := 0
	for _, size := range []int{100, 1000, 3000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			began := cpuTime(b)
			for b.Loop() {
				revision++
				rollOut(b, env, size, fmt.Sprint(revision))
			}
			b.ReportMetric(float64((cpuTime(b)-began).Milliseconds())/float64(size*b.N), "cpu-ms/host")
		})
	}
}

func confirming(c client.Client) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		host, err := kube.Find[maintenancev1.HostMaintenance](ctx, c, "", request.Name)
		if host == nil || len(host.Spec.Changes) == 0 {
			return reconcile.Result{}, err
		}
		change := host.Spec.Changes[0]
		if host.HasTurn(change.Name, change.Revision) {
			change.State = maintenancev1.ChangeConfirmed
			err = kube.ApplyChange(ctx, c, host.Name, change)
		}
		return reconcile.Result{}, err
	}
}

func rollOut(b *testing.B, env kube.Env, size int, revision string) {
	b.Helper()
	change := newChange("bios", maintenancev1.StagePlaybook, maintenancev1.RebootNone)
	change.Revision = revision
	var group errgroup.Group
	group.SetLimit(8)
	for i := range size {
		group.Go(func() error { return kube.ApplyChange(b.Context(), env.Client, fmt.Sprint("bench-", i), change) })
	}
	require.NoError(b, group.Wait())
	require.Eventually(b, func() bool {
		var list maintenancev1.HostMaintenanceList
		err := env.Client.List(b.Context(), &list, client.UnsafeDisableDeepCopy)
		return err == nil && !slices.ContainsFunc(list.Items, func(h maintenancev1.HostMaintenance) bool { return !h.Settled() })
	}, time.Hour, time.Second)
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
