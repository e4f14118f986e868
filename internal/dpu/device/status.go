package device

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// condDeleting says what a deletion waits for.
const condDeleting = "Deleting"

var dpuTypes = map[redfish.Generation]provisioningv1.DPUType{
	redfish.BlueField2: provisioningv1.DPUTypeBlueField2,
	redfish.BlueField3: provisioningv1.DPUTypeBlueField3,
	redfish.BlueField4: provisioningv1.DPUTypeBlueField4,
}

var dpuModes = map[redfish.Mode]provisioningv1.DpuModeType{redfish.ModeDPU: provisioningv1.DpuMode, redfish.ModeNIC: provisioningv1.NicMode}

func setStatus(device *provisioningv1.DPUDevice, v *verdict, around surroundings, now time.Time) {
	status := &device.Status
	status.ObservedGeneration = device.Generation
	status.PF0Name = cmp.Or(device.Spec.PF0Name, status.PF0Name)
	status.DPUType = cmp.Or(dpuTypes[v.generation], status.DPUType)
	if v.inventory != nil {
		describe(device, *v.inventory)
	}

	c := kube.Conditions{List: &status.Conditions, Generation: device.Generation, Now: now}
	set := func(conditionType string, ok bool) {
		if ok {
			c.True(conditionType)
		} else {
			c.False(conditionType, v.reason, v.message)
		}
	}
	ready := v.reason == ""
	set(provisioningv1.DPUDeviceCondReady, ready)
	set(provisioningv1.DPUDeviceCondInitialized, ready)
	// A problem elsewhere says nothing new about these two.
	for _, part := range []struct {
		conditionType string
		about         aspect
	}{{provisioningv1.DPUDeviceCondDiscovered, identity}, {provisioningv1.DPUDeviceCondBMCCredentialsReady, credentials}} {
		known := v.about != part.about && meta.IsStatusConditionTrue(status.Conditions, part.conditionType)
		set(part.conditionType, ready || v.about == firmware || known)
	}

	if v.needsPerson {
		c.Set(provisioningv1.DPUDeviceCondError, true, v.reason, v.message)
	} else {
		c.False(provisioningv1.DPUDeviceCondError, "NoError", "")
	}
	if v.message == restartingMessage {
		c.Set(provisioningv1.DPUDeviceCondResettingBMC, true, v.reason, v.message)
	} else {
		c.Remove(provisioningv1.DPUDeviceCondResettingBMC)
	}
	switch {
	case around.node == "":
		c.False(provisioningv1.DPUDeviceCondNodeAttached, "NoDPUNode", "no DPUNode lists this device in spec.dpus")
	case isHostless(device) && around.node != provisioningv1.HostlessDPUNodeName(device.Name):
		c.False(provisioningv1.DPUDeviceCondNodeAttached, "HostlessConflict", "the device is labelled hostless, and DPUNode "+around.node+" lists it; undo one of the two")
	default:
		c.True(provisioningv1.DPUDeviceCondNodeAttached)
	}
	if !device.DeletionTimestamp.IsZero() {
		c.Set(condDeleting, true, "InUse", fmt.Sprintf("waiting for DPU %s to be deleted", kube.Some(around.dpus)))
	}
}

// describe copies an inventory to the status. A BMC knows less of a card whose
// Arm is down, so what it no longer says keeps its last value.
func describe(device *provisioningv1.DPUDevice, card redfish.Inventory) {
	status, spec := &device.Status, device.Spec
	status.SerialNumber, status.BMCIP, status.BMCPort = card.Serial, spec.BMCIP, spec.BMCPort
	status.PSID = cmp.Or(card.PSID, status.PSID, spec.PSID)
	status.OPN = cmp.Or(card.OPN, status.OPN, spec.OPN)
	status.PF0MAC = cmp.Or(card.MAC, status.PF0MAC)
	status.DPUType = cmp.Or(dpuTypes[card.Generation], status.DPUType)
	status.DPUMode = cmp.Or(dpuModes[card.Mode], status.DPUMode)
	if card.SecureBoot != nil {
		status.SecureBoot = &provisioningv1.SecureBootStatus{Enabled: new(*card.SecureBoot)}
	}

	known := cmp.Or(status.Firmware, &provisioningv1.Firmware{})
	status.Firmware = &provisioningv1.Firmware{
		BMC: card.Firmware.BMC, NIC: cmp.Or(card.Firmware.NIC, known.NIC), UEFI: cmp.Or(card.Firmware.UEFI, known.UEFI),
	}
	for name, amount := range map[corev1.ResourceName]*resource.Quantity{
		corev1.ResourceCPU:    resource.NewQuantity(int64(card.Cores), resource.DecimalSI),
		corev1.ResourceMemory: resource.NewQuantity(int64(card.MemoryGiB)<<30, resource.BinarySI),
	} {
		if amount.IsZero() {
			continue
		}
		if status.Capacity == nil {
			status.Capacity = corev1.ResourceList{}
		}
		status.Capacity[name] = *amount
	}
}

// setLabels derives the labels from the spec and the status. One without a valid value is left off.
func setLabels(device *provisioningv1.DPUDevice, node string) {
	spec, status := device.Spec, device.Status
	for key, value := range map[string]string{
		provisioningv1.DPUNodeNameLabel:         node,
		provisioningv1.DPUDeviceBMCIPLabel:      spec.BMCIP,
		provisioningv1.DPUDeviceNumOfPFsLabel:   strconv.Itoa(int(max(spec.NumberOfPFs, 1))),
		provisioningv1.DPUDevicePSIDLabel:       cmp.Or(status.PSID, spec.PSID),
		provisioningv1.DPUDeviceOPNLabel:        cmp.Or(status.OPN, spec.OPN),
		provisioningv1.DPUDevicePF0NameLabel:    status.PF0Name,
		provisioningv1.DPUDevicePCIAddressLabel: status.PCIAddress,
	} {
		switch {
		case value != "" && len(validation.IsValidLabelValue(value)) == 0:
			metav1.SetMetaDataLabel(&device.ObjectMeta, key, value)
		case key != provisioningv1.DPUDevicePF0NameLabel && key != provisioningv1.DPUDevicePCIAddressLabel:
			// A BMC cannot tell those two, so users may set them by hand.
			delete(device.Labels, key)
		}
	}
}

// New returns the DPUDevice for a card that was found at an address, with the
// finalizer and the labels that the controller would otherwise spend a write on.
func New(namespace, ip string, port int32, card redfish.Inventory) *provisioningv1.DPUDevice {
	device := &provisioningv1.DPUDevice{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: provisioningv1.DPUDeviceName(card.Serial),
			Finalizers: []string{provisioningv1.DPUDeviceFinalizer},
		},
		Spec: provisioningv1.DPUDeviceSpec{SerialNumber: card.Serial, BMCIP: ip, BMCPort: port},
	}
	describe(device, card)
	setLabels(device, "")
	device.Status = provisioningv1.DPUDeviceStatus{}
	return device
}
