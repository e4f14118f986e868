package install

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"runtime/debug"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// pass is one look at one service in one cluster.
type pass struct {
	*Site
	entry *entry
	key   client.ObjectKey
	order Order
	// again is set if something failed that no event will bring us back to.
	again bool
}

func (p *pass) run(ctx context.Context) (report Report) {
	// Charts are other people's input to a large library: one must not take the manager down.
	defer func() {
		if cause := recover(); cause != nil {
			err := fmt.Errorf("internal error: %v", cause)
			log.FromContext(ctx).Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
			report = Report{Progress: Reported, Release: p.trouble(err), Workloads: pending("not checked")}
		}
	}()
	if p.order.Mode == Remove {
		return p.remove(ctx)
	}
	report.Progress = Reported
	blocking, other := p.prepare(ctx)
	report.Prerequisites = p.trouble(errors.Join(blocking, other))

	found, err := p.findReleases(ctx)
	if err == nil && !found.carryOut(p.order) && p.order.Mode == Install && blocking == nil {
		report.Release = problemOf(steady(p.tryInstall(ctx, found)))
		found, err = p.findReleases(ctx)
	} else {
		p.entry.failed = nil
	}
	if err != nil {
		report.Release, report.Workloads = p.trouble(err), problemOf(steady(err))
		return report
	}

	var repairErr error
	report.Workloads, report.NodePorts, repairErr = p.inspect(ctx, found)
	switch {
	case report.Release != Problem{}:
		p.again = p.again || repairErr != nil
	case !found.carryOut(p.order) && p.order.Mode == Observe:
		report.Release = pending("the release differs from the spec, and spec.paused is set")
	case !found.carryOut(p.order):
		report.Release = pending("waiting for the prerequisites")
		p.again = p.again || repairErr != nil
	case repairErr != nil:
		report.Release = p.trouble(repairErr)
	default:
		report.Release = problemOf(p.checkPrivilege(found.objects()))
	}
	return report
}

// tryInstall returns the last failure without trying, until it is time to try again.
func (p *pass) tryInstall(ctx context.Context, found *releases) error {
	e := p.entry
	if e.failed != nil && time.Now().Before(e.retryAt) {
		return e.failed
	}
	p.publish(Report{Progress: Working})
	e.failed = p.install(ctx, found)
	if _, unwritten := errors.AsType[untouched](e.failed); !unwritten {
		e.releases = nil
	}
	if e.failed == nil {
		log.FromContext(ctx).Info("Installed a release", "release", p.order.Release, "version", p.order.Source.Version)
		e.backoff = 0
		return nil
	}
	e.backoff = min(max(2*e.backoff, firstRetry), lastRetry)
	e.retryAt = time.Now().Add(e.backoff)
	return e.failed
}

// untouched is an error from before the cluster was asked anything.
type untouched struct{ error }

func (u untouched) Unwrap() error { return u.error }

func (p *pass) remove(ctx context.Context) Report {
	p.entry.releases, p.entry.failed = nil, nil
	names, _, err := p.listReleases(ctx)
	if len(names) > 0 {
		p.publish(Report{Progress: Working})
		err = p.uninstall(ctx, names)
	}
	if err != nil {
		return Report{Progress: Reported, Release: p.trouble(err)}
	}
	p.mu.Lock()
	p.entry.uninstalled = p.entry.order == p.order
	p.mu.Unlock()
	// Another service's trouble with a pull Secret is no reason to keep this one.
	blocking, _ := p.prepare(ctx)
	return Report{Progress: Reported, Prerequisites: p.trouble(blocking)}
}

// trouble words an error, if there is one, and has the pass repeated.
func (p *pass) trouble(err error) Problem {
	p.again = p.again || err != nil
	return problemOf(steady(err))
}

// steady rewords a network error, whose text differs from try to try.
func steady(err error) error {
	request, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	cause := request.Err
	if operation, ok := errors.AsType[*net.OpError](cause); ok {
		cause = operation.Err
	}
	if request.Timeout() {
		return errors.New("the API server does not answer")
	}
	return fmt.Errorf("the API server cannot be reached: %w", cause)
}
