package manager

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRestOutlastsAScrapeButNotARollout(t *testing.T) {
	const live = 100
	var past activity
	allocated := uint64(0)
	after := func(seconds int, each uint64) (resting bool) {
		for range seconds {
			allocated += each
			resting = past.resting(allocated, live)
		}
		return resting
	}
	assert.False(t, after(5, 80), "the start")
	assert.False(t, after(restSeconds-1, 0), "too soon after it")
	assert.True(t, after(1, 0))
	assert.True(t, after(1, 40), "a scrape")
	assert.False(t, after(2, 40), "a rollout")
	assert.False(t, after(3*restSeconds, 5), "one that has slowed down")
	assert.True(t, after(restSeconds, 1))
}
