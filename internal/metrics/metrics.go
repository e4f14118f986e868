// Package metrics exports the fleet to Prometheus.
//
// It makes no API request: gauges are counted from the manager's cache when scraped, and counters
// follow its watches. No label names a host, a DPU or a pod, so the series do not grow with the fleet.
package metrics

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/version"
)

// scrapeTimeout bounds the wait for a cache that is still filling.
const scrapeTimeout = 5 * time.Second

// exporter is the collector of one manager.
type exporter struct {
	mgr      manager.Manager
	env      kube.Env
	registry prometheus.Registerer
	census   *census
	stops    *stops
	bmcs     *bmcs
	// leading is true once this replica speaks for the fleet. A standby would count it all again.
	leading atomic.Bool
}

// Setup has a manager export its metrics to a registry for as long as it runs.
func Setup(mgr manager.Manager, env kube.Env, registry prometheus.Registerer) error {
	counter := &census{informers: mgr.GetCache(), scheme: mgr.GetScheme(), followed: map[schema.GroupVersionKind]toolscache.Store{}}
	return mgr.Add(&exporter{mgr: mgr, env: env, registry: registry, census: counter, stops: newStops(env.Clock), bmcs: newBMCs()})
}

// NeedLeaderElection is false, so that a standby can say that it is one.
func (*exporter) NeedLeaderElection() bool { return false }

// Start exports until ctx ends.
func (e *exporter) Start(ctx context.Context) error {
	if err := e.registry.Register(e); err != nil {
		return err
	}
	defer e.registry.Unregister(e)
	redfish.Observe(e.bmcs.observe)
	defer redfish.Observe(nil)
	select {
	case <-ctx.Done():
		return nil
	case <-e.mgr.Elected():
	}
	informer, err := e.mgr.GetCache().GetInformer(ctx, &maintenancev1.HostMaintenance{})
	if err == nil {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: e.stops.updated, DeleteFunc: e.stops.deleted})
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	e.leading.Store(true)
	<-ctx.Done()
	return nil
}

// Describe implements prometheus.Collector.
func (e *exporter) Describe(out chan<- *prometheus.Desc) {
	for _, g := range gauges {
		out <- g.desc
	}
	for _, c := range e.counters() {
		c.Describe(out)
	}
}

func (e *exporter) counters() []prometheus.Collector {
	return []prometheus.Collector{e.stops.ended, e.stops.duration, e.stops.waits, e.stops.reboots, e.bmcs.requests, e.bmcs.duration}
}

// Collect implements prometheus.Collector.
func (e *exporter) Collect(out chan<- prometheus.Metric) {
	s := samples{}
	s.add(buildInfo, 1, version.Version)
	s.add(leader, count(e.leading.Load()))
	if e.leading.Load() {
		ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
		defer cancel()
		// Gauges that cannot be counted are left out. Zeros would say that all is well.
		if err := e.census.addTo(ctx, s, e.env.Clock.Now()); err != nil {
			log.Log.WithName("metrics").Error(err, "counting the fleet")
		}
	}
	s.send(out)
	for _, c := range e.counters() {
		c.Collect(out)
	}
}
