package maintenance

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// passInterval is the least time between two decisions. Each looks at the whole
// fleet, so a burst of events is better answered once.
const passInterval = 50 * time.Millisecond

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
	began, lastPass time.Time

	// facts spares a pass the Nodes and DPUNodes of the hosts that have not changed.
	facts           map[string]machineFacts
	machinesChanged atomic.Bool
	retractions     retractions

	mu       sync.Mutex
	verdicts map[string]versionedVerdict
}

type machineFacts struct {
	resourceVersion string
	critical        bool
	obstacle        string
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

// Reconcile decides for the whole fleet. It never runs twice at once.
func (a *admitter) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	now := a.Clock.Now()
	if early := a.lastPass.Add(passInterval).Sub(now); early > 0 {
		return reconcile.Result{RequeueAfter: early}, nil
	}
	a.lastPass = now

	var list maintenancev1.HostMaintenanceList
	if err := a.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	if !a.caughtUp {
		a.began = now
		if err := a.catchUp(ctx, list.Items); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: passInterval}, nil
	}
	snapshot, err := a.snapshot(ctx, list.Items, now)
	if err != nil {
		return reconcile.Result{}, err
	}
	decision := schedule.Decide(snapshot)
	a.publish(list.Items, decision.Verdicts)
	if decision.Recheck.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: decision.Recheck.Sub(now)}, nil
}

// catchUp checks whether the cache has the stops that the previous leader opened.
func (a *admitter) catchUp(ctx context.Context, cached []maintenancev1.HostMaintenance) error {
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
	for i := range cached {
		if order, err := resourceversion.CompareResourceVersion(cached[i].ResourceVersion, a.floor[cached[i].Name]); err == nil && order >= 0 {
			delete(a.floor, cached[i].Name)
		}
	}
	if a.caughtUp = len(a.floor) == 0; !a.caughtUp {
		// Read again: a host that has been deleted since would never appear.
		a.floor = nil
	}
	return nil
}

func (a *admitter) snapshot(ctx context.Context, hosts []maintenancev1.HostMaintenance, now time.Time) (schedule.Snapshot, error) {
	rules, err := loadRules(ctx, a.Cache)
	if err != nil {
		return schedule.Snapshot{}, err
	}
	snapshot := schedule.Snapshot{Now: now, Began: a.began, Rules: rules, Retracting: a.retractions.observe(hosts, rules, now)}
	if a.machinesChanged.Swap(false) {
		a.facts = nil
	}
	shared, known := sharedReader{a.Cache}, make(map[string]machineFacts, len(a.facts))
	for i := range hosts {
		host := &hosts[i]
		if host.Settled() || (host.DeletionTimestamp != nil && host.Status.Stop == nil) {
			continue
		}
		facts, ok := a.facts[host.Name]
		if !ok || facts.resourceVersion != host.ResourceVersion {
			m, err := findMachine(ctx, a.Cache, shared, host.Name)
			if err != nil {
				return schedule.Snapshot{}, err
			}
			m.runsManager = host.Name == a.ownNode && !a.replicas.relieved(ctx)
			facts = machineFacts{host.ResourceVersion, m.runsManager || a.replicas.on(ctx, host.Name) || (m.node != nil && isControlPlane(m.node)), m.obstacle(host)}
		}
		known[host.Name] = facts
		previous, _ := a.verdict(host)
		snapshot.Hosts = append(snapshot.Hosts, schedule.Host{HostMaintenance: host, Critical: facts.critical, Obstacle: facts.obstacle, Granted: previous.Grant})
	}
	a.facts = known
	return snapshot, nil
}

// publish stores the verdicts and wakes the hosts whose verdict is new.
func (a *admitter) publish(hosts []maintenancev1.HostMaintenance, verdicts map[string]schedule.Verdict) {
	next := make(map[string]versionedVerdict, len(verdicts))
	var changed []string
	a.mu.Lock()
	for i := range hosts {
		name := hosts[i].Name
		if verdict, ok := verdicts[name]; ok {
			next[name] = versionedVerdict{verdict, hosts[i].ResourceVersion}
			if !reflect.DeepEqual(next[name], a.verdicts[name]) {
				changed = append(changed, name)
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

// sharedReader gets the cache's own objects, which must not be modified.
type sharedReader struct{ client.Reader }

func (s sharedReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	return s.Reader.Get(ctx, key, object, client.UnsafeDisableDeepCopy)
}
