package lab

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// Images that do something, with any tag, as a pod's first container. Any other runs for ever.
const (
	// RebootImage reboots the host DPUNODE_NAME by DPUNODE_REBOOT_METHOD, and succeeds once it is back.
	RebootImage = "lab.pitcrew.dev/reboot"
	// FailImage fails at once.
	FailImage = "lab.pitcrew.dev/fail"
	// TrueImage succeeds at once.
	TrueImage = "lab.pitcrew.dev/true"
)

// behaviour is what the stand-in kubelet makes of some pods. It has main or report.
type behaviour struct {
	matches func(*corev1.Pod) bool
	// main is the pod's program. It runs once and may block, and the pod ends when it returns.
	main func(context.Context, *corev1.Pod) error
	// report returns a copy of the pod with a new status, or nil. It must not
	// block, and is called again when the pod changes or the kubelet is woken for its Node.
	report func(context.Context, *corev1.Pod) (*corev1.Pod, error)
	// stopped, if set, is called at least once when the pod is being deleted.
	stopped func(*corev1.Pod)
}

// behaviours lists them all. The first that matches a pod counts, and a pod without one runs for ever.
func (l *Lab) behaviours() []behaviour {
	return []behaviour{
		{matches: runs(TrueImage), main: func(context.Context, *corev1.Pod) error { return nil }},
		{matches: runs(FailImage), main: func(context.Context, *corev1.Pod) error { return errors.New("this image always fails") }},
		{matches: runs(RebootImage), main: l.rebootScript},
		{matches: rebootsFromWithin, main: l.rebootFromWithin},
		{matches: isVFIOWorker, main: l.bindVFIO},
		l.nicDriver(),
		l.hostAgent(),
	}
}

// runs matches the pods whose first container has the image, with any tag.
func runs(image string) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool {
		name, _, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
		return name == image
	}
}

func (l *Lab) rebootScript(ctx context.Context, pod *corev1.Pod) error {
	env := map[string]string{}
	for _, variable := range pod.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
	}
	host := l.hostOf(env["DPUNODE_NAME"])
	if host == nil {
		return fmt.Errorf("DPUNODE_NAME is %q, which is no host", env["DPUNODE_NAME"])
	}
	method := provisioningv1.RebootMethodType(env["DPUNODE_REBOOT_METHOD"])
	if method == "" {
		return errors.New("DPUNODE_REBOOT_METHOD is not set")
	}
	return host.Reboot(ctx, method == provisioningv1.RebootMethodPowerCycle)
}
