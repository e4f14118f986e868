package bmc

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func version(secret string, n int) Credential {
	return Credential{Secret: client.ObjectKey{Name: secret}, Version: fmt.Sprint(n), password: fmt.Sprint(secret, n)}
}

// Whatever is edited, restarted or waited for, a BMC that refuses everything
// sees few failures, and none twice, in any window.
func TestTheGuardKeepsToItsBudget(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		g, now, edits := newGuard(nil), time.Unix(0, 0), 0
		var sent []failure
		try := func(t *rapid.T, c Credential) {
			if !g.allows(c, now, c == factory) {
				return
			}
			inWindow := 1
			for _, f := range sent {
				if now.Sub(f.At) < 15*time.Minute {
					inWindow++
					require.NotEqual(t, c.String(), f.Credential)
				}
			}
			require.LessOrEqual(t, inWindow, 3)
			sent = append(sent, failure{At: now, Credential: c.String()})
			g.fail(sent[len(sent)-1])
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait":    func(t *rapid.T) { now = now.Add(time.Duration(rapid.IntRange(1, 16).Draw(t, "minutes")) * time.Minute) },
			"edit":    func(*rapid.T) { edits++ },
			"restart": func(*rapid.T) { g = newGuard(unexpired(g.failures, now)) },
			"secret":  func(t *rapid.T) { try(t, version("shared", edits)) },
			"factory": func(t *rapid.T) { try(t, factory) },
		})
	})
}

func TestTheLastAttemptIsKeptForACorrectedSecret(t *testing.T) {
	g, now := newGuard(nil), time.Unix(0, 0)
	g.fail(failure{At: now, Credential: version("shared", 1).String()})
	now = now.Add(Window)
	g.fail(failure{At: now})
	g.fail(failure{At: now})
	require.False(t, g.allows(factory, now, true))
	require.False(t, g.allows(version("shared", 1), now, false))
	require.True(t, g.allows(version("shared", 2), now, false))
	require.Equal(t, now.Add(Window), g.nextExpiry(now))
}
