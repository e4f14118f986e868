package hostagent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// The agents are bare pods. A DaemonSet would give them all one account, and
// would end one in the middle of a flash for an upgrade or a label that vanished.

const (
	// specAnnotation hashes the spec that a pod was made from.
	specAnnotation = "pitcrew.dev/spec"
	// maxNodeName is what a DPUNode's name may have.
	maxNodeName = 48
	// recreateDelay spaces out the pods that a kubelet turns away.
	recreateDelay = 10 * time.Second
)

func (h *host) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: h.Namespace, Name: name,
		Labels: map[string]string{workload.StackLabel: Stack, provisioningv1.ComponentLabel: Stack, provisioningv1.DPUNodeNameLabel: h.name},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: operatorv1.GroupVersion.String(), Kind: "DPFOperatorConfig", Name: h.config.Name, UID: h.config.UID, Controller: new(true),
		}},
	}
}

// Rules are the rights of a host's agent. RBAC cannot narrow a creation to one name, or
// a write to one field: the admission policy pitcrew-host-agent does that.
func Rules(node string) []rbacv1.PolicyRule {
	group := provisioningv1.GroupVersion.Group
	only := func(name string, rule rbacv1.PolicyRule) rbacv1.PolicyRule {
		rule.ResourceNames = []string{name}
		return rule
	}
	return []rbacv1.PolicyRule{
		only(node, workload.Rule(group, "dpunodes", "list watch patch")),
		only(node, workload.Rule(group, "dpunodes/status", "patch")),
		only(provisioningv1.HostAgentName(node), workload.Rule("", "secrets", "list watch")),
		workload.Rule(group, "dpunodes dpudevices", "create"),
	}
}

// deploy gives the agent its account and its orders, and then keeps its pod.
func (h *host) deploy(ctx context.Context) error {
	switch {
	case h.settings.Host == nil:
		return nil
	case len(h.name) > maxNodeName:
		h.Events.Eventf(h.node, nil, corev1.EventTypeWarning, "NameTooLong", "DeployHostAgent",
			"The Node gets no host agent: a DPUNode must have its name, and may have at most %d characters", maxNodeName)
		return nil
	case h.Images.Own == "" && h.pod == nil:
		h.podProblem = "the manager does not know its own image (--image), which host agents run"
		return nil
	}
	orders, err := h.orders(ctx)
	if err != nil {
		return err
	}
	text, err := json.Marshal(orders)
	if err != nil {
		return err
	}
	name := provisioningv1.HostAgentName(h.name)
	for _, object := range []client.Object{
		&corev1.ServiceAccount{ObjectMeta: h.meta(name)},
		&rbacv1.Role{ObjectMeta: h.meta(name), Rules: Rules(h.name)},
		&rbacv1.RoleBinding{
			ObjectMeta: h.meta(name),
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: h.Namespace, Name: name}},
		},
		&corev1.Secret{ObjectMeta: h.meta(name), Data: map[string][]byte{config.OrdersKey: text}},
	} {
		if _, err = h.applier.Apply(ctx, object); err != nil {
			break
		}
	}
	if err == nil {
		err = h.keepPod(ctx)
	}
	if err != nil && kube.Refused(err) {
		h.podProblem = err.Error()
		h.Events.Eventf(h.node, nil, corev1.EventTypeWarning, "RequestRefused", "DeployHostAgent", "%s", kube.Truncate(h.podProblem))
	}
	return err
}

func (h *host) keepPod(ctx context.Context) error {
	switch pod := h.pod; {
	case pod == nil:
		return h.createPod(ctx)
	case pod.DeletionTimestamp != nil:
	case kube.PodEnded(pod):
		// A graceful shutdown of the Node ends its pods for good.
		if young := pod.CreationTimestamp.Add(recreateDelay).Sub(h.now); young > 0 {
			h.again = kube.Sooner(h.again, young)
			return nil
		}
		return kube.Delete(ctx, h.Direct, pod)
	case h.outdated() && (!podRuns(pod) || (!h.inStop() && !h.flashing())):
		return kube.Delete(ctx, h.Direct, pod)
	}
	return nil
}

