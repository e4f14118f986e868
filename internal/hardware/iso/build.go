package iso

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxFiles keeps the root directory within one sector.
const maxFiles = 16

// Where things go. There are two of each table: one with the standard's names and one with Joliet's.
const (
	endDescriptor = firstDescriptor + 2
	pathTables    = endDescriptor + 1
	directories   = pathTables + 4
	firstFile     = directories + 2
	// padding follows the files, as is the custom, since drives read ahead.
	padding = 150
)

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,15}$`)

// Build returns an image with the files in its root. The label and the names are
// of up to 16 lower-case letters, digits and dashes. The same input gives the same bytes.
func Build(label string, files map[string][]byte) ([]byte, error) {
	names := slices.Sorted(maps.Keys(files))
	if len(names) > maxFiles {
		return nil, fmt.Errorf("an image holds at most %d files, not %d", maxFiles, len(names))
	}
	for _, name := range append([]string{label}, names...) {
		if !namePattern.MatchString(name) {
			return nil, fmt.Errorf("%q cannot be a name in an ISO image", name)
		}
	}
	starts, next := map[string]int{}, firstFile
	for _, name := range names {
		starts[name] = next
		next += (len(files[name]) + sector - 1) / sector
	}
	image := make([]byte, (next+padding)*sector)
	at := func(n int) []byte { return image[n*sector:] }

	for tree, kind := range []byte{typePrimary, typeSupplementary} {
		self := record(directories+tree, sector, isDirectory, []byte{0})
		directory := slices.Concat(self, record(directories+tree, sector, isDirectory, []byte{1}))
		for _, name := range names {
			shown := encode(kind, name)
			if kind == typePrimary {
				shown = []byte(strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + ".;1")
			}
			directory = append(directory, record(starts[name], len(files[name]), 0, shown)...)
			copy(at(starts[name]), files[name])
		}
		copy(at(directories+tree), directory)

		descriptor := at(firstDescriptor + tree)
		describe(descriptor, kind, label, next+padding)
		copy(descriptor[atRoot:], self)
		// A path table in each byte order, with the root as its only entry.
		const pathTableSize, atPathTableSize, atPathTable = 10, 132, 140
		copy(descriptor[atPathTableSize:], both32(pathTableSize))
		for i, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			where := pathTables + 2*tree + i
			order.PutUint32(descriptor[atPathTable+8*i:], uint32(where))
			table := at(where)
			table[0] = 1
			order.PutUint32(table[2:], uint32(directories+tree))
			order.PutUint16(table[6:], 1)
		}
	}
	copy(at(endDescriptor), append([]byte{typeEnd}, signature...))
	return image, nil
}

// describe fills in a volume descriptor, but for its root and its path tables.
func describe(descriptor []byte, kind byte, label string, sectors int) {
	const atSystem, atSetSize, atTexts, atDates, atStructureVersion = 8, 120, 190, 813, 881
	copy(descriptor, append([]byte{kind}, signature...))
	blanks := encode(kind, strings.Repeat(" ", atDates))
	copy(descriptor[atSystem:atLabel+labelSize], blanks)
	copy(descriptor[atTexts:atDates], blanks)
	copy(descriptor[atLabel:], encode(kind, label))
	copy(descriptor[atSectors:], both32(sectors))
	if kind == typeSupplementary {
		copy(descriptor[atEscapes:], joliet)
	}
	// It is the first of a set of one volume.
	copy(descriptor[atSetSize:], slices.Concat(both16(1), both16(1), both16(sector)))
	copy(descriptor[atDates:], bytes.Repeat([]byte("0000000000000000\x00"), 4))
	descriptor[atStructureVersion] = 1
}

func record(start, length int, flags byte, name []byte) []byte {
	epoch := []byte{70, 1, 1, 0, 0, 0, 0}
	r := slices.Concat([]byte{0, 0}, both32(start), both32(length), epoch, []byte{flags, 0, 0}, both16(1), []byte{byte(len(name))}, name)
	r = append(r, make([]byte, len(r)%2)...)
	r[0] = byte(len(r))
	return r
}

// encode returns ASCII text as a descriptor of this kind holds it.
func encode(kind byte, text string) []byte {
	if kind == typePrimary {
		return []byte(text)
	}
	var wide []byte
	for _, c := range []byte(text) {
		wide = append(wide, 0, c)
	}
	return wide
}

func both16(n int) []byte {
	return binary.BigEndian.AppendUint16(binary.LittleEndian.AppendUint16(nil, uint16(n)), uint16(n))
}

func both32(n int) []byte {
	return binary.BigEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(n)), uint32(n))
}
