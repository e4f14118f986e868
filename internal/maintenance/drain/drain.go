// Package drain evicts a Node's pods without waiting for them: each call does
// what can be done now and names what is left.
package drain

import (
	"context"
	"fmt"
	"io"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	kubectldrain "k8s.io/kubectl/pkg/drain"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=get

// unreachableGraceSeconds is how long past its grace period a pod on a Node
// that is not Ready is waited for. No kubelet is there to report it gone.
const unreachableGraceSeconds = 60

// Drainer evicts pods. It caches none: it watches only the Nodes that are
// being drained, so its cost does not grow with the cluster's pods.
type Drainer struct {
	client kubernetes.Interface
	wake   func(node string)

	mu      sync.Mutex
	watches map[string]watch.Interface
}

// New returns a Drainer that calls wake when a pod leaves a Node that it drains.
func New(client kubernetes.Interface, wake func(node string)) *Drainer {
	return &Drainer{client: client, wake: wake, watches: map[string]watch.Interface{}}
}

// Drain evicts the pods that spec selects, and returns a line for each that is
// still there. Like kubectl, it evicts none while one of them may not be evicted.
// The context must outlive the call, for the watch.
func (d *Drainer) Drain(ctx context.Context, node *corev1.Node, spec maintenancev1.Drain) ([]string, error) {
	helper := kubectldrain.Helper{
		Ctx:                 ctx,
		Client:              d.client,
		PodSelector:         spec.PodSelector,
		Force:               spec.Force,
		DeleteEmptyDirData:  spec.DeleteEmptyDir,
		IgnoreAllDaemonSets: true,
		AdditionalFilters:   []kubectldrain.PodFilter{skipHooksFor(node.Name)},
		Out:                 io.Discard,
		ErrOut:              io.Discard,
	}
	if !kube.NodeReady(node) {
		helper.SkipWaitForDeleteTimeoutSeconds = unreachableGraceSeconds
	}
	list, refusals := helper.GetPodsForDeletion(node.Name)
	var left []string
	for _, refusal := range refusals {
		left = append(left, refusal.Error())
	}
	if list == nil || len(left) > 0 || len(list.Pods()) == 0 {
		return left, nil
	}

	if err := d.watch(ctx, node.Name); err != nil {
		return nil, err
	}
	for _, pod := range list.Pods() {
		if why := d.evict(ctx, &pod); why != "" {
			left = append(left, fmt.Sprintf("pod %s/%s %s", pod.Namespace, pod.Name, why))
		}
	}
	return left, nil
}

// hookHost returns the host whose custom action or reboot script a pod runs, or "".
func hookHost(pod *corev1.Pod) string {
	if pod.Labels[maintenancev1.ManagedLabel] != "true" {
		return ""
	}
	return pod.Annotations[maintenancev1.HostAnnotation]
}

// skipHooksFor leaves out the host's own hooks, and those that have ended.
func skipHooksFor(host string) kubectldrain.PodFilter {
	return func(pod corev1.Pod) kubectldrain.PodDeleteStatus {
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if owner := hookHost(&pod); owner == host || (owner != "" && ended) {
			return kubectldrain.MakePodDeleteStatusSkip()
		}
		return kubectldrain.MakePodDeleteStatusOkay()
	}
}

// evict asks for a pod to go, and says why it is still there.
func (d *Drainer) evict(ctx context.Context, pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "is terminating"
	}
	if host := hookHost(pod); host != "" {
		// Its Job would run it again, and a reboot script would reboot twice.
		return "is at work on host " + host
	}
	// The typed client would sit out the server's Retry-After, up to ten times.
	err := d.client.CoreV1().RESTClient().Post().MaxRetries(0).
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
		}).Do(ctx).Error()
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		return "cannot be evicted: " + cause.Message
	}
	switch {
	case err == nil:
		return "is terminating"
	case apierrors.IsNotFound(err):
		return ""
	}
	return "cannot be evicted: " + err.Error()
}

func (d *Drainer) watch(ctx context.Context, node string) error {
	d.mu.Lock()
	_, watching := d.watches[node]
	d.mu.Unlock()
	if watching {
		return nil
	}
	w, err := d.client.CoreV1().Pods(metav1.NamespaceAll).Watch(ctx, metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector("spec.nodeName", node).String(),
		ResourceVersion: "0",
	})
	if err != nil {
		return fmt.Errorf("watching the pods of Node %s: %w", node, err)
	}
	d.mu.Lock()
	d.watches[node] = w
	d.mu.Unlock()

	go func() {
		for event := range w.ResultChan() {
			if event.Type == watch.Deleted {
				d.wake(node)
			}
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.watches[node] == w {
			delete(d.watches, node)
		}
	}()
	return nil
}

// Done stops watching a Node.
func (d *Drainer) Done(node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.watches[node]; w != nil {
		w.Stop()
		delete(d.watches, node)
	}
}
