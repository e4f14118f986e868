package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpuclusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpuclusters/status,verbs=update

const (
	healthyInterval   = 30 * time.Second
	unhealthyInterval = 5 * time.Second
	// syncInterval is how often to look whether the DPUs have been counted.
	syncInterval = time.Second
	// toleratedFailures is how many probes in a row may fail on a Ready cluster. A
	// cluster that is not Ready ends the stops that wait for it, so a blip would cost drains.
	toleratedFailures = 2
)

type reconciler struct {
	kube.Env
	connections *Connections
	allocator   *Allocator
	probes      kube.Background[probe]
	probed      kube.Pacer
	counted     kube.Pacer
	// failures needs no lock, since the controller has one worker.
	failures map[client.ObjectKey]int
}

type probe struct {
	version string
	err     error
}

// Setup adds the DPUCluster controller, which keeps connections filled.
func Setup(mgr manager.Manager, env kube.Env, connections *Connections, allocator *Allocator) error {
	r := &reconciler{Env: env, connections: connections, allocator: allocator, failures: map[client.ObjectKey]int{}}
	return builder.ControllerManagedBy(mgr).Named("dpucluster").
		For(&provisioningv1.DPUCluster{}).
		WatchesRawSource(&r.probes).
		WatchesRawSource(&allocator.counted).
		Watches(&operatorv1.DPFOperatorConfig{}, kube.All(env.Cache, &provisioningv1.DPUClusterList{})).
		WatchesMetadata(&corev1.Secret{}, kube.Map(r.usersOf)).
		Complete(kube.Quietly(r))
}

func (r *reconciler) usersOf(ctx context.Context, secret client.Object) []reconcile.Request {
	var list provisioningv1.DPUClusterList
	if r.Cache.List(ctx, &list, client.InNamespace(secret.GetNamespace()), client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	var requests []reconcile.Request
	for i := range list.Items {
		if c := &list.Items[i]; c.Spec.Kubeconfig == secret.GetName() {
			r.probed.Forget(client.ObjectKeyFromObject(c))
			requests = append(requests, kube.Request(c.Namespace, c.Name)...)
		}
	}
	return requests
}

// Reconcile reports whether a cluster can be reached, and how many DPUs it has.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, now := request.NamespacedName, r.Clock.Now()
	c, err := kube.Find[provisioningv1.DPUCluster](ctx, r.Client, key.Namespace, key.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if c == nil {
		r.disconnect(key)
		return reconcile.Result{}, nil
	}
	if foreign(c) {
		return r.follow(ctx, c, now)
	}
	if !r.allocator.synced() {
		return reconcile.Result{RequeueAfter: syncInterval}, nil
	}

	before, count := c.DeepCopy(), r.allocator.count(key)
	if c.DeletionTimestamp == nil {
		controllerutil.AddFinalizer(c, provisioningv1.DPUClusterFinalizer)
	} else if count == 0 {
		controllerutil.RemoveFinalizer(c, provisioningv1.DPUClusterFinalizer)
		controllerutil.RemoveFinalizer(c, provisioningv1.DPUClusterInternalFinalizer) // Only DPF puts it on.
	}
	if len(c.Finalizers) != len(before.Finalizers) {
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.Client, before, c))
	}

	again, err := r.check(ctx, c, now)
	if err != nil {
		return reconcile.Result{}, err
	}
	if c.DeletionTimestamp != nil {
		conditions(c, now).False("Deleted", "InUse", "DPUs are still assigned to the cluster")
	}
	if count != c.Status.NodesCount {
		if early := r.counted.Early(key, now, kube.PerFleet(int(count))); early > 0 {
			again = early
		} else {
			c.Status.NodesCount = count
			r.counted.Mark(key, now)
		}
	}
	return reconcile.Result{RequeueAfter: again}, kube.UpdateStatus(ctx, r.Client, before, c)
}

func foreign(c *provisioningv1.DPUCluster) bool {
	return c.Spec.Type != provisioningv1.StaticCluster && c.Spec.Type != provisioningv1.KamajiCluster
}

// follow connects to a cluster while another vendor's manager says that it is Ready, and writes nothing.
func (r *reconciler) follow(ctx context.Context, c *provisioningv1.DPUCluster, now time.Time) (reconcile.Result, error) {
	if !Usable(c) {
		r.disconnect(client.ObjectKeyFromObject(c))
		return reconcile.Result{}, nil
	}
	again, err := r.check(ctx, c, now)
	if !Usable(c) {
		ready := meta.FindStatusCondition(c.Status.Conditions, provisioningv1.DPUClusterCondReady)
		log.FromContext(ctx).Info("Cannot use a cluster that its manager calls Ready", "cause", ready.Message)
	}
	return reconcile.Result{RequeueAfter: again}, err
}

func conditions(c *provisioningv1.DPUCluster, now time.Time) kube.Conditions {
	return kube.Conditions{List: &c.Status.Conditions, Generation: c.Generation, Now: now}
}

func (r *reconciler) disconnect(key client.ObjectKey) {
	r.probes.Forget(key)
	r.probed.Forget(key)
	delete(r.failures, key)
	r.connections.drop(key)
}

