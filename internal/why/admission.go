package why

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// refineAdmission explains a host that a limit or a policy holds back, and reports whether it is one.
func (w *World) refineAdmission(f *finding, m *maintenancev1.HostMaintenance) bool {
	status := m.Status.Wait
	switch status.Reason {
	case maintenancev1.WaitGathering:
	case maintenancev1.WaitLimitReached, maintenancev1.WaitSlot:
		for _, pool := range poolsOf(m) {
			if strings.Contains(status.Message, pool.Name+",") {
				f.next = []Ref{{Kind: KindLimit, Name: pool.Name}}
			}
		}
	case maintenancev1.WaitGoesLast:
		f.remedy = wait("Nothing: a host that runs the manager or a control plane goes last, and alone.")
		f.next = w.stopped(m.Name)
		f.stuckAt = max(1, len(f.next))
	case maintenancev1.WaitSkipped:
		f.remedy = act("Someone has passed this revision over on this host. A new revision is made as usual. To make this one after all, undo the skip.", skip(m.Name)+" --undo")
	case maintenancev1.WaitPaused, maintenancev1.WaitBudget, maintenancev1.WaitTopology, maintenancev1.WaitWindow,
		maintenancev1.WaitCanary, maintenancev1.WaitCanaryFailed, maintenancev1.WaitHalted, maintenancev1.WaitInvalidPolicy:
		named := w.mentions("", status.Message)
		for _, policy := range w.Policies {
			ref := refOf(fleet.KindPolicy, policy)
			if slices.Contains(named, ref) || (status.Reason == maintenancev1.WaitPaused && policy.Spec.Paused) {
				f.parts = append(f.parts, w.rule(policy, Step{Ref: ref, Reason: f.Reason, Message: status.Message}))
			}
		}
	default:
		return false
	}
	return true
}

func poolsOf(m *maintenancev1.HostMaintenance) []maintenancev1.Pool {
	var pools []maintenancev1.Pool
	for i := range m.Spec.Changes {
		change := &m.Spec.Changes[i]
		for _, limit := range change.Limits {
			pools = append(pools, limit.Pool)
		}
		if change.Slot != nil {
			pools = append(pools, *change.Slot)
		}
	}
	return pools
}

// stopped returns the hosts but one that are in a stop and count against the limits.
func (w *World) stopped(except string) []Ref {
	if w.inStop == nil {
		w.inStop = []Ref{}
		for _, m := range w.Maintenances {
			if m.Status.Stop != nil && !m.Status.Stop.NodeGone && !m.SetAside() {
				w.inStop = append(w.inStop, Host(m.Name))
			}
		}
		slices.SortFunc(w.inStop, func(a, b Ref) int { return strings.Compare(a.Name, b.Name) })
	}
	return slices.DeleteFunc(slices.Clone(w.inStop), func(r Ref) bool { return r.Name == except })
}

// limit explains a full pool by those who hold its places.
func (w *World) limit(ref Ref) *finding {
	var holders []string
	size := 1
	for _, m := range w.Maintenances {
		for _, pool := range poolsOf(m) {
			if pool.Name == ref.Name {
				size = max(size, int(pool.Max))
			}
		}
		if holds(m, ref.Name) {
			holders = append(holders, m.Name)
		}
	}
	if len(holders) == 0 {
		return nil
	}
	slices.Sort(holders)
	f := &finding{
		Step:    Step{Ref: ref, Reason: "Full", Message: fmt.Sprintf("it allows %d, and is taken by %s", size, kube.Some(holders))},
		remedy:  wait("Nothing: the queue moves as those hosts finish. For more at once, raise that field."),
		stuckAt: min(size, len(holders)),
	}
	for _, holder := range holders {
		f.next = append(f.next, Host(holder))
	}
	return f
}

func holds(m *maintenancev1.HostMaintenance, pool string) bool {
	if m.SetAside() {
		return false
	}
	if stop := m.Status.Stop; stop != nil && !stop.NodeGone && slices.ContainsFunc(stop.Limits, func(l maintenancev1.HeldLimit) bool { return l.Name == pool }) {
		return true
	}
	return slices.ContainsFunc(m.Status.Changes, func(answer maintenancev1.ChangeStatus) bool { return answer.Slot == pool }) ||
		slices.ContainsFunc(m.Spec.Changes, func(c maintenancev1.Change) bool {
			return c.State != maintenancev1.ChangeConfirmed && slices.ContainsFunc(c.Limits, func(l maintenancev1.Limit) bool { return l.Name == pool && l.Unavailable })
		})
}

