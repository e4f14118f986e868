package lifecycle

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus/status,verbs=update

const indexBySoftware = "lifecycleSoftware"

// Dependencies are the parts that the DPU controller works with.
type Dependencies struct {
	BMCs      *bmc.Access
	Checker   *preflight.Checker
	Clusters  *cluster.Connections
	Allocator *cluster.Allocator
	Server    *install.Server
	// JoinTokenTTL is how long a join token lasts. It is renewed until the DPU has joined.
	JoinTokenTTL time.Duration
}

type reconciler struct {
	kube.Env
	Dependencies
	calls kube.Background[reply]
	// asked marks the end of each DPU's last call to its BMC.
	asked kube.Pacer
	// armDue marks the DPUs whose restart this process has decided on and not yet sent.
	armDue kube.Pacer
	// entitled marks the DPUs whose agent has been given its rights during this attempt.
	entitled kube.Pacer
	// unsaved marks the start of each DPU's brief wait.
	unsaved kube.Pacer
}

// visit is one reconcile of one DPU.
type visit struct {
	*reconciler
	preflight.Inputs
	key  client.ObjectKey
	dpu  *provisioningv1.DPU
	host *maintenancev1.HostMaintenance
	// stored is the DPU as the API server has it.
	stored *provisioningv1.DPU
	now    time.Time
	// phase is the one whose step is running, and previous the one before it in this visit.
	phase, previous provisioningv1.DPUPhase
	// survey is what the BMC said in this visit, before an install.
	survey *reply
	// answered is true once the visit has used a reply from the BMC.
	answered bool
	// again is when to come back if no event arrives, or zero.
	again time.Duration
}

// Setup adds the DPU controller.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, dependencies Dependencies) error {
	err := kube.Index(ctx, mgr.GetFieldIndexer(), indexBySoftware, func(dpu *provisioningv1.DPU) []string {
		return []string{dpu.Spec.BlueFieldSoftware}
	})
	if err != nil {
		return err
	}
	r := &reconciler{Env: env, Dependencies: dependencies}
	r.Server.OnFailure = func(dpu client.ObjectKey) {
		r.asked.Forget(dpu)
		r.calls.Wake(dpu)
	}
	ofNode := func(ctx context.Context, _ client.ObjectKey, node *corev1.Node) []reconcile.Request {
		return kube.Requests(ctx, env.Cache, &provisioningv1.DPUList{}, client.MatchingFields{kube.IndexDPUByName: node.Name})
	}
	ofCluster := func(ctx context.Context, _ client.ObjectKey) []reconcile.Request {
		return kube.Requests(ctx, env.Cache, &provisioningv1.DPUList{})
	}
	by := func(index string) handler.EventHandler {
		return kube.ByIndex(env.Cache, &provisioningv1.DPUList{}, index)
	}
	all := kube.All(env.Cache, &provisioningv1.DPUList{})
	return builder.ControllerManagedBy(mgr).Named("dpu").
		WithOptions(kube.PerHost(func(request reconcile.Request) bool {
			var dpu provisioningv1.DPU
			return env.Cache.Get(ctx, request.NamespacedName, &dpu, client.UnsafeDisableDeepCopy) == nil && kube.Stopped(ctx, env.Cache, dpu.Spec.DPUNodeName)
		})).
		For(&provisioningv1.DPU{}).
		WatchesRawSource(&r.calls).
		WatchesRawSource(remote.Watch(r.Clusters.Links, &corev1.Node{}, ofNode)).
		WatchesRawSource(r.Clusters.Links.Connections(ofCluster)).
		Watches(&maintenancev1.HostMaintenance{}, by(kube.IndexDPUByNode)).
		Watches(&provisioningv1.DPUNode{}, by(kube.IndexDPUByNode), builder.WithPredicates(kube.Changed(node.Changed))).
		Watches(&provisioningv1.DPUDevice{}, by(kube.IndexDPUByDevice)).
		Watches(&provisioningv1.BFB{}, by(kube.IndexDPUByBFB)).
		Watches(&provisioningv1.BlueFieldSoftware{}, by(indexBySoftware)).
		Watches(&provisioningv1.DPUFlavor{}, by(kube.IndexDPUByFlavor)).
		Watches(&operatorv1.DPFOperatorConfig{}, all).
		WatchesMetadata(&corev1.ConfigMap{}, all, builder.WithPredicates(r.Checker.ConfigMaps())).
		Watches(&provisioningv1.DPUCluster{}, all, builder.WithPredicates(kube.Changed(cluster.Changed))).
		Complete(kube.Quietly(r))
}

