package nic

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
)

func TestARegistrysTroubleChangesNoPoolsImage(t *testing.T) {
	const precompiled, source, looking = "r/i:2-k-os1-amd64", "r/i:2-os1-amd64", "the registry has not answered yet"
	has, lacks, away := listing{tags: sets.New("2-k-os1-amd64")}, listing{tags: sets.New[string]()}, listing{err: errors.New("away")}
	for _, tc := range []struct {
		answers       []listing
		force         bool
		running, want string
	}{
		{want: looking},
		{running: "r/i:1-os1-amd64", want: looking},
		{running: source, want: source},
		{running: source, force: true, want: looking},
		{running: precompiled, want: precompiled},
		{answers: []listing{has}, running: source, want: precompiled},
		{answers: []listing{has, away}, want: precompiled},
		{answers: []listing{lacks}, running: precompiled, want: precompiled},
		{answers: []listing{lacks}, force: true, want: "forcePrecompiled is set, and there is no image " + precompiled},
		{answers: []listing{away}, want: source},
		{answers: []listing{away}, running: "r/i:1-os1-amd64", want: source},
		{answers: []listing{away}, running: precompiled, want: precompiled},
		{answers: []listing{away}, running: "r/i:1-k-os1-amd64", want: "away"},
		{answers: []listing{away}, force: true, want: "away"},
	} {
		var c catalog
		// What was listed for an earlier version may predate this one.
		c.focus("r/i", "1", "", time.Time{})
		c.take(lacks, time.Time{})
		c.focus("r/i", "2", "", time.Time{})
		for _, answer := range tc.answers {
			c.take(answer, time.Time{})
		}
		driver := &nicv1.OFEDDriverSpec{ImageSpec: nicv1.ImageSpec{Repository: "r", Image: "i", Version: "2"}, ForcePrecompiled: tc.force}
		got, err := c.choose(driver, stack.Platform{OS: "os", Version: "1", Kernel: "k", Arch: "amd64"}, tc.running)
		if err != nil {
			got = err.Error()
		}
		assert.Equal(t, tc.want, got, "%+v", tc)
	}
}
