package plan

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
)

const (
	pageSize = 2000
	// requestsAtOnce bounds the lists, and then the dry runs.
	requestsAtOnce = 8
)

func newScheme() *runtime.Scheme {
	scheme := kube.NewScheme()
	utilruntime.Must(nodemaintenance.AddToScheme(scheme))
	return scheme
}

// inputs returns an empty list of each kind that a forecast reads in full.
func inputs() []client.ObjectList {
	return []client.ObjectList{
		&corev1.PodList{}, &corev1.NodeList{}, &policyv1.PodDisruptionBudgetList{},
		&maintenancev1.HostMaintenanceList{}, &maintenancev1.MaintenancePolicyList{}, &nodemaintenance.NodeMaintenanceList{},
		&operatorv1.DPFOperatorConfigList{}, &provisioningv1.DPUList{}, &provisioningv1.DPUDeviceList{}, &provisioningv1.DPUNodeList{},
		&provisioningv1.DPUSetList{}, &provisioningv1.DPUClusterList{}, &provisioningv1.DPUDiscoveryList{}, &provisioningv1.BFBList{},
		&provisioningv1.BlueFieldSoftwareList{}, &provisioningv1.DPUFlavorList{}, &provisioningv1.DPUFlavorTemplateList{},
		&svcv1.DPUDeploymentList{}, &svcv1.DPUServiceTemplateList{}, &svcv1.DPUServiceConfigurationList{},
		&svcv1.DPUServiceList{}, &svcv1.DPUServiceInterfaceList{}, &svcv1.DPUServiceChainList{},
		&nicv1.NicClusterPolicyList{}, &gpuv1.DeviceConfigList{}, &kmm.ModuleList{}, &kmm.NodeModulesConfigList{},
		&dataplanev1.OpenStackDataPlaneDeploymentList{}, &dataplanev1.OpenStackDataPlaneNodeSetList{}, &dataplanev1.OpenStackDataPlaneServiceList{},
	}
}

// load reads the cluster. A kind that it lacks counts as empty.
func (w *world) load(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, empty := range inputs() {
		s, gvk := w.shelfOf(empty)
		s.complete = true
		group.Go(func() error {
			switch err := s.fill(ctx, w.Client, empty); {
			case meta.IsNoMatchError(err) && gvk.Group == maintenancev1.GroupVersion.Group:
				return fmt.Errorf("%w: it has no CRDs of %s", fleet.ErrNotInstalled, gvk.Group)
			case err != nil && !meta.IsNoMatchError(err):
				return fmt.Errorf("listing kind %s: %w", gvk.Kind, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *shelf) fill(ctx context.Context, cluster client.Reader, empty client.ObjectList) error {
	options := client.ListOptions{Limit: pageSize}
	if _, pods := empty.(*corev1.PodList); pods {
		options.FieldSelector = fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")
	}
	for more := true; more; more = options.Continue != "" {
		page, _ := empty.DeepCopyObject().(client.ObjectList)
		if err := cluster.List(ctx, page, &options); err != nil {
			return err
		}
		options.Continue, options.Raw = page.GetContinue(), nil
		err := meta.EachListItem(page, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok {
				object.SetManagedFields(nil)
				s.objects[client.ObjectKeyFromObject(object)] = object
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
