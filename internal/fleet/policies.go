package fleet

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// Policy is how the fleet stands against a MaintenancePolicy.
type Policy struct {
	Name string `json:"name"`
	// Hold is nil unless the policy keeps every waiting host back. Its reason is that of the hosts' wait.
	Hold *Hold `json:"hold,omitempty"`
	// Rules has a line for each rule that has a state.
	Rules []Rule `json:"rules"`
	// Budget and Window are those of the policy's status.
	Budget *maintenancev1.BudgetStatus `json:"budget,omitempty"`
	Window *maintenancev1.WindowStatus `json:"window,omitempty"`
	// Failures counts the open stops that have failed.
	Failures int `json:"failures"`
}

// Rule is the state of one rule of a policy, in words.
type Rule struct {
	// Name is budget, topology, window, canary or failures.
	Name  string `json:"name"`
	State string `json:"state"`
}

// BudgetSum spells out what a budget counts.
func BudgetSum(b *maintenancev1.BudgetStatus) string {
	text := fmt.Sprintf("%d of %d hosts down (%d stopped + %d not Ready + %d cordoned)", b.Unavailable, b.Hosts, b.Stopped, b.NotReady, b.Cordoned)
	if b.MaxUnavailable != nil {
		text += fmt.Sprintf(", %d allowed", *b.MaxUnavailable)
	}
	if b.Excluded > 0 {
		text += fmt.Sprintf("; %d more excluded", b.Excluded)
	}
	return text
}

func (s *summary) addPolicy(policy *maintenancev1.MaintenancePolicy) {
	if policy.Spec.Paused {
		s.Paused, s.PausedBy = true, append(s.PausedBy, policy.Name)
	}
	status := policy.Status.DeepCopy()
	p := Policy{Name: policy.Name, Rules: []Rule{}, Budget: status.Budget, Window: status.Window, Failures: int(status.Failures)}
	rule := func(name, format string, args ...any) {
		p.Rules = append(p.Rules, Rule{name, Printable(fmt.Sprintf(format, args...))})
	}
	if c := meta.FindStatusCondition(status.Conditions, maintenancev1.ConditionAdmitting); c != nil && c.Status == metav1.ConditionFalse && !policy.Spec.Paused {
		p.Hold = &Hold{Reason: Printable(c.Reason), Message: Printable(c.Message), Since: c.LastTransitionTime.UTC()}
	}
	if budget := status.Budget; budget != nil {
		rule("budget", "%s", BudgetSum(budget))
		for i := range budget.Down {
			budget.Down[i].Name = Printable(budget.Down[i].Name)
		}
		for i := range budget.Topology {
			topology := &budget.Topology[i]
			rule("topology", "%s", domains(policy, topology))
			for j := range topology.Domains {
				topology.Domains[j] = Printable(topology.Domains[j])
			}
			topology.Key = Printable(topology.Key)
		}
	}
	switch window := status.Window; {
	case window == nil:
	case window.Open && window.Closes != nil:
		rule("window", "open until %s", instant(window.Closes))
	case window.Open:
		rule("window", "open")
	case window.Opens != nil:
		rule("window", "closed; opens %s", instant(window.Opens))
	default:
		rule("window", "closed")
	}
	for _, canary := range status.Canaries {
		switch {
		case len(canary.Failed) > 0:
			rule("canary", "%s: failed on %s", canary.Requestor, strings.Join(canary.Failed, ", "))
		case len(canary.Hosts) == 0:
			rule("canary", "%s: not begun", canary.Requestor)
		case canary.SoakEnds != nil:
			rule("canary", "%s: on %s, soaking until %s", canary.Requestor, strings.Join(canary.Hosts, ", "), instant(canary.SoakEnds))
		default:
			rule("canary", "%s: on %s", canary.Requestor, strings.Join(canary.Hosts, ", "))
		}
	}
	if halt := policy.Spec.HaltAfterFailures; halt != nil {
		rule("failures", "%d, and the rollout halts at %d", status.Failures, *halt)
	}
	if len(p.Rules) > 0 || p.Hold != nil {
		s.Policies = append(s.Policies, p)
	}
}

func domains(policy *maintenancev1.MaintenancePolicy, status *maintenancev1.TopologyStatus) string {
	text := status.Key + ": no host down"
	if len(status.Domains) > 0 {
		text = status.Key + ": hosts down in " + strings.Join(status.Domains, ", ")
	}
	for _, budget := range policy.Spec.Topology {
		if budget.Key == status.Key {
			text += fmt.Sprintf(", %d at a time", budget.MaxDomains)
		}
	}
	return text
}

func instant(t *metav1.Time) string { return t.UTC().Format("Mon " + time.DateOnly + " 15:04 MST") }
