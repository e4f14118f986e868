package bfb

import (
	"encoding/binary"
	"fmt"
)

const (
	magic        = 0x13026642
	formatMajor  = 1
	formatMinor  = 2
	wordSize     = 8
	headerWords  = 3
	headerLength = headerWords * wordSize
)

// ID says what an image is for.
type ID uint8

// The images that Build writes. A real file has more.
const (
	BL2         ID = 1
	BL31        ID = 3
	UEFI        ID = 5
	NICFirmware ID = 41
	VersionInfo ID = 50
	Kernel      ID = 62
	Initramfs   ID = 63
)

// Image is one part of a BFB.
type Image struct {
	ID ID
	// Version tells apart images with one ID that are meant for different chips.
	Version uint8
	// Length is that of the payload, without its padding.
	Length uint32
	// CRC is the IEEE CRC-32 of the payload and its padding.
	CRC uint32
}

// padding returns the number of zero bytes between the payload and the next header.
func (i Image) padding() int64 {
	return -int64(i.Length) & (wordSize - 1)
}

// header is the three little-endian words in front of each payload.
type header struct {
	Image
	// words is the header's own length, which a later minor format may raise.
	words uint8
	// nextVersion is not zero if another version of this image comes next.
	nextVersion uint8
	// following has a bit for each ID that is still to come in this sequence.
	following uint64
}

// last reports whether the image ends its sequence.
func (h header) last() bool {
	return h.following == 0 && h.nextVersion == 0
}

func hasMagic(data []byte) bool {
	return len(data) >= 4 && binary.LittleEndian.Uint32(data) == magic
}

// parseHeader decodes a header whose magic number has been checked.
func parseHeader(raw [headerLength]byte) (header, error) {
	h := header{
		Image: Image{
			ID:      ID(raw[7]),
			Version: raw[6] & 0xf,
			Length:  binary.LittleEndian.Uint32(raw[8:]),
			CRC:     binary.LittleEndian.Uint32(raw[12:]),
		},
		words:       raw[6] >> 4,
		nextVersion: raw[5] >> 4,
		following:   binary.LittleEndian.Uint64(raw[16:]),
	}
	if major := raw[4] & 0xf; major != formatMajor {
		return header{}, fmt.Errorf("%w: format version %d, not %d", ErrFormat, major, formatMajor)
	}
	if h.words < headerWords {
		return header{}, fmt.Errorf("%w: a header of %d words, fewer than %d", ErrFormat, h.words, headerWords)
	}
	return h, nil
}

func (h header) appendTo(out []byte) []byte {
	out = binary.LittleEndian.AppendUint32(out, magic)
	out = append(out, formatMinor<<4|formatMajor, h.nextVersion<<4, h.words<<4|h.Version, byte(h.ID))
	out = binary.LittleEndian.AppendUint32(out, h.Length)
	out = binary.LittleEndian.AppendUint32(out, h.CRC)
	return binary.LittleEndian.AppendUint64(out, h.following)
}
