package bfb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var versions = Versions{ATF: "v2.2(release):4.9.3-1", UEFI: "4.9.3-2", BSP: "4.9.3.13692", DOCA: "2.9.3"}

// rawImage encodes an image from the documented bit positions, without the package's own encoder.
func rawImage(id, version, nextVersion, words, following uint64, payload string) []byte {
	padded := append([]byte(payload), make([]byte, (8-len(payload)%8)%8)...)
	out := binary.LittleEndian.AppendUint64(nil, 0x13026642|1<<32|2<<36|nextVersion<<44|version<<48|words<<52|id<<56)
	out = binary.LittleEndian.AppendUint64(out, uint64(len(payload))|uint64(crc32.ChecksumIEEE(padded))<<32)
	out = binary.LittleEndian.AppendUint64(out, following)
	return slices.Concat(out, make([]byte, 8*(max(words, 3)-3)), padded)
}

func TestHeadersFollowTheDocumentedLayout(t *testing.T) {
	raw := slices.Concat(rawImage(1, 1, 2, 3, 1<<1|1<<63, "old"), rawImage(1, 2, 0, 3, 1<<63, "newer one"), rawImage(63, 0, 0, 3, 0, ""))
	assert.Equal(t, raw, sequence(part{BL2, 1, []byte("old")}, part{BL2, 2, []byte("newer one")}, part{Initramfs, 0, nil}))

	info, err := ScanFile(bytes.NewReader(raw))
	require.NoError(t, err)
	require.Len(t, info.Images, 3)
	assert.Equal(t, Image{ID: BL2, Version: 2, Length: 9, CRC: crc32.ChecksumIEEE([]byte("newer one\x00\x00\x00\x00\x00\x00\x00"))}, info.Images[1])
	assert.EqualValues(t, len(raw), info.Size)
}

func TestBuildIsRepeatableAndReportsItsVersions(t *testing.T) {
	data := Build(versions, 100_000)
	assert.InDelta(t, 100_000, len(data), 8)
	assert.Equal(t, data, Build(versions, 100_000))
	info, err := ScanFile(iotest.OneByteReader(bytes.NewReader(data)))
	require.NoError(t, err)
	assert.Equal(t, versions, info.Versions)
}

func TestScanLeavesTheConfigurationBehindTheImage(t *testing.T) {
	const bfcfg = "Bf is not a magic number\n"
	one := Build(versions, 0)
	for name, data := range map[string][]byte{
		"one sequence":        one,
		"three sequences":     slices.Concat(rawImage(41, 0, 0, 3, 0, "nic"), one, rawImage(62, 0, 0, 3, 0, "kernel")),
		"versions of one ID":  slices.Concat(rawImage(5, 0, 1, 3, 0, "a"), rawImage(5, 1, 0, 3, 0, "b")),
		"a header that grows": rawImage(5, 0, 0, 5, 0, "a"),
	} {
		t.Run(name, func(t *testing.T) {
			stream := bufio.NewReader(io.MultiReader(bytes.NewReader(data), strings.NewReader(bfcfg)))
			info, err := Scan(stream)
			require.NoError(t, err)
			assert.EqualValues(t, len(data), info.Size)
			rest, err := io.ReadAll(stream)
			require.NoError(t, err)
			assert.Equal(t, bfcfg, string(rest))
		})
	}

	plain := bytes.NewReader(append(one, bfcfg...))
	_, err := Scan(plain)
	require.NoError(t, err)
	assert.Equal(t, len(bfcfg), plain.Len(), "a reader that cannot be peeked is not read ahead")
}

func TestEveryTruncationIsNamed(t *testing.T) {
	data := Build(versions, 0)
	for length := range data {
		_, err := ScanFile(bytes.NewReader(data[:length]))
		require.ErrorIs(t, err, ErrTruncated, "cut at %d", length)
	}
}

func TestDamageToAnyPayloadOrPaddingIsFound(t *testing.T) {
	data := slices.Concat(Build(versions, 0), rawImage(62, 0, 0, 3, 0, "second sequence"))
	info, err := ScanFile(bytes.NewReader(data))
	require.NoError(t, err)
	offset := int64(0)
	for _, image := range info.Images {
		end := offset + headerLength + int64(image.Length) + image.padding()
		for _, at := range []int64{offset + headerLength, end - 1} {
			damaged := slices.Clone(data)
			damaged[at] ^= 1
			_, err := ScanFile(bytes.NewReader(damaged))
			require.ErrorIs(t, err, ErrChecksum, "byte %d", at)
		}
		offset = end
	}
}

