// Package node is the storage driver on a DPU. It has a vendor's plugin make a
// device of each volume that is attached there, and SNAP present that to the host.
package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/snap"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// Rules are the rights that the driver needs, in its namespace.
var Rules = []rbacv1.PolicyRule{
	workload.Rule(storagev1.GroupVersion.Group, "volumes", "get"),
	workload.Rule(storagev1.GroupVersion.Group, "volumeattachments", "list watch patch"),
	workload.Rule(storagev1.GroupVersion.Group, "volumeattachments/status", "update"),
}

// Options configure the driver. The command's help describes each.
type Options struct {
	NodeName, Namespace, Dir string
	CheckInterval            time.Duration
}

// driver has one worker, since attachments share out SNAP's functions and namespace IDs.
type driver struct {
	Options
	client client.Client
	direct client.Reader
	// volumes spares each check a request. A Volume does not change while it is attached.
	volumes map[client.ObjectKey]heldVolume
}

type heldVolume struct {
	attachment string
	spec       storagev1.VolumeSpec
}

// Run runs the driver until ctx ends. What is attached stays so without it.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	settings := kube.ManagerOptions()
	settings.Cache = cache.Options{
		DefaultNamespaces:    map[string]cache.Config{options.Namespace: {}},
		DefaultFieldSelector: fields.OneTermEqualSelector("spec.nodeName", options.NodeName),
	}
	mgr, err := manager.New(config, settings)
	if err != nil {
		return err
	}
	d := &driver{Options: options, client: mgr.GetClient(), direct: mgr.GetAPIReader(), volumes: map[client.ObjectKey]heldVolume{}}
	if err := builder.ControllerManagedBy(mgr).Named("storage-node").For(&storagev1.VolumeAttachment{}).Complete(kube.Quietly(d)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// visit is one reconcile of one attachment.
type visit struct {
	*driver
	attachment, stored *storagev1.VolumeAttachment
	// record is the attachment's status.dpu.
	record *storagev1.VolumeAttachmentStatusDPU
	// others are the records of the node's other attachments.
	others []storagev1.VolumeAttachmentStatusDPU
	volume storagev1.VolumeSpec
	plugin *plugin
	snap   snap.Client
}

// Reconcile attaches, checks or detaches. Each step first looks whether it has been done.
func (d *driver) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var all storagev1.VolumeAttachmentList
	if err := d.client.List(ctx, &all); err != nil {
		return reconcile.Result{}, err
	}
	v := &visit{driver: d}
	for i := range all.Items {
		if a := &all.Items[i]; a.Name == request.Name {
			v.attachment, v.stored, v.record = a, a.DeepCopy(), &a.Status.DPU
		} else {
			v.others = append(v.others, a.Status.DPU)
		}
	}
	if v.attachment == nil {
		delete(d.volumes, request.NamespacedName)
		return reconcile.Result{}, nil
	}
	begun, deleted := slices.Contains(v.attachment.Finalizers, storagev1.VolumeAttachmentFinalizer), v.attachment.DeletionTimestamp != nil
	if !begun && (deleted || !v.attachment.Status.StorageAttached) {
		return reconcile.Result{}, nil
	}

	err := v.work(ctx, deleted)
	if deleted && err == nil {
		return reconcile.Result{}, client.IgnoreNotFound(v.setFinalizer(ctx, controllerutil.RemoveFinalizer))
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	}
	if v.attachment.Status.Message = ""; err != nil {
		v.attachment.Status.Message = kube.Truncate(err.Error())
	}
	again := d.CheckInterval
	if errors.Is(err, errNoAddress) {
		again = min(again, time.Second)
	}
	return reconcile.Result{RequeueAfter: again}, client.IgnoreNotFound(v.save(ctx))
}

func (v *visit) work(ctx context.Context, deleted bool) error {
	if err := v.readVolume(ctx); err != nil {
		return err
	}
	var err error
	if v.plugin, err = v.connect(ctx); err != nil {
		return err
	}
	defer v.plugin.Close()
	v.snap = snap.Client{Socket: snap.Socket(v.Dir, v.plugin.provider)}
	if deleted {
		return v.detach(ctx)
	}
	return v.attach(ctx)
}

func (v *visit) readVolume(ctx context.Context) error {
	key, uid := client.ObjectKeyFromObject(v.attachment), string(v.attachment.UID)
	if v.volumes[key].attachment != uid {
		ref := v.attachment.Spec.Source.VolumeRef
		if ref == nil {
			return errors.New("spec.source.volumeRef is missing")
		}
		var volume storagev1.Volume
		if err := v.direct.Get(ctx, client.ObjectKey{Namespace: v.Namespace, Name: ref.Name}, &volume); err != nil {
			return err
		}
		if volume.Status.State != storagev1.VolumeStateAvailable {
			return fmt.Errorf("the Volume %s is not Available", volume.Name)
		}
		v.volumes[key] = heldVolume{uid, volume.Spec}
	}
	v.volume = v.volumes[key].spec
	return nil
}

func (v *visit) block() bool { return v.volume.Request.VolumeMode == corev1.PersistentVolumeBlock }

func (v *visit) attach(ctx context.Context) error {
	if !v.block() && !v.attachment.Spec.HotplugFunction {
		return errors.New("a Filesystem volume needs functionType pf and hotplugFunction")
	}
	if v.record.Attached {
		// A part that does not answer is no reason to take a working device apart.
		if intact, err := v.intact(ctx); intact || err != nil {
			return err
		}
		v.record.Attached = false
		if err := v.save(ctx); err != nil {
			return err
		}
	}
	if err := v.setFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
		return err
	}
	name, err := v.createDevice(ctx)
	if err != nil {
		return err
	}
	if v.record.DeviceName != "" && v.record.DeviceName != name {
		if err := v.withdraw(ctx); err != nil {
			return err
		}
	}
	v.record.DeviceName = name
	if v.block() {
		err = v.presentNVMe(ctx)
	} else {
		err = v.presentShare(ctx)
	}
	v.record.Attached = err == nil
	return err
}

func (v *visit) intact(ctx context.Context) (bool, error) {
	exists, err := v.hasDevice(ctx)
	if err != nil {
		return false, err
	}
	if !exists {
		// The plugin may only have forgotten it, while SNAP still serves it.
		if name, err := v.createDevice(ctx); err != nil || name != v.record.DeviceName {
			return false, err
		}
	}
	if v.block() {
		return v.nvmeIntact(ctx)
	}
	return v.snap.HasShare(ctx, v.record.DeviceName)
}

func (v *visit) withdraw(ctx context.Context) error {
	if v.block() {
		return v.withdrawNVMe(ctx)
	}
	return v.withdrawShare(ctx)
}

func (v *visit) detach(ctx context.Context) error {
	v.record.Attached = false
	if err := v.withdraw(ctx); err != nil {
		return err
	}
	return v.deleteDevice(ctx)
}

// save writes the status if it has changed.
func (v *visit) save(ctx context.Context) error {
	err := kube.UpdateStatus(ctx, v.client, v.stored, v.attachment)
	if err == nil {
		v.stored = v.attachment.DeepCopy()
	}
	return err
}

func (v *visit) setFinalizer(ctx context.Context, edit func(client.Object, string) bool) error {
	edited := v.stored.DeepCopy()
	edit(edited, storagev1.VolumeAttachmentFinalizer)
	err := kube.Patch(ctx, v.client, v.stored, edited)
	if err == nil {
		v.stored, v.attachment.ObjectMeta = edited, *edited.ObjectMeta.DeepCopy()
	}
	return err
}
