package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// The planted secrets all have "planted" in them, and what must stay has "kept".
const plantedLog = `{"level":"INFO","msg":"kept-log-line","url":"https://user:planted-log-url@example.com/x?sig=planted-log-query"}
{"level":"ERROR","msg":"the chart refused planted-helm-password, and planted-flavor-hash"}
{"msg":"request","body":"{\"Password\":\"planted-log-json\"}","header":"Bearer planted-log-bearer"}
`

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func collect(t *testing.T, cluster *rest.Config, options Options) map[string]string {
	collected, err := Collect(t.Context(), cluster, options)
	require.NoError(t, err)
	var data bytes.Buffer
	require.NoError(t, collected.Write(&data))
	unzipped, err := gzip.NewReader(&data)
	require.NoError(t, err)
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		files[strings.TrimPrefix(header.Name, "pitcrew-support/")] = string(content)
	}
}

func TestPlantedSecretsAreGoneAndTheRestIsKept(t *testing.T) {
	c, err := client.New(labtest.Cluster(t), client.Options{})
	require.NoError(t, err)
	manifests, err := os.ReadFile("testdata/planted.yaml")
	require.NoError(t, err)
	for document := range strings.SplitSeq(string(manifests), "\n---\n") {
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		status := object.Object["status"]
		require.NoError(t, c.Create(t.Context(), &object, client.FieldValidation("Strict")), object.GetKind())
		if object.Object["status"] = status; status != nil {
			require.NoError(t, c.Status().Update(t.Context(), &object), object.GetKind())
		}
	}

	cluster := labtest.Cluster(t)
	cluster.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/log"):
				// The cluster has no kubelet to ask.
				return &http.Response{StatusCode: http.StatusOK, Request: r, Body: io.NopCloser(strings.NewReader(plantedLog))}, nil
			case strings.Contains(r.URL.Path, "/secrets"), strings.Contains(r.URL.Path, "/configmaps"):
				assert.Contains(t, r.Header.Get("Accept"), "as=PartialObjectMetadataList")
			}
			return next.RoundTrip(r)
		})
	})
	files := collect(t, cluster, Options{Namespace: "default"})
	everything := ""
	for name, content := range files {
		assert.Empty(t, regexp.MustCompile(`.*(planted|918273645).*`).FindAllString(content, -1), name)
		everything += content
	}
	for _, kept := range regexp.MustCompile(`kept[\w-]+`).FindAllString(string(manifests)+plantedLog, -1) {
		assert.True(t, strings.Contains(everything, kept), "%s is gone", kept)
	}
	assert.NotContains(t, files, "problems.txt")
	assert.Contains(t, files["status.json"], "kept-path")
	assert.Contains(t, files["doctor.json"], "api-server")
	assert.Contains(t, files, "logs/manager/manager.previous.log")
	assert.NotContains(t, files, "logs/kept-other-pod/c.log")
	assert.NotContains(t, collect(t, cluster, Options{Namespace: "default", NoLogs: true}), "logs/manager/manager.log")
}

func TestWhatMayNotBeReadIsNamed(t *testing.T) {
	cluster := labtest.Cluster(t)
	cluster.Impersonate.UserName = "nobody"
	assert.Regexp(t, "kubernetes/nodes: .*forbidden", collect(t, cluster, Options{})["problems.txt"])
}

func TestSecretsAreFoundInText(t *testing.T) {
	for text, want := range map[string]string{
		"GET https://me:p@ss@example.com/a.bfb: 404":               "GET https://me:REDACTED@example.com/a.bfb: 404",
		"GET https://me:pa/ss@example.com/a.bfb":                   "GET https://me:REDACTED@example.com/a.bfb",
		"GET 192.0.2.1/install/ns/dpu/0123456789abcdef/bf.cfg":     "GET 192.0.2.1/install/ns/dpu/REDACTED/bf.cfg",
		"git https://ghp_abcdef@example.com/r":                     "git https://REDACTED@example.com/r",
		"GET http://example.com/a?X-Amz-Signature=abc&b=c: 403":    "GET http://example.com/a?REDACTED: 403",
		"ubuntu_PASSWORD='a b' rd.iscsi.password=abc quiet":        "ubuntu_PASSWORD='REDACTED' rd.iscsi.password=REDACTED quiet",
		`{"client_secret": "a\"b", "user": "me"}`:                  `{"client_secret": "REDACTED", "user": "me"}`,
		"kubeadm join --token abcdef.0123456789abcdef --v 2":       "kubeadm join --token REDACTED --v 2",
		"joined with abcdef.0123456789abcdef":                      "joined with REDACTED",
		"ansible_become_pass: swordfish":                           "ansible_become_pass: REDACTED",
		"password: hunter2 was refused":                            "password: REDACTED was refused",
		"root:$6$salt$aGFzaA/hash.:1":                              "root:REDACTED:1",
		"a -----BEGIN EC PRIVATE KEY-----\nMHc\n and the log ends": "a REDACTED",
	} {
		assert.Equal(t, want, newScrubber().text(text))
	}
}

func TestStorageDriversSettingsAndRecordedCommandsAreRemoved(t *testing.T) {
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(`
metadata: {annotations: {kubernetes.io/change-cause: kubectl set env deployment/a PIN=planted}}
spec: {parameters: {chapSecret: planted}, nvconfig: [{parameters: [SRIOV_EN=1]}]}
status: {attachmentMetadata: {dhchap: planted}, state: {volumeAttributes: {login: planted}}}`), &object))
	text, err := yaml.Marshal(newScrubber().redact(object, "", nil))
	require.NoError(t, err)
	assert.NotContains(t, string(text), "planted")
	assert.Contains(t, string(text), "chapSecret: REDACTED")
	assert.Contains(t, string(text), "SRIOV_EN=1")
}

func TestMessagesAboutSecretsStayReadable(t *testing.T) {
	for _, text := range []string{
		"wrong password: the BMC at 192.0.2.1:443 refused the password in Secret ns/bmc-shared-password; it is tried again",
		"no BMC password: Secret ns/bmc-shared-password does not exist",
		"kubectl -n ns create secret generic bmc --from-file=password=password.txt",
		"--join-token-ttl=2h secretName=registry imagePullSecret=registry",
		"oci://example.com:5000/chart@sha256:0123 and oci://[2001:db8::1]:5000/chart@sha256:0123",
		"oci://example.com/chart@sha256:0123 and operator.nodefeaturerules.example.com",
	} {
		s := newScrubber()
		assert.Equal(t, text, s.text(text))
		assert.Empty(t, s.secrets)
	}
}

func FuzzScrubbedTextHasNoURLPassword(f *testing.F) {
	f.Add("GET ", ": 404")
	f.Add(`password="`, `\"`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const password = "Xq7-only-here"
		if !strings.Contains(before+after, password) {
			assert.NotContains(t, newScrubber().text(before+" https://user:"+password+"@example.com/ "+after), password)
		}
	})
}
