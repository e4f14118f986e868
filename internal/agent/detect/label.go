package detect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
)

const (
	// RecordAnnotation has the labels that the detector gave a Node, as key=value with commas between.
	RecordAnnotation = "pitcrew.dev/detected"
	// nfdAnnotation lists the labels that NFD keeps on a Node, without their prefix.
	nfdAnnotation = "nfd.node.kubernetes.io/feature-labels"

	requestTimeout = 30 * time.Second
	interval       = 2 * time.Minute
	retry          = 5 * time.Second
)

// Options configure the detector.
type Options struct {
	Node string
	// Root is the machine's root directory.
	Root fs.FS
	// Without are the API families whose labels are left out. Another operator may select on them, and would begin on more hosts.
	Without config.Families
	// Once returns after one look, with its error.
	Once bool
	Log  logr.Logger
}

// Run keeps the Node labelled until ctx ends.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	api, err := metadata.NewForConfig(cluster)
	if err != nil {
		return err
	}
	nodes := api.Resource(corev1.SchemeGroupVersion.WithResource("nodes"))
	for {
		err, pause := look(ctx, nodes, options), interval
		if options.Once {
			return err
		}
		if err != nil && ctx.Err() == nil {
			options.Log.Error(err, "Cannot label the Node")
			pause = retry
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait.Jitter(pause, 1)):
		}
	}
}

func look(ctx context.Context, nodes metadata.ResourceInterface, options Options) error {
	found, incomplete := Survey(options.Root)
	if leaveOut(found, options.Without); len(found) == 0 {
		return incomplete // A host without any of the hardware asks nothing of the API server.
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	node, err := nodes.Get(ctx, options.Node, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading Node %s: %w", options.Node, err)
	}
	labelled := node.DeepCopy()
	Label(&labelled.ObjectMeta, found)
	if maps.Equal(node.Labels, labelled.Labels) && maps.Equal(node.Annotations, labelled.Annotations) {
		return incomplete
	}
	patch, err := client.MergeFromWithOptions(node, client.MergeFromWithOptimisticLock{}).Data(labelled)
	if err == nil {
		_, err = nodes.Patch(ctx, options.Node, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "pitcrew-detector"})
	}
	if err != nil {
		return errors.Join(incomplete, fmt.Errorf("labelling Node %s: %w", options.Node, err))
	}
	options.Log.Info("Labelled the Node", "labels", labelled.Annotations[RecordAnnotation])
	return incomplete
}

func leaveOut(found map[string]string, families config.Families) {
	maps.DeleteFunc(found, func(label, _ string) bool {
		switch label {
		case provisioningv1.DPUEnabledLabel:
			return families.Has(config.DPU)
		case gpuv1.GPULabel, gpuv1.VirtualGPULabel:
			return families.Has(config.GPU)
		default:
			return families.Has(config.NIC)
		}
	})
}

// Label gives a Node, in memory, those of the labels that are nobody else's. On a Node that NFD looks after, it
// begins none but the DPU's. It takes no label off: a card leaves the bus while it is flashed, and its DPU would be deleted.
func Label(node *metav1.ObjectMeta, found map[string]string) {
	// A damaged record only means that the labels count as someone else's.
	record, err := labels.ConvertSelectorToLabelsMap(node.Annotations[RecordAnnotation])
	if err != nil {
		record = labels.Set{}
	}
	listed, hasNFD := node.Annotations[nfdAnnotation]
	ofNFD := func(key string) bool {
		return slices.Contains(strings.Split(listed, ","), strings.TrimPrefix(key, nicv1.FeaturePrefix))
	}
	maps.DeleteFunc(record, func(key, value string) bool {
		current, present := node.Labels[key]
		return ofNFD(key) || (present && current != value)
	})
	for key, value := range found {
		free := !metav1.HasLabel(*node, key) && !ofNFD(key) && (!hasNFD || key == provisioningv1.DPUEnabledLabel)
		if free || record.Has(key) {
			metav1.SetMetaDataLabel(node, key, value)
			record[key] = value
		}
	}
	if delete(node.Annotations, RecordAnnotation); len(record) > 0 {
		metav1.SetMetaDataAnnotation(node, RecordAnnotation, record.String())
	}
}
