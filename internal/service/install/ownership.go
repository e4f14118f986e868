package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// checkOwner refuses, for a new release, an object that someone else has. Helm would too, but only after
// the release that is being replaced has gone. In an upgrade it is left to Helm, which knows what was ours.
func (f *preflight) checkOwner(ctx context.Context, o *object) error {
	if f.past.deployed() >= 0 {
		return nil
	}
	live, err := f.fetch(ctx, o)
	if meta.IsNoMatchError(err) {
		return nil
	}
	if live == nil {
		return err
	}
	switch owner := releaseOf(live); {
	case owner == releaseOf(o):
	case owner == "" && f.installedByArgo(live):
		return f.takeFromArgo(ctx, o, live)
	case owner == "":
		return failure{fmt.Errorf("%s exists and is not part of a release", title(o))}
	case !f.isReplaced(live):
		return failure{fmt.Errorf("%s belongs to release %s", title(o), owner)}
	case isKept(live):
		f.inherited = append(f.inherited, o.DeepCopy())
	}
	return nil
}

// checkHook refuses a hook that has the name of someone else's object, which Helm would delete to make room.
func (f *preflight) checkHook(ctx context.Context, hook *object) error {
	if hook.GetName() == "" || hook.GetAnnotations()[releasev1.HookAnnotation] == string(releasev1.HookTest) {
		return nil
	}
	live, err := f.fetch(ctx, hook)
	switch {
	case meta.IsNoMatchError(err):
		return nil
	case live == nil:
		return err
	case isHook(live) || live.GetLabels()[ownerLabel] == f.key.Name:
		return nil
	}
	return failure{fmt.Errorf("%s exists, and a hook of that name would replace it", title(hook))}
}

// isReplaced reports whether an object is of a release that is about to go.
func (f *preflight) isReplaced(live metav1.Object) bool {
	annotations := live.GetAnnotations()
	return annotations[releaseNamespaceAnnotation] == f.key.Namespace && slices.Contains(f.replaced, annotations[releaseNameAnnotation])
}

// clashesOnlyWithReplaced reports whether every cause of a refusal will go with the replaced releases:
// an immutable field of one of their objects, or a port or address that one of their Services holds.
func (f *preflight) clashesOnlyWithReplaced(ctx context.Context, o *object, refusal error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](refusal)
	if len(f.replaced) == 0 || !ok || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0 {
		return false
	}
	// If a read fails the refusal stands, and is looked at again.
	live, _ := f.fetch(ctx, o)
	var services corev1.ServiceList
	if o.GetKind() == "Service" {
		_ = f.api.List(ctx, &services, client.InNamespace(o.GetNamespace()), client.MatchingLabels{ownerLabel: f.key.Name})
	}
	var held []string
	for i := range services.Items {
		if service := &services.Items[i]; f.isReplaced(service) {
			for _, address := range service.Spec.ClusterIPs {
				held = append(held, `"`+address+`"`)
			}
			for _, port := range service.Spec.Ports {
				held = append(held, fmt.Sprintf(": %d:", port.NodePort))
			}
		}
	}
	return !slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		says := func(text string) bool { return strings.Contains(cause.Message, text) }
		goes := says("field is immutable") && live != nil && f.isReplaced(live) || says("already allocated") && slices.ContainsFunc(held, says)
		return !goes
	})
}
