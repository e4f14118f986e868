package maintenance

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// machine is the Node and the DPUNode that share a host's name. Either may be nil.
type machine struct {
	node    *corev1.Node
	dpuNode *provisioningv1.DPUNode
	// runsManager is true if this process is on the machine.
	runsManager bool
}

// findMachine finds a DPUNode's namespace through index, and reads the objects through reader.
func findMachine(ctx context.Context, index, reader client.Reader, name string, options ...client.GetOption) (machine, error) {
	node, err := kube.Find[corev1.Node](ctx, reader, "", name, options...)
	if err != nil {
		return machine{}, err
	}
	var list provisioningv1.DPUNodeList
	if err := index.List(ctx, &list, client.MatchingFields{kube.IndexDPUNodeByName: name}, client.UnsafeDisableDeepCopy); err != nil || len(list.Items) == 0 {
		return machine{node: node}, err
	}
	dpuNode, err := kube.Find[provisioningv1.DPUNode](ctx, reader, list.Items[0].Namespace, name, options...)
	return machine{node: node, dpuNode: dpuNode}, err
}

func isControlPlane(node *corev1.Node) bool {
	_, ok := node.Labels["node-role.kubernetes.io/control-plane"]
	return ok
}

// obstacle says why the machine cannot be stopped as the host's queued changes ask.
func (m machine) obstacle(host *maintenancev1.HostMaintenance) string {
	for i := range host.Spec.Changes {
		change := &host.Spec.Changes[i]
		if !schedule.Ready(change) || !schedule.Queued(host, change) {
			continue
		}
		effects := change.Effects
		var problem string
		switch {
		case m.node == nil && effects.NeedsNode():
			problem = fmt.Sprintf("its node effect needs a Node named %s, and there is none; name the DPUNode after the host's Node, or choose another effect", host.Name)
		case m.dpuNode == nil && (effects.Hold || effects.CustomAction != ""):
			problem = "its node effect needs a DPUNode named " + host.Name + ", and there is none"
		case m.runsManager && change.Stage == maintenancev1.StageFlash && effects.Drain == nil:
			problem = "the manager runs on this host, and the flash would cut it off; move the manager, or use the drain effect, which does"
		case change.Reboot != maintenancev1.RebootNone && !m.canRebootFromWithin(change.Reboot, change.RebootPod):
			problem = m.cannotReboot(host.Name)
		}
		if problem != "" {
			return fmt.Sprintf("%s of %s: %s", change.Name, change.Requestor, problem)
		}
	}
	return ""
}

func (m machine) cannotReboot(name string) string {
	if m.dpuNode == nil {
		return "a reboot needs a DPUNode named " + name + " to say how, and there is none; only a SystemReboot of a Node can be left to the change's rebootPod"
	}
	if m.rebootsByAgent() {
		return m.agentCannotReboot()
	}
	if method := m.dpuNode.Spec.NodeRebootMethod; method.External == nil && method.Script == nil {
		return "a reboot needs spec.nodeRebootMethod of DPUNode " + name + " to be external or script"
	}
	return ""
}

func loadRules(ctx context.Context, cache client.Reader) (schedule.Rules, error) {
	var policies maintenancev1.MaintenancePolicyList
	if err := cache.List(ctx, &policies, client.UnsafeDisableDeepCopy); err != nil {
		return schedule.Rules{}, err
	}
	return schedule.Merge(policies.Items), nil
}
