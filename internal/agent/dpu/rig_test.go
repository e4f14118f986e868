package dpu_test

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

const (
	patience = 2 * time.Minute
	tick     = 50 * time.Millisecond
	joiners  = "system:bootstrappers:kubeadm:default-node-token"
)

// rig is one simulated card and the manager's side of the protocol. One real
// API server is both clusters. The agent reaches it through a proxy that adds
// no credentials, counts its requests and can go away.
type rig struct {
	*testing.T
	client  client.Client
	cluster *rest.Config
	dpu     *provisioningv1.DPU
	flavor  *provisioningv1.DPUFlavor
	card    *arm.Machine
	proxy   *httptest.Server
	away    atomic.Bool
	// adjust changes what the next flash gives the card, and seeded has it installed from a seed.
	adjust func(*flavor.Input)
	seeded bool

	mu                     sync.Mutex
	requests, log, kubelet []string
}

func newRig(t *testing.T, card arm.Config, nvconfig ...provisioningv1.NVConfig) *rig {
	return newRigWith(t, card, &provisioningv1.DPUFlavor{Spec: provisioningv1.DPUFlavorSpec{NVConfig: nvconfig}})
}

func newRigWith(t *testing.T, card arm.Config, f *provisioningv1.DPUFlavor) *rig {
	labtest.Cluster(t)
	t.Parallel()
	return newSoleRig(t, card, f)
}

// newSoleRig is for a test that would starve others.
func newSoleRig(t *testing.T, card arm.Config, f *provisioningv1.DPUFlavor) *rig {
	r := &rig{T: t, cluster: rest.CopyConfig(labtest.Cluster(t))}
	require.NoError(t, rest.LoadTLSFiles(r.cluster))
	r.cluster.QPS = -1
	var err error
	r.client, err = client.New(r.cluster, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	namespace, name := labtest.Namespace(t, r.client), "dpu-"+rand.String(8)
	r.flavor, f.Namespace, f.Name = f, namespace, "flavor"
	r.dpu = &provisioningv1.DPU{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: provisioningv1.DPUSpec{
		DPUNodeName: "host", DPUDeviceName: "device", SerialNumber: "MT2400X00001", BFB: "image", DPUFlavor: "flavor",
		NodeEffect: provisioningv1.NodeEffect{Action: provisioningv1.Action{NoEffect: new(true)}},
	}}
	r.create(r.flavor, r.dpu)
	r.grantAgent()
	r.allowJoining()
	r.startProxy()

	card.Serial = name
	card.Log = funcr.New(func(_, line string) { r.record(&r.log, line) }, funcr.Options{})
	card.OnKubelet = func(node string, up bool) { r.record(&r.kubelet, fmt.Sprint(node, " ", up)) }
	r.card = arm.New(card)
	t.Cleanup(func() {
		r.card.Close()
		if t.Failed() {
			t.Log(strings.Join(slices.Concat(r.recorded(&r.requests), r.recorded(&r.log)), "\n"))
		}
	})
	return r
}

func (r *rig) record(list *[]string, line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, line)
}

func (r *rig) recorded(list *[]string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(*list)
}

func (r *rig) count(list *[]string, text string) int {
	return len(slices.DeleteFunc(r.recorded(list), func(line string) bool { return !strings.Contains(line, text) }))
}

func (r *rig) await(list *[]string, text string, times int) {
	r.Helper()
	require.Eventually(r, func() bool { return r.count(list, text) >= times }, patience, tick, "waiting for %d of %q", times, text)
}

func (r *rig) create(objects ...client.Object) {
	r.Helper()
	for _, o := range objects {
		require.NoError(r, client.IgnoreAlreadyExists(r.client.Create(r.Context(), o)))
	}
}

func (r *rig) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.dpu.Namespace, Name: name}
}

func rule(group, resource, name string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: []string{name}, Verbs: verbs}
}

