package storage_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/lab/filestore"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/snapsim"
	"github.com/pitcrew/pitcrew/internal/storage/control"
)

const (
	namespace = operatorv1.DefaultNamespace
	patience  = 4 * time.Minute
)

// world is a manager under its shipped rights, a DPU cluster and the vendor of files.
var world struct {
	once           sync.Once
	stop           context.CancelFunc
	running        sync.WaitGroup
	dir            string
	api, cluster   client.Client
	site           *filestore.Site
	hosts          sync.Map
	serial, deaths atomic.Int32
	// crashing has the manager die after each write, and the others lose each answer.
	crashing atomic.Bool
}

// isolate may run the test binary again in another environment, and then returns its exit code.
var isolate = func() (code int, ran bool) { return 0, false }

func TestMain(m *testing.M) {
	if code, ran := isolate(); ran {
		os.Exit(code)
	}
	// The tests mostly wait. This changes the default, since the sanity suite refuses the flag itself.
	if err := flag.Lookup("test.parallel").Value.Set("16"); err != nil {
		panic(err)
	}
	log.SetLogger(logr.Discard())
	code := labtest.Main(m)
	if world.stop != nil {
		world.stop()
		world.running.Wait()
		_ = os.RemoveAll(world.dir)
	}
	os.Exit(code)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// fragile loses the answer of each write below a path that succeeds while the world is crashing, and then calls die.
func fragile(config *rest.Config, path string, die func()) *rest.Config {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err != nil || request.Method == http.MethodGet || response.StatusCode >= http.StatusMultipleChoices ||
				!world.crashing.Load() || !strings.HasPrefix(request.URL.Path, path) {
				return response, err
			}
			response.Body.Close()
			die()
			return nil, errors.New("the answer was lost")
		})
	})
	return config
}

func runManager(ctx context.Context, management, dpus *rest.Config) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	die := sync.OnceFunc(func() {
		world.deaths.Add(1)
		kill()
	})
	management = fragile(rest.CopyConfig(management), "/", die)
	management.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + config.ServiceAccount
	mgr, err := manager.New(management, kube.ManagerOptions())
	if err != nil {
		return err
	}
	env, err := kube.NewEnv(mgr, namespace)
	if err != nil {
		return err
	}
	env.Images.Own = "example.com/pitcrew:1"
	links := remote.NewClusters()
	if err := errors.Join(links.Connect(ctx, key("dpus"), fragile(rest.CopyConfig(dpus), "/", die)), control.Setup(ctx, mgr, env, links)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

type rig struct{ *testing.T }

func newRig(t *testing.T) rig {
	r := rig{t}
	world.once.Do(r.startWorld)
	require.NotNil(t, world.site, "the world did not start")
	return r
}

func (r rig) startWorld() {
	management, dpus := labtest.Cluster(r), labtest.DPUCluster(r, "dpus")
	var err error
	world.api, err = client.New(management, client.Options{Scheme: kube.NewScheme()})
	require.NoError(r, err)
	world.cluster, err = client.New(dpus, client.Options{Scheme: kube.NewScheme()})
	require.NoError(r, err)
	objects, err := config.Objects(namespace)
	require.NoError(r, err)
	for _, object := range objects {
		r.create(object)
	}
	cluster := &provisioningv1.DPUCluster{ObjectMeta: named("dpus"), Spec: provisioningv1.DPUClusterSpec{Type: provisioningv1.StaticCluster}}
	r.create(cluster)
	r.setStatus(cluster, `{"phase": "Ready"}`)
	r.create(&storagev1.DPUStorageVendor{ObjectMeta: named("files"), Spec: storagev1.DPUStorageVendorSpec{StorageClassName: filestore.Name, PluginName: filestore.Name}})
	r.create(&storagev1.DPUStoragePolicy{ObjectMeta: named("standard"), Spec: storagev1.DPUStoragePolicySpec{DPUStorageVendors: []string{"files"}}})

	world.dir, err = os.MkdirTemp("", "pitcrew-volumes-")
	require.NoError(r, err)
	site := &filestore.Site{
		Config: fragile(rest.CopyConfig(dpus), "/apis/"+storagev1.GroupVersion.Group, func() {}), Dir: world.dir, Namespace: namespace, Log: logr.Discard(),
		Changed: func(dpu string, devices []snapsim.Device) { hostOf(dpu).see(devices) },
		Step:    func(dpu, method string) bool { return hostOf(dpu).step(method) },
	}
	var ctx context.Context
	ctx, world.stop = context.WithCancel(context.Background())
	world.running.Go(func() { _ = site.Run(ctx) })
	world.running.Go(func() {
		for ctx.Err() == nil {
			if err := runManager(ctx, management, dpus); err != nil && !world.crashing.Load() && ctx.Err() == nil {
				fmt.Println("the manager starts again:", err)
				time.Sleep(time.Second)
			}
		}
	})
	world.site = site
}

// host is a DPUNode with one Ready DPU of the same name.
type host struct {
	name string

	mu       sync.Mutex
	devices  []snapsim.Device
	onChange func([]snapsim.Device)
	onStep   func(method string) (kill bool)
}

func hostOf(dpu string) *host {
	found, _ := world.hosts.Load(dpu)
	return found.(*host)
}

func (h *host) see(devices []snapsim.Device) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.devices = devices; h.onChange != nil {
		h.onChange(devices)
	}
}

func (h *host) visible() []snapsim.Device {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.devices)
}

func (h *host) step(method string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.onStep != nil && h.onStep(method)
}

