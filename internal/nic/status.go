package nic

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
	"github.com/pitcrew/pitcrew/internal/nic/upgrade"
)

// progressInterval is the least time between two reports of a policy that stays
// notReady. A large fleet has news all the time, and for longer.
func progressInterval(nodes int) time.Duration {
	return min(max(time.Second, time.Duration(nodes)*50*time.Millisecond), 5*time.Second)
}

const noNICs = "no node has the label " + nicv1.NICLabel + "=true, which Node Feature Discovery or the detector sets"

func hasNIC(node corev1.Node) bool { return node.Labels[nicv1.NICLabel] == "true" }

// ignore answers a policy of another name.
func (p *pass) ignore(ctx context.Context) error {
	if p.policy == nil {
		return nil
	}
	before := p.policy.DeepCopy()
	p.setState(nicv1.StateIgnore, "Ignored", "only the NicClusterPolicy named "+nicv1.PolicyName+" counts")
	return client.IgnoreNotFound(kube.UpdateStatus(ctx, p.Client, before, p.policy))
}

func (p *pass) setState(state nicv1.State, reason, message string) {
	status := &p.policy.Status
	status.State, status.Reason = state, kube.Truncate(message)
	kube.Conditions{List: &status.Conditions, Generation: p.policy.Generation, Now: p.now}.Set(nicv1.ConditionReady, state == nicv1.StateReady, reason, message)
}

// save sums up the components, and writes the status if it has changed.
func (p *pass) save(ctx context.Context, states []nicv1.AppliedState) error {
	before := p.policy.DeepCopy()
	var messages []string
	for _, worst := range []nicv1.State{nicv1.StateError, nicv1.StateNotReady, nicv1.StateReady} {
		for _, s := range states {
			if s.State == worst && s.Message != "" {
				messages = append(messages, s.Name+": "+s.Message)
			}
		}
	}
	has := func(state nicv1.State) bool {
		return slices.ContainsFunc(states, func(s nicv1.AppliedState) bool { return s.State == state })
	}
	state, reason := nicv1.StateReady, "Ready"
	switch {
	case has(nicv1.StateError):
		state, reason = nicv1.StateNotReady, "Error"
	case has(nicv1.StateNotReady):
		state, reason = nicv1.StateNotReady, "NotReady"
	}
	p.policy.Status.AppliedStates = states
	p.setState(state, reason, strings.Join(messages, ". "))
	if equality.Semantic.DeepEqual(before.Status, p.policy.Status) {
		return nil
	}

	key, was := client.ObjectKeyFromObject(p.policy), meta.FindStatusCondition(before.Status.Conditions, nicv1.ConditionReady)
	if was != nil && was.ObservedGeneration == p.policy.Generation && was.Reason == reason && state != nicv1.StateReady {
		if early := p.written.Early(key, p.now, progressInterval(len(p.cluster))); early > 0 {
			p.comeBackIn(early)
			return nil
		}
	}
	p.written.Mark(key, p.now)
	return client.IgnoreNotFound(kube.UpdateStatus(ctx, p.Client, before, p.policy))
}

// reported returns what the status says of a component at this generation, if it does.
func (p *pass) reported(name string) (standing, bool) {
	ready := meta.FindStatusCondition(p.policy.Status.Conditions, nicv1.ConditionReady)
	i := slices.IndexFunc(p.policy.Status.AppliedStates, func(s nicv1.AppliedState) bool { return s.Name == name })
	if ready == nil || ready.ObservedGeneration != p.policy.Generation || i < 0 {
		return standing{}, false
	}
	return standing{p.policy.Status.AppliedStates[i].State, p.policy.Status.AppliedStates[i].Message}, true
}

// member is a node that gets a driver.
type member struct {
	node *corev1.Node
	pool string
}

// driverStanding goes by the pods: a DaemonSet also counts as outdated those that differ in nothing that the driver sees.
func driverStanding(driver *nicv1.OFEDDriverSpec, members []member, pods []*corev1.Pod, targets map[string]upgrade.Target) standing {
	byNode := make(map[string][]*corev1.Pod, len(pods))
	for _, pod := range pods {
		byNode[upgrade.NodeOf(pod)] = append(byNode[upgrade.NodeOf(pod)], pod)
	}
	var stuck, underWay []string
	for _, m := range members {
		name, pod := m.node.Name, upgrade.PodOf(byNode[m.node.Name], m.pool)
		outdated := pod != nil && upgrade.Outdated(m.node, pod, targets[m.pool].Revision)
		switch {
		case !outdated && upgrade.Loaded(pod):
		case !kube.NodeReady(m.node):
			stuck = append(stuck, name+" is not Ready")
		case outdated && !driver.AutoUpgrade():
			stuck = append(stuck, name+" has an outdated pod, and autoUpgrade is off")
		case outdated && m.node.Labels[nicv1.SkipLabel] == "true":
			stuck = append(stuck, name+" has the label "+nicv1.SkipLabel)
		case pod != nil && upgrade.Trouble(pod) != "":
			stuck = append(stuck, name+": "+upgrade.Trouble(pod))
		case m.node.Labels[nicv1.UpgradeStateLabel] == string(nicv1.UpgradeFailed):
			stuck = append(stuck, name+" has failed its upgrade")
		default:
			underWay = append(underWay, name)
		}
	}
	if len(stuck)+len(underWay) == 0 {
		return standing{state: nicv1.StateReady}
	}
	message := fmt.Sprintf("%d of %d nodes have the driver", len(members)-len(stuck)-len(underWay), len(members))
	if len(stuck) > 0 {
		return standing{nicv1.StateNotReady, message + ": " + kube.Some(stuck)}
	}
	return standing{nicv1.StateNotReady, message + ": waiting for " + kube.Some(underWay)}
}

// labelNote names the nodes with a NIC that lack discovered labels, if there are any.
func labelNote(nodes []corev1.Node) string {
	var lines []string
	for i := range nodes {
		node := &nodes[i]
		placed := node.Labels[nicv1.PoolLabel] != ""
		if !placed && !hasNIC(*node) {
			continue
		}
		if missing := stack.MissingLabels(node); len(missing) > 0 {
			fate := " gets no driver without "
			if placed {
				fate = " keeps its driver without "
			}
			lines = append(lines, node.Name+fate+strings.Join(missing, ", "))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "labels from Node Feature Discovery are missing: " + kube.Some(lines)
}
