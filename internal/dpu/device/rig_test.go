package device

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/kube"
	sim "github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	shared   = provisioningv1.BMCSharedPasswordSecretName
	password = "the-shared-one"
	ready    = provisioningv1.DPUDeviceCondReady

	patience = time.Minute
	tick     = 20 * time.Millisecond
	// quiet is how long a test watches for something that must not happen.
	quiet = 500 * time.Millisecond
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

// aheadClock runs like the real one, and can be put forward.
type aheadClock struct {
	clock.RealClock
	by atomic.Int64
}

func (c *aheadClock) Now() time.Time                  { return time.Now().Add(time.Duration(c.by.Load())) }
func (c *aheadClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// rig is a namespace with the shared Secret, and a manager that sees only it.
type rig struct {
	*testing.T
	client    client.Client
	config    *rest.Config
	namespace string
	clock     aheadClock
	options   Options
	mutualTLS bool
	access    *bmc.Access
	stop      func()

	// writes counts the managers' writes. The one numbered dieAt is a manager's last.
	writes, dieAt atomic.Int32
	died          atomic.Bool
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, config: rest.CopyConfig(labtest.Cluster(t))}
	r.config.QPS = -1
	var err error
	r.client, err = client.New(r.config, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	r.namespace = labtest.Namespace(t, r.client)
	r.setSecret(shared, password+"\r\n")
	return r
}

func running(t *testing.T) *rig {
	r := newRig(t)
	r.startManager()
	return r
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (r *rig) startManager() {
	ctx, cancel := context.WithCancel(context.Background())
	config := rest.CopyConfig(r.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodGet {
				return next.RoundTrip(req)
			}
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			last := r.writes.Add(1) == r.dieAt.Load()
			resp, err := next.RoundTrip(req)
			if last && err == nil {
				_ = resp.Body.Close()
				cancel()
				r.died.Store(true)
				return nil, ctx.Err()
			}
			return resp, err
		})
	})
	options := kube.ManagerOptions()
	options.Cache.DefaultNamespaces = map[string]cache.Config{r.namespace: {}}
	mgr, err := manager.New(config, options)
	require.NoError(r, err)
	env, err := kube.NewEnv(mgr, r.namespace)
	require.NoError(r, err)
	env.Clock = &r.clock
	r.access = bmc.NewAccess(env)
	if r.mutualTLS {
		r.access.EnableMutualTLS()
	}
	require.NoError(r, Setup(ctx, mgr, env, r.access, r.options))

	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.Log("The manager was stopped while it started:", err)
		}
	})
	r.Cleanup(r.stop)
	mgr.GetCache().WaitForCacheSync(ctx)
}

func (r *rig) restartManager() {
	r.stop()
	r.startManager()
}

// provide gives later managers a firmware package.
func (r *rig) provide(file []byte) {
	r.options.BMCFirmware = filepath.Join(r.TempDir(), "bmc.fwpkg")
	require.NoError(r, os.WriteFile(r.options.BMCFirmware, file, 0o600))
}

// pass puts the clock forward, and has the device look at it.
func (r *rig) pass(d time.Duration, device string) {
	r.patch(r.device(device), `{"metadata":{"annotations":{"clock":"%d"}}}`, r.clock.by.Add(int64(d)))
}

func (r *rig) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.namespace, Name: name}
}

func (r *rig) device(name string) *provisioningv1.DPUDevice {
	return &provisioningv1.DPUDevice{ObjectMeta: r.meta(name)}
}

func (r *rig) create(object client.Object) { require.NoError(r, r.client.Create(r.Context(), object)) }
func (r *rig) delete(object client.Object) { require.NoError(r, r.client.Delete(r.Context(), object)) }

func (r *rig) patch(object client.Object, patch string, args ...any) {
	require.NoError(r, r.client.Patch(r.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, patch, args...))))
}

