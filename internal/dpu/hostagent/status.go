package hostagent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// setConditions sets those of the DPUNode's conditions that only a trusted host has.
func (h *host) setConditions() {
	c := kube.Conditions{List: &h.dpuNode.Status.Conditions, Generation: h.dpuNode.Generation, Now: h.now}
	unless := func(condition, reason, problem string) {
		if problem == "" {
			c.True(condition)
		} else {
			c.False(condition, reason, problem)
		}
	}
	while := func(condition string, holds bool, message string) {
		if holds {
			c.Set(condition, true, condition, message)
		} else {
			c.False(condition, "Idle", "")
		}
	}
	unless(provisioningv1.DPUNodeCondHostAgentRunning, node.ReasonHostAgentNotRunning, h.agentProblem())
	while(provisioningv1.DPUNodeCondNeedHostAgentUpgrade, h.outdated(), "the agent's pod is replaced once the host's stop is over")
	while(provisioningv1.DPUNodeCondNodeEffectInProgress, h.inStop(), "HostMaintenance "+h.name+" is in a stop")
	while(provisioningv1.DPUNodeCondDPUUpdateInProgress, slices.ContainsFunc(h.dpus, func(dpu provisioningv1.DPU) bool {
		return lifecycle.Touched(&dpu) && !lifecycle.InService(&dpu)
	}), "a DPU of this host is being installed")

	report := h.dpuNode.Status.HostAgent
	if report == nil {
		return
	}
	unless(provisioningv1.DPUNodeCondOOBBridgeConfigured, node.ReasonBridgeNotConfigured, node.BridgeProblem(report, h.settings.Host.Bridge))
	var problems []string
	for i := range report.Cards {
		if problem := report.Cards[i].RshimProblem; problem != "" {
			problems = append(problems, problem)
		}
	}
	if len(report.Cards) == 0 {
		problems = append(problems, "the host has no card")
	}
	unless(provisioningv1.DPUNodeCondRshimAvailable, "RshimNotAvailable", kube.Some(problems))
}

// agentProblem says why the agent does not run, or nothing if it does.
func (h *host) agentProblem() string {
	name := provisioningv1.HostAgentPodName(h.name)
	switch {
	case h.node == nil:
		return "there is no Node named " + h.name + " to run the host agent on"
	case podRuns(h.pod) && h.pod.DeletionTimestamp == nil:
		return ""
	case h.podProblem != "":
		return h.podProblem
	case h.pod != nil && len(h.pod.Status.ContainerStatuses) > 0:
		if waiting := h.pod.Status.ContainerStatuses[0].State.Waiting; waiting != nil && waiting.Reason != "" {
			return fmt.Sprintf("pod %s, the host agent, is not running: %s", name, waiting.Reason)
		}
	}
	return fmt.Sprintf("pod %s, the host agent, is not running", name)
}

// publishDevices describes the DPUNode's devices, and detaches those that it lists no longer.
func (h *host) publishDevices(ctx context.Context) error {
	var labelled provisioningv1.DPUDeviceList
	if err := h.Cache.List(ctx, &labelled, client.InNamespace(h.Namespace), client.MatchingFields{indexByHost: h.name}); err != nil {
		return err
	}
	for i := range labelled.Items {
		if device := &labelled.Items[i]; h.dpuNode == nil || !node.Lists(h.dpuNode, device.Name) {
			if err := h.publishDevice(ctx, device, "", nil); err != nil {
				return err
			}
		}
	}
	for _, device := range h.devices {
		if err := h.publishDevice(ctx, device, h.name, h.dpuNode.Status.HostAgent); err != nil {
			return err
		}
	}
	return nil
}

// publishDevice writes the status, and then the metadata: a DPUSet takes the node's label as the sign that the status is there.
func (h *host) publishDevice(ctx context.Context, device *provisioningv1.DPUDevice, owner string, report *provisioningv1.HostAgentStatus) error {
	before := device.DeepCopy()
	describe(device, owner, report, kube.Conditions{List: &device.Status.Conditions, Generation: device.Generation, Now: h.now})
	if err := kube.UpdateStatus(ctx, h.Client, before, device); err != nil {
		return client.IgnoreNotFound(err)
	}
	before = device.DeepCopy()
	setLabels(device, owner)
	if device.DeletionTimestamp == nil {
		controllerutil.AddFinalizer(device, provisioningv1.DPUDeviceFinalizer)
	}
	return client.IgnoreNotFound(kube.Patch(ctx, h.Client, before, device))
}

