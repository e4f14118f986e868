// Package template serves DPUServiceTemplates: it fetches each one's chart, and
// publishes the versions that the chart requires.
package template

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/service/chart"
)

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicetemplates,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicetemplates/status,verbs=update

const (
	stage      = svcv1.ConditionDPUServiceTemplateReconciled
	firstRetry = time.Second
	lastRetry  = 2 * time.Minute
	// slowFetch is how long a fetch may take before the status says that it is under way.
	slowFetch = 2 * time.Second
)

type reconciler struct {
	kube.Env
	charts  *chart.Store
	fetches kube.Background[outcome]

	mu    sync.Mutex
	tries map[client.ObjectKey]*try
}

type outcome struct {
	versions map[string]string
	err      error
}

// try is the work on one generation of a template.
type try struct {
	id      string
	began   time.Time
	backoff time.Duration
	// outcome is the last one, which holds until retryAt if it is an error.
	outcome *outcome
	retryAt time.Time
	// access counts the changes to credentials. A fetch from before one says nothing about after.
	access int
}

// Setup adds the controller.
func Setup(mgr manager.Manager, env kube.Env, charts *chart.Store) error {
	r := &reconciler{Env: env, charts: charts, tries: map[client.ObjectKey]*try{}}
	b := builder.ControllerManagedBy(mgr).Named("dpuservicetemplate").
		For(&svcv1.DPUServiceTemplate{}).
		WatchesRawSource(&r.fetches)
	return chart.WatchAccess(b, env, r.retryNow).Complete(kube.Quietly(r))
}

func (r *reconciler) retryNow(context.Context) (requests []reconcile.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, t := range r.tries {
		t.retryAt, t.backoff = time.Time{}, 0
		t.access++
		requests = append(requests, reconcile.Request{NamespacedName: key})
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	before, err := kube.Find[svcv1.DPUServiceTemplate](ctx, r.Client, request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	// There is nothing to clean up, so we add no finalizer. A template that DPF has served has one.
	if before != nil && before.DeletionTimestamp != nil && controllerutil.ContainsFinalizer(before, svcv1.DPUServiceTemplateFinalizer) {
		after := before.DeepCopy()
		controllerutil.RemoveFinalizer(after, svcv1.DPUServiceTemplateFinalizer)
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.Client, before, after))
	}
	// What a generation's chart requires is settled once, so a restart needs no repository.
	if before == nil || kube.Unmet(before.Status.Conditions, before.Generation, stage) == "" {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	result, again := r.fetch(before)
	if result == nil && (again > 0 || before.Status.ObservedGeneration == before.Generation) {
		return reconcile.Result{RequeueAfter: again}, nil
	}

	after := before.DeepCopy()
	after.Status.ObservedGeneration, after.Status.Versions = after.Generation, nil
	stages := kube.Stages{
		Conditions: kube.Conditions{List: &after.Status.Conditions, Generation: after.Generation, Now: r.Clock.Now()},
		Types:      []string{stage},
	}
	switch {
	case result == nil:
		stages.Pending(stage, "fetching the chart")
	case result.err == nil:
		after.Status.Versions = result.versions
		stages.Success(stage)
	case errors.As(result.err, &chart.InvalidError{}), errors.Is(result.err, errConstraint):
		stages.Failure(stage, result.err.Error())
	default:
		stages.Error(stage, result.err.Error())
	}
	stages.Summarize()
	if err := kube.UpdateStatus(ctx, r.Client, before, after); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (r *reconciler) forget(key client.ObjectKey) {
	r.fetches.Forget(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.tries, key)
}

// fetch returns the latest outcome for the template's generation, or nil, and when to ask again.
func (r *reconciler) fetch(template *svcv1.DPUServiceTemplate) (*outcome, time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key, now := client.ObjectKeyFromObject(template), r.Clock.Now()
	t, id := r.tries[key], fmt.Sprint(template.UID, "/", template.Generation)
	if t == nil || t.id != id {
		r.fetches.Forget(key)
		t = &try{id: id, began: now}
		r.tries[key] = t
	}
	if t.outcome != nil && (t.outcome.err == nil || now.Before(t.retryAt)) {
		return t.outcome, max(0, t.retryAt.Sub(now))
	}
	source := chart.SourceOf(template.Spec.HelmChart)
	result, done := r.fetches.Run(key, fmt.Sprint(id, "/", t.access), func(ctx context.Context) outcome {
		fetched, err := r.charts.Get(ctx, key.Namespace, source)
		if err != nil {
			return outcome{err: err}
		}
		return required(fetched.Metadata.Annotations)
	})
	if !done {
		return t.outcome, max(0, t.began.Add(slowFetch).Sub(now))
	}
	if t.outcome = &result; result.err == nil {
		return t.outcome, 0
	}
	t.backoff = min(max(2*t.backoff, firstRetry), lastRetry)
	t.retryAt = now.Add(t.backoff)
	return t.outcome, t.backoff
}

var errConstraint = errors.New("the chart's annotation " + svcv1.DOCAVersionAnnotation + " is not a semver constraint")

// required picks the version requirements from a chart's annotations.
func required(annotations map[string]string) outcome {
	constraint, found := annotations[svcv1.DOCAVersionAnnotation]
	if !found {
		return outcome{}
	}
	if _, err := semver.NewConstraint(constraint); err != nil {
		return outcome{err: fmt.Errorf("%w: %q", errConstraint, constraint)}
	}
	return outcome{versions: map[string]string{svcv1.DOCAVersionAnnotation: constraint}}
}
