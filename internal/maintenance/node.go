package maintenance

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;patch

// undo is what the coordinator did to a Node. It is kept on the Node, in the
// same write as the deed, so that a crash cannot part the two. What was already
// so, such as an administrator's cordon, is not in it.
type undo struct {
	Cordon bool           `json:"cordon,omitempty"`
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Labels has each label's earlier value, or null if it had none.
	Labels map[string]*string `json:"labels,omitempty"`
}

func readUndo(node *corev1.Node) (undo, error) {
	record := undo{Labels: map[string]*string{}}
	text, ok := node.Annotations[maintenancev1.UndoAnnotation]
	if !ok {
		return record, nil
	}
	if err := json.Unmarshal([]byte(text), &record); err != nil {
		return record, fmt.Errorf("annotation %s on Node %s: %w", maintenancev1.UndoAnnotation, node.Name, err)
	}
	return record, nil
}

// mark cordons, taints and labels a Node in memory.
func mark(node *corev1.Node, wanted effects) error {
	record, err := readUndo(node)
	if err != nil {
		return err
	}
	changed := false
	if wanted.cordons() && !node.Spec.Unschedulable {
		node.Spec.Unschedulable, record.Cordon, changed = true, true, true
	}
	for _, taint := range wanted.taints {
		if !hasTaint(node.Spec.Taints, taint) {
			node.Spec.Taints, record.Taints, changed = append(node.Spec.Taints, taint), append(record.Taints, taint), true
		}
	}
	for key, value := range wanted.labels {
		old, had := node.Labels[key]
		if had && old == value {
			continue
		}
		if _, recorded := record.Labels[key]; !recorded {
			record.Labels[key] = nil
			if had {
				record.Labels[key] = &old
			}
		}
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		changed = true
	}
	if !changed {
		return nil
	}
	text, err := json.Marshal(record)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, maintenancev1.UndoAnnotation, string(text))
	return err
}

// restore reverses mark in memory.
func restore(node *corev1.Node) error {
	record, err := readUndo(node)
	if err != nil {
		return err
	}
	if record.Cordon {
		node.Spec.Unschedulable = false
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return hasTaint(record.Taints, t) })
	for key, old := range record.Labels {
		if old == nil {
			delete(node.Labels, key)
		} else {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, *old)
		}
	}
	delete(node.Annotations, maintenancev1.UndoAnnotation)
	return nil
}

func hasTaint(taints []corev1.Taint, taint corev1.Taint) bool {
	return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
}

func (v *visit) markNode(ctx context.Context, wanted effects) error {
	return v.editNode(ctx, func(node *corev1.Node) error { return mark(node, wanted) })
}

func (v *visit) restoreNode(ctx context.Context) error {
	return v.editNode(ctx, restore)
}

func (v *visit) editNode(ctx context.Context, edit func(*corev1.Node) error) error {
	node := v.ownNode()
	if node == nil {
		return nil
	}
	before := node.DeepCopy()
	if err := edit(node); err != nil {
		return err
	}
	return kube.Patch(ctx, v.Client, before, node)
}
