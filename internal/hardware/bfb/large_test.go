package bfb_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

func TestALargeImagePassesEveryCheck(t *testing.T) {
	versions := bfb.Versions{DOCA: "3.3.0", BSP: "4.14.0.1", UEFI: "4.14.0-1", ATF: "4.14.0-2"}
	for size, want := range map[int64]int64{1 << 20: 1 << 20, 5<<20 + 13: 5<<20 + 8} {
		image, err := bfb.BuildLarge(versions, size)
		require.NoError(t, err)
		info, err := bfb.ScanFile(image)
		require.NoError(t, err)
		assert.Equal(t, want, info.Size)
		assert.Equal(t, versions, info.Versions)
	}
	_, err := bfb.BuildLarge(versions, 4<<30)
	assert.ErrorContains(t, err, "under 4 GiB")
}
