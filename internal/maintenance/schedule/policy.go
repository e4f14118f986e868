package schedule

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

const defaultGateTimeout = 10 * time.Minute

// Policy is one MaintenancePolicy, ready to be applied.
type Policy struct {
	Name string
	// UID and Generation say which version of the object it is.
	UID        types.UID
	Generation int64
	maintenancev1.MaintenancePolicySpec
	// Problems are what the schema cannot refuse. A policy that has any admits no host.
	Problems field.ErrorList

	excluded, canaries hostSet
	windows            []window
}

// Compile reads a policy's selectors and windows.
func Compile(policy *maintenancev1.MaintenancePolicy) Policy {
	p, spec := Policy{Name: policy.Name, UID: policy.UID, Generation: policy.Generation, MaintenancePolicySpec: policy.Spec}, field.NewPath("spec")
	p.excluded = p.hostSet(p.Exclude, spec.Child("exclude"))
	if p.Canary != nil {
		p.canaries = p.hostSet(p.Canary.Hosts, spec.Child("canary", "hosts"))
	}
	for i, budget := range p.Topology {
		p.Problems = append(p.Problems, metav1validation.ValidateLabelName(budget.Key, spec.Child("topology").Index(i).Child("key"))...)
	}
	for i, label := range p.JobLabels {
		p.Problems = append(p.Problems, metav1validation.ValidateLabelName(label, spec.Child("jobLabels").Index(i))...)
	}
	for i, written := range p.Windows {
		if w, problem := compileWindow(written, spec.Child("windows").Index(i)); problem != nil {
			p.Problems = append(p.Problems, problem)
		} else {
			p.windows = append(p.windows, w)
		}
	}
	return p
}

// String names the policy as messages do.
func (p *Policy) String() string { return "MaintenancePolicy " + p.Name }

// GateTimeout returns how long the policy's health gate may take. It must have one.
func (p *Policy) GateTimeout() time.Duration {
	if timeout := p.HealthGate.Timeout; timeout != nil {
		return timeout.Duration
	}
	return defaultGateTimeout
}

func (p *Policy) hasBudget() bool { return p.MaxUnavailable != nil || len(p.Topology) > 0 }

func (p *Policy) soak() time.Duration {
	if p.Canary == nil || p.Canary.Soak == nil {
		return 0
	}
	return p.Canary.Soak.Duration
}

// allowed returns maxUnavailable as a number of hosts. What cannot be read allows none.
func (p *Policy) allowed(fleet int) int {
	scaled, err := intstr.GetScaledValueFromIntOrPercent(p.MaxUnavailable, fleet, false)
	if err == nil && p.MaxUnavailable.Type == intstr.String && p.MaxUnavailable.StrVal != "0%" {
		return max(1, scaled)
	}
	return scaled
}

// hostSet is a HostSelector. The zero value has no host.
type hostSet struct {
	names    sets.Set[string]
	selector labels.Selector
}

func (p *Policy) hostSet(written *maintenancev1.HostSelector, path *field.Path) hostSet {
	if written == nil {
		return hostSet{}
	}
	set := hostSet{names: sets.New(written.Names...)}
	if written.Selector == nil {
		return set
	}
	selector, err := metav1.LabelSelectorAsSelector(written.Selector)
	switch {
	case err != nil:
		p.Problems = append(p.Problems, field.Invalid(path.Child("selector"), field.OmitValueType{}, err.Error()))
	case selector.Empty():
		p.Problems = append(p.Problems, field.Required(path.Child("selector"), "an empty selector would pick every host"))
	default:
		set.selector = selector
	}
	return set
}

func (s hostSet) has(name string, machine Machine) bool {
	return s.names.Has(name) || (s.selector != nil && s.selector.Matches(labels.Set(machine.Labels)))
}

// barrier says why a policy admits no host at all, given how many stops have failed. Otherwise it has no reason.
func (p *Policy) barrier(failures int) Verdict {
	switch {
	case p.Paused:
		return Verdict{Reason: maintenancev1.WaitPaused, Message: p.String() + " is paused"}
	case len(p.Problems) > 0:
		return Verdict{Reason: maintenancev1.WaitInvalidPolicy, Message: fmt.Sprintf("%s cannot be applied: %v", p, p.Problems.ToAggregate())}
	case p.HaltAfterFailures != nil && failures >= int(*p.HaltAfterFailures):
		return Verdict{Reason: maintenancev1.WaitHalted, Message: fmt.Sprintf(
			"%s spec.haltAfterFailures (%d) has been reached; retry or skip the hosts that have failed", p, *p.HaltAfterFailures)}
	}
	return Verdict{}
}
