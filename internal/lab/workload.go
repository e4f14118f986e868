package lab

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/pitcrew/pitcrew/internal/lab/child"
)

// Each host runs one pod with the label app=workload, in the default namespace.
const (
	// WorkloadHostLabel names the host that a workload pod is for.
	WorkloadHostLabel = "lab.pitcrew.dev/host"

	workloadImage = "lab.pitcrew.dev/workload"
)

// readyTimeout allows for a slow and busy machine.
const readyTimeout = 5 * time.Minute

// populate registers the Nodes, and waits until each host runs its workload.
func (l *Lab) populate(ctx context.Context) error {
	if err := l.management.StartControllers(ctx); err != nil {
		return err
	}
	if _, err := l.core.CoreV1().Nodes().Create(ctx, infraNode(), metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("registering Node %s: %w", InfraNode, err)
	}
	var group errgroup.Group
	group.SetLimit(4)
	for _, host := range l.hosts {
		group.Go(func() error {
			if err := host.register(ctx); err != nil {
				return err
			}
			_, err := l.core.AppsV1().ReplicaSets(metav1.NamespaceDefault).Create(ctx, workload(host.Name), metav1.CreateOptions{})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, readyTimeout, true, func(context.Context) (bool, error) {
		return l.kubelet.running() >= len(l.hosts), l.Err()
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("only %d of %d workloads are running; the scheduler's log ends:\n%s",
			l.kubelet.running(), len(l.hosts), child.Tail(l.Path(LogDir, "management-scheduler.log")))
	}
	return err
}

// workload keeps a pod on one host, whenever the scheduler can put it there.
func workload(host string) *appsv1.ReplicaSet {
	labels := map[string]string{"app": "workload", WorkloadHostLabel: host}
	// A term on the Node's name spares the scheduler a look at every other Node.
	onHost := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{host}}},
	}}}
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "workload-" + host, Labels: labels},
		Spec: appsv1.ReplicaSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					Affinity:                     &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: onHost}},
					AutomountServiceAccountToken: new(false),
					Containers: []corev1.Container{{
						Name: "workload", Image: workloadImage,
						// It fills most of the host, so the scheduler prefers InfraNode for other pods.
						Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
							corev1.ResourceCPU: resource.MustParse("48"), corev1.ResourceMemory: resource.MustParse("384Gi"),
						}},
					}},
				},
			},
		},
	}
}
