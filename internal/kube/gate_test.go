package kube

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// stoppedAt returns a host that has been in a stop since then, or is in service for zero.
func stoppedAt(name string, stopped int64) *maintenancev1.HostMaintenance {
	h := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if stopped > 0 {
		h.Status.Stop = &maintenancev1.Stop{Started: metav1.Unix(stopped, 0)}
	}
	return h
}

func pass(t *testing.T, gate *WriteGate, host *maintenancev1.HostMaintenance) (leave func()) {
	t.Helper()
	leave, err := gate.enter(For(t.Context(), host))
	require.NoError(t, err)
	return leave
}

func (g *WriteGate) queued() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.waiting)
}

func TestWriteGateServesTheLongestStoppedHostFirstAndTheRestInOrder(t *testing.T) {
	gate := NewWriteGate(1)
	leave := pass(t, gate, nil)

	var order []string
	var writers sync.WaitGroup
	for i, h := range []*maintenancev1.HostMaintenance{stoppedAt("idle-z", 0), stoppedAt("recent", 200), stoppedAt("idle-a", 0), stoppedAt("oldest", 100)} {
		writers.Go(func() {
			if leave, err := gate.enter(For(t.Context(), h)); assert.NoError(t, err) {
				order = append(order, h.Name)
				leave()
			}
		})
		require.Eventually(t, func() bool { return gate.queued() == i+1 }, time.Minute, time.Millisecond)
	}
	leave()
	writers.Wait()
	assert.Equal(t, []string{"oldest", "recent", "idle-z", "idle-a"}, order)
}

func TestOrdinaryWritesGoSinglyWhileAStopIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewWriteGate(4)
		first, second := pass(t, gate, nil), pass(t, gate, nil)
		second()
		pass(t, gate, stoppedAt("down", 1))()

		leaves := make(chan func(), 3)
		for range cap(leaves) {
			go func() {
				leave, _ := gate.enter(t.Context())
				leaves <- leave
			}()
		}
		synctest.Wait()
		assert.Equal(t, 3, gate.queued())
		pass(t, gate, stoppedAt("down", 1))()
		first()
		assert.Equal(t, 2, gate.queued(), "one always goes")

		time.Sleep(lull)
		(<-leaves)()
		assert.Zero(t, gate.queued())
	})
}

func TestWriteGateLosesNoPlaceToAWriterThatGivesUp(t *testing.T) {
	gate := NewWriteGate(1)
	leave := pass(t, gate, nil)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := gate.enter(cancelled)
	require.ErrorIs(t, err, context.Canceled)
	leave()

	patient, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	_, err = gate.enter(patient)
	assert.NoError(t, err)
}
