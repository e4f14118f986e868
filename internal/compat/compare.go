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
		c := comparison{config: config, report: report, allowList: allowList, old: old, new: byName[old.Name], reported: map[string]differences{}}
		if c.new == nil {
			c.breaks("crdRemoval", old.Location(old.Line()), "CRD removed : %s", old.Name)
			continue
		}
		c.compareDefinitions()
		c.compareSameVersions()
		c.compareStorageVersions()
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
	// reported holds the changes found so far, by version or pair of versions.
	reported map[string]differences
}

// identity tells one change between two schemas from another.
type identity struct{ path, validation, message string }

type differences map[identity]bool

func (c change) identity() identity {
	return identity{c.at.String(), c.validation, c.message}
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
		c.reported[old.Name] = differences{}
		for _, change := range diff(c.config, c.old, old, c.new, next) {
			finding := change.finding()
			switch {
			case change.validation == fieldRemoval: // crdify lists these with the CRD's own findings.
			case c.allowList.excuses(c.new.Group+"/"+next.Name, c.new.Kind, change.at, change.message):
				continue
			default:
				finding.Section, finding.Version, finding.Path = SameVersion, old.Name, change.at.String()
			}
			c.reported[old.Name][change.identity()] = true
			c.add(finding, change.advisory)
		}
	}
}

// compareStorageVersions checks that a new storage version keeps all that the old one
// held. Without a webhook, the next write of an object prunes it to the new schema,
// whether or not either version is served, and however long they have differed.
func (c *comparison) compareStorageVersions() {
	from, to := c.old.Version(storageVersion(c.old)), c.new.Version(storageVersion(c.new))
	if from == nil || to == nil || from.Name == to.Name || hasWebhook(c.new) {
		return
	}
	pair := pairName(from, to)
	c.reported[pair] = differences{}
	for _, change := range diff(c.config, c.old, from, c.new, to) {
		if id := change.identity(); change.prunes && !c.reported[from.Name][id] {
			c.reported[pair][id] = true
			c.addBetween(pair, change)
		}
	}
}

// compareServedVersions checks that an object written through one served version
// holds under each later one, but for differences that the old CRD had too.
func (c *comparison) compareServedVersions() {
	if c.config.ignoreConversion && hasWebhook(c.new) {
		return
	}
	served := slices.DeleteFunc(slices.Clone(c.new.Versions), func(v *crd.Version) bool { return !v.Served })
	slices.SortFunc(served, func(a, b *crd.Version) int { return version.CompareKubeAwareVersionStrings(a.Name, b.Name) })
	// The differences that a webhook bridged begin to do harm when it goes.
	webhookDropped := hasWebhook(c.old) && !hasWebhook(c.new)
	for i, lower := range served {
		for _, higher := range served[i+1:] {
			known := differences{}
			if from, to := c.old.Version(lower.Name), c.old.Version(higher.Name); !webhookDropped && from != nil && to != nil && from.Served && to.Served {
				for _, change := range diff(c.config, c.old, from, c.old, to) {
					known[change.identity()] = true
				}
			}
			pair := pairName(lower, higher)
			for _, change := range diff(c.config, c.new, lower, c.new, higher) {
				if id := change.identity(); !known[id] && !c.reported[pair][id] {
					c.addBetween(pair, change)
				}
			}
		}
	}
}

func (c *comparison) addBetween(pair string, change change) {
	finding := change.finding()
	finding.Section, finding.Version, finding.Path = ServedVersions, pair, change.at.String()
	c.add(finding, change.advisory)
}

func pairName(from, to *crd.Version) string { return from.Name + " -> " + to.Name }

func hasWebhook(c *crd.CRD) bool { return c.Conversion == "Webhook" }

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
