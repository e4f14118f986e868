package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestUrgentRequestsGoAheadOfThoseQueuedEarlier(t *testing.T) {
	options := PerHost(func(request reconcile.Request) bool { return request.Name == "down" })
	queue := options.NewQueue("", workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	for _, name := range []string{"b", "a", "down"} {
		queue.Add(Request("", name)[0])
	}
	var order []string
	for range queue.Len() {
		request, _ := queue.Get()
		order = append(order, request.Name)
	}
	assert.Equal(t, []string{"down", "b", "a"}, order)
}
