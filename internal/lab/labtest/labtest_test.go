package labtest_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

func TestClusterServesTheCRDsUnderRBAC(t *testing.T) {
	config := labtest.Cluster(t)
	admin, err := client.New(config, client.Options{})
	require.NoError(t, err)
	dpus := &unstructured.UnstructuredList{}
	dpus.SetAPIVersion("provisioning.dpu.nvidia.com/v1alpha1")
	dpus.SetKind("DPUList")
	require.NoError(t, admin.List(t.Context(), dpus))

	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "nobody", Namespace: labtest.Namespace(t, admin)}}
	require.NoError(t, admin.Create(t.Context(), account))
	token := &authenticationv1.TokenRequest{}
	require.NoError(t, admin.SubResource("token").Create(t.Context(), account, token))
	config.BearerToken = token.Status.Token
	nobody, err := client.New(config, client.Options{})
	require.NoError(t, err)
	err = nobody.List(t.Context(), dpus)
	require.True(t, apierrors.IsForbidden(err), "got %v", err)
}
