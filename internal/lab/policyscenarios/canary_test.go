package policyscenarios

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestAFailingCanaryStopsTheRolloutWithNoOtherHostTouched(t *testing.T) {
	r := newRig(t, "")
	canary, others, namespace := hosts(35, 1)[0], hosts(32, 3), labtest.Namespace(t, world.api)
	pod := func(image string) map[string]string {
		return map[string]string{"pod.yaml": "spec: {containers: [{name: check, image: " + image + "}]}"}
	}
	check := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "burn-in"}, Data: pod(lab.FailImage)}
	r.create(check)
	r.rule(fmt.Sprintf("maxUnavailable: 100%%, canary: {hosts: {names: [%s]}, soak: 2s}, healthGate: {job: {namespace: %s, configMap: burn-in}}", canary, namespace))
	r.ask("bios", 0, canary)
	r.ask("bios", 0, others...)
	r.report(canary, maintenancev1.ChangeConfirmed)

	r.awaitWait(maintenancev1.WaitHealthGateFailed, canary)
	r.awaitWait(maintenancev1.WaitCanaryFailed, others...)
	r.awaitCondition(maintenancev1.ConditionAdmitting, "CanaryFailed")
	r.await("the host that fails its gate gets no work", func() bool { return r.record(canary).Drained })
	for _, record := range world.lab.Ledger().Since(r.before).Hosts {
		assert.Equal(t, record.Name == canary, record.Drains+record.Evictions > 0, record.Name)
	}

	edit(t, check, func(c *corev1.ConfigMap) { c.Data = pod(lab.TrueImage) })
	r.pitcrew("", "rollout", "retry", canary)
	r.serve(others...)
	r.expectDrains(1, append(others, canary)...)

	var history struct {
		Stops []struct {
			Host string
			maintenancev1.PastStop
		}
	}
	require.NoError(t, json.Unmarshal([]byte(r.pitcrew("", "rollout", "history", canary, others[0], "-o", "json")), &history))
	first, second := history.Stops[len(history.Stops)-2], history.Stops[len(history.Stops)-1]
	assert.Equal(t, []string{canary, others[0]}, []string{first.Host, second.Host})
	assert.Equal(t, maintenancev1.OutcomeSucceeded, first.Outcome)
	assert.Contains(t, first.Failure, "spec.healthGate")
	assert.GreaterOrEqual(t, second.Started.Sub(first.Ended.Time), 2*time.Second, "the canary must soak")
}

func TestFailuresHaltTheRolloutAndASkippedHostLetsItGoOn(t *testing.T) {
	r := newRig(t, "maxUnavailable: 2, haltAfterFailures: 1, healthGate: {nodeCondition: {type: FabricUp, fresh: true}}")
	all := hosts(40, 3)
	broken, unwanted, good := all[0], all[1], all[2]
	r.ask("bios", 0, broken)
	r.report(broken, maintenancev1.ChangeFailed)
	r.awaitCondition(maintenancev1.ConditionAdmitting, "Halted")
	r.ask("bios", 0, unwanted, good)
	r.awaitWait(maintenancev1.WaitHalted, unwanted, good)

	assert.Contains(t, r.pitcrew("", "rollout", "skip", unwanted), "it will not be stopped")
	r.awaitWait(maintenancev1.WaitSkipped, unwanted)
	assert.Contains(t, r.pitcrew("", "rollout", "skip", broken), "it stays out of service")
	r.report(good, maintenancev1.ChangeConfirmed)
	r.awaitWait(maintenancev1.WaitHealthGate, good)
	r.await(good+" is drained", func() bool { return r.record(good).Drained })
	r.setCondition(good, "FabricUp", "True")
	r.awaitService(good)
	r.expectDrains(0, unwanted)
	r.await(broken+" is still drained", func() bool { return r.record(broken).Drained })

	// A withdrawal frees the failed host, and its history outlasts its changes.
	r.rule("")
	require.NoError(t, kube.WithdrawChange(context.Background(), world.api, broken, "bios"))
	r.awaitService(broken)
	assert.Regexp(t, broken+` .* Withdrawn .* failed on the way: bios of Test bios`, r.pitcrew("", "rollout", "history"))
}

func TestAHostWaitsForItsWindowAndTheServerRefusesAnUnknownZone(t *testing.T) {
	window := func(from, to time.Duration) string {
		at := func(offset time.Duration) string { return time.Now().UTC().Add(offset).Format("15:04") }
		return fmt.Sprintf("windows: [{start: '%s', end: '%s'}]", at(from), at(to))
	}
	r := newRig(t, window(3*time.Hour, 5*time.Hour))
	host := hosts(44, 1)[0]
	r.ask("bios", 0, host)
	r.awaitWait(maintenancev1.WaitWindow, host)
	assert.Equal(t, r.status().Window.Opens, stop(host).Status.Wait.Deadline)
	r.rule(window(-time.Hour, 2*time.Hour))
	r.serve(host)

	bad := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "bad"}}
	bad.Spec.Windows = []maintenancev1.Window{{Start: "01:00", End: "02:00", TimeZone: "Mars/Olympus"}}
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, world.api.Create(t.Context(), bad.DeepCopy(), client.DryRunAll), "must be an IANA time zone")
	}, patience, tick)
}
