package image

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=bluefieldsoftwares,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=bluefieldsoftwares/status,verbs=update

// parts lists the downloads of a BlueFieldSoftware.
var parts = []struct {
	name   provisioningv1.SoftwarePart
	format format
}{
	{provisioningv1.PartOSISO, scanISO},
	{provisioningv1.PartPLDMFwBundle, scanBundle},
	{provisioningv1.PartPlatformPLDMFwBundle, scanPlatformBundle},
	{provisioningv1.PartNICFw, scanOpaque},
}

type softwareReconciler struct {
	env         kube.Env
	store       *Store
	downloads   map[provisioningv1.SoftwarePart]*downloads
	requestTidy func()
}

func setupSoftware(mgr manager.Manager, env kube.Env, f *fetcher, requestTidy func()) (*softwareReconciler, error) {
	r := &softwareReconciler{env: env, store: f.store, downloads: map[provisioningv1.SoftwarePart]*downloads{}, requestTidy: requestTidy}
	needed, needChanged := watchUsers(softwareNeededBy)
	controller := builder.ControllerManagedBy(mgr).
		Named("bluefieldsoftware").
		For(&provisioningv1.BlueFieldSoftware{}).
		Watches(&provisioningv1.DPUSet{}, needed, needChanged).
		Watches(&provisioningv1.DPU{}, needed, needChanged)
	for _, part := range parts {
		r.downloads[part.name] = newDownloads(f)
		controller = controller.WatchesRawSource(&r.downloads[part.name].calls)
	}
	return r, controller.Complete(kube.Quietly(r))
}

// Reconcile brings the parts of one BlueFieldSoftware into the store, or lets it go.
func (r *softwareReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	software, err := kube.Find[provisioningv1.BlueFieldSoftware](ctx, r.env.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if software == nil {
		for _, d := range r.downloads {
			d.forget(request.NamespacedName)
		}
		r.requestTidy()
		return reconcile.Result{}, nil
	}

	var inUseBy []string
	before := software.DeepCopy()
	if software.DeletionTimestamp.IsZero() {
		controllerutil.AddFinalizer(software, provisioningv1.BlueFieldSoftwareFinalizer)
	} else {
		if inUseBy, err = users(ctx, r.env.Cache, software, softwareNeededBy); err != nil {
			return reconcile.Result{}, err
		}
		if software.Annotations[provisioningv1.AbandonAnnotation] == "true" || len(inUseBy) == 0 {
			controllerutil.RemoveFinalizer(software, provisioningv1.BlueFieldSoftwareFinalizer)
			return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.env.Client, before, software))
		}
	}
	if err := kube.Patch(ctx, r.env.Client, before, software); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	now := r.env.Clock.Now()
	missing, retryIn := r.advance(software, now)
	before = software.DeepCopy()
	software.Status = decideSoftware(before, missing, inUseBy, now)
	if err := kube.UpdateStatus(ctx, r.env.Client, before, software); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	announce(r.env, software, before.Status.Conditions, software.Status.Conditions)
	return reconcile.Result{RequeueAfter: retryIn}, nil
}

// advance works on the parts that the status does not yet show in the store, and returns how each stands.
func (r *softwareReconciler) advance(software *provisioningv1.BlueFieldSoftware, now time.Time) (missing []missingPart, retryIn time.Duration) {
	key := client.ObjectKeyFromObject(software)
	// Unlike a BFB's, these URLs can be corrected.
	givenUp := condemned(software.Status.Conditions) && software.Status.ObservedGeneration == software.Generation
	for _, part := range parts {
		url, file, d := software.URL(part.name), software.File(part.name), r.downloads[part.name]
		switch {
		case url == "" || (file != nil && file.Source == sourceOf(url) && r.store.intact(file.Digest, file.Size)):
			d.forget(key)
		case givenUp:
			d.forget(key)
			missing = append(missing, missingPart{name: part.name})
		default:
			o := order{owner: ownerOf(software, part.name), url: url, format: part.format}
			if file != nil {
				o.digest = file.Digest
			}
			download := d.advance(key, o, now)
			missing, retryIn = append(missing, missingPart{part.name, download}), kube.Sooner(retryIn, download.retryIn)
		}
	}
	return missing, retryIn
}

func sourceOf(url string) string { return kube.ShortHash([]byte(url)) }

func ownerOf(software *provisioningv1.BlueFieldSoftware, part provisioningv1.SoftwarePart) types.UID {
	return software.UID + "-" + types.UID(part)
}

// claim adds the digest of each part that a BlueFieldSoftware has, and wakes those that are Ready without one of their files.
func (r *softwareReconciler) claim(ctx context.Context, digests map[types.UID]string) error {
	var list provisioningv1.BlueFieldSoftwareList
	if err := r.env.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range list.Items {
		software := &list.Items[i]
		for _, part := range parts {
			if software.URL(part.name) != "" {
				digests[ownerOf(software, part.name)] = ""
			}
		}
		files := slices.DeleteFunc(slices.Clone(software.Status.Files), func(f provisioningv1.SoftwareFile) bool { return software.URL(f.Part) == "" })
		for _, file := range files {
			digests[ownerOf(software, file.Part)] = file.Digest
			if r.store.intact(file.Digest, file.Size) != meta.IsStatusConditionTrue(software.Status.Conditions, provisioningv1.BFBCondReady) {
				r.downloads[file.Part].calls.Wake(client.ObjectKeyFromObject(software))
			}
		}
	}
	return nil
}
