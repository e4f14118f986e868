package kamaji_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	vault "github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/lab/child"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// safe is a real Vault, with a transit key and a policy "kms" that may only use it.
type safe struct {
	*rig
	*vault.Client
}

type fields = map[string]any

func (r *rig) startVault() safe {
	port, err := controlplane.ReservePort()
	require.NoError(r, err)
	r.Cleanup(port.Release)
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(r, err)
	cmd := exec.Command(labtest.Tool(r, "vault"), "server", "-config=vault.hcl")
	cmd.Dir = r.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir}
	settings := fmt.Appendf(nil, "disable_mlock = true\nstorage \"inmem\" {}\nlistener \"tcp\" {\n address = %q\n tls_cert_file = \"crt\"\n tls_key_file = \"key\"\n}\n", port)
	for name, data := range map[string][]byte{"crt": certificate, "key": key, "vault.hcl": settings} {
		require.NoError(r, os.WriteFile(filepath.Join(cmd.Dir, name), data, 0o600))
	}
	labtest.Daemon(r, "vault", cmd)

	access := vault.DefaultConfig()
	access.Address = "https://" + port.String()
	require.NoError(r, access.ConfigureTLS(&vault.TLSConfig{CACertBytes: certificate}))
	s := safe{rig: r}
	s.Client, err = vault.NewClient(access)
	require.NoError(r, err)
	r.eventually(func(t *assert.CollectT) {
		_, err := s.Sys().InitStatus()
		assert.NoError(t, err)
	})
	keys, err := s.Sys().Init(&vault.InitRequest{SecretShares: 1, SecretThreshold: 1})
	require.NoError(r, err)
	_, err = s.Sys().Unseal(keys.Keys[0])
	require.NoError(r, err)
	s.SetToken(keys.RootToken)
	s.write("sys/mounts/keys", fields{"type": "transit"})
	s.write("keys/keys/etcd", nil)
	s.write("sys/policies/acl/kms", fields{"policy": `path "keys/encrypt/etcd" { capabilities = ["update"] }
		path "keys/decrypt/etcd" { capabilities = ["update"] }`})

	trust := workload.File(namespace, "vault-ca", "pem", string(certificate))
	require.NoError(r, client.IgnoreNotFound(r.api.Delete(r.Context(), trust)))
	r.create(trust)
	r.configure(`{security: {vaultKMS: {address: "` + access.Address + `", tls: {caConfigMapRef: {name: vault-ca, key: pem}},
		transit: {mount: /keys, keyName: etcd}, auth: {method: token, token: {tokenSecretRef: {name: login, key: token}}}}}}`)
	return s
}

func (s safe) write(path string, body fields) *vault.Secret {
	s.Helper()
	answer, err := s.Logical().Write(path, body)
	require.NoError(s, err)
	return answer
}

func (s safe) token() string {
	return s.write("auth/token/create", fields{"policies": []string{"kms"}}).Auth.ClientToken
}

// plugin is the DaemonSet's pod on a node.
type plugin struct {
	node
	daemons *appsv1.DaemonSet
	process *child.Process
	log     string
}

func (s safe) runPlugin(n node, method string) *plugin {
	p := &plugin{node: n}
	n.eventually(func(t *assert.CollectT) {
		p.daemons = find[appsv1.DaemonSet](n.rig, "pitcrew-kms")
		assert.Subset(t, p.daemons.Spec.Template.Spec.Containers[0].Args, []string{"--auth=" + method, "--address=" + s.Address()})
	})
	p.refresh()
	p.process, p.log = labtest.Daemon(n, "kms", n.pitcrew(p.daemons.Spec.Template.Spec.Containers[0].Args))
	return p
}

func (p *plugin) refresh() {
	pod := p.daemons.Spec.Template.Spec
	p.mount(pod.Volumes, pod.Containers[0].VolumeMounts, pod.ServiceAccountName)
}

// awaitProbe returns what the readiness probe prints, once that has the text.
func (p *plugin) awaitProbe(text string) (printed string) {
	p.Helper()
	require.EventuallyWithT(p, func(t *assert.CollectT) {
		out, _ := p.pitcrew(p.daemons.Spec.Template.Spec.Containers[0].ReadinessProbe.Exec.Command[1:]).CombinedOutput()
		printed = string(out)
		assert.Contains(t, printed, text)
	}, patience, 500*time.Millisecond)
	return printed
}

