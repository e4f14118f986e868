package install

import (
	"context"
	"reflect"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/service/chart"
)

const (
	// workers leaves room beside services that wait for a hook or a repository.
	workers    = 16
	firstRetry = 500 * time.Millisecond
	lastRetry  = 2 * time.Minute
	// repairPause keeps a quarrel with another controller over a field from becoming a flood.
	repairPause = time.Second
)

// Tenant is a DPUService that is, or may be, installed in a cluster.
type Tenant struct {
	Key        client.ObjectKey
	ServiceID  string
	Privileged bool
}

// Options say how to reach a cluster, and whom to report to.
type Options struct {
	Env    kube.Env
	Charts *chart.Store
	// Cluster begins the names of the Argo CD Applications by which DPF installs services here.
	Cluster string
	// Config is for charts' objects.
	Config *rest.Config
	// SecretsConfig is for finding releases, which takes listing and watching Secrets.
	SecretsConfig *rest.Config
	// Tenants is nil for the host cluster, which needs no namespaces, pull Secrets or policy from us.
	Tenants func(context.Context) ([]Tenant, error)
	// Changed is called when a service's report has changed.
	Changed func(service client.ObjectKey)
}

// Site carries out orders in one cluster.
type Site struct {
	Options
	api     client.Client
	secrets client.Reader
	watches *watches
	queue   workqueue.TypedRateLimitingInterface[client.ObjectKey]
	// shared is held while what services share is brought up to date.
	shared sync.Mutex

	mu      sync.Mutex
	entries map[client.ObjectKey]*entry
}

// entry is a site's knowledge of one service. None of it has to survive a restart.
type entry struct {
	// These are guarded by the site's lock.
	order  Order
	report Report
	cancel context.CancelFunc
	// uninstalled is set once an order to remove has left no release.
	uninstalled bool
	// fresh is set when there is reason to try a failed install again at once.
	fresh bool

	// These belong to the worker that has the service.
	releases  *releases
	failed    error
	backoff   time.Duration
	retryAt   time.Time
	notBefore time.Time
}

// Start returns a site that works until ctx ends. It makes no request until it has an order.
func Start(ctx context.Context, options Options) (*Site, error) {
	s := &Site{
		Options: options, entries: map[client.ObjectKey]*entry{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](firstRetry, lastRetry)),
	}
	context.AfterFunc(ctx, s.queue.ShutDown)
	var err error
	if s.api, err = newClient(options.Config); err != nil {
		return nil, err
	}
	if s.secrets, err = newClient(options.SecretsConfig); err != nil {
		return nil, err
	}
	if s.watches, err = newWatches(ctx, options, s.api.RESTMapper(), s.wake); err != nil {
		return nil, err
	}
	for range workers {
		go func() {
			for {
				key, stopped := s.queue.Get()
				if stopped {
					return
				}
				s.work(log.IntoContext(ctx, log.FromContext(ctx).WithValues("dpuService", key)), key)
				s.queue.Done(key)
			}
		}()
	}
	return s, nil
}

// Give makes an order the service's current one, and returns what is known under it.
func (s *Site) Give(service client.ObjectKey, order Order) Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[service]
	if e != nil && e.order == order {
		return e.report
	}
	if e == nil {
		e = &entry{}
		s.entries[service] = e
	}
	// A hook that hangs must not keep out the edit that mends it. A pause lets Helm finish.
	if e.cancel != nil && e.order.Mode == Install && (order.Mode == Remove || order.Mode == Install) {
		e.cancel()
	}
	e.order, e.report, e.uninstalled, e.fresh = order, Report{}, false, true
	s.queue.Add(service)
	return e.report
}

// Knows reports whether the site has an order for a service.
func (s *Site) Knows(service client.ObjectKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries[service] != nil
}

// Forget drops a service's order, and leaves its release as it is.
func (s *Site) Forget(service client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.entries, service)
}

// Refresh looks at every service again, and retries failed installs at once.
// Call it when a Secret or a setting has changed, or the cluster is back.
func (s *Site) Refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, e := range s.entries {
		e.fresh = true
		s.queue.Add(key)
	}
}

// wake queues a service, or all for a key without a name.
func (s *Site) wake(service client.ObjectKey) {
	if service.Name != "" {
		s.queue.Add(service)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.entries {
		s.queue.Add(key)
	}
}

func (s *Site) work(ctx context.Context, key client.ObjectKey) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	e := s.entries[key]
	if e == nil || e.order.Mode == Remove && e.report.Done() {
		s.mu.Unlock()
		s.queue.Forget(key)
		return
	}
	if e.fresh {
		e.fresh, e.failed, e.backoff = false, nil, 0
	}
	p := &pass{Site: s, entry: e, key: key, order: e.order}
	e.cancel = cancel
	s.mu.Unlock()

	if early := time.Until(e.notBefore); early > 0 {
		s.queue.AddAfter(key, early)
		return
	}
	report := p.run(ctx)
	if ctx.Err() != nil {
		return
	}
	p.publish(report)
	if p.again {
		s.queue.AddRateLimited(key)
	} else {
		s.queue.Forget(key)
	}
	if e.failed != nil {
		s.queue.AddAfter(key, max(time.Until(e.retryAt), firstRetry))
	}
}

// publish stores a report, unless the order has changed since the pass began.
func (p *pass) publish(report Report) {
	p.mu.Lock()
	changed := p.entry.order == p.order && report.Progress >= p.entry.report.Progress && !reflect.DeepEqual(p.entry.report, report)
	if changed {
		p.entry.report = report
	}
	p.mu.Unlock()
	if changed {
		p.Changed(p.key)
	}
}
