package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file says what is wrong on one DPU. Its functions only read.

// health has, for each operational condition, the lines that keep it from being True.
type health map[string][]string

// aspects are the conditions that OperationalReady sums up, with the reason for which each is False.
var aspects = []struct{ condition, reason string }{
	{provisioningv1.DPUOperationalCondNodeProblemsReady, "NodeProblems"},
	{provisioningv1.DPUOperationalCondDPUServiceCriticalPodsReady, "PodsNotReady"},
	{provisioningv1.DPUOperationalCondDPUServiceNonCriticalPodsReady, "PodsNotReady"},
	{provisioningv1.DPUOperationalCondDPUServiceInterfacesReady, "InterfacesNotReady"},
	{provisioningv1.DPUOperationalCondDPUServiceChainsReady, "ChainsNotReady"},
}

func (v *view) health(dpu *provisioningv1.DPU, services []svcv1.DPUService) health {
	h := health{provisioningv1.DPUOperationalCondNodeProblemsReady: nodeProblems(v.node)}
	add := func(condition, line string) {
		if line != "" {
			h[condition] = append(h[condition], line)
		}
	}
	node := v.node
	if node == nil {
		// What the Node ran is still missed while the Node is.
		node = &corev1.Node{}
		node.Name, node.Labels = dpu.Name, dpu.Spec.Cluster.NodeLabels
	}
	for i := range services {
		service := &services[i]
		if !belongsOn(service, v.cluster, node) {
			continue
		}
		if _, critical := service.Labels[svcv1.CriticalLabel]; critical {
			add(provisioningv1.DPUOperationalCondDPUServiceCriticalPodsReady, podTrouble(service, v.pods.Items, v.node, true))
		} else {
			// A chart that no deployment placed need not have a pod on every node.
			_, placed := service.Labels[svcv1.OwnedByDPUDeploymentLabel]
			add(provisioningv1.DPUOperationalCondDPUServiceNonCriticalPodsReady, podTrouble(service, v.pods.Items, v.node, placed))
		}
	}
	for _, i := range v.interfaceStates() {
		add(provisioningv1.DPUOperationalCondDPUServiceInterfacesReady, i.trouble)
	}
	for _, c := range v.chainStates() {
		add(provisioningv1.DPUOperationalCondDPUServiceChainsReady, c.trouble)
	}
	return h
}

// nodeProblems reads every condition but Ready as the kubelet and the node problem detector write theirs: True is bad.
func nodeProblems(node *corev1.Node) []string {
	if node == nil {
		return []string{"the DPU's Node is not in its cluster"}
	}
	var lines []string
	if !kube.NodeReady(node) {
		lines = append(lines, "the DPU's Node is not Ready")
	}
	for _, c := range node.Status.Conditions {
		if c.Type != corev1.NodeReady && c.Status == corev1.ConditionTrue {
			lines = append(lines, fmt.Sprintf("the DPU's Node reports %s (%s)", c.Type, c.Reason))
		}
	}
	return lines
}

func belongsOn(service *svcv1.DPUService, cluster *provisioningv1.DPUCluster, node *corev1.Node) bool {
	spec := &service.Spec
	if service.DeletionTimestamp != nil || spec.DeployInCluster || !kube.Matches(spec.DPUClusterSelector, cluster) {
		return false
	}
	if spec.ServiceDaemonSet == nil || spec.ServiceDaemonSet.NodeSelector == nil {
		return true
	}
	matches, _ := nodeaffinity.NewLazyErrorNodeSelector(spec.ServiceDaemonSet.NodeSelector).Match(node)
	return matches
}

// podLabels are those that tell a service's pods from others, and from those of its other revisions.
func podLabels(service *svcv1.DPUService) map[string]string {
	labels := map[string]string{svcv1.ServiceLabel: cmp.Or(service.Spec.ServiceID, service.Status.ServiceID)}
	if daemonSet := service.Spec.ServiceDaemonSet; daemonSet != nil {
		for key, value := range daemonSet.Labels {
			if strings.HasPrefix(key, svcv1.Prefix+"dpuservice-") && value == service.Name {
				labels[key] = value
			}
		}
	}
	return labels
}

