// Package sets carries chains and interfaces to the nodes of DPU clusters. A
// DPUServiceChain or DPUServiceInterface becomes a set in each cluster that it
// selects, and any set becomes an object, or an entry, for each node that it selects.
package sets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicechains;dpuserviceinterfaces,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicechains/status;dpuserviceinterfaces/status,verbs=update
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicenads,verbs=get;list;watch

// Setup adds the controllers of chains and interfaces, in the management cluster and in each DPU cluster.
func Setup(mgr manager.Manager, env kube.Env, clusters *remote.Clusters) error {
	return errors.Join(
		fanout.Setup(mgr, env, clusters, dpuServiceChains()),
		fanout.Setup(mgr, env, clusters, dpuServiceInterfaces(env.Cache)),
		fanout.InEachCluster(mgr, clusters, func(ctx context.Context, cluster *remote.Cluster) error {
			return chainSets(cluster).run(ctx, env.Clock)
		}),
		fanout.InEachCluster(mgr, clusters, func(ctx context.Context, cluster *remote.Cluster) error {
			return interfaceSets(cluster).run(ctx, env.Clock)
		}),
	)
}

const provider = "the manager, which installs it again within a minute"

func setMetadata(parent client.Object, template svcv1.ObjectMeta, finalizer string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: parent.GetNamespace(), Name: parent.GetName(), Finalizers: []string{finalizer},
		Labels: kube.Merged(template.Labels), Annotations: kube.Merged(template.Annotations),
	}
}

func dpuServiceChains() fanout.Kind[*svcv1.DPUServiceChain] {
	return fanout.Kind[*svcv1.DPUServiceChain]{
		Parent: &svcv1.DPUServiceChain{}, List: &svcv1.DPUServiceChainList{},
		Finalizer:  svcv1.DPUServiceChainFinalizer,
		Owner:      fanout.Owner{NameLabel: svcv1.DPUServiceChainNameLabel, NamespaceLabel: svcv1.DPUServiceChainNamespaceLabel},
		Reconciled: svcv1.ConditionServiceChainSetReconciled, Ready: svcv1.ConditionServiceChainSetReady,
		Status: func(chain *svcv1.DPUServiceChain) (*[]metav1.Condition, *int64) {
			return &chain.Status.Conditions, &chain.Status.ObservedGeneration
		},
		Selector: func(chain *svcv1.DPUServiceChain) *metav1.LabelSelector {
			return cmp.Or(chain.Spec.DPUClusterSelector, chain.Spec.ClusterSelector)
		},
		Copies: []fanout.CopyKind{fanout.Copy[*svcv1.ServiceChainSet]{
			Object: &svcv1.ServiceChainSet{}, List: &svcv1.ServiceChainSetList{},
			CRD: "servicechainsets." + svcv1.GroupVersion.Group, Provider: provider,
			Assign: func(current, wanted *svcv1.ServiceChainSet) { current.Spec = wanted.Spec },
			Unready: func(set *svcv1.ServiceChainSet) string {
				return kube.Unmet(set.Status.Conditions, set.Generation, svcv1.ConditionReady)
			},
		}},
		Render: func(chain *svcv1.DPUServiceChain, _ client.ObjectKey) (client.Object, error) {
			template := chain.Spec.Template.DeepCopy()
			set := &svcv1.ServiceChainSet{ObjectMeta: setMetadata(chain, template.ObjectMeta, svcv1.ServiceChainSetFinalizer), Spec: template.Spec}
			return set, ValidateChainTemplate(template).ToAggregate()
		},
	}
}

