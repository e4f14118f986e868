package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// schemaAnnotation holds a hash of the definition that the manager installed.
const schemaAnnotation = "pitcrew.dev/schema"

// dpuSideKinds are those of our kinds that live in DPU clusters.
var dpuSideKinds = []string{
	"ServiceChainSet", "ServiceChain", "ServiceInterfaceSet", "ServiceInterface", "NodeServiceInterfaces",
	"Volume", "VolumeAttachment", "SVVolumeAttachment", "OVNChassis",
}

var dpuSideCRDs = sync.OnceValues(func() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	crds, err := config.CRDsOf(dpuSideKinds...)
	for _, crd := range crds {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, schemaAnnotation, kube.JSONHash(crd.Spec))
	}
	return crds, err
})

// EnsureCRDs installs the definitions that are missing or of another release, and
// waits until they are served. It makes no request if all are current.
func (c *Cluster) EnsureCRDs(ctx context.Context) error {
	crds, err := dpuSideCRDs()
	if err != nil {
		return err
	}
	for _, crd := range crds {
		current := kube.PartialCRD()
		if err := c.Cache.Get(ctx, client.ObjectKey{Name: crd.Name}, current); client.IgnoreNotFound(err) != nil {
			return err
		}
		if current.Annotations[schemaAnnotation] == crd.Annotations[schemaAnnotation] {
			continue
		}
		body, err := json.Marshal(crd)
		if err != nil {
			return err
		}
		if err := c.Direct.Patch(ctx, crd.DeepCopy(), client.RawPatch(types.ApplyPatchType, body), client.ForceOwnership); err != nil {
			return fmt.Errorf("%s: %w", crd.Name, err)
		}
	}
	for _, crd := range crds {
		kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
		err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
			_, err := c.Direct.RESTMapper().RESTMapping(kind, crd.Spec.Versions[0].Name)
			return err == nil, nil
		})
		if err != nil {
			return fmt.Errorf("%s is not served: %w", crd.Name, err)
		}
	}
	return nil
}
