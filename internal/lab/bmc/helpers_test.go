package bmc

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

const (
	serial   = "MT0000LAB001"
	password = "a-good-password"

	patience = 30 * time.Second
	tick     = 5 * time.Millisecond
)

var versions = bfb.Versions{ATF: "v2.2:4.9.3", UEFI: "4.9.3-1", BSP: "4.9.3.1", DOCA: "2.9.3"}

func start(t testing.TB, config Config) *Server {
	t.Helper()
	config.Serial = serial
	s, err := Start(config)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func connect(t testing.TB, s *Server, opts ...redfish.Option) *redfish.Client {
	t.Helper()
	c := redfish.New(s.Addr(), append(opts, redfish.WithPassword(s.Password()))...)
	t.Cleanup(c.Close)
	return c
}

var plainClient = &http.Client{Transport: &http.Transport{
	DisableKeepAlives: true,
	TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // The simulator's is self-signed.
}}

type answer struct {
	code   int
	header http.Header
	body   object
}

// send makes a request that the redfish package would not.
func send(t *testing.T, s *Server, method, path, body string, edits ...func(*http.Request)) answer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, "https://"+s.Addr().String()+path, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/json")
	for _, edit := range edits {
		edit(req)
	}
	resp, err := plainClient.Do(req)
	require.NoError(t, err)
	data, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	a := answer{code: resp.StatusCode, header: resp.Header}
	if len(data) > 0 {
		require.NoError(t, json.Unmarshal(data, &a.body))
	}
	return a
}

func as(password string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth("root", password) }
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

// host serves handler on loopback, and returns an ImageURI on it.
func host(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/unguessable/image"
}

func hostStream(t *testing.T, parts ...[]byte) string {
	return host(t, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(bytes.Join(parts, nil)))
	})
}

func awaitEnd(t *testing.T, c *redfish.Client, id string) (task redfish.Task) {
	t.Helper()
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		var err error
		task, err = c.Task(t.Context(), id)
		require.NoError(ct, err)
		require.False(ct, task.Running())
	}, patience, tick)
	return task
}

// recordingArm notes what the BMC does to it.
type recordingArm struct {
	instantArm
	lock  sync.Mutex
	calls []string
}

func (a *recordingArm) note(call string) {
	a.lock.Lock()
	defer a.lock.Unlock()
	a.calls = append(a.calls, call)
}

func (a *recordingArm) seen() []string {
	a.lock.Lock()
	defer a.lock.Unlock()
	return append([]string(nil), a.calls...)
}

func (a *recordingArm) Halt()    { a.note("halt"); a.instantArm.Halt() }
func (a *recordingArm) Restart() { a.note("restart") }

func (a *recordingArm) Install(image bfb.Info, bfcfg []byte) {
	a.note("install " + image.Versions.DOCA + " " + string(bfcfg))
	a.instantArm.Install(image, bfcfg)
}

// installable starts a BMC that has rshim.
func installable(t *testing.T, transferTime time.Duration) (*Server, *redfish.Client, *recordingArm) {
	t.Helper()
	arm := &recordingArm{}
	s := start(t, Config{Password: password, Arm: arm, TransferTime: transferTime})
	c := connect(t, s)
	require.NoError(t, c.RouteRshimToBMC(t.Context()))
	return s, c, arm
}
