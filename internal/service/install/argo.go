package install

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file takes over a service that DPF had Argo CD install. Argo CD renders charts itself, so there is no release.

// +kubebuilder:rbac:groups=argoproj.io,resources=applications,verbs=get

func (f *preflight) application() string { return f.Cluster + "-" + f.key.Name }

// installedByArgo reports whether an object has the mark of the service's Application, by any of Argo CD's ways of tracking.
func (f *preflight) installedByArgo(live *object) bool {
	tracked, _, _ := strings.Cut(live.GetAnnotations()["argocd.argoproj.io/tracking-id"], ":")
	name := cmp.Or(tracked, live.GetLabels()["argocd.argoproj.io/instance"], live.GetLabels()["app.kubernetes.io/instance"])
	// An Application outside Argo CD's own namespace goes by namespace_name.
	return name[strings.IndexByte(name, '_')+1:] == f.application()
}

// takeFromArgo has an object become the release's, unless Argo CD would go on to heal or prune it.
func (f *preflight) takeFromArgo(ctx context.Context, rendered, live *object) error {
	if len(f.argos) == 0 {
		if err := f.checkApplicationGone(ctx); err != nil {
			return err
		}
	}
	f.inherited, f.argos = append(f.inherited, rendered.DeepCopy()), append(f.argos, live)
	return nil
}

func (f *preflight) checkApplicationGone(ctx context.Context) error {
	config, err := f.Env.OperatorConfig(ctx)
	if err != nil {
		return err
	}
	homes := sets.New(f.Env.Namespace)
	if config != nil && config.Spec.Overrides != nil {
		homes.Insert(cmp.Or(config.Spec.Overrides.ArgoCDNamespace, f.Env.Namespace))
	}
	for _, home := range sets.List(homes) {
		application := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}}
		switch err := f.Env.Direct.Get(ctx, client.ObjectKey{Namespace: home, Name: f.application()}, application); {
		case err == nil:
			return waiting{fmt.Errorf("the service is still Argo CD's: take the finalizers off Application %s/%s, and then delete it", home, f.application())}
		case !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
			return fmt.Errorf("looking for the service's Argo CD Application: %w", err)
		}
	}
	return nil
}

// takeFields makes Argo CD's fields ours, so that one which a later chart drops is removed.
// It leaves the labels and annotations, and so the mark, until the object is applied.
func (f *preflight) takeFields(ctx context.Context) error {
	for _, live := range f.argos {
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New("argocd-controller", "argocd-application-controller"), kube.FieldManager)
		if err == nil && patch != nil {
			err = f.api.Patch(ctx, live, client.RawPatch(types.JSONPatchType, patch))
		}
		if err != nil {
			return fmt.Errorf("taking %s over from Argo CD: %w", title(live), err)
		}
	}
	return nil
}
