package kube

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// +kubebuilder:rbac:groups=maintenance.pitcrew.dev,resources=hostmaintenances,verbs=get;list;watch;create;patch

// ApplyChange registers a change on a host or reports its progress. It writes
// nothing if the host already has exactly this change.
func ApplyChange(ctx context.Context, c client.Client, host string, change maintenancev1.Change) error {
	current, err := Find[maintenancev1.HostMaintenance](ctx, c, "", host)
	if err != nil {
		return err
	}
	change.Message = Truncate(change.Message)
	if current != nil && equality.Semantic.DeepEqual(current.Change(change.Name), &change) {
		return nil
	}
	return applyChanges(ctx, c, host, change.Name, change)
}

// WithdrawChange takes a change off a host, if it is there.
func WithdrawChange(ctx context.Context, c client.Client, host, name string) error {
	current, err := Find[maintenancev1.HostMaintenance](ctx, c, "", host)
	if err != nil || current == nil || current.Change(name) == nil {
		return err
	}
	return applyChanges(ctx, c, host, name)
}

// applyChanges applies as a field manager of the change's own, so that it
// replaces that change and no other.
func applyChanges(ctx context.Context, c client.Client, host, name string, changes ...maintenancev1.Change) error {
	object := &maintenancev1.HostMaintenance{
		TypeMeta: metav1.TypeMeta{APIVersion: maintenancev1.GroupVersion.String(), Kind: "HostMaintenance"},
		// The coordinator would add the finalizer itself, at the cost of a write.
		ObjectMeta: metav1.ObjectMeta{Name: host, Finalizers: []string{maintenancev1.Finalizer}},
		Spec:       maintenancev1.HostMaintenanceSpec{Changes: changes},
	}
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	owner := client.FieldOwner(FieldManager + "-" + ShortHash([]byte(name)))
	if err := c.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, body), owner, client.ForceOwnership); err != nil {
		return fmt.Errorf("applying change %s to host %s: %w", name, host, err)
	}
	return nil
}