func TestSecretsOutlastARotationOfVaultsKey(t *testing.T) {
	r := newRig(t)
	r.installKamaji()
	s, node := r.startVault(), r.newNode()
	token := s.token()
	r.putSecret("login", map[string]string{"token": token + "\n"})
	r.configure(`{kamajiClusterManager: {etcdEncryptionAtRest: {provider: vaultKMS}}}`)
	kms := s.runPlugin(node, "token")
	kms.awaitProbe("etcd:v1")
	r.create(hosted("vault"))
	r.awaitReason("vault", "Ready", "PluginNotReady")
	kms.daemons.Status = appsv1.DaemonSetStatus{ObservedGeneration: kms.daemons.Generation, DesiredNumberScheduled: 1, UpdatedNumberScheduled: 1, NumberAvailable: 1}
	require.NoError(t, r.api.Status().Update(t.Context(), kms.daemons))
	plane := node.newTenant("vault")
	r.awaitReason("vault", "Ready", "Ready", plane.sync)
	before := plane.hide()

	// The key, the token, the plugin and the API server are all replaced.
	s.write("keys/keys/etcd/rotate", nil)
	s.write("auth/token/revoke", fields{"token": token})
	assert.NotContains(t, kms.awaitProbe("answered 403"), token)
	r.putSecret("login", map[string]string{"token": s.token()})
	kms.refresh()
	kms.awaitProbe("etcd:v2")
	kms.process.Kill()
	s.runPlugin(node, "token").awaitProbe("etcd:v2")
	require.NoError(t, plane.server.RestartAPIServer(t.Context()))
	after := plane.hide()
	plane.assertReadable(before, after)
	plane.awaitStored("vault:v1:")
	plane.awaitStored("vault:v2:")

	r.configure(`{security: {vaultKMS: {disable: true}}}`)
	r.awaitReason("vault", "EncryptionReady", "PluginDisabled")
	assert.Equal(t, kms.daemons.UID, find[appsv1.DaemonSet](r, "pitcrew-kms").UID, "a cluster needs it")
}

func TestThePluginLogsInByEachMethod(t *testing.T) {
	r := newRig(t)
	s, management := r.startVault(), labtest.Cluster(t)
	for path, kind := range map[string]string{"apps": "approle", "userpass": "userpass", "kubernetes": "kubernetes", "jwt": "jwt"} {
		s.write("sys/auth/"+path, fields{"type": kind})
	}
	s.write("auth/apps/role/kms", fields{"token_policies": "kms", "role_id": "the-role"})
	s.write("auth/apps/role/kms/custom-secret-id", fields{"secret_id": "the-secret"})
	s.write("auth/userpass/users/plugin", fields{"token_policies": "kms", "password": " pass word"})
	s.write("auth/kubernetes/config", fields{
		"kubernetes_host": management.Host, "kubernetes_ca_cert": string(management.CAData), "token_reviewer_jwt": management.BearerToken, "disable_local_ca_jwt": true,
	})
	s.write("auth/kubernetes/role/kms", fields{
		"token_policies": "kms", "audience": "vault", "bound_service_account_names": "pitcrew-kms", "bound_service_account_namespaces": namespace,
	})
	issuer, jwt := signedToken(t)
	s.write("auth/jwt/config", fields{"jwt_validation_pubkeys": issuer, "jwt_supported_algs": "EdDSA"})
	s.write("auth/jwt/role/kms", fields{"token_policies": "kms", "role_type": "jwt", "user_claim": "sub", "bound_audiences": "vault"})
	r.putSecret("login", map[string]string{"role": "the-role", "secret": "the-secret", "user": "plugin\r\n", "password": " pass word", "jwt": jwt, "wrong": "hunter2"})

	configure := func(method, block string) *plugin {
		others := slices.DeleteFunc([]string{"token", "appRole", "userpass", "kubernetes", "jwt"}, func(name string) bool { return strings.EqualFold(name, method) })
		r.configure(`{security: {vaultKMS: {auth: {method: ` + method + `, ` + strings.Join(others, ": null, ") + `: null, ` + block + `}}}}`)
		return s.runPlugin(r.newNode(), method)
	}
	wrong := configure("userpass", `userpass: {secretName: login, usernameKey: user, passwordKey: wrong}`)
	printed := wrong.awaitProbe("logging in by userpass: the server answered 400")
	assert.NotContains(t, printed+child.Tail(wrong.log), "hunter2")
	for range 5 {
		wrong.awaitProbe("answered 400") // A lockout would answer 403, and refuse the right password below.
	}
	wrong.process.Kill()

	for _, login := range [][2]string{
		{"approle", `appRole: {secretName: login, roleIDKey: role, secretIDKey: secret, authEngineMountPath: apps}`},
		{"userpass", `userpass: {secretName: login, usernameKey: user, passwordKey: password}`},
		{"kubernetes", `kubernetes: {role: kms, audience: vault}`},
		{"jwt", `jwt: {role: kms, jwtSecretRef: {name: login, key: jwt}}`},
	} {
		kms := configure(login[0], login[1])
		kms.awaitProbe("etcd:v1")
		for _, mount := range []string{"apps", "userpass", "kubernetes", "jwt"} {
			s.write("sys/leases/revoke-prefix/auth/"+mount, fields{"sync": true})
		}
		kms.awaitProbe("etcd:v1")
		kms.process.Kill()
	}
}

func signedToken(t *testing.T) (issuer, token string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	der, err := x509.MarshalPKIXPublicKey(public)
	require.NoError(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	token = encode([]byte(`{"alg":"EdDSA"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"kms","aud":"vault","iat":%d,"exp":%d}`, time.Now().Unix(), time.Now().Add(time.Hour).Unix()))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), token + "." + encode(ed25519.Sign(private, []byte(token)))
}
