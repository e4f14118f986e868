package redfish

import (
	"sync/atomic"
	"time"
)

// Observer is told of a request with credentials once it has ended. It must not block.
type Observer func(method string, took time.Duration, err error)

var observer atomic.Pointer[Observer]

// Observe sets the one Observer of all the process's clients. Reading a service
// root takes no credentials, so the silent addresses of a scan are not reported.
func Observe(o Observer) { observer.Store(&o) }

// observed runs a request, and tells the Observer.
func observed(method string, request func() error) error {
	began := time.Now()
	err := request()
	if o := observer.Load(); o != nil && *o != nil {
		(*o)(method, time.Since(began), err)
	}
	return err
}
