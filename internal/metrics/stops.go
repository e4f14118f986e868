package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// stops counts what happens to HostMaintenances. A stop is counted by whoever leads when it ends, for its whole length.
type stops struct {
	clock    clock.PassiveClock
	ended    *prometheus.CounterVec
	duration prometheus.Histogram
	waits    *prometheus.CounterVec
	reboots  prometheus.Counter
}

func newStops(clock clock.PassiveClock) *stops {
	s := &stops{
		clock: clock,
		ended: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "pitcrew_stops_total", Help: "Stops that have ended, by outcome."}, []string{"outcome"}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "pitcrew_stop_duration_seconds", Help: "How long hosts were out of service, from admission to release.",
			Buckets: []float64{10, 30, 60, 120, 300, 600, 900, 1200, 1800, 2700, 3600, 7200, 14400, 43200},
		}),
		waits: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "pitcrew_downtime_seconds_total", Help: "Time out of service, by what the host waited for. A wait is added when it ends.",
		}, []string{"reason"}),
		reboots: prometheus.NewCounter(prometheus.CounterOpts{Name: "pitcrew_reboots_total", Help: "Reboots of hosts that have begun."}),
	}
	// A series that first appears at 1 has no increase.
	for _, outcome := range []maintenancev1.Outcome{maintenancev1.OutcomeSucceeded, maintenancev1.OutcomeWithdrawn, maintenancev1.OutcomeAbandoned} {
		s.ended.WithLabelValues(string(outcome))
	}
	for _, reason := range []maintenancev1.WaitReason{maintenancev1.WaitEviction, maintenancev1.WaitChange, maintenancev1.WaitConfirmation, maintenancev1.WaitNode} {
		s.waits.WithLabelValues(string(reason))
	}
	return s
}

func (s *stops) updated(before, after any) {
	old, isOld := before.(*maintenancev1.HostMaintenance)
	updated, isUpdated := after.(*maintenancev1.HostMaintenance)
	if isOld && isUpdated {
		s.record(&old.Status, &updated.Status)
	}
}

func (s *stops) deleted(object any) {
	if unknown, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = unknown.Obj
	}
	if old, ok := object.(*maintenancev1.HostMaintenance); ok {
		s.record(&old.Status, &maintenancev1.HostMaintenanceStatus{})
	}
}

func (s *stops) record(old, updated *maintenancev1.HostMaintenanceStatus) {
	s.reboots.Add(float64(max(0, updated.Reboots-old.Reboots)))
	stop := old.Stop
	if stop == nil {
		return
	}
	since := func(t time.Time) float64 { return max(0, s.clock.Since(t).Seconds()) }
	over := updated.Stop == nil || updated.Stops != old.Stops
	if wait := old.Wait; wait != nil && (over || updated.Wait == nil || updated.Wait.Reason != wait.Reason || !updated.Wait.Since.Equal(&wait.Since)) {
		s.waits.WithLabelValues(string(wait.Reason)).Add(min(since(wait.Since.Time), since(stop.Started.Time)))
	}
	if !over {
		return
	}
	outcome, took := maintenancev1.OutcomeAbandoned, since(stop.Started.Time)
	for _, past := range updated.History {
		if past.Started.Equal(&stop.Started) {
			outcome, took = past.Outcome, past.Ended.Sub(past.Started.Time).Seconds()
		}
	}
	s.ended.WithLabelValues(string(outcome)).Inc()
	s.duration.Observe(took)
}
