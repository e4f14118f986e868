package why

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/fleet"
)

func (w *World) refineDPU(f *finding) {
	dpu := find[*provisioningv1.DPU](w, f.Ref)
	host := dpu.Spec.DPUNodeName
	switch {
	case dpu.DeletionTimestamp != nil:
		// Nothing that it waits for is news any more: it has been given up, or is about to be.
		f.next = nil
		if meta.IsStatusConditionTrue(dpu.Status.Conditions, provisioningv1.DPUCondDeleting) {
			f.Message = strings.TrimPrefix(f.Message, string(dpu.Status.Phase)+": ")
			f.remedy = act("Deletion waits until the card is known not to be mid-flash, and its Node has left its cluster. Restore what the message names, "+
				"or abandon the DPU. The host is then rebooted and released, which cuts short a flash that is still running.", abandon(f.Ref))
		}
	case lifecycle.InService(dpu):
		f.next, f.remedy = append(f.next, Host(host)), wait(nothingToDo)
	case f.Reason == "ConfigIncomplete":
		for _, config := range w.Configs {
			f.next = append(f.next, refOf(fleet.KindConfig, config))
		}
	case f.Reason == "NoDPUCluster":
		for _, cluster := range w.Clusters {
			f.next = append(f.next, refOf(fleet.KindDPUCluster, cluster))
		}
	case f.Reason == "BMCError":
		f.next = append(f.next, Ref{Kind: fleet.KindDevice, Namespace: dpu.Namespace, Name: dpu.Spec.DPUDeviceName})
	case f.Reason == string(maintenancev1.WaitCustomActionFailed) || f.Reason == provisioningv1.ReasonRebootScriptFailed:
		f.next = append(f.next, Host(host))
	}
	if m := w.Maintenance(host); dpu.DeletionTimestamp == nil && dpu.Status.Phase == provisioningv1.DPUError && m != nil && m.Status.Stop != nil {
		f.commands = append(f.commands, retry(host))
	}
}

func abandon(ref Ref) string {
	return kubectl("annotate", ref, provisioningv1.AbandonAnnotation+"=true")
}

// refineDPUChange leads to the DPU, if the change is about that one. An upgrade's is about a DPU
// that does not exist yet, and then the change's message is all that is known.
func (w *World) refineDPUChange(f *finding, m *maintenancev1.HostMaintenance, change *maintenancev1.Change) {
	device, _ := lifecycle.DeviceOf(change.Name)
	dpu := w.dpuOf[Ref{Kind: fleet.KindDevice, Namespace: device.Namespace, Name: device.Name}]
	if dpu != nil && (dpu.DeletionTimestamp != nil || !lifecycle.InService(dpu)) {
		f.next = []Ref{refOf(fleet.KindDPU, dpu)}
	}
	if r, ok := preflightRemedy(change.Message); ok && !m.InStop(change.Name) {
		f.remedy = r
	}
}

// refineSet adds the set's DPUs, and the devices that are yet to get one.
func (w *World) refineSet(f *finding) {
	var members []Ref
	for kind, object := range w.All() {
		ref := refOf(kind, object)
		switch {
		case ref.Namespace != f.Namespace:
		case kind == fleet.KindDPU && object.GetLabels()[provisioningv1.DPUSetNameLabel] == f.Name,
			kind == fleet.KindDevice && strings.HasPrefix(w.blockers[ref].Message, "DPUSet "+f.Name+" "):
			members = append(members, ref)
		}
	}
	// Hosts come before their DPUs, which would otherwise be taken for the end of the circle between them.
	f.next = append(append(w.mentions(f.Namespace, f.Message), w.hostsOf[f.Ref]...), members...)
}

// device goes by the conditions, since a device that no DPU needs keeps no fleet from converging.
func (w *World) device(ref Ref) *finding {
	device := find[*provisioningv1.DPUDevice](w, ref)
	if device == nil {
		f := w.lagging(ref)
		if f != nil {
			f.Reason, f.next = "NotFound", nil
			f.remedy = act("Create the DPUDevice, have a DPUDiscovery cover its BMC's address, or take it off the DPUNode.", "kubectl get dpudiscoveries --all-namespaces")
		}
		return f
	}
	ready := meta.FindStatusCondition(device.Status.Conditions, provisioningv1.DPUDeviceCondReady)
	if device.DeletionTimestamp != nil || ready == nil || ready.Status == metav1.ConditionTrue {
		return w.lagging(ref)
	}
	f := &finding{Step: Step{Ref: ref, Reason: ready.Reason, Message: ready.Message, Since: ready.LastTransitionTime.Time}}
	f.remedy = remedyFor(f.Step, meta.IsStatusConditionTrue(device.Status.Conditions, provisioningv1.DPUDeviceCondError))
	return f
}