// Reconcile takes a DPU through as many phases as it can, and saves where it stops.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	dpu, err := kube.Find[provisioningv1.DPU](ctx, r.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if dpu == nil {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	v := &visit{reconciler: r, key: request.NamespacedName, dpu: dpu, stored: dpu.DeepCopy(), now: r.Clock.Now()}
	if dpu.DeletionTimestamp == nil {
		if changed, err := v.complete(ctx); changed || err != nil {
			return reconcile.Result{}, err
		}
	}
	if v.Inputs, err = r.Checker.Gather(ctx, dpu.Namespace, &dpu.Spec); err != nil {
		return reconcile.Result{}, err
	}
	if v.host, err = kube.Find[maintenancev1.HostMaintenance](ctx, r.Client, "", dpu.Spec.DPUNodeName); err != nil {
		return reconcile.Result{}, err
	}
	ctx = kube.For(ctx, v.host)
	if GivenUp(dpu) {
		return reconcile.Result{}, v.reportGivenUp(ctx)
	}
	if !v.adopt() {
		return reconcile.Result{}, nil
	}
	if dpu.Status.Progress == nil {
		dpu.Status.Progress = &provisioningv1.DPUProgress{}
	}
	if dpu.Status.Progress.Since == nil {
		dpu.Status.Progress.Since = v.timestamp()
	}

	run := v.advance
	if dpu.DeletionTimestamp != nil {
		run = v.finalize
	}
	save, err := run(ctx)
	if err == nil && save {
		err = v.save(ctx)
	}
	if err != nil {
		return reconcile.Result{}, v.reportError(ctx, err)
	}
	return reconcile.Result{RequeueAfter: v.again}, nil
}

func (r *reconciler) forget(dpu client.ObjectKey) {
	r.calls.Forget(dpu)
	r.asked.Forget(dpu)
	r.armDue.Forget(dpu)
	r.unsaved.Forget(dpu)
	r.entitled.Forget(dpu)
	r.Server.Forget(dpu)
}

// complete adds the finalizer and the cluster to a DPU that was made without them, and reports whether it wrote.
func (v *visit) complete(ctx context.Context) (bool, error) {
	changed := controllerutil.AddFinalizer(v.dpu, provisioningv1.DPUFinalizer)
	assigned := v.dpu.Spec.Cluster.Name == "" && v.Allocator.Assign(ctx, v.dpu) == nil
	if !changed && !assigned {
		return false, nil
	}
	err := kube.Patch(ctx, v.Client, v.stored, v.dpu)
	if err != nil && assigned {
		v.Allocator.Release(v.key)
	}
	return true, client.IgnoreNotFound(err)
}

// save writes the status if it has changed, and tells of a failure or of the end.
func (v *visit) save(ctx context.Context) error {
	status, was := &v.dpu.Status, v.stored.Status.Phase
	status.ObservedGeneration = v.dpu.Generation
	if err := kube.UpdateStatus(ctx, v.Client, v.stored, v.dpu); err != nil {
		return client.IgnoreNotFound(err)
	}
	switch status.Phase {
	case was:
	case provisioningv1.DPUError:
		cause := meta.FindStatusCondition(status.Conditions, provisioningv1.DPUCondError)
		v.Events.Eventf(v.dpu, nil, corev1.EventTypeWarning, cause.Reason, "Provision", "%s", cause.Message)
	case provisioningv1.DPUReady:
		log.FromContext(ctx).Info("The DPU is Ready", "image", imageName(v.dpu.Spec.BFB, v.dpu.Spec.BlueFieldSoftware))
	}
	return nil
}

// reportError shows a request that an API server refused, so that the DPU does
// not sit in its phase without a reason. It returns the error, to be retried.
func (v *visit) reportError(ctx context.Context, err error) error {
	if !kube.Refused(err) {
		return err
	}
	v.dpu = v.stored.DeepCopy()
	v.conditions().False(provisioningv1.DPUCondReady, "RequestRefused", err.Error())
	return errors.Join(err, kube.UpdateStatus(ctx, v.Client, v.stored, v.dpu))
}

func (v *visit) conditions() kube.Conditions {
	return kube.Conditions{List: &v.dpu.Status.Conditions, Generation: v.dpu.Generation, Now: v.now}
}

func (v *visit) timestamp() *metav1.Time { return ptr.To(kube.Seconds(v.now)) }

func (v *visit) comeBackIn(d time.Duration) { v.again = kube.Sooner(v.again, d) }
