package maintenance

import (
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/hook"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

const clearedGatePrefix = "health/"

// passGates reports whether the Node has passed every policy's health gate. If not, it has said what the host waits for.
func (v *visit) passGates(ctx context.Context) (bool, error) {
	if v.ownNode() == nil || !slices.ContainsFunc(v.host.Status.Changes, func(c maintenancev1.ChangeStatus) bool { return c.Started }) {
		return true, nil
	}
	for i := range v.rules.Policies {
		if p := &v.rules.Policies[i]; p.HealthGate != nil {
			if passed, err := v.passGate(ctx, p); err != nil || !passed {
				return false, err
			}
		}
	}
	return true, nil
}

func (v *visit) passGate(ctx context.Context, p *schedule.Policy) (bool, error) {
	stop, gate, id := v.host.Status.Stop, p.HealthGate, v.gateID(p)
	wait := func(message string) {
		v.wait(maintenancev1.PhaseVerifying, maintenancev1.WaitHealthGate, p.String()+" spec.healthGate: "+message, p.GateTimeout())
	}
	if entry := clearedGatePrefix + id + "/condition"; gate.NodeCondition != nil && !slices.Contains(stop.Cleared, entry) {
		if problem := v.conditionProblem(gate.NodeCondition); problem != "" {
			wait(problem)
			v.comeBackIn(pollInterval) // A heartbeat alone wakes nobody.
			return false, nil
		}
		stop.Cleared = append(stop.Cleared, entry)
	}
	entry := clearedGatePrefix + id + "/job"
	if gate.Job == nil || slices.Contains(stop.Cleared, entry) {
		return true, nil
	}
	outcome, err := v.runJob(ctx, jobSpec{
		namespace: gate.Job.Namespace, name: gateJobName(v.host.Name, id), step: v.stepID(), configMap: gate.Job.ConfigMap, owner: v.host,
		build: func(source *corev1.ConfigMap, _ hook.Host) (batchv1.JobSpec, error) {
			return hook.HealthCheck(source, v.host.Name, p.GateTimeout())
		},
	})
	switch {
	case err != nil:
	case outcome.succeeded:
		// The release deletes the Job. Were the pass not stored first, a crash in between would run it on a Node in service.
		stop.Cleared = append(stop.Cleared, entry)
	case outcome.failed:
		v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitHealthGateFailed, p.String()+" spec.healthGate: "+outcome.message, 0)
	default:
		wait(outcome.message)
	}
	return false, err
}

// gateID changes with the gate, and with anything more that is done to the host, so that it is then checked again.
func (v *visit) gateID(p *schedule.Policy) string {
	var made []string
	for _, answer := range v.host.Status.Changes {
		if answer.Started {
			made = append(made, answer.Name, answer.Revision)
		}
	}
	return kube.JSONHash(struct {
		Policy, Stop string
		Gate         *maintenancev1.HealthGate
		Made         []string
		Reboots      int32
	}{p.Name, v.stepID(), p.HealthGate, made, v.host.Status.Reboots})
}

// gateJobName leaves the name short enough for the label that a Job puts on its pods.
func gateJobName(host, id string) string {
	suffix := "-health-" + id
	return strings.TrimRight(host[:min(len(host), validation.DNS1123LabelMaxLength-len(suffix))], ".-") + suffix
}

func (v *visit) conditionProblem(wanted *maintenancev1.NodeConditionGate) string {
	began := kube.Seconds(v.now)
	if wait := v.host.Status.Wait; wait != nil && wait.Reason == maintenancev1.WaitHealthGate {
		began = wait.Since
	}
	switch condition := schedule.NodeCondition(v.ownNode(), wanted.Type); {
	case condition == nil:
		return "the Node has no condition " + wanted.Type
	case condition.Status != wanted.Status:
		return strings.TrimSuffix(fmt.Sprintf("the Node's condition %s is %s, not %s: %s", wanted.Type, condition.Status, wanted.Status, condition.Message), ": ")
	case wanted.Fresh && condition.LastHeartbeatTime.Before(&began):
		return "the Node's condition " + wanted.Type + " has not been reported since the changes were confirmed"
	}
	return ""
}
