package agent

import (
	rbacv1 "k8s.io/api/rbac/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
)

// ClusterRules are the rights that the agent needs in every namespace of its DPU cluster. It patches only finalizers.
func ClusterRules() []rbacv1.PolicyRule {
	svc := []string{svcv1.GroupVersion.Group}
	return []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list", "watch"}},
		{APIGroups: svc, Resources: []string{"servicechains", "serviceinterfaces", "nodeserviceinterfaces"}, Verbs: []string{"list", "watch", "patch"}},
		{APIGroups: svc, Resources: []string{"servicechains/status", "serviceinterfaces/status", "nodeserviceinterfaces/status"}, Verbs: []string{"update"}},
	}
}

// NamespaceRules are its further rights in settings.Namespace.
func NamespaceRules() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{settings.Name}, Verbs: []string{"get", "list", "watch"}},
	}
}
