package pci

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The resource tags of vital product data.
const (
	tagName     = 0x82
	tagReadOnly = 0x90
	tagEnd      = 0x78
	largeTag    = 0x80
)

// ErrVPD means that a card's vital product data cannot be used.
var ErrVPD = errors.New("bad vital product data")

// VPD is a card's vital product data.
type VPD struct {
	Name, PartNumber, Serial string
}

// serialPattern is what can name a Kubernetes object and a file.
var serialPattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?$`)

// ParseVPD reads the content of a function's vpd file.
func ParseVPD(data []byte) (VPD, error) {
	var vpd VPD
	for at := 0; at < len(data) && data[at] != tagEnd; {
		tag, start, size := data[at], at+1, int(data[at]&7)
		if tag&largeTag != 0 {
			if start += 2; start > len(data) {
				return VPD{}, fmt.Errorf("%w: it ends inside a tag", ErrVPD)
			}
			size = int(binary.LittleEndian.Uint16(data[at+1:]))
		}
		if at = start + size; at > len(data) {
			return VPD{}, fmt.Errorf("%w: it ends inside resource %#x", ErrVPD, tag)
		}
		switch tag {
		case tagName:
			vpd.Name = text(data[start:at])
		case tagReadOnly:
			if err := vpd.readKeywords(data[:at], start); err != nil {
				return VPD{}, err
			}
		}
	}
	if !serialPattern.MatchString(vpd.Serial) {
		return VPD{}, fmt.Errorf("%w: %.70q is no serial number", ErrVPD, vpd.Serial)
	}
	return vpd, nil
}

// readKeywords reads from an offset to the end of data, which begins with the first tag.
func (v *VPD) readKeywords(data []byte, at int) error {
	for at < len(data) {
		start := at + 3
		if start > len(data) || start+int(data[at+2]) > len(data) {
			return fmt.Errorf("%w: it ends inside a keyword", ErrVPD)
		}
		keyword, value := string(data[at:at+2]), data[start:start+int(data[at+2])]
		switch at = start + len(value); {
		case keyword == "PN":
			v.PartNumber = text(value)
		case keyword == "SN":
			v.Serial = text(value)
		case keyword == "RV" && len(value) > 0 && sum(data[:start+1]) != 0:
			return fmt.Errorf("%w: its checksum is wrong", ErrVPD)
		}
	}
	return nil
}

func sum(data []byte) (total byte) {
	for _, b := range data {
		total += b
	}
	return total
}

// text drops the padding of a field.
func text(value []byte) string { return strings.ToValidUTF8(strings.Trim(string(value), " \x00"), "?") }

// Marshal returns the data as a card holds it. Each field must be shorter than 256 bytes.
func (v VPD) Marshal() []byte {
	data := append(binary.LittleEndian.AppendUint16([]byte{tagName}, uint16(len(v.Name))), v.Name...)
	var keywords []byte
	for _, field := range [][2]string{{"PN", v.PartNumber}, {"SN", v.Serial}, {"RV", "\x00"}} {
		keywords = append(append(append(keywords, field[0]...), byte(len(field[1]))), field[1]...)
	}
	data = append(binary.LittleEndian.AppendUint16(append(data, tagReadOnly), uint16(len(keywords))), keywords...)
	data[len(data)-1] = -sum(data)
	return append(data, tagEnd)
}

var (
	coresPattern  = regexp.MustCompile(`(?i)\b(\d{1,3}) Arm cores`)
	memoryPattern = regexp.MustCompile(`(?i)\b(\d{1,4}) ?GB (?:on-board )?(?:LP)?DDR`)
)

// Capacity returns the Arm cores and the GiB of memory that the product's name gives. Zero is unknown.
func (v VPD) Capacity() (cores, memoryGiB int) {
	find := func(pattern *regexp.Regexp) (n int) {
		if match := pattern.FindStringSubmatch(v.Name); match != nil {
			n, _ = strconv.Atoi(match[1]) // It has at most four digits.
		}
		return n
	}
	return find(coresPattern), find(memoryPattern)
}
