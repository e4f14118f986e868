package why

import (
	"maps"
	"slices"
	"strings"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
)

var nicPolicy = Ref{Kind: fleet.KindNICPolicy, Name: nicv1.PolicyName}

// refineNICs adds the Nodes that lack their driver with no stop pending, and the components that have failed.
func (w *World) refineNICs(f *finding) {
	for _, name := range slices.Sorted(maps.Keys(w.NodeStates)) {
		node := w.NodeStates[name]
		if node.Labels[nicv1.PoolLabel] != "" && node.Labels[nicv1.WaitLabel] != "false" && !kube.NodeReady(node) {
			f.next = append(f.next, nodeRef(name))
		}
	}
	for _, component := range w.Snapshot.NICs {
		if component.State == string(nicv1.StateError) {
			f.parts = append(f.parts, &finding{
				Step:   Step{Ref: f.Ref, Reason: component.Name, Message: component.Message, Since: f.Since},
				remedy: act("Mend this component's settings. The others go on without it.", kubectl("edit", f.Ref)),
			})
		}
	}
	for _, line := range w.nicTroubles() {
		if host, _, _ := strings.Cut(strings.Replace(line, ":", " ", 1), " "); w.Nodes.Has(host) {
			f.next = append(f.next, Host(host))
		}
	}
}

// nicTroubles returns the policy's lines about single Nodes, each of which begins with the Node's name.
func (w *World) nicTroubles() []string {
	for _, component := range w.Snapshot.NICs {
		if _, list, ok := strings.Cut(component.Message, "nodes have the driver: "); ok {
			return strings.Split(list, "; ")
		}
	}
	return nil
}

// drivers explains the drivers of a host that has no change pending for them.
func (w *World) drivers(host string) []*finding {
	var findings []*finding
	if node := w.NodeStates[host]; node == nil || !kube.NodeReady(node) {
		return nil
	}
	for _, line := range w.nicTroubles() {
		if strings.HasPrefix(line, host+": ") || strings.HasPrefix(line, host+" has ") {
			findings = append(findings, &finding{Step: Step{Ref: nicPolicy, Reason: "Driver/" + host, Message: line}, remedy: driverRemedy(host, line)})
		}
	}
	for _, config := range w.DeviceConfigs {
		ref, state := refOf(fleet.KindDeviceConfig, config), config.Status.NodeModuleStatus[host].Status
		if _, lags := w.blockers[ref]; lags && state != "" && state != gpuv1.InstallComplete && state != gpuv1.UpgradeComplete {
			f := &finding{Step: Step{Ref: ref, Reason: "Driver/" + host, Message: "the driver on " + host + " is at " + string(state)}}
			if f.remedy = wait("Nothing, unless it lasts: KMM builds and loads the driver.", podsOn(host)); state.Failed() {
				f.remedy = driverRemedy(host, "")
			}
			findings = append(findings, f)
		}
	}
	return findings
}

func (w *World) refineGPUs(f *finding) {
	if config := find[*gpuv1.DeviceConfig](w, f.Ref); config.DeletionTimestamp == nil {
		for _, host := range slices.Sorted(maps.Keys(config.Status.NodeModuleStatus)) {
			if state := config.Status.NodeModuleStatus[host].Status; state != gpuv1.InstallComplete && state != gpuv1.UpgradeComplete {
				f.next = append(f.next, Host(host))
			}
		}
	}
}

func (w *World) refineDriverChange(f *finding, m *maintenancev1.HostMaintenance, change *maintenancev1.Change) {
	node := w.NodeStates[m.Name]
	switch {
	case node != nil && !kube.NodeReady(node) && m.Status.Stop == nil:
		f.next = append(f.next, nodeRef(m.Name))
	case strings.Contains(change.Message, "pod "):
		if f.remedy = driverRemedy(m.Name, change.Message); change.State == maintenancev1.ChangeFailed {
			f.commands = append(f.commands, retry(m.Name))
		}
	}
}

func driverRemedy(host, message string) remedy {
	switch {
	case strings.Contains(message, "autoUpgrade is off"):
		return act("Turn on autoUpgrade, or drain the Node and delete its driver pod yourself.", kubectl("edit", nicPolicy))
	case strings.Contains(message, nicv1.SkipLabel):
		return act("Remove the label when the Node may be upgraded.", kubectl("label", nodeRef(host), nicv1.SkipLabel+"-"))
	case strings.Contains(message, "cannot pull"):
		return act("Check the driver's repository, version and pull secret, and that an image exists for this Node's OS and kernel.", podsOn(host))
	default:
		return act("Read the events and the log of the driver's pod. Mend the cause, or go back to the version that worked.", podsOn(host))
	}
}

func podsOn(host string) string {
	return command("kubectl", "get", "pods", "--all-namespaces", "--field-selector", "spec.nodeName="+host)
}
