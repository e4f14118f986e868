package redfish_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const (
	password = "a-good-password"
	patience = 30 * time.Second
	tick     = 5 * time.Millisecond
)

func dial(t testing.TB, addr netip.AddrPort, opts ...redfish.Option) *redfish.Client {
	c := redfish.New(addr, append([]redfish.Option{redfish.WithPassword(password)}, opts...)...)
	t.Cleanup(c.Close)
	return c
}

func serve(t testing.TB, handler http.HandlerFunc, opts ...redfish.Option) *redfish.Client {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return dial(t, netip.MustParseAddrPort(server.Listener.Addr().String()), opts...)
}

// behindBlueFieldRoot answers for the service root, and leaves the rest to handler.
func behindBlueFieldRoot(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/redfish/v1" {
			_, _ = io.WriteString(w, `{"Product":"Nvidia-BMCMezz"}`)
			return
		}
		handler(w, r)
	}
}

func simulate(t *testing.T, config bmc.Config) *bmc.Server {
	t.Helper()
	s, err := bmc.Start(config)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestCredentialsGoOnlyToASupportedBlueField(t *testing.T) {
	for root, want := range map[string]error{
		`{"Product":"Rack Server","Vendor":"Example"}`: redfish.ErrNotBlueField,
		`{"Product":"Blade B420","Vendor":"Example"}`:  redfish.ErrNotBlueField,
		`{"Vendor":"Nvidia"}`:                          redfish.ErrNotBlueField,
		`<html>a printer</html>`:                       redfish.ErrNotBlueField,
		`{"Product":"BlueField-2","Vendor":"Nvidia"}`:  redfish.ErrUnsupported,
		`{"Product":"BlueField-5"}`:                    redfish.ErrUnsupported,
	} {
		_, err := serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Empty(t, r.Header.Get("Authorization"), root)
			_, _ = io.WriteString(w, root)
		}).Inventory(t.Context())
		require.ErrorIs(t, err, want, root)
	}
}

func TestOtherGenerationsAreRefusedByName(t *testing.T) {
	for generation, name := range map[redfish.Generation]string{redfish.BlueField2: "BlueField-2", 5: "BlueField-5"} {
		s := simulate(t, bmc.Config{Serial: "MT1", Password: password, Generation: generation})
		_, err := dial(t, s.Addr()).Inventory(t.Context())
		require.ErrorIs(t, err, redfish.ErrUnsupported)
		require.ErrorContains(t, err, name)
	}
}

func TestWhateverTakesOverTheAddressIsCheckedAgain(t *testing.T) {
	first := simulate(t, bmc.Config{Serial: "MT1", Password: password})
	c := dial(t, first.Addr()).As(password, "MT1")
	_, err := c.LastReset(t.Context())
	require.NoError(t, err)

	seen := first.Stats().CredentialsSeen
	require.NoError(t, first.Inject(bmc.NotBlueField))
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		require.ErrorIs(ct, c.ResetArm(t.Context(), redfish.ForceRestart), redfish.ErrNotBlueField)
	}, patience, tick)
	assert.Equal(t, seen, first.Stats().CredentialsSeen)

	first.Close()
	second := simulate(t, bmc.Config{Addr: first.Addr(), Serial: "MT2", Password: password})
	var wrong *redfish.WrongCardError
	require.ErrorAs(t, c.ResetArm(t.Context(), redfish.ForceRestart), &wrong)
	assert.Equal(t, "MT2", wrong.Got)
	assert.Zero(t, second.Stats().ArmResets)
}

func TestARefusedPasswordIsSentOnce(t *testing.T) {
	s := simulate(t, bmc.Config{Serial: "MT1", Password: "another-password"})
	c := dial(t, s.Addr())
	for range 5 {
		_, err := c.Inventory(t.Context())
		require.ErrorIs(t, err, redfish.ErrUnauthorized)
	}
	assert.True(t, c.Refused())
	assert.Equal(t, 1, s.Stats().FailedLogins)
}

