// Package attacher runs beside a vendor's CSI controller in a DPU cluster, and has it serve SVVolumeAttachments.
package attacher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	kubestoragev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/socket"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	callTimeout   = 2 * time.Minute
	retryInterval = 5 * time.Second
	workers       = 10
)

// Options configure the attacher. The command's help describes each.
type Options struct {
	Socket         string
	LeaderElection bool
}

type attacher struct {
	client client.Client
	direct client.Reader
	name   string
	// driver is nil if it needs no calls.
	driver csi.ControllerClient
}

// Run waits for the driver, and serves its attachments until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	connection, err := socket.Dial(options.Socket)
	if err != nil {
		return err
	}
	defer connection.Close()
	info, err := csi.NewIdentityClient(connection).GetPluginInfo(ctx, &csi.GetPluginInfoRequest{}, grpc.WaitForReady(true))
	if err != nil {
		return fmt.Errorf("asking the driver on %s for its name: %w", options.Socket, err)
	}
	a := &attacher{name: info.Name}
	capabilities, err := csi.NewControllerClient(connection).ControllerGetCapabilities(ctx, &csi.ControllerGetCapabilitiesRequest{})
	if err != nil {
		return fmt.Errorf("asking %s for its capabilities: %w", a.name, err)
	}
	if slices.ContainsFunc(capabilities.Capabilities, func(c *csi.ControllerServiceCapability) bool {
		return c.GetRpc().GetType() == csi.ControllerServiceCapability_RPC_PUBLISH_UNPUBLISH_VOLUME
	}) {
		a.driver = csi.NewControllerClient(connection)
	}

	settings := kube.ManagerOptions()
	settings.LeaderElection, settings.LeaderElectionID = options.LeaderElection, "pitcrew-attacher-"+strings.ToLower(a.name)
	mgr, err := manager.New(config, settings)
	if err != nil {
		return err
	}
	a.client, a.direct = mgr.GetClient(), mgr.GetAPIReader()
	err = builder.ControllerManagedBy(mgr).Named("attacher").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(&storagev1.SVVolumeAttachment{}, builder.WithPredicates(kube.Changed(func(old, updated *storagev1.SVVolumeAttachment) bool {
			return old.Generation != updated.Generation
		}))).
		Complete(kube.Quietly(a))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// Reconcile publishes a volume to a node, or takes that back.
func (a *attacher) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	attachment, err := kube.Find[storagev1.SVVolumeAttachment](ctx, a.client, request.Namespace, request.Name)
	if err != nil || attachment == nil || attachment.Spec.Attacher != a.name {
		return reconcile.Result{}, err
	}
	fault := &attachment.Status.AttachError
	switch {
	case attachment.DeletionTimestamp != nil:
		if fault, err = &attachment.Status.DetachError, a.detach(ctx, attachment); err == nil {
			return reconcile.Result{}, nil
		}
	case !attachment.Status.Attached:
		err = a.attach(ctx, attachment)
	}
	if err == nil || apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	}
	before := attachment.DeepCopy()
	if message := kube.Truncate(err.Error()); *fault == nil || (*fault).Message != message {
		*fault = &kubestoragev1.VolumeError{Time: kube.Seconds(time.Now()), Message: message}
	}
	return reconcile.Result{RequeueAfter: retryInterval}, kube.UpdateStatus(ctx, a.client, before, attachment)
}

func (a *attacher) attach(ctx context.Context, attachment *storagev1.SVVolumeAttachment) error {
	var metadata map[string]string
	if a.driver != nil {
		request, err := a.request(ctx, attachment)
		if err != nil {
			return err
		}
		before := attachment.DeepCopy()
		controllerutil.AddFinalizer(attachment, storagev1.AttacherFinalizer)
		attachment.Annotations = kube.Merged(attachment.Annotations, map[string]string{nodeIDAnnotation: request.NodeId})
		if err := kube.Patch(ctx, a.client, before, attachment); err != nil {
			return err
		}
		call, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		published, err := a.driver.ControllerPublishVolume(call, request)
		if err != nil {
			return a.refusal(err, request.Secrets)
		}
		metadata = published.PublishContext
	}
	attached := attachment.DeepCopy()
	attached.Status = kubestoragev1.VolumeAttachmentStatus{Attached: true, AttachmentMetadata: metadata}
	return a.client.Status().Update(ctx, attached)
}

func (a *attacher) detach(ctx context.Context, attachment *storagev1.SVVolumeAttachment) error {
	// Another attacher's finalizer is served too, since this one replaces it.
	released := attachment.DeepCopy()
	released.Finalizers = slices.DeleteFunc(released.Finalizers, func(name string) bool {
		return name == storagev1.AttacherFinalizer || strings.HasPrefix(name, "external-attacher/")
	})
	if a.driver != nil && len(released.Finalizers) < len(attachment.Finalizers) {
		request, err := a.request(ctx, attachment)
		if err != nil {
			return err
		}
		call, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		undo := &csi.ControllerUnpublishVolumeRequest{VolumeId: request.VolumeId, NodeId: request.NodeId, Secrets: request.Secrets}
		if _, err := a.driver.ControllerUnpublishVolume(call, undo); err != nil {
			return a.refusal(err, request.Secrets)
		}
	}
	return client.IgnoreNotFound(kube.Patch(ctx, a.client, attachment, released))
}

// refusal quotes the driver, which may have quoted what it was sent.
func (a *attacher) refusal(err error, secrets map[string]string) error {
	message := status.Convert(err).Message()
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return errors.New(a.name + ": " + message)
}
