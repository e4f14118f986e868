package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/pitcrew/pitcrew/config"
)

// The metrics count every kind from the manager's cache, which would never fill without the right.
func TestTheManagerMayWatchEveryKind(t *testing.T) {
	objects, err := config.Objects("default")
	require.NoError(t, err)
	var granted []rbacv1.PolicyRule
	for _, object := range objects {
		if object.GetKind() == "ClusterRole" {
			var role rbacv1.ClusterRole
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
			granted = append(granted, role.Rules...)
		}
	}
	source, err := NewSource(&rest.Config{Host: "unused.invalid"})
	require.NoError(t, err)
	for _, l := range source.lists {
		_, lacking := validation.Covers(granted, []rbacv1.PolicyRule{{APIGroups: []string{l.gvr.Group}, Resources: []string{l.resource}, Verbs: []string{"list", "watch"}}})
		assert.Empty(t, lacking)
	}
}
