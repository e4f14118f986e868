package spiffe

import (
	"context"
	"errors"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=spire.spiffe.io,resources=clusterstaticentries,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices/status,verbs=update

const workers = 4

type reconciler struct {
	kube.Env
	entries    *kube.Optional
	controller controller.Controller
}

// Setup adds the controller that keeps each DPUDevice's entry. It does nothing until the config asks for SPIFFE.
func Setup(mgr manager.Manager, env kube.Env) (err error) {
	r := &reconciler{Env: env}
	r.entries = &kube.Optional{CRD: entryCRD, Kind: emptyEntry(), Cache: mgr.GetCache(), Events: kube.Map(r.devicesOf)}
	devices := kube.All(env.Cache, &provisioningv1.DPUDeviceList{})
	ofDPU := kube.Map(func(_ context.Context, dpu *provisioningv1.DPU) []reconcile.Request {
		return kube.Request(dpu.Namespace, dpu.Spec.DPUDeviceName)
	})
	r.controller, err = builder.ControllerManagedBy(mgr).Named("spiffe").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(&provisioningv1.DPUDevice{}).
		Watches(&provisioningv1.DPU{}, ofDPU, builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPU) bool {
			return holdsIdentity(*old) != holdsIdentity(*updated)
		}))).
		Watches(&operatorv1.DPFOperatorConfig{}, devices).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, devices, builder.WithPredicates(r.entries.Definition())).
		Build(kube.Quietly(r))
	return err
}

func (r *reconciler) devicesOf(ctx context.Context, entry client.Object) []reconcile.Request {
	name, namespace := entry.GetLabels()[provisioningv1.DPUDeviceNameLabel], entry.GetLabels()[namespaceLabel]
	if namespace != "" {
		return kube.Request(namespace, name)
	}
	// It is someone else's, and may have the name that a device needs.
	return kube.Requests(ctx, r.Cache, &provisioningv1.DPUDeviceList{})
}

// holdsIdentity reports whether a card has been told its SPIFFE ID.
func holdsIdentity(dpu provisioningv1.DPU) bool {
	return dpu.Status.IdentityMode == provisioningv1.IdentityModeSpiffe && dpu.Status.AgentStatus != nil && dpu.Status.AgentStatus.LastStartupTime != nil
}

// Reconcile registers a device, or deregisters one that is being deleted.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	config, err := r.OperatorConfig(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	device, err := kube.Find[provisioningv1.DPUDevice](ctx, r.Client, request.Namespace, request.Name)
	switch settings := Settings(config); {
	case device == nil:
	case device.DeletionTimestamp != nil:
		err = r.deregister(ctx, device)
	case settings != nil:
		err = r.register(ctx, device, settings)
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func (r *reconciler) register(ctx context.Context, device *provisioningv1.DPUDevice, settings *operatorv1.SPIFFEConfiguration) error {
	installed, err := r.entries.Installed(ctx, r.Env, r.controller)
	if err != nil {
		return err
	}
	v := verdict{"CRDNotInstalled", "the cluster lacks the CRD " + entryCRD + ", which comes with SPIRE's controller manager"}
	if installed {
		// The finalizer comes first, so that no entry outlives its device.
		before := device.DeepCopy()
		controllerutil.AddFinalizer(device, provisioningv1.SPIFFEDeregistrationFinalizer)
		if err := kube.Patch(ctx, r.Client, before, device); err != nil {
			return err
		}
		if v, err = r.keepEntry(ctx, device, entryFor(device, settings)); kube.Refused(err) {
			v = verdict{"EntryRefused", err.Error()}
		} else if err != nil {
			return err
		}
	}
	before := device.DeepCopy()
	conditions := kube.Conditions{List: &device.Status.Conditions, Generation: device.Generation, Now: r.Clock.Now()}
	if v.reason == "" {
		conditions.True(provisioningv1.DPUDeviceCondSPIFFEEntryReady)
	} else {
		conditions.False(provisioningv1.DPUDeviceCondSPIFFEEntryReady, v.reason, v.message)
	}
	return errors.Join(err, kube.UpdateStatus(ctx, r.Client, before, device))
}

func (r *reconciler) keepEntry(ctx context.Context, device *provisioningv1.DPUDevice, wanted *unstructured.Unstructured) (verdict, error) {
	entry := emptyEntry()
	err := r.Cache.Get(ctx, client.ObjectKeyFromObject(wanted), entry)
	if apierrors.IsNotFound(err) {
		return judge(wanted), client.IgnoreAlreadyExists(r.Direct.Create(ctx, wanted))
	} else if err != nil {
		return verdict{}, err
	}
	if !isFor(entry, device) {
		return verdict{"EntryConflict", "ClusterStaticEntry " + entry.GetName() + " exists, and is not labelled as this device's"}, nil
	}
	if equality.Semantic.DeepEqual(entry.Object["spec"], wanted.Object["spec"]) {
		return judge(entry), nil
	}
	var dpus provisioningv1.DPUList
	err = r.Cache.List(ctx, &dpus, client.InNamespace(device.Namespace), client.MatchingFields{kube.IndexDPUByDevice: device.Name}, client.UnsafeDisableDeepCopy)
	if err != nil || slices.ContainsFunc(dpus.Items, holdsIdentity) {
		return judge(entry), err // Another ID would lock the running agent out, so the edit waits for the next install.
	}
	before := entry.DeepCopy()
	entry.Object["spec"] = wanted.Object["spec"]
	return judge(entry), r.Direct.Patch(ctx, entry, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// deregister waits for the device's DPUs to go, whose agents need their identity until then.
func (r *reconciler) deregister(ctx context.Context, device *provisioningv1.DPUDevice) error {
	if !controllerutil.ContainsFinalizer(device, provisioningv1.SPIFFEDeregistrationFinalizer) || controllerutil.ContainsFinalizer(device, provisioningv1.DPUDeviceFinalizer) {
		return nil
	}
	if err := r.deleteEntry(ctx, device); err != nil && device.Annotations[provisioningv1.AbandonAnnotation] != "true" {
		return err
	}
	before := device.DeepCopy()
	controllerutil.RemoveFinalizer(device, provisioningv1.SPIFFEDeregistrationFinalizer)
	return kube.Patch(ctx, r.Client, before, device)
}

func (r *reconciler) deleteEntry(ctx context.Context, device *provisioningv1.DPUDevice) error {
	if installed, err := r.entries.Installed(ctx, r.Env, r.controller); !installed {
		return err
	}
	// The cache may not have an entry that was made a moment ago.
	entry := emptyEntry()
	if err := r.Direct.Get(ctx, client.ObjectKey{Name: entryName(device)}, entry); err != nil || !isFor(entry, device) {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(r.Direct.Delete(ctx, entry, client.Preconditions{UID: new(entry.GetUID())}))
}