// policy explains a policy that admits no host.
func (w *World) policy(ref Ref) *finding {
	policy := find[*maintenancev1.MaintenancePolicy](w, ref)
	if policy == nil {
		return nil
	}
	if policy.Spec.Paused {
		return w.rule(policy, Step{Ref: ref, Reason: string(maintenancev1.WaitPaused)})
	}
	if admitting := meta.FindStatusCondition(policy.Status.Conditions, maintenancev1.ConditionAdmitting); admitting != nil && admitting.Status == metav1.ConditionFalse {
		return w.rule(policy, Step{Ref: ref, Reason: admitting.Reason, Message: admitting.Message, Since: admitting.LastTransitionTime.Time})
	}
	return nil
}

// rule explains the rule of a policy that the step's reason names.
func (w *World) rule(policy *maintenancev1.MaintenancePolicy, step Step) *finding {
	f, edit := &finding{Step: step}, kubectl("edit", step.Ref)
	switch maintenancev1.WaitReason(step.Reason) {
	case maintenancev1.WaitPaused:
		f.Message = "it is paused, and admits no further host"
		f.remedy = act("Resume when the changes that should share a stop have been applied.", kubectl("patch", step.Ref, "--type=merge", "-p", `{"spec":{"paused":false}}`))
		if policy.Name == "rollout" {
			f.commands = []string{"pitcrew rollout resume"}
		}
	case maintenancev1.WaitBudget, maintenancev1.WaitTopology:
		w.refineBudget(f, policy)
	case maintenancev1.WaitWindow:
		f.remedy = wait("Nothing: hosts stop in a window that has room for the whole stop. To go sooner, add a window or widen one.", edit)
		if strings.Contains(step.Message, "no window is long enough") {
			f.remedy = act("This host will never be stopped. Widen a window, or lower spec.stopEstimate if the fleet has had no stop like this one.", edit)
		}
	case maintenancev1.WaitCanary, maintenancev1.WaitCanaryFailed:
		f.remedy, f.stuckAt = wait("Nothing: the other hosts follow once the canaries are back and have soaked."), 1
		for _, canary := range policy.Status.Canaries {
			for _, host := range canary.Hosts {
				f.next = append(f.next, Host(host))
			}
		}
		if step.Reason == string(maintenancev1.WaitCanaryFailed) {
			f.remedy = act("A canary is unhealthy after the change, so no other host gets it. Revert or mend the change; if the host alone is at fault, mend or skip it.")
		}
	case maintenancev1.WaitHalted:
		f.remedy = act("Too many stops have failed. Mend and retry those hosts, or skip them.", "pitcrew rollout retry --all")
		f.next = slices.DeleteFunc(w.stopped(""), func(r Ref) bool { return w.Maintenance(r.Name).Status.Stop.Failure == "" })
	default:
		f.remedy = act("Mend the policy. No host is admitted until then.", edit)
	}
	return f
}

// refineBudget leads to the hosts that are down, once those that will not come back by themselves fill the budget.
func (w *World) refineBudget(f *finding, policy *maintenancev1.MaintenancePolicy) {
	f.remedy = wait("Nothing: the queue moves as hosts return to service. For more at once, raise the budget.", kubectl("edit", f.Ref))
	budget := policy.Status.Budget
	if budget == nil {
		return
	}
	byCount := f.Reason == string(maintenancev1.WaitBudget) && budget.MaxUnavailable != nil
	if byCount {
		f.Message = fleet.BudgetSum(budget)
		if *budget.MaxUnavailable == 0 {
			f.remedy = act("The budget allows no host to stop. Raise spec.maxUnavailable.", kubectl("edit", f.Ref))
			return
		}
	}
	for _, down := range budget.Down {
		if down.Cause == maintenancev1.DownStopped {
			continue
		}
		node := w.node(nodeRef(down.Name))
		if node == nil {
			node = &finding{Step: Step{Ref: nodeRef(down.Name), Reason: string(down.Cause), Message: "the Node is out of service, and not for a stop of pitcrew's"}}
		}
		node.remedy = act("This host was down for a reason of its own, and uses up the budget. Bring it back, or list it in spec.exclude of "+f.String()+", and the rollout goes on.",
			kubectl("describe", node.Ref), kubectl("edit", f.Ref))
		f.parts = append(f.parts, node)
	}
	f.next = w.stopped("")
	f.stuckAt = len(f.parts) + len(f.next)
	if byCount {
		unnamed := int(budget.NotReady+budget.Cordoned) - len(f.parts)
		f.stuckAt = min(f.stuckAt, int(*budget.MaxUnavailable)-unnamed)
	}
	// The coordinator says so when the hosts that stay down leave no room.
	if admitting := meta.FindStatusCondition(policy.Status.Conditions, maintenancev1.ConditionAdmitting); f.stuckAt < 1 || (admitting != nil && admitting.Reason == f.Reason) {
		f.stuckAt = 1
	}
}