func (h *host) createPod(ctx context.Context) error {
	pod := h.wantedPod()
	if err := h.Direct.Create(ctx, pod); !apierrors.IsAlreadyExists(err) {
		return err
	}
	// Either the cache is behind, or the operator that ran before has left its own agent.
	existing, err := kube.Find[corev1.Pod](ctx, h.Direct, pod.Namespace, pod.Name)
	if err == nil && (existing == nil || existing.Labels[workload.StackLabel] != Stack) {
		h.podProblem = fmt.Sprintf("pod %s is someone else's; delete it to have it replaced by the host agent", pod.Name)
		h.Events.Eventf(h.node, nil, corev1.EventTypeWarning, "NameTaken", "DeployHostAgent", "%s", h.podProblem)
		h.again = kube.Sooner(h.again, time.Minute)
	}
	return err
}

func (h *host) inStop() bool { return h.stop != nil && h.stop.Status.Stop != nil }

func (h *host) outdated() bool {
	return h.pod != nil && h.Images.Own != "" && h.pod.Annotations[specAnnotation] != h.wantedPod().Annotations[specAnnotation]
}

// podRuns goes by the container. The pod's Ready condition is taken away whenever the Node falls silent, as it may during a flash.
func podRuns(pod *corev1.Pod) bool {
	return pod != nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}

func (h *host) wantedPod() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: h.meta(provisioningv1.HostAgentPodName(h.name)), Spec: corev1.PodSpec{
		NodeName: h.name, ServiceAccountName: provisioningv1.HostAgentName(h.name),
		HostNetwork: true, HostPID: true, DNSPolicy: h.settings.Host.DNSPolicy,
		PriorityClassName: "system-node-critical", EnableServiceLinks: new(false),
		// An idle agent ends at once, and one that is writing an image finishes it.
		TerminationGracePeriodSeconds: new(int64(1800)),
		Tolerations:                   []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Volumes:                       []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}}},
		Containers: []corev1.Container{{
			Name: "agent", Image: h.Images.Mirrored(h.Images.Own),
			Args:            []string{"agent", "host", "--node-name", h.name, "--namespace", h.Namespace},
			SecurityContext: &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
			VolumeMounts:    []corev1.VolumeMount{{Name: "host", MountPath: config.HostRoot, MountPropagation: new(corev1.MountPropagationHostToContainer)}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
			}},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}}
	if pod.Spec.DNSPolicy == corev1.DNSNone {
		// The API server wants a name server for this policy. The host's own stub, if it has one, is the least that can be named.
		pod.Spec.DNSConfig = &corev1.PodDNSConfig{Nameservers: []string{"127.0.0.53"}}
	}
	for _, secret := range h.config.Spec.ImagePullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: secret})
	}
	// The coordinator's drain spares a pod that is marked as part of its own host's stop.
	pod.Labels[maintenancev1.ManagedLabel] = "true"
	pod.Annotations = map[string]string{maintenancev1.HostAnnotation: h.name, specAnnotation: kube.JSONHash(pod.Spec)}
	return pod
}

// withdraw removes the agent of a host that needs none.
func (h *host) withdraw(ctx context.Context) error {
	var errs []error
	if h.pod != nil {
		errs = append(errs, kube.Delete(ctx, h.Direct, h.pod))
	}
	key := client.ObjectKey{Namespace: h.Namespace, Name: provisioningv1.HostAgentName(h.name)}
	for _, object := range []client.Object{&corev1.Secret{}, &rbacv1.RoleBinding{}, &rbacv1.Role{}, &corev1.ServiceAccount{}} {
		err := h.applier.Get(ctx, key, object)
		if err == nil {
			err = kube.Delete(ctx, h.Direct, object)
		}
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}