// grantAgent gives the agent what the manager gives it, and no more.
func (r *rig) grantAgent() {
	require.NoError(r, install.EnsureAccount(r.Context(), r.client, r.dpu))
	require.NoError(r, install.Grant(r.Context(), r.client, r.dpu, preflight.Inputs{Flavor: r.flavor}))
}

// allowJoining makes the API server a DPU cluster.
func (r *rig) allowJoining() {
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{"": {Server: r.cluster.Host, CertificateAuthorityData: r.cluster.CAData}}})
	require.NoError(r, err)
	public, nodes := metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "cluster-info"}, metav1.ObjectMeta{Name: "join"}
	r.create(
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespacePublic}},
		&corev1.ConfigMap{ObjectMeta: public, Data: map[string]string{"kubeconfig": string(kubeconfig)}},
		&rbacv1.Role{ObjectMeta: public, Rules: []rbacv1.PolicyRule{rule("", "configmaps", public.Name, "get")}},
		&rbacv1.RoleBinding{ObjectMeta: public, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: public.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "system:anonymous"}}},
		&rbacv1.ClusterRole{ObjectMeta: nodes, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes", "nodes/status"}, Verbs: []string{"create", "get", "update", "patch"}}}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: nodes, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: nodes.Name}, Subjects: []rbacv1.Subject{{Kind: "Group", Name: joiners}}},
	)
}

func (r *rig) startProxy() {
	target, err := url.Parse(r.cluster.Host)
	require.NoError(r, err)
	roots, err := certutil.NewPoolFromBytes(r.cluster.CAData)
	require.NoError(r, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport, forward.ErrorLog = &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}, log.New(io.Discard, "", 0)
	forward.ModifyResponse = func(response *http.Response) error {
		request := response.Request
		_, resource, _ := strings.Cut(request.URL.RequestURI(), r.dpu.Namespace+"/")
		r.record(&r.requests, fmt.Sprint(request.Method, " ", strings.ReplaceAll(resource, r.dpu.Name, "NAME"), " ", response.StatusCode))
		return nil
	}
	r.proxy = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.away.Load() {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, request)
	}))
	r.proxy.EnableHTTP2, r.proxy.Config.ErrorLog = true, forward.ErrorLog
	r.proxy.StartTLS()
	r.Cleanup(r.proxy.Close)
}

// flash installs an OS, and returns the Secret that its short-lived token is bound to.
func (r *rig) flash() *corev1.Secret {
	anchor := &corev1.Secret{ObjectMeta: r.named("install-" + rand.String(5))}
	r.create(anchor)
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(int64(600)), BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name},
	}}
	require.NoError(r, r.client.SubResource("token").Create(r.Context(), &corev1.ServiceAccount{ObjectMeta: r.named(provisioningv1.AgentServiceAccountName(r.dpu.Name))}, token))
	binaries := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(arm.AgentStandIn()) }))
	r.Cleanup(binaries.Close)
	input := flavor.Input{
		Flavor: r.flavor, Hostname: r.dpu.Name, AgentURL: binaries.URL, AgentSHA256: fmt.Sprintf("%x", sha256.Sum256(arm.AgentStandIn())),
		Agent: config.Agent{
			Server: r.proxy.URL, CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.proxy.Certificate().Raw}),
			Token: token.Status.Token, Namespace: r.dpu.Namespace, Name: r.dpu.Name, UID: r.dpu.UID,
		},
	}
	if r.adjust != nil {
		r.adjust(&input)
	}
	r.card.Halt()
	if r.seeded {
		seed, err := flavor.RenderSeed(input)
		require.NoError(r, err)
		r.card.InstallFromSeed(bfb.Info{}, seed)
		return anchor
	}
	bfcfg, err := flavor.Render(input)
	require.NoError(r, err)
	r.card.Install(bfb.Info{}, bfcfg)
	return anchor
}

