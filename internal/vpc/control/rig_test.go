package control_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/ovntest"
	"github.com/pitcrew/pitcrew/internal/service/sets"
	"github.com/pitcrew/pitcrew/internal/vpc/control"
)

const (
	patience = time.Minute
	tick     = 50 * time.Millisecond
	// quiet is how long something is watched for not happening.
	quiet = time.Second
	home  = operatorv1.DefaultNamespace
)

var nodes = []string{"dpu-1", "dpu-2"}

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

// rig is a management cluster, a DPU cluster and OVN's databases, which each test finds empty. The manager runs
// under its shipped RBAC. The test plays the nodes and OVN's daemons, whose real part is in the tests of the package above.
type rig struct {
	t            testing.TB
	nodes        []string
	namespace    string
	host, dpus   *cluster
	north, south *ovntest.Server
	stop         func()

	mu sync.Mutex
	// requests has a line for each of the manager's, and refused is the end of the paths to which it may not write.
	requests []string
	refused  string
}

type cluster struct {
	client.Client
	*rig
	name   string
	config *rest.Config
}

func newRig(t *testing.T, tls *ovn.Credentials) *rig { return newRigOf(t, nodes, tls) }

func newRigOf(t testing.TB, nodes []string, tls *ovn.Credentials) *rig {
	r := &rig{t: t, nodes: nodes, north: ovntest.Start(t, ovntest.North, tls), south: ovntest.Start(t, ovntest.South, tls)}
	svc, vpc, core := svcv1.GroupVersion.WithKind, vpcv1.GroupVersion.WithKind, corev1.SchemeGroupVersion.WithKind
	r.host = r.cluster("host", labtest.Cluster(t),
		svc("DPUServiceInterface"), vpc("DPUVirtualNetwork"), vpc("DPUVPC"), vpc("IsolationClass"),
		operatorv1.GroupVersion.WithKind("DPFOperatorConfig"), provisioningv1.GroupVersion.WithKind("DPUCluster"))
	r.dpus = r.cluster("dpus", labtest.DPUCluster(t, "dpus"),
		svc("ServiceInterfaceSet"), svc("ServiceInterface"), svc("NodeServiceInterfaces"), vpc("OVNChassis"), nvipam.GroupVersion.WithKind("IPPool"), core("Node"), core("Secret"))
	r.namespace = labtest.Namespace(t, r.host)
	objects, err := config.Objects(home)
	require.NoError(t, err)
	for _, object := range objects {
		require.NoError(t, client.IgnoreAlreadyExists(r.host.Create(t.Context(), object)))
	}
	r.host.add(provisioningv1.GroupVersion.WithKind("DPUCluster"), home, "dpus", `spec: {type: static}`)
	r.host.add(operatorv1.GroupVersion.WithKind("DPFOperatorConfig"), home, operatorv1.ConfigName, `spec: {deploymentMode: host-trusted, networking: {highSpeedMTU: 9000}}`)
	r.setPhase(provisioningv1.ClusterReady)
	for _, name := range nodes {
		r.dpus.add(core("Node"), "", name, `{}`)
	}
	r.addPools()
	r.start()
	return r
}

func (r *rig) cluster(name string, config *rest.Config, emptied ...schema.GroupVersionKind) *cluster {
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	admin, err := client.New(config, client.Options{Scheme: kube.NewScheme(), FieldValidation: "Strict"})
	require.NoError(r.t, err)
	r.t.Cleanup(func() {
		r.eventually(func(t *assert.CollectT) {
			for _, kind := range emptied {
				list, ctx := &unstructured.UnstructuredList{}, context.Background()
				list.SetGroupVersionKind(kind)
				require.NoError(t, admin.List(ctx, list))
				for _, item := range list.Items {
					_ = errors.Join(admin.Patch(ctx, &item, mergePatch(t, `{metadata: {finalizers: null}}`)), admin.Delete(ctx, &item))
				}
				assert.Empty(t, list.Items)
			}
		})
	})
	return &cluster{Client: admin, rig: r, name: name, config: config}
}

func (r *rig) setPhase(phase provisioningv1.ClusterPhase) {
	object := &provisioningv1.DPUCluster{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "dpus"}}
	require.NoError(r.t, r.host.Status().Patch(r.t.Context(), object, mergePatch(r.t, `{status: {phase: `+string(phase)+`, conditions: [
  {type: Created, status: "True", reason: Created, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}}`)))
}