// describe copies what the agent says of a card to its device. A card that
// is being flashed or reset tells less, so what is not said keeps its last value.
func describe(device *provisioningv1.DPUDevice, owner string, report *provisioningv1.HostAgentStatus, c kube.Conditions) {
	status, spec, card := &device.Status, device.Spec, report.Card(device.Spec.SerialNumber)
	status.ObservedGeneration = device.Generation
	var reason, message string
	switch {
	case owner == "":
		reason, message = "NoDPUNode", "no DPUNode lists this device in spec.dpus"
	case report == nil:
		reason, message = node.ReasonHostAgentNotRunning, "the agent on host "+owner+" has not reported"
	case card == nil:
		reason, message = "CardNotFound", "the agent on host "+owner+" finds no card with this serial number"
	case card.DPUType == provisioningv1.DPUTypeBlueField4:
		reason, message = "BlueField4RequiresZeroTrustMode", "a BlueField-4 is installed through its BMC, which takes deploymentMode zero-trust"
	}
	for condition, ok := range map[string]bool{
		provisioningv1.DPUDeviceCondNodeAttached: owner != "", provisioningv1.DPUDeviceCondDiscovered: card != nil,
		provisioningv1.DPUDeviceCondInitialized: reason == "", provisioningv1.DPUDeviceCondReady: reason == "",
	} {
		if ok {
			c.True(condition)
		} else {
			c.False(condition, reason, message)
		}
	}
	if card != nil && reason != "" {
		c.Set(provisioningv1.DPUDeviceCondError, true, reason, message)
	} else {
		c.False(provisioningv1.DPUDeviceCondError, "NoError", "")
	}
	c.Remove(provisioningv1.DPUDeviceCondBMCCredentialsReady)
	slices.SortFunc(status.Conditions, func(a, b metav1.Condition) int { return cmp.Compare(a.Type, b.Type) })
	if card == nil {
		return
	}

	status.SerialNumber, status.PCIAddress = card.SerialNumber, card.PCIAddress
	status.PSID, status.OPN = cmp.Or(card.PSID, status.PSID, spec.PSID), cmp.Or(card.OPN, status.OPN, spec.OPN)
	status.PF0Name, status.PF0MAC = cmp.Or(card.PF0Name, status.PF0Name, spec.PF0Name), cmp.Or(card.PF0MAC, status.PF0MAC)
	status.DPUType, status.DPUMode = cmp.Or(card.DPUType, status.DPUType), cmp.Or(card.DPUMode, status.DPUMode)
	if card.SecureBoot != nil {
		status.SecureBoot = &provisioningv1.SecureBootStatus{Enabled: new(*card.SecureBoot)}
	}
	if card.NICFirmware != "" {
		status.Firmware = cmp.Or(status.Firmware, &provisioningv1.Firmware{})
		status.Firmware.NIC = card.NICFirmware
	}
	if len(card.Capacity) > 0 {
		status.Capacity = card.Capacity.DeepCopy()
	}
}

// setLabels takes no label away but the node's, since DPUSets select by them.
func setLabels(device *provisioningv1.DPUDevice, owner string) {
	status := device.Status
	for key, value := range map[string]string{
		provisioningv1.DPUNodeNameLabel:         owner,
		provisioningv1.DPUDeviceNumOfPFsLabel:   strconv.Itoa(int(max(device.Spec.NumberOfPFs, 1))),
		provisioningv1.DPUDevicePSIDLabel:       status.PSID,
		provisioningv1.DPUDeviceOPNLabel:        status.OPN,
		provisioningv1.DPUDevicePF0NameLabel:    status.PF0Name,
		provisioningv1.DPUDevicePCIAddressLabel: status.PCIAddress,
	} {
		if value != "" && len(validation.IsValidLabelValue(value)) == 0 {
			metav1.SetMetaDataLabel(&device.ObjectMeta, key, value)
		}
	}
	if owner == "" {
		delete(device.Labels, provisioningv1.DPUNodeNameLabel)
	}
}
