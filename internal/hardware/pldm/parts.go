package pldm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Part is a kind of firmware, by the word that marks its images.
type Part string

// The parts that are recognised.
const (
	ERoT  Part = "EROT"
	BMC   Part = "BMC_BF4"
	SBIOS Part = "SBIOS"
	NIC   Part = "CX9"
)

// parts has the root of trust first, since its images also name the chip that it guards.
var parts = []Part{ERoT, BMC, SBIOS, NIC}

// Part returns what the component is for, or "".
func (c Component) Part() Part {
	names := strings.ToUpper(strings.Join(c.Sets, " ") + " " + c.Version)
	if i := slices.IndexFunc(parts, func(part Part) bool { return strings.Contains(names, string(part)) }); i >= 0 {
		return parts[i]
	}
	return ""
}

// Find returns the first component that is for a part.
func (p Package) Find(part Part) (Component, bool) {
	if i := slices.IndexFunc(p.Components, func(c Component) bool { return c.Part() == part }); i >= 0 {
		return p.Components[i], true
	}
	return Component{}, false
}

// Versions holds the firmware versions of a BlueField-4. Empty means absent or unknown.
type Versions struct{ BMC, ERoT, SBIOS, NIC string }

// Versions returns the version of each part that the package has.
func (p Package) Versions() Versions {
	of := func(part Part) string {
		c, _ := p.Find(part)
		return c.Version
	}
	return Versions{BMC: of(BMC), ERoT: of(ERoT), SBIOS: of(SBIOS), NIC: of(NIC)}
}

// Difference is a part whose firmware is not the wanted one.
type Difference struct{ Name, Has, Wants string }

func (d Difference) String() string {
	return d.Name + " is " + cmp.Or(d.Has, "unknown") + ", not " + d.Wants
}

// Differences lists where v is not as wanted. A part with no wanted version may have any.
func (v Versions) Differences(wanted Versions) []Difference {
	return slices.DeleteFunc([]Difference{
		{"BMC", v.BMC, wanted.BMC}, {"ERoT", v.ERoT, wanted.ERoT}, {"SBIOS", v.SBIOS, wanted.SBIOS}, {"NIC", v.NIC, wanted.NIC},
	}, func(d Difference) bool { return d.Wants == "" || strings.EqualFold(d.Has, d.Wants) })
}

var digits = regexp.MustCompile(`\d+`)

// Downgrade reports whether the wanted version is certainly the older one: the
// two differ only in their numbers, and the first that differs is lower.
func (d Difference) Downgrade() bool {
	if digits.ReplaceAllString(d.Has, "0") != digits.ReplaceAllString(d.Wants, "0") {
		return false
	}
	return slices.CompareFunc(digits.FindAllString(d.Wants, -1), digits.FindAllString(d.Has, -1), func(a, b string) int {
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	}) < 0
}
