package control

import (
	"context"
	"crypto/tls"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/vpc/plan"
)

// pingInterval bounds how long a server can be gone unnoticed.
const pingInterval = 15 * time.Second

// duty is what differs between the two databases.
type duty struct {
	name  string
	watch func(conn *ovn.Conn, ctx context.Context, owner string) error
	// keep returns what a Report has as present.
	keep func(ctx context.Context, conn *ovn.Conn, owner string, t *plan.Topology) (map[string]bool, error)
	// rest is the least time between two passes.
	rest time.Duration
}

var northbound = duty{
	name: "northbound", watch: (*ovn.Conn).WatchRows,
	keep: func(ctx context.Context, conn *ovn.Conn, owner string, t *plan.Topology) (map[string]bool, error) {
		return conn.Keep(ctx, owner, t.Rows, t.Holds)
	},
}

var southbound = duty{
	name: "southbound", watch: (*ovn.Conn).WatchChassis,
	keep: func(ctx context.Context, conn *ovn.Conn, owner string, t *plan.Topology) (map[string]bool, error) {
		return conn.PruneChassis(ctx, owner, func(name string) bool { return t.Chassis == nil || t.Chassis[name] })
	},
	// An ovn-controller that outlives its Node registers again as soon as it is pruned, and every other node has to follow.
	rest: time.Second / 2,
}

// keeper keeps one database as its latest order says, through outages and others' edits.
type keeper struct {
	duty
	plan.Database
	owner  string
	tls    *tls.Config
	orders *mailbox[plan.Topology]
	report atomic.Pointer[plan.Report]
	wake   func()
}

// run tries the servers in turn. Only when each has failed is that reported, and the reconnect time waited.
func (k *keeper) run(ctx context.Context) {
	problems := make([]string, len(k.Endpoints))
	for i, failed := 0, 0; ctx.Err() == nil; i = (i + 1) % len(k.Endpoints) {
		err := k.serve(ctx, k.Endpoints[i])
		if err == nil {
			failed = 0
			continue
		}
		problems[i] = k.Endpoints[i].String() + ": " + err.Error()
		if failed++; failed == len(k.Endpoints) && ctx.Err() == nil {
			var report plan.Report
			if last := k.report.Load(); last != nil {
				report = *last
			}
			report.Problem, failed = strings.Join(problems, "; "), 0
			k.publish(ctx, &report)
			kube.Sleep(ctx, k.Reconnect, nil)
		}
	}
}

// serve works with one server until that fails. It returns no error if it had worked, so that a restart goes unreported.
func (k *keeper) serve(ctx context.Context, endpoint ovn.Endpoint) error {
	conn, err := ovn.Dial(ctx, endpoint, k.tls)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := k.watch(conn, ctx, k.owner); err != nil {
		return err
	}
	if err := k.pass(ctx, conn); err != nil {
		return err
	}
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for working := true; working; {
		select {
		case <-ctx.Done():
			working = false
		case <-conn.Done():
			working = false
		case <-ping.C:
			working = conn.Ping(ctx) == nil
		case <-conn.Changed():
			working = k.pass(ctx, conn) == nil
		case <-k.orders.rung:
			working = k.pass(ctx, conn) == nil
		}
	}
	return nil
}

func (k *keeper) pass(ctx context.Context, conn *ovn.Conn) error {
	// One pass answers both.
	for _, signal := range []<-chan struct{}{conn.Changed(), k.orders.rung} {
		select {
		case <-signal:
		default:
		}
	}
	began, report := time.Now(), &plan.Report{}
	if topology := k.orders.latest.Load(); !topology.Withheld {
		present, err := k.keep(ctx, conn, k.owner, topology)
		if err != nil {
			return err
		}
		report.Stamps, report.Present = topology.Stamps, present
	}
	k.publish(ctx, report)
	// Much of a pass is the server's time, which ovn-northd needs too.
	kube.Sleep(ctx, max(k.rest, shortestRest, min(time.Since(began), lastRetry)), nil)
	return nil
}

func (k *keeper) publish(ctx context.Context, report *plan.Report) {
	last := k.report.Swap(report)
	if reflect.DeepEqual(last, report) {
		return
	}
	if report.Problem != "" {
		log.FromContext(ctx).Info("Cannot keep a database", "database", k.name, "problem", report.Problem)
	}
	k.wake()
}
