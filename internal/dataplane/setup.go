// Package dataplane serves OpenStackDataPlaneNodeSet and OpenStackDataPlaneDeployment: it makes
// inventories, and runs Ansible on them as Jobs, by itself or through the maintenance coordinator.
//
// Its subpackages decide; this one reads and writes.
package dataplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	workers = 8
	// gather lets the events of many hosts or Secrets share one pass.
	gather = 50 * time.Millisecond
	// passTimeout bounds a pass, which holds up the others of its namespace.
	passTimeout = 5 * time.Minute
	// indexByRequestor finds the HostMaintenances that have a change of a Deployment, by namespace/name.
	indexByRequestor = "dataplane-deployment"
)

type (
	deployment = rollout.Deployment
	nodeSet    = rollout.NodeSet
	condition  = dataplanev1.Condition
)

// Options configure the controllers.
type Options struct {
	// RunnerImage is for services that name none, where no OpenStackVersion does. Empty means the public one.
	RunnerImage string
}

// shared is what the two reconcilers have in common.
type shared struct {
	kube.Env
	Options
	peers      *peers
	configMaps configMaps
	// namespaces lets one pass at a time work in a namespace. So an inventory is not
	// rewritten while a run starts, and two runs do not start together.
	namespaces keymutex.KeyMutex
}

// Setup adds the controllers to a manager.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, options Options) error {
	core, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	err = kube.Index(ctx, mgr.GetFieldIndexer(), indexByRequestor, func(host *maintenancev1.HostMaintenance) (keys []string) {
		for _, request := range kube.RequestorRequests(host, dataplanev1.KindDeployment) {
			keys = append(keys, request.String())
		}
		return keys
	})
	if err != nil {
		return err
	}
	s := &shared{Env: env, Options: options, namespaces: keymutex.NewHashed(64)}
	return errors.Join(s.setupNodeSets(mgr), s.setupDeployments(mgr, core))
}

func (s *shared) setupNodeSets(mgr manager.Manager) error {
	where := func(concerns func(*nodeSet, client.Object) bool) handler.EventHandler {
		return kube.Gathered(gather, func(ctx context.Context, object client.Object) (requests []reconcile.Request) {
			var list dataplanev1.OpenStackDataPlaneNodeSetList
			s.listFor(ctx, object, &list)
			for i := range list.Items {
				if set := &list.Items[i]; concerns(set, object) {
					requests = append(requests, kube.Request(set.Namespace, set.Name)...)
				}
			}
			return requests
		})
	}
	all := where(func(*nodeSet, client.Object) bool { return true })
	s.peers = newPeers(s.Env, mgr.GetCache(), all)
	var err error
	s.peers.watcher, err = builder.ControllerManagedBy(mgr).Named("dataplane-nodeset").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(&nodeSet{}).
		// An edit of one may end its overlap with another.
		Watches(&nodeSet{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&dataplanev1.OpenStackDataPlaneService{}, all).
		Watches(&deployment{}, where(func(set *nodeSet, object client.Object) bool {
			d, ok := object.(*deployment)
			return ok && d.Has(set.Name)
		})).
		WatchesMetadata(&corev1.Secret{}, where(reads)).
		WatchesMetadata(&corev1.ConfigMap{}, where(reads)).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, all, builder.WithPredicates(predicate.NewPredicateFuncs(isPeerCRD))).
		Build(kube.Quietly(&nodeSetReconciler{s}))
	if err != nil {
		return fmt.Errorf("NodeSet controller: %w", err)
	}
	return nil
}

// reads reports whether a Secret or a ConfigMap has a name that the NodeSet uses.
func reads(set *nodeSet, object client.Object) bool {
	name := object.GetName()
	return name == set.Spec.NodeTemplate.AnsibleSSHPrivateKeySecret || name == dataplanev1.InventorySecretName(set.Name) ||
		slices.ContainsFunc(set.VarsFrom(), func(source dataplanev1.DataSource) bool {
			ref, _ := input.RefOf(source)
			return ref.Name == name
		})
}

func (s *shared) setupDeployments(mgr manager.Manager, core corev1client.CoreV1Interface) error {
	r := &deploymentReconciler{shared: s, core: core}
	// A run that is going well needs to hear only of its Jobs and its hosts.
	waiting := kube.Gathered(gather, func(ctx context.Context, object client.Object) (requests []reconcile.Request) {
		var list dataplanev1.OpenStackDataPlaneDeploymentList
		s.listFor(ctx, object, &list)
		for i := range list.Items {
			d := &list.Items[i]
			if !d.Ended() && (!d.Running() || d.Status.Conditions.Get(dataplanev1.ConditionDeploymentReady).Reason != dataplanev1.ReasonRequested) {
				requests = append(requests, kube.Request(d.Namespace, d.Name)...)
			}
		}
		return requests
	})
	requestors := func(_ context.Context, host client.Object) []reconcile.Request {
		return kube.RequestorRequests(host, dataplanev1.KindDeployment)
	}
	err := builder.ControllerManagedBy(mgr).Named("dataplane-deployment").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		For(&deployment{}).
		Owns(&batchv1.Job{}).
		WatchesRawSource(&r.diagnoses).
		Watches(&maintenancev1.HostMaintenance{}, kube.Gathered(gather, requestors)).
		Watches(&corev1.Node{}, kube.Gathered(gather, func(ctx context.Context, node client.Object) []reconcile.Request {
			if host, _ := kube.Find[maintenancev1.HostMaintenance](ctx, s.Cache, "", node.GetName()); host != nil {
				return requestors(ctx, host)
			}
			return nil
		}), builder.WithPredicates(kube.Changed(func(old, updated *corev1.Node) bool {
			return old.Status.NodeInfo.BootID != updated.Status.NodeInfo.BootID
		}))).
		Watches(&deployment{}, waiting).
		Watches(&nodeSet{}, waiting).
		Watches(&dataplanev1.OpenStackDataPlaneService{}, waiting).
		WatchesMetadata(&corev1.Secret{}, waiting).
		WatchesMetadata(&corev1.ConfigMap{}, waiting).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, waiting, builder.WithPredicates(predicate.NewPredicateFuncs(isPeerCRD))).
		Complete(kube.Quietly(r))
	if err != nil {
		return fmt.Errorf("data plane Deployment controller: %w", err)
	}
	return nil
}

// listFor fills a list, for reading only, from the namespace of an event's object, or from all if it has none.
func (s *shared) listFor(ctx context.Context, object client.Object, list client.ObjectList) {
	if err := s.Cache.List(ctx, list, client.InNamespace(object.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list the objects that an event concerns")
	}
}

// enter begins a pass in a namespace, and returns the function that ends it.
func (s *shared) enter(ctx context.Context, namespace string) (context.Context, func()) {
	s.namespaces.LockKey(namespace)
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	return ctx, func() {
		cancel()
		_ = s.namespaces.UnlockKey(namespace) // It never fails.
	}
}

// waitError is a wait for something that is on its way. Any other error is a fault, which is tried again.
type waitError struct{ message string }

func (w waitError) Error() string { return w.message }

func waitFor(format string, values ...any) error { return waitError{fmt.Sprintf(format, values...)} }

func isWait(err error) bool { return errors.As(err, &waitError{}) }

// unmet returns the condition of something that an error holds up.
func unmet(conditionType string, err error) condition {
	if isWait(err) {
		return rollout.Unmet(conditionType, dataplanev1.ReasonRequested, err.Error())
	}
	return rollout.Unmet(conditionType, dataplanev1.ReasonError, err.Error())
}
