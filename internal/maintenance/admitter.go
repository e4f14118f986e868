package maintenance

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
	"github.com/pitcrew/pitcrew/internal/maintenance/work"
)

// Each decision looks at the whole fleet, so a burst of events is better answered once. The time
// between two grows with what one costs, which holds the admitter to a fixed share of a core.
const (
	passInterval    = 50 * time.Millisecond
	maxPassInterval = time.Second
	passShare       = 50
)

// admitter runs schedule.Decide on the cache, and holds its verdicts.
//
// A verdict is tied to the resource version that it was made for, and the host
// reconciler records a grant only by a write that is conditional on that
// version. So while the cache shows that version the grant may be under way,
// and is counted; once it shows a later one, either the status has the grant or
// it never will. A stale cache therefore cannot lead to an overshoot.
type admitter struct {
	kube.Env
	ownNode  string
	replicas replicas
	wake     func(host string)

	// floor has the versions that the API server held when this process began
	// to lead. Nothing is decided until the cache has caught up with them.
	floor           map[string]string
	caughtUp        bool
	began, nextPass time.Time
	// passCost follows the cheaper passes at once and the dearer slowly: most slow passes only waited for a core.
	passCost time.Duration

	survey      survey
	retractions retractions
	work        *work.Watcher
	// hasPolicies is true while the state of every Node bears on the decision.
	hasPolicies atomic.Bool
	// reported wakes the policies whose report is new.
	reported kube.Waker

	mu       sync.Mutex
	verdicts map[string]versionedVerdict
	reports  map[string]versionedReport
}

type versionedReport struct {
	schedule.Report
	uid        types.UID
	generation int64
}

type versionedVerdict struct {
	schedule.Verdict
	resourceVersion string
}

// verdict returns the verdict for exactly this version of a host.
func (a *admitter) verdict(host *maintenancev1.HostMaintenance) (schedule.Verdict, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	v, ok := a.verdicts[host.Name]
	if !ok || v.resourceVersion != host.ResourceVersion {
		return schedule.Verdict{}, false
	}
	return v.Verdict, true
}

// granted reports whether the last verdict for a host, of whichever version, lets it go on.
func (a *admitter) granted(host string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.verdicts[host].Grant != nil
}

// report returns the report on exactly this generation of a policy.
func (a *admitter) report(policy *maintenancev1.MaintenancePolicy) (schedule.Report, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r, ok := a.reports[policy.Name]
	return r.Report, ok && r.uid == policy.UID && r.generation == policy.Generation
}

// Reconcile decides for the whole fleet. It never runs twice at once.
func (a *admitter) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	now := a.Clock.Now()
	if early := a.nextPass.Sub(now); early > 0 {
		return reconcile.Result{RequeueAfter: early}, nil
	}
	defer func() {
		a.passCost = min(a.Clock.Since(now), a.passCost+a.passCost/4+time.Millisecond/4)
		a.nextPass = now.Add(min(max(passInterval, passShare*a.passCost), maxPassInterval))
	}()

	hosts, err := kube.Shared[maintenancev1.HostMaintenance](ctx, a.Informers, "")
	if err != nil {
		return reconcile.Result{}, err
	}
	if !a.caughtUp {
		a.began = now
		if err := a.catchUp(ctx, hosts); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: passInterval}, nil
	}
	snapshot, err := a.snapshot(ctx, hosts, now)
	if err != nil {
		return reconcile.Result{}, err
	}
	decision := schedule.Decide(snapshot)
	a.publish(hosts, decision.Verdicts)
	a.publishReports(snapshot.Rules.Policies, decision.Reports)
	if !decision.Recheck.After(now) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: decision.Recheck.Sub(now)}, nil
}

