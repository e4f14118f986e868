package pldm

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// Image is a component to put in a package, for a device record of its own.
type Image struct {
	Part    Part
	Version string
	Data    []byte
}

// Images returns a stand-in image for each version that is set.
func (v Versions) Images() []Image {
	images := []Image{{Part: BMC, Version: v.BMC}, {Part: ERoT, Version: v.ERoT}, {Part: SBIOS, Version: v.SBIOS}, {Part: NIC, Version: v.NIC}}
	for i, image := range images {
		images[i].Data = []byte("stand-in for " + string(image.Part) + " firmware " + image.Version + "\n")
	}
	return slices.DeleteFunc(images, func(image Image) bool { return image.Version == "" })
}

// Build returns a package of revision 1 to 4 for tests and the lab. It is not
// signed, so no real device takes it. Strings must be shorter than 256 bytes.
func Build(revision int, version string, images ...Image) []byte {
	var payload []byte
	for _, image := range images {
		payload = append(payload, image.Data...)
	}
	// The header's length does not depend on the numbers in it.
	size := len(header(revision, version, images, 0)) + checksumsSize(revision)
	file := header(revision, version, images, size)
	file = binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file))
	if revision >= 4 {
		file = binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(payload))
	}
	return append(file, payload...)
}

func header(revision int, version string, images []Image, size int) []byte {
	const ascii, firmwareClass, nvidia = 1, 10, 5703
	bitmapSize := (len(images) + 7) / 8
	h := fields(identifiers[revision-1]).number(1, revision).number(2, size).zeros(timestampSize).number(2, 8*bitmapSize)
	h = append(h.number(1, ascii).number(1, len(version)), version...).number(1, len(images))
	for i, image := range images {
		record := fields{}.number(1, 1).zeros(4).number(1, ascii).number(1, len(image.Part)).zeros(2)
		if revision >= 4 {
			record = record.zeros(4)
		}
		bitmap := make([]byte, bitmapSize)
		bitmap[i/8] = 1 << (i % 8)
		// The one descriptor is the vendor's IANA enterprise number.
		record = append(append(record, bitmap...), image.Part...).number(2, 1).number(2, 4).number(4, nvidia)
		h = append(h.number(2, 2+len(record)), record...)
	}
	if revision >= 2 {
		h = h.zeros(1)
	}
	h = h.number(2, len(images))
	offset := size
	for i, image := range images {
		h = h.number(2, firmwareClass).number(2, i).zeros(4+2+2).number(4, offset).number(4, len(image.Data))
		h = append(h.number(1, ascii).number(1, len(image.Version)), image.Version...)
		if revision >= 3 {
			h = h.zeros(4)
		}
		offset += len(image.Data)
	}
	return h
}

// fields is a header in the making.
type fields []byte

func (f fields) number(size, value int) fields {
	return append(f, binary.LittleEndian.AppendUint32(nil, uint32(value))[:size]...)
}

func (f fields) zeros(n int) fields { return append(f, make([]byte, n)...) }
