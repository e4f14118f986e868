package host_test

import (
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/lab/hostsim"
)

const (
	fetching  = provisioningv1.HostInstallFetching
	written   = provisioningv1.HostInstallWritten
	unsure    = provisioningv1.HostInstallUnsure
	failed    = provisioningv1.HostInstallFailed
	cancelled = provisioningv1.HostInstallCancelled
)

func TestAnAgentKilledAfterAnyStepOfAFlashNeverWritesItTwiceOrMisreportsIt(t *testing.T) {
	outcomes := map[provisioningv1.HostInstallState]bool{}
	for step, killed := int32(1), true; killed; step++ {
		r := newRig(t, &arm{})
		r.pass()
		var steps atomic.Int32
		process := r.process
		process.OnEffect = func(string) {
			if steps.Add(1) == step {
				process.Kill()
			}
		}
		r.orderInstall("a")
		report := r.awaitInstall(written, unsure, failed)
		killed, outcomes[report.State] = steps.Load() >= step, true

		r.restart()
		assert.Equal(t, report, r.awaitInstall(written, unsure, failed), "step %d: the outcome stands", step)
		r.kill()
		halts, installed := r.arm.history()
		assert.LessOrEqual(t, halts, 1, "step %d", step)
		switch {
		case report.State == failed:
			assert.Empty(t, installed, "step %d: a failed attempt is made again, so it must have installed nothing", step)
		case report.State == written || len(installed) > 0:
			assert.Equal(t, []string{bfcfg}, installed, "step %d", step)
		}
	}
	assert.Equal(t, map[provisioningv1.HostInstallState]bool{written: true, unsure: true, failed: true}, outcomes)
}

func TestAHostThatLosesItsRecordDoesNotFlashAgain(t *testing.T) {
	const path = "/var/lib/pitcrew/host/" + key + ".json"
	r := newRig(t, &arm{})
	r.orderInstall("a")
	r.awaitInstall(written)

	require.NoError(t, r.process.Remove(path))
	r.restart()
	r.awaitInstall(written)

	r.status = provisioningv1.HostAgentStatus{}
	require.NoError(t, r.process.WriteFile(path, []byte("{"), 0o600))
	r.restart()
	assert.Contains(t, r.awaitInstall(unsure).Message, "cannot be read")
	r.kill()
	halts, _ := r.arm.history()
	assert.Equal(t, 1, halts)
}

func TestTheCardIsUntouchedUntilTheWholeImageIsThere(t *testing.T) {
	whole := slices.Concat(image, []byte(bfcfg))
	for says, handler := range map[string]http.HandlerFunc{
		"it answered 503": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(whole)))
			_, _ = w.Write(whole[:len(whole)-3])
		},
		"no answer within 1s (dmsTimeout)": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, &arm{})
			r.answering(handler)
			if says[0] == 'n' {
				r.orders.Timeout = time.Second
			}
			r.orderInstall("a")
			message := r.awaitInstall(fetching).Message
			assert.Contains(t, message, says)
			assert.NotContains(t, message, secret)
			halts, _ := r.arm.history()
			assert.Zero(t, halts)

			r.serving(whole)
			r.awaitInstall(written)
		})
	}
}

func TestADownloadThatIsNotTheOrderedImageIsNeverWritten(t *testing.T) {
	damaged := slices.Clone(image)
	damaged[len(damaged)/2] ^= 1
	for says, body := range map[string][]byte{
		"its digest is":        append(bfb.Build(bfb.Versions{DOCA: "9.9.9"}, 4<<10), bfcfg...),
		"bad checksum":         append(damaged, bfcfg...),
		"no bf.cfg follows it": image,
	} {
		r := newRig(t, &arm{})
		r.serving(body)
		r.orderInstall("a")
		assert.Contains(t, r.awaitInstall(failed).Message, says)
		halts, _ := r.arm.history()
		assert.Zero(t, halts, says)
	}
}

func TestAnAttemptIsCalledOffOnlyWhileTheCardIsUntouched(t *testing.T) {
	r := newRig(t, &arm{})
	r.answering(http.NotFound)
	order := r.orderInstall("a")
	r.awaitInstall(fetching)
	order.Cancel = true
	r.awaitInstall(cancelled)
	halts, _ := r.arm.history()
	assert.Zero(t, halts)

	r.restart()
	r.pass()
	r.serving(slices.Concat(image, []byte(bfcfg)))
	opened, goOn := make(chan struct{}), make(chan struct{})
	r.process.OnEffect = func(what string) {
		if what == "open /dev/rshim0/boot" {
			close(opened)
			<-goOn
		}
	}
	order = r.orderInstall("b")
	r.pass()
	<-opened
	order.Cancel = true
	r.request = &provisioningv1.HostRebootRequest{ID: "r", BootID: "boot-1", Method: provisioningv1.RebootMethodSystemReboot}
	r.pass()
	assert.Empty(t, r.reboots, "nor does a reboot cut the flash short")
	r.request = nil
	close(goOn)
	r.awaitInstall(written)
	_, installed := r.arm.history()
	assert.Equal(t, []string{bfcfg}, installed)
}

func TestWhatBecomesOfAWrittenImageIsReported(t *testing.T) {
	r := newRig(t, &arm{})
	r.Inject(hostsim.ImageRejected)
	r.orderInstall("a")
	assert.Contains(t, r.awaitInstall(failed).Message, "CRITICAL ERROR")

	r.orderInstall("b")
	r.awaitInstall(written)
	r.reboot("boot-2")
	assert.Contains(t, r.awaitInstall(unsure).Message, "the host rebooted")
}