// addPools makes the two pools, as nv-ipam would leave them.
func (r *rig) addPools() {
	crds, err := thirdparty.CRDs(nvipam.GroupVersion.Group)
	require.NoError(r.t, err)
	for _, object := range []client.Object{crds[0], crds[1], &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}}} {
		require.NoError(r.t, client.IgnoreAlreadyExists(r.dpus.Create(r.t.Context(), object)))
	}
	for name, subnet := range map[string]string{"vpc-ippool-vtep": "198.18.", "vpc-ippool-gateway": "198.19."} {
		pool := &nvipam.IPPool{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}, Spec: nvipam.IPPoolSpec{Subnet: subnet + "0.0/16", Gateway: subnet + "0.1", PerNodeBlockSize: 4}}
		r.eventually(func(t *assert.CollectT) { require.NoError(t, r.dpus.Create(r.t.Context(), pool)) })
		address := func(n int) string { return fmt.Sprintf("%s%d.%d", subnet, n/256, n%256) }
		for i, node := range r.nodes {
			pool.Status.Allocations = append(pool.Status.Allocations, nvipam.Allocation{NodeName: node, StartIP: address(4*i + 1), EndIP: address(4*i + 4)})
		}
		require.NoError(r.t, r.dpus.Status().Update(r.t.Context(), pool))
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (c *cluster) forManager() *rest.Config {
	config := rest.CopyConfig(c.config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			verb := "read"
			if request.Method != http.MethodGet {
				verb = "write"
			}
			c.mu.Lock()
			c.requests = append(c.requests, verb+" "+c.name+" "+request.URL.Path)
			if verb == "write" && c.refused != "" && strings.HasSuffix(request.URL.Path, c.refused) {
				request = request.Clone(request.Context())
				request.Header.Set("Impersonate-User", "nobody")
			}
			c.mu.Unlock()
			return next.RoundTrip(request)
		})
	})
	return config
}

func (r *rig) refuse(suffix string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused = suffix
}

// made returns the manager's requests so far that contain a text.
func (r *rig) made(containing string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(line string) bool { return !strings.Contains(line, containing) })
}

// rest waits until neither the clusters nor the northbound database have been written to for a while.
func (r *rig) rest() {
	r.t.Helper()
	r.eventually(func(t *assert.CollectT) {
		writes, size := len(r.made("write")), r.north.Size()
		time.Sleep(quiet)
		assert.Empty(t, r.made("write")[writes:])
		assert.Equal(t, size, r.north.Size())
	})
}

// start runs a new manager, and links it to the DPU cluster as the DPUCluster controller would.
func (r *rig) start() {
	t, as := r.t, r.host.forManager()
	as.Impersonate.UserName = "system:serviceaccount:" + home + ":" + config.ServiceAccount
	mgr, err := manager.New(as, kube.ManagerOptions())
	require.NoError(t, err)
	env, err := kube.NewEnv(mgr, home)
	require.NoError(t, err)
	links := remote.NewClusters()
	require.NoError(t, errors.Join(sets.Setup(mgr, env, links), control.Setup(mgr, env, links)))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	r.stop = sync.OnceFunc(func() { cancel(); assert.NoError(t, <-done) })
	t.Cleanup(r.stop)
	require.NoError(t, links.Connect(ctx, client.ObjectKey{Namespace: home, Name: "dpus"}, r.dpus.forManager()))
}

func (r *rig) eventually(check func(t *assert.CollectT)) {
	r.t.Helper()
	require.EventuallyWithT(r.t, check, patience*time.Duration(max(1, len(r.nodes)/500)), max(tick, kube.Moment(3*len(r.nodes))))
}

func mergePatch(t require.TestingT, text string) client.Patch {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return client.RawPatch(types.MergePatchType, data)
}

type object = *unstructured.Unstructured

func (c *cluster) add(kind schema.GroupVersionKind, namespace, name, text string) object {
	c.t.Helper()
	o := &unstructured.Unstructured{}
	require.NoError(c.t, yaml.Unmarshal([]byte(text), &o.Object))
	o.SetGroupVersionKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	require.NoError(c.t, c.Create(c.t.Context(), o))
	return o
}

func (c *cluster) patch(o client.Object, text string) {
	c.t.Helper()
	require.NoError(c.t, c.Patch(c.t.Context(), o, mergePatch(c.t, text)))
}

func (c *cluster) delete(objects ...client.Object) {
	c.t.Helper()
	for _, o := range objects {
		require.NoError(c.t, c.Delete(c.t.Context(), o))
	}
}

func (c *cluster) has(o client.Object) bool {
	return !apierrors.IsNotFound(c.Get(c.t.Context(), client.ObjectKeyFromObject(o), o))
}

// await waits for Ready at the object's generation, with a reason and a text in its message. Meanwhile the nodes answer.
func (r *rig) await(o object, reason, text string) {
	r.t.Helper()
	r.eventually(func(t *assert.CollectT) {
		r.playNodes(t)
		require.True(t, r.host.has(o))
		var view struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &view))
		ready := meta.FindStatusCondition(view.Status.Conditions, vpcv1.ConditionReady)
		require.NotNil(t, ready)
		assert.Equal(t, o.GetGeneration(), ready.ObservedGeneration)
		assert.Equal(t, reason, ready.Reason, ready.Message)
		assert.Contains(t, ready.Message, text)
	})
}

