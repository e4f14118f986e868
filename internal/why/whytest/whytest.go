// Package whytest checks what `pitcrew why` says of a cluster.
package whytest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/why"
)

// Names waits until the subject, given as on the command line, has a cause of this kind that needs a
// person, and no such cause of another kind. Each part must be in that cause's own name, reason, message,
// advice or commands. What is only on the path to it does not count.
func Names(t *testing.T, config *rest.Config, subject, kind string, parts ...string) {
	t.Helper()
	source, err := fleet.NewSource(config)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		// The manager's Lease is left out: tests kill the manager at will.
		objects, err := source.Load(t.Context())
		require.NoError(c, err)
		world := why.NewWorld(objects, nil, time.Now())
		ref, err := world.Resolve(subject, "")
		require.NoError(c, err)
		explanation, named := world.Explain(ref), false
		for _, cause := range explanation.Causes {
			if cause.Blocked {
				require.Equal(c, kind, cause.Kind, "%+v", explanation)
				text := strings.Join(append([]string{cause.String(), cause.Reason, cause.Message, cause.Advice}, cause.Commands...), "\n")
				named = named || !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
			}
		}
		require.True(c, named, "no cause has all of %q: %+v", parts, explanation)
	}, 2*time.Minute, 500*time.Millisecond, "why %s", subject)
}
