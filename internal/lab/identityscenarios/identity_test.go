package identityscenarios

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	agentconfig "github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

const (
	patience = 4 * time.Minute
	tick     = 100 * time.Millisecond
)

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 0)) }

// hasty shortens an agent's pauses, so that its heartbeat comes every two seconds.
type hasty struct{ clock.RealClock }

func (h hasty) NewTimer(d time.Duration) clock.Timer { return h.RealClock.NewTimer(d / 15) }

// killer has the manager die after each write that concerns an identity, before it hears that the write was stored.
type killer struct {
	lab   atomic.Pointer[lab.Lab]
	kills atomic.Int32
}

var identityWrite = regexp.MustCompile(`/clusterstaticentries|/dpudevices/[^/]+$`)

func (k *killer) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		victim := k.lab.Load()
		if victim == nil || r.Method == http.MethodGet || !identityWrite.MatchString(r.URL.Path) {
			next.ServeHTTP(w, r)
			return
		}
		scenariotest.DieAfter(next, w, r, func() bool {
			k.kills.Add(1)
			victim.KillManager()
			return true
		})
	})
}

func TestAnAgentIsProvisionedWithASPIFFEIdentityAndDeregisteredWithItsCard(t *testing.T) {
	definition, err := os.ReadFile(filepath.Join(labtest.ReferenceDir(t), "spec/third-party-crds/spire.spiffe.io_clusterstaticentries.yaml"))
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, server, k := t.Context(), startSPIRE(t), &killer{}
	l, err := lab.Start(ctx, lab.Options{
		Dir: t.TempDir(), Hosts: 1, HardwareTime: time.Second, ManagerBinary: self, InterceptManager: k.wrap,
		APIServerArgs: []string{"--authentication-config=" + server.authentication},
		Arm:           func(_, _ int, c *arm.Config) { c.WorkloadAPI, c.AgentClock = server.socket, hasty{} },
	})
	require.NoError(t, err)
	t.Cleanup(l.Stop)
	api, err := client.New(l.Config(), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)

	host := l.Hosts()[0]
	serial := strings.ToLower(host.Cards[0].Serial)
	id := "spiffe://example.org/dpu/" + serial + "/process/dpu-agent"
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: lab.Namespace, Name: name} }
	device, dpu := &provisioningv1.DPUDevice{ObjectMeta: named(serial)}, &provisioningv1.DPU{ObjectMeta: named(host.Name + "-" + serial)}
	entry := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "spire.spiffe.io/v1alpha1", "kind": "ClusterStaticEntry"}}
	entry.SetName("dpu-agent-" + serial)
	// The webhooks are away while the manager is.
	do := func(write func() error) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, write()) }, patience, tick)
	}
	await := func(object client.Object, check func(*assert.CollectT)) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			require.NoError(c, api.Get(ctx, client.ObjectKeyFromObject(object), object))
			check(c)
		}, patience, tick)
	}
	awaitReason := func(object client.Object, conditions *[]metav1.Condition, conditionType, reason string) {
		t.Helper()
		await(object, func(c *assert.CollectT) {
			condition := meta.FindStatusCondition(*conditions, conditionType)
			require.NotNil(c, condition)
			assert.Equal(c, reason, condition.Reason, condition.Message)
		})
	}
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

	m := l.Manifests()
	if m.Config.Spec.Security == nil {
		m.Config.Spec.Security = &operatorv1.SecurityConfiguration{}
	}
	m.Config.Spec.Security.SPIFFE = &operatorv1.SPIFFEConfiguration{
		SPIREServerAddress: "127.0.0.1:8081", SPIRETrustDomain: "example.org", KubeAPIAudience: audience, SPIREOIDCURL: server.issuer.URL,
		SPIREControllerManagerClassName: "dpus", TrustBundle: operatorv1.SPIFFETrustBundleConfigMapReference{Namespace: lab.Namespace, Name: "spire"},
	}
	require.NoError(t, l.Apply(ctx, m))

	// Each missing part is named, and nothing is drained meanwhile.
	const entryReady = provisioningv1.DPUDeviceCondSPIFFEEntryReady
	awaitReason(device, &device.Status.Conditions, entryReady, "CRDNotInstalled")
	awaitReason(dpu, &dpu.Status.Conditions, provisioningv1.DPUCondReady, "SPIFFETrustBundleNotFound")
	require.NoError(t, api.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("spire"), Data: map[string]string{"bundle.pem": server.bundle()}}))
	awaitReason(dpu, &dpu.Status.Conditions, provisioningv1.DPUCondReady, "SPIFFEEntryNotReady")
	k.lab.Store(l)
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(definition, &crd))
	require.NoError(t, api.Create(ctx, &crd))
	awaitReason(device, &device.Status.Conditions, entryReady, "EntryPending")
	assert.Contains(t, device.Finalizers, provisioningv1.SPIFFEDeregistrationFinalizer)
	assert.Zero(t, l.Ledger().Hosts[0].Drains)
	k.lab.Store(nil)

	stored := map[string]any{
		"spiffeID": id, "parentID": "spiffe://example.org/spire/agent/dpu_hw/" + serial, "selectors": []any{"unix:uid:0"},
		"x509SVIDTTL": "1h", "jwtSVIDTTL": "2m", "hint": "dpu-agent", "className": "dpus",
	}
	await(entry, func(c *assert.CollectT) { assert.Equal(c, stored, entry.Object["spec"], "nothing is pruned") })
	server.registered.Store(id, true)
	require.NoError(t, api.Status().Patch(ctx, entry, merge(`{"status": {"rendered": true, "masked": false, "set": true}}`)))
	awaitReason(dpu, &dpu.Status.Conditions, provisioningv1.DPUCondReady, "Ready")
	assert.Equal(t, provisioningv1.IdentityModeSpiffe, dpu.Status.IdentityMode)
	record := l.Ledger().Hosts[0]
	assert.Equal(t, []int{1, 1, 1}, []int{record.Drains, record.Flashes, record.Reboots})

	// The SVID is the only credential.
	account := client.ObjectKey{Namespace: lab.Namespace, Name: provisioningv1.AgentServiceAccountName(dpu.Name)}
	assert.True(t, apierrors.IsNotFound(api.Get(ctx, account, &corev1.ServiceAccount{})))
	var binding rbacv1.RoleBinding
	require.NoError(t, api.Get(ctx, account, &binding))
	assert.Equal(t, []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: "User", Name: id}}, binding.Subjects)
	file, _, err := host.Cards[0].Arm.File(agentconfig.Path)
	require.NoError(t, err)
	assert.Contains(t, string(file), `"token": ""`)

	// The heartbeat goes on, and says so while SPIRE is away.
	first := dpu.Status.AgentStatus.Spiffe.LastProbeTime.Time
	beat := func(problem string) {
		t.Helper()
		await(dpu, func(c *assert.CollectT) {
			heartbeat := dpu.Status.AgentStatus.Spiffe
			assert.True(c, heartbeat.LastProbeTime.After(first))
			assert.Regexp(c, problem, heartbeat.LastProbeMessage)
		})
	}
	server.away.Store(true)
	beat("the SPIRE server is away")
	server.away.Store(false)
	beat("^$")

	// An edit reaches the entry only once no agent depends on it.
	do(func() error {
		return api.Patch(ctx, m.Config, merge(`{"spec": {"security": {"spiffe": {"spireTrustDomain": "other.example.org"}}}}`))
	})
	first = time.Now().Add(time.Second)
	beat("^$")
	await(entry, func(c *assert.CollectT) { assert.Equal(c, stored, entry.Object["spec"]) })
	do(func() error { return client.IgnoreNotFound(api.Delete(ctx, m.DPUSet)) })
	await(entry, func(c *assert.CollectT) {
		current, _, _ := unstructured.NestedString(entry.Object, "spec", "spiffeID")
		assert.Equal(c, "spiffe://other.example.org/dpu/"+serial+"/process/dpu-agent", current)
	})

	do(func() error {
		return api.DeleteAllOf(ctx, &provisioningv1.DPUDiscovery{}, client.InNamespace(lab.Namespace))
	})
	k.lab.Store(l)
	do(func() error { return client.IgnoreNotFound(api.Delete(ctx, device)) })
	for _, object := range []client.Object{device, entry} {
		require.Eventually(t, func() bool { return apierrors.IsNotFound(api.Get(ctx, client.ObjectKeyFromObject(object), object)) }, patience, tick)
	}
	assert.GreaterOrEqual(t, k.kills.Load(), int32(3), "the finalizer, the entry and its deletion")
	assert.NoError(t, l.ManagerCrash())
}
