package installer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/installer"
)

const (
	home           = installer.DefaultNamespace
	patience, tick = 3 * time.Minute, 50 * time.Millisecond

	// asPitcrew makes the test binary stand in for pitcrew, which saves linking it.
	asPitcrew = "PITCREW_TEST_AS_CLI"
)

func TestMain(m *testing.M) {
	if os.Getenv(asPitcrew) != "" {
		os.Exit(cli.Run())
	}
	if err := os.Setenv(asPitcrew, "1"); err != nil {
		panic(err)
	}
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

// command is pitcrew with no cluster but the one that the arguments name.
func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	c := exec.CommandContext(t.Context(), self(t), args...)
	c.Env = []string{asPitcrew + "=1", "KUBECONFIG=" + filepath.Join(t.TempDir(), "none")}
	return c
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, tick)
}

// parse returns the objects of a YAML stream by "Kind namespace/name".
func parse(t *testing.T, stream string) map[string]*unstructured.Unstructured {
	t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for document := range strings.SplitSeq("\n"+stream, "\n---\n") {
		var object *unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		if object != nil {
			require.NotContains(t, objects, title(object))
			objects[title(object)] = object
		}
	}
	return objects
}

func title(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
}
