package manager

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSpareHeapFollowsTheWorkAndGoesBackOnce(t *testing.T) {
	var (
		past      activity
		allocated uint64
		releases  int
		live      uint64 = 30 << 20
	)
	after := func(seconds int, mebibytesEach uint64) (growth int) {
		for range seconds {
			allocated += mebibytesEach << 20
			var release bool
			if growth, release = past.next(allocated, live); release {
				releases++
			}
		}
		return growth
	}
	assert.Equal(t, busyGrowth, after(5, 10), "the start")
	assert.Equal(t, restGrowth, after(60, 0))
	assert.Equal(t, 1, releases)

	after(1, 60)
	assert.Equal(t, restGrowth, after(60, 0))
	assert.Equal(t, 1, releases, "a scrape is no work")

	assert.Equal(t, 50, after(60, 10), "a small rollout")
	assert.Equal(t, busyGrowth, after(60, 100), "a large one")
	live = roomyHeap * 2 / 3
	assert.Equal(t, 50, after(1, 100), "in a large fleet")
	live = 2 * roomyHeap
	assert.Equal(t, leastBusyGrowth, after(1, 100), "in a larger one")
	assert.Equal(t, 1, releases)
	assert.Equal(t, restGrowth, after(60, 1))
	assert.Equal(t, 2, releases)
}
