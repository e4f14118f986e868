package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// DefaultPods is for Options.Pods.
const DefaultPods = 50_000

const (
	// maxPods is the most that Kubernetes supports.
	maxPods = 150_000
	// maxHeapGrowth is in percent.
	maxHeapGrowth = 10
)

// Pods is what unrelated pods cost the manager's live heap.
type Pods struct {
	// Unrelated are in the management cluster, and OnDPUs are further ones in the DPU cluster.
	Unrelated int `json:"unrelated"`
	OnDPUs    int `json:"onDPUs"`
	// Resting is with nothing to do, and Draining with half of the hosts drained and the others waiting their turn.
	Resting  HeapGrowth `json:"resting"`
	Draining HeapGrowth `json:"draining"`
}

// HeapGrowth compares one state of the manager without the pods and with them.
type HeapGrowth struct {
	WithoutMiB float64 `json:"withoutMiB"`
	WithMiB    float64 `json:"withMiB"`
	Percent    float64 `json:"percent"`
}

func growth(without, with int64) HeapGrowth {
	return HeapGrowth{mebibytes(without), mebibytes(with), round(100 * float64(with-without) / float64(without))}
}

func (g HeapGrowth) String() string {
	return fmt.Sprintf("a heap of %.1f MiB without the pods and %.1f with them: %+.1f%%", g.WithoutMiB, g.WithMiB, g.Percent)
}

// drainRound drains every host once, half of them at a time, for a change that asks nothing else.
type drainRound struct {
	revision          string
	resting, draining int64
	before            lab.Ledger
}

func podsScenario() *Scenario {
	var (
		crowd crowd
		// The first round fills whatever a manager allocates once, which would count against the pods.
		warm, without, with = drainRound{revision: "1"}, drainRound{revision: "2"}, drainRound{revision: "3"}
	)
	return &Scenario{
		Name: "unrelated-pods", Summary: "drain every host without and with a cluster full of others' pods", Instant: true,
		configure:   func(o *lab.Options) { o.Roomy = true },
		sameManager: true,
		extraTime:   func(r *run) time.Duration { return 10*time.Minute + time.Duration(r.Pods)*50*time.Millisecond },
		prepare: func(ctx context.Context, r *run) error {
			if r.hosts < 2 {
				return errors.New("this scenario needs at least two hosts")
			}
			// A budget has the coordinator order the hosts by their jobs, for which it looks at every pod.
			policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "bench"}}
			policy.Spec.MaxUnavailable = new(intstr.FromInt(r.hosts / 2))
			for _, do := range []step{
				func(ctx context.Context, r *run) error { return r.lab.Apply(ctx, r.lab.Manifests()) },
				awaitFleet, installServices, crowd.prepare,
				func(ctx context.Context, r *run) error { return r.management.Create(ctx, policy) },
				warm.ask, warm.serve,
				func(ctx context.Context, _ *run) error { return pause(ctx, calmTime) },
				without.ask, without.serve, crowd.arrive,
			} {
				if err := do(ctx, r); err != nil {
					return err
				}
			}
			return nil
		},
		apply:    func(ctx context.Context, r *run) (time.Duration, error) { return gatherTime, with.ask(ctx, r) },
		converge: with.serve,
		check: func(_ context.Context, r *run) error {
			for _, host := range r.lab.Ledger().Since(with.before).Hosts {
				if host.Drains != 1 || host.Evictions < crowd.on[host.Name] {
					return fmt.Errorf("%s had %d drains and %d evictions for its %d unrelated pods", host.Name, host.Drains, host.Evictions, crowd.on[host.Name])
				}
			}
			return nil
		},
		extend: func(_ context.Context, r *run, result *Result) error {
			pods := &Pods{Unrelated: r.Pods, OnDPUs: crowd.onDPUs, Resting: growth(without.resting, with.resting), Draining: growth(without.draining, with.draining)}
			result.Pods = pods
			if max(pods.Resting.Percent, pods.Draining.Percent) >= maxHeapGrowth {
				return fmt.Errorf("the pods cost the manager %d%% or more: at rest, %s; draining, %s", maxHeapGrowth, pods.Resting, pods.Draining)
			}
			return nil
		},
	}
}

func (d *drainRound) change(state maintenancev1.ChangeState) maintenancev1.Change {
	return maintenancev1.Change{
		Name: "bench", Requestor: maintenancev1.Requestor{Kind: "Benchmark", Name: "unrelated-pods"}, Revision: d.revision,
		Stage: maintenancev1.StagePlaybook, State: state, Effects: maintenancev1.Effects{Drain: &maintenancev1.Drain{Force: true}},
	}
}

// ask measures the heap at rest, and then asks for every host.
func (d *drainRound) ask(ctx context.Context, r *run) (err error) {
	if d.resting, err = r.steadyHeap(ctx); err != nil {
		return err
	}
	d.before = r.lab.Ledger()
	for _, host := range r.lab.Hosts() {
		if err := kube.ApplyChange(ctx, r.management, host.Name, d.change(maintenancev1.ChangePending)); err != nil {
			return err
		}
	}
	return nil
}

// serve measures the heap once the budget is used up, and then lets each host go as its turn comes.
func (d *drainRound) serve(ctx context.Context, r *run) error {
	change, served := d.change(maintenancev1.ChangeConfirmed), 0
	for served < r.hosts {
		var hosts maintenancev1.HostMaintenanceList
		wanted := min(r.hosts/2, r.hosts-served)
		err := retry(ctx, 200*time.Millisecond, func() error {
			err := r.management.List(ctx, &hosts)
			hosts.Items = slices.DeleteFunc(hosts.Items, func(host maintenancev1.HostMaintenance) bool {
				return !host.HasTurn(change.Name, change.Revision) ||
					slices.ContainsFunc(host.Spec.Changes, func(c maintenancev1.Change) bool { return c.Name == change.Name && c.State == change.State })
			})
			if err == nil && len(hosts.Items) < wanted {
				return fmt.Errorf("%d of %d hosts are drained", len(hosts.Items), wanted)
			}
			return err
		})
		if err == nil && served == 0 {
			d.draining, err = r.steadyHeap(ctx)
		}
		for i := range hosts.Items {
			err = errors.Join(err, kube.ApplyChange(ctx, r.management, hosts.Items[i].Name, change))
		}
		if served += len(hosts.Items); err != nil {
			return err
		}
	}
	return awaitFleet(ctx, r)
}

// steadyHeap lets requests that are under way end, and measures the manager's live heap.
func (r *run) steadyHeap(ctx context.Context) (int64, error) {
	if err := pause(ctx, settleTime); err != nil {
		return 0, err
	}
	return LiveHeap(ctx, r.profiler.address)
}
