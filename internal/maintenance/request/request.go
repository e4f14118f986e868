// Package request translates between a NodeMaintenance and the maintenance protocol. It makes no request itself.
package request

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
)

// limit keeps an operator that asks for every Node from getting them all at once.
var limit = maintenancev1.Limit{Pool: maintenancev1.Pool{Name: "the limit on NodeMaintenances (see a MaintenancePolicy's liftRequestorLimits)", Max: 1}}

// ChangeName names the change of a NodeMaintenance.
func ChangeName(key types.NamespacedName) string { return "nodemaintenance/" + key.String() }

// failure returns the condition with which the requestor has reported that its work failed, or nil.
func failure(request *nodemaintenance.NodeMaintenance) *metav1.Condition {
	for _, conditionType := range []string{"RequestorFailed", "Failed"} {
		if c := meta.FindStatusCondition(request.Status.Conditions, conditionType); c != nil && c.Status == metav1.ConditionTrue {
			return c
		}
	}
	return nil
}

// Over reports whether the Node may return to service.
func Over(request *nodemaintenance.NodeMaintenance) bool {
	return request.DeletionTimestamp != nil && len(request.Spec.AdditionalRequestors) == 0 && failure(request) == nil
}

// Change returns the change that a NodeMaintenance stands for, or what is wrong with its spec.
func Change(request *nodemaintenance.NodeMaintenance) (maintenancev1.Change, error) {
	spec := &request.Spec
	change := maintenancev1.Change{
		Name:      ChangeName(types.NamespacedName{Namespace: request.Namespace, Name: request.Name}),
		Requestor: maintenancev1.Requestor{Kind: nodemaintenance.Kind, Namespace: request.Namespace, Name: request.Name},
		Revision:  string(request.UID),
		Stage:     maintenancev1.StagePlaybook,
		State:     maintenancev1.ChangePending,
		Message:   "for " + spec.RequestorID,
		Effects:   maintenancev1.Effects{Cordon: ptr.Deref(spec.Cordon, true)},
		Limits:    []maintenancev1.Limit{limit},
	}
	if c := failure(request); c != nil {
		change.State, change.Message = maintenancev1.ChangeFailed, fmt.Sprintf("%s reports %s: %s", spec.RequestorID, c.Reason, c.Message)
	}
	if problems := validation.IsDNS1123Subdomain(spec.NodeName); len(problems) > 0 {
		return change, fmt.Errorf("spec.nodeName: %s", problems[0])
	}
	if wait := spec.WaitForPodCompletion; wait != nil && strings.TrimSpace(wait.PodSelector) != "" {
		if _, err := labels.Parse(wait.PodSelector); err != nil {
			return change, fmt.Errorf("spec.waitForPodCompletion.podSelector: %w", err)
		}
		change.Effects.WaitForCompletion = &maintenancev1.Completion{PodSelector: wait.PodSelector, TimeoutSeconds: ptr.Deref(wait.TimeoutSeconds, 0)}
	}
	var err error
	if spec.DrainSpec != nil {
		change.Effects.Drain, err = drain(spec.DrainSpec)
	}
	return change, err
}

func drain(spec *nodemaintenance.Drain) (*maintenancev1.Drain, error) {
	if _, err := labels.Parse(spec.PodSelector); err != nil {
		return nil, fmt.Errorf("spec.drainSpec.podSelector: %w", err)
	}
	d := &maintenancev1.Drain{
		PodSelector: spec.PodSelector, Force: ptr.Deref(spec.Force, false), DeleteEmptyDir: ptr.Deref(spec.DeleteEmptyDir, false),
		TimeoutSeconds: ptr.Deref(spec.TimeoutSeconds, 0),
	}
	var patterns []string
	for i, filter := range spec.PodEvictionFilters {
		if filter.ByResourceNameRegex == nil {
			continue
		}
		if _, err := regexp.Compile(*filter.ByResourceNameRegex); err != nil {
			return nil, fmt.Errorf("spec.drainSpec.podEvictionFilters[%d].byResourceNameRegex: %w", i, err)
		}
		patterns = append(patterns, *filter.ByResourceNameRegex)
	}
	if len(patterns) > 0 {
		d.Only = &maintenancev1.DeviceUsers{ResourcePatterns: patterns}
	}
	return d, nil
}

// Progress returns the reason and the message of the Ready condition. The host may be nil.
func Progress(host *maintenancev1.HostMaintenance, change *maintenancev1.Change) (reason, message string) {
	switch {
	case change.State == maintenancev1.ChangeFailed:
		return nodemaintenance.ReasonRequestorFailed, "the Node stays as it is until the requestor takes back its failure"
	case host == nil:
		return nodemaintenance.ReasonPending, ""
	case host.HasTurn(change.Name, change.Revision):
		return nodemaintenance.ReasonReady, ""
	}
	wait := ptr.Deref(host.Status.Wait, maintenancev1.Wait{})
	switch {
	case !host.InStop(change.Name):
		return nodemaintenance.ReasonPending, wait.Message
	case wait.Reason == maintenancev1.WaitCompletion:
		return nodemaintenance.ReasonWaitForPodCompletion, wait.Message
	case wait.Reason == maintenancev1.WaitEviction:
		return nodemaintenance.ReasonDraining, wait.Message
	}
	return nodemaintenance.ReasonScheduled, wait.Message
}
