//go:build root && linux

package nodes_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/installer"
	"github.com/pitcrew/pitcrew/internal/installer/ociimage"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/replica"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/nodes"
)

const (
	home = installer.DefaultNamespace
	// The nodes have the images only under the mirror's name.
	repository, mirror = "registry.invalid/pitcrew", "localhost"
	// sampleImage answers HTTP with $MESSAGE, and is the sandbox image too.
	sampleImage = "localhost/sample:1"

	patience, tick = 4 * time.Minute, 250 * time.Millisecond
)

// TestMain lets the test binary be pitcrew and the sample, which saves linking them.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 2 && os.Args[1] == "sample":
		sample()
	case filepath.Base(os.Args[0]) == "pitcrew":
		os.Exit(cli.Run())
	default:
		log.SetLogger(logr.Discard())
		os.Exit(nodes.Isolated(m.Run))
	}
}

func sample() {
	if message := os.Getenv("MESSAGE"); message != "" {
		answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, message) })
		go func() { panic(http.ListenAndServe(":8000", answer)) }()
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
}

// agent returns the DPUs' agent in the image with that tag.
func agent(tag string) []byte { return append(arm.AgentStandIn(), tag...) }

// writeImages saves two releases of pitcrew, which differ in their agent, and the sample.
func writeImages(t *testing.T) string {
	t.Helper()
	self, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	indexes := map[string]v1.ImageIndex{}
	for _, tag := range []string{"one", "two"} {
		indexes[mirror+"/pitcrew:"+tag], err = ociimage.Build(ociimage.Contents{AMD64: self, ARM64: agent(tag), Version: tag})
		require.NoError(t, err)
	}
	first := indexes[mirror+"/pitcrew:one"]
	manifest, err := first.IndexManifest()
	require.NoError(t, err)
	image, err := first.Image(manifest.Manifests[0].Digest)
	require.NoError(t, err)
	image, err = mutate.Config(image, v1.Config{Entrypoint: []string{ociimage.Entrypoint, "sample"}, User: "65532"})
	require.NoError(t, err)
	indexes[sampleImage] = mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: manifest.Manifests[0].Platform}})

	var archive bytes.Buffer
	require.NoError(t, ociimage.WriteArchive(&archive, indexes))
	path := filepath.Join(os.TempDir(), "images.tar")
	require.NoError(t, os.WriteFile(path, archive.Bytes(), 0o600))
	return path
}

// rig is the cluster, and what was seen to happen in it.
type rig struct {
	*nodes.Cluster
	client.Client
	helm string

	mu sync.Mutex
	// drains counts the times that each Node was cordoned, and mostDown how many were at once.
	drains   map[string]int
	down     map[string]bool
	mostDown int
}

func start(t *testing.T) *rig {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("an arm64 image would need this binary to be the agent too")
	}
	for _, tool := range []string{"containerd", "ctr", "runc", "ip", "nsenter", "unshare", filepath.Join(nodes.CNIDir, "bridge")} {
		labtest.Tool(t, tool)
	}
	kubelet, err := exec.LookPath(filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubelet"))
	if err != nil {
		kubelet = labtest.Tool(t, "kubelet")
	}
	r := &rig{helm: labtest.Tool(t, "helm"), drains: map[string]int{}, down: map[string]bool{}}
	r.Cluster, err = nodes.Start(t.Context(), nodes.Options{Kubelet: kubelet, Images: writeImages(t), Pause: sampleImage})
	require.NoError(t, err)
	r.Client, err = client.New(r.Config(), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			r.describe(t)
		}
	})

	informers, err := cache.New(r.Config(), cache.Options{})
	require.NoError(t, err)
	informer, err := informers.GetInformer(t.Context(), &corev1.Node{})
	require.NoError(t, err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) { r.record(object.(*corev1.Node)) }})
	require.NoError(t, err)
	go func() { _ = informers.Start(t.Context()) }() // It ends with the test.
	require.True(t, informers.WaitForCacheSync(t.Context()))
	return r
}

func (r *rig) record(node *corev1.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !node.Spec.Unschedulable:
		delete(r.down, node.Name)
	case !r.down[node.Name]:
		r.down[node.Name] = true
		r.drains[node.Name]++
		r.mostDown = max(r.mostDown, len(r.down))
	}
}

func (r *rig) describe(t *testing.T) {
	t.Helper()
	var events corev1.EventList
	_ = r.List(context.Background(), &events, client.MatchingFields{"type": corev1.EventTypeWarning}) // The logs may still tell.
	for _, event := range events.Items {
		if event.Reason != "MissingClusterDNS" {
			t.Log(event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Message)
		}
	}
	t.Log(r.Err(), r.Logs())
}

// run runs pitcrew or helm as an administrator would.
func (r *rig) run(t *testing.T, program string, args ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), r.helm, args...)
	if program == "pitcrew" {
		command.Path, command.Args[0] = "/proc/self/exe", program
	}
	command.Env = []string{"KUBECONFIG=" + r.Kubeconfig, "HOME=" + os.TempDir()}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (r *rig) must(t *testing.T, program string, args ...string) {
	t.Helper()
	output, err := r.run(t, program, args...)
	require.NoError(t, err, output)
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, tick)
}

func (r *rig) pods(t require.TestingT, options ...client.ListOption) []corev1.Pod {
	var pods corev1.PodList
	require.NoError(t, r.List(context.Background(), &pods, options...))
	return pods.Items
}

func (r *rig) managers(t require.TestingT) []corev1.Pod {
	return r.pods(t, client.MatchingLabelsSelector{Selector: replica.Selector()})
}

// leader returns the pod that holds the lease, and the identity under which it does.
func (r *rig) leader(t require.TestingT) (*corev1.Pod, string) {
	var lease coordinationv1.Lease
	require.NoError(t, r.Get(context.Background(), client.ObjectKey{Namespace: home, Name: "pitcrew"}, &lease))
	require.NotNil(t, lease.Spec.HolderIdentity)
	name, _, _ := bytes.Cut([]byte(*lease.Spec.HolderIdentity), []byte("_"))
	var pod corev1.Pod
	require.NoError(t, r.Get(context.Background(), client.ObjectKey{Namespace: home, Name: string(name)}, &pod))
	return &pod, *lease.Spec.HolderIdentity
}

func fetch(t require.TestingT, pod *corev1.Pod, port int, path string) []byte {
	require.NotEmpty(t, pod.Status.PodIP)
	response, err := (&http.Client{Timeout: time.Minute}).Get("http://" + net.JoinHostPort(pod.Status.PodIP, fmt.Sprint(port)) + path)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, string(body))
	return body
}
