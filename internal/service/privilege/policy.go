// Package privilege says which workloads are privileged, and builds the admission
// policy by which a DPU cluster refuses those of services that have not asked to be.
package privilege

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// Allowed reports whether a service may run privileged containers. One that does not say may.
func Allowed(service *svcv1.DPUService) bool {
	return service.Spec.Security == nil || ptr.Deref(service.Spec.Security.Privileged, true)
}

// Enforced reports whether a config, which may be nil, has privileged pods denied and not only audited.
func Enforced(config *operatorv1.DPFOperatorConfig) bool {
	return config == nil || config.Spec.Security == nil || ptr.Deref(config.Spec.Security.PrivilegedPodEnforcement, true)
}

// variables define, for the new or the old object, its service ID and how many of its containers are privileged.
func variables(prefix, object string) []admissionv1.Variable {
	spec := "variables." + prefix + "Spec"
	return []admissionv1.Variable{
		{Name: prefix + "ID", Expression: fmt.Sprintf(`%s.metadata.?labels[?'%s'].orValue('')`, object, svcv1.ServiceLabel)},
		{Name: prefix + "Spec", Expression: fmt.Sprintf(
			`request.kind.kind == 'Pod' ? dyn(%[1]s).spec : request.kind.kind == 'CronJob' ? dyn(%[1]s).spec.jobTemplate.spec.template.spec : dyn(%[1]s).spec.template.spec`, object)},
		{Name: prefix + "Count", Expression: fmt.Sprintf(
			`(%[1]s.containers + %[1]s.?initContainers.orValue([]) + %[1]s.?ephemeralContainers.orValue([])).filter(c, c.?securityContext.?privileged.orValue(false)).size()`, spec)},
	}
}

func hasLabel(key string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: metav1.LabelSelectorOpExists}}}
}

func rule(group string, resources ...string) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: resources, Scope: new(admissionv1.NamespacedScope)},
	}}
}

// Policy returns the policy, with every default spelled out so that it equals what the server stores.
// An update that adds no privilege passes, so that what already runs can be scaled down and finalized.
func Policy() *admissionv1.ValidatingAdmissionPolicy {
	return &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: svcv1.PrivilegedPolicyName},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail),
			ParamKind:     &admissionv1.ParamKind{APIVersion: "v1", Kind: "ConfigMap"},
			MatchConstraints: &admissionv1.MatchResources{
				MatchPolicy:       new(admissionv1.Equivalent),
				NamespaceSelector: hasLabel(svcv1.PrivilegedNamespaceLabel),
				ObjectSelector:    hasLabel(svcv1.ServiceLabel),
				ResourceRules: []admissionv1.NamedRuleWithOperations{
					rule("", "pods", "pods/ephemeralcontainers", "replicationcontrollers"),
					rule("apps", "daemonsets", "deployments", "replicasets", "statefulsets"),
					rule("batch", "cronjobs", "jobs"),
				},
			},
			Variables: append(variables("new", "object"), variables("old", "oldObject")...),
			Validations: []admissionv1.Validation{{
				Expression: `variables.newCount == 0 || variables.newID == '' || (has(params.data) && variables.newID in params.data) || ` +
					`(request.operation == 'UPDATE' && variables.oldID == variables.newID && variables.oldCount >= variables.newCount)`,
				MessageExpression: `'service ' + variables.newID + ' may not run privileged containers: set spec.security.privileged on its DPUService or DPUServiceTemplate'`,
				Reason:            new(metav1.StatusReasonForbidden),
			}},
		},
	}
}

// Binding returns the binding that denies, or only audits.
func Binding(enforce bool) *admissionv1.ValidatingAdmissionPolicyBinding {
	action, withoutAllowlist := admissionv1.Deny, admissionv1.DenyAction
	if !enforce {
		action, withoutAllowlist = admissionv1.Audit, admissionv1.AllowAction
	}
	return &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: metav1.ObjectMeta{Name: svcv1.PrivilegedPolicyName},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        svcv1.PrivilegedPolicyName,
			ValidationActions: []admissionv1.ValidationAction{action},
			ParamRef: &admissionv1.ParamRef{
				Namespace: operatorv1.DefaultNamespace, Name: svcv1.PrivilegedAllowlistName, ParameterNotFoundAction: &withoutAllowlist,
			},
		},
	}
}

// Allowlist returns the policy's parameter, with a key for each service ID.
func Allowlist(ids []string) *corev1.ConfigMap {
	list := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: operatorv1.DefaultNamespace, Name: svcv1.PrivilegedAllowlistName},
		Data:       map[string]string{},
	}
	for _, id := range ids {
		list.Data[id] = "true"
	}
	return list
}
