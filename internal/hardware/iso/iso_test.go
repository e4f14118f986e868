package iso

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

var seed = map[string][]byte{
	"user-data": bytes.Repeat([]byte("#cloud-config\n"), 500), "meta-data": {}, "network-config": []byte("version: 2\n"),
}

func build(t testing.TB) []byte {
	image, err := Build("cidata", seed)
	require.NoError(t, err)
	return image
}

func TestLibarchiveUnpacksOurImageAndWeReadItsOwn(t *testing.T) {
	bsdtar, dir := labtest.Tool(t, "bsdtar"), t.TempDir()
	ours, theirs := filepath.Join(t.TempDir(), "ours.iso"), filepath.Join(t.TempDir(), "theirs.iso")
	require.NoError(t, os.WriteFile(ours, build(t), 0o600))
	out, err := exec.CommandContext(t.Context(), bsdtar, "-x", "--no-same-permissions", "-f", ours, "-C", dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	for name, want := range seed {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}

	out, err = exec.CommandContext(t.Context(), bsdtar, "-c", "--format", "iso9660", "--options", "volume-id=CIDATA", "-f", theirs, "-C", dir, "user-data", "network-config").CombinedOutput()
	require.NoError(t, err, "%s", out)
	image, err := os.ReadFile(theirs)
	require.NoError(t, err)
	label, files, err := Read(image)
	require.NoError(t, err)
	assert.Equal(t, "CIDATA", label)
	assert.Equal(t, map[string][]byte{"user-data": seed["user-data"], "network-config": seed["network-config"]}, files)
}

func TestAnImageReadsBackAsItWasBuilt(t *testing.T) {
	label, files, err := Read(build(t))
	require.NoError(t, err)
	assert.Equal(t, "cidata", label)
	assert.Equal(t, seed, files)
	_, err = Build("cidata", map[string][]byte{"../up": nil})
	assert.ErrorContains(t, err, "cannot be a name")
}

func TestACutImageIsTruncatedAndAnotherFileIsNoImage(t *testing.T) {
	image := build(t)
	for _, size := range []int{0, 100, 17*sector - 1, 17 * sector, len(image) - 1} {
		_, err := Scan(bytes.NewReader(image[:size]))
		assert.ErrorIs(t, err, ErrTruncated, size)
	}
	_, err := Scan(bytes.NewReader(make([]byte, len(image))))
	assert.ErrorIs(t, err, ErrFormat)
}

// FuzzRead overwrites part of an image: a fuzzer would not find its way through 32 KiB of zeros.
func FuzzRead(f *testing.F) {
	image := build(f)
	f.Add(uint16(sector+atRoot), []byte{34, 0, 0xff})
	f.Add(uint16((directories+1-firstDescriptor)*sector), []byte{200})
	f.Fuzz(func(t *testing.T, at uint16, data []byte) {
		changed := bytes.Clone(image)
		copy(changed[firstDescriptor*sector+int(at):], data)
		if _, _, err := Read(changed); err != nil {
			require.True(t, errors.Is(err, ErrFormat) || errors.Is(err, ErrTruncated), "%v", err)
		}
	})
}
