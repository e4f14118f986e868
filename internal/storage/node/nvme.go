package node

import (
	"context"
	"fmt"
	"slices"
	"strings"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/snap"
)

// nvme is what SNAP has. The attachment's own namespace and function may be nil.
type nvme struct {
	subsystem snap.Subsystem
	functions []snap.Function
	plugged   []string
	namespace *snap.Namespace
	function  *snap.Function
}

func (v *visit) inspect(ctx context.Context) (n nvme, err error) {
	if n.subsystem, err = v.snap.Subsystem(ctx); err != nil {
		return n, err
	}
	if n.functions, err = v.snap.NVMeFunctions(ctx); err != nil {
		return n, err
	}
	for i, namespace := range n.subsystem.Namespaces {
		if uuid := v.record.BdevAttrs.NVMeUUID; uuid != "" && strings.EqualFold(namespace.UUID, uuid) {
			n.namespace = &n.subsystem.Namespaces[i]
		}
	}
	for _, f := range n.functions {
		if f.Hotplugged && !f.Virtual {
			n.plugged = append(n.plugged, f.VUID)
			v.adopt(f.VUID, f.Address)
		}
	}
	vuid := v.pluggedFunction(n.plugged)
	for i, f := range n.functions {
		if v.attachment.Spec.HotplugFunction && vuid != "" && f.VUID == vuid ||
			!v.attachment.Spec.HotplugFunction && assigned(f.Address) && f.Address == v.record.PCIDeviceAddress {
			n.function = &n.functions[i]
		}
	}
	return n, nil
}

func (n nvme) joined() bool {
	return n.namespace != nil && n.function != nil && slices.Contains(n.namespace.Controllers, n.function.Controller)
}

func (v *visit) nvmeIntact(ctx context.Context) (bool, error) {
	n, err := v.inspect(ctx)
	if err != nil || !n.joined() {
		return false, err
	}
	// A reboot of the host may move a hot-plugged function.
	_ = v.noteAddress(n.function.Address)
	return true, nil
}

// reserve records a namespace ID and a function, which the attachment keeps across restarts of SNAP.
func (v *visit) reserve(ctx context.Context, n nvme) (snap.Function, error) {
	attrs := &v.record.BdevAttrs
	if attrs.NVMeUUID == "" {
		attrs.NVMeUUID = string(v.attachment.UID)
	}
	for n.namespace == nil && (attrs.NVMeNsID == 0 ||
		slices.ContainsFunc(n.subsystem.Namespaces, func(other snap.Namespace) bool { return other.ID == attrs.NVMeNsID }) ||
		slices.ContainsFunc(v.others, func(other storagev1.VolumeAttachmentStatusDPU) bool {
			return other.BdevAttrs.NVMeNsID == attrs.NVMeNsID
		})) {
		attrs.NVMeNsID++
	}
	if v.attachment.Spec.HotplugFunction {
		vuid, err := v.plug(ctx, n.plugged, v.snap.PlugNVMe)
		if n.function == nil {
			n.function = &snap.Function{VUID: vuid, Hotplugged: true}
		}
		return *n.function, err
	}
	if n.function == nil {
		free := slices.IndexFunc(n.functions, func(f snap.Function) bool {
			return f.Controller == "" && !f.Hotplugged && assigned(f.Address) && f.Virtual == (v.attachment.Spec.FunctionType == storagev1.FunctionTypeVF) &&
				!slices.ContainsFunc(v.others, func(other storagev1.VolumeAttachmentStatusDPU) bool { return other.PCIDeviceAddress == f.Address })
		})
		if free < 0 {
			return snap.Function{}, fmt.Errorf("the DPU has no free NVMe function of type %s; the flavor's nvconfig sets their number, and the host must enable VFs", v.attachment.Spec.FunctionType)
		}
		n.function = &n.functions[free]
	}
	v.record.PCIDeviceAddress = n.function.Address
	return *n.function, v.save(ctx)
}

func (v *visit) presentNVMe(ctx context.Context) error {
	n, err := v.inspect(ctx)
	if err != nil {
		return err
	}
	function, err := v.reserve(ctx, n)
	if err != nil {
		return err
	}
	nqn, id := n.subsystem.NQN, v.record.BdevAttrs.NVMeNsID
	if n.namespace == nil {
		params := snap.Params{"nqn": nqn, "nsid": id, "uuid": v.record.BdevAttrs.NVMeUUID, "bdev_name": v.record.DeviceName, "bdev_type": "spdk"}
		if err := v.snap.Do(ctx, "nvme_namespace_create", params); err != nil {
			return err
		}
	}
	if function.Controller == "" {
		if function.Controller, err = v.snap.CreateController(ctx, nqn, function, v.parameters()); err != nil {
			return err
		}
	}
	if !n.joined() {
		if err := v.snap.Do(ctx, "nvme_controller_attach_ns", snap.Params{"ctrl_id": function.Controller, "nsid": id}); err != nil {
			return err
		}
	}
	if err = v.snap.Do(ctx, "nvme_controller_resume", snap.Params{"ctrl_id": function.Controller}); n.joined() {
		err = snap.IgnoreRefusal(err)
	}
	if err == nil {
		n, err = v.inspect(ctx)
	}
	if err != nil {
		return err
	}
	if n.function == nil {
		return errNoAddress
	}
	return v.noteAddress(n.function.Address)
}

func (v *visit) withdrawNVMe(ctx context.Context) error {
	if v.record.BdevAttrs.NVMeUUID == "" {
		return nil
	}
	n, err := v.inspect(ctx)
	if err != nil {
		return err
	}
	do := func(needed bool, method string, params snap.Params) {
		if needed && err == nil {
			err = v.snap.Do(ctx, method, params)
		}
	}
	var f snap.Function
	if n.function != nil {
		f = *n.function
	}
	unplug, id := f.Hotplugged && v.attachment.Spec.HotplugFunction, v.record.BdevAttrs.NVMeNsID
	do(unplug, "emulation_device_detach_prepare", snap.Params{"vuid": f.VUID})
	err = snap.IgnoreRefusal(err)
	do(n.joined(), "nvme_controller_detach_ns", snap.Params{"ctrl_id": f.Controller, "nsid": id})
	do(f.Controller != "", "nvme_controller_destroy", snap.Params{"ctrl_id": f.Controller, "force": true})
	do(n.namespace != nil, "nvme_namespace_destroy", snap.Params{"nqn": n.subsystem.NQN, "nsid": id})
	do(unplug, "emulation_device_detach", snap.Params{"vuid": f.VUID, "force": true})
	return err
}
