package upgrade

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func timestamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// observe returns the host's last status, with what KMM reports now.
func (r *Rollout) observe(h Host) gpuv1.ModuleStatus {
	status := r.Config.Status.NodeModuleStatus[h.Node.Name]
	var image, kernel string
	if loaded := h.Modules.Loaded(client.ObjectKeyFromObject(r.Module)); loaded != nil {
		image, kernel = loaded.Config.ContainerImage, loaded.Config.KernelVersion
	}
	if image != status.ContainerImage || kernel != status.KernelVersion {
		status.ContainerImage, status.KernelVersion, status.LastTransitionTime = image, kernel, timestamp(r.Now)
	}
	return status
}

// follow describes a host whose change is part of a stop.
func follow(h Host, p *Plan) {
	host := &h.Maintenance.Status
	step := host.ChangeStatus(p.Change.Name).Step
	if started := timestamp(host.Stop.Started.Time); started != p.Status.UpgradeStartTime {
		p.Status.UpgradeStartTime, p.Status.BootID = started, h.Node.Status.NodeInfo.BootID
	}
	rebooting := false
	if reboot := host.Stop.Reboot; reboot != nil {
		p.Status.BootID = reboot.BootID
		rebooting = !reboot.Finished || !kube.NodeReady(h.Node) || reboot.BootID == h.Node.Status.NodeInfo.BootID
	}

	p.Waiting = "the host is in its stop"
	switch {
	case host.Wait != nil && meta.IsStatusConditionTrue(host.Conditions, maintenancev1.ConditionStalled):
		p.Status.Status, p.Waiting = failure(host, step, rebooting), host.Wait.Message
		p.Retry = h.Node.Labels[gpuv1.UpgradeStateLabel] == gpuv1.UpgradeRequired && h.Maintenance.Spec.Retry == host.ObservedRetry
	case rebooting:
		p.Status.Status = gpuv1.RebootInProgress
	case step == maintenancev1.StepAdmitted:
		p.Status.Status = gpuv1.UpgradeStarted
	default:
		p.Status.Status = gpuv1.UpgradeInProgress
	}
}

// failure names the step at which a stop has stalled.
func failure(host *maintenancev1.HostMaintenanceStatus, step maintenancev1.Step, rebooting bool) gpuv1.UpgradeState {
	reason := host.Wait.Reason
	refused := reason == maintenancev1.WaitRequestRefused || reason == maintenancev1.WaitAPIServer
	switch {
	case refused && step == maintenancev1.StepAdmitted:
		return gpuv1.CordonFailed
	case refused && step == maintenancev1.StepConfirmed:
		return gpuv1.UncordonFailed
	case host.Phase == maintenancev1.PhaseDraining:
		return gpuv1.DrainFailed
	case rebooting:
		return gpuv1.RebootFailed
	case reason == maintenancev1.WaitChange || reason == maintenancev1.WaitConfirmation:
		return gpuv1.UpgradeTimedOut
	}
	return gpuv1.UpgradeFailed
}
