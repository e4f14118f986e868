// Package pldm reads and writes PLDM firmware packages (DMTF DSP0267), revisions 1 to 4.
//
// A package is a header and the images of its components. The header says which
// devices each component is for, and where its image lies.
package pldm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

// The ways in which a package can be wrong. Any other error is the reader's own.
var (
	ErrMagic     = errors.New("not a PLDM firmware package")
	ErrFormat    = errors.New("malformed PLDM firmware package")
	ErrTruncated = errors.New("truncated PLDM firmware package")
	ErrChecksum  = errors.New("bad checksum")
)

// Invalid reports whether an error blames the content, not the reader.
func Invalid(err error) bool {
	return errors.Is(err, ErrMagic) || errors.Is(err, ErrFormat) || errors.Is(err, ErrTruncated) || errors.Is(err, ErrChecksum)
}

// identifiers start a package of revision 1, 2, 3 and 4.
var identifiers = []string{
	"\xF0\x18\x87\x8C\xCB\x7D\x49\x43\x98\x00\xA0\x2F\x05\x9A\xCA\x02",
	"\x12\x44\xD2\x64\x8D\x7D\x47\x18\xA0\x30\xFC\x8A\x56\x58\x7D\x5A",
	"\x31\x19\xCE\x2F\xE8\x0A\x4A\x99\xAF\x6D\x46\xF8\xB1\x21\xF6\xBF",
	"\x7B\x29\x1C\x99\x6D\xB6\x42\x08\x80\x1B\x02\x02\x6E\x46\x3C\x78",
}

const (
	identifierSize = 16
	// prefixSize covers the identifier, the revision and the size of the header.
	prefixSize    = identifierSize + 3
	timestampSize = 13
	checksumSize  = 4
)

// Package describes a firmware package.
type Package struct {
	Revision   int
	Version    string
	Components []Component
	// Size is the length of the file. ReadHeader leaves it at that of the header.
	Size int64

	payloadCRC uint32
}

// Component is one firmware image.
type Component struct {
	Version string
	// Sets has the version string of each device record that the component applies to.
	Sets         []string
	Offset, Size int64
}

// Scan reads a whole package in constant memory. It checks the header's CRC, that
// every image is there, and the images' CRC, which only revision 4 has.
func Scan(r io.Reader) (Package, error) {
	p, err := ReadHeader(r)
	if err != nil {
		return Package{}, err
	}
	sum := crc32.NewIEEE()
	n, err := io.Copy(sum, r)
	if err != nil {
		return Package{}, err
	}
	p.Size += n
	for i, c := range p.Components {
		if end := c.Offset + c.Size; end > p.Size {
			return Package{}, fmt.Errorf("%w: it ends at byte %d, and component %d at byte %d", ErrTruncated, p.Size, i, end)
		}
	}
	if p.Revision >= 4 && sum.Sum32() != p.payloadCRC {
		return Package{}, fmt.Errorf("%w: the images have CRC %08x, but the header says %08x", ErrChecksum, sum.Sum32(), p.payloadCRC)
	}
	return p, nil
}

// ReadHeader consumes and checks the header alone, which is at most 64 KiB.
func ReadHeader(r io.Reader) (Package, error) {
	// Unlike io.ReadFull, a copy keeps the clean end of r apart from an error that r reports.
	var header bytes.Buffer
	if _, err := io.Copy(&header, io.LimitReader(r, prefixSize)); err != nil {
		return Package{}, err
	}
	raw := header.Bytes()
	start := string(raw[:min(len(raw), identifierSize)])
	revision := 1 + slices.IndexFunc(identifiers, func(id string) bool { return id[:len(start)] == start })
	switch {
	case revision == 0:
		return Package{}, fmt.Errorf("%w: it does not start with the identifier of revision 1 to %d", ErrMagic, len(identifiers))
	case len(raw) < prefixSize:
		return Package{}, fmt.Errorf("%w: it ends at byte %d, inside the header", ErrTruncated, len(raw))
	case int(raw[identifierSize]) != revision:
		return Package{}, fmt.Errorf("%w: revision %d has the identifier of revision %d", ErrFormat, raw[identifierSize], revision)
	}
	size := int(binary.LittleEndian.Uint16(raw[identifierSize+1:]))
	end := size - checksumsSize(revision)
	if end < prefixSize {
		return Package{}, fmt.Errorf("%w: its header cannot be %d bytes long", ErrFormat, size)
	}
	if _, err := io.Copy(&header, io.LimitReader(r, int64(size-prefixSize))); err != nil {
		return Package{}, err
	}
	if raw = header.Bytes(); len(raw) < size {
		return Package{}, fmt.Errorf("%w: it ends at byte %d, inside the header", ErrTruncated, len(raw))
	}
	if got, want := crc32.ChecksumIEEE(raw[:end]), binary.LittleEndian.Uint32(raw[end:]); got != want {
		return Package{}, fmt.Errorf("%w: the header has CRC %08x, but says %08x", ErrChecksum, got, want)
	}
	p := Package{Revision: revision, Size: int64(size)}
	if revision >= 4 {
		p.payloadCRC = binary.LittleEndian.Uint32(raw[end+checksumSize:])
	}
	if err := p.parse(&cursor{data: raw[prefixSize:end]}); err != nil {
		return Package{}, err
	}
	return p, nil
}

func checksumsSize(revision int) int {
	if revision >= 4 {
		return 2 * checksumSize
	}
	return checksumSize
}

// device is a device record: the name of its image set, and a bit for each component.
type device struct {
	set        string
	components []byte
}

func (p *Package) parse(c *cursor) error {
	c.take(timestampSize)
	bitmapSize := (c.number(2) + 7) / 8
	p.Version = c.text(c.number(1), c.number(1))

	var devices []device
	for i := range c.number(1) {
		record := &cursor{data: c.take(c.number(2) - 2)}
		record.take(1 + 4) // The count of descriptors, and the options.
		encoding, length := record.number(1), record.number(1)
		record.take(2) // The length of the package data.
		if p.Revision >= 4 {
			record.take(4) // That of the reference manifest.
		}
		bitmap := record.take(bitmapSize)
		devices = append(devices, device{set: record.text(encoding, length), components: bitmap})
		if record.short {
			return fmt.Errorf("%w: device record %d is too short for its fields", ErrFormat, i)
		}
	}
	if p.Revision >= 2 {
		for range c.number(1) {
			c.take(c.number(2) - 2) // A downstream device.
		}
	}

	for i := range c.number(2) {
		c.take(2 + 2 + 4 + 2 + 2) // Classification, identifier, comparison stamp, options, activation.
		component := Component{Offset: c.number(4), Size: c.number(4), Version: c.text(c.number(1), c.number(1))}
		if p.Revision >= 3 {
			c.take(c.number(4))
		}
		if c.short {
			break
		}
		if component.Offset < p.Size {
			return fmt.Errorf("%w: component %d starts at byte %d, inside the header", ErrFormat, i, component.Offset)
		}
		for _, d := range devices {
			if i < 8*bitmapSize && d.components[i/8]&(1<<(i%8)) != 0 {
				component.Sets = append(component.Sets, d.set)
			}
		}
		p.Components = append(p.Components, component)
	}
	switch {
	case c.short:
		return fmt.Errorf("%w: its header is too short for its fields", ErrFormat)
	case len(c.data) > 0:
		return fmt.Errorf("%w: its header has %d bytes after the last component", ErrFormat, len(c.data))
	case len(p.Components) == 0:
		return fmt.Errorf("%w: it has no components", ErrFormat)
	}
	return nil
}
