package pldm

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var versions = Versions{BMC: "BF4-26.01-4", ERoT: "01.04.0031", SBIOS: "02.10.07", NIC: "82.48.1000"}

func scan(data []byte) (Package, error) { return Scan(bytes.NewReader(data)) }

// reseal mends the header's CRC, so that a change to it reaches the parser.
func reseal(data []byte) []byte {
	data = bytes.Clone(data)
	if len(data) < prefixSize {
		return data
	}
	end := int(binary.LittleEndian.Uint16(data[identifierSize+1:])) - checksumsSize(int(data[identifierSize]))
	if end >= prefixSize && end+checksumSize <= len(data) {
		binary.LittleEndian.PutUint32(data[end:], crc32.ChecksumIEEE(data[:end]))
	}
	return data
}

func TestEveryRevisionGivesItsVersionsAndImages(t *testing.T) {
	for revision := 1; revision <= 4; revision++ {
		data := Build(revision, "bundle-7", versions.Images()...)
		p, err := Scan(iotest.OneByteReader(bytes.NewReader(data)))
		require.NoError(t, err, revision)
		assert.Equal(t, "bundle-7", p.Version)
		assert.Equal(t, versions, p.Versions())
		assert.EqualValues(t, len(data), p.Size)
		nic, _ := p.Find(NIC)
		assert.Equal(t, "stand-in for CX9 firmware 82.48.1000\n", string(data[nic.Offset:][:nic.Size]))
	}
}

// This package is spelled out from the layout, so that Build and Scan cannot share a mistake.
func TestAPackageWrittenOutByHandIsRead(t *testing.T) {
	data, err := hex.DecodeString(strings.Join(strings.Fields(`
		3119CE2FE80A4A99AF6D46F8B121F6BF 03 8800 00000000000000000000000000 0800 04 04 76003900
		01 1F00 01 00000000 01 0B 0000 02 45526F545F424D435F4246 0100 0400 47160000
		01 0400 FFFF
		02 00
		0A00 0100 00000000 0000 0000 88000000 01000000 01 01 31 00000000
		0A00 0200 00000000 0000 0000 89000000 02000000 01 01 32 00000000
		00000000 AA BBCC`), ""))
	require.NoError(t, err)
	size := len(data) - 3
	binary.LittleEndian.PutUint16(data[17:], uint16(size))
	data[size-4-27+12], data[size-4-2*27+12] = byte(size+1), byte(size)
	p, err := scan(reseal(data))
	require.NoError(t, err)
	assert.Equal(t, "v9", p.Version, "in UTF-16")
	assert.Equal(t, []Component{
		{Version: "1", Offset: int64(size), Size: 1},
		{Version: "2", Offset: int64(size) + 1, Size: 2, Sets: []string{"ERoT_BMC_BF"}},
	}, p.Components)
	assert.Equal(t, Versions{ERoT: "2"}, p.Versions())
}

func TestAFileCutAnywhereIsTruncated(t *testing.T) {
	for revision := 1; revision <= 4; revision++ {
		data := Build(revision, "bundle-7", versions.Images()...)
		for size := range data {
			_, err := scan(data[:size])
			require.ErrorIs(t, err, ErrTruncated, "revision %d, cut at %d", revision, size)
		}
	}
}

func TestNoChangedByteOfRevision4GoesUnnoticed(t *testing.T) {
	data := Build(4, "bundle-7", versions.Images()...)
	for i := range data {
		data[i] ^= 0x10
		_, err := scan(data)
		require.True(t, Invalid(err), "byte %d: %v", i, err)
		data[i] ^= 0x10
	}
}

func TestOtherFilesAndBrokenReadersAreToldApart(t *testing.T) {
	_, err := scan([]byte("<html>Sign in to download</html>"))
	assert.ErrorIs(t, err, ErrMagic)
	_, err = scan(Build(2, "empty"))
	assert.ErrorIs(t, err, ErrFormat)
	data := Build(4, "bundle-7", versions.Images()...)
	for _, size := range []int{5, 40, len(data) - 1} {
		_, err = Scan(io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(io.ErrUnexpectedEOF)))
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
		assert.False(t, Invalid(err))
	}
}

func TestOnlyACertainlyOlderVersionIsADowngrade(t *testing.T) {
	for d, want := range map[Difference]bool{
		{Has: "82.48.1000", Wants: "82.48.0906"}:   true,
		{Has: "BF4-26.10-1", Wants: "BF4-26.9-20"}: true,
		{Has: "82.9.1000", Wants: "82.10.0"}:       false,
		{Has: "1.02", Wants: "1.2"}:                false,
		{Has: "2.0-rc1", Wants: "1.0"}:             false,
		{Has: "", Wants: "1"}:                      false,
	} {
		assert.Equal(t, want, d.Downgrade(), d)
	}
	assert.Equal(t, []Difference{{"NIC", "82.48.1000", "9"}}, versions.Differences(Versions{BMC: "bf4-26.01-4", NIC: "9"}))
}

func FuzzScan(f *testing.F) {
	for revision := 1; revision <= 4; revision++ {
		f.Add(Build(revision, "bundle-7", versions.Images()...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// Without the second form, little would get past the CRC.
		for _, data := range [][]byte{data, reseal(data)} {
			p, err := scan(data)
			if err != nil {
				require.True(t, Invalid(err), "%v", err)
				continue
			}
			require.EqualValues(t, len(data), p.Size)
			for _, c := range p.Components {
				require.LessOrEqual(t, c.Offset+c.Size, p.Size)
				require.True(t, utf8.ValidString(c.Version))
			}
		}
	})
}
