package pci

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type sysfs fstest.MapFS

func (s sysfs) ReadFile(path string) ([]byte, error) { return fstest.MapFS(s).ReadFile(path[1:]) }

func (s sysfs) ReadDir(path string) (names []string, err error) {
	entries, err := fstest.MapFS(s).ReadDir(path[1:])
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (s sysfs) Set(path, value string) error {
	if s[path[1:]] == nil {
		return fs.ErrNotExist
	}
	s[path[1:]].Data = []byte(value)
	return nil
}

func (s sysfs) add(address string, files ...string) {
	for i := 0; i < len(files); i += 2 {
		s[Function(address).path(files[i])[1:]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
}

// byHand is laid out byte by byte: a name, then part number, revision, serial number and checksum, then a writable area.
const byHand = "\x82\x04\x00DPU " + "\x90\x1a\x00" + "PN\x04900 " + "EC\x02A1" + "SN\x05MT1  " + "RV\x03\x0d\x00\x00" + "\x91\x03\x00RW\x00" + "\x78\xff\xff"

func TestVPDIsReadWithoutItsPadding(t *testing.T) {
	vpd, err := ParseVPD([]byte(byHand))
	require.NoError(t, err)
	assert.Equal(t, VPD{Name: "DPU", PartNumber: "900", Serial: "MT1"}, vpd)
}

func TestDamagedVPDIsANamedError(t *testing.T) {
	for says, data := range map[string]string{
		"checksum":            strings.Replace(byHand, "MT1", "MT2", 1),
		"ends inside a tag":   byHand[:8],
		"inside resource":     byHand[:20],
		"inside a keyword":    "\x90\x04\x00SN\x09M",
		`"" is no serial`:     "",
		`"../x" is no serial`: string(VPD{Serial: "../x"}.Marshal()),
		"inside resource 0xf": strings.Repeat("\xff", 64), // A card in reset reads so.
	} {
		_, err := ParseVPD([]byte(data))
		require.ErrorIs(t, err, ErrVPD, says)
		assert.ErrorContains(t, err, says)
	}
}

func FuzzParseVPD(f *testing.F) {
	f.Add([]byte(byHand))
	f.Fuzz(func(t *testing.T, data []byte) {
		if vpd, err := ParseVPD(data); err == nil {
			assert.Regexp(t, serialPattern, vpd.Serial)
		}
	})
}

func TestCapacityComesFromTheProductsName(t *testing.T) {
	for name, want := range map[string][2]int{
		"BlueField-3; 16 Arm cores; 32GB on-board DDR": {16, 32}, "BlueField-3 DPU 200GbE, 48GB DDR5, BMC": {0, 48}, "BlueField-2 DPU 25GbE": {},
	} {
		cores, memory := VPD{Name: name}.Capacity()
		assert.Equal(t, want, [2]int{cores, memory}, name)
	}
}

func TestScanGroupsFunctionsIntoCardsAndNamesThoseThatItCannotRead(t *testing.T) {
	s := sysfs{}
	card := func(address, device, serial string) {
		s.add(address, "vendor", "0x15b3\n", "device", device+"\n", "vpd", string(VPD{Serial: serial}.Marshal()))
	}
	card("0000:2b:00.0", "0xa2dc", "MT1")
	card("0000:2b:00.1", "0xa2dc", "MT1")
	card("0000:2b:00.2", "0xc2d5", "MT1") // Its management function,
	card("0000:2b:00.3", "0x101e", "MT1") // a VF,
	card("0000:ab:00.0", "0xa2dc", "MT1") // and its second socket.
	card("0001:03:00.0", "0xa2df", "MT4")
	card("0002:03:00.0", "0xa2d6", "")
	s.add("0000:01:00.0", "vendor", "0x8086\n", "device", "0xa2dc\n")

	cards, err := Scan(s)
	require.ErrorContains(t, err, "the card at 0002:03:00")
	assert.Equal(t, []Card{
		{"0000:2b:00", 3, []Function{"0000:2b:00.0", "0000:2b:00.1"}, VPD{Serial: "MT1"}},
		{"0001:03:00", 4, []Function{"0001:03:00.0"}, VPD{Serial: "MT4"}},
	}, cards)
}

func TestVFsThatExistAreNeverDestroyed(t *testing.T) {
	const function = Function("0000:2b:00.0")
	for has, want := range map[string]string{"0\n": "46", "4\n": "4"} {
		s := sysfs{}
		s.add(string(function), "sriov_totalvfs", "46\n", "sriov_numvfs", has)
		require.NoError(t, function.EnableVFs(s))
		assert.Equal(t, want, function.read(s, "sriov_numvfs"))
	}
	require.ErrorIs(t, function.EnableVFs(sysfs{}), ErrNoVFs)
}
