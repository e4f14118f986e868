package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
)

const (
	// RackLabel names a host's rack on its Node.
	RackLabel = "topology.pitcrew.dev/rack"
	// InfraNode is a Node that is no host, and always up, so that Jobs have somewhere to run.
	InfraNode = "infra"
	// HostKernel is the kernel of every host, which runs Ubuntu 22.04.
	HostKernel = "5.15.0-78-generic"
)

func newNode(name string, state hostState) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("512Gi"), corev1.ResourcePods: resource.MustParse("250"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		}},
		Status: corev1.NodeStatus{
			// Allocatable defaults to this.
			Capacity:   capacity,
			Conditions: []corev1.NodeCondition{readyCondition(state.reachable)},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}},
			NodeInfo: corev1.NodeSystemInfo{
				BootID: state.bootID, OperatingSystem: "linux", Architecture: "amd64", KubeletVersion: arm.KubeletVersion,
				OSImage: "Ubuntu 22.04.5 LTS", KernelVersion: HostKernel, ContainerRuntimeVersion: "containerd://2.1.4",
			},
		},
	}
}

func infraNode() *corev1.Node {
	return newNode(InfraNode, hostState{reachable: true, bootID: string(uuid.NewUUID())})
}

func readyCondition(reachable bool) corev1.NodeCondition {
	now := metav1.Now()
	condition := corev1.NodeCondition{
		Type: corev1.NodeReady, LastHeartbeatTime: now, LastTransitionTime: now,
		Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "the kubelet is running",
	}
	if !reachable {
		condition.Status, condition.Reason, condition.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "the kubelet has gone quiet"
	}
	return condition
}

// Reregister deletes the host's Node, if it has one, and registers a new one of the same name.
func (h *Host) Reregister(ctx context.Context) error {
	if err := h.lab.core.CoreV1().Nodes().Delete(ctx, h.Name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
		return err
	}
	return h.register(ctx)
}

func (h *Host) register(ctx context.Context) error {
	h.reporting.Lock()
	defer h.reporting.Unlock()
	state := h.currentState()
	node := newNode(h.Name, state)
	maps.Copy(node.Labels, map[string]string{
		RackLabel:                            h.Rack,
		provisioningv1.DPUEnabledLabel:       "true",
		nicv1.NICLabel:                       "true",
		nicv1.OSLabel:                        "ubuntu",
		nicv1.OSVersionLabel:                 "22.04",
		nicv1.KernelLabel:                    HostKernel,
		"feature.node.kubernetes.io/amd-gpu": "true",
	})
	node.Status.Capacity["amd.com/gpu"] = resource.MustParse("1")
	node.Status.Capacity["nvidia.com/hostdev"] = resource.MustParse("1")
	if _, err := h.lab.core.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("registering Node %s: %w", h.Name, err)
	}
	h.reported = state
	return nil
}

// report brings the host's Node up to date.
func (h *Host) report(ctx context.Context) {
	persist(ctx, h.lab.log.WithValues("node", h.Name), func() error {
		h.reporting.Lock()
		defer h.reporting.Unlock()
		state := h.currentState()
		if state == h.reported {
			return nil
		}
		err := patchNode(ctx, h.lab.core, h.Name, state)
		if err == nil {
			h.reported = state
		}
		return err
	})
}

// patchNode sets a Node's Ready condition, and its boot ID if state has one. A deleted Node stays deleted.
func patchNode(ctx context.Context, c kubernetes.Interface, name string, state hostState) error {
	var patch struct {
		Status struct {
			Conditions []corev1.NodeCondition `json:"conditions"`
			NodeInfo   struct {
				BootID string `json:"bootID"`
			} `json:"nodeInfo,omitzero"`
		} `json:"status"`
	}
	patch.Status.Conditions = []corev1.NodeCondition{readyCondition(state.reachable)}
	patch.Status.NodeInfo.BootID = state.bootID
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = c.CoreV1().Nodes().Patch(ctx, name, types.StrategicMergePatchType, data, metav1.PatchOptions{}, "status")
	return client.IgnoreNotFound(err)
}
