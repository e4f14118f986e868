// Package labtest gives tests a real API server, and the outside files and
// programs that they check against.
package labtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// shared is the one control plane of a test binary.
var shared struct {
	inMain  bool
	once    sync.Once
	dir     string
	plane   *controlplane.ControlPlane
	cluster *controlplane.Cluster
	err     error
	// further holds, by name, the function that returns each other cluster.
	further sync.Map
}

// Main runs the tests, and then stops the control plane if one of them used it:
//
//	func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }
func Main(m *testing.M) int {
	shared.inMain = true
	code := m.Run()
	if shared.plane != nil {
		shared.plane.Stop()
	}
	if err := os.RemoveAll(shared.dir); err != nil {
		fmt.Fprintln(os.Stderr, "labtest:", err)
		return 1
	}
	return code
}

// Cluster returns an administrator's configuration for the test binary's API
// server, which starts on first use and has the CRDs installed. No controllers
// run: nothing collects garbage, and pods need no ServiceAccount.
func Cluster(t testing.TB) *rest.Config {
	t.Helper()
	require.True(t, shared.inMain, "labtest.Cluster needs a TestMain that calls labtest.Main")
	shared.once.Do(func() { shared.err = start(context.Background()) })
	require.NoError(t, shared.err, "starting the control plane")
	return shared.cluster.Config()
}

func start(ctx context.Context) error {
	crds, err := config.CRDs()
	if err != nil {
		return err
	}
	if shared.dir, err = os.MkdirTemp("", "pitcrew-test-"); err != nil {
		return err
	}
	if shared.plane, err = controlplane.Start(ctx, controlplane.Options{Dir: shared.dir, Progress: os.Stderr}); err != nil {
		return err
	}
	if shared.cluster, err = shared.plane.StartCluster(ctx, controlplane.ClusterOptions{Name: "test"}); err != nil {
		return err
	}
	return shared.cluster.InstallCRDs(ctx, crds)
}

// DPUCluster returns an administrator's configuration for a further API server
// beside Cluster, without CRDs or controllers. Calls with one name share one server.
func DPUCluster(t testing.TB, name string) *rest.Config {
	t.Helper()
	Cluster(t)
	entry, _ := shared.further.LoadOrStore(name, sync.OnceValues(func() (*controlplane.Cluster, error) {
		return shared.plane.StartCluster(context.Background(), controlplane.ClusterOptions{Name: name})
	}))
	cluster, err := entry.(func() (*controlplane.Cluster, error))()
	require.NoError(t, err, "starting cluster %s", name)
	return cluster.Config()
}

// Namespace creates a namespace for one test. It lasts as long as the API server.
func Namespace(t testing.TB, c client.Client) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, c.Create(t.Context(), namespace))
	return namespace.Name
}

// ReferenceDir returns PITCREW_REFERENCE_DIR, the folder of recordings, schemas
// and examples. Without one the test is skipped, or fails if CI is "true".
func ReferenceDir(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("PITCREW_REFERENCE_DIR")
	if dir == "" {
		unavailable(t, "PITCREW_REFERENCE_DIR is not set")
	}
	_, err := os.ReadDir(dir)
	require.NoError(t, err, "PITCREW_REFERENCE_DIR")
	return dir
}

// Tool returns the path of a program. Without it the test is skipped, or fails if CI is "true".
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		unavailable(t, name+" is not installed")
	}
	return path
}

func unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
