package hostagent

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// underWay reports whether a DPU has an attempt that its host's agent may be working on.
func underWay(dpu *provisioningv1.DPU) bool {
	return dpu.Status.DeploymentMode == provisioningv1.DeploymentModeHostTrusted && lifecycle.Touched(dpu) && !dpu.Status.Progress.Install.Over
}

func (h *host) flashing() bool {
	return slices.ContainsFunc(h.dpus, func(dpu provisioningv1.DPU) bool { return underWay(&dpu) })
}

// orders returns what the agent is to do now.
func (h *host) orders(ctx context.Context) (config.Orders, error) {
	orders := config.Orders{
		Discover: h.labelled(), Bridge: h.settings.Host.Bridge, MTU: h.settings.MTU, Timeout: h.settings.Host.Timeout,
		Registry: h.settings.Registry, Cards: map[string]config.CardOrders{},
	}
	for _, device := range h.devices {
		orders.Devices = append(orders.Devices, provisioningv1.DPUDeviceName(device.Spec.SerialNumber))
	}
	for i := range h.dpus {
		dpu := &h.dpus[i]
		// The network of a card that was installed through its BMC does not run through the host.
		if dpu.Status.DeploymentMode == provisioningv1.DeploymentModeZeroTrust || lifecycle.Skipped(dpu) || (!lifecycle.Touched(dpu) && !lifecycle.InService(dpu)) {
			continue
		}
		flavor, err := kube.Find[provisioningv1.DPUFlavor](ctx, h.Cache, dpu.Namespace, dpu.Spec.DPUFlavor)
		if err != nil {
			return orders, err
		}
		card := config.CardOrders{Network: networkOrder(dpu, flavor)}
		if underWay(dpu) {
			card.Install = &config.InstallOrder{
				ID: lifecycle.AttemptID(dpu), URL: "http://" + h.server.ImageURI(h.settings.Registry, dpu),
				Digest: dpu.Status.Progress.Install.Digest, Cancel: !lifecycle.MayFlash(dpu, h.stop),
			}
		}
		orders.Cards[provisioningv1.DPUDeviceName(dpu.Spec.SerialNumber)] = card
	}
	return orders, nil
}

// networkOrder does without a flavor that is gone: the VFs matter more than the ports' settings.
func networkOrder(dpu *provisioningv1.DPU, flavor *provisioningv1.DPUFlavor) *config.NetworkOrder {
	order := &config.NetworkOrder{ID: string(dpu.UID)}
	if flavor == nil {
		return order
	}
	for _, port := range flavor.Spec.HostNetworkInterfaceConfigs {
		if port.MTU != nil || port.DHCP != nil {
			order.Ports = append(order.Ports, config.PortOrder{Number: int(port.PortNumber), MTU: int(ptr.Deref(port.MTU, 0)), DHCP: port.DHCP})
		}
	}
	return order
}
