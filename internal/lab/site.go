package lab

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// startSite starts what a site supplies for the reboot method "external": it
// reboots a host whose DPUNode asks for that, and then withdraws the request.
func (l *Lab) startSite(ctx context.Context) error {
	c, err := metadata.NewForConfig(l.management.ConfigFor(controlplane.Simulator))
	if err != nil {
		return err
	}
	// Every card may have a DPUNode, and each may be waiting for its reboot.
	queue := newQueue(l.tasks, l.log.WithName("site"), l.options.Hosts*l.options.DPUsPerHost, l.serveRebootRequest)
	informer := metadatainformer.NewFilteredMetadataInformer(c, provisioningv1.GroupVersion.WithResource("dpunodes"), metav1.NamespaceAll, 0, nil, nil)
	return watch(ctx, l.tasks, informer.Informer(), func(node *metav1.PartialObjectMetadata, gone bool) {
		if !gone && wantsReboot(node.ObjectMeta) {
			queue.Add(client.ObjectKeyFromObject(node))
		}
	})
}

func wantsReboot(node metav1.ObjectMeta) bool {
	return metav1.HasAnnotation(node, provisioningv1.ExternalRebootRequiredAnnotation)
}

func (l *Lab) serveRebootRequest(ctx context.Context, key client.ObjectKey) error {
	host := l.hostOf(key.Name)
	if host == nil || !host.requests.pass(ctx) {
		return nil
	}
	// The watch may still show a request that has been served.
	node := &provisioningv1.DPUNode{}
	if err := l.client.Get(ctx, key, node); err != nil || !wantsReboot(node.ObjectMeta) {
		return client.IgnoreNotFound(err)
	}
	if err := host.Reboot(ctx, node.Status.RebootMethod == provisioningv1.RebootMethodPowerCycle); err != nil {
		return err
	}

	// Failing from here on would reboot the host again. The UID keeps the patch off a later DPUNode.
	patch := client.RawPatch(types.MergePatchType,
		fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:null}}}`, node.UID, provisioningv1.ExternalRebootRequiredAnnotation))
	persist(ctx, l.log.WithValues("dpunode", key), func() error {
		err := l.client.Patch(ctx, node, patch)
		if apierrors.IsInvalid(err) {
			l.log.Error(err, "Leaving the request for a reboot", "dpunode", key)
			return nil
		}
		return client.IgnoreNotFound(err)
	})
	return nil
}

// hostOf returns the host that a DPUNode stands for, or nil. Discovery names its DPUNodes after cards.
func (l *Lab) hostOf(dpuNode string) *Host {
	if host := l.Host(dpuNode); host != nil {
		return host
	}
	for _, host := range l.hosts {
		for _, card := range host.Cards {
			if provisioningv1.DiscoveredDPUNodeName(card.Serial) == dpuNode {
				return host
			}
		}
	}
	return nil
}
