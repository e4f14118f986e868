// Package iso checks ISO 9660 images, and writes and reads those that have
// only a few files in their root, such as a cloud-init seed.
package iso

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
)

// The ways in which an image can be wrong. Any other error is the reader's own.
var (
	ErrFormat    = errors.New("not an ISO 9660 image")
	ErrTruncated = errors.New("truncated ISO image")
)

const (
	sector = 2048
	// firstDescriptor is the sector after the system area.
	firstDescriptor = 16
	signature       = "CD001\x01"

	typePrimary       = 1
	typeSupplementary = 2
	typeEnd           = 255

	// Offsets in a volume descriptor.
	atLabel     = 40
	atSectors   = 80
	atEscapes   = 88
	atBlockSize = 128
	atRoot      = 156
	labelSize   = 32
	joliet      = "%/E"

	// Offsets in a directory record.
	atExtent     = 2
	atLength     = 10
	atFlags      = 25
	atNameLength = 32
	atName       = 33
	isDirectory  = 2
)

// Info describes an image.
type Info struct {
	Label string
	// Size is the length of the file, which may go on past the volume.
	Size int64
}

// Scan reads a whole image in constant memory, and checks that it is as long as it says. The format has no checksum.
func Scan(r io.Reader) (Info, error) {
	const headSize = (firstDescriptor + 1) * sector
	var head bytes.Buffer
	if _, err := io.Copy(&head, io.LimitReader(r, headSize)); err != nil {
		return Info{}, err
	}
	if head.Len() < headSize {
		return Info{}, fmt.Errorf("%w, or none: it ends at byte %d, before its volume descriptor does", ErrTruncated, head.Len())
	}
	primary := head.Bytes()[firstDescriptor*sector:]
	if primary[0] != typePrimary || !bytes.HasPrefix(primary[1:], []byte(signature)) {
		return Info{}, fmt.Errorf("%w: it has no primary volume descriptor", ErrFormat)
	}
	rest, err := io.Copy(io.Discard, r)
	if err != nil {
		return Info{}, err
	}
	info := Info{Label: strings.TrimRight(string(primary[atLabel:][:labelSize]), " \x00"), Size: headSize + rest}
	volume := int64(binary.LittleEndian.Uint32(primary[atSectors:])) * int64(binary.LittleEndian.Uint16(primary[atBlockSize:]))
	if info.Size < volume {
		return Info{}, fmt.Errorf("%w: it has %d of its %d bytes", ErrTruncated, info.Size, volume)
	}
	return info, nil
}

// Read returns an image's label, and the files in its root by their Joliet names. They are slices of image.
func Read(image []byte) (label string, files map[string][]byte, err error) {
	info, err := Scan(bytes.NewReader(image))
	if err != nil {
		return "", nil, err
	}
	for rest := image[firstDescriptor*sector:]; len(rest) >= sector && rest[0] != typeEnd; rest = rest[sector:] {
		if rest[0] == typeSupplementary && bytes.HasPrefix(rest[atEscapes:], []byte(joliet)) {
			files, err = readRoot(image, rest[atRoot:])
			return info.Label, files, err
		}
	}
	return "", nil, fmt.Errorf("%w with Joliet names", ErrFormat)
}

func readRoot(image, root []byte) (map[string][]byte, error) {
	directory, err := extent(image, root)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for len(directory) > 0 {
		size := int(directory[0])
		if size == 0 { // Padding, up to the next sector.
			directory = directory[1:]
			continue
		}
		if size <= atName || size > len(directory) || atName+int(directory[atNameLength]) > size {
			return nil, fmt.Errorf("%w: a directory record does not fit", ErrFormat)
		}
		if directory[atFlags]&isDirectory == 0 {
			units := make([]uint16, directory[atNameLength]/2)
			for i := range units {
				units[i] = binary.BigEndian.Uint16(directory[atName+2*i:])
			}
			if files[strings.TrimSuffix(string(utf16.Decode(units)), ";1")], err = extent(image, directory); err != nil {
				return nil, err
			}
		}
		directory = directory[size:]
	}
	return files, nil
}

// extent returns the bytes that a directory record stands for.
func extent(image, record []byte) ([]byte, error) {
	start := int64(binary.LittleEndian.Uint32(record[atExtent:])) * sector
	end := start + int64(binary.LittleEndian.Uint32(record[atLength:]))
	if end > int64(len(image)) {
		return nil, fmt.Errorf("%w: a file ends at byte %d of %d", ErrTruncated, end, len(image))
	}
	return image[start:end], nil
}
