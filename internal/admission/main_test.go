package admission

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	// home is not the default namespace, to show that nothing depends on that.
	home        = "pitcrew-home"
	managerUser = "system:serviceaccount:" + home + ":" + config.ServiceAccount

	patience = time.Minute
	tick     = 20 * time.Millisecond
)

func TestMain(m *testing.M) {
	log.SetLogger(log.Log.WithSink(log.NullLogSink{}))
	os.Exit(labtest.Main(m))
}

// minimal is the least spec that each kind accepts without a warning, where there is one.
var minimal = map[string]string{
	"BFB":                `{url: "http://127.0.0.1/a.bfb"}`,
	"BlueFieldSoftware":  `{osIso: "http://127.0.0.1/a.iso"}`,
	"DPFOperatorConfig":  `{deploymentMode: zero-trust, provisioningController: {installInterface: {installViaRedfish: {}}}}`,
	"DPU":                `{dpuNodeName: host, dpuDeviceName: card, serialNumber: MT1, bfb: image, dpuFlavor: flavor, nodeEffect: {drain: true}}`,
	"DPUCluster":         `{type: static}`,
	"DPUDevice":          `{serialNumber: MT1}`,
	"DPUDiscovery":       `{ipRangeSpec: {ipRange: {startIP: 127.0.0.1, endIP: 127.0.0.9}}}`,
	"DPUFlavor":          `{}`,
	"DPUFlavorTemplate":  `{template: "spec: {}"}`,
	"DPUNode":            `{nodeRebootMethod: {external: {}}}`,
	"DPUNodeMaintenance": `{dpuNodeName: host, nodeEffect: {drain: true}}`,
	"DPUSet":             `{strategy: {type: OnDelete}, dpuTemplate: {spec: {bfb: {name: image}, dpuFlavor: flavor, nodeEffect: {drain: true}}}}`,
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var fields map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &fields))
	return fields
}

// merge applies a JSON merge patch in place.
func merge(into, patch map[string]any) {
	for key, value := range patch {
		from, isMap := value.(map[string]any)
		to, wasMap := into[key].(map[string]any)
		switch {
		case value == nil:
			delete(into, key)
		case isMap && wasMap:
			merge(to, from)
		default:
			into[key] = value
		}
	}
}

// object returns the kind's minimal object with a patch, in YAML, merged into its spec.
func object(t *testing.T, kind, namespace, name, patch string) *unstructured.Unstructured {
	t.Helper()
	spec := parse(t, minimal[kind])
	merge(spec, parse(t, patch))
	u := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	u.SetAPIVersion("provisioning.dpu.nvidia.com/v1alpha1")
	if kind == "DPFOperatorConfig" {
		u.SetAPIVersion("operator.dpu.nvidia.com/v1alpha1")
	}
	u.SetKind(kind)
	u.SetNamespace(namespace)
	u.SetName(name)
	return u
}

func mergePatch(t *testing.T, text string) client.Patch {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return client.RawPatch(types.MergePatchType, data)
}

// user is a client that keeps the warnings that it gets.
type user struct {
	client.Client
	warnings []string
}

// HandleWarningHeaderWithContext implements rest.WarningHandlerWithContext.
func (u *user) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	u.warnings = append(u.warnings, text)
}

func restConfig(t *testing.T, name string, groups ...string) *rest.Config {
	t.Helper()
	cfg := rest.CopyConfig(labtest.Cluster(t))
	cfg.QPS = -1
	cfg.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: groups}
	return cfg
}

// administrator returns a client that RBAC does not limit.
func administrator(t *testing.T, name string) *user {
	t.Helper()
	u := &user{}
	cfg := restConfig(t, name, "system:masters")
	cfg.WarningHandlerWithContext = u
	c, err := client.New(cfg, client.Options{Scheme: kube.NewScheme(), FieldValidation: "Strict"})
	require.NoError(t, err)
	u.Client = c
	return u
}

// try returns the warnings and the error of a creation that is not stored.
func (u *user) try(ctx context.Context, o *unstructured.Unstructured) ([]string, error) {
	u.warnings = nil
	err := u.Create(ctx, o.DeepCopy(), client.DryRunAll)
	return u.warnings, err
}

// add creates an object until the test ends.
func (u *user) add(t *testing.T, o *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	require.NoError(t, u.Create(t.Context(), o))
	t.Cleanup(func() {
		assert.NoError(t, client.IgnoreNotFound(administrator(t, managerUser).Delete(context.Background(), o)))
	})
	return o
}

// install creates the shipped manifests.
func install(t *testing.T) {
	t.Helper()
	objects, err := config.Objects(home)
	require.NoError(t, err)
	admin := administrator(t, "admin")
	for _, o := range objects {
		require.NoError(t, client.IgnoreAlreadyExists(admin.Create(t.Context(), o)))
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// serve runs the webhooks, under the shipped RBAC, in a manager that never becomes the leader.
func serve(t *testing.T, address string) (stop func()) {
	t.Helper()
	install(t)
	options := kube.ManagerOptions()
	options.LeaderElection, options.LeaderElectionID, options.LeaderElectionNamespace = true, "unobtainable", "no-such-namespace"
	var mgr manager.Manager
	// RBAC takes a moment to come into force.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		mgr, err = manager.New(restConfig(t, managerUser), options)
		require.NoError(c, err)
		env, err := kube.NewEnv(mgr, home)
		require.NoError(c, err)
		require.NoError(c, Setup(t.Context(), mgr, env, Options{Address: address, URL: "https://" + address}))
	}, patience, tick)

	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-done)
	})
	t.Cleanup(stop)

	admin, probe := administrator(t, "admin"), object(t, "DPUDevice", home, "probe", `{serialNumber: probe, opn: "no label"}`)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := admin.try(t.Context(), probe)
		require.ErrorContains(c, err, "spec.opn: Invalid value")
	}, patience, tick)
	return stop
}

// eventuallyRefused waits for the manager's cache to catch up.
func eventuallyRefused(t *testing.T, message string, attempt func() error) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.ErrorContains(c, attempt(), message) }, patience, tick)
}

func eventuallyAllowed(t *testing.T, attempt func() error) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, attempt()) }, patience, tick)
}

// verdict checks that an error has the message or, if that is empty, that there is none.
func verdict(t *testing.T, err error, message string) {
	t.Helper()
	if message == "" {
		require.NoError(t, err)
		return
	}
	require.ErrorContains(t, err, message)
}

// nest wraps a YAML value in the keys of a dotted path.
func nest(path, value string) string {
	keys := strings.Split(path, ".")
	return "{" + strings.Join(keys, ": {") + ": " + value + strings.Repeat("}", len(keys))
}
