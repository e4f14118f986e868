package admission

import (
	"context"
	"encoding/json"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// ConfigurationName is the name of the ValidatingWebhookConfiguration.
const ConfigurationName = "pitcrew"

// timeoutSeconds is how long the API server waits for a webhook.
const timeoutSeconds = 10

// The configuration is created by an apply, because RBAC can limit only that kind of creation to one name.
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,resourceNames=pitcrew,verbs=get;create;patch

// register tells the API server to call the hooks at the endpoint. It writes nothing if it already does.
func register(ctx context.Context, env kube.Env, hooks []hook, at endpoint, caBundle []byte) error {
	want := &admissionv1.ValidatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration"},
		ObjectMeta: metav1.ObjectMeta{Name: ConfigurationName},
	}
	for _, h := range hooks {
		want.Webhooks = append(want.Webhooks, h.webhook(env.Namespace, at, caBundle))
	}
	current, err := kube.Find[admissionv1.ValidatingWebhookConfiguration](ctx, env.Direct, "", ConfigurationName)
	if err != nil {
		return err
	}
	if current != nil && equality.Semantic.DeepEqual(current.Webhooks, want.Webhooks) {
		return nil
	}
	body, err := json.Marshal(want)
	if err != nil {
		return err
	}
	return env.Direct.Patch(ctx, want, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner(kube.FieldManager), client.ForceOwnership)
}

// webhook spells out every default, so that it compares equal to what the API server stores.
func (h hook) webhook(namespace string, at endpoint, caBundle []byte) admissionv1.ValidatingWebhook {
	target := admissionv1.WebhookClientConfig{URL: ptr.To(at.url + h.path()), CABundle: caBundle}
	if at.service != "" {
		target.URL, target.Service = nil, &admissionv1.ServiceReference{Namespace: namespace, Name: at.service, Path: ptr.To(h.path()), Port: ptr.To[int32](443)}
	}
	operations := []admissionv1.OperationType{admissionv1.Delete}
	conditions := []admissionv1.MatchCondition{{
		Name:       "not-the-manager",
		Expression: fmt.Sprintf("request.userInfo.username != 'system:serviceaccount:%s:%s'", namespace, config.ServiceAccount),
	}}
	if !h.deletion {
		operations = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
		changes := "oldObject == null || object.?spec != oldObject.?spec"
		if h.annotation != "" {
			changes += fmt.Sprintf(" || object.metadata.?annotations[?%[1]q] != oldObject.metadata.?annotations[?%[1]q]", h.annotation)
		}
		conditions = append(conditions, admissionv1.MatchCondition{
			Name:       "changes-the-spec",
			Expression: changes,
		}, admissionv1.MatchCondition{
			// A client that removes its finalizer by writing the whole object may respell the spec.
			Name: "not-finishing-a-deletion",
			Expression: "oldObject == null || !has(oldObject.metadata.deletionTimestamp) || " +
				"object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([])",
		})
	}
	return admissionv1.ValidatingWebhook{
		Name:         h.name() + ".pitcrew.dev",
		ClientConfig: target,
		Rules: []admissionv1.RuleWithOperations{{
			Operations: operations,
			Rule: admissionv1.Rule{
				APIGroups:   []string{h.resource.Group},
				APIVersions: []string{h.resource.Version},
				Resources:   []string{h.resource.Resource},
				Scope:       ptr.To(admissionv1.AllScopes),
			},
		}},
		MatchConditions:         conditions,
		FailurePolicy:           ptr.To(h.whenDown),
		MatchPolicy:             ptr.To(admissionv1.Equivalent),
		NamespaceSelector:       &metav1.LabelSelector{},
		ObjectSelector:          &metav1.LabelSelector{},
		SideEffects:             ptr.To(admissionv1.SideEffectClassNone),
		TimeoutSeconds:          ptr.To[int32](timeoutSeconds),
		AdmissionReviewVersions: []string{"v1"},
	}
}