// check sets the phase from the latest probe, and returns when to probe again.
func (r *reconciler) check(ctx context.Context, c *provisioningv1.DPUCluster, now time.Time) (time.Duration, error) {
	key := client.ObjectKeyFromObject(c)
	notReady := func(phase provisioningv1.ClusterPhase, reason, message string) {
		c.Status.Phase = phase
		conditions(c, now).False(provisioningv1.DPUClusterCondReady, reason, message)
	}
	kubeconfig, reason, message, err := r.kubeconfig(ctx, c)
	if err != nil {
		return 0, err
	}
	if reason != "" {
		r.disconnect(key)
		phase := provisioningv1.ClusterPending
		if reason == string(provisioningv1.ClusterCreating) {
			phase = provisioningv1.ClusterCreating
		}
		notReady(phase, reason, message)
		return 0, nil
	}

	interval := unhealthyInterval
	if c.Status.Phase == provisioningv1.ClusterReady && r.failures[key] == 0 {
		interval = healthyInterval
	}
	ready := meta.FindStatusCondition(c.Status.Conditions, provisioningv1.DPUClusterCondReady)
	if early := r.probed.Early(key, now, interval); early > 0 && (foreign(c) || ready != nil && ready.ObservedGeneration == c.Generation) {
		return early, nil
	}
	lifetime := r.probes.Context()
	result, done := r.probes.Run(key, kube.ShortHash(kubeconfig), func(ctx context.Context) probe {
		return r.probe(ctx, lifetime, key, kubeconfig)
	})
	if !done {
		return 0, nil
	}
	r.probed.Mark(key, now)
	if result.err != nil {
		if r.failures[key]++; c.Status.Phase != provisioningv1.ClusterReady || r.failures[key] > toleratedFailures {
			notReady(provisioningv1.ClusterNotReady, "Unreachable", fmt.Sprintf("with the kubeconfig in Secret %s: %v", c.Spec.Kubeconfig, result.err))
		}
		return unhealthyInterval, nil
	}
	delete(r.failures, key)
	c.Status.Phase, c.Status.Version = provisioningv1.ClusterReady, result.version
	if c.Spec.Type == provisioningv1.StaticCluster {
		conditions(c, now).True(provisioningv1.DPUClusterCondCreated)
	}
	conditions(c, now).True(provisioningv1.DPUClusterCondReady)
	return healthyInterval, nil
}

// kubeconfig returns the cluster's kubeconfig, or the reason why there is none to use.
func (r *reconciler) kubeconfig(ctx context.Context, c *provisioningv1.DPUCluster) (data []byte, reason, message string, err error) {
	config, err := r.OperatorConfig(ctx)
	switch {
	case err != nil:
		return nil, "", "", err
	case c.Spec.Type == provisioningv1.KamajiCluster && c.Spec.Kubeconfig == "":
		if created := meta.FindStatusCondition(c.Status.Conditions, provisioningv1.DPUClusterCondCreated); created != nil && created.Status != metav1.ConditionTrue {
			return nil, created.Reason, created.Message, nil
		}
		return nil, string(provisioningv1.ClusterCreating), "the control plane has no kubeconfig yet", nil
	case c.Spec.Type == provisioningv1.StaticCluster && !kube.SettingsOf(config).StaticClusters:
		return nil, "ManagerDisabled", "static clusters need spec.staticClusterManager.disable: false in the DPFOperatorConfig", nil
	case c.Spec.Kubeconfig == "":
		return nil, "KubeconfigMissing", "the cluster needs spec.kubeconfig", nil
	}
	secret, err := r.Secrets.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: c.Spec.Kubeconfig})
	if apierrors.IsNotFound(err) {
		return nil, "KubeconfigMissing", fmt.Sprintf("Secret %s/%s does not exist", c.Namespace, c.Spec.Kubeconfig), nil
	}
	if err != nil {
		return nil, "", "", err
	}
	for _, key := range []string{provisioningv1.KubeconfigKey, provisioningv1.LegacyKubeconfigKey} {
		if data := secret.Data[key]; len(data) > 0 {
			return data, "", "", nil
		}
	}
	return nil, "KubeconfigMissing", fmt.Sprintf("Secret %s/%s has no key %s", c.Namespace, c.Spec.Kubeconfig, provisioningv1.KubeconfigKey), nil
}

// probe checks the cluster, and connects to it if the kubeconfig is new.
func (r *reconciler) probe(ctx, lifetime context.Context, key client.ObjectKey, kubeconfig []byte) probe {
	if current := r.connections.Get(key); current != nil && current.source == kube.ShortHash(kubeconfig) {
		version, err := current.version(ctx)
		if err == nil {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			err = current.EnsureCRDs(ctx)
		}
		return probe{version, err}
	}
	connection, err := newConnection(kubeconfig)
	if err != nil {
		return probe{err: err}
	}
	version, err := connection.version(ctx)
	if err == nil {
		err = r.connections.connect(lifetime, key, connection)
	}
	return probe{version, err}
}
