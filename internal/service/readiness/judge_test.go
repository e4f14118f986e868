package readiness

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// healthy returns a DPU on which one revision of a critical service runs, with its interface and chain.
func healthy() (*view, *svcv1.DPUService) {
	joined := metav1.NewTime(time.Unix(1000, 0))
	placement := svcv1.DPUServiceVersionLabel("a")
	ready := []metav1.Condition{{Type: svcv1.ConditionReady, Status: metav1.ConditionTrue}}

	service := &svcv1.DPUService{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a-1", Labels: map[string]string{svcv1.CriticalLabel: ""}}}
	service.Spec.ServiceID, service.Spec.Interfaces = "id", []string{"in"}
	service.Spec.ServiceDaemonSet = &svcv1.ServiceDaemonSetValues{Labels: map[string]string{placement: "a-1"}, NodeSelector: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: placement, Operator: corev1.NodeSelectorOpIn, Values: []string{"a-1"}}}}},
	}}
	v := &view{cluster: &provisioningv1.DPUCluster{}, node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "dpu", CreationTimestamp: joined, Labels: map[string]string{placement: "a-1"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}}
	v.pods.Items = []corev1.Pod{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "p", CreationTimestamp: joined, Labels: map[string]string{svcv1.ServiceLabel: "id", placement: "a-1"}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}}
	v.chains.Items = []svcv1.ServiceChain{{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c"}, Status: svcv1.ServiceChainStatus{Conditions: ready}}}
	v.entries.Items = []svcv1.NodeServiceInterfaces{{
		Spec:   svcv1.NodeServiceInterfacesSpec{Interfaces: []svcv1.InterfaceEntry{{Name: "ns_in"}}},
		Status: svcv1.NodeServiceInterfacesStatus{InterfaceStatuses: []svcv1.InterfaceEntryStatus{{Name: "ns_in", Conditions: ready}}},
	}}
	return v, service
}

func TestWhatIsWrongOnADPUIsNamed(t *testing.T) {
	earlier := metav1.NewTime(time.Unix(999, 0))
	for name, tc := range map[string]struct {
		edit func(*view, *svcv1.DPUService, *corev1.Pod)
		want string
		runs bool
	}{
		"nothing": {func(*view, *svcv1.DPUService, *corev1.Pod) {}, "", true},
		"only another revision's pod": {func(_ *view, _ *svcv1.DPUService, p *corev1.Pod) { p.Labels[svcv1.DPUServiceVersionLabel("a")] = "a-0" },
			"DPUServiceCriticalPodsReady: DPUService a-1 has no pod there", false},
		"only a pod that is leaving": {func(_ *view, _ *svcv1.DPUService, p *corev1.Pod) { p.DeletionTimestamp = &earlier },
			"DPUServiceCriticalPodsReady: DPUService a-1 has no pod there", false},
		"a pod from before the flash": {func(_ *view, _ *svcv1.DPUService, p *corev1.Pod) {
			p.CreationTimestamp, p.Status.Conditions[0].LastTransitionTime = earlier, earlier
		}, "DPUServiceCriticalPodsReady: pod p of DPUService a-1 is left from an earlier installation", false},
		"a pod that started again after the flash": {func(v *view, _ *svcv1.DPUService, p *corev1.Pod) {
			p.CreationTimestamp, p.Status.Conditions[0].LastTransitionTime = earlier, v.node.CreationTimestamp
		}, "", true},
		"a crash in a lesser service": {func(_ *view, s *svcv1.DPUService, p *corev1.Pod) {
			s.Labels, p.Status.Conditions, p.Status.ContainerStatuses = nil, nil, []corev1.ContainerStatus{{Name: "x", RestartCount: 2}}
		}, "DPUServiceNonCriticalPodsReady: pod p of DPUService a-1 keeps restarting container x", false},
		"a lesser service without pods": {func(v *view, s *svcv1.DPUService, _ *corev1.Pod) { s.Labels, v.pods.Items = nil, nil }, "", false},
		"a service for other nodes":     {func(v *view, _ *svcv1.DPUService, _ *corev1.Pod) { v.node.Labels, v.pods.Items = nil, nil }, "", false},
		"a service for other clusters": {func(v *view, s *svcv1.DPUService, _ *corev1.Pod) {
			s.Spec.DPUClusterSelector, v.pods.Items = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}, nil
		}, "", false},
		"an edited interface": {func(v *view, _ *svcv1.DPUService, _ *corev1.Pod) { v.entries.Items[0].Generation++ },
			"DPUServiceInterfacesReady: interface in: not reconciled yet", false},
		"a broken chain": {func(v *view, _ *svcv1.DPUService, _ *corev1.Pod) {
			v.chains.Items[0].Status.Conditions = []metav1.Condition{{Type: svcv1.ConditionReady, Status: metav1.ConditionFalse, Message: "no port"}}
		}, "DPUServiceChainsReady: chain c: no port", true},
		"a node problem": {func(v *view, _ *svcv1.DPUService, _ *corev1.Pod) {
			v.node.Status.Conditions = append(v.node.Status.Conditions, corev1.NodeCondition{Type: "KernelDeadlock", Status: corev1.ConditionTrue, Reason: "Hung"})
		}, "NodeProblemsReady: the DPU's Node reports KernelDeadlock (Hung)", true},
	} {
		t.Run(name, func(t *testing.T) {
			v, service := healthy()
			tc.edit(v, service, &v.pods.Items[0])
			var got []string
			for condition, lines := range v.health(&provisioningv1.DPU{}, []svcv1.DPUService{*service}) {
				for _, line := range lines {
					got = append(got, condition+": "+line)
				}
			}
			assert.Equal(t, tc.want, strings.Join(got, "\n"))
			assert.Equal(t, tc.runs, v.serviceTrouble(service) == "", "whether a host may be released")
		})
	}
}
