// Package config holds the manifests that install pitcrew, embedded so that the
// binary needs no checkout.
package config

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ServiceAccount is the name of the manager's ServiceAccount.
const ServiceAccount = "pitcrew"

// ServicesAccount is the ServiceAccount as which charts are installed in the management cluster.
const ServicesAccount = "pitcrew-services"

// defaultNamespace is the namespace that the files are written for.
const defaultNamespace = "dpf-operator-system"

//go:embed crd/*.yaml install/*.yaml rbac/*.yaml families.yaml
var files embed.FS

// Files returns the manifests as they are in this directory, for the chart.
func Files() fs.FS { return files }

// CRDs returns the definition of every kind.
func CRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	return decode[apiextensionsv1.CustomResourceDefinition](defaultNamespace, "crd/*.yaml")
}

// CRDsOf returns the definitions of the kinds that have these names. It spares a manager's start the decoding of the rest.
func CRDsOf(kinds ...string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	names, err := fs.Glob(files, "crd/*.yaml")
	if err != nil {
		return nil, err
	}
	var wanted []string
	for _, name := range names {
		data, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		// Only spec.names.kind is indented so.
		_, rest, _ := bytes.Cut(data, []byte("\n    kind: "))
		if kind, _, _ := bytes.Cut(rest, []byte("\n")); slices.Contains(kinds, string(kind)) {
			wanted = append(wanted, name)
		}
	}
	return decode[apiextensionsv1.CustomResourceDefinition](defaultNamespace, wanted...)
}

// Objects returns everything but the CRDs that a manager in the namespace
// needs, in an order in which it can be created.
func Objects(namespace string) ([]*unstructured.Unstructured, error) {
	if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
		return nil, fmt.Errorf("namespace %q: %s", namespace, strings.Join(problems, "; "))
	}
	return decode[unstructured.Unstructured](namespace, "install/namespace.yaml", "install/identity.yaml", "rbac/*.yaml", "install/*-policy.yaml")
}

// decode reads every document of the matching files, moved to the namespace.
func decode[T any](namespace string, patterns ...string) ([]*T, error) {
	var objects []*T
	for _, pattern := range patterns {
		names, err := fs.Glob(files, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			data, err := files.ReadFile(name)
			if err != nil {
				return nil, err
			}
			// Quoted, since a namespace may be called "123" or "no".
			data = bytes.ReplaceAll(data, []byte(": "+defaultNamespace+"\n"), fmt.Appendf(nil, ": %q\n", namespace))
			decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data))
			for {
				var object *T
				err := decoder.Decode(&object)
				if errors.Is(err, io.EOF) {
					break
				}
				if err != nil {
					return nil, fmt.Errorf("reading %s: %w", name, err)
				}
				if object != nil {
					objects = append(objects, object)
				}
			}
		}
	}
	return objects, nil
}
