package ports

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
)

// This file has what the agents of chains and of VPCs share.

// Representor returns the device that stands for a PF, or else for a VF.
func Representor(all switchdev.Ports, pf *svcv1.PF, vf *svcv1.VF) (string, error) {
	var selector *svcv1.NICSelectorSpec
	nic, function := "", switchdev.Function{Controller: 1}
	switch {
	case pf != nil:
		selector, function.PF = pf.NICSelector, int(pf.PFID)
	case vf != nil:
		selector, function.PF, function.Kind, function.Index = vf.NICSelector, int(vf.PFID), switchdev.VF, int(vf.VFID)
	default:
		return "", errors.New("it names no function")
	}
	if selector != nil {
		function.Controller = int(ptr.Deref(selector.ControllerNumber, 1))
		if selector.Type == svcv1.NICSelectorTypePCI {
			nic = selector.PCI.Address
		}
	}
	return all.Representor(nic, function)
}

// TrimPod is a cache's transform. It keeps what Interface.Pod reads.
func TrimPod(object any) (any, error) {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return object, nil
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			Labels: pod.Labels, DeletionTimestamp: pod.DeletionTimestamp,
			Annotations: map[string]string{svcv1.NetworksAnnotation: pod.Annotations[svcv1.NetworksAnnotation]},
		},
		Status: corev1.PodStatus{Phase: pod.Status.Phase},
	}, nil
}
