package controlplane

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCRDsAreInstalledAcrossACrashButNotAcrossMany(t *testing.T) {
	plane, err := Start(t.Context(), Options{Dir: t.TempDir()})
	require.NoError(t, err)
	defer plane.Stop()
	cluster, err := plane.StartCluster(t.Context(), ClusterOptions{Name: "crashing"})
	require.NoError(t, err)
	crash := func() {
		plane.mu.Lock()
		defer plane.mu.Unlock()
		cluster.server.process.Kill()
	}
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "things.example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "example.com", Scope: apiextensionsv1.ClusterScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "things", Kind: "Thing"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			}},
		},
	}

	crash()
	require.NoError(t, cluster.InstallCRDs(t.Context(), []*apiextensionsv1.CustomResourceDefinition{crd, crd}))
	crd.Name = "misnamed"
	require.ErrorContains(t, cluster.InstallCRDs(t.Context(), []*apiextensionsv1.CustomResourceDefinition{crd}), `"misnamed" is invalid`)

	require.Eventually(t, func() bool {
		crash()
		return plane.Err() != nil
	}, time.Minute, 10*time.Millisecond)
	require.ErrorContains(t, plane.Err(), "crashing-apiserver ended (signal: killed)")
}
