package bmc

import (
	"maps"
	"slices"
	"time"
)

// A BMC gets at most MaxFailures failed logins in any Window. Old firmware locks the account at the fourth.
const (
	MaxFailures = 3
	Window      = 15 * time.Minute
)

// failure is a login that was refused, or whose answer was lost.
type failure struct {
	At time.Time `json:"at"`
	// Credential is the version that was refused. It is empty if that no longer speaks against it.
	Credential string `json:"credential,omitempty"`
}

func unexpired(failures []failure, now time.Time) []failure {
	return slices.DeleteFunc(slices.Clone(failures), func(f failure) bool { return now.Sub(f.At) >= Window })
}

// guard decides which logins one address may be sent.
type guard struct {
	// failures are oldest first.
	failures []failure
	// lastRefused outlasts the window, so that a retry can be told from a first try.
	lastRefused map[string]time.Time
}

func newGuard(recorded []failure) *guard {
	g := &guard{lastRefused: map[string]time.Time{}}
	for _, f := range recorded {
		g.fail(f)
	}
	return g
}

// allows reports whether a login may be sent. The last attempt is kept from
// guesses and from what has been refused before, for a Secret that is corrected.
func (g *guard) allows(c Credential, now time.Time, guess bool) bool {
	recent := unexpired(g.failures, now)
	limit := MaxFailures
	if guess || g.wasRefused(c) {
		limit--
	}
	return len(recent) < limit && !slices.ContainsFunc(recent, func(f failure) bool { return f.Credential == c.String() })
}

func (g *guard) fail(f failure) {
	g.failures = append(unexpired(g.failures, f.At), f)
	maps.DeleteFunc(g.lastRefused, func(_ string, at time.Time) bool { return f.At.Sub(at) > 4*Window })
	if f.Credential != "" {
		g.lastRefused[f.Credential] = f.At
	}
}

// pardon lets a credential be tried again. Its failures still count.
func (g *guard) pardon(c Credential) {
	delete(g.lastRefused, c.String())
	for i := range g.failures {
		if g.failures[i].Credential == c.String() {
			g.failures[i].Credential = ""
		}
	}
}

func (g *guard) wasRefused(c Credential) bool {
	_, refused := g.lastRefused[c.String()]
	return refused
}

// nextExpiry is when the oldest failure stops counting.
func (g *guard) nextExpiry(now time.Time) time.Time {
	if recent := unexpired(g.failures, now); len(recent) > 0 {
		return recent[0].At.Add(Window)
	}
	return now
}
