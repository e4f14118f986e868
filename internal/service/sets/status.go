package sets

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

// Mere progress is written at most once in a time that grows with the set, within these bounds.
const (
	pacePerNode      = 20 * time.Millisecond
	minPace, maxPace = 500 * time.Millisecond, 20 * time.Second
	// maxReadyPace applies instead while the stored status claims that all is well.
	maxReadyPace = 2 * time.Second
)

// reconcileSet keeps a set's finalizer and status.
func (f *family[S]) reconcileSet(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, set := request.NamespacedName, fanout.Clone(f.set)
	if err := f.cluster.Client.Get(ctx, key, set); apierrors.IsNotFound(err) {
		f.written.Forget(key)
		f.scanned.Forget(key)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	deleting := set.GetDeletionTimestamp() != nil
	if !deleting {
		if err := f.prepare(ctx, set); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	if v := f.view(set); v.settled && *v.observed == set.GetGeneration() {
		if early := f.scanned.Early(key, f.clock.Now(), kube.Moment(int(*v.applied))); early > 0 {
			return reconcile.Result{RequeueAfter: early}, nil
		}
	}
	defer func() { f.scanned.Mark(key, f.clock.Now()) }()
	before := fanout.Clone(set)
	if f.settle != nil && !deleting {
		f.settle(set)
	}
	var placements []placement
	for _, c := range f.carriers {
		found, err := c.observe(ctx, set)
		if err != nil {
			return reconcile.Result{}, err
		}
		placements = append(placements, found...)
	}
	if deleting && len(placements) == 0 {
		controllerutil.RemoveFinalizer(set, f.finalizer)
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, f.cluster.Client, before, set))
	}
	selected, err := f.selected(ctx, set)
	if err != nil {
		return reconcile.Result{}, err
	}
	f.setStatus(set, count(selected, placements))
	if equality.Semantic.DeepEqual(before, set) {
		return reconcile.Result{}, nil
	}

	now, pace := f.clock.Now(), min(max(pacePerNode*time.Duration(max(len(selected), len(placements))), minPace), maxPace)
	if meta.IsStatusConditionTrue(*f.view(before).conditions, f.ready) {
		pace = min(pace, maxReadyPace)
	}
	if early := f.written.Early(key, now, pace); early > 0 && !milestone(f.view(before), f.view(set)) {
		return reconcile.Result{RequeueAfter: early}, nil
	}
	f.written.Mark(key, now)
	return reconcile.Result{}, client.IgnoreNotFound(kube.UpdateStatus(ctx, f.cluster.Client, before, set))
}

func (f *family[S]) prepare(ctx context.Context, set S) error {
	before := fanout.Clone(set)
	controllerutil.AddFinalizer(set, f.finalizer)
	if f.annotate != nil {
		if err := f.annotate(ctx, set); err != nil {
			return err
		}
	}
	return kube.Patch(ctx, f.cluster.Client, before, set)
}

// milestone reports whether a change of status is one that others wait for.
func milestone(old, updated view) bool {
	return *old.observed != *updated.observed || old.settled != updated.settled ||
		slices.ContainsFunc(*updated.conditions, func(c metav1.Condition) bool {
			return c.Status == metav1.ConditionTrue && !meta.IsStatusConditionTrue(*old.conditions, c.Type)
		})
}

// selected returns the names of the nodes that should have a set's template.
func (f *family[S]) selected(ctx context.Context, set S) (map[string]bool, error) {
	if set.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	var options []client.ListOption
	if selector := f.view(set).selector; selector != nil {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			return nil, nil // The status reports an invalid selector.
		}
		options = append(options, client.MatchingLabelsSelector{Selector: parsed})
	}
	nodes, err := fanout.Items[*corev1.Node](ctx, f.cluster.Cache, &corev1.NodeList{}, options...)
	names := make(map[string]bool, len(nodes))
	for _, node := range nodes {
		names[node.Name] = true
	}
	return names, err
}

// tally sorts the nodes that a set concerns.
type tally struct {
	selected, applied int
	// missing are selected nodes without the current template, and leaving are others that still have one.
	missing, leaving []string
	// unready has a line for each node that has the template and is not ready.
	unready []string
}

func count(selected map[string]bool, placements []placement) tally {
	t := tally{selected: len(selected)}
	applied := make(map[string]bool, len(placements))
	for _, p := range placements {
		switch {
		case !selected[p.node]:
			t.leaving = append(t.leaving, p.node)
		case p.current && !applied[p.node]:
			if applied[p.node] = true; p.unready != "" {
				t.unready = append(t.unready, "node "+p.node+": "+p.unready)
			}
		}
	}
	for node := range selected {
		if !applied[node] {
			t.missing = append(t.missing, node)
		}
	}
	t.applied = len(applied)
	return t
}

func (f *family[S]) setStatus(set S, t tally) {
	v := f.view(set)
	*v.observed, *v.applied, *v.ready = set.GetGeneration(), int32(t.applied), int32(t.applied-len(t.unready))
	stages := kube.Stages{
		Conditions: kube.Conditions{List: v.conditions, Generation: set.GetGeneration(), Now: f.clock.Now()},
		Types:      []string{f.reconciled, f.ready},
	}
	leaving := "these nodes have yet to let go: " + kube.Some(t.leaving)
	faults := f.faultsOf(client.ObjectKeyFromObject(set))
	switch problems := f.validate(set); {
	case set.GetDeletionTimestamp() != nil && len(faults) > 0:
		stages.AwaitingDeletion(f.reconciled, kube.Some(faults))
	case set.GetDeletionTimestamp() != nil:
		stages.AwaitingDeletion(f.reconciled, leaving)
	case len(problems) > 0:
		stages.Failure(f.reconciled, problems.ToAggregate().Error())
	case len(faults) > 0:
		stages.Error(f.reconciled, kube.Some(faults))
	case len(t.missing) > 0:
		stages.Pending(f.reconciled, fmt.Sprintf("%d of %d nodes lack the current template: %s", len(t.missing), t.selected, kube.Some(t.missing)))
	default:
		stages.Success(f.reconciled)
	}
	switch {
	case len(t.unready) > 0:
		stages.Pending(f.ready, fmt.Sprintf("%d of %d nodes are not ready: %s", len(t.unready), t.selected, kube.Some(t.unready)))
	case !meta.IsStatusConditionTrue(*v.conditions, f.reconciled):
		stages.Unknown(f.ready)
	case len(t.leaving) > 0:
		stages.Pending(f.ready, leaving)
	default:
		stages.Success(f.ready)
	}
	stages.Summarize()
}