// joinCommand makes a bootstrap token that lasts for the time given.
func (r *rig) joinCommand(life time.Duration) string {
	id, secret := rand.String(6), rand.String(16)
	r.create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + id}, Type: corev1.SecretTypeBootstrapToken,
		StringData: map[string]string{
			"token-id": id, "token-secret": secret, "expiration": time.Now().Add(life).UTC().Format(time.RFC3339),
			"usage-bootstrap-authentication": "true", "auth-extra-groups": joiners,
		},
	})
	ca, err := certutil.ParseCertsPEM(r.cluster.CAData)
	require.NoError(r, err)
	endpoint, err := url.Parse(r.cluster.Host)
	require.NoError(r, err)
	return fmt.Sprintf("kubeadm join %s --token %s.%s --discovery-token-ca-cert-hash sha256:%x", endpoint.Host, id, secret, sha256.Sum256(ca[0].RawSubjectPublicKeyInfo))
}

func (r *rig) offerJoin(command string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: r.named(provisioningv1.JoinSecretName(r.dpu.Name)), Data: map[string][]byte{provisioningv1.JoinSecretKey: []byte(command)}}
	if r.client.Create(r.Context(), secret.DeepCopy()) != nil {
		require.NoError(r, r.client.Update(r.Context(), secret))
	}
	return secret
}

func (r *rig) status() provisioningv1.AgentStatus {
	var dpu provisioningv1.DPU
	if r.client.Get(context.Background(), client.ObjectKeyFromObject(r.dpu), &dpu) != nil || dpu.Status.AgentStatus == nil {
		return provisioningv1.AgentStatus{}
	}
	return *dpu.Status.AgentStatus
}

// settled waits for the agent to have come to rest so many times, and returns what it has reported.
func (r *rig) settled(times int) provisioningv1.AgentStatus {
	r.Helper()
	r.await(&r.log, `"Settled"`, times)
	return r.status()
}

// rebootHost reboots the host, and waits for the agent to come to rest.
func (r *rig) rebootHost(cold bool) provisioningv1.AgentStatus {
	r.Helper()
	before := r.count(&r.log, `"Settled"`)
	r.card.PowerOff()
	r.card.PowerOn(cold)
	return r.settled(before + 1)
}

func (r *rig) restartAgent() provisioningv1.AgentStatus {
	r.Helper()
	before := r.count(&r.log, `"Settled"`)
	_, err := r.card.Exec(r.Context(), "systemctl", "restart", config.Unit)
	require.NoError(r, err)
	return r.settled(before + 1)
}

func (r *rig) awaitCondition(conditionType, reason, message string) {
	r.Helper()
	require.EventuallyWithT(r, func(t *assert.CollectT) {
		c := meta.FindStatusCondition(r.status().Conditions, conditionType)
		require.NotNil(t, c)
		assert.Equal(t, reason, c.Reason)
		assert.Contains(t, c.Message, message)
	}, patience, tick)
}

// awaitRoles waits for the authorizer to know the rig's Roles, for a test in which the agent cannot retry.
func (r *rig) awaitRoles() {
	for _, spec := range []authorizationv1.SubjectAccessReviewSpec{
		{
			User:               "system:serviceaccount:" + r.dpu.Namespace + ":" + provisioningv1.AgentServiceAccountName(r.dpu.Name),
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: r.dpu.Namespace, Verb: "get", Resource: "secrets", Name: provisioningv1.JoinSecretName(r.dpu.Name)},
		},
		{Groups: []string{joiners}, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "nodes"}},
	} {
		require.Eventually(r, func() bool {
			review := &authorizationv1.SubjectAccessReview{Spec: spec}
			return r.client.Create(r.Context(), review) == nil && review.Status.Allowed
		}, patience, tick)
	}
}

// awaitInstallTokenRefused waits until the token in bf.cfg no longer works.
func (r *rig) awaitInstallTokenRefused() {
	data, _, err := r.card.File(config.Path)
	require.NoError(r, err)
	agent, err := config.Parse(data)
	require.NoError(r, err)
	require.Eventually(r, func() bool {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: agent.Token}}
		return r.client.Create(r.Context(), review) == nil && !review.Status.Authenticated
	}, patience, tick)
}
