package installer_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// emptyRegistry is on loopback, and has no images.
func emptyRegistry(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// fullStack applies a vendor's fullest example, under that family's rights alone, and checks the images of its workloads.
func (s *site) fullStack(t *testing.T, family config.Family, workloads int) {
	t.Helper()
	example, err := os.ReadFile(filepath.Join(labtest.ReferenceDir(t), "examples", string(family), "full.yaml"))
	require.NoError(t, err)
	example = regexp.MustCompile(`repository: .*`).ReplaceAll(example, []byte("repository: "+emptyRegistry(t)+"/vendor"))
	mirror := emptyRegistry(t) + "/mirror"
	defer s.manager(t, family, "--image-mirror", mirror, "--image", "registry.invalid/pitcrew:1").Kill()

	s.create(t, `{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {kubernetes.io/arch: amd64,
  feature.node.kubernetes.io/amd-gpu: "true", feature.node.kubernetes.io/pci-15b3.present: "true", feature.node.kubernetes.io/kernel-version.full: 6.8.0,
  feature.node.kubernetes.io/system-os_release.ID: ubuntu, feature.node.kubernetes.io/system-os_release.VERSION_ID: "22.04"}}}`, family)
	for _, object := range parse(t, string(example)) {
		if object.GetNamespace() != "" {
			object.SetNamespace(home)
		}
		require.NoError(t, s.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership))
	}

	var pods []corev1.PodSpec
	eventually(t, func(c *assert.CollectT) {
		var daemons appsv1.DaemonSetList
		var deployments appsv1.DeploymentList
		ours := client.MatchingLabels{"pitcrew.dev/stack": string(family)}
		require.NoError(c, s.List(t.Context(), &daemons, ours))
		require.NoError(c, s.List(t.Context(), &deployments, ours))
		pods = nil
		for _, d := range daemons.Items {
			pods = append(pods, d.Spec.Template.Spec)
		}
		for _, d := range deployments.Items {
			pods = append(pods, d.Spec.Template.Spec)
		}
		require.GreaterOrEqual(c, len(pods), workloads)
	})
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			assert.True(t, strings.HasPrefix(container.Image, mirror+"/"), container.Image)
		}
	}
}

func (s *site) mirrorNICs(t *testing.T) { s.fullStack(t, config.NIC, 11) }

func (s *site) mirrorGPUs(t *testing.T) {
	s.run(t, "install --families gpu")
	s.fullStack(t, config.GPU, 5)
}
