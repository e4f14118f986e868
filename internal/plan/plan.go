// Package plan says what an apply would do to the hosts, and changes nothing.
//
// The server is asked, in dry runs, what the objects would become. The requestors
// say what they would then want of each host, and the coordinator's own decisions
// are played forward from there.
package plan

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// Options say how the manifests would be applied.
type Options struct {
	// Namespace is for the objects that name none.
	Namespace string
	// ServerSide is the field manager of a server-side apply that forces conflicts. Without it the apply is kubectl's usual one.
	ServerSide string
}

// Plan is what the hosts would go through: for the manifests, and for all that is pending already.
type Plan struct {
	Objects []Object `json:"objects"`
	// Hosts are those that have anything pending, in the order of their names.
	Hosts  []Host `json:"hosts"`
	Waves  []Wave `json:"waves"`
	Totals Totals `json:"totals"`
	// Jobs are the multi-node jobs that lose a pod.
	Jobs []Job `json:"jobs"`
	// Limit is what the hosts would wait for longest, if they would wait.
	Limit *Limit `json:"limit,omitempty"`
	// ExpectedSeconds runs from now to the end of the last stop. PastStops is the fewest that any stop's length was taken from.
	ExpectedSeconds int64 `json:"expectedSeconds"`
	PastStops       int   `json:"pastStops"`
	// PausedBy names the policies that are paused. The rest is what happens once they are not.
	PausedBy []string `json:"pausedBy"`

	Refusals     []Finding `json:"refusals"`
	Irreversible []Finding `json:"irreversible"`
	Notes        []Finding `json:"notes"`
	// Unpredicted are the kinds among the edited objects whose effect on hosts is not known.
	Unpredicted []string `json:"unpredicted"`
	// Warnings are the server's.
	Warnings []string `json:"warnings"`
}

// Object is one of the manifests.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Action is Created, Changed, Unchanged or Unchecked.
	Action string `json:"action"`
}

// Host is what one host would go through.
type Host struct {
	Name string `json:"name"`
	// Wave counts from one. It is zero for a host that is not admitted, or is in its stop already.
	Wave int `json:"wave"`
	// Drains counts the times that the Node is cordoned or tainted. One that is cordoned already has none.
	Drains  int      `json:"drains"`
	Reboots int      `json:"reboots"`
	Flashes int      `json:"flashes"`
	Changes []Change `json:"changes"`
	// UnderWay is true for a host that is in a stop now. Its counts are what is left.
	UnderWay bool `json:"underWay,omitempty"`
	// Held says why the host would never be admitted, or its stop would not end.
	Held string `json:"held,omitempty"`
	// Evictions names pods as NAMESPACE/NAME, and Blockers says which of them would hold the drain up.
	Evictions    []string `json:"evictions"`
	Blockers     []string `json:"blockers"`
	Irreversible []string `json:"irreversible"`
}

// Change is one reason for a stop.
type Change struct {
	Name      string `json:"name"`
	Requestor string `json:"requestor"`
	Why       string `json:"why"`
}

// Wave is the hosts that are admitted at one moment.
type Wave struct {
	Number int `json:"number"`
	// StartSeconds counts from now.
	StartSeconds int64    `json:"startSeconds"`
	Hosts        []string `json:"hosts"`
}

// Totals are the sums over the hosts. Hosts counts those that stop.
type Totals struct {
	Hosts     int `json:"hosts"`
	Drains    int `json:"drains"`
	Reboots   int `json:"reboots"`
	Flashes   int `json:"flashes"`
	Evictions int `json:"evictions"`
}

// Job is a multi-node job, and the number of waves that interrupt it.
type Job struct {
	Name          string `json:"name"`
	Interruptions int    `json:"interruptions"`
}

// Limit is something that hosts wait for. Only a pool or a budget has a name and a size.
type Limit struct {
	Reason maintenancev1.WaitReason `json:"reason"`
	Name   string                   `json:"name,omitempty"`
	Max    int32                    `json:"max,omitempty"`
}

// Finding is one message, and the hosts that it is about. One about the whole fleet has none.
type Finding struct {
	Message string   `json:"message"`
	Hosts   []string `json:"hosts"`
}

// warnings collects what the server says about the dry runs.
type warnings struct {
	mu    sync.Mutex
	texts []string
}

// HandleWarningHeaderWithContext implements rest.WarningHandlerWithContext.
func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.texts = append(w.texts, text)
}

// Make returns the plan for applying some manifests to a cluster. It fails if the server would refuse any of them.
func Make(ctx context.Context, config *rest.Config, manifests []Manifest, options Options) (*Plan, error) {
	var heard warnings
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = &heard
	scheme := newScheme()
	cluster, err := client.New(config, client.Options{Scheme: scheme, DryRun: new(true)})
	if err != nil {
		return nil, err
	}
	w := newWorld(cluster, scheme)
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	outcomes, err := rehearsal{cluster, options, manifests}.run(ctx)
	if err != nil {
		return nil, err
	}
	p, err := w.plan(ctx, outcomes, time.Now().Truncate(time.Second))
	if err == nil {
		p.Warnings = distinct(heard.texts)
	}
	return p, err
}

func (w *world) plan(ctx context.Context, outcomes []outcome, now time.Time) (*Plan, error) {
	p := &Plan{Objects: []Object{}, PausedBy: []string{}, Warnings: []string{}}
	for _, o := range outcomes {
		covered, err := w.take(o)
		if err != nil {
			return nil, err
		}
		p.Objects = append(p.Objects, Object{o.GetKind(), o.GetNamespace(), o.GetName(), o.action})
		if !covered && o.action != Unchanged {
			p.Unpredicted = append(p.Unpredicted, o.GroupVersionKind().GroupKind().String())
		}
	}
	p.Unpredicted = distinct(p.Unpredicted)

	policies := valuesIn("", every[maintenancev1.MaintenancePolicy](w))
	for i := range policies {
		if policies[i].Spec.Paused {
			p.PausedBy, policies[i].Spec.Paused = append(p.PausedBy, policies[i].Name), false
		}
	}
	rules := schedule.Merge(policies)
	f, err := w.forecast(ctx, rules, now)
	if err != nil {
		return nil, err
	}
	s := newSimulation(w, f, rules, now)
	s.run()
	p.summarize(s, f, readDisruptionBudgets(w), now)
	return p, nil
}

// distinct never returns nil, so that JSON has a list.
func distinct(texts []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(texts)))...)
}
