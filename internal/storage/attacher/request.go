package attacher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	kubestoragev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// nodeIDAnnotation keeps the ID that a volume was published to, since the node may be gone by the end.
const nodeIDAnnotation = "csi.alpha.kubernetes.io/node-id"

func (a *attacher) request(ctx context.Context, attachment *storagev1.SVVolumeAttachment) (*csi.ControllerPublishVolumeRequest, error) {
	name := ptr.Deref(attachment.Spec.Source.PersistentVolumeName, "")
	if name == "" {
		return nil, errors.New("spec.source.persistentVolumeName is missing")
	}
	var volume corev1.PersistentVolume
	if err := a.direct.Get(ctx, client.ObjectKey{Name: name}, &volume); err != nil {
		return nil, err
	}
	source := volume.Spec.CSI
	if source == nil || source.Driver != a.name {
		return nil, fmt.Errorf("PersistentVolume %s is not one of %s", name, a.name)
	}
	request := &csi.ControllerPublishVolumeRequest{
		VolumeId: source.VolumeHandle, NodeId: attachment.Annotations[nodeIDAnnotation],
		VolumeCapability: capability(volume.Spec), VolumeContext: source.VolumeAttributes,
	}
	if request.NodeId == "" {
		node, err := kube.Find[kubestoragev1.CSINode](ctx, a.direct, "", attachment.Spec.NodeName)
		if err != nil {
			return nil, err
		}
		// A DPU often runs no node plugin of the vendor's, and is then known by its name.
		for _, driver := range ptr.Deref(node, kubestoragev1.CSINode{}).Spec.Drivers {
			if driver.Name == a.name {
				request.NodeId = driver.NodeID
			}
		}
		request.NodeId = cmp.Or(request.NodeId, attachment.Spec.NodeName)
	}
	if ref := source.ControllerPublishSecretRef; ref != nil {
		var secret corev1.Secret
		if err := a.direct.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &secret); err != nil {
			return nil, err
		}
		request.Secrets = map[string]string{}
		for key, value := range secret.Data {
			request.Secrets[key] = string(value)
		}
	}
	return request, nil
}

func capability(volume corev1.PersistentVolumeSpec) *csi.VolumeCapability {
	mode := csi.VolumeCapability_AccessMode_MULTI_NODE_READER_ONLY
	if slices.Contains(volume.AccessModes, corev1.ReadWriteMany) {
		mode = csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER
	} else if slices.Contains(volume.AccessModes, corev1.ReadWriteOnce) {
		mode = csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER
	}
	c := &csi.VolumeCapability{AccessMode: &csi.VolumeCapability_AccessMode{Mode: mode}}
	if ptr.Deref(volume.VolumeMode, "") == corev1.PersistentVolumeBlock {
		c.AccessType = &csi.VolumeCapability_Block{Block: &csi.VolumeCapability_BlockVolume{}}
	} else {
		c.AccessType = &csi.VolumeCapability_Mount{Mount: &csi.VolumeCapability_MountVolume{FsType: volume.CSI.FSType, MountFlags: volume.MountOptions}}
	}
	return c
}
