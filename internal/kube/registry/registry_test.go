package registry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	labregistry "github.com/pitcrew/pitcrew/internal/lab/registry"
)

func pullSecret(key string, data []byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "pull"}, Data: map[string][]byte{key: data}}
}

func TestTagsAreListedWithTheFirstLoginThatWorks(t *testing.T) {
	server, err := labregistry.Start()
	require.NoError(t, err)
	defer server.Close()
	require.NoError(t, server.Push(t.Context(), "private/driver", "a", "b"))
	require.NoError(t, server.Push(t.Context(), "public/driver", "c"))
	list := func(repository string, secrets ...*corev1.Secret) ([]string, error) {
		tags, err := Tags(t.Context(), Repository{Name: server.Host + "/" + repository, Secrets: secrets})
		return tags.UnsortedList(), err
	}
	right := pullSecret(corev1.DockerConfigJsonKey, append([]byte("\uFEFF"), server.DockerConfig(labregistry.Password)...))
	wrong := pullSecret(corev1.DockerConfigJsonKey, server.DockerConfig("hunter2"))

	tags, err := list("private/driver", wrong, right)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"a", "b"}, tags)
	tags, err = list("public/driver")
	require.NoError(t, err)
	assert.Equal(t, []string{"c"}, tags)
	tags, err = list("public/nothing")
	require.NoError(t, err)
	assert.Empty(t, tags)

	_, err = list("private/driver", wrong, pullSecret(corev1.DockerConfigJsonKey, []byte(`{"auths": hunter2`)))
	require.ErrorContains(t, err, "401 Unauthorized, and pull secret pull has no readable .dockerconfigjson")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAnUnknownCertificateIsAcceptedOnlyOnRequest(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"tags": ["a"]}`) }))
	defer server.Close()
	repository := Repository{Name: strings.TrimPrefix(server.URL, "https://") + "/driver"}
	_, err := Tags(t.Context(), repository)
	require.Error(t, err)
	repository.SkipVerify = true
	tags, err := Tags(t.Context(), repository)
	require.NoError(t, err)
	assert.True(t, tags.Has("a"))
}

func TestAProxysNotFoundIsNoEmptyRepository(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err := Tags(t.Context(), Repository{Name: strings.TrimPrefix(server.URL, "http://") + "/driver"})
	assert.ErrorContains(t, err, "404")
}

func TestALoginGoesOnlyToTheRegistryThatItIsFor(t *testing.T) {
	for _, tc := range []struct {
		pattern, repository string
		covered             bool
	}{
		{"registry.example", "registry.example/a/b", true},
		{"https://registry.example/v2/", "registry.example/a/b", true},
		{"registry.example/a", "registry.example/a/b", true},
		{"registry.example/c", "registry.example/a/b", false},
		{"*.example", "registry.example/a/b", true},
		{"*.example", "deep.registry.example/a/b", false},
		{"registry.*", "registry.example:5000/a/b", false},
		{"registry.example", "registry.example:5000/a/b", false},
		{"registry.example", "registry.example.other/a/b", false},
		{"[::1]:5000", "[::1]:5000/a/b", true},
		{"https://index.docker.io/v1/", "library/busybox", true},
		{"docker.io", "docker.io/library/busybox", true},
	} {
		repo, err := name.NewRepository(tc.repository)
		require.NoError(t, err)
		assert.Equal(t, tc.covered, covers(tc.pattern, repo), "%+v", tc)
	}
}

func TestTheOlderFormOfAPullSecretIsRead(t *testing.T) {
	auths, ok := ReadPullSecret(pullSecret(corev1.DockerConfigKey, []byte(`{"registry.example": {"auth": "YTpi"}}`)))
	require.True(t, ok)
	assert.Equal(t, "b", auths["registry.example"].Password)
}
