package device

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;patch

// secretsOf names the Secret that a device asks for, and the one that its BMC has.
func secretsOf(device *provisioningv1.DPUDevice) []string {
	names := []string{bmc.WantedSecret(device)}
	if held := device.Status.BMCCredentialSecretName; held != "" && held != names[0] {
		names = append(names, held)
	}
	return names
}

// protectSecret keeps a per-device password that a BMC holds from being edited
// or deleted: it may be the only copy.
func (r *reconciler) protectSecret(ctx context.Context, held bmc.Credential) error {
	if !bmc.PerDevice(held.Secret.Name) {
		return nil
	}
	secret, err := r.Secrets.Get(ctx, held.Secret)
	if err != nil || !secret.DeletionTimestamp.IsZero() {
		return client.IgnoreNotFound(err)
	}
	// Read after the Secret, so that an edit in between fails the patch.
	current, err := r.access.Credential(ctx, held.Secret.Namespace, held.Secret.Name)
	if err != nil && !errors.Is(err, bmc.ErrSecret) {
		return err
	}
	if !current.SamePassword(held) {
		return nil
	}
	protected := secret.DeepCopy()
	protected.Immutable = new(true)
	controllerutil.AddFinalizer(protected, provisioningv1.BMCCredentialFinalizer)
	if err := kube.Patch(ctx, r.Direct, secret, protected); err != nil {
		return fmt.Errorf("protecting Secret %s: %w", held.Secret, err)
	}
	return nil
}

// setupRelease adds the controller that takes the finalizer off a Secret that
// no device uses. It goes by the Secrets, so it also catches up after a restart.
func setupRelease(mgr manager.Manager, env kube.Env) error {
	return builder.ControllerManagedBy(mgr).Named("bmc-credential").
		For(&corev1.Secret{}, builder.OnlyMetadata, builder.WithPredicates(predicate.NewPredicateFuncs(func(secret client.Object) bool {
			return controllerutil.ContainsFinalizer(secret, provisioningv1.BMCCredentialFinalizer)
		}))).
		Watches(&provisioningv1.DPUDevice{}, handler.EnqueueRequestsFromMapFunc(perDeviceSecrets), builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUDevice) bool {
			return !slices.Equal(secretsOf(old), secretsOf(updated))
		}))).
		Complete(kube.Quietly(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, client.IgnoreNotFound(release(ctx, env, request.NamespacedName))
		})))
}

func perDeviceSecrets(_ context.Context, object client.Object) (requests []reconcile.Request) {
	if device, ok := object.(*provisioningv1.DPUDevice); ok {
		for _, name := range secretsOf(device) {
			if bmc.PerDevice(name) {
				requests = append(requests, kube.Request(device.Namespace, name)...)
			}
		}
	}
	return requests
}

func release(ctx context.Context, env kube.Env, key client.ObjectKey) error {
	secret := kube.PartialCore("Secret")
	if err := env.Cache.Get(ctx, key, secret); err != nil {
		return err
	}
	var users provisioningv1.DPUDeviceList
	err := env.Client.List(ctx, &users, client.InNamespace(key.Namespace), client.MatchingFields{indexBySecret: key.Name}, client.UnsafeDisableDeepCopy)
	if err != nil || len(users.Items) > 0 {
		return err
	}
	released := secret.DeepCopy()
	controllerutil.RemoveFinalizer(released, provisioningv1.BMCCredentialFinalizer)
	env.Secrets.Forget(key)
	return kube.Patch(ctx, env.Direct, secret, released)
}
