package bmc

import (
	"fmt"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

func TestLastingFaultsShowUntilCleared(t *testing.T) {
	for fault, symptom := range map[Fault]string{
		GatewayTimeout: "504",
		Hang:           "no answer in time",
		Dead:           "connection refused",
		WrongPassword:  "401",
		NotBlueField:   "not a BlueField",
	} {
		t.Run(string(fault), func(t *testing.T) {
			s := start(t, Config{Password: password})
			during := connect(t, s, redfish.WithTimeout(pick(fault == Hang, 100*time.Millisecond, patience)))
			require.NoError(t, s.Inject(fault))
			_, err := during.Inventory(t.Context())
			require.ErrorContains(t, err, symptom)

			s.Clear()
			after := connect(t, s)
			require.EventuallyWithT(t, func(ct *assert.CollectT) {
				_, err := after.Inventory(t.Context())
				require.NoError(ct, err)
			}, patience, tick)
		})
	}
}

func TestAnUnknownFaultIsRefused(t *testing.T) {
	require.ErrorContains(t, start(t, Config{}).Inject("gremlins"), "gremlins")
}

func TestIfMatchIsRejectedOnlyByTheFault(t *testing.T) {
	s := start(t, Config{Password: password})
	patch := func(edits ...func(*http.Request)) int {
		return send(t, s, http.MethodPatch, managerPath+"/Oem/Nvidia", `{"BmcRShim":{"BmcRShimEnabled":true}}`, append(edits, as(password))...).code
	}
	assert.Equal(t, http.StatusOK, patch(header("If-Match", "*")))
	require.NoError(t, s.Inject(RejectIfMatch))
	assert.Equal(t, http.StatusPreconditionFailed, patch(header("If-Match", "*")))
	assert.Equal(t, http.StatusOK, patch())
}

func TestAnInstallWhoseReplyIsLostStillHappens(t *testing.T) {
	s, c, _ := installable(t, 0)
	uri := hostStream(t, image)
	require.NoError(t, s.Inject(LostInstallReply))
	_, err := c.InstallOS(t.Context(), uri)
	require.ErrorContains(t, err, "504")

	tasks, err := c.Tasks(t.Context())
	require.NoError(t, err)
	require.Len(t, tasks, 1)
	assert.True(t, awaitEnd(t, c, tasks[0].ID).Completed())
	_, err = c.InstallOS(t.Context(), uri)
	require.NoError(t, err, "the fault strikes once")
}

func TestARestartMidTaskStrikesOnce(t *testing.T) {
	s, c, arm := installable(t, 100*time.Millisecond)
	uri := hostStream(t, image)
	require.NoError(t, s.Inject(RestartMidTask))
	_, _ = c.InstallOS(t.Context(), uri) // On a slow machine the restart can overtake the reply.
	require.Eventually(t, func() bool { return s.Stats().TransfersCut == 1 }, patience, tick)

	c = connect(t, s)
	id, err := c.InstallOS(t.Context(), uri)
	require.NoError(t, err)
	assert.True(t, awaitEnd(t, c, id).Completed())
	assert.Equal(t, []string{"halt", "halt", "install 2.9.3 "}, arm.seen())
	assert.Equal(t, 1, s.Stats().Restarts)
}

func TestARestartingBMCAnswersNothing(t *testing.T) {
	s := start(t, Config{RestartTime: time.Hour})
	s.Restart()
	_, err := connect(t, s).Probe(t.Context())
	var unreachable *redfish.UnreachableError
	require.ErrorAs(t, err, &unreachable)
}

func BenchmarkStartAFleet(b *testing.B) {
	const size = 3000
	inUse := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapInuse + m.StackInuse)
	}
	for b.Loop() {
		before := inUse()
		fleet := make([]*Server, size)
		for i := range fleet {
			var err error
			fleet[i], err = Start(Config{Serial: fmt.Sprint("MT", i)})
			require.NoError(b, err)
		}
		b.ReportMetric((inUse()-before)/size, "B/BMC")
		for _, s := range fleet {
			s.Close()
		}
	}
}

func BenchmarkConnectAndReadInventory(b *testing.B) {
	c := connect(b, start(b, Config{Password: password}))
	for b.Loop() {
		_, err := c.Inventory(b.Context())
		require.NoError(b, err)
		c.Close()
	}
}