func TestCallsShareAConnection(t *testing.T) {
	s := simulate(t, bmc.Config{Serial: "MT1", Password: password})
	c := dial(t, s.Addr(), redfish.WithKeepAlive(time.Hour))
	for range 3 {
		_, err := c.As(password, "MT1").Inventory(t.Context())
		require.NoError(t, err)
	}
	assert.Equal(t, 1, s.Stats().Connections)
}

func TestABMCThatKeepsNoConnectionOpenStillWorks(t *testing.T) {
	inner := behindBlueFieldRoot(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"LastResetTime":"then"}`) })
	started, err := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		inner(w, r)
	}).LastReset(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "then", started)
}

func TestAFailedRequestIsNeitherRepeatedNorRedirected(t *testing.T) {
	for name, fail := range map[string]http.HandlerFunc{
		"504":      func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) },
		"hang-up":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"redirect": http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP,
	} {
		var requests atomic.Int32
		c := serve(t, behindBlueFieldRoot(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			assert.Empty(t, r.Header.Get("If-Match"))
			fail(w, r)
		}))
		_, err := c.InstallOS(t.Context(), "127.0.0.1:1/image")
		require.Error(t, err, name)
		_, err = c.Tasks(t.Context())
		require.Error(t, err, name)
		assert.EqualValues(t, 2, requests.Load(), name)
	}
}

func TestAnEndlessAnswerIsCutOff(t *testing.T) {
	_, err := serve(t, behindBlueFieldRoot(func(w http.ResponseWriter, _ *http.Request) {
		for {
			if _, err := w.Write(make([]byte, 64<<10)); err != nil {
				return
			}
		}
	})).Tasks(t.Context())
	require.ErrorContains(t, err, "larger than 1 MiB")
}

func TestACallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := serve(t, behindBlueFieldRoot(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}), redfish.WithTimeout(time.Hour)).Tasks(ctx)
	require.ErrorIs(t, err, context.Canceled)
}

func TestErrorsOmitTheSecretsThatABMCQuotes(t *testing.T) {
	c := serve(t, behindBlueFieldRoot(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"error":{"@Message.ExtendedInfo":[{"Message":%q}]}}`, "Bad request "+string(body))
	}))
	_, installErr := c.InstallOS(t.Context(), "http://127.0.0.1:1/hush")
	for _, err := range []error{installErr, c.SetPassword(t.Context(), "hush-hush")} {
		require.ErrorContains(t, err, "Bad request")
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestRoutingRshimAgainChangesNothing(t *testing.T) {
	recording := replay(t, "24.10") // Its BMC has rshim already.
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodGet, r.Method, r.URL.Path)
		recording(w, r)
	})
	require.NoError(t, c.RouteRshimToBMC(t.Context()))
}

func TestVersionsAreOrderedByNumber(t *testing.T) {
	var previous redfish.Version
	for _, text := range []string{"BF-23.10-4", "BF-24.07-14", "BF-24.10-9", "BF-24.10-10", "BF-24.10-17 ", "BF-25.01-1"} {
		version, err := redfish.ParseVersion(text)
		require.NoError(t, err)
		assert.Equal(t, strings.TrimSpace(text), version.String())
		assert.True(t, previous.Less(version), text)
		assert.False(t, version.Less(version), text)
		previous = version
	}
	for _, text := range []string{"", "BF-24.10", "latest"} {
		_, err := redfish.ParseVersion(text)
		require.Error(t, err, text)
	}
}

func FuzzParseVersion(f *testing.F) {
	f.Add("BF-24.10-17")
	f.Add("bf-24.10-LTSU1-3_debug")
	f.Fuzz(func(t *testing.T, text string) {
		if version, err := redfish.ParseVersion(text); err == nil {
			again, err := redfish.ParseVersion(version.String())
			require.NoError(t, err)
			assert.Equal(t, version, again)
		}
	})
}
