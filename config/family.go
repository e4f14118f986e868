package config

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"
)

// Family is the APIs that one vendor's operator serves. They are switched on and off together.
type Family string

// The families. The maintenance API is in none, and is always on.
const (
	DPU       Family = "dpu"
	NIC       Family = "nic"
	GPU       Family = "gpu"
	DataPlane Family = "dataplane"
)

//go:embed families.yaml
var familiesFile []byte

var familyGroups = sync.OnceValue(func() (groups map[Family][]string) {
	utilruntime.Must(yaml.UnmarshalStrict(familiesFile, &groups))
	return groups
})

// Families is a set of families.
type Families []Family

// AllFamilies returns every family.
func AllFamilies() Families { return Families{DPU, NIC, GPU, DataPlane} }

// ParseFamilies returns the named families, in the order of AllFamilies.
func ParseFamilies(names []string) (Families, error) {
	for _, name := range names {
		if !AllFamilies().Has(Family(name)) {
			return nil, fmt.Errorf("there is no API family %q; there are %s", name, AllFamilies())
		}
	}
	return slices.DeleteFunc(AllFamilies(), func(f Family) bool { return !slices.Contains(names, string(f)) }), nil
}

// FamilyOf returns the family of an API group, or "" if it is in none.
func FamilyOf(group string) Family {
	for family, groups := range familyGroups() {
		if slices.Contains(groups, group) {
			return family
		}
	}
	return ""
}

// Has reports whether the family is in the set.
func (s Families) Has(family Family) bool { return slices.Contains(s, family) }

// Covers reports whether the API group's family is in the set.
func (s Families) Covers(group string) bool { return s.Has(FamilyOf(group)) }

// Without returns the families that are not among the others.
func (s Families) Without(others Families) Families {
	return slices.DeleteFunc(slices.Clone(s), others.Has)
}

// Names returns the families as ParseFamilies takes them.
func (s Families) Names() []string {
	names := make([]string, len(s))
	for i, family := range s {
		names[i] = string(family)
	}
	return names
}

func (s Families) String() string { return strings.Join(s.Names(), ", ") }
