// Package drain evicts a Node's pods without waiting for them: each call does
// what can be done now and names what is left.
//
// It picks pods by kubectl's rules, but not with kubectl's library, which lists
// the Node's pods and reads each one's DaemonSet on every call.
package drain

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/replica"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create

const (
	// unreachableGrace is how long past its grace period a pod on a Node that is
	// not Ready is waited for. No kubelet is there to report it gone.
	unreachableGrace = time.Minute
	// evictionInterval is the least time between two requests for one pod.
	evictionInterval = 4 * time.Second

	terminating = "is terminating"
)

// Drainer evicts pods. It watches only the Nodes that are being drained, so its
// cost does not grow with the cluster's pods. Calls for one Node must not
// overlap, and their context must outlive them, for the watch.
type Drainer struct {
	client kubernetes.Interface
	wake   func(node string)

	mu    sync.Mutex
	views map[string]*view
}

// New returns a Drainer that calls wake when a pod leaves a Node that it watches, or ends there.
func New(client kubernetes.Interface, wake func(node string)) *Drainer {
	return &Drainer{client: client, wake: wake, views: map[string]*view{}}
}

// Drain evicts the pods that spec selects, and returns a line for each that is
// still there. Like kubectl, it evicts none while one of them may not be evicted.
// began is the start of the stop.
func (d *Drainer) Drain(ctx context.Context, node *corev1.Node, spec maintenancev1.Drain, began time.Time) ([]string, error) {
	v, pods, err := d.selected(ctx, node, spec.PodSelector)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return spared(pod, node.Name, spec) || cameBack(pod, began)
	})
	if refusals := describe(pods, func(pod *corev1.Pod) string { return refusal(pod, spec) }); len(refusals) > 0 {
		return refusals, nil
	}
	return describe(pods, func(pod *corev1.Pod) string { return d.evict(ctx, v, pod, spec) }), nil
}

// Unfinished returns a line for each pod that the selector takes and that has not ended.
func (d *Drainer) Unfinished(ctx context.Context, node *corev1.Node, selector string) ([]string, error) {
	_, pods, err := d.selected(ctx, node, selector)
	return describe(slices.DeleteFunc(pods, kube.PodEnded), func(*corev1.Pod) string { return "has not finished" }), err
}

// Users returns a line for each pod that uses a device and has not ended.
func (d *Drainer) Users(ctx context.Context, node *corev1.Node, users *maintenancev1.DeviceUsers) ([]string, error) {
	_, pods, err := d.selected(ctx, node, "")
	return describe(slices.DeleteFunc(pods, kube.PodEnded), users.Use), err
}

// selected returns the Node's pods that the selector takes, less those that are as good as gone.
func (d *Drainer) selected(ctx context.Context, node *corev1.Node, selector string) (*view, []*corev1.Pod, error) {
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, nil, fmt.Errorf("pod selector %q: %w", selector, err)
	}
	v, err := d.view(ctx, node.Name)
	if err != nil {
		return nil, nil, err
	}
	return v, slices.DeleteFunc(v.list(), func(pod *corev1.Pod) bool {
		abandoned := !kube.NodeReady(node) && pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > unreachableGrace
		return abandoned || !parsed.Matches(labels.Set(pod.Labels))
	}), nil
}

// describe returns a line for each pod of which there is something to say.
func describe(pods []*corev1.Pod, say func(*corev1.Pod) string) []string {
	var lines []string
	for _, pod := range pods {
		if text := say(pod); text != "" {
			lines = append(lines, fmt.Sprintf("pod %s/%s %s", pod.Namespace, pod.Name, text))
		}
	}
	slices.Sort(lines)
	return lines
}

// stays reports whether no drain touches a pod: one that belongs to the Node, the host's own hook, or a hook that has ended.
func stays(pod *corev1.Pod, host string) bool {
	owner := hookHost(pod)
	return kube.BelongsToNode(pod) || owner == host || (owner != "" && kube.PodEnded(pod))
}

// cameBack reports whether a pod was made during the stop and ignores the cordon. Evicting it would only bring the next.
func cameBack(pod *corev1.Pod, began time.Time) bool {
	return !pod.CreationTimestamp.Time.Before(began) && slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		return t.ToleratesTaint(logr.Discard(), &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}, false)
	})
}

// refusal says why a drain may not evict a pod, if it may not.
func refusal(pod *corev1.Pod, spec maintenancev1.Drain) string {
	switch {
	case kube.PodEnded(pod):
	case !spec.DeleteEmptyDir && !replica.Is(pod) && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }):
		return "would lose an emptyDir volume, and the drain lacks deleteEmptyDir"
	case !spec.Force && metav1.GetControllerOf(pod) == nil:
		return "has no controller to bring it back, and the drain lacks force"
	}
	return ""
}

// hookHost returns the host whose custom action or reboot script a pod runs, or "".
func hookHost(pod *corev1.Pod) string {
	if pod.Labels[maintenancev1.ManagedLabel] != "true" {
		return ""
	}
	return pod.Annotations[maintenancev1.HostAnnotation]
}

// eviction is the last request for a pod, and its outcome.
type eviction struct {
	at      time.Time
	outcome string
}

// evict asks for a pod to go, and says why it is still there.
func (d *Drainer) evict(ctx context.Context, v *view, pod *corev1.Pod, spec maintenancev1.Drain) string {
	if pod.DeletionTimestamp != nil {
		return terminating
	}
	if host := hookHost(pod); host != "" {
		// Its Job would run it again, and a reboot script would reboot twice.
		return "is at work on host " + host
	}
	if time.Since(v.evictions[pod.UID].at) >= evictionInterval {
		v.evictions[pod.UID] = eviction{time.Now(), d.remove(ctx, pod, spec)}
	}
	return v.evictions[pod.UID].outcome
}

func (d *Drainer) remove(ctx context.Context, pod *corev1.Pod, spec maintenancev1.Drain) string {
	options := metav1.DeleteOptions{GracePeriodSeconds: spec.GracePeriodSeconds, Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	var err error
	if spec.Delete {
		err = d.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
	} else {
		// The typed client would sit out the server's Retry-After, up to ten times.
		err = d.client.CoreV1().RESTClient().Post().MaxRetries(0).
			Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: &options}).
			Do(ctx).Error()
	}
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		return "cannot be evicted: " + cause.Message
	}
	switch {
	case err == nil:
		return terminating
	case apierrors.IsNotFound(err):
		return ""
	}
	return "cannot be evicted: " + err.Error()
}
