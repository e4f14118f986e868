// Package discovery is the DPUDiscovery controller. It scans ranges of
// addresses for BlueField BMCs, and creates their DPUDevices and DPUNodes.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudiscoveries,verbs=get;list;watch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudiscoveries/status,verbs=update

// Reasons why a DPUDiscovery is not Ready.
const (
	ReasonConfigMissing = "DPFOperatorConfigMissing"
	ReasonSecretMissing = "BMCSecretMissing"
	ReasonInvalidRange  = "InvalidRange"
	ReasonUnreadable    = "BMCsUnreadable"
)

const (
	defaultInterval = time.Hour
	// Addresses that could not be read are tried again between scans.
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
)

type reconciler struct {
	kube.Env
	access *bmc.Access
	scans  kube.Background[report]
	// creating bounds the writes of all scans.
	creating chan struct{}
	// trackers needs no lock: the controller has one worker.
	trackers map[client.ObjectKey]*tracker
}

// inputs are what a scan depends on. A change to any of them starts another.
type inputs struct {
	uid           types.UID
	generation    int64
	secretVersion string
	createNodes   bool
}

// tracker remembers a DPUDiscovery's last scan.
type tracker struct {
	inputs inputs
	// scanned is when the last full scan with these inputs ended, or zero.
	scanned time.Time
	// outcomes has the addresses where that scan found something. It is nil if an earlier manager scanned.
	outcomes map[netip.AddrPort]outcome
	// vacated has the devices whose address was last seen to be another card's.
	vacated []string
	retries int
	retryAt time.Time
}

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, access *bmc.Access) error {
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return fmt.Errorf("indexing DPUDevices: %w", err)
	}
	r := &reconciler{Env: env, access: access, creating: make(chan struct{}, concurrentWrites), trackers: map[client.ObjectKey]*tracker{}}
	all := kube.All(env.Cache, &provisioningv1.DPUDiscoveryList{})
	return builder.ControllerManagedBy(mgr).Named("dpudiscovery").
		For(&provisioningv1.DPUDiscovery{}).
		Watches(&operatorv1.DPFOperatorConfig{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesMetadata(&corev1.Secret{}, all, builder.WithPredicates(predicate.NewPredicateFuncs(func(secret client.Object) bool {
			return secret.GetName() == provisioningv1.BMCSharedPasswordSecretName
		}))).
		Watches(&provisioningv1.DPUDevice{}, all, builder.WithPredicates(predicate.Funcs{
			CreateFunc: func(event.CreateEvent) bool { return false },
			DeleteFunc: func(event.DeleteEvent) bool { return false },
		}, kube.Changed(func(old, updated *provisioningv1.DPUDevice) bool { return isVacated(old) != isVacated(updated) }))).
		WatchesRawSource(&r.scans).
		Complete(kube.Quietly(r))
}

// Reconcile reports a DPUDiscovery's last scan, and starts the next when it is due.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	discovery, err := kube.Find[provisioningv1.DPUDiscovery](ctx, r.Client, key.Namespace, key.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if discovery == nil || !discovery.DeletionTimestamp.IsZero() {
		r.scans.Forget(key)
		delete(r.trackers, key)
		return reconcile.Result{}, nil
	}

	now, updated := r.Clock.Now(), discovery.DeepCopy()
	conditions := kube.Conditions{List: &updated.Status.Conditions, Generation: discovery.Generation, Now: now}
	s, in, err := r.prepare(ctx, discovery)
	if blocked, ok := errors.AsType[*blockedError](err); ok {
		r.scans.Forget(key)
		delete(r.trackers, key)
		conditions.False(provisioningv1.DPUDiscoveryCondReady, blocked.reason, blocked.Error())
		return reconcile.Result{}, kube.UpdateStatus(ctx, r.Client, discovery, updated)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	vacated, err := r.vacated(ctx, key.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}

	t, err := r.tracker(ctx, discovery, s, in, vacated)
	if err != nil {
		return reconcile.Result{}, err
	}
	if r.scans.Pending(key) {
		result, done := r.scans.Run(key, "", nil)
		if !done {
			return reconcile.Result{}, nil
		}
		t.absorb(result, now)
	}
	if t.outcomes != nil {
		t.setStatus(updated, conditions)
		if err := kube.UpdateStatus(ctx, r.Client, discovery, updated); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	return reconcile.Result{RequeueAfter: r.schedule(ctx, t, discovery, s, vacated, now)}, nil
}

// blockedError is a reason not to scan that an edit must remove.
type blockedError struct {
	error
	reason string
}

func (r *reconciler) prepare(ctx context.Context, discovery *provisioningv1.DPUDiscovery) (*scan, inputs, error) {
	addresses, err := parseRange(discovery.Spec.IPRangeSpec.IPRange)
	if err != nil {
		return nil, inputs{}, &blockedError{err, ReasonInvalidRange}
	}
	config, err := r.OperatorConfig(ctx)
	if err != nil {
		return nil, inputs{}, err
	}
	if config == nil {
		return nil, inputs{}, &blockedError{fmt.Errorf("waiting for DPFOperatorConfig %s/%s", r.Namespace, operatorv1.ConfigName), ReasonConfigMissing}
	}
	shared, err := r.access.Credential(ctx, discovery.Namespace, provisioningv1.BMCSharedPasswordSecretName)
	if errors.Is(err, bmc.ErrSecret) {
		return nil, inputs{}, &blockedError{err, ReasonSecretMissing}
	}
	if err != nil {
		return nil, inputs{}, err
	}

	s := &scan{reconciler: r, namespace: discovery.Namespace, addresses: addresses, workers: defaultWorkers, createNodes: createsNodes(config)}
	if workers := discovery.Spec.Workers; workers != nil && *workers > 0 {
		s.workers = min(int(*workers), maxWorkers)
	}
	return s, inputs{uid: discovery.UID, generation: discovery.Generation, secretVersion: shared.Version, createNodes: s.createNodes}, nil
}

func createsNodes(config *operatorv1.DPFOperatorConfig) bool {
	via := config.Spec.ProvisioningController.InstallInterface
	return via != nil && via.InstallViaRedfish != nil && via.InstallViaRedfish.SkipDPUNodeDiscovery != nil && !*via.InstallViaRedfish.SkipDPUNodeDiscovery
}

// tracker returns the discovery's tracker, which starts over when the inputs change.
func (r *reconciler) tracker(ctx context.Context, discovery *provisioningv1.DPUDiscovery, s *scan, in inputs, vacated []string) (*tracker, error) {
	key, status := client.ObjectKeyFromObject(discovery), discovery.Status
	t := r.trackers[key]
	if t != nil && t.inputs == in {
		return t, nil
	}
	r.scans.Forget(key)
	fresh := &tracker{inputs: in, vacated: vacated}
	// An earlier manager's scan stands if it left nothing to do.
	if t == nil && status.LastScanTime != nil && status.ObservedGeneration == discovery.Generation &&
		meta.IsStatusConditionTrue(status.Conditions, provisioningv1.DPUDiscoveryCondReady) {
		owed, err := s.owesNodes(ctx)
		if err != nil {
			return nil, err
		}
		if !owed {
			fresh.scanned = status.LastScanTime.Time
		}
	}
	r.trackers[key] = fresh
	return fresh, nil
}

func (t *tracker) absorb(result report, now time.Time) {
	if result.retried == nil {
		t.outcomes, t.scanned, t.retries = result.outcomes, now, 0
	} else {
		for _, addr := range result.retried {
			delete(t.outcomes, addr)
		}
		maps.Copy(t.outcomes, result.outcomes)
		t.retries = min(t.retries+1, 16)
	}
	t.retryAt = now.Add(min(firstRetry<<t.retries, lastRetry))
}

func (t *tracker) setStatus(discovery *provisioningv1.DPUDiscovery, conditions kube.Conditions) {
	status := &discovery.Status
	status.ObservedGeneration, status.LastScanTime, status.FoundDPUs = discovery.Generation, new(kube.Seconds(t.scanned)), 0
	// A card that is not supported is named, but nothing is waited for on its account.
	var problems []string
	complete := true
	for _, o := range t.outcomes {
		if o.problem == nil {
			status.FoundDPUs++
			continue
		}
		problems, complete = append(problems, o.problem.Error()), complete && o.lasting
	}
	reason := ReasonUnreadable
	if complete {
		reason = provisioningv1.DPUDiscoveryCondReady
	}
	conditions.Set(provisioningv1.DPUDiscoveryCondReady, complete, reason, kube.Some(problems))
}

// schedule starts a scan if one is due, and otherwise returns the time until the next.
func (r *reconciler) schedule(ctx context.Context, t *tracker, discovery *provisioningv1.DPUDiscovery, s *scan, vacated []string, now time.Time) time.Duration {
	interval := discovery.Spec.ScanInterval.Duration
	if interval <= 0 {
		interval = defaultInterval
	}
	// A card that has lost its address to another is somewhere else now.
	moved := slices.ContainsFunc(vacated, func(name string) bool { return !slices.Contains(t.vacated, name) })
	t.vacated = vacated

	var retry []netip.AddrPort
	if next := t.scanned.Add(interval); !moved && now.Before(next) {
		for addr, o := range t.outcomes {
			if o.problem != nil && !o.lasting {
				retry = append(retry, addr)
			}
		}
		if len(retry) == 0 {
			return next.Sub(now)
		}
		if now.Before(t.retryAt) {
			return min(next.Sub(now), t.retryAt.Sub(now))
		}
	}
	logger := log.FromContext(ctx)
	r.scans.Run(client.ObjectKeyFromObject(discovery), "", func(ctx context.Context) report {
		return s.run(log.IntoContext(ctx, logger), retry)
	})
	return 0
}
