package metrics

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// The results of a request to a BMC.
const (
	resultOK           = "ok"
	resultLoginRefused = "login_refused"
	resultClientError  = "client_error"
	resultServerError  = "server_error"
	resultUnreachable  = "unreachable"
	resultOther        = "other"
)

// bmcs counts requests to BMCs.
type bmcs struct {
	requests *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newBMCs() *bmcs {
	b := &bmcs{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "pitcrew_bmc_requests_total", Help: "Redfish requests with credentials, by result.",
		}, []string{"method", "result"}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pitcrew_bmc_request_duration_seconds", Help: "How long those requests took, with any connection that they had to open.",
			Buckets: []float64{0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120},
		}, []string{"method"}),
	}
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch} {
		b.duration.WithLabelValues(method)
		for _, result := range []string{resultOK, resultLoginRefused, resultClientError, resultServerError, resultUnreachable, resultOther} {
			b.requests.WithLabelValues(method, result)
		}
	}
	return b
}

func (b *bmcs) observe(method string, took time.Duration, err error) {
	// That says nothing of the BMC.
	if !errors.Is(err, context.Canceled) {
		b.requests.WithLabelValues(method, resultOf(err)).Inc()
		b.duration.WithLabelValues(method).Observe(took.Seconds())
	}
}

func resultOf(err error) string {
	status, answered := errors.AsType[*redfish.StatusError](err)
	_, silent := errors.AsType[*redfish.UnreachableError](err)
	switch {
	case err == nil:
		return resultOK
	case errors.Is(err, redfish.ErrUnauthorized):
		return resultLoginRefused
	case answered && status.Code >= http.StatusInternalServerError:
		return resultServerError
	case answered:
		return resultClientError
	case silent:
		return resultUnreachable
	default:
		return resultOther
	}
}
