package redfish

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a BMC firmware version, such as BF-24.10-17.
type Version struct{ Year, Month, Build int }

var versionPattern = regexp.MustCompile(`^(?i:BF)-(\d{1,4})\.(\d{1,2})(?:[.-]\w+?)??-(\d{1,6})(?:[-_.+].*)?$`)

// ParseVersion reads a BMC firmware version. A release tag before the build
// number, as in BF-24.10-LTSU1-3, and a suffix after it are ignored.
func ParseVersion(text string) (Version, error) {
	match := versionPattern.FindStringSubmatch(clean(text))
	if match == nil {
		return Version{}, fmt.Errorf("%.60q is not a BMC firmware version like BF-24.10-17", text)
	}
	var v Version
	for i, into := range []*int{&v.Year, &v.Month, &v.Build} {
		*into, _ = strconv.Atoi(match[i+1]) // The pattern admits only a few digits.
	}
	return v, nil
}

// Less reports whether v is older than other.
func (v Version) Less(other Version) bool {
	return cmp.Or(cmp.Compare(v.Year, other.Year), cmp.Compare(v.Month, other.Month), cmp.Compare(v.Build, other.Build)) < 0
}

func (v Version) String() string {
	return fmt.Sprintf("BF-%02d.%02d-%d", v.Year, v.Month, v.Build)
}
