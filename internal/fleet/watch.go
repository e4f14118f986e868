package fleet

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// pace is the least time between snapshots, and paceForHost what each host that is not ready adds. A
	// snapshot costs more in a large fleet, and the news that is waited for comes when few hosts are left.
	pace        = 250 * time.Millisecond
	paceForHost = 2 * time.Millisecond
	// heartbeat is how often a quiet API server is checked, since an informer
	// that has lost it looks the same as one with no news.
	heartbeat = 5 * time.Second
	// patience is how often in a row confirmation may fail before a snapshot says so.
	patience = 4
	// blockersShown is how many blockers an error lists.
	blockersShown = 10
)

// Watch calls onChange with the first Snapshot, and then with each that differs,
// at most four times a second. A Snapshot is Converged only once the API server
// has confirmed that it is current. Watch returns nil when ctx ends, and
// outlasts an API server that goes away after the start.
func Watch(ctx context.Context, config *rest.Config, onChange func(Snapshot)) error {
	source, err := NewSource(config)
	if err != nil {
		return err
	}
	return source.withMirror(ctx, func(ctx context.Context, m *mirror) { follow(ctx, m, onChange) })
}

// Observe calls see with the objects as they are, then after each change, and every few seconds
// without one. While the API server cannot be read, see gets the last objects and the error. It must
// not change them. Observe returns nil when ctx ends.
func (s *Source) Observe(ctx context.Context, see func(Objects, error)) error {
	return s.withMirror(ctx, func(ctx context.Context, m *mirror) {
		var unreachable error
		for ctx.Err() == nil {
			objects, _ := m.read()
			see(objects, unreachable)
			select {
			case <-ctx.Done():
			case <-m.changed:
				unreachable = nil
			case <-time.After(heartbeat):
				unreachable = m.probe(ctx)
			}
		}
	})
}

func follow(ctx context.Context, m *mirror, onChange func(Snapshot)) {
	var (
		last        Snapshot
		unreachable error
		unconfirmed int
	)
	for {
		objects, held := m.read()
		snapshot := Summarize(objects)
		doubt := unreachable
		if snapshot.Converged && doubt == nil {
			doubt = m.confirm(ctx, held)
		}
		if ctx.Err() != nil {
			return
		}
		if errors.Is(doubt, errBehind) {
			unconfirmed++
		} else {
			unconfirmed = 0
		}
		if doubt != nil {
			snapshot.Converged = false
			snapshot.Blockers = slices.Insert(snapshot.Blockers, 0, Blocker{Kind: KindAPIServer, Message: Printable(doubt.Error()), Failed: unconfirmed == 0})
		}
		if (unconfirmed == 0 || unconfirmed > patience) && !reflect.DeepEqual(snapshot, last) {
			last = snapshot
			onChange(snapshot)
		}
		left := snapshot.Totals.Hosts - snapshot.Totals.HostsReady
		unreachable = awaitNews(ctx, m, pace+time.Duration(left)*paceForHost, doubt != nil)
	}
}

// awaitNews returns when ctx ends or a snapshot may have changed, with an error
// if the API server cannot be read.
func awaitNews(ctx context.Context, m *mirror, least time.Duration, inDoubt bool) error {
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(least):
	}
	if inDoubt {
		return m.probe(ctx)
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-m.changed:
			return nil
		case <-time.After(heartbeat):
			if err := m.probe(ctx); err != nil {
				return err
			}
		}
	}
}

// Read returns the current Snapshot.
func Read(ctx context.Context, config *rest.Config) (Snapshot, error) {
	snapshot, err := watchUntil(ctx, config, func(Snapshot) bool { return true })
	if err != nil {
		return Snapshot{}, err
	}
	return *snapshot, nil
}

// Wait returns nil once the fleet has converged. If ctx ends first, the error
// is a *NotConvergedError that lists the blockers. onChange may be nil.
func Wait(ctx context.Context, config *rest.Config, onChange func(Snapshot)) error {
	last, err := watchUntil(ctx, config, func(s Snapshot) bool {
		if onChange != nil {
			onChange(s)
		}
		return s.Converged
	})
	if err != nil && last != nil {
		return &NotConvergedError{Last: *last, Cause: err}
	}
	return err
}

// watchUntil returns the last snapshot, if there was one, and an error unless done accepted it.
func watchUntil(ctx context.Context, config *rest.Config, done func(Snapshot) bool) (*Snapshot, error) {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	var last *Snapshot
	accepted := false
	err := Watch(inner, config, func(s Snapshot) {
		if last, accepted = &s, done(s); accepted {
			cancel()
		}
	})
	switch {
	case accepted:
		return last, nil
	case err != nil:
		return last, err
	case last == nil:
		return nil, fmt.Errorf("the cluster at %s has not been read yet: %w", config.Host, context.Cause(ctx))
	default:
		return last, context.Cause(ctx)
	}
}

// NotConvergedError says what was still pending when a wait ended.
type NotConvergedError struct {
	Last Snapshot
	// Cause is why the wait ended.
	Cause error
}

func (e *NotConvergedError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "the fleet has not converged (%v):", e.Cause)
	if e.Last.Paused {
		fmt.Fprintf(&text, "\n  the rollout is paused by MaintenancePolicy %s", strings.Join(e.Last.PausedBy, ", "))
	}
	for _, policy := range e.Last.Policies {
		if policy.Hold != nil {
			fmt.Fprintf(&text, "\n  MaintenancePolicy %s admits no host: %s", policy.Name, policy.Hold.Message)
		}
	}
	for i, blocker := range e.Last.Blockers {
		if i == blockersShown {
			fmt.Fprintf(&text, "\n  and %d more", len(e.Last.Blockers)-i)
			break
		}
		fmt.Fprintf(&text, "\n  %s", blocker)
	}
	return text.String()
}

func (e *NotConvergedError) Unwrap() error { return e.Cause }
