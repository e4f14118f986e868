package compat

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Formats are the names of the output formats. The first is the default.
var Formats = []string{"plaintext", "markdown", "json", "yaml"}

// Write prints the report in one of the Formats.
func (r *Report) Write(out io.Writer, format string) error {
	switch format {
	case "plaintext":
		return r.writeLines(out, "%s:\n", plainLine)
	case "markdown":
		return r.writeLines(out, "## %s\n\n", markdownLine)
	case "json":
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r.tree())
	case "yaml":
		encoder := yaml.NewEncoder(out)
		encoder.SetIndent(2)
		if err := encoder.Encode(r.tree()); err != nil {
			return err
		}
		return encoder.Close()
	}
	return fmt.Errorf("unknown output format %q", format)
}

// writeLines prints a line for each finding, under headings if there are several CRDs.
func (r *Report) writeLines(out io.Writer, heading string, line func(Finding) string) error {
	buffer := bufio.NewWriter(out)
	several := r.CRDs > 1 || slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.CRD != "" && f.CRD != r.Findings[0].CRD })
	for i, finding := range r.Findings {
		if several && (i == 0 || finding.CRD != r.Findings[i-1].CRD) {
			if i > 0 {
				fmt.Fprintln(buffer)
			}
			if finding.CRD == "" {
				finding.CRD = "config"
			}
			fmt.Fprintf(buffer, heading, finding.CRD)
		}
		fmt.Fprintln(buffer, line(finding))
	}
	return buffer.Flush()
}

func (f Finding) levelName() string {
	if f.Level == Warn {
		return "WARNING"
	}
	return "ERROR"
}

// text is the message, with the location at the end of its first line and any others indented.
func (f Finding) text() string {
	lines := strings.Split(f.Message, "\n")
	if f.Location != "" {
		lines[0] += " (" + f.Location + ")"
	}
	return strings.Join(lines, "\n    ")
}

func plainLine(f Finding) string {
	if f.Section == Definition {
		return fmt.Sprintf("- %s - %s - %s", f.Validation, f.levelName(), f.text())
	}
	return fmt.Sprintf("- %s - %s - %s - %s - %s", f.Version, f.Path, f.Validation, f.levelName(), f.text())
}

var escapeMarkdown = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "`", "\\`", "<", `\<`, "~", `\~`, "](", `]\(`).Replace

func markdownLine(f Finding) string {
	if f.Section == Definition {
		return fmt.Sprintf("- **%s** - `%s` - %s", f.Validation, f.levelName(), escapeMarkdown(f.text()))
	}
	return fmt.Sprintf("- **%s** - *%s* - %s - `%s` - %s", f.Version, escapeMarkdown(f.Path), f.Validation, f.levelName(), escapeMarkdown(f.text()))
}

// tree is crdify's JSON. The keys crd, errorLocations, warningLocations and liveValidation are our additions.
type tree struct {
	CRD           []result        `json:"crdValidation" yaml:"crdValidation"`
	SameVersion   []versionResult `json:"sameVersionValidation" yaml:"sameVersionValidation"`
	ServedVersion []versionResult `json:"servedVersionValidation" yaml:"servedVersionValidation"`
	Live          []objectResult  `json:"liveValidation,omitempty" yaml:"liveValidation,omitempty"`
}

type versionResult struct {
	CRD        string           `json:"crd" yaml:"crd"`
	Version    string           `json:"version" yaml:"version"`
	Properties []propertyResult `json:"propertyComparisons" yaml:"propertyComparisons"`
}

type propertyResult struct {
	Property string   `json:"property" yaml:"property"`
	Results  []result `json:"comparisonResults" yaml:"comparisonResults"`
}

type result struct {
	CRD              string   `json:"crd,omitempty" yaml:"crd,omitempty"`
	Name             string   `json:"name" yaml:"name"`
	Errors           []string `json:"errors,omitempty" yaml:"errors,omitempty"`
	Warnings         []string `json:"warnings,omitempty" yaml:"warnings,omitempty"`
	ErrorLocations   []string `json:"errorLocations,omitempty" yaml:"errorLocations,omitempty"`
	WarningLocations []string `json:"warningLocations,omitempty" yaml:"warningLocations,omitempty"`
}

type objectResult struct {
	CRD      string   `json:"crd" yaml:"crd"`
	Version  string   `json:"version" yaml:"version"`
	Object   string   `json:"object" yaml:"object"`
	Errors   []string `json:"errors,omitempty" yaml:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty" yaml:"warnings,omitempty"`
}

// tree groups the findings, which are sorted.
func (r *Report) tree() tree {
	t := tree{CRD: []result{}, SameVersion: []versionResult{}, ServedVersion: []versionResult{}}
	for _, f := range r.Findings {
		switch f.Section {
		case Definition:
			addResult(&t.CRD, f.CRD, f)
		case SameVersion:
			addVersionResult(&t.SameVersion, f)
		case ServedVersions:
			addVersionResult(&t.ServedVersion, f)
		case Live:
			object := group(&t.Live, objectResult{CRD: f.CRD, Version: f.Version, Object: f.Path}, func(o objectResult) bool {
				return o.CRD == f.CRD && o.Version == f.Version && o.Object == f.Path
			})
			if f.Level == Error {
				object.Errors = append(object.Errors, f.Message)
			} else {
				object.Warnings = append(object.Warnings, f.Message)
			}
		}
	}
	return t
}

func addVersionResult(versions *[]versionResult, f Finding) {
	version := group(versions, versionResult{CRD: f.CRD, Version: f.Version}, func(v versionResult) bool { return v.CRD == f.CRD && v.Version == f.Version })
	property := group(&version.Properties, propertyResult{Property: f.Path}, func(p propertyResult) bool { return p.Property == f.Path })
	addResult(&property.Results, "", f)
}

func addResult(results *[]result, crd string, f Finding) {
	r := group(results, result{CRD: crd, Name: f.Validation}, func(r result) bool { return r.CRD == crd && r.Name == f.Validation })
	if f.Level == Error {
		r.Errors, r.ErrorLocations = append(r.Errors, f.Message), append(r.ErrorLocations, f.Location)
	} else {
		r.Warnings, r.WarningLocations = append(r.Warnings, f.Message), append(r.WarningLocations, f.Location)
	}
}

// group returns the last item if it fits, and otherwise appends a fresh one.
func group[T any](items *[]T, fresh T, fits func(T) bool) *T {
	if n := len(*items); n == 0 || !fits((*items)[n-1]) {
		*items = append(*items, fresh)
	}
	return &(*items)[len(*items)-1]
}
