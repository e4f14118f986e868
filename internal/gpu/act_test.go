package gpu

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/upgrade"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func TestASlowPassLeavesHostsInServiceToTheNextButNoneThatIsDown(t *testing.T) {
	const hosts = 10 * hostsAtOnce
	refusal, conflict := errors.New("refused"), apierrors.NewConflict(corev1.Resource("nodes"), "", errors.New("stale"))
	for name, failure := range map[string]error{"writes succeed": nil, "writes conflict": conflict, "writes fail": refusal} {
		t.Run(name, func(t *testing.T) {
			p, _ := offline(gpuv1.DriverContainer)
			var (
				mu      sync.Mutex
				written []string
			)
			clock := clocktesting.NewFakeClock(time.Now())
			p.Clock, p.Client = clock, fake.NewClientBuilder().WithScheme(kube.NewScheme()).WithInterceptorFuncs(interceptor.Funcs{
				Patch: func(_ context.Context, _ client.WithWatch, node client.Object, _ client.Patch, _ ...client.PatchOption) error {
					clock.Step(errandTime)
					mu.Lock()
					defer mu.Unlock()
					written = append(written, node.GetName())
					return failure
				},
			}).Build()
			plans := make([]nodePlan, hosts)
			for i := range plans {
				plans[i].node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}}
				plans[i].edited = plans[i].node.DeepCopy()
				plans[i].edited.Labels = map[string]string{"new": ""}
			}
			down, outdatedLimits := plans[hosts-1].node.Name, &plans[hosts-2]
			p.maintenances = map[string]*maintenancev1.HostMaintenance{down: {Status: maintenancev1.HostMaintenanceStatus{Stop: &maintenancev1.Stop{}}}}
			outdatedLimits.First = true
			reverted := plans[hosts-3].node.Name
			p.maintenances[reverted] = &maintenancev1.HostMaintenance{}
			p.maintenances[reverted].Spec.Changes = []maintenancev1.Change{{Name: upgrade.ChangeName(p.config)}}

			assert.ErrorIs(t, p.act(t.Context(), plans), failure)
			assert.Equal(t, outdatedLimits.node.Name, written[0])
			assert.Subset(t, written, []string{down, reverted})
			if errors.Is(failure, refusal) {
				assert.Len(t, written, hosts)
				return
			}
			assert.Len(t, written, 3+hostsAtOnce)
			assert.Positive(t, p.again)
		})
	}
}
