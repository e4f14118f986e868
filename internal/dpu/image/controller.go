package image

import (
	"context"
	"crypto/x509"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=bfbs,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=bfbs/status,verbs=update

type reconciler struct {
	env       kube.Env
	store     *Store
	downloads *downloads
	software  *softwareReconciler
	// tidyNow asks for a look at the store ahead of the periodic one.
	tidyNow chan struct{}
}

// Setup adds the controllers of BFBs and BlueFieldSoftware, which keep their files in the store and no others.
func Setup(_ context.Context, mgr manager.Manager, env kube.Env, store *Store) error {
	return setup(mgr, env, store, defaultLimits)
}

func setup(mgr manager.Manager, env kube.Env, store *Store, l limits) error {
	f := newFetcher(store, l)
	f.roots = func(ctx context.Context) (*x509.CertPool, error) { return customRoots(ctx, env) }
	r := &reconciler{
		env:       env,
		store:     store,
		downloads: newDownloads(f),
		tidyNow:   make(chan struct{}, 1),
	}
	var err error
	if r.software, err = setupSoftware(mgr, env, f, r.requestTidy); err != nil {
		return err
	}
	onMiss := r.requestTidy
	store.onMiss.Store(&onMiss)
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		r.keepTidy(log.IntoContext(ctx, mgr.GetLogger().WithName("images")), l.check)
		return nil
	})); err != nil {
		return err
	}

	needed, needChanged := watchUsers(neededBy)
	return builder.ControllerManagedBy(mgr).
		Named("bfb").
		For(&provisioningv1.BFB{}).
		Watches(&provisioningv1.DPUSet{}, needed, needChanged).
		Watches(&provisioningv1.DPU{}, needed, needChanged).
		WatchesRawSource(&r.downloads.calls).
		Complete(kube.Quietly(r))
}

// Reconcile brings one BFB's image into the store, or lets the BFB go.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	image, err := kube.Find[provisioningv1.BFB](ctx, r.env.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if image == nil {
		r.downloads.forget(request.NamespacedName)
		r.requestTidy()
		return reconcile.Result{}, nil
	}

	var seen observed
	before := image.DeepCopy()
	if image.DeletionTimestamp.IsZero() {
		controllerutil.AddFinalizer(image, provisioningv1.BFBFinalizer)
	} else {
		if seen.users, err = users(ctx, r.env.Cache, image, neededBy); err != nil {
			return reconcile.Result{}, err
		}
		if image.Annotations[provisioningv1.AbandonAnnotation] == "true" || len(seen.users) == 0 {
			controllerutil.RemoveFinalizer(image, provisioningv1.BFBFinalizer)
			return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.env.Client, before, image))
		}
	}
	if err := kube.Patch(ctx, r.env.Client, before, image); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	now := r.env.Clock.Now()
	seen.stored = r.store.intact(image.Status.Digest, image.Status.Size)
	if seen.stored || condemned(image.Status.Conditions) {
		r.downloads.forget(request.NamespacedName)
	} else {
		seen.download = r.downloads.advance(request.NamespacedName, order{owner: image.UID, url: image.Spec.URL, digest: image.Status.Digest}, now)
	}

	before = image.DeepCopy()
	image.Status = decide(before, seen, now)
	if err := kube.UpdateStatus(ctx, r.env.Client, before, image); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	announce(r.env, image, before.Status.Conditions, image.Status.Conditions)
	return reconcile.Result{RequeueAfter: seen.download.retryIn}, nil
}

// announce records an event when an image is lost or fails in a new way.
func announce(env kube.Env, object client.Object, before, after []metav1.Condition) {
	was := meta.FindStatusCondition(before, provisioningv1.BFBCondReady)
	is := meta.FindStatusCondition(after, provisioningv1.BFBCondReady)
	if is == nil || (was != nil && was.Reason == is.Reason) {
		return
	}
	if reason(is.Reason) == reasonImageLost || meta.IsStatusConditionTrue(after, provisioningv1.BFBCondError) {
		env.Events.Eventf(object, nil, corev1.EventTypeWarning, is.Reason, "Download", "%s", is.Message)
	}
}

func (r *reconciler) requestTidy() {
	select {
	case r.tidyNow <- struct{}{}:
	default:
	}
}

// keepTidy compares the store with the BFBs, periodically and on request. It
// costs a stat for each BFB and no API request.
func (r *reconciler) keepTidy(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		if err := r.tidy(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot tidy the image store")
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-r.tidyNow:
		}
	}
}

// tidy removes the files that no BFB needs, and wakes each BFB whose Ready
// condition no longer agrees with the store.
func (r *reconciler) tidy(ctx context.Context) error {
	return r.store.sweep(func() (map[types.UID]string, error) {
		var images provisioningv1.BFBList
		if err := r.env.Cache.List(ctx, &images, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		digests := make(map[types.UID]string, len(images.Items))
		for i := range images.Items {
			image := &images.Items[i]
			digests[image.UID] = image.Status.Digest
			if r.store.intact(image.Status.Digest, image.Status.Size) != meta.IsStatusConditionTrue(image.Status.Conditions, provisioningv1.BFBCondReady) {
				r.downloads.calls.Wake(client.ObjectKeyFromObject(image))
			}
		}
		return digests, r.software.claim(ctx, digests)
	})
}
