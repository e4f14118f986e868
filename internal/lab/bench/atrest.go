package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

const (
	// calmTime lets the manager's connections to BMCs close, and its spare memory go back to the system.
	calmTime = 30 * time.Second
	// damagedDPUs is how many DPUs, spread over the fleet, a restarted manager has to mend.
	damagedDPUs = 10
)

// AtRest is a fleet that has its services, and nothing to do.
type AtRest struct {
	// ServicesSeconds is how long the services took to reach every DPU.
	ServicesSeconds float64 `json:"servicesSeconds"`
	// Before is the manager that set the fleet up, and After the one that replaced it.
	Before Quiet `json:"beforeRestart"`
	After  Quiet `json:"afterRestart"`
	// RestartSeconds is from the kill of the one until the other has mended what was broken meanwhile.
	RestartSeconds float64 `json:"restartSeconds"`
	// RestartWrites counts its writes from its start until it is at rest, that mending included.
	RestartWrites int `json:"restartWrites"`
	// RestartCPUSeconds and RestartRSSMiB are its CPU time and peak memory over the same time.
	RestartCPUSeconds float64 `json:"restartCPUSeconds"`
	RestartRSSMiB     float64 `json:"restartRSSMiB"`
}

// atRest begins as provision does, so that one long run gives the figures of both.
var atRest = Scenario{
	Name: "at-rest", Summary: "provision, add a service, and watch the manager rest and restart", Instant: true,
	apply: provision.apply, check: provision.check, briefIdle: true,
	extend: func(ctx context.Context, r *run, result *Result) (err error) {
		rest := &AtRest{}
		result.AtRest = rest
		began := time.Now()
		if err := r.profiled(ctx, "services", func() error { return within(ctx, patience(r.hosts), r, installServices) }); err != nil {
			return fmt.Errorf("installing the services: %w", err)
		}
		rest.ServicesSeconds = round(time.Since(began).Seconds())
		fmt.Fprintf(r.Progress, "The services run after %.1f s. Watching the manager rest.\n", rest.ServicesSeconds)
		if err := pause(ctx, calmTime); err != nil {
			return err
		}
		if rest.Before, err = r.watchQuiet(ctx, "rest"); err != nil {
			return err
		}
		if err := within(ctx, patience(r.hosts), r, rest.restart); err != nil {
			return fmt.Errorf("restarting the manager: %w", err)
		}
		if rest.After, err = r.watchQuiet(ctx, "rest-again"); err != nil {
			return err
		}
		return errors.Join(r.lab.Ledger().CheckOneStop(), checkServices(ctx, r))
	},
}

func installServices(ctx context.Context, r *run) error {
	if err := r.lab.ApplyManifest(ctx, lab.ServicesManifest); err != nil {
		return err
	}
	if err := awaitFleet(ctx, r); err != nil {
		return err
	}
	// The DPUs' own reports may follow those of the services.
	return retry(ctx, kube.PerFleet(r.hosts), func() error { return checkServices(ctx, r) })
}

// checkServices fails unless every card has a Ready and operational DPU, a running pod and a Ready chain.
func checkServices(ctx context.Context, r *run) error {
	var (
		dpus   provisioningv1.DPUList
		pods   corev1.PodList
		chains svcv1.ServiceChainList
	)
	if err := errors.Join(r.management.List(ctx, &dpus), r.dpuCluster.List(ctx, &pods), r.dpuCluster.List(ctx, &chains)); err != nil {
		return err
	}
	operational := count(dpus.Items, func(dpu *provisioningv1.DPU) bool {
		return dpu.Status.Phase == provisioningv1.DPUReady && meta.IsStatusConditionTrue(dpu.Status.OperationalConditions, provisioningv1.DPUOperationalCondOperationalReady)
	})
	running := count(pods.Items, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	chained := count(chains.Items, func(chain *svcv1.ServiceChain) bool {
		return kube.Unmet(chain.Status.Conditions, chain.Generation, svcv1.ConditionReady) == ""
	})
	if cards := len(r.cards()); operational != cards || running != cards || chained != cards {
		return fmt.Errorf("%d cards have %d operational DPUs, %d running pods and %d ready chains", cards, operational, running, chained)
	}
	return nil
}

func count[T any](items []T, counts func(*T) bool) (n int) {
	for i := range items {
		if counts(&items[i]) {
			n++
		}
	}
	return n
}

// restart kills the manager, and breaks some DPUs before the next one can watch: each loses its chain,
// and its Node a label. So the next has to come upon them in its first pass over the whole fleet.
func (a *AtRest) restart(ctx context.Context, r *run) error {
	var all svcv1.ServiceChainList
	if err := r.dpuCluster.List(ctx, &all); err != nil {
		return err
	}
	var chains []*svcv1.ServiceChain
	for i, n := 0, min(damagedDPUs, len(all.Items)); i < n; i++ {
		chains = append(chains, &all.Items[(i+1)*len(all.Items)/n-1])
	}

	began := time.Now()
	r.lab.KillManager()
	unlabel := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:null}}}`, provisioningv1.HostLabel))
	for _, chain := range chains {
		node := &corev1.Node{}
		node.Name = chain.Spec.Node
		if err := errors.Join(r.dpuCluster.Patch(ctx, node, unlabel), r.dpuCluster.Delete(ctx, chain)); err != nil {
			return err
		}
	}
	err := r.lab.WaitForManager(ctx)
	if err == nil {
		err = r.profiled(ctx, "restart", func() error {
			for _, chain := range chains {
				if err := retry(ctx, 100*time.Millisecond, func() error { return checkMended(ctx, r, chain) }); err != nil {
					return err
				}
			}
			a.RestartSeconds = round(time.Since(began).Seconds())
			fmt.Fprintf(r.Progress, "A new manager was at work after %.1f s. Watching it rest.\n", a.RestartSeconds)
			return pause(ctx, calmTime)
		})
	}
	if err != nil {
		return err
	}
	used, sampleErr := r.sampleManager()
	requests, err := r.requestsSince(began)
	a.RestartCPUSeconds, a.RestartRSSMiB, a.RestartWrites = round(used.CPU.Seconds()), mebibytes(used.PeakRSS), requests.Writes
	return errors.Join(sampleErr, err)
}

func checkMended(ctx context.Context, r *run, deleted *svcv1.ServiceChain) error {
	var (
		chain svcv1.ServiceChain
		node  corev1.Node
	)
	err := errors.Join(r.dpuCluster.Get(ctx, client.ObjectKeyFromObject(deleted), &chain), r.dpuCluster.Get(ctx, client.ObjectKey{Name: deleted.Spec.Node}, &node))
	if err == nil && (chain.UID == deleted.UID || node.Labels[provisioningv1.HostLabel] == "") {
		return fmt.Errorf("%s lacks its label or a new chain", node.Name)
	}
	return err
}