// catchUp checks whether the cache has the stops that the previous leader opened.
func (a *admitter) catchUp(ctx context.Context, cached []*maintenancev1.HostMaintenance) error {
	if a.floor == nil {
		var live maintenancev1.HostMaintenanceList
		if err := a.Direct.List(ctx, &live); err != nil {
			return fmt.Errorf("reading the open stops: %w", err)
		}
		a.floor = map[string]string{}
		for i := range live.Items {
			if host := &live.Items[i]; host.Status.Stop != nil {
				a.floor[host.Name] = host.ResourceVersion
			}
		}
	}
	absent := maps.Clone(a.floor)
	for _, host := range cached {
		delete(absent, host.Name)
		if order, err := resourceversion.CompareResourceVersion(host.ResourceVersion, a.floor[host.Name]); err == nil && order >= 0 {
			delete(a.floor, host.Name)
		}
	}
	// A host that has been deleted since would never appear.
	for name := range absent {
		if live, err := kube.Find[maintenancev1.HostMaintenance](ctx, a.Direct, "", name); err != nil {
			return fmt.Errorf("reading the open stops: %w", err)
		} else if live == nil {
			delete(a.floor, name)
		}
	}
	a.caughtUp = len(a.floor) == 0
	return nil
}

func (a *admitter) snapshot(ctx context.Context, hosts []*maintenancev1.HostMaintenance, now time.Time) (schedule.Snapshot, error) {
	rules, err := loadRules(ctx, a.Cache)
	if err != nil {
		return schedule.Snapshot{}, err
	}
	// Before the machines are read, so that no later change to one goes unheard.
	hasPolicies := len(rules.Policies) > 0
	a.hasPolicies.Store(hasPolicies)
	if err := a.refresh(ctx, hasPolicies); err != nil {
		return schedule.Snapshot{}, err
	}
	snapshot := schedule.Snapshot{
		Now: now, Began: a.began, Rules: rules, Machines: a.survey.machines,
		Hosts: make([]schedule.Host, 0, len(hosts)), Retracting: a.retractions.observe(hosts, rules, now),
	}
	waiting := false
	for _, host := range hosts {
		if settled := host.Settled(); settled || (host.DeletionTimestamp != nil && host.Status.Stop == nil) {
			if delete(a.survey.facts, host.Name); settled && hasPolicies {
				snapshot.Hosts = append(snapshot.Hosts, schedule.Host{HostMaintenance: host})
			}
			continue
		}
		facts, err := a.factsOf(ctx, host)
		if err != nil {
			return schedule.Snapshot{}, err
		}
		previous, _ := a.verdict(host)
		snapshot.Hosts = append(snapshot.Hosts, schedule.Host{HostMaintenance: host, Critical: facts.critical, Obstacle: facts.obstacle, Granted: previous.Grant})
		waiting = waiting || (rules.JobAware && waitsForStop(host))
	}
	if waiting {
		snapshot.Work, snapshot.WorkDue = a.work.Work(ctx, rules.JobLabels, now)
	} else {
		a.work.Stop()
	}
	return snapshot, nil
}

func waitsForStop(host *maintenancev1.HostMaintenance) bool {
	for i := range host.Spec.Changes {
		if change := &host.Spec.Changes[i]; schedule.Ready(change) && schedule.Queued(host, change) {
			return true
		}
	}
	return false
}

func (a *admitter) publishReports(policies []schedule.Policy, reports map[string]schedule.Report) {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := make(map[string]versionedReport, len(policies))
	for i := range policies {
		p := &policies[i]
		if next[p.Name] = (versionedReport{reports[p.Name], p.UID, p.Generation}); !reflect.DeepEqual(next[p.Name], a.reports[p.Name]) {
			a.reported.Wake(client.ObjectKey{Name: p.Name})
		}
	}
	a.reports = next
}

// publish stores the verdicts and wakes the hosts whose verdict is new.
func (a *admitter) publish(hosts []*maintenancev1.HostMaintenance, verdicts map[string]schedule.Verdict) {
	next := make(map[string]versionedVerdict, len(verdicts))
	var changed []string
	a.mu.Lock()
	for _, host := range hosts {
		if verdict, ok := verdicts[host.Name]; ok {
			next[host.Name] = versionedVerdict{verdict, host.ResourceVersion}
			if was, had := a.verdicts[host.Name]; !had || was.resourceVersion != host.ResourceVersion || !was.Equal(verdict) {
				changed = append(changed, host.Name)
			}
		}
	}
	a.verdicts = next
	a.mu.Unlock()

	slices.Sort(changed)
	for _, name := range changed {
		a.wake(name)
	}
}
