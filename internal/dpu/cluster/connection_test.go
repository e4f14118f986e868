package cluster

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
	tokenutil "k8s.io/cluster-bootstrap/token/util"
)

const secret = "hunter2"

func kubeconfig(cluster, user string) string {
	return `apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {` + cluster + `}}]
users: [{name: u, user: {` + user + `}}]
`
}

func TestAnUnsafeOrBrokenKubeconfigIsRefusedWithoutBeingQuoted(t *testing.T) {
	const server, token = `server: "https://127.0.0.1:1"`, "token: " + secret
	const cluster = server + ", certificate-authority-data: Y2E="
	for name, tc := range map[string][2]string{
		"a program":            {kubeconfig(cluster, "exec: {command: "+secret+"}"), "inline"},
		"an auth provider":     {kubeconfig(cluster, "auth-provider: {name: "+secret+"}"), "inline"},
		"a token file":         {kubeconfig(cluster, "tokenFile: "+secret), "inline"},
		"a certificate file":   {kubeconfig(cluster, "client-certificate: "+secret), "inline"},
		"a key file":           {kubeconfig(cluster, "client-key: "+secret), "inline"},
		"a CA file":            {kubeconfig(cluster+", certificate-authority: "+secret, token), "certificate-authority-data"},
		"no CA":                {kubeconfig(server+", insecure-skip-tls-verify: true", token), "certificate-authority-data"},
		"a CA that is not PEM": {kubeconfig(cluster, token), "certificate-authority-data"},
		"plain HTTP":           {kubeconfig(strings.Replace(cluster, "https", "http", 1), token), "https"},
		"broken YAML":          {"users: *" + secret, "not a kubeconfig"},
		"a bad proxy URL":      {kubeconfig(cluster+`, proxy-url: "ftp://me:`+secret+`@127.0.0.1"`, token), ""},
		"an empty file":        {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newConnection([]byte(tc[0]))
			require.ErrorContains(t, err, tc[1])
			assert.NotContains(t, err.Error(), secret)
		})
	}
}

func TestAKubeconfigGivesTheEndpointAndPinsThatKubeadmNeeds(t *testing.T) {
	bundle, _, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	require.NoError(t, err)
	certificates, err := cert.ParseCertsPEM(bundle)
	require.NoError(t, err)
	var pins []string
	for _, certificate := range certificates {
		key, err := x509.MarshalPKIXPublicKey(certificate.PublicKey)
		require.NoError(t, err)
		pins = append(pins, fmt.Sprintf("sha256:%x", sha256.Sum256(key)))
	}

	for server, want := range map[string]string{"127.0.0.1:1": "127.0.0.1:1", "localhost": "localhost:443", "[::1]": "[::1]:443"} {
		clean := kubeconfig(`server: "https://`+server+`", certificate-authority-data: `+base64.StdEncoding.EncodeToString(bundle), "token: "+secret)
		for _, text := range []string{clean, "\ufeff# saved on Windows\r\n" + strings.ReplaceAll(clean, "\n", "\r\n")} {
			connection, err := newConnection([]byte(text))
			require.NoError(t, err)
			assert.Equal(t, want, connection.endpoint)
			assert.Equal(t, pins, connection.caHashes)
		}
	}
}

func TestTokensHaveKubeadmsFormatAndDifferBySeed(t *testing.T) {
	ids := map[string]bool{}
	for i := range 256 {
		seed := sha256.Sum256([]byte{byte(i)})
		token := TokenFrom(seed[:16])
		require.True(t, tokenutil.IsValidBootstrapToken(token.id+"."+token.secret), token)
		ids[token.id] = true
	}
	assert.Len(t, ids, 256)
}
