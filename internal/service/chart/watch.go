package chart

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// WatchAccess has a controller call changed, and reconcile what that returns, when
// the DPFOperatorConfig, a repository's Secret or authority, or a pull Secret changes.
func WatchAccess(b *builder.Builder, env kube.Env, changed func(context.Context) []reconcile.Request) *builder.Builder {
	when := func(concerns func(context.Context, client.Object) bool) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
			if !concerns(ctx, object) {
				return nil
			}
			return changed(ctx)
		})
	}
	return b.
		WatchesMetadata(&corev1.Secret{}, when(func(ctx context.Context, secret client.Object) bool {
			kind := secret.GetLabels()[argoSecretType]
			if _, pull := secret.GetLabels()[svcv1.ImagePullSecretLabel]; pull || kind == argoRepository || kind == argoTemplate {
				return true
			}
			if secret.GetNamespace() != env.Namespace {
				return false
			}
			config, _ := env.OperatorConfig(ctx)
			return config != nil && slices.Contains(config.Spec.ImagePullSecrets, secret.GetName())
		})).
		WatchesMetadata(&corev1.ConfigMap{}, when(func(_ context.Context, o client.Object) bool { return o.GetName() == argoCertificates })).
		Watches(&operatorv1.DPFOperatorConfig{}, when(func(context.Context, client.Object) bool { return true }),
			builder.WithPredicates(predicate.GenerationChangedPredicate{}))
}
