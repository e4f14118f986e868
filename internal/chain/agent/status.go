package agent

import (
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/bridge"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// maxRequest bounds the part of a request for counters that is echoed in status.
const maxRequest = 64

func set(conditions kube.Conditions, conditionType string, problem bridge.Problem) {
	if problem.None() {
		problem.Reason = svcv1.ReasonSuccess
	}
	conditions.Set(conditionType, problem.Reason == svcv1.ReasonSuccess, problem.Reason, problem.Message)
}

// summarize sets an object's one stage, and Ready from it.
func summarize(conditions kube.Conditions, stage string, problem bridge.Problem) {
	set(conditions, stage, problem)
	kube.Stages{Conditions: conditions, Types: []string{stage}}.Summarize()
}

// leaving is the state of something that is being deleted.
func (r report) leaving() bridge.Problem {
	problem := bridge.Problem{Reason: svcv1.ReasonAwaitingDeletion, Message: "it has been taken off the switch"}
	if r.Err != nil {
		problem.Message = "it cannot be taken off the switch: " + r.Err.Error()
	}
	return problem
}

func (r report) problemOf(i ports.Interface) bridge.Problem {
	if i.Leaving {
		return r.leaving()
	}
	return r.Interface(i)
}

func (r report) interfaceStatus(object *svcv1.ServiceInterface, now time.Time) client.Object {
	object = object.DeepCopy()
	object.Status.ObservedGeneration = object.Generation
	summarize(kube.Conditions{List: &object.Status.Conditions, Generation: object.Generation, Now: now},
		svcv1.ConditionServiceInterfaceReconciled, r.problemOf(ports.FromObject(object)))
	return object
}

// groupStatus answers for each entry, and keeps the parameters and conditions that others have written.
func (r report) groupStatus(group *svcv1.NodeServiceInterfaces, now time.Time) client.Object {
	group = group.DeepCopy()
	conditions := func(list *[]metav1.Condition) kube.Conditions {
		return kube.Conditions{List: list, Generation: group.Generation, Now: now}
	}
	var (
		statuses []svcv1.InterfaceEntryStatus
		overall  bridge.Problem
		messages []string
	)
	for _, entry := range group.Spec.Interfaces {
		status := svcv1.InterfaceEntryStatus{Name: entry.Name}
		if n := slices.IndexFunc(group.Status.InterfaceStatuses, func(s svcv1.InterfaceEntryStatus) bool { return s.Name == entry.Name }); n >= 0 {
			status = group.Status.InterfaceStatuses[n]
		}
		i := ports.FromEntry(group, entry)
		problem, own := r.problemOf(i), conditions(&status.Conditions)
		set(own, svcv1.ConditionReady, problem)
		switch {
		case !i.Leaving:
			own.Remove(svcv1.ConditionResourceReleased)
		case r.Err == nil:
			problem = bridge.Problem{}
			fallthrough
		default:
			set(own, svcv1.ConditionResourceReleased, problem)
		}
		if !problem.None() {
			overall, messages = overall.Worse(problem), append(messages, entry.Name+": "+problem.Message)
		}
		statuses = append(statuses, status)
	}
	overall.Message = kube.Some(messages)
	group.Status.InterfaceStatuses, group.Status.ObservedGeneration = statuses, group.Generation
	summarize(conditions(&group.Status.Conditions), svcv1.ConditionNodeServiceInterfacesReconciled, overall)
	return group
}

func (r report) chainStatus(chain *svcv1.ServiceChain, now time.Time) client.Object {
	chain = chain.DeepCopy()
	status, key, problem := &chain.Status, client.ObjectKeyFromObject(chain), r.leaving()
	if chain.DeletionTimestamp == nil {
		problem = r.Chain(key)
	}
	status.ObservedGeneration = chain.Generation
	summarize(kube.Conditions{List: &status.Conditions, Generation: chain.Generation, Now: now}, svcv1.ConditionServiceChainReconciled, problem)

	// While the switch cannot be read the ports stay listed, since the list is also the chain's title to them.
	wiring := svcv1.ChainWiring{Switches: withoutCounters(status.Switches), SwitchesGeneration: status.SwitchesGeneration}
	readable := r.Wired && chain.DeletionTimestamp == nil
	if readable {
		wiring.Switches, wiring.SwitchesGeneration = r.Switches(key, false), chain.Generation
	}
	request := chain.Annotations[svcv1.CountersRequestAnnotation]
	if len(request) > maxRequest {
		request = ""
	}
	answered := status.Counters != nil && status.Counters.Request == request
	switch {
	case (answered || request == "") && reflect.DeepEqual(wiring.Switches, withoutCounters(status.Switches)):
		status.SwitchesGeneration = wiring.SwitchesGeneration
		return chain // An earlier reading stands until a port changes.
	case request != "":
		wiring.Counters = &svcv1.CountersReading{Request: request, Time: kube.Seconds(now)}
		if readable {
			wiring.Switches = r.Switches(key, true)
		}
	}
	status.ChainWiring = wiring
	return chain
}

func withoutCounters(switches []svcv1.WiredSwitch) []svcv1.WiredSwitch {
	switches = (&svcv1.ChainWiring{Switches: switches}).DeepCopy().Switches
	for _, sw := range switches {
		for n := range sw.Ports {
			sw.Ports[n].Counters = nil
		}
	}
	return switches
}
