package discovery

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/dpu/device"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
	sim "github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	password = "the-shared-one"
	patience = time.Minute
	tick     = 20 * time.Millisecond
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

var subnets atomic.Int32

// rig is a namespace, a manager that sees only it, and a loopback /16 on a port of its own.
type rig struct {
	testing.TB
	client    client.Client
	config    *rest.Config
	namespace string
	subnet    byte
	port      uint16
	options   []redfish.Option
	stop      func()

	mu sync.Mutex
	// writes has the method and path of each write by a manager.
	writes []string
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, config: rest.CopyConfig(labtest.Cluster(t)), subnet: byte(100 + subnets.Add(1)%100)}
	r.config.QPS = -1
	// Holding the port keeps others from listening on it for every address.
	holder, err := net.Listen("tcp", netip.AddrPortFrom(r.ip(0xfffe), 0).String())
	if err != nil {
		t.Skipf("this machine's loopback has only one address: %v", err)
	}
	t.Cleanup(func() { _ = holder.Close() })
	r.port = netip.MustParseAddrPort(holder.Addr().String()).Port()

	r.client, err = client.New(r.config, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	r.namespace = labtest.Namespace(t, r.client)
	return r
}

// readyRig has all that a scan needs, and a running manager.
func readyRig(t testing.TB, createNodes bool, options ...redfish.Option) *rig {
	r := newRig(t)
	r.options = options
	r.configure(createNodes)
	r.setSecret(provisioningv1.BMCSharedPasswordSecretName, password+"\n")
	r.startManager()
	return r
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (r *rig) startManager() {
	config := rest.CopyConfig(r.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method != http.MethodGet {
				r.mu.Lock()
				r.writes = append(r.writes, req.Method+" "+req.URL.Path)
				r.mu.Unlock()
			}
			return next.RoundTrip(req)
		})
	})
	options := kube.ManagerOptions()
	options.Cache.DefaultNamespaces = map[string]cache.Config{r.namespace: {}}
	mgr, err := manager.New(config, options)
	require.NoError(r, err)
	env, err := kube.NewEnv(mgr, r.namespace)
	require.NoError(r, err)

	ctx, cancel := context.WithCancel(context.Background())
	access := bmc.NewAccess(env, r.options...)
	require.NoError(r, device.Setup(ctx, mgr, env, access, device.Options{}))
	require.NoError(r, Setup(ctx, mgr, env, access))
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(r, <-done)
	})
	r.Cleanup(r.stop)
}

// writesTo counts the managers' writes whose method and path contain text.
func (r *rig) writesTo(text string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, write := range r.writes {
		if strings.Contains(write, text) {
			n++
		}
	}
	return n
}

func (r *rig) ip(host int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, r.subnet, byte(host >> 8), byte(host)})
}

func serialOf(card int) string { return fmt.Sprintf("MT26LAB%05d", card) }
func nameOf(card int) string   { return provisioningv1.DPUDeviceName(serialOf(card)) }

// plug starts a card's BMC at a host number.
func (r *rig) plug(card, host int, config sim.Config) *sim.Server {
	config.Serial, config.Addr = serialOf(card), netip.AddrPortFrom(r.ip(host), r.port)
	server, err := sim.Start(config)
	require.NoError(r, err)
	r.Cleanup(server.Close)
	return server
}

func (r *rig) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.namespace, Name: name}
}

func (r *rig) create(object client.Object) { require.NoError(r, r.client.Create(r.Context(), object)) }

func (r *rig) patch(object client.Object, patch string, args ...any) {
	require.NoError(r, r.client.Patch(r.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, patch, args...))))
}

func (r *rig) configure(createNodes bool) {
	config := &operatorv1.DPFOperatorConfig{ObjectMeta: r.meta(operatorv1.ConfigName)}
	config.Spec.DeploymentMode = operatorv1.DeploymentModeZeroTrust
	config.Spec.ProvisioningController.InstallInterface = &operatorv1.ProvisioningInstallInterface{InstallViaRedfish: &operatorv1.InstallViaRedfish{}}
	if createNodes {
		config.Spec.ProvisioningController.InstallInterface.InstallViaRedfish.SkipDPUNodeDiscovery = new(false)
	}
	r.create(config)
}

func (r *rig) askForNodes() {
	r.patch(&operatorv1.DPFOperatorConfig{ObjectMeta: r.meta(operatorv1.ConfigName)},
		`{"spec":{"provisioningController":{"installInterface":{"installViaRedfish":{"skipDPUNodeDiscovery":false}}}}}`)
}

func (r *rig) setSecret(name, password string) {
	secret := &corev1.Secret{ObjectMeta: r.meta(name), StringData: map[string]string{provisioningv1.BMCPasswordKey: password}}
	if err := r.client.Create(r.Context(), secret.DeepCopy()); err != nil {
		require.NoError(r, r.client.Update(r.Context(), secret))
	}
}

// discover creates the DPUDiscovery, for hosts 1 to last.
func (r *rig) discover(last int, edits ...func(*provisioningv1.DPUDiscoverySpec)) *provisioningv1.DPUDiscovery {
	discovery := &provisioningv1.DPUDiscovery{ObjectMeta: r.meta("scan")}
	discovery.Spec.IPRangeSpec.IPRange = provisioningv1.IPRange{StartIP: r.ip(1).String(), EndIP: r.ip(last).String(), Port: int32(r.port)}
	for _, edit := range edits {
		edit(&discovery.Spec)
	}
	r.create(discovery)
	return discovery
}

// extendTo changes the range, which starts a scan.
func (r *rig) extendTo(last int) {
	r.patch(&provisioningv1.DPUDiscovery{ObjectMeta: r.meta("scan")}, `{"spec":{"ipRangeSpec":{"ipRange":{"endIP":%q}}}}`, r.ip(last))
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

// awaitScan waits for a verdict on the current spec, and returns its message.
func (r *rig) awaitScan(reason string, found int) (message string) {
	r.Helper()
	await(r, "scan", func(ct *assert.CollectT, d *provisioningv1.DPUDiscovery) {
		ready := meta.FindStatusCondition(d.Status.Conditions, provisioningv1.DPUDiscoveryCondReady)
		require.NotNil(ct, ready)
		require.Equal(ct, d.Generation, ready.ObservedGeneration)
		require.Equal(ct, reason, ready.Reason, ready.Message)
		require.EqualValues(ct, found, d.Status.FoundDPUs)
		message = ready.Message
	})
	return message
}

// awaitCard waits until a card's device is Ready at a host number.
func (r *rig) awaitCard(card, host int) *provisioningv1.DPUDevice {
	r.Helper()
	return await(r, nameOf(card), func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
		require.Equal(ct, r.ip(host).String(), d.Status.BMCIP)
		require.Equal(ct, d.Generation, d.Status.ObservedGeneration)
		require.True(ct, meta.IsStatusConditionTrue(d.Status.Conditions, provisioningv1.DPUDeviceCondReady), d.Status.Conditions)
	})
}

func (r *rig) awaitAttached(card int, node string) {
	r.Helper()
	await(r, nameOf(card), func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
		require.Equal(ct, node, d.Labels[provisioningv1.DPUNodeNameLabel])
	})
}

func (r *rig) nodes() []provisioningv1.DPUNode {
	var list provisioningv1.DPUNodeList
	require.NoError(r, r.client.List(r.Context(), &list, client.InNamespace(r.namespace)))
	return list.Items
}
