package maintenance

import (
	"context"
	"fmt"
	"maps"
	"reflect"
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
	clearedHold             = "hold"
	clearedDrainPrefix      = "drain/"
	clearedActionPrefix     = "action/"
	clearedCompletionPrefix = "completion/"
	clearedUsersPrefix      = "users/"
)

// effects is the sum of several changes' effects.
type effects struct {
	cordon      bool
	completions []completion
	drains      []maintenancev1.Drain
	taints      []corev1.Taint
	labels      map[string]string
	hold        bool
	actions     []string
}

func (e *effects) addDrain(drain *maintenancev1.Drain) {
	if drain != nil && !slices.ContainsFunc(e.drains, func(d maintenancev1.Drain) bool { return reflect.DeepEqual(d, *drain) }) {
		e.drains = append(e.drains, *drain)
	}
}

func (e *effects) cordons() bool { return e.cordon || len(e.completions)+len(e.drains) > 0 }

func wantedEffects(changes []member) effects {
	sum := effects{labels: map[string]string{}}
	for _, m := range changes {
		e := m.Effects
		sum.addDrain(e.Drain)
		sum.cordon = sum.cordon || e.Cordon
		if e.WaitForCompletion != nil {
			sum.completions = append(sum.completions, completion{*e.WaitForCompletion, m.answer.Registered.Time})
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
		if answer.Step == maintenancev1.StepWithdrawn {
			wanted.addDrain(answer.Drain)
		}
	}

	aboutPods := func(entry string) bool {
		return entry != clearedHold && !strings.HasPrefix(entry, clearedActionPrefix)
	}
	if node := v.ownNode(); node != nil && wanted.cordons() && !node.Spec.Unschedulable && slices.ContainsFunc(stop.Cleared, aboutPods) {
		// The Node was uncordoned and may have pods again. Record that before cordoning hides it.
		stop.Cleared = slices.DeleteFunc(stop.Cleared, aboutPods)
		return false, nil
	}
	if err := v.markNode(ctx, wanted); err != nil {
		return false, err
	}
	pods, err := v.clearPods(ctx, wanted)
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
	case len(pods.lines) > 0:
		v.wait(maintenancev1.PhaseDraining, pods.reason, kube.Some(pods.lines), pods.deadline)
	case !action.succeeded:
		v.wait(maintenancev1.PhaseDraining, maintenancev1.WaitCustomAction, action.message, v.rules.DrainDeadline)
	case held != "":
		v.wait(maintenancev1.PhaseDraining, maintenancev1.WaitHold, held, 0)
	default:
		return true, v.confirmSignals(ctx, signals)
	}
	return false, nil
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
