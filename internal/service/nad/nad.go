// Package nad turns each DPUServiceNAD into a NetworkAttachmentDefinition in the DPU clusters that it selects.
package nad

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicenads,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicenads/status,verbs=update

// Setup adds the DPUServiceNAD controllers.
func Setup(mgr manager.Manager, env kube.Env, clusters *remote.Clusters) error {
	return fanout.Setup(mgr, env, clusters, fanout.Kind[*svcv1.DPUServiceNAD]{
		Parent: &svcv1.DPUServiceNAD{}, List: &svcv1.DPUServiceNADList{},
		Finalizer:  svcv1.DPUServiceNADFinalizer,
		Owner:      fanout.Owner{NameLabel: svcv1.DPUServiceNADNameLabel, NamespaceLabel: svcv1.DPUServiceNADNamespaceLabel},
		Reconciled: svcv1.ConditionDPUNADObjectReconciled, Ready: svcv1.ConditionDPUNADObjectReady,
		Status: func(n *svcv1.DPUServiceNAD) (*[]metav1.Condition, *int64) {
			return &n.Status.Conditions, &n.Status.ObservedGeneration
		},
		Selector: func(n *svcv1.DPUServiceNAD) *metav1.LabelSelector { return n.Spec.DPUClusterSelector },
		Copies: []fanout.CopyKind{fanout.Copy[*multus.NetworkAttachmentDefinition]{
			Object: &multus.NetworkAttachmentDefinition{}, List: &multus.NetworkAttachmentDefinitionList{},
			CRD: "network-attachment-definitions." + multus.GroupVersion.Group, Provider: "Multus",
			Assign: func(current, wanted *multus.NetworkAttachmentDefinition) { current.Spec = wanted.Spec },
		}},
		Render: func(n *svcv1.DPUServiceNAD, _ client.ObjectKey) (client.Object, error) { return render(n) },
	})
}

// header begins a network's configuration.
type header struct {
	CNIVersion string `json:"cniVersion"`
	Name       string `json:"name"`
}

type ovsPlugin struct {
	Type          string      `json:"type"`
	Bridge        string      `json:"bridge,omitempty"`
	MTU           int32       `json:"mtu"`
	InterfaceType string      `json:"interface_type"`
	IPAM          *ipamPlugin `json:"ipam,omitempty"`
}

type ipamPlugin struct {
	Type string `json:"type"`
}

func render(n *svcv1.DPUServiceNAD) (*multus.NetworkAttachmentDefinition, error) {
	config, err := cniConfig(n)
	if err != nil {
		return nil, err
	}
	annotations := kube.Merged(n.Annotations, map[string]string{svcv1.ResourceNameAnnotation: resourceName(n)})
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	return &multus.NetworkAttachmentDefinition{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.Namespace, Name: n.Name, Labels: n.Labels, Annotations: annotations},
		Spec:       multus.NetworkAttachmentDefinitionSpec{Config: string(config)},
	}, nil
}

func resourceName(n *svcv1.DPUServiceNAD) string {
	_, trusted := n.Annotations[svcv1.UseTrustedSFsAnnotation]
	switch {
	case n.Spec.ResourceType == svcv1.ResourceTypeVF:
		return svcv1.ResourceVF
	case n.Spec.ResourceType != svcv1.ResourceTypeSF:
		return ""
	case trusted:
		return svcv1.ResourceTrustedSF
	default:
		return svcv1.ResourceSF
	}
}

func cniConfig(n *svcv1.DPUServiceNAD) ([]byte, error) {
	head := header{CNIVersion: "0.3.1", Name: n.Name}
	ovs := ovsPlugin{Type: "ovs", Bridge: n.Spec.Bridge, MTU: n.Spec.ServiceMTU, InterfaceType: "dpdk"}
	if n.Spec.IPAM {
		ovs.IPAM = &ipamPlugin{Type: "nv-ipam"}
	}
	if len(n.Spec.ChainedCNIs) == 0 {
		return json.Marshal(struct {
			header
			ovsPlugin
		}{head, ovs})
	}
	plugins := []any{ovs}
	for i, plugin := range n.Spec.ChainedCNIs {
		// Raw values keep large numbers exact.
		keys := map[string]json.RawMessage{}
		if plugin.Config != nil && len(plugin.Config.Raw) > 0 {
			if err := json.Unmarshal(plugin.Config.Raw, &keys); err != nil {
				return nil, fmt.Errorf("spec.chainedCNIs[%d].config must be an object: %w", i, err)
			}
		}
		// The schema limits the type, and the config must not get around that.
		keys["type"], _ = json.Marshal(plugin.Type)
		plugins = append(plugins, keys)
	}
	return json.Marshal(struct {
		header
		Plugins []any `json:"plugins"`
	}{head, plugins})
}
