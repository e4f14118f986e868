package workload

import (
	"context"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
)

var definitions = sync.OnceValues(func() ([]*apiextensionsv1.CustomResourceDefinition, error) { return thirdparty.CRDs() })

// EnsureCRDs installs the third-party CRDs of these API groups that are missing, and updates those that this
// stack installed. They are in no set, and so outlast their component. metadata has that of every CRD.
func (a *Applier) EnsureCRDs(ctx context.Context, metadata client.Reader, groups []string) error {
	crds, err := definitions()
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if !slices.Contains(groups, crd.Spec.Group) {
			continue
		}
		existing := kube.PartialCRD()
		err := metadata.Get(ctx, client.ObjectKeyFromObject(crd), existing)
		if apierrors.IsNotFound(err) || (err == nil && existing.Labels[StackLabel] == a.options.Stack) {
			_, err = a.Apply(ctx, crd)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