// podTrouble says why a service is not running among a Node's pods, or returns "".
func podTrouble(service *svcv1.DPUService, pods []corev1.Pod, node *corev1.Node, needsPod bool) string {
	wanted := podLabels(service)
	var lines []string
	for i := range pods {
		pod := &pods[i]
		ended := pod.DeletionTimestamp != nil || kube.PodEnded(pod)
		if ended || pod.Namespace != service.Namespace || !hasAll(pod.Labels, wanted) {
			continue
		}
		needsPod = false
		if state := podState(pod, node); state != "" {
			lines = append(lines, fmt.Sprintf("pod %s of DPUService %s %s", pod.Name, service.Name, state))
		}
	}
	if needsPod {
		return "DPUService " + service.Name + " has no pod there"
	}
	return kube.Some(lines)
}

func hasAll(labels, wanted map[string]string) bool {
	for key, value := range wanted {
		if labels[key] != value {
			return false
		}
	}
	return true
}

// podState returns "" for a pod that is ready. Its other answers stay the same while a kubelet retries.
func podState(pod *corev1.Pod, node *corev1.Node) string {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	if i >= 0 {
		// A pod outlives a Node that is erased and joins again, and says Ready until the new kubelet gets to it.
		if node == nil || (pod.CreationTimestamp.Before(&node.CreationTimestamp) && pod.Status.Conditions[i].LastTransitionTime.Before(&node.CreationTimestamp)) {
			return "is left from an earlier installation"
		}
		return ""
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := container.State.Waiting; {
		case waiting != nil && strings.Contains(waiting.Reason, "Image"):
			return "cannot pull image " + container.Image
		case container.RestartCount > 0 && !container.Ready:
			return "keeps restarting container " + container.Name
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		return "is not ready"
	}
	return "has not started"
}

// state is how one of a node's chains or interfaces stands. It goes by the name of its set, if it has one.
type state struct{ namespace, name, trouble string }

func stateOf(kind, namespace, name, cause string) state {
	if cause != "" {
		cause = kind + " " + name + ": " + cause
	}
	return state{namespace, name, cause}
}

func (v *view) chainStates() []state {
	var states []state
	for i := range v.chains.Items {
		if c := &v.chains.Items[i]; c.DeletionTimestamp == nil {
			name := cmp.Or(c.Labels[svcv1.ServiceChainSetNameLabel], c.Name)
			states = append(states, stateOf("chain", c.Namespace, name, kube.Unmet(c.Status.Conditions, c.Generation, svcv1.ConditionReady)))
		}
	}
	return states
}

func (v *view) interfaceStates() []state {
	var states []state
	for i := range v.interfaces.Items {
		if s := &v.interfaces.Items[i]; s.DeletionTimestamp == nil {
			name := cmp.Or(s.Labels[svcv1.ServiceInterfaceSetNameLabel], s.Name)
			states = append(states, stateOf("interface", s.Namespace, name, kube.Unmet(s.Status.Conditions, s.Generation, svcv1.ConditionReady)))
		}
	}
	for i := range v.entries.Items {
		list := &v.entries.Items[i]
		for _, entry := range list.Spec.Interfaces {
			var status svcv1.InterfaceEntryStatus
			if j := slices.IndexFunc(list.Status.InterfaceStatuses, func(s svcv1.InterfaceEntryStatus) bool { return s.Name == entry.Name }); j >= 0 {
				status = list.Status.InterfaceStatuses[j]
			}
			if namespace, name, _ := svcv1.SplitEntryName(entry.Name); !entry.Terminating {
				states = append(states, stateOf("interface", namespace, name, kube.Unmet(status.Conditions, list.Generation, svcv1.ConditionReady)))
			}
		}
	}
	return states
}

// troubleOf says why the named set has no ready object among the states, or returns "".
func troubleOf(states []state, kind, namespace, name string) string {
	if i := slices.IndexFunc(states, func(s state) bool { return s.namespace == namespace && s.name == name }); i >= 0 {
		return states[i].trouble
	}
	return kind + " " + name + " is not there yet"
}

// serviceTrouble says why a service's pod or one of its interfaces is not ready on the DPU, or returns "".
func (v *view) serviceTrouble(service *svcv1.DPUService) string {
	if !belongsOn(service, v.cluster, v.node) {
		return "DPUService " + service.Name + " does not select it yet"
	}
	trouble, interfaces := podTrouble(service, v.pods.Items, v.node, true), v.interfaceStates()
	for _, name := range service.Spec.Interfaces {
		trouble = cmp.Or(trouble, troubleOf(interfaces, "interface", service.Namespace, name))
	}
	return trouble
}
