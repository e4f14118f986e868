package maintenance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// pollInterval is for waits that no watch ends: a refused eviction, a ConfigMap that is missing.
const pollInterval = 5 * time.Second

// Entries of Stop.Cleared.
const (
	clearedHold         = "hold"
	clearedDrainPrefix  = "drain/"
	clearedActionPrefix = "action/"
)

// effects is the sum of several changes' effects.
type effects struct {
	drains  []maintenancev1.Drain
	taints  []corev1.Taint
	labels  map[string]string
	hold    bool
	actions []string
}

func wantedEffects(changes []member) effects {
	sum := effects{labels: map[string]string{}}
	for _, m := range changes {
		e := m.Effects
		if e.Drain != nil && !slices.Contains(sum.drains, *e.Drain) {
			sum.drains = append(sum.drains, *e.Drain)
		}
		if e.Taint != nil {
			sum.taints = append(sum.taints, *e.Taint)
		}
		maps.Copy(sum.labels, e.Labels)
		sum.hold = sum.hold || e.Hold
		if e.CustomAction != "" && !slices.Contains(sum.actions, e.CustomAction) {
			sum.actions = append(sum.actions, e.CustomAction)
		}
	}
	return sum
}

// clear applies every effect that the stop's changes ask for, and reports
// whether all are complete. If not, it has said what the host waits for.
func (v *visit) clear(ctx context.Context) (bool, error) {
	stop := v.host.Status.Stop
	wanted := wantedEffects(active(v.host))
	for _, answer := range v.host.Status.Changes {
		if answer.Step == maintenancev1.StepWithdrawn && answer.Drain != nil && !slices.Contains(wanted.drains, *answer.Drain) {
			wanted.drains = append(wanted.drains, *answer.Drain)
		}
	}

	isDrain := func(entry string) bool { return strings.HasPrefix(entry, clearedDrainPrefix) }
	if node := v.ownNode(); node != nil && len(wanted.drains) > 0 && !node.Spec.Unschedulable && slices.ContainsFunc(stop.Cleared, isDrain) {
		// The Node was uncordoned and may have pods again. Record that before cordoning hides it.
		stop.Cleared = slices.DeleteFunc(stop.Cleared, isDrain)
		return false, nil
	}
	if err := v.markNode(ctx, wanted); err != nil {
		return false, err
	}
	pods, err := v.evict(ctx, wanted.drains)
	if err != nil {
		return false, err
	}
	signals, err := v.raiseSignals(ctx)
	if err != nil {
		return false, err
	}
	action, err := v.runActions(ctx, wanted.actions)
	if err != nil {
		return false, err
	}
	held := v.held(wanted.hold, signals)

	switch {
	case action.failed:
		v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitCustomActionFailed, action.message, 0)
	case len(pods) > 0:
		v.wait(maintenancev1.PhaseDraining, maintenancev1.WaitEviction, kube.Some(pods), v.rules.DrainDeadline)
	case !action.succeeded:
		v.wait(maintenancev1.PhaseDraining, maintenancev1.WaitCustomAction, action.message, v.rules.DrainDeadline)
	case held != "":
		v.wait(maintenancev1.PhaseDraining, maintenancev1.WaitHold, held, 0)
	default:
		return true, v.confirmSignals(ctx, signals)
	}
	return false, nil
}

// evict runs each drain that is not complete, and names the pods that are left.
func (v *visit) evict(ctx context.Context, drains []maintenancev1.Drain) ([]string, error) {
	stop, node := v.host.Status.Stop, v.ownNode()
	var left []string
	for _, spec := range drains {
		entry := clearedDrainPrefix + kube.JSONHash(spec)
		if node == nil || slices.Contains(stop.Cleared, entry) {
			continue
		}
		pods, err := v.drainer.Drain(ctx, node, spec)
		if err != nil {
			return nil, err
		}
		if len(pods) == 0 {
			stop.Cleared = append(stop.Cleared, entry)
		}
		left = append(left, pods...)
	}
	if len(left) == 0 {
		v.drainer.Done(v.host.Name)
	} else {
		v.comeBackIn(pollInterval)
	}
	return left, nil
}

// runActions runs each custom action that is not complete, and returns the outcome furthest from success.
func (v *visit) runActions(ctx context.Context, names []string) (jobOutcome, error) {
	stop := v.host.Status.Stop
	worst := jobOutcome{succeeded: true}
	for _, name := range names {
		entry := clearedActionPrefix + name
		if slices.Contains(stop.Cleared, entry) {
			continue
		}
		outcome := jobOutcome{message: fmt.Sprintf("custom action %s needs DPUNode %s, which is gone", name, v.host.Name)}
		if v.dpuNode != nil {
			var err error
			if outcome, err = v.runJob(ctx, v.actionJob(name)); err != nil {
				return outcome, err
			}
		}
		switch {
		case outcome.succeeded:
			stop.Cleared = append(stop.Cleared, entry)
		case !worst.failed:
			worst = outcome
		}
	}
	return worst, nil
}
