// Package compat judges whether a change to CRDs can break their stored objects or
// their clients. Its validations, messages and config are a superset of crdify's.
//
// Where it cannot tell that a change is harmless, it reports an error.
package compat

import (
	"slices"

	"k8s.io/apimachinery/pkg/version"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

// Compare pairs CRDs by name and reports what changed for the worse. One CRD on
// each side is a pair whatever the names.
func Compare(before, after []*crd.CRD, config Config) *Report {
	report := &Report{CRDs: len(before)}
	allowList := newAllowList(config.AllowList)
	byName := make(map[string]*crd.CRD, len(after))
	for _, c := range after {
		byName[c.Name] = c
	}
	if len(before) == 1 && len(after) == 1 {
		byName[before[0].Name] = after[0]
	}
	for _, old := range before {
		c := comparison{config: config, report: report, allowList: allowList, old: old, new: byName[old.Name]}
		if c.new == nil {
			c.breaks("crdRemoval", old.Location(old.Line()), "CRD removed : %s", old.Name)
			continue
		}
		c.compareDefinitions()
		c.compareSameVersions()
		c.compareServedVersions()
	}
	report.Findings = append(report.Findings, allowList.unused()...)
	report.sort()
	return report
}

// comparison is the work on one pair of CRDs.
type comparison struct {
	config    Config
	report    *Report
	allowList *allowList
	old, new  *crd.CRD
}

func (c *comparison) add(finding Finding, advisory bool) {
	finding.CRD = c.old.Name
	if finding.Level = c.config.level(finding.Validation, advisory); finding.Level != None {
		c.report.Findings = append(c.report.Findings, finding)
	}
}

func (c *comparison) compareSameVersions() {
	for _, old := range c.old.Versions {
		next := c.new.Version(old.Name)
		if next == nil {
			continue
		}
		for _, change := range diff(c.config, c.old, old, c.new, next) {
			finding := change.finding()
			switch {
			case change.validation == fieldRemoval: // crdify lists these with the CRD's own findings.
			case c.allowList.excuses(c.new.Group+"/"+next.Name, c.new.Kind, change.at, change.message):
				continue
			default:
				finding.Section, finding.Version, finding.Path = SameVersion, old.Name, change.at.String()
			}
			c.add(finding, change.advisory)
		}
	}
}

// compareServedVersions checks that an object written through one served version
// holds under each later one, but for differences that the old CRD had too.
func (c *comparison) compareServedVersions() {
	if c.config.ignoreConversion && c.new.Conversion == "Webhook" {
		return
	}
	served := slices.DeleteFunc(slices.Clone(c.new.Versions), func(v *crd.Version) bool { return !v.Served })
	slices.SortFunc(served, func(a, b *crd.Version) int { return version.CompareKubeAwareVersionStrings(a.Name, b.Name) })
	type identity struct{ path, validation, message string }
	for i, lower := range served {
		for _, higher := range served[i+1:] {
			known := map[identity]bool{}
			if from, to := c.old.Version(lower.Name), c.old.Version(higher.Name); from != nil && to != nil && from.Served && to.Served {
				for _, change := range diff(c.config, c.old, from, c.old, to) {
					known[identity{change.at.String(), change.validation, change.message}] = true
				}
			}
			for _, change := range diff(c.config, c.new, lower, c.new, higher) {
				finding := change.finding()
				finding.Section, finding.Version, finding.Path = ServedVersions, lower.Name+" -> "+higher.Name, change.at.String()
				if !known[identity{finding.Path, finding.Validation, finding.Message}] {
					c.add(finding, change.advisory)
				}
			}
		}
	}
}

// missing returns the members of one sorted set that another lacks.
func missing(these, from []string) []string {
	var lacking []string
	for _, value := range these {
		if _, found := slices.BinarySearch(from, value); !found {
			lacking = append(lacking, value)
		}
	}
	return lacking
}
