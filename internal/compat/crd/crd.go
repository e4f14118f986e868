// Package crd finds CustomResourceDefinitions in documents, and holds them in the
// form in which they are compared.
package crd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/pitcrew/pitcrew/internal/compat/document"
)

const (
	kind       = "CustomResourceDefinition"
	apiVersion = "apiextensions.k8s.io/v1"
	// maxVersions keeps the comparison of every pair of served versions short.
	maxVersions = 64
)

// CRD is a CustomResourceDefinition with the API server's defaults applied.
type CRD struct {
	// File says where the CRD came from.
	File string
	node *document.Node
	// lineless is set for a CRD that nobody can open in an editor.
	lineless bool

	Name, Group, Scope               string
	Kind, ListKind, Plural, Singular string
	ShortNames, Categories           []string
	Conversion                       string
	PreserveUnknownFields            bool
	Versions                         []*Version
	StoredVersions                   []string
}

// Version is one version of a CRD.
type Version struct {
	Name            string
	Line            int32
	Served, Storage bool
	// Schema is never nil: a version without one keeps whatever it is given.
	Schema *Schema
	// Subresources holds the JSON of each subresource's settings, by name.
	Subresources map[string]string
	// SelectableFields holds paths, and PrinterColumns names. Both are sorted.
	SelectableFields, PrinterColumns []string
}

// Version returns the version of a name, or nil.
func (c *CRD) Version(name string) *Version {
	for _, version := range c.Versions {
		if version.Name == name {
			return version
		}
	}
	return nil
}

// Line returns the line of the value under the keys, or of its nearest parent.
func (c *CRD) Line(keys ...string) int32 {
	for ; ; keys = keys[:len(keys)-1] {
		if node := c.node.Get(keys...); node != nil {
			return node.Line
		}
	}
}

// Location returns "file:line", or only the source if it has no lines.
func (c *CRD) Location(line int32) string {
	if c.lineless {
		return c.File
	}
	return fmt.Sprintf("%s:%d", c.File, line)
}

// Object returns the CRD in the API's type.
func (c *CRD) Object() (*apiextensionsv1.CustomResourceDefinition, error) {
	object := &apiextensionsv1.CustomResourceDefinition{}
	if err := json.Unmarshal([]byte(c.node.JSON()), object); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Location(c.Line()), err)
	}
	object.Name = c.Name
	return object, nil
}

// FromObject converts a CRD of the API's type. Source says where it came from.
func FromObject(source string, object *apiextensionsv1.CustomResourceDefinition) (*CRD, error) {
	typed := *object
	typed.APIVersion, typed.Kind, typed.ManagedFields = apiVersion, kind, nil
	data, err := json.Marshal(&typed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	documents, err := document.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	crds, err := Find(source, documents)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	crds[0].lineless = true
	return crds[0], nil
}

// Find returns the CRDs among a file's documents and inside their Lists.
func Find(file string, documents []document.Node) ([]*CRD, error) {
	f := finder{file: file}
	for i := range documents {
		f.visit(&documents[i], false)
	}
	return f.found, f.Err
}

type finder struct {
	document.Decoder
	file  string
	found []*CRD
}

// visit takes an object for a CRD if it is implied: the items of a typed list need no kind.
func (f *finder) visit(n *document.Node, implied bool) {
	var itsKind string
	if node := n.Get("kind"); node != nil {
		itsKind = node.Text
	}
	switch {
	case n.Kind == document.List:
		for i := range n.Children {
			f.visit(&n.Children[i], implied)
		}
	case itsKind == kind, itsKind == "" && implied:
		f.found = append(f.found, f.decode(n))
	case strings.HasSuffix(itsKind, "List") && n.Get("items") != nil:
		f.visit(n.Get("items"), itsKind == kind+"List")
	case itsKind == "" && n.Get("spec", "versions") != nil && n.Get("spec", "names") != nil:
		f.Failf(n, "this looks like a CRD, but lacks kind: %s", kind)
	}
}

func (f *finder) decode(n *document.Node) *CRD {
	if version := f.String(n.Get("apiVersion")); version != apiVersion && version != "" {
		f.Failf(n.Get("apiVersion"), "a CRD must be of %s, not %s", apiVersion, version)
	}
	spec := f.Map(n.Get("spec"))
	names := f.Map(spec.Get("names"))
	c := &CRD{
		File:                  f.file,
		node:                  n,
		Name:                  f.String(n.Get("metadata", "name")),
		Group:                 f.String(spec.Get("group")),
		Scope:                 f.String(spec.Get("scope")),
		Kind:                  f.String(names.Get("kind")),
		Plural:                f.String(names.Get("plural")),
		ShortNames:            asSet(f.Strings(names.Get("shortNames"))),
		Categories:            asSet(f.Strings(names.Get("categories"))),
		Conversion:            cmp.Or(f.String(spec.Get("conversion", "strategy")), string(apiextensionsv1.NoneConverter)),
		PreserveUnknownFields: f.Bool(spec.Get("preserveUnknownFields")),
		StoredVersions:        asSet(f.Strings(n.Get("status", "storedVersions"))),
	}
	c.Singular = cmp.Or(f.String(names.Get("singular")), strings.ToLower(c.Kind))
	c.ListKind = cmp.Or(f.String(names.Get("listKind")), c.Kind+"List")
	if c.Name == "" {
		f.Failf(n, "the CRD has no metadata.name")
	}
	versions := f.Children(spec.Get("versions"), document.List)
	switch {
	case len(versions) == 0:
		f.Failf(n, "CRD %s has no spec.versions", c.Name)
	case len(versions) > maxVersions:
		f.Failf(n, "CRD %s has more than the limit of %d versions", c.Name, maxVersions)
		return c
	}
	for _, node := range versions {
		version := f.decodeVersion(node)
		if c.Version(version.Name) != nil {
			f.Failf(node, "version %s is listed twice", version.Name)
		}
		c.Versions = append(c.Versions, version)
	}
	return c
}

func (f *finder) decodeVersion(n *document.Node) *Version {
	v := &Version{
		Name:         f.String(f.Map(n).Get("name")),
		Line:         n.Line,
		Served:       f.Bool(n.Get("served")),
		Storage:      f.Bool(n.Get("storage")),
		Schema:       decodeSchema(&f.Decoder, f.Map(n.Get("schema")).Get("openAPIV3Schema")),
		Subresources: map[string]string{},
	}
	if v.Name == "" {
		f.Failf(n, "the version has no name")
	}
	if v.Schema == nil {
		v.Schema = &Schema{Node: &document.Node{Kind: document.Map, Line: n.Line}, Type: "object", PreserveUnknownFields: true}
	}
	for _, subresource := range f.Children(n.Get("subresources"), document.Map) {
		if f.Is(subresource, document.Map) {
			v.Subresources[subresource.Key] = subresource.JSON()
		}
	}
	v.SelectableFields = f.pluck(n.Get("selectableFields"), "jsonPath")
	v.PrinterColumns = f.pluck(n.Get("additionalPrinterColumns"), "name")
	return v
}

// pluck returns the values of one key in a list of maps.
func (f *finder) pluck(list *document.Node, key string) []string {
	var values []string
	for _, item := range f.Children(list, document.List) {
		values = append(values, f.String(f.Map(item).Get(key)))
	}
	return asSet(values)
}