func (h *host) atEachStep(f func(method string) (kill bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.onStep = f
}

func (r rig) newHost() *host {
	h := &host{name: fresh("host")}
	world.hosts.Store(h.name, h)
	r.create(&provisioningv1.DPUNode{ObjectMeta: named(h.name)})
	dpu := &provisioningv1.DPU{ObjectMeta: named(h.name), Spec: provisioningv1.DPUSpec{
		DPUNodeName: h.name, DPUDeviceName: h.name, SerialNumber: h.name, BFB: "image", DPUFlavor: "flavor",
		NodeEffect: provisioningv1.NodeEffect{Action: provisioningv1.Action{NoEffect: new(true)}},
	}}
	dpu.Spec.Cluster.Namespace, dpu.Spec.Cluster.Name = namespace, "dpus"
	r.create(dpu)
	r.setStatus(dpu, `{"phase": "Ready"}`)
	return h
}

func fresh(prefix string) string { return fmt.Sprintf("%s-%d", prefix, world.serial.Add(1)) }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func key(name string) client.ObjectKey { return client.ObjectKey{Namespace: namespace, Name: name} }

func (r rig) create(object client.Object) {
	r.Helper()
	require.NoError(r, world.api.Create(r.Context(), object))
}

func (r rig) setStatus(object client.Object, status string) {
	r.Helper()
	require.NoError(r, world.api.Status().Patch(r.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))))
}

func (r rig) eventually(check func(*assert.CollectT)) {
	r.Helper()
	require.EventuallyWithT(r, check, patience, 100*time.Millisecond)
}

// await reads an object until why it is not Ready has the text, or it is Ready if there is none.
func (r rig) await(object client.Object, conditions *[]metav1.Condition, text string) {
	r.Helper()
	r.eventually(func(t *assert.CollectT) {
		require.NoError(t, world.api.Get(r.Context(), client.ObjectKeyFromObject(object), object))
		if why := kube.Unmet(*conditions, object.GetGeneration(), storagev1.ConditionReady); text == "" {
			assert.Empty(t, why)
		} else {
			assert.Contains(t, why, text)
		}
	})
}

func (r rig) awaitGone(reader client.Reader, object client.Object) {
	r.Helper()
	r.eventually(func(t *assert.CollectT) {
		assert.ErrorContains(t, reader.Get(r.Context(), client.ObjectKeyFromObject(object), object), "not found", "%+v", object)
	})
}

func (r rig) remove(object client.Object) {
	r.Helper()
	require.NoError(r, client.IgnoreNotFound(world.api.Delete(r.Context(), object)))
	r.awaitGone(world.api, object)
}

func volumeOf(mode corev1.PersistentVolumeMode, access corev1.PersistentVolumeAccessMode) *storagev1.DPUVolume {
	volume := &storagev1.DPUVolume{ObjectMeta: named(fresh("volume")), Spec: storagev1.DPUVolumeSpec{
		DPUStoragePolicyName: "standard", VolumeMode: mode, AccessModes: []corev1.PersistentVolumeAccessMode{access},
	}}
	volume.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("16Mi")}
	return volume
}

// kind is a way to present a volume.
type kind struct {
	mode     corev1.PersistentVolumeMode
	function storagev1.FunctionTypeConfig
}

var kinds = map[string]kind{
	"vf":         {corev1.PersistentVolumeBlock, storagev1.FunctionTypeConfig{FunctionType: "vf"}},
	"static pf":  {corev1.PersistentVolumeBlock, storagev1.FunctionTypeConfig{FunctionType: "pf"}},
	"hotplug pf": {corev1.PersistentVolumeBlock, storagev1.FunctionTypeConfig{FunctionType: "pf", HotplugFunction: true}},
	"virtiofs":   {corev1.PersistentVolumeFilesystem, storagev1.FunctionTypeConfig{FunctionType: "pf", HotplugFunction: true}},
}

func (r rig) newVolume(k kind) *storagev1.DPUVolume {
	volume := volumeOf(k.mode, corev1.ReadWriteOnce)
	r.create(volume)
	return volume
}

func attachmentOf(volume *storagev1.DPUVolume, h *host, k kind) *storagev1.DPUVolumeAttachment {
	return &storagev1.DPUVolumeAttachment{ObjectMeta: named(fresh("attachment")), Spec: storagev1.DPUVolumeAttachmentSpec{
		DPUVolumeName: volume.Name, DPUNodeName: h.name, FunctionTypeConfig: k.function,
	}}
}

// attach returns once the attachment is Ready, or waits for what has the text.
func (r rig) attach(volume *storagev1.DPUVolume, h *host, k kind, text string) *storagev1.DPUVolumeAttachment {
	r.Helper()
	attachment := attachmentOf(volume, h, k)
	r.create(attachment)
	r.await(attachment, &attachment.Status.Conditions, text)
	return attachment
}

// assertClean checks that nothing is left of a host's attachments.
func (r rig) assertClean(h *host) {
	r.Helper()
	assert.Empty(r, world.site.SNAP(h.name).Leftovers())
	assert.Empty(r, h.visible())
	for _, grant := range world.site.Grants() {
		assert.NotRegexp(r, "@"+h.name+"$", grant)
	}
	r.eventually(func(t *assert.CollectT) {
		var dpu provisioningv1.DPU
		require.NoError(t, world.api.Get(r.Context(), key(h.name), &dpu))
		assert.Empty(t, dpu.Finalizers)
	})
}
