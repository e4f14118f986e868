package kube

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type wakeQueue struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	woken chan client.ObjectKey
}

func (q wakeQueue) Add(request reconcile.Request) { q.woken <- request.NamespacedName }

func startBackground(ctx context.Context, t *testing.T) (*Background[string], chan client.ObjectKey) {
	t.Helper()
	b, queue := &Background[string]{}, wakeQueue{woken: make(chan client.ObjectKey, 8)}
	require.NoError(t, b.Start(ctx, queue))
	return b, queue.woken
}

func returning(value string) func(context.Context) string {
	return func(context.Context) string { return value }
}

func untilCancelled(ctx context.Context) string {
	<-ctx.Done()
	return "cancelled"
}

var slow, quick = client.ObjectKey{Name: "slow"}, client.ObjectKey{Name: "quick"}

func TestAnObjectHasOneCallAtATimeAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, woken := startBackground(t.Context(), t)
		answer := make(chan string)
		b.Run(slow, "id", func(context.Context) string { return <-answer })
		for _, id := range []string{"id", "another"} {
			_, done := b.Run(slow, id, returning("a second call"))
			assert.False(t, done)
		}
		b.Run(quick, "id", returning("quick"))
		synctest.Wait()
		require.Len(t, woken, 1)
		assert.Equal(t, quick, <-woken)

		answer <- "slow"
		assert.Equal(t, slow, <-woken)
		assert.True(t, b.Pending(slow))
		result, done := b.Run(slow, "id", nil)
		assert.True(t, done)
		assert.Equal(t, "slow", result)
		assert.False(t, b.Pending(slow), "a result is returned once")
	})
}

func TestTheResultOfACallWithAnotherIDIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, woken := startBackground(t.Context(), t)
		b.Run(quick, "old", returning("old"))
		<-woken
		_, done := b.Run(quick, "new", returning("new"))
		require.False(t, done)
		<-woken
		result, _ := b.Run(quick, "new", nil)
		assert.Equal(t, "new", result)
	})
}

func TestACallEndsWhenItIsForgottenOrTheControllerStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		b, woken := startBackground(ctx, t)
		b.Run(slow, "id", untilCancelled)
		b.Forget(slow)
		<-woken
		assert.False(t, b.Pending(slow))

		b.Run(slow, "id", untilCancelled)
		stop()
		assert.Equal(t, slow, <-woken)
	})
}
