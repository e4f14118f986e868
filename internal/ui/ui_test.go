package ui

import (
	"context"
	"errors"
	"io"
	"net/http"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/why"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

func listen(t *testing.T) *Server {
	s, err := Listen(Options{Address: "127.0.0.1:0", Cluster: "example"})
	require.NoError(t, err)
	return s
}

func showing(t *testing.T, objects fleet.Objects) *Server {
	s := listen(t)
	t.Cleanup(s.serve())
	s.show(why.NewWorld(objects, nil, time.Now()), nil)
	return s
}

func (s *Server) origin() string { return "http://" + s.listener.Addr().String() }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestThePageFollowsAClusterAndKeepsMarkupAsText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><b>bold</b> &amp;`
	b := newBrowser(t)
	c, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker", Labels: map[string]string{rackLabels[0]: "north"}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	require.NoError(t, c.Create(t.Context(), node))

	var writes atomic.Int32
	config := labtest.Cluster(t)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				writes.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	source, err := fleet.NewSource(config)
	require.NoError(t, err)
	s := listen(t)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, s.Run(ctx, source, func() {})) })
	t.Cleanup(running.Wait)

	b.open(s.origin())
	b.awaitText("#problem", "Open the whole address")
	assert.NotContains(t, b.value("document.documentElement.outerHTML"), "worker")
	b.open(s.URL())
	b.await(`q(".rack .cell").ariaLabel`, "worker: Idle")
	assert.Equal(t, "north", b.value(`q(".rack").ariaLabel`))
	assert.Equal(t, s.origin()+"/", b.value("location.href"), "the token leaves the address")

	host := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	host.Spec.Changes = []maintenancev1.Change{{Name: markup, Revision: "1", Requestor: maintenancev1.Requestor{Kind: "Test", Name: markup}}}
	require.NoError(t, c.Create(t.Context(), host))
	host.Status = maintenancev1.HostMaintenanceStatus{
		Phase: maintenancev1.PhaseFailed, Stop: &maintenancev1.Stop{Started: metav1.Now(), Failure: markup},
		Wait: &maintenancev1.Wait{Reason: maintenancev1.WaitRebootScriptFailed, Message: markup, Since: metav1.Now()},
	}
	require.NoError(t, c.Status().Update(t.Context(), host))
	b.await(`all("#map .blocked, #timeline .blocked").length`, "2")
	b.value(`q("#map .cell").click()`)
	b.awaitText("#host", "Failed: "+markup)
	b.awaitText("#host", "Test "+markup)
	b.awaitText("#causes", "no manager has ever run")
	b.screenshot("markup")
	assert.Equal(t, "0", b.value(`all("main img, main script, #host b").length`))
	assert.Equal(t, "pitcrew: 1 blocked", b.value("document.title"))
	assert.Empty(t, b.complaints)
	assert.Contains(t, b.value(`q("#hint").innerHTML = "<i></i>"`), "TrustedHTML", "the browser itself refuses markup")

	stop()
	b.awaitText("#problem", "does not answer")
	assert.Zero(t, writes.Load())
	for _, url := range b.requests {
		assert.True(t, strings.HasPrefix(url, s.origin()+"/"), url)
	}
}

func TestAThousandHostsCanBeReadAndWorkedByKeyboard(t *testing.T) {
	b, objects := newBrowser(t), midRollout(time.Now())
	s := showing(t, objects)
	b.open(s.URL())
	b.await(`[".rack", "#map .cell", "#map .blocked", "#map .queued", "#timeline rect", ".cause"].map((s) => all(s).length)`, "25,1000,3,400,600,2")
	assert.Equal(t, "rack-1,rack-2,rack-3", b.value(`all(".rack").slice(0, 3).map((r) => r.ariaLabel)`))
	b.awaitText("#timeline-summary", "600 stops")
	b.awaitText("#policies", "50 allowed")
	b.screenshot("fleet")

	const focused = "document.activeElement.dataset.key"
	b.value(`q("#search").focus()`)
	b.press("Tab")
	b.await(focused, "gpu-0001")
	b.press("PageDown", "ArrowDown", "ArrowRight")
	b.await(focused, "gpu-0050")
	b.press("Tab")
	b.await("document.activeElement.id", "range")

	b.value(`q("#search").focus()`)
	b.call("Input.insertText", params{"text": "0571"}, nil)
	b.await(`all("#map .cell:not(.dim)").length`, "1")
	b.press("Enter")
	b.awaitText("#host", "Pod search/index-0")
	b.awaitText("#host", "kubectl -n search describe poddisruptionbudget/index")
	b.await("document.activeElement.id", "host-title")
	assert.Empty(t, b.unnamedControls())
	b.value(`(q("#search").value = "", q("#causes button").click())`)
	b.await(`all("#map .cell:not(.dim)").map((c) => c.dataset.key)`, "gpu-0571,gpu-0588")
	b.value(`q("#causes button").click()`)
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": "dark"}}}, nil)
	b.screenshot("host")
	b.press("Escape")
	b.await(focused, "gpu-0571")

	// Once every stopped host is stuck, so are those that wait. The focus outlasts the news.
	for _, m := range objects.Maintenances {
		if wait := m.Status.Wait; wait != nil && wait.Reason == maintenancev1.WaitRebootScript {
			wait.Reason = maintenancev1.WaitRebootScriptFailed
		}
	}
	s.show(why.NewWorld(objects, nil, time.Now()), errors.New("no route to the API server"))
	b.await(`all("#map .held").length`, "400")
	b.awaitText("#problem", "last known state: no route")
	assert.Equal(t, "gpu-0571", b.value(focused))

	b.resize(400, 900)
	b.await("document.documentElement.scrollWidth", "400")
	b.screenshot("narrow")
	assert.Empty(t, b.complaints)
}

func TestOnlyTheTokensHolderOnLoopbackIsAnswered(t *testing.T) {
	s := showing(t, midRollout(time.Now()))
	for _, test := range []struct {
		method, path, host, token string
		want                      int
	}{
		{http.MethodGet, "/api/fleet", "", s.token, http.StatusOK},
		{http.MethodGet, "/api/host?name=gpu-0001", "localhost:9000", s.token, http.StatusOK},
		{http.MethodGet, "/api/fleet", "[::1]:9000", s.token, http.StatusOK},
		{http.MethodGet, "/", "", "", http.StatusOK},
		{http.MethodGet, "/api/fleet", "", "", http.StatusUnauthorized},
		{http.MethodGet, "/api/fleet?token=" + s.token, "", s.token[1:], http.StatusUnauthorized},
		{http.MethodGet, "/api/host?name=gpu-0001", "", "", http.StatusUnauthorized},
		// Only the header has these names. Every request goes to the test's own server.
		{http.MethodGet, "/api/fleet", "rebound.example", s.token, http.StatusMisdirectedRequest},
		{http.MethodGet, "/", "localhost.rebound.example", "", http.StatusMisdirectedRequest},
		{http.MethodGet, "/", "127.0.0.1.rebound.example:80", "", http.StatusMisdirectedRequest},
		{http.MethodPost, "/api/fleet", "", s.token, http.StatusMethodNotAllowed},
		{http.MethodOptions, "/api/fleet", "", "", http.StatusMethodNotAllowed},
		{http.MethodGet, "/api/host?name=absent", "", s.token, http.StatusNotFound},
		{http.MethodGet, "/..%2fserver.go", "", "", http.StatusNotFound},
	} {
		request, err := http.NewRequestWithContext(t.Context(), test.method, s.origin()+test.path, nil)
		require.NoError(t, err)
		request.Host = test.host
		request.Header.Set("Authorization", "Bearer "+test.token)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		assert.Equal(t, test.want, response.StatusCode, "%+v", test)
		assert.Equal(t, test.want == http.StatusOK && test.token != "", strings.Contains(string(body), "gpu-0001"), "%+v", test)
		assert.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'")
		assert.Empty(t, response.Header.Get("Access-Control-Allow-Origin"))
	}
}

func TestTheServerListensOnlyOnLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "127.0.0.1", ""} {
		_, err := Listen(Options{Address: address})
		assert.ErrorContains(t, err, "not a loopback address", address)
	}
}
