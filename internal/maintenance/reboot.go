package maintenance

import (
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes/status,verbs=update

// beginReboot records the intent to reboot. The next visit acts on it.
func (v *visit) beginReboot() {
	if siblings := undecidedSiblings(v.host); len(siblings) > 0 {
		v.wait(maintenancev1.PhaseVerifying, maintenancev1.WaitConfirmation, "checking change "+describe(siblings), v.rules.VerifyDeadline)
		return
	}
	status := &v.host.Status
	status.Stop.Reboot, status.Stop.Closed = &maintenancev1.Reboot{Method: owedReboot(v.host)}, true
	status.Stop.Reboot.ByPod = v.canRebootFromWithin(status.Stop.Reboot.Method, status.Stop.RebootPod)
	v.noteBoot()
	status.Reboots++
	for i := range status.Changes {
		status.Changes[i].Reboot = maintenancev1.RebootNone
	}
	v.waitForReboot()
}

// waitForReboot names who is to reboot the host, or says why nobody can.
func (v *visit) waitForReboot() {
	switch problem := v.cannotReboot(v.host.Name); {
	case v.host.Status.Stop.Reboot.ByPod:
		v.waitForRebootPod()
	case problem != "":
		v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitHostNotSupported, problem, 0)
	case v.rebootsByAgent():
		v.waitForAgent()
	case v.dpuNode.Spec.NodeRebootMethod.Script != nil:
		message := running(v.dpuNode.Namespace, provisioningv1.RebootJobName(v.dpuNode.Name))
		v.wait(maintenancev1.PhaseRebooting, maintenancev1.WaitRebootScript, message, v.rules.RebootDeadline)
	default:
		v.wait(maintenancev1.PhaseRebooting, maintenancev1.WaitExternalReboot, fmt.Sprintf(
			"reboot the host (%s), then remove annotation %s from DPUNode %s/%s",
			v.host.Status.Stop.Reboot.Method, provisioningv1.ExternalRebootRequiredAnnotation, v.dpuNode.Namespace, v.dpuNode.Name), 0)
	}
}

// noteBoot records the boot that the reboot is to end.
func (v *visit) noteBoot() {
	reboot := v.host.Status.Stop.Reboot
	reboot.Recorded = new(kube.Seconds(v.now))
	if node := v.ownNode(); node != nil {
		reboot.BootID = node.Status.NodeInfo.BootID
	}
}

// driveReboot has the recorded reboot done, exactly once, and reports whether it is over.
func (v *visit) driveReboot(ctx context.Context) (bool, error) {
	reboot, possible := v.host.Status.Stop.Reboot, v.cannotReboot(v.host.Name) == ""
	if reboot.ByPod {
		return v.driveRebootPod(ctx)
	}
	if v.rebootsByAgent() && v.dpuNode.Status.DPUInstallInterface == provisioningv1.InstallViaHostAgent {
		return v.driveAgentReboot(ctx)
	}
	var request rebootRequest
	if possible {
		var err error
		if request, err = v.findRebootRequest(ctx); err != nil {
			return false, err
		}
	}
	switch {
	case request.made:
		reboot.Requested = true
	case v.rebooted() && (reboot.Requested || reboot.Method == maintenancev1.RebootSystem):
		// The request has been deleted since, or any reboot will do. Asking now would reboot a second time.
		return true, v.showReboot(ctx, false)
	case v.rebooted():
		// Nobody was asked for this boot, so it may have been a warm one. The one that is owed must end it.
		v.noteBoot()
		return false, nil
	case !possible:
		v.waitForReboot()
		return false, nil
	case v.replaced():
		if err := v.release(ctx); err != nil {
			return false, err
		}
		v.host.Status.Reboots-- // It never began, so the changes still need it.
		return false, nil
	default:
		// Time may have passed since the reboot was recorded, and pods may be back.
		if cleared, err := v.clear(ctx); err != nil || !cleared {
			return false, err
		}
	}
	drive := v.externalReboot
	if v.dpuNode.Spec.NodeRebootMethod.Script != nil {
		drive = v.scriptReboot
	}
	if finished, err := drive(ctx, request); err != nil || !finished {
		return false, err
	}
	return true, v.showReboot(ctx, false)
}

// rebootRequest is the evidence that the script or the person has been asked for the recorded reboot.
type rebootRequest struct {
	made bool
	// job runs the script, if there is one.
	job *batchv1.Job
}

func (v *visit) findRebootRequest(ctx context.Context) (rebootRequest, error) {
	if v.dpuNode.Spec.NodeRebootMethod.Script == nil {
		return rebootRequest{made: v.dpuNode.Annotations[maintenancev1.StepAnnotation] == v.rebootID()}, nil
	}
	job, err := v.findJob(ctx, v.rebootJob())
	return rebootRequest{made: job != nil, job: job}, err
}

