package compat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/compat/live"
)

// Section is the part of a report that a finding belongs to.
type Section int

// The sections, in the order in which they are printed.
const (
	// Definition holds what concerns a CRD as a whole, removed fields, and the config.
	Definition Section = iota
	// SameVersion holds the changes to one version's schema.
	SameVersion
	// ServedVersions holds the new differences between two served versions, and
	// what a new storage version would prune.
	ServedVersions
	// Live holds the stored objects that the new schema would reject or prune.
	Live
)

// Finding is one line of a report.
type Finding struct {
	// CRD is empty in a finding about the config.
	CRD     string
	Section Section
	// Version is like "v1" or "v1alpha1 -> v1". Path is a schema's path or, in Live,
	// an object's name. Both are empty in Definition.
	Version, Path string
	Validation    string
	// Level is Error or Warn.
	Level   Enforcement
	Message string
	// Location is "file:line": in the old file for what was removed, otherwise in the new.
	Location string
}

// Report is the outcome of a comparison.
type Report struct {
	// CRDs counts those of the old side.
	CRDs     int
	Findings []Finding
}

// Count returns the number of findings at a level.
func (r *Report) Count(level Enforcement) (count int) {
	for _, finding := range r.Findings {
		if finding.Level == level {
			count++
		}
	}
	return count
}

// AddLive adds what a check of stored objects found.
func (r *Report) AddLive(result live.Result, config Config) {
	for _, problem := range result.Problems {
		if level := config.level(storedObjects, problem.Advisory); level != None {
			r.Findings = append(r.Findings, Finding{
				CRD: problem.CRD, Section: Live, Version: problem.Version, Path: problem.Object,
				Validation: storedObjects, Level: level, Message: problem.Message,
			})
		}
	}
	r.sort()
}

// sort orders by content, so that the order of the input is of no account. The
// config's findings come last, in the order of its entries.
func (r *Report) sort() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		if a.CRD == "" || b.CRD == "" {
			return strings.Compare(b.CRD, a.CRD)
		}
		return cmp.Or(
			strings.Compare(a.CRD, b.CRD), cmp.Compare(a.Section, b.Section), strings.Compare(a.Version, b.Version),
			strings.Compare(a.Path, b.Path), strings.Compare(a.Validation, b.Validation), strings.Compare(a.Message, b.Message),
		)
	})
}