func (r *rig) setSecret(name, password string) {
	secret := &corev1.Secret{ObjectMeta: r.meta(name), StringData: map[string]string{provisioningv1.BMCPasswordKey: password}}
	if err := r.client.Create(r.Context(), secret.DeepCopy()); err != nil {
		require.NoError(r, r.client.Update(r.Context(), secret))
	}
}

func (r *rig) useSecret(device, secret string) {
	r.patch(r.device(device), `{"spec":{"bmcCredentialSecretName":%q}}`, secret)
}

// plug starts a BMC whose serial is the name in capitals, unless config has another.
func (r *rig) plug(name string, config sim.Config) *sim.Server {
	if config.Serial == "" {
		config.Serial = strings.ToUpper(name)
	}
	config.Now = r.clock.Now
	server, err := sim.Start(config)
	require.NoError(r, err)
	r.Cleanup(server.Close)
	return server
}

// declare creates the DPUDevice for a BMC.
func (r *rig) declare(name string, server *sim.Server, secret string) {
	device := r.device(name)
	device.Spec = provisioningv1.DPUDeviceSpec{
		SerialNumber: strings.ToUpper(name), BMCIP: server.Addr().Addr().String(), BMCPort: int32(server.Addr().Port()), BMCCredentialSecretName: secret,
	}
	r.create(device)
}

func (r *rig) add(name string, config sim.Config) *sim.Server {
	server := r.plug(name, config)
	r.declare(name, server, "")
	return server
}

// addDPU creates the DPU of a device, in a phase.
func (r *rig) addDPU(device string, phase provisioningv1.DPUPhase) *provisioningv1.DPU {
	dpu := &provisioningv1.DPU{ObjectMeta: r.meta("host-" + device), Spec: provisioningv1.DPUSpec{
		DPUNodeName: "host", DPUDeviceName: device, SerialNumber: device, BFB: "image", DPUFlavor: "flavor",
	}}
	dpu.Spec.NodeEffect.NoEffect = new(true)
	r.create(dpu)
	r.setPhase(dpu, phase)
	return dpu
}

func (r *rig) setPhase(dpu *provisioningv1.DPU, phase provisioningv1.DPUPhase) {
	require.NoError(r, r.client.Status().Patch(r.Context(), dpu, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"phase":%q}}`, phase))))
}

// await returns the named object once it passes check.
func await[T any, P interface {
	*T
	client.Object
}](r *rig, name string, check func(*assert.CollectT, P)) (object P) {
	r.Helper()
	require.EventuallyWithT(r, func(ct *assert.CollectT) {
		object = new(T)
		require.NoError(ct, r.client.Get(r.Context(), client.ObjectKey{Namespace: r.namespace, Name: name}, object))
		check(ct, object)
	}, patience, tick)
	return object
}

// awaitReason waits for the Ready condition of the current spec, and for the labels that follow it.
func (r *rig) awaitReason(name, reason string, inMessage ...string) *provisioningv1.DPUDevice {
	r.Helper()
	return await(r, name, func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
		condition := meta.FindStatusCondition(d.Status.Conditions, ready)
		require.NotNil(ct, condition)
		require.Equal(ct, d.Generation, condition.ObservedGeneration)
		require.Equal(ct, reason, condition.Reason, condition.Message)
		for _, text := range inMessage {
			require.Contains(ct, condition.Message, text)
		}
		require.NotEmpty(ct, d.Finalizers)
		require.Equal(ct, d.Status.PSID, d.Labels[provisioningv1.DPUDevicePSIDLabel])
	})
}

func (r *rig) awaitGone(object client.Object) {
	r.Helper()
	require.Eventually(r, func() bool {
		return apierrors.IsNotFound(r.client.Get(r.Context(), client.ObjectKeyFromObject(object), object))
	}, patience, tick)
}

func needsPerson(d *provisioningv1.DPUDevice) bool {
	return meta.IsStatusConditionTrue(d.Status.Conditions, provisioningv1.DPUDeviceCondError)
}
