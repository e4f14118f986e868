package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/pci"
	"github.com/pitcrew/pitcrew/internal/hardware/rshim"
)

// card is one card as of this pass.
type card struct {
	pci.Card
	// key is the serial number in lower case.
	key string
	// device is empty if rshim does not reach the card, and log is what it shows otherwise.
	device rshim.Device
	log    rshim.Status
	report provisioningv1.HostCard
}

var dpuTypes = map[int]provisioningv1.DPUType{
	2: provisioningv1.DPUTypeBlueField2, 3: provisioningv1.DPUTypeBlueField3, 4: provisioningv1.DPUTypeBlueField4,
}

// findCards looks at the PCI buses and at rshim. It returns why a card may be missing.
func (a *agent) findCards() error {
	found, err := pci.Scan(a.machine)
	for _, known := range a.status.Cards {
		// A card may fall off the bus from its flash until the host's reboot.
		if a.flashOf(provisioningv1.DPUDeviceName(known.SerialNumber)).current().TouchedIn == a.bootID &&
			!slices.ContainsFunc(found, func(c pci.Card) bool { return c.Serial == known.SerialNumber }) {
			slot := strings.ReplaceAll(known.PCIAddress, "-", ":")
			found, err = append(found, pci.Card{Slot: slot, Functions: []pci.Function{pci.Function(slot + ".0")}, VPD: pci.VPD{Serial: known.SerialNumber}}), nil
		}
	}
	slices.SortFunc(found, func(a, b pci.Card) int { return cmp.Compare(a.Slot, b.Slot) })

	devices, rshimErr := rshim.Find(a.machine)
	a.cards = nil
	for _, one := range found {
		c := &card{Card: one, key: provisioningv1.DPUDeviceName(one.Serial), device: devices[one.Slot]}
		if known := a.status.Card(one.Serial); known != nil {
			c.report = *known.DeepCopy()
		}
		problem := cmp.Or(rshimErr, errors.New("no /dev/rshim* is the card's: start the rshim service on the host, and keep the card's BMC from taking rshim"))
		if c.device != "" {
			if c.log, problem = c.device.Status(a.machine); c.log.Dropped() {
				problem = fmt.Errorf("/dev/%s is in drop mode, as it is while the card's BMC has rshim", c.device)
			}
		}
		c.report.RshimProblem = ""
		if problem != nil {
			c.device, c.report.RshimProblem = "", sentence(fmt.Errorf("card %s: %w", c.Serial, problem))
		}
		c.describe(a.machine)
		a.cards = append(a.cards, c)
	}
	return err
}

// describe fills the report in. A card whose OS is down tells less, and what it does not tell keeps its last value.
func (c *card) describe(sysfs pci.Sysfs) {
	r := &c.report
	name, mac := c.Functions[0].Interface(sysfs)
	psid, firmware := c.Functions[0].Firmware(sysfs)
	if len(mac) != len("00:00:00:00:00:00") {
		mac = "" // An InfiniBand port's is longer.
	}
	r.SerialNumber, r.PCIAddress = c.Serial, strings.ReplaceAll(c.Slot, ":", "-")
	r.DPUType, r.OPN = cmp.Or(dpuTypes[c.Generation], r.DPUType), cmp.Or(c.PartNumber, r.OPN)
	r.PF0Name, r.PF0MAC, r.PSID, r.NICFirmware = cmp.Or(name, r.PF0Name), cmp.Or(mac, r.PF0MAC), cmp.Or(psid, r.PSID), cmp.Or(firmware, r.NICFirmware)
	if nic, known := c.log.NICMode(); nic {
		r.DPUMode = provisioningv1.NicMode
	} else if known {
		r.DPUMode = provisioningv1.DpuMode
	}
	if enabled, known := c.log.SecureBoot(); known {
		r.SecureBoot = &enabled
	}
	if cores, memory := c.Capacity(); cores+memory > 0 {
		r.Capacity = corev1.ResourceList{}
		if cores > 0 {
			r.Capacity[corev1.ResourceCPU] = *resource.NewQuantity(int64(cores), resource.DecimalSI)
		}
		if memory > 0 {
			r.Capacity[corev1.ResourceMemory] = *resource.NewQuantity(int64(memory)<<30, resource.BinarySI)
		}
	}
}

// enrol gives each card a DPUDevice and a place in the DPUNode, and returns the DPUNode if there is one.
// It never takes a card off the list: that would delete its DPU, and a card may be away for a moment only.
func (a *agent) enrol(ctx context.Context, node *provisioningv1.DPUNode) (*provisioningv1.DPUNode, error) {
	if !a.orders.Discover || (node != nil && node.DeletionTimestamp != nil) {
		return node, nil
	}
	wanted := node.DeepCopy()
	if node == nil {
		wanted = &provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Node}}
	}
	listed := len(wanted.Spec.DPUs)
	var errs []error
	for _, c := range a.cards {
		if node != nil && slices.Contains(a.orders.Devices, c.key) {
			delete(a.created, c.key)
			continue
		}
		if err := a.createDevice(ctx, c); err != nil {
			errs = append(errs, fmt.Errorf("creating DPUDevice %s: %w", c.key, err))
		} else if ref := (provisioningv1.DPURef{Name: c.key}); !slices.Contains(wanted.Spec.DPUs, ref) {
			wanted.Spec.DPUs = append(wanted.Spec.DPUs, ref)
		}
	}

	stored, err := node, error(nil)
	switch {
	case node == nil && len(a.cards) > 0:
		stored, err = a.api.createNode(ctx, wanted)
	case len(wanted.Spec.DPUs) > listed:
		stored, err = a.api.patchNode(ctx, node, wanted)
	}
	if err != nil {
		return node, fmt.Errorf("listing the cards in DPUNode %s: %w", a.Node, err)
	}
	return stored, errors.Join(errs...)
}

// createDevice does nothing for a while after it has succeeded, which is the time that the orders take to show the device.
func (a *agent) createDevice(ctx context.Context, c *card) error {
	if time.Since(a.created[c.key]) < idleInterval {
		return nil
	}
	err := client.IgnoreAlreadyExists(a.api.createDevice(ctx, &provisioningv1.DPUDevice{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: c.key, Annotations: map[string]string{provisioningv1.FoundByAnnotation: a.Node}},
		Spec:       provisioningv1.DPUDeviceSpec{SerialNumber: c.Serial, NumberOfPFs: int32(len(c.Functions))}, //nolint:gosec // A slot has at most eight functions.
	}))
	if err == nil {
		a.created[c.key] = time.Now()
	}
	return err
}