// callOffReboot takes back a request that has not been met, so that it cannot strike a host in service.
func (v *visit) callOffReboot(ctx context.Context) error {
	reboot := v.host.Status.Stop.Reboot
	if reboot == nil || reboot.Finished {
		return nil
	}
	if err := v.deleteJobs(ctx, v.isRebootJob); err != nil || reboot.ByPod || v.dpuNode == nil {
		return err
	}
	before := v.dpuNode.DeepCopy()
	delete(v.dpuNode.Annotations, provisioningv1.ExternalRebootRequiredAnnotation)
	delete(v.dpuNode.Annotations, maintenancev1.StepAnnotation)
	if err := kube.Patch(ctx, v.Client, before, v.dpuNode); err != nil {
		return err
	}
	return v.showReboot(ctx, false)
}

// rebooted reports whether the Node shows a boot that began after the recorded reboot.
func (v *visit) rebooted() bool {
	node, reboot := v.ownNode(), v.host.Status.Stop.Reboot
	return node != nil && reboot.BootID != "" && node.Status.NodeInfo.BootID != reboot.BootID
}

func (v *visit) rebootID() string {
	return fmt.Sprintf("%s/reboot-%d", v.host.UID, v.host.Status.Reboots)
}

func (v *visit) isRebootJob(job *batchv1.Job) bool {
	return job.Annotations[maintenancev1.StepAnnotation] == v.rebootID()
}

// externalReboot asks by an annotation that is removed when the reboot is done.
// The step annotation goes on in the same write and stays, which tells "done" from "not yet asked".
func (v *visit) externalReboot(ctx context.Context, request rebootRequest) (bool, error) {
	if request.made && !metav1.HasAnnotation(v.dpuNode.ObjectMeta, provisioningv1.ExternalRebootRequiredAnnotation) {
		return true, nil
	}
	v.waitForReboot()
	if err := v.showReboot(ctx, true); err != nil || request.made {
		return false, err
	}
	before := v.dpuNode.DeepCopy()
	metav1.SetMetaDataAnnotation(&v.dpuNode.ObjectMeta, maintenancev1.StepAnnotation, v.rebootID())
	metav1.SetMetaDataAnnotation(&v.dpuNode.ObjectMeta, provisioningv1.ExternalRebootRequiredAnnotation, "true")
	return false, kube.Patch(ctx, v.Client, before, v.dpuNode)
}

func (v *visit) scriptReboot(ctx context.Context, request rebootRequest) (bool, error) {
	outcome, err := v.driveJob(ctx, v.rebootJob(), request.job)
	switch {
	case err != nil || outcome.succeeded:
		return outcome.succeeded, err
	case outcome.failed:
		v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitRebootScriptFailed, outcome.message, 0)
	default:
		v.wait(maintenancev1.PhaseRebooting, maintenancev1.WaitRebootScript, outcome.message, v.rules.RebootDeadline)
	}
	return false, v.showReboot(ctx, true)
}

// methodsPerDPU lists, as DPF's scripts expect, what each DPU asked for.
func (v *visit) methodsPerDPU() string {
	var methods []string
	for _, m := range active(v.host) {
		if m.DPU != nil && m.Reboot != maintenancev1.RebootNone {
			methods = append(methods, m.DPU.Name+"="+string(m.Reboot))
		}
	}
	slices.Sort(methods)
	return strings.Join(methods, ",")
}

// showReboot keeps the DPUNode's status true for those who read the method there.
func (v *visit) showReboot(ctx context.Context, inProgress bool) error {
	return v.requestReboot(ctx, inProgress, nil)
}

// requestReboot is showReboot, and in the same write replaces the request to the host's agent.
func (v *visit) requestReboot(ctx context.Context, inProgress bool, request *provisioningv1.HostRebootRequest) error {
	if v.dpuNode == nil {
		return nil
	}
	before := v.dpuNode.DeepCopy()
	status := &v.dpuNode.Status
	status.RebootInProgress, status.RebootRequest = &inProgress, request
	status.RebootMethod = provisioningv1.RebootMethodType(v.host.Status.Stop.Reboot.Method)
	reason := "Rebooted"
	if inProgress {
		reason = "Rebooting"
	}
	kube.Conditions{List: &status.Conditions, Generation: v.dpuNode.Generation, Now: v.now}.
		Set(provisioningv1.DPUNodeCondRebootInProgress, inProgress, reason, "")
	return kube.UpdateStatus(ctx, v.Client, before, v.dpuNode)
}
