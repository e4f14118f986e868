package arm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KubeletVersion is the version of the kubelet in every simulated image.
const KubeletVersion = "v1.34.3"

func kubelet(_ context.Context, p process) error {
	if !slices.Equal(p.args, []string{"--version"}) {
		return errUsage
	}
	_, err := fmt.Fprintln(p.stdout, "Kubernetes", KubeletVersion)
	return err
}

// register creates the Node, or takes over the one that an earlier OS left.
func (s *system) register(ctx context.Context, c cluster, name string) error {
	node, err := s.node(name)
	if err != nil {
		return err
	}
	if code, err := c.call(ctx, http.MethodPost, "/nodes", node, nil); code != http.StatusConflict {
		return err
	}
	var old corev1.Node
	if _, err := c.call(ctx, http.MethodGet, "/nodes/"+name, nil, &old); err != nil {
		return err
	}
	// kubeadm takes no name that a Ready Node has. This card's own Node is let
	// through, since nothing in the lab notices that its kubelet has gone quiet.
	if old.Status.NodeInfo.SystemUUID != node.Status.NodeInfo.SystemUUID && slices.ContainsFunc(old.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		return errors.New(`a Node with this name and status "Ready" already exists in the cluster`)
	}
	old.Status = node.Status
	_, err = c.call(ctx, http.MethodPut, "/nodes/"+name+"/status", &old, nil)
	return err
}

func (s *system) node(name string) (*corev1.Node, error) {
	bootID, err := s.read("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return nil, err
	}
	now := metav1.Now()
	resources := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("32Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	return &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "arm64",
		}},
		Status: corev1.NodeStatus{
			Capacity: resources, Allocatable: resources,
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now,
			}},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: s.machine.address().String()},
				{Type: corev1.NodeHostName, Address: name},
			},
			NodeInfo: corev1.NodeSystemInfo{
				SystemUUID: s.machine.config.Serial, BootID: strings.TrimSpace(string(bootID.data)),
				OSImage: s.disk.version, OperatingSystem: "linux", Architecture: "arm64", KubeletVersion: KubeletVersion,
			},
		},
	}, nil
}
