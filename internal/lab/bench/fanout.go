package bench

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/switches"
)

const (
	// fanoutNodePrefix tells the Nodes that the scenario registers from those of the lab's cards.
	fanoutNodePrefix = "bench-dpu-"
	unrelatedLabel   = "bench.pitcrew.dev/unrelated"
)

var (
	fanoutUplinks = []string{"p0", "p1"}
	fanoutChain   = metav1.ObjectMeta{Namespace: lab.Namespace, Name: "passthrough"}
)

// fanout registers a DPU Node for each host directly, since their provisioning is not what it measures.
var fanout = Scenario{
	Name: "fanout", Summary: "carry one service chain to every DPU node",
	prepare: prepareFanout,
	apply: func(ctx context.Context, r *run) (time.Duration, error) {
		var wire svcv1.Switch
		for _, name := range fanoutUplinks {
			wire.Ports = append(wire.Ports, svcv1.Port{ServiceInterface: svcv1.ServiceIfc{MatchLabels: map[string]string{"uplink": name}}})
		}
		chain := &svcv1.DPUServiceChain{ObjectMeta: fanoutChain}
		chain.Spec.Template.Spec.Template.Spec.Switches = []svcv1.Switch{wire}
		return gatherTime, r.management.Create(ctx, chain)
	},
	converge: func(ctx context.Context, r *run) error {
		chain := &svcv1.DPUServiceChain{ObjectMeta: fanoutChain}
		if err := awaitReady(ctx, r.management, chain, &chain.Status.Conditions); err != nil {
			return err
		}
		// Whatever an unrelated label costs is counted among the idle writes. The check says if it was not set.
		time.AfterFunc(settleTime+r.IdleWindow/10, func() {
			patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:"true"}}}`, unrelatedLabel)
			_ = r.dpuCluster.Patch(context.WithoutCancel(ctx), fanoutNode(0), client.RawPatch(types.MergePatchType, patch))
		})
		return nil
	},
	check: checkFanout,
}

func fanoutNode(i int) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s%04d", fanoutNodePrefix, i)}}
}

// prepareFanout gives the DPU cluster its Nodes, and each Node its uplinks.
func prepareFanout(ctx context.Context, r *run) error {
	all := r.lab.Manifests()
	if err := r.lab.Apply(ctx, &lab.Manifests{Config: all.Config, ClusterKubeconfig: all.ClusterKubeconfig, Cluster: all.Cluster}); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := range r.hosts {
		group.Go(func() error { return r.dpuCluster.Create(groupCtx, fanoutNode(i)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		<-r.lab.Done()
		stop()
	}()
	go func() {
		ours := func(node string) bool { return strings.HasPrefix(node, fanoutNodePrefix) }
		if err := switches.Run(running, r.lab.DPUClusterConfig(), ours, logr.Discard()); err != nil {
			fmt.Fprintln(r.Progress, "The switches have stopped:", err)
		}
	}()

	for _, name := range fanoutUplinks {
		uplink := &svcv1.DPUServiceInterface{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: name}}
		template := &uplink.Spec.Template.Spec.Template
		template.ObjectMeta.Labels = map[string]string{"uplink": name}
		template.Spec.InterfaceType, template.Spec.Physical = svcv1.InterfaceTypePhysical, &svcv1.Physical{InterfaceName: name}
		if err := r.management.Create(ctx, uplink); err != nil {
			return err
		}
		if err := awaitReady(ctx, r.management, uplink, &uplink.Status.Conditions); err != nil {
			return err
		}
	}
	return nil
}

// awaitReady reads an object until its conditions, which point into it, say that it is ready.
func awaitReady(ctx context.Context, c client.Client, object client.Object, conditions *[]metav1.Condition) error {
	for cause := "not read yet"; ; {
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err == nil {
			if cause = kube.Unmet(*conditions, object.GetGeneration(), svcv1.ConditionReady); cause == "" {
				return nil
			}
			err = pause(ctx, 100*time.Millisecond)
		}
		if err != nil {
			return fmt.Errorf("waiting for %s (%s): %w", object.GetName(), cause, err)
		}
	}
}

// checkFanout counts the chains themselves, whatever the status claims.
func checkFanout(ctx context.Context, r *run) error {
	var chains svcv1.ServiceChainList
	if err := r.dpuCluster.List(ctx, &chains); err != nil {
		return err
	}
	ready := map[string]bool{}
	for _, chain := range chains.Items {
		if kube.Unmet(chain.Status.Conditions, chain.Generation, svcv1.ConditionReady) == "" {
			ready[chain.Spec.Node] = true
		}
	}
	if len(ready) != r.hosts || len(chains.Items) != r.hosts {
		return fmt.Errorf("%d nodes have %d chains, and %d of the nodes have a ready one", r.hosts, len(chains.Items), len(ready))
	}
	first := fanoutNode(0)
	if err := r.dpuCluster.Get(ctx, client.ObjectKeyFromObject(first), first); err != nil {
		return err
	}
	if first.Labels[unrelatedLabel] == "" {
		fmt.Fprintln(r.Progress, "The idle window ended before a Node's unrelated label was changed, so it does not show what that costs.")
	}
	return nil
}