func TestWhatIsNotABFBIsRefused(t *testing.T) {
	future := rawImage(1, 0, 0, 3, 0, "a")
	future[4] = 0x02
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"a short web page":   {[]byte("<html>"), ErrMagic},
		"garbage mid-stream": {append(rawImage(1, 0, 0, 3, 1<<3, "a"), strings.Repeat("x", 40)...), ErrMagic},
		"trailing data":      {append(Build(versions, 0), '\n'), ErrMagic},
		"a later format":     {future, ErrFormat},
		"a short header":     {rawImage(1, 0, 0, 2, 0, "a"), ErrFormat},
		"too many images":    {bytes.Repeat(rawImage(1, 0, 0, 3, 0, ""), MaxImages+1), ErrFormat},
	} {
		_, err := ScanFile(bytes.NewReader(c.data))
		assert.ErrorIs(t, err, c.want, name)
	}
}

func TestAFailingReaderIsNotBlamedOnTheImage(t *testing.T) {
	data := Build(versions, 0)
	for _, length := range []int{0, 10, 100, len(data)} {
		_, err := ScanFile(io.MultiReader(bytes.NewReader(data[:length]), iotest.ErrReader(io.ErrUnexpectedEOF)))
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		assert.False(t, Invalid(err))
	}
}

func TestInventoryIsFoundWhereverItIs(t *testing.T) {
	const inventory = "{\r\n\"Description\": \"This JSON represents a bundle\",\r\n\"Members\" : [\r\n" +
		`{"Name": "OTHER", "Version": 7}, {"Name": "BF3_ATF", "Version": "a"}, {"Name": "BF3_UEFI", "Version": "\u001b[2J"},` +
		`{"Name": "DOCA", "Version": "2.9.3008-1.el8"}],` + "\r\n\"Members@odata.count\": 4}"
	found := Versions{ATF: "a", DOCA: "2.9.3"}
	for name, c := range map[string]struct {
		payload string
		want    Versions
	}{
		"alone":                 {inventory, found},
		"after much else":       {strings.Repeat("\x00", 3*maxInventory) + inventory, found},
		"across two reads":      {strings.Repeat("x", copyBuffer-len(inventory)+12) + inventory, found},
		"after a script":        {"sed -n '/This JSON represents/,/Members@odata.count/p'\n" + inventory, found},
		"absent":                {"nothing", Versions{}},
		"larger than its limit": {strings.Replace(inventory, "[", "["+strings.Repeat(" ", maxInventory), 1), Versions{}},
	} {
		info, err := ScanFile(bytes.NewReader(rawImage(63, 0, 0, 3, 0, c.payload)))
		require.NoError(t, err, name)
		assert.Equal(t, c.want, info.Versions, name)
	}
}

func TestInventorySearchKeepsABoundedWindow(t *testing.T) {
	var finder inventoryFinder
	chunk := bytes.Repeat([]byte(inventoryStart), copyBuffer/len(inventoryStart))
	for range 100 {
		_, err := finder.Write(chunk)
		require.NoError(t, err)
	}
	assert.LessOrEqual(t, len(finder.window), 2*maxInventory+copyBuffer)
}

func FuzzScan(f *testing.F) {
	f.Add(Build(versions, 0))
	f.Add(append(rawImage(1, 0, 0, 4, 0, "a"), "bf.cfg"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		stream := bufio.NewReader(bytes.NewReader(data))
		info, err := Scan(stream)
		if err != nil {
			require.True(t, Invalid(err), "%v", err)
			return
		}
		rest, err := io.ReadAll(stream)
		require.NoError(t, err)
		require.Equal(t, data[info.Size:], rest)
		_, err = ScanFile(bytes.NewReader(data))
		require.Equal(t, len(rest) > 0, errors.Is(err, ErrMagic))
	})
}

// FuzzInventory goes behind the CRC, which FuzzScan seldom gets past.
func FuzzInventory(f *testing.F) {
	f.Add(inventoryText(versions), uint16(100))
	f.Fuzz(func(t *testing.T, text []byte, at uint16) {
		var whole, split inventoryFinder
		cut := min(int(at), len(text))
		_, _ = whole.Write(text)
		_, _ = split.Write(text[:cut])
		_, _ = split.Write(text[cut:])
		require.Equal(t, whole.versions, split.versions)
	})
}

func BenchmarkScan(b *testing.B) {
	data := sequence(part{id: Initramfs, payload: Build(Versions{}, 64<<20)})
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		_, err := ScanFile(bytes.NewReader(data))
		require.NoError(b, err)
	}
}
