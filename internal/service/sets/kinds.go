package sets

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

// defaultMode is that of an interface set that asks for none.
const defaultMode = svcv1.InterfaceModeNSI

var (
	chainOwner     = fanout.Owner{NameLabel: svcv1.ServiceChainSetNameLabel, NamespaceLabel: svcv1.ServiceChainSetNamespaceLabel}
	interfaceOwner = fanout.Owner{NameLabel: svcv1.ServiceInterfaceSetNameLabel, NamespaceLabel: svcv1.ServiceInterfaceSetNamespaceLabel}
)

func chainSets(cluster *remote.Cluster) *family[*svcv1.ServiceChainSet] {
	return &family[*svcv1.ServiceChainSet]{
		cluster: cluster, set: &svcv1.ServiceChainSet{}, list: &svcv1.ServiceChainSetList{},
		finalizer:  svcv1.ServiceChainSetFinalizer,
		reconciled: svcv1.ConditionServiceChainsReconciled, ready: svcv1.ConditionServiceChainsReady,
		view: func(set *svcv1.ServiceChainSet) view {
			return view{
				selector: set.Spec.NodeSelector, settled: true,
				conditions: &set.Status.Conditions, observed: &set.Status.ObservedGeneration,
				applied: &set.Status.NumberApplied, ready: &set.Status.NumberReady,
			}
		},
		validate: func(set *svcv1.ServiceChainSet) field.ErrorList {
			return validateChainSet(&set.Spec, field.NewPath("spec"))
		},
		carriers: []carrier[*svcv1.ServiceChainSet]{&objects[*svcv1.ServiceChainSet, *svcv1.ServiceChain]{
			cluster: cluster, child: &svcv1.ServiceChain{}, list: &svcv1.ServiceChainList{},
			owner: chainOwner, finalizer: svcv1.ServiceChainFinalizer,
			usedBy: func(*svcv1.ServiceChainSet) bool { return true },
			read: func(chain *svcv1.ServiceChain) (string, []metav1.Condition) {
				return chain.Spec.Node, chain.Status.Conditions
			},
			fill: func(chain *svcv1.ServiceChain, set *svcv1.ServiceChainSet, node string) svcv1.ObjectMeta {
				chain.Spec = *set.Spec.Template.Spec.DeepCopy()
				chain.Spec.Node = node
				return set.Spec.Template.ObjectMeta
			},
		}},
	}
}

func interfaceSets(cluster *remote.Cluster) *family[*svcv1.ServiceInterfaceSet] {
	legacy := &objects[*svcv1.ServiceInterfaceSet, *svcv1.ServiceInterface]{
		cluster: cluster, child: &svcv1.ServiceInterface{}, list: &svcv1.ServiceInterfaceList{},
		owner: interfaceOwner, finalizer: svcv1.ServiceInterfaceFinalizer,
		usedBy: func(set *svcv1.ServiceInterfaceSet) bool {
			return set.Status.InterfaceMode == svcv1.InterfaceModeLegacy
		},
		read: func(child *svcv1.ServiceInterface) (string, []metav1.Condition) {
			return child.Spec.Node, child.Status.Conditions
		},
		fill: func(child *svcv1.ServiceInterface, set *svcv1.ServiceInterfaceSet, node string) svcv1.ObjectMeta {
			child.Spec = *set.Spec.Template.Spec.DeepCopy()
			child.Spec.Node = node
			return set.Spec.Template.ObjectMeta
		},
	}
	return &family[*svcv1.ServiceInterfaceSet]{
		cluster: cluster, set: &svcv1.ServiceInterfaceSet{}, list: &svcv1.ServiceInterfaceSetList{},
		finalizer:  svcv1.ServiceInterfaceSetFinalizer,
		reconciled: svcv1.ConditionServiceInterfacesReconciled, ready: svcv1.ConditionServiceInterfacesReady,
		view: func(set *svcv1.ServiceInterfaceSet) view {
			return view{
				selector: set.Spec.NodeSelector, settled: set.Status.InterfaceMode != "",
				conditions: &set.Status.Conditions, observed: &set.Status.ObservedGeneration,
				applied: &set.Status.NumberApplied, ready: &set.Status.NumberReady,
			}
		},
		validate: func(set *svcv1.ServiceInterfaceSet) field.ErrorList {
			return validateInterfaceSet(&set.Spec, cmp.Or(set.Status.InterfaceMode, set.Annotations[svcv1.InterfaceModeAnnotation]), nil)
		},
		annotate: func(ctx context.Context, set *svcv1.ServiceInterfaceSet) error {
			mode := set.Status.InterfaceMode
			if mode == "" {
				existing, err := legacy.ofSet(ctx, client.ObjectKeyFromObject(set))
				if err != nil {
					return err
				}
				if mode = cmp.Or(set.Annotations[svcv1.InterfaceModeAnnotation], defaultMode); len(existing) > 0 {
					mode = svcv1.InterfaceModeLegacy
				}
			}
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, svcv1.InterfaceModeAnnotation, mode)
			return nil
		},
		settle: func(set *svcv1.ServiceInterfaceSet) {
			if mode := set.Annotations[svcv1.InterfaceModeAnnotation]; slices.Contains(modes, mode) {
				set.Status.InterfaceMode = mode
			}
		},
		carriers: []carrier[*svcv1.ServiceInterfaceSet]{legacy, &entries{cluster: cluster}},
	}
}
