// Package filestore is a storage vendor whose volumes are files and directories: a
// provisioner, a CSI controller that lets DPUs in, and a plugin for each DPU.
package filestore

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// Name is that of the vendor's StorageClass and of its plugin.
	Name = "files"
	// Driver is that of its CSI driver.
	Driver = "files.lab.pitcrew.dev"

	// The plugin finds a volume by an attribute, and is let in by what publishing has answered.
	handleKey, grantKey = "handle", "grant"
)

// store is the storage system.
type store struct {
	csi.UnimplementedIdentityServer
	csi.UnimplementedControllerServer
	dir string
	api client.Client
	// grants has a key for each volume and DPU that it is published to.
	grants sync.Map
}

func grant(handle, node string) string { return handle + "@" + node }

func (s *store) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: Driver, VendorVersion: "1"}, nil
}

func (s *store) ControllerGetCapabilities(context.Context, *csi.ControllerGetCapabilitiesRequest) (*csi.ControllerGetCapabilitiesResponse, error) {
	rpc := &csi.ControllerServiceCapability_RPC{Type: csi.ControllerServiceCapability_RPC_PUBLISH_UNPUBLISH_VOLUME}
	return &csi.ControllerGetCapabilitiesResponse{Capabilities: []*csi.ControllerServiceCapability{{Type: &csi.ControllerServiceCapability_Rpc{Rpc: rpc}}}}, nil
}

func (s *store) ControllerPublishVolume(_ context.Context, request *csi.ControllerPublishVolumeRequest) (*csi.ControllerPublishVolumeResponse, error) {
	if _, err := os.Stat(filepath.Join(s.dir, request.VolumeId)); err != nil || !filepath.IsLocal(request.VolumeId) {
		return nil, status.Errorf(codes.NotFound, "there is no volume %q", request.VolumeId)
	}
	if request.NodeId == "" || request.VolumeCapability.GetAccessType() == nil {
		return nil, status.Error(codes.InvalidArgument, "a node and a capability are required")
	}
	s.grants.Store(grant(request.VolumeId, request.NodeId), true)
	return &csi.ControllerPublishVolumeResponse{PublishContext: map[string]string{grantKey: grant(request.VolumeId, request.NodeId)}}, nil
}

func (s *store) ControllerUnpublishVolume(_ context.Context, request *csi.ControllerUnpublishVolumeRequest) (*csi.ControllerUnpublishVolumeResponse, error) {
	s.grants.Delete(grant(request.VolumeId, request.NodeId))
	return &csi.ControllerUnpublishVolumeResponse{}, nil
}

// Reconcile does for a claim what a CSI provisioner and Kubernetes' volume controllers would.
func (s *store) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	claim, err := kube.Find[corev1.PersistentVolumeClaim](ctx, s.api, request.Namespace, request.Name)
	switch {
	case claim == nil || ptr.Deref(claim.Spec.StorageClassName, "") != Name:
	case claim.DeletionTimestamp != nil:
		if !slices.ContainsFunc(claim.Finalizers, func(name string) bool { return name != "kubernetes.io/pvc-protection" }) {
			err = s.reclaim(ctx, claim)
		}
	case claim.Status.Phase != corev1.ClaimBound:
		err = s.provision(ctx, claim)
	}
	return reconcile.Result{}, err
}

func (s *store) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	handle := fmt.Sprintf("pvc-%s", claim.UID)
	path, size := filepath.Join(s.dir, handle), claim.Spec.Resources.Requests.Storage().Value()
	err := os.MkdirAll(s.dir, 0o700)
	if *claim.Spec.VolumeMode == corev1.PersistentVolumeFilesystem {
		err = os.MkdirAll(path, 0o700)
	} else if err == nil {
		if err = os.WriteFile(path, nil, 0o600); err == nil {
			err = os.Truncate(path, size)
		}
	}
	if err != nil {
		return err
	}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: handle}, Spec: corev1.PersistentVolumeSpec{
		Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: Name,
		ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
	}}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: Driver, VolumeHandle: handle, VolumeAttributes: map[string]string{handleKey: handle}}
	if err := client.IgnoreAlreadyExists(s.api.Create(ctx, volume)); err != nil {
		return err
	}
	claim.Spec.VolumeName = handle
	if err := s.api.Update(ctx, claim); err != nil {
		return err
	}
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: volume.Spec.Capacity, AccessModes: volume.Spec.AccessModes}
	return s.api.Status().Update(ctx, claim)
}

func (s *store) reclaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	handle := fmt.Sprintf("pvc-%s", claim.UID)
	if err := os.RemoveAll(filepath.Join(s.dir, handle)); err != nil {
		return err
	}
	unprotect := client.RawPatch("application/merge-patch+json", []byte(`{"metadata": {"finalizers": null}}`))
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: handle}}
	if err := client.IgnoreNotFound(s.api.Patch(ctx, volume, unprotect)); err != nil {
		return err
	}
	if err := client.IgnoreNotFound(s.api.Delete(ctx, volume)); err != nil {
		return err
	}
	claim.Finalizers = nil
	return client.IgnoreNotFound(s.api.Update(ctx, claim))
}