func (r *rig) awaitReady(objects ...object) {
	r.t.Helper()
	for _, o := range objects {
		r.await(o, svcv1.ReasonSuccess, "")
	}
}

func (r *rig) awaitGone(objects ...object) {
	r.t.Helper()
	r.eventually(func(t *assert.CollectT) {
		r.playNodes(t)
		for _, o := range objects {
			require.False(t, r.host.has(o), "%v", o)
		}
	})
}

func (r *rig) chassis(t require.TestingT) []vpcv1.OVNChassis {
	var list vpcv1.OVNChassisList
	require.NoError(t, r.dpus.List(r.t.Context(), &list))
	return list.Items
}

// playNodes reports on each chassis that has changed, as its agent would.
func (r *rig) playNodes(t require.TestingT) {
	for _, chassis := range r.chassis(t) {
		if chassis.Status.ObservedGeneration == chassis.Generation {
			continue
		}
		chassis.Status = vpcv1.OVNChassisStatus{ObservedGeneration: chassis.Generation}
		kube.Conditions{List: &chassis.Status.Conditions, Generation: chassis.Generation, Now: time.Now()}.Set(vpcv1.ConditionReady, true, svcv1.ReasonSuccess, "")
		for _, port := range chassis.Spec.Ports {
			sum := sha256.Sum256([]byte(port.Name))
			mac := append(net.HardwareAddr{2}, sum[:5]...).String()
			chassis.Status.Ports = append(chassis.Status.Ports, vpcv1.ChassisPortStatus{Name: port.Name, Device: "pf0hpf", MAC: mac})
		}
		// After a conflict the next call finds it still unanswered.
		if err := r.dpus.Status().Update(r.t.Context(), &chassis); !apierrors.IsConflict(err) {
			require.NoError(t, err)
		}
	}
}

// playOVN registers the chassis and brings their ports up, once each has one in the northbound database.
func (r *rig) playOVN() {
	r.t.Helper()
	var all []vpcv1.OVNChassis
	r.eventually(func(t *assert.CollectT) {
		r.playNodes(t)
		all = r.chassis(t)
		require.Equal(t, len(r.nodes), len(all), "chassis")
		ports := r.north.Column(ovn.SwitchPort, "name")
		for _, chassis := range all {
			require.True(t, len(chassis.Spec.Ports) > 0 && slices.Contains(ports, chassis.Spec.Ports[0].Name), "%s has no port in the database", chassis.Name)
		}
	})
	var register, mark, up []string
	for _, chassis := range all {
		address, _, _ := strings.Cut(chassis.Spec.Tunnel.Address, "/")
		register = append(register, "--", "--may-exist", "chassis-add", chassis.Name, "geneve", address)
		mark = append(mark, "--", "set", "Chassis", chassis.Name, fmt.Sprintf("other_config:%s=%q", ovn.MarkKey, ovn.Mark(chassis.Spec.Owner)))
		up = append(up, "--", "set", "Logical_Switch_Port", chassis.Spec.Ports[0].Name, "up=true")
	}
	r.south.Ctl(register...)
	r.south.Ctl(mark...)
	r.north.Ctl(up...)
}

// tenant is a class, a VPC of all nodes, a network that leads outside, and each node's first function in it.
type tenant struct{ class, vpc, network, port object }

func (r *rig) addClass(moreParameters string) object {
	return r.host.add(vpcv1.GroupVersion.WithKind("IsolationClass"), "", "ovn", fmt.Sprintf(`spec: {provisioner: %s, parameters: {
  ovn-nb-endpoint: %q, ovn-sb-endpoint: %q, ovn-nb-reconnect-time: "1", ovn-sb-reconnect-time: "1", %s}}`, vpcv1.OVNProvisioner, r.north.Endpoint(), r.south.Endpoint(), moreParameters))
}

func (r *rig) addTenant(class object) tenant {
	kind := vpcv1.GroupVersion.WithKind
	return tenant{
		class,
		r.host.add(kind("DPUVPC"), r.namespace, "blue", `spec: {tenant: blue, isolationClassName: ovn, interNetworkAccess: false}`),
		r.host.add(kind("DPUVirtualNetwork"), r.namespace, "net", `spec: {vpcName: blue, type: Bridged, externallyRouted: true, bridgedNetwork: {ipam: {ipv4: {dhcp: true, subnet: 10.0.0.0/16}}}}`),
		r.host.add(svcv1.GroupVersion.WithKind("DPUServiceInterface"), r.namespace, "pf0", `spec: {template: {spec: {template: {spec: {interfaceType: pf, pf: {pfID: 0, virtualNetwork: net}}}}}}`),
	}
}

// working returns a tenant that is Ready throughout.
func (r *rig) working() tenant {
	r.t.Helper()
	blue := r.addTenant(r.addClass(""))
	r.playOVN()
	r.awaitReady(blue.class, blue.vpc, blue.network, blue.port)
	return blue
}
