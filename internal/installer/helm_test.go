package installer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pitcrew/pitcrew/config"
)

func TestAnInstallationIsFoundHoweverItWasApplied(t *testing.T) {
	objects, err := config.Objects("site")
	require.NoError(t, err)
	var binding rbacv1.ClusterRoleBinding
	for _, object := range objects {
		if object.GetKind() == "ClusterRoleBinding" && object.GetName() == name {
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &binding))
		}
	}
	var byKubectl, byHelm rbacv1.ClusterRole
	byHelm.Annotations = map[string]string{"meta.helm.sh/release-name": "crew", "meta.helm.sh/release-namespace": "site"}

	for want, role := range map[string]*rbacv1.ClusterRole{name: &byKubectl, "crew": &byHelm} {
		for _, asked := range []string{"", "site"} {
			found, err := locate(asked, role, &binding)
			require.NoError(t, err)
			assert.Equal(t, &release{namespace: "site", name: want}, found)
		}
		_, err = locate(DefaultNamespace, role, &binding)
		require.ErrorContains(t, err, "installed in namespace site")
	}
	for asked, want := range map[string]string{"": DefaultNamespace, "site": "site"} {
		found, err := locate(asked, nil, nil)
		require.NoError(t, err)
		assert.Equal(t, &release{namespace: want, name: name}, found)
	}
}