func dpuServiceInterfaces(host client.Reader) fanout.Kind[*svcv1.DPUServiceInterface] {
	return fanout.Kind[*svcv1.DPUServiceInterface]{
		Parent: &svcv1.DPUServiceInterface{}, List: &svcv1.DPUServiceInterfaceList{},
		Finalizer:  svcv1.DPUServiceInterfaceFinalizer,
		Owner:      fanout.Owner{NameLabel: svcv1.DPUServiceInterfaceNameLabel, NamespaceLabel: svcv1.DPUServiceInterfaceNamespaceLabel},
		Reconciled: svcv1.ConditionServiceInterfaceSetReconciled, Ready: svcv1.ConditionServiceInterfaceSetReady,
		Status: func(parent *svcv1.DPUServiceInterface) (*[]metav1.Condition, *int64) {
			return &parent.Status.Conditions, &parent.Status.ObservedGeneration
		},
		Selector: func(parent *svcv1.DPUServiceInterface) *metav1.LabelSelector {
			return cmp.Or(parent.Spec.DPUClusterSelector, parent.Spec.ClusterSelector)
		},
		Copies: []fanout.CopyKind{fanout.Copy[*svcv1.ServiceInterfaceSet]{
			Object: &svcv1.ServiceInterfaceSet{}, List: &svcv1.ServiceInterfaceSetList{},
			CRD: "serviceinterfacesets." + svcv1.GroupVersion.Group, Provider: provider,
			Assign: func(current, wanted *svcv1.ServiceInterfaceSet) {
				current.Spec = wanted.Spec
				if mode := current.Status.InterfaceMode; mode != "" {
					wanted.Annotations[svcv1.InterfaceModeAnnotation] = mode
				}
			},
			Unready: func(set *svcv1.ServiceInterfaceSet) string {
				return kube.Unmet(set.Status.Conditions, set.Generation, svcv1.ConditionReady)
			},
		}},
		Render: func(parent *svcv1.DPUServiceInterface, _ client.ObjectKey) (client.Object, error) {
			template := parent.Spec.Template.DeepCopy()
			set := &svcv1.ServiceInterfaceSet{ObjectMeta: setMetadata(parent, template.ObjectMeta, svcv1.ServiceInterfaceSetFinalizer), Spec: template.Spec}
			set.Annotations[svcv1.InterfaceModeAnnotation] = cmp.Or(set.Annotations[svcv1.InterfaceModeAnnotation], defaultMode)
			return set, ValidateInterfaceTemplate(template).ToAggregate()
		},
		Prerequisite: &fanout.Prerequisite[*svcv1.DPUServiceInterface]{
			Condition: svcv1.ConditionServiceInterfacePreReqsReady,
			Unmet: func(ctx context.Context, parent *svcv1.DPUServiceInterface) (string, error) {
				return unmetNetwork(ctx, host, parent)
			},
			Watch: &svcv1.DPUServiceNAD{}, Handler: kube.All(host, &svcv1.DPUServiceInterfaceList{}),
		},
	}
}

// unmetNetwork says why an interface's network is of no use, or returns "".
// An attachment without a DPUServiceNAD passes, since a chart may bring its own.
func unmetNetwork(ctx context.Context, host client.Reader, parent *svcv1.DPUServiceInterface) (string, error) {
	namespace, definition := parent.Namespace, parent.Spec.Template.Spec.Template.Spec.InterfaceDefinition
	if definition.InterfaceType != svcv1.InterfaceTypeService || definition.Service == nil {
		return "", nil
	}
	name := definition.Service.Network
	if before, after, qualified := strings.Cut(name, "/"); qualified {
		namespace, name = before, after
	}
	nad, err := kube.Find[svcv1.DPUServiceNAD](ctx, host, namespace, name)
	if nad == nil {
		return "", err
	}
	clusters, err := fanout.Items[*provisioningv1.DPUCluster](ctx, host, &provisioningv1.DPUClusterList{})
	var without []string
	for _, cluster := range clusters {
		if kube.Matches(cmp.Or(parent.Spec.DPUClusterSelector, parent.Spec.ClusterSelector), cluster) && !kube.Matches(nad.Spec.DPUClusterSelector, cluster) {
			without = append(without, client.ObjectKeyFromObject(cluster).String())
		}
	}
	if len(without) == 0 {
		return "", err
	}
	return fmt.Sprintf("DPUServiceNAD %s/%s does not select DPUCluster %s", namespace, name, kube.Some(without)), nil
}
