// Package device is the DPUDevice controller. It checks that a card is the one
// that its DPUDevice names, gives its BMC the right password, recent enough
// firmware and its certificates, and publishes what the card is.
package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices/status,verbs=update
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus;dpunodes,verbs=get;list;watch

const (
	workers       = 8
	indexBySecret = "bmcSecret"
)

// Options configures the controller.
type Options struct {
	// BMCFirmware is the path of the package with which BMCs below MinimumFirmware
	// are upgraded. Without it they are refused.
	BMCFirmware string
}

type reconciler struct {
	kube.Env
	access *bmc.Access
	// firmware is nil if there is no file.
	firmware *firmwareFile
	visits   kube.Background[observation]

	mu       sync.Mutex
	trackers map[client.ObjectKey]*tracker
}

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, access *bmc.Access, options Options) error {
	firmware, err := loadFirmware(options.BMCFirmware)
	if err != nil {
		return err
	}
	if err := kube.Index(ctx, mgr.GetFieldIndexer(), indexBySecret, secretsOf); err != nil {
		return fmt.Errorf("indexing DPUDevices: %w", err)
	}
	r := &reconciler{Env: env, access: access, firmware: firmware, trackers: map[client.ObjectKey]*tracker{}}
	access.OnDoubt(r.doubt)

	// A card that is read while its host is still down gives its DPU the new versions at no further write.
	queue := kube.PerHost(kube.DeviceStopped(ctx, env.Cache))
	queue.MaxConcurrentReconciles = workers
	everyDevice := kube.All(env.Cache, &provisioningv1.DPUDeviceList{})
	err = builder.ControllerManagedBy(mgr).Named("dpudevice").
		For(&provisioningv1.DPUDevice{}).
		Watches(&provisioningv1.DPUNode{}, kube.Map(kube.DevicesOfNode), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&provisioningv1.DPU{}, handler.EnqueueRequestsFromMapFunc(deviceOfDPU), builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPU) bool {
			return isReady(old) != isReady(updated) || isInstalling(old) != isInstalling(updated)
		}))).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, secret client.Object) []reconcile.Request {
			return kube.Requests(ctx, env.Cache, &provisioningv1.DPUDeviceList{}, client.InNamespace(secret.GetNamespace()), client.MatchingFields{indexBySecret: secret.GetName()})
		})).
		Watches(&operatorv1.DPFOperatorConfig{}, everyDevice, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesMetadata(&corev1.Secret{}, everyDevice, builder.WithPredicates(r.isAuthority(ctx))).
		WatchesMetadata(&corev1.ConfigMap{}, everyDevice, builder.WithPredicates(r.isAuthority(ctx))).
		WatchesRawSource(&r.visits).
		WithOptions(queue).
		Complete(kube.Quietly(r))
	if err != nil {
		return err
	}
	return setupRelease(mgr, env)
}

func deviceOfDPU(_ context.Context, object client.Object) []reconcile.Request {
	if dpu, ok := object.(*provisioningv1.DPU); ok {
		return kube.Request(dpu.Namespace, dpu.Spec.DPUDeviceName)
	}
	return nil
}

// Reconcile brings one DPUDevice up to date.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	device, err := kube.Find[provisioningv1.DPUDevice](ctx, r.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if device == nil {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	around, err := r.surroundings(ctx, device)
	if err != nil {
		return reconcile.Result{}, err
	}
	if !device.DeletionTimestamp.IsZero() && (len(around.dpus) == 0 || device.Annotations[provisioningv1.AbandonAnnotation] == "true") {
		r.forget(request.NamespacedName)
		released := device.DeepCopy()
		controllerutil.RemoveFinalizer(released, provisioningv1.DPUDeviceFinalizer)
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.Client, device, released))
	}

	// A trusted host's agent describes its cards, and no BMC is asked.
	config, err := r.OperatorConfig(ctx)
	if err != nil || kube.SettingsOf(config).Host != nil {
		return reconcile.Result{}, err
	}
	if err := r.tendHostless(ctx, device, around); err != nil {
		return reconcile.Result{}, err
	}
	sec, err := r.security(ctx, config, around)
	if err != nil {
		return reconcile.Result{}, err
	}

	t, now := r.tracker(device), r.Clock.Now()
	t.collect(&r.visits, device, now)
	updated := device.DeepCopy()
	if t.held.Secret.Name != "" {
		updated.Status.BMCCredentialSecretName = t.held.Secret.Name
		// A device's own Secret cannot be edited.
		if updated.Status.BMCCredentialVersion = t.held.Version; bmc.PerDevice(t.held.Secret.Name) {
			updated.Status.BMCCredentialVersion = ""
		}
	}
	t.secured.record(updated)
	want, err := r.wanted(ctx, updated)
	if err != nil {
		return reconcile.Result{}, err
	}
	t.retarget(&r.visits, updated, want, around.readyDPU, now)

	v := t.judge(updated, r.firmware, around.installing, now)
	if err := r.protectSecret(ctx, t.held); err != nil {
		return reconcile.Result{}, err
	}
	if v != nil {
		setStatus(updated, v, around, now)
		sec.setConditions(updated, t.secured, v, now)
		v.vouchUsed = t.last != nil && t.last.secured != nil && t.last.target.vouched != ""
	}
	host, err := kube.Find[maintenancev1.HostMaintenance](ctx, r.Cache, "", around.node, client.UnsafeDisableDeepCopy)
	if err != nil {
		return reconcile.Result{}, err
	}
	if err := r.publish(kube.For(ctx, host), device, updated, v, around); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: r.schedule(ctx, t, updated, v, sec, now)}, nil
}

