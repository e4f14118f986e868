package compat

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/compat/document"
)

// Enforcement is what becomes of a validation's findings.
type Enforcement string

// The enforcement levels. Only Error fails a comparison.
const (
	Error Enforcement = "Error"
	Warn  Enforcement = "Warn"
	None  Enforcement = "None"
)

// The validations that more than one file names.
const (
	unhandled     = "unhandled"
	fieldRemoval  = "existingFieldRemoval"
	fieldAddition = "fieldAddition"
	storedObjects = "storedObjects"
)

// validations are the names that a config may list.
var validations = []string{
	// Those of crdify.
	"scope", "storedVersionRemoval", fieldRemoval, "type", "required", "enum", "default", "description", "pattern", "nullable",
	"minimum", "minLength", "minItems", "minProperties", "maximum", "maxLength", "maxItems", "maxProperties",
	// Of a whole CRD.
	"crdRemoval", "names", "shortNameRemoval", "categoryRemoval", "conversionStrategy", "versionRemoval", "storageVersion",
	"subresourceRemoval", "subresourceAddition", "selectableFieldRemoval", "printerColumnRemoval",
	// Of a schema.
	fieldAddition, "additionalProperties", "cel", "format", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems",
	"listType", "listMapKeys", "mapType", "preserveUnknownFields", "intOrString", "embeddedResource", "allOf", "anyOf", "oneOf", "not",
	// Of a cluster.
	storedObjects,
}

// policy is an option of a validation that is either Allow or Disallow.
type policy struct{ validation, option string }

var (
	enumAddition     = policy{"enum", "additionPolicy"}
	patternRemoval   = policy{"pattern", "removalPolicy"}
	nullableAddition = policy{"nullable", "additionPolicy"}
	nullableRemoval  = policy{"nullable", "removalPolicy"}
)

// Config tunes a comparison. The zero value is the default: everything is enforced.
type Config struct {
	// AllowRemovalDeprecations makes it a warning to remove a field whose description says "Deprecated:".
	AllowRemovalDeprecations bool
	// AllowList holds the findings that are known and accepted.
	AllowList []Allowance

	enforcement      map[string]Enforcement
	allowed          map[policy]bool
	ignoreConversion bool
}

// level returns the enforcement of a finding. One that is advisory is never an error.
func (c Config) level(validation string, advisory bool) Enforcement {
	level, listed := c.enforcement[validation]
	if !listed {
		level = Error
	}
	if advisory && level == Error {
		return Warn
	}
	return level
}

// LoadConfig reads a file in crdify's format. As there, unknown keys are ignored.
func LoadConfig(name string) (Config, error) {
	file, err := os.Open(name)
	if err != nil {
		return Config{}, fmt.Errorf("reading the config: %w", err)
	}
	defer file.Close()
	documents, err := document.Read(file)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", name, err)
	}
	d := configDecoder{file: name, config: Config{enforcement: map[string]Enforcement{}, allowed: map[policy]bool{}}}
	if len(documents) > 1 {
		d.Failf(&documents[1], "a config is one document, and a second starts here")
	} else if len(documents) == 1 {
		d.decode(&documents[0])
	}
	if d.Err != nil {
		return Config{}, fmt.Errorf("%s: %w", name, d.Err)
	}
	return d.config, nil
}

type configDecoder struct {
	document.Decoder
	file   string
	config Config
}

func (d *configDecoder) decode(root *document.Node) {
	if root.Kind != document.Map {
		d.Failf(root, "a config must be a map, not %s", root.Kind)
	}
	if level := d.enforcement(root.Get("unhandledEnforcement")); level != "" {
		d.config.enforcement[unhandled] = level
	}
	d.config.ignoreConversion = d.choice(root.Get("conversion"), "None", "Ignore") == "Ignore"
	for _, entry := range d.Children(root.Get("validations"), document.List) {
		name := d.String(d.Map(entry).Get("name"))
		if !slices.Contains(validations, name) {
			d.Failf(entry, "unknown validation %q; the names are %s", name, strings.Join(slices.Sorted(slices.Values(validations)), ", "))
		}
		if d.config.enforcement[name] = d.enforcement(entry.Get("enforcement")); d.config.enforcement[name] == "" {
			d.Failf(entry, "validation %q needs an enforcement: Error, Warn or None", name)
		}
		options := d.Map(entry.Get("configuration"))
		for _, p := range []policy{enumAddition, patternRemoval, nullableAddition, nullableRemoval} {
			if p.validation == name {
				d.config.allowed[p] = d.choice(options.Get(p.option), "Allow", "Disallow") == "Allow"
			}
		}
		for _, allowance := range d.Children(options.Get("allowList"), document.List) {
			d.config.AllowList = append(d.config.AllowList, d.allowance(allowance))
		}
	}
}

func (d *configDecoder) allowance(n *document.Node) Allowance {
	if n.Kind != document.Map {
		d.Failf(n, "an allowList entry must be a map with apiVersion, kind, field and error, not %s", n.Kind)
	}
	a := Allowance{
		APIVersion: d.String(n.Get("apiVersion")),
		Kind:       d.String(n.Get("kind")),
		Field:      d.String(n.Get("field")),
		Error:      d.String(n.Get("error")),
		Location:   fmt.Sprintf("%s:%d", d.file, n.Line),
	}
	if group, version, _ := strings.Cut(a.APIVersion, "/"); group == "" || version == "" || strings.Contains(version, "/") {
		d.Failf(n, "an allowList entry's apiVersion must be GROUP/VERSION, not %q", a.APIVersion)
	}
	return a
}

func (d *configDecoder) enforcement(n *document.Node) Enforcement {
	return Enforcement(d.choice(n, string(Error), string(Warn), string(None)))
}

// choice returns one of the choices, or "" if the value is absent.
func (d *configDecoder) choice(n *document.Node, choices ...string) string {
	value := d.String(n)
	if value != "" && !slices.Contains(choices, value) {
		d.Failf(n, "%s must be one of %s, not %q", n.Key, strings.Join(choices, ", "), value)
	}
	return value
}
