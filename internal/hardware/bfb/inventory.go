package bfb

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
)

const (
	inventoryStart = "This JSON represents"
	inventoryEnd   = "Members@odata.count"
	// maxInventory is the greatest distance between those markers. Real inventories are a few KiB.
	maxInventory = 256 << 10
	// maxVersion is the longest text that passes for a version.
	maxVersion = 128
)

var (
	membersKey  = regexp.MustCompile(`"Members"\s*:`)
	docaRelease = regexp.MustCompile(`^\d+\.\d+\.\d`)
)

// Versions are those of the software in a BFB. One that the inventory lacks is empty.
type Versions struct {
	ATF  string
	UEFI string
	BSP  string
	// DOCA is the release without its build: 2.9.3 for 2.9.3008-1.
	DOCA string
}

type member struct {
	Name    string
	Version string
}

// inventoryFinder is a writer that picks the first JSON inventory out of a
// stream. Which image holds it is not documented, so it is shown them all.
type inventoryFinder struct {
	// window is the recent part of the stream, since the last end marker.
	window   []byte
	versions Versions
}

func (f *inventoryFinder) Write(data []byte) (int, error) {
	if f.versions != (Versions{}) {
		return len(data), nil
	}
	if len(f.window) > 2*maxInventory {
		f.window = append(f.window[:0], f.window[len(f.window)-maxInventory-len(inventoryEnd):]...)
	}
	// A marker may have begun in the previous write.
	from := max(0, len(f.window)-len(inventoryEnd)+1)
	f.window = append(f.window, data...)
	used := 0
	for f.versions == (Versions{}) {
		found := bytes.Index(f.window[from:], []byte(inventoryEnd))
		if found < 0 {
			break
		}
		end := from + found
		f.versions = parseInventory(f.window[max(used, end-maxInventory):end])
		used = end + len(inventoryEnd)
		from = used
	}
	if used > 0 {
		f.window = append(f.window[:0], f.window[used:]...)
	}
	return len(data), nil
}

// parseInventory reads the text in front of an end marker. A script that only
// mentions the markers gives no versions.
func parseInventory(text []byte) Versions {
	start := bytes.LastIndex(text, []byte(inventoryStart))
	if start < 0 {
		return Versions{}
	}
	text = text[start:]
	key := membersKey.FindIndex(text)
	if key == nil {
		return Versions{}
	}
	var members []json.RawMessage
	if json.NewDecoder(bytes.NewReader(text[key[1]:])).Decode(&members) != nil {
		return Versions{}
	}
	var v Versions
	for _, raw := range members {
		var m member
		if json.Unmarshal(raw, &m) != nil || len(m.Version) > maxVersion || strings.ContainsFunc(m.Version, unicode.IsControl) {
			continue
		}
		switch m.Name {
		case "BF3_ATF":
			v.ATF = m.Version
		case "BF3_UEFI":
			v.UEFI = m.Version
		case "BF3_BSP":
			v.BSP = m.Version
		case "DOCA":
			v.DOCA = shortDOCA(m.Version)
		}
	}
	return v
}

func shortDOCA(version string) string {
	if release := docaRelease.FindString(version); release != "" {
		return release
	}
	release, _, _ := strings.Cut(version, "-")
	return release
}
