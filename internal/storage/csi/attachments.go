package csi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func hashedName(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("csi-%x", sum[:16])
}

func (c *controller) attachmentsOf(ctx context.Context, volume *storagev1.DPUVolume) ([]storagev1.DPUVolumeAttachment, error) {
	var list storagev1.DPUVolumeAttachmentList
	err := c.API.List(ctx, &list, client.InNamespace(c.Namespace), client.MatchingFields{"spec.dpuVolumeName": volume.Name})
	return list.Items, err
}

// wantedAttachment checks a request. A Node's ID is its name, which is also its DPUNode's.
func (c *controller) wantedAttachment(ctx context.Context, request *csi.ControllerPublishVolumeRequest) (*storagev1.DPUVolumeAttachment, *storagev1.DPUVolume, error) {
	if request.NodeId == "" || request.VolumeCapability == nil {
		return nil, nil, missing("each of node_id and volume_capability")
	}
	volume, err := c.mustFind(ctx, request.VolumeId)
	if err != nil {
		return nil, nil, err
	}
	var host *provisioningv1.DPUNode
	if len(validation.IsDNS1123Subdomain(request.NodeId)) == 0 {
		if host, err = kube.Find[provisioningv1.DPUNode](ctx, c.API, c.Namespace, request.NodeId); err != nil {
			return nil, nil, err
		}
	}
	if host == nil {
		return nil, nil, status.Errorf(codes.NotFound, "there is no DPUNode %s", request.NodeId)
	}
	if err := c.allows(volume, request.VolumeCapability); err != nil {
		return nil, nil, invalid(err)
	}
	function, err := c.Mode.function(kube.Merged(volume.Spec.Parameters, request.VolumeContext))
	if c.Mode == VirtioFS {
		function, err = storagev1.FunctionTypeConfig{FunctionType: storagev1.FunctionTypePF, HotplugFunction: true}, nil
	}
	return &storagev1.DPUVolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: hashedName(volume.Name + "/" + host.Name)},
		Spec:       storagev1.DPUVolumeAttachmentSpec{DPUNodeName: host.Name, DPUVolumeName: volume.Name, FunctionTypeConfig: function},
	}, volume, invalid(err)
}

func (c *controller) ControllerPublishVolume(ctx context.Context, request *csi.ControllerPublishVolumeRequest) (*csi.ControllerPublishVolumeResponse, error) {
	attachment, volume, err := c.wantedAttachment(ctx, request)
	if err != nil {
		return nil, err
	}
	existing, err := c.attachmentsOf(ctx, volume)
	if err != nil {
		return nil, err
	}
	// The manager enforces this too. Here it is an answer, and not a wait.
	switch here := slices.IndexFunc(existing, func(a storagev1.DPUVolumeAttachment) bool { return a.Spec.DPUNodeName == request.NodeId }); {
	case here >= 0:
		attachment = &existing[here]
	case len(existing) > 0 && !volume.Spec.Shareable():
		return nil, status.Errorf(codes.FailedPrecondition, "DPUVolume %s takes one writer, and is attached to %s", volume.Name, existing[0].Spec.DPUNodeName)
	default:
		if err := c.API.Create(ctx, attachment); err != nil {
			return nil, err
		}
	}
	err = await(ctx, func() (string, error) {
		err := c.API.Get(ctx, client.ObjectKeyFromObject(attachment), attachment)
		if err == nil && attachment.DeletionTimestamp != nil {
			err = status.Errorf(codes.Aborted, "DPUVolumeAttachment %s is being deleted", attachment.Name)
		}
		return describe("DPUVolumeAttachment", attachment, attachment.Status.Conditions), err
	})
	if err != nil {
		return nil, err
	}
	device := attachment.Status.DPU
	published := map[string]string{addressKey: device.PCIAddress}
	if device.NVMEAttrs != nil {
		published[uuidKey] = device.NVMEAttrs.NamespaceUUID
	}
	if device.VirtioFSAttrs != nil {
		published[tagKey] = device.VirtioFSAttrs.FilesystemTag
	}
	return &csi.ControllerPublishVolumeResponse{PublishContext: published}, nil
}

func (c *controller) ControllerUnpublishVolume(ctx context.Context, request *csi.ControllerUnpublishVolumeRequest) (*csi.ControllerUnpublishVolumeResponse, error) {
	volume, err := c.find(ctx, request.VolumeId)
	if volume == nil {
		return &csi.ControllerUnpublishVolumeResponse{}, err
	}
	attachments, err := c.attachmentsOf(ctx, volume)
	for i := range attachments {
		if a := &attachments[i]; err == nil && (request.NodeId == "" || a.Spec.DPUNodeName == request.NodeId) {
			err = c.remove(ctx, a, func() string { return describe("DPUVolumeAttachment", a, a.Status.Conditions) })
		}
	}
	return &csi.ControllerUnpublishVolumeResponse{}, err
}
