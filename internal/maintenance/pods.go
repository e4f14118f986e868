package maintenance

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// completion is a wait for pods to finish, and when its change was registered.
type completion struct {
	maintenancev1.Completion
	registered time.Time
}

// podsLeft are the pods that a stop waits for.
type podsLeft struct {
	reason   maintenancev1.WaitReason
	lines    []string
	deadline time.Duration
}

// clearPods lets pods finish, then evicts, then looks for device users, and stops at the first that leaves any.
func (v *visit) clearPods(ctx context.Context, wanted effects) (podsLeft, error) {
	if node := v.ownNode(); node != nil {
		for _, step := range []func(context.Context, *corev1.Node, effects) (podsLeft, error){v.awaitCompletion, v.evict, v.awaitDeviceUsers} {
			if left, err := step(ctx, node, wanted); err != nil || len(left.lines) > 0 {
				v.comeBackIn(pollInterval)
				return left, err
			}
		}
	}
	v.drainer.Done(v.host.Name)
	return podsLeft{}, nil
}

// until runs check unless the stop has the entry, and adds the entry once check leaves no pod.
func (v *visit) until(entry string, left *podsLeft, check func() ([]string, error)) error {
	stop := v.host.Status.Stop
	if slices.Contains(stop.Cleared, entry) {
		return nil
	}
	lines, err := check()
	if err == nil && len(lines) == 0 {
		stop.Cleared = append(stop.Cleared, entry)
	}
	left.lines = append(left.lines, lines...)
	return err
}

func (v *visit) awaitCompletion(ctx context.Context, node *corev1.Node, wanted effects) (podsLeft, error) {
	left := podsLeft{reason: maintenancev1.WaitCompletion}
	for _, c := range wanted.completions {
		err := v.until(clearedCompletionPrefix+kube.JSONHash(c.Completion), &left, func() ([]string, error) {
			if c.TimeoutSeconds > 0 {
				// The start is stored in whole seconds, and the pods are owed all of their time.
				began := slices.MaxFunc([]time.Time{v.host.Status.Stop.Started.Add(time.Second), c.registered}, time.Time.Compare)
				rest := began.Add(time.Duration(c.TimeoutSeconds) * time.Second).Sub(v.now)
				if rest <= 0 {
					return nil, nil
				}
				v.comeBackIn(rest)
			}
			return v.drainer.Unfinished(ctx, node, c.PodSelector)
		})
		if err != nil {
			return left, err
		}
	}
	return left, nil
}

func (v *visit) evict(ctx context.Context, node *corev1.Node, wanted effects) (podsLeft, error) {
	left := podsLeft{reason: maintenancev1.WaitEviction}
	var unfinished []maintenancev1.Drain
	for _, spec := range wanted.drains {
		before := len(left.lines)
		err := v.until(clearedDrainPrefix+kube.JSONHash(spec), &left, func() ([]string, error) {
			return v.drainer.Drain(ctx, node, spec, v.host.Status.Stop.Started.Time)
		})
		if err != nil {
			return left, err
		}
		if len(left.lines) > before {
			unfinished = append(unfinished, spec)
		}
	}
	left.deadline = v.drainDeadline(unfinished)
	return left, nil
}

// drainDeadline returns the shortest time that any of the drains has.
func (v *visit) drainDeadline(drains []maintenancev1.Drain) time.Duration {
	var shortest time.Duration
	for _, spec := range drains {
		own := v.rules.DrainDeadline
		if spec.TimeoutSeconds > 0 {
			own = time.Duration(spec.TimeoutSeconds) * time.Second
		}
		shortest = kube.Sooner(shortest, own)
	}
	return shortest
}

// awaitDeviceUsers looks once for each revision of a change: its requestor may bring the users back after its turn.
func (v *visit) awaitDeviceUsers(ctx context.Context, node *corev1.Node, wanted effects) (podsLeft, error) {
	left := podsLeft{reason: maintenancev1.WaitDeviceUsers, deadline: kube.Sooner(v.drainDeadline(wanted.drains), v.rules.DrainDeadline)}
	for _, m := range members(v.host, maintenancev1.StepAdmitted) {
		users := m.Effects.DeviceUsers
		if users == nil || m.State != maintenancev1.ChangePending {
			continue
		}
		entry := clearedUsersPrefix + kube.JSONHash([]string{m.Name, m.Revision, m.answer.Registered.UTC().Format(time.RFC3339Nano)})
		if err := v.until(entry, &left, func() ([]string, error) { return v.drainer.Users(ctx, node, users) }); err != nil {
			return left, err
		}
	}
	return left, nil
}
