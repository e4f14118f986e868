package maintenance

import (
	"context"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/hook"
)

// This file reboots a Node that has no DPUNode, by a pod on the Node itself. Only
// a new boot ID confirms that reboot: the pod ends before it has happened, or with it.

// rebootPodJobName fits a label's value, as a Job's name must.
func rebootPodJobName(host string) string {
	const suffix = "-reboot"
	if len(host)+len(suffix) > validation.LabelValueMaxLength {
		hash := "-" + kube.ShortHash([]byte(host))
		host = strings.TrimRight(host[:validation.LabelValueMaxLength-len(suffix)-len(hash)], ".-") + hash
	}
	return host + suffix
}

// canRebootFromWithin reports whether a pod can stand in for a DPUNode's method.
func (m machine) canRebootFromWithin(method maintenancev1.RebootMethod, pod *maintenancev1.RebootPod) bool {
	return m.dpuNode == nil && pod != nil && method == maintenancev1.RebootSystem && m.node != nil && m.node.Status.NodeInfo.BootID != ""
}

func (v *visit) waitForRebootPod() {
	v.wait(maintenancev1.PhaseRebooting, maintenancev1.WaitRebootPod, fmt.Sprintf("Job %s/%s reboots the Node, which has no new boot ID yet",
		v.host.Status.Stop.RebootPod.Namespace, rebootPodJobName(v.host.Name)), v.rules.RebootDeadline)
}

func namespaceGone(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// driveRebootPod is driveReboot for a reboot from within.
func (v *visit) driveRebootPod(ctx context.Context) (bool, error) {
	stop := v.host.Status.Stop
	if v.rebooted() {
		return true, v.deleteJobs(ctx, v.isRebootJob)
	}
	if v.ownNode() == nil {
		// There is nowhere to run the pod, and nothing to confirm the reboot.
		begun := stop.Reboot.Requested
		if err := v.release(ctx); err != nil || begun {
			return false, err
		}
		v.host.Status.Reboots--
		return false, nil
	}

	spec := jobSpec{namespace: stop.RebootPod.Namespace, name: rebootPodJobName(v.host.Name), step: v.rebootID()}
	job, err := v.findJob(ctx, spec)
	if err != nil {
		return false, err
	}
	if job == nil {
		if cleared, err := v.clear(ctx); err != nil || !cleared {
			return false, err
		}
		job = &batchv1.Job{ObjectMeta: v.jobMeta(spec), Spec: hook.RebootFromWithin(stop.RebootPod, v.host.Name, stop.Reboot.BootID)}
		switch err := v.Client.Create(ctx, job); {
		case apierrors.IsAlreadyExists(err):
			v.comeBackIn(pollInterval) // An earlier reboot's is being deleted.
		case namespaceGone(err) && len(active(v.host)) == 0 && kube.NodeReady(v.node):
			v.Events.Eventf(v.host, nil, corev1.EventTypeWarning, "NotRebooted", "Reboot",
				"Releasing the host without the reboot of a withdrawn change: namespace %s has been deleted", spec.namespace)
			return false, v.release(ctx)
		case err != nil:
			return false, err
		}
	}
	stop.Reboot.Requested = true

	// A Node that is going down kills the pod, which is no failure.
	if outcome := v.outcomeOf(job); outcome.failed && kube.NodeReady(v.node) {
		v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitRebootPodFailed, outcome.message, 0)
	} else {
		v.waitForRebootPod()
	}
	return false, nil
}