// wanted returns what the device asks for. A request that cannot be met is a target too.
func (r *reconciler) wanted(ctx context.Context, device *provisioningv1.DPUDevice) (target, error) {
	want := target{vouched: bmc.Vouched(device)}
	if want.addr, want.invalid = bmc.Address(device); want.invalid != nil {
		return want, nil
	}
	want.credential, want.invalid = r.access.Wanted(ctx, device)
	if want.invalid != nil && !errors.Is(want.invalid, bmc.ErrSecret) && !errors.Is(want.invalid, bmc.ErrModeSwitch) {
		return target{}, want.invalid
	}
	return want, nil
}

// publish writes the status, and then the metadata: unless a scan has set the node's label,
// a DPUSet takes it as the sign that the status is there. On success updated is the stored object.
func (r *reconciler) publish(ctx context.Context, device, updated *provisioningv1.DPUDevice, v *verdict, around surroundings) error {
	if err := kube.UpdateStatus(ctx, r.Client, device, updated); err != nil {
		return err
	}

	before := updated.DeepCopy()
	if v != nil {
		setLabels(updated, around.node)
		if v.vouchUsed {
			delete(updated.Annotations, provisioningv1.TrustBMCCertificateAnnotation)
		}
		if v.upgrade != nil {
			v.upgrade.store(updated)
		}
	}
	// Without a DPU the finalizer can wait for the labels, and share their write.
	if updated.DeletionTimestamp.IsZero() && (v != nil || len(around.dpus) > 0) {
		controllerutil.AddFinalizer(updated, provisioningv1.DPUDeviceFinalizer)
	}
	return kube.Patch(ctx, r.Client, before, updated)
}

// surroundings are the objects that refer to a device.
type surroundings struct {
	// node is the DPUNode that lists the device, if any.
	node       string
	dpus       []string
	installing bool
	// readyDPU identifies the device's DPU, if that is Ready.
	readyDPU string
}

func (r *reconciler) surroundings(ctx context.Context, device *provisioningv1.DPUDevice) (surroundings, error) {
	var (
		around surroundings
		nodes  provisioningv1.DPUNodeList
		dpus   provisioningv1.DPUList
		here   = client.InNamespace(device.Namespace)
	)
	if err := r.Cache.List(ctx, &nodes, here, client.MatchingFields{kube.IndexDPUNodeByDevice: device.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return around, err
	}
	var names []string
	for i := range nodes.Items {
		names = append(names, nodes.Items[i].Name)
	}
	if current := device.Labels[provisioningv1.DPUNodeNameLabel]; slices.Contains(names, current) {
		around.node = current
	} else if len(names) > 0 {
		around.node = slices.Min(names)
	}

	reader := r.Cache
	if !device.DeletionTimestamp.IsZero() {
		reader = r.Client // Must not miss a DPU that was created a moment ago.
	}
	if err := reader.List(ctx, &dpus, here, client.MatchingFields{kube.IndexDPUByDevice: device.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return around, err
	}
	for i := range dpus.Items {
		dpu := &dpus.Items[i]
		around.dpus = append(around.dpus, dpu.Name)
		around.installing = around.installing || isInstalling(dpu)
		if isReady(dpu) {
			around.readyDPU = max(around.readyDPU, string(dpu.UID))
		}
	}
	return around, nil
}

// isReady is true from the moment that the card runs its new firmware, so that the DPU has the versions by the time it is Ready.
func isReady(dpu *provisioningv1.DPU) bool {
	return dpu.Status.Phase == provisioningv1.DPUReady || dpu.Status.Phase == provisioningv1.DPUNodeEffectRemoval
}

func isInstalling(dpu *provisioningv1.DPU) bool {
	switch dpu.Status.Phase {
	case provisioningv1.DPUConfigFWParameters, provisioningv1.DPUUpdateFirmware, provisioningv1.DPUPrepareBFB, provisioningv1.DPUOSInstalling:
		return true
	case provisioningv1.DPUDeleting, provisioningv1.DPUError:
		progress := dpu.Status.Progress
		return progress != nil && progress.Install != nil && !progress.Install.Over
	default:
		return false
	}
}

func (r *reconciler) tracker(device *provisioningv1.DPUDevice) *tracker {
	key := client.ObjectKeyFromObject(device)
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.trackers[key]
	if t == nil || t.uid != device.UID {
		r.visits.Forget(key)
		t = &tracker{key: key, uid: device.UID}
		r.trackers[key] = t
	}
	return t
}

func (r *reconciler) forget(key client.ObjectKey) {
	r.visits.Forget(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.trackers, key)
}

// doubt has a device looked at again, because another controller was turned away.
func (r *reconciler) doubt(key client.ObjectKey) {
	r.mu.Lock()
	t := r.trackers[key]
	r.mu.Unlock()
	if t != nil && !t.doubted.Swap(true) {
		r.visits.Wake(key)
	}
}
