package node

import (
	"context"
	"errors"
	"slices"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/snap"
)

var errNoAddress = errors.New("waiting for the host to give the hot-plugged function an address")

// pluggedFunction returns the attachment's among the hot-plugged functions, or "".
// One that was made but not recorded is new since the intent was, and nobody else's.
func (v *visit) pluggedFunction(existing []string) string {
	plug := v.record.Hotplug
	for _, vuid := range existing {
		taken := slices.ContainsFunc(v.others, func(other storagev1.VolumeAttachmentStatusDPU) bool {
			return other.Hotplug != nil && other.Hotplug.VUID == vuid
		})
		if plug != nil && !taken && (plug.VUID == vuid || plug.VUID == "" && !slices.Contains(plug.Earlier, vuid)) {
			return vuid
		}
	}
	return ""
}

// plug sees to it that the attachment has a function, and has recorded it.
func (v *visit) plug(ctx context.Context, existing []string, create func(context.Context) (string, error)) (string, error) {
	vuid := v.pluggedFunction(existing)
	if vuid == "" {
		v.record.Hotplug, v.record.PCIDeviceAddress = &storagev1.Hotplug{Earlier: existing}, ""
		err := v.save(ctx)
		if err == nil {
			vuid, err = create(ctx)
		}
		if err != nil {
			return "", err
		}
	}
	v.record.Hotplug = &storagev1.Hotplug{VUID: vuid}
	return vuid, v.save(ctx)
}

// adopt records the function of an attachment that another driver made, which left only its address.
func (v *visit) adopt(vuid, address string) {
	if v.record.Hotplug == nil && address == v.record.PCIDeviceAddress && assigned(address) {
		v.record.Hotplug = &storagev1.Hotplug{VUID: vuid}
	}
}

func assigned(address string) bool { return address != "" && address != snap.Unassigned }

func (v *visit) noteAddress(address string) error {
	if !assigned(address) {
		return errNoAddress
	}
	v.record.PCIDeviceAddress = address
	return nil
}
