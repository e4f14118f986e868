package kube

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func TestWriteGateServesTheLongestStoppedHostFirstAndTheRestInOrder(t *testing.T) {
	host := func(name string, stopped int64) *maintenancev1.HostMaintenance {
		h := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if stopped > 0 {
			h.Status.Stop = &maintenancev1.Stop{Started: metav1.Unix(stopped, 0)}
		}
		return h
	}
	gate := NewWriteGate(1)
	require.NoError(t, gate.enter(t.Context()))

	var order []string
	var writers sync.WaitGroup
	for i, h := range []*maintenancev1.HostMaintenance{host("idle-z", 0), host("recent", 200), host("idle-a", 0), host("oldest", 100)} {
		writers.Go(func() {
			if assert.NoError(t, gate.enter(For(t.Context(), h))) {
				order = append(order, h.Name)
				gate.leave()
			}
		})
		require.Eventually(t, func() bool {
			gate.mu.Lock()
			defer gate.mu.Unlock()
			return len(gate.waiting) == i+1
		}, time.Minute, time.Millisecond)
	}
	gate.leave()
	writers.Wait()
	assert.Equal(t, []string{"oldest", "recent", "idle-z", "idle-a"}, order)
}

func TestWriteGateLosesNoPlaceToAWriterThatGivesUp(t *testing.T) {
	gate := NewWriteGate(1)
	require.NoError(t, gate.enter(t.Context()))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, gate.enter(cancelled), context.Canceled)
	gate.leave()

	patient, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	assert.NoError(t, gate.enter(patient))
}
