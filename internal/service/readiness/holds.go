package readiness

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// hostPodInterval is how often a held host's own pods are read. They are not cached.
	hostPodInterval = 2 * time.Second
	// briefHold is how long a hold goes unexplained, since the steps of a pod's start are not worth a write each.
	briefHold = 5 * time.Second
)

func isHeld(host *maintenancev1.HostMaintenance) bool {
	return host != nil && host.Status.Wait != nil && host.Status.Wait.Reason == maintenancev1.WaitOtherRequestors
}

// releaseHolds leaves on the host's DPUNodeMaintenances, of the deployments' requestors, those
// whose pod or chain is not ready. It acts only once all else in the stop is done: until then
// a pod that is ready may be the one that a flash or the reboot is about to end.
func (v *visit) releaseHolds(ctx context.Context) error {
	if !isHeld(v.host) {
		return nil
	}
	signals, err := kube.FindEach[provisioningv1.DPUNodeMaintenance](ctx, v.Env, &provisioningv1.DPUNodeMaintenanceList{}, client.MatchingFields{indexByHost: v.host.Name})
	if err != nil {
		return err
	}
	for _, signal := range signals {
		if err := v.release(ctx, signal); err != nil {
			return err
		}
	}
	return nil
}

func (v *visit) release(ctx context.Context, signal *provisioningv1.DPUNodeMaintenance) error {
	var others []string
	for _, requestor := range signal.Spec.Requestor {
		hold, err := v.holdOf(ctx, signal.Namespace, requestor)
		if err != nil {
			return err
		}
		if hold == nil {
			others = append(others, requestor)
		}
	}
	if len(others) == len(signal.Spec.Requestor) {
		return nil
	}
	// They come from the DPUs as they are now, so a revision that mends a broken one takes over its hold.
	unmet := sets.New[string]()
	var causes []string
	for _, c := range v.cards {
		if c.dpu.Namespace != signal.Namespace || !v.inStop(c.dpu) {
			continue
		}
		for _, requestor := range c.dpu.Spec.NodeEffect.NodeMaintenanceAdditionalRequestors {
			hold, err := v.holdOf(ctx, signal.Namespace, requestor)
			if err != nil {
				return err
			}
			if hold == nil || hold.void {
				continue
			}
			cause, err := v.trouble(ctx, c, hold.revision)
			if err != nil {
				return err
			}
			if cause != "" {
				unmet.Insert(requestor)
				causes = append(causes, "DPU "+c.dpu.Name+": "+cause)
			}
		}
	}
	before := signal.DeepCopy()
	if wanted := unmet.Clone().Insert(others...); !wanted.Equal(sets.New(signal.Spec.Requestor...)) {
		signal.Spec.Requestor = slices.Concat(others, sets.List(unmet))
	}
	early := v.host.Status.Wait.Since.Add(briefHold).Sub(v.now)
	v.again = kube.Sooner(v.again, early)
	if delete(signal.Annotations, maintenancev1.WaitingForAnnotation); len(causes) > 0 && early <= 0 {
		metav1.SetMetaDataAnnotation(&signal.ObjectMeta, maintenancev1.WaitingForAnnotation, kube.Truncate(kube.Some(causes)))
	}
	return client.IgnoreNotFound(kube.Patch(ctx, v.Client, before, signal))
}

// hold is a deployment's requestor, which reads "<namespace>_<deployment>_<revision>".
type hold struct {
	revision string
	// void is true while the deployment is being deleted, which ends the revision.
	void bool
}

// holdOf returns nil for anyone else's requestor. The DPUs of a deployment that has orphaned them keep its holds.
func (v *visit) holdOf(ctx context.Context, namespace, requestor string) (*hold, error) {
	parts := strings.Split(requestor, "_")
	if len(parts) != 3 || parts[0] != namespace {
		return nil, nil
	}
	d, err := kube.Find[svcv1.DPUDeployment](ctx, v.Cache, namespace, parts[1])
	orphaned := slices.ContainsFunc(v.cards, func(c card) bool { return c.dpu.Labels[svcv1.OwnedByDPUDeploymentLabel] == namespace+"_"+parts[1] })
	if err != nil || (d == nil && !orphaned) {
		return nil, err
	}
	return &hold{revision: parts[2], void: d != nil && d.DeletionTimestamp != nil}, nil
}

// taintedForStop reports whether the stop has put a taint on the Node.
func taintedForStop(node *corev1.Node) bool {
	var undo struct {
		Taints []json.RawMessage `json:"taints"`
	}
	return json.Unmarshal([]byte(node.Annotations[maintenancev1.UndoAnnotation]), &undo) == nil && len(undo.Taints) > 0
}

func (v *visit) inStop(dpu *provisioningv1.DPU) bool {
	return slices.ContainsFunc(v.host.Spec.Changes, func(change maintenancev1.Change) bool {
		return change.DPU != nil && change.DPU.Name == dpu.Name && v.host.InStop(change.Name)
	})
}

// trouble says why a revision of a service or of a chain is not up for a DPU, or returns "".
func (v *visit) trouble(ctx context.Context, c card, revision string) (string, error) {
	switch {
	case c.view == nil:
		return "its cluster cannot be read", nil
	case c.view.node == nil:
		return "its Node is not in its cluster", nil
	case c.dpu.Spec.Cluster.NodeLabels[svcv1.DPUServiceChainVersionKey] == revision:
		return troubleOf(c.view.chainStates(), "chain", c.dpu.Namespace, revision), nil
	}
	i := slices.IndexFunc(v.services, func(s svcv1.DPUService) bool { return s.Namespace == c.dpu.Namespace && s.Name == revision })
	if i < 0 {
		return "DPUService " + revision + " does not exist", nil
	}
	service := &v.services[i]
	if !service.Spec.DeployInCluster {
		return c.view.serviceTrouble(service), nil
	}
	// The pod has nowhere to run, or might be kept off by the very taint that it would hold.
	if v.node == nil || taintedForStop(v.node) {
		return "", nil
	}
	var pods corev1.PodList
	err := v.Direct.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(podLabels(service)), client.MatchingFields{"spec.nodeName": v.node.Name})
	v.again = kube.Sooner(v.again, hostPodInterval)
	return podTrouble(service, pods.Items, v.node, true), err
}
