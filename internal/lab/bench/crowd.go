package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	// podsPerNode is just under a kubelet's default limit.
	podsPerNode = 100
	podsPerDPU  = 20
	// Of each podsPerNode pods in a row, podsInJobs belong to jobs, each of which spans nodesPerJob Nodes.
	podsInJobs, nodesPerJob = 2, 8
)

// crowd is pods that are none of the manager's business.
type crowd struct {
	// nodes are the hosts, and then as many other Nodes as the pods need.
	nodes []string
	// on counts the pods of each Node in the management cluster, and onDPUs those in the DPU cluster.
	on     map[string]int
	onDPUs int
}

// prepare registers the other Nodes, whose own cost is not to count.
func (c *crowd) prepare(ctx context.Context, r *run) error {
	for _, host := range r.lab.Hosts() {
		c.nodes = append(c.nodes, host.Name)
	}
	for len(c.nodes)*podsPerNode < r.Pods {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("other-%04d", len(c.nodes))}}
		// One that is not Ready would count against the budget.
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		if err := r.management.Create(ctx, node); err != nil {
			return err
		}
		c.nodes = append(c.nodes, node.Name)
	}
	return nil
}

// arrive creates the pods in both clusters, and waits until they run.
func (c *crowd) arrive(ctx context.Context, r *run) error {
	fmt.Fprintf(r.Progress, "Creating %d pods.\n", r.Pods)
	var dpus corev1.NodeList
	if err := r.dpuCluster.List(ctx, &dpus); err != nil {
		return err
	}
	var pods, dpuPods []*corev1.Pod
	c.on = map[string]int{}
	for i := range r.Pods {
		node := i % len(c.nodes)
		pod := unrelatedPod(i, c.nodes[node])
		if nth := c.on[c.nodes[node]]; nth < podsInJobs {
			pod.Labels["jobset.sigs.k8s.io/jobset-name"] = fmt.Sprintf("training-%d-%d", node/nodesPerJob, nth)
		}
		c.on[c.nodes[node]]++
		pods = append(pods, pod)
	}
	c.onDPUs = min(r.Pods, podsPerDPU*len(dpus.Items))
	for i := range c.onDPUs {
		dpuPods = append(dpuPods, unrelatedPod(i, dpus.Items[i%len(dpus.Items)].Name))
	}
	return errors.Join(runPods(ctx, r.lab.Config(), pods), runPods(ctx, r.lab.DPUClusterConfig(), dpuPods))
}

func unrelatedPod(number int, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("unrelated-%06d", number), Labels: map[string]string{unrelatedLabel: "true"}},
		Spec: corev1.PodSpec{
			NodeName: node, AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{Name: "main", Image: "lab.pitcrew.dev/unrelated"}},
		},
	}
}

func runPods(ctx context.Context, config *rest.Config, pods []*corev1.Pod) error {
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	api := core.CoreV1().Pods(metav1.NamespaceDefault)
	group, creating := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, pod := range pods {
		group.Go(func() error {
			_, err := api.Create(creating, pod, metav1.CreateOptions{})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return retry(ctx, 2*time.Second, func() error {
		pending, err := api.List(ctx, metav1.ListOptions{LabelSelector: unrelatedLabel, FieldSelector: "status.phase!=Running", ResourceVersion: "0"})
		if err == nil && len(pending.Items) > 0 {
			return fmt.Errorf("%d pods do not run yet", len(pending.Items))
		}
		return err
	})
}
