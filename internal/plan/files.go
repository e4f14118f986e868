package plan

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pitcrew/pitcrew/internal/compat/document"
)

// maxObjects is far above what a fleet of 3,000 hosts is described by.
const maxObjects = 50_000

// Manifest is one object as a file has it.
type Manifest struct {
	*unstructured.Unstructured
	// Source is the file and the line.
	Source string
}

// String names the object and where it is from.
func (m Manifest) String() string {
	return fmt.Sprintf("%s: %s %s", m.Source, m.GetKind(), m.GetName())
}

// Files says where to read manifests.
type Files struct {
	// Paths are files, folders, or "-" for Stdin.
	Paths []string
	// Recursive also reads the folders within a folder.
	Recursive bool
	Stdin     io.Reader
}

// Read returns the objects in the order in which kubectl would apply them.
func (f Files) Read() ([]Manifest, error) {
	var all []Manifest
	for i, path := range f.Paths {
		names, err := f.expand(path)
		if err != nil {
			return nil, err
		}
		if path == "-" && slices.Contains(f.Paths[:i], path) {
			return nil, errors.New("standard input can be read only once")
		}
		for _, name := range names {
			if all, err = f.readFile(all, name); err != nil {
				return nil, err
			}
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("no object found in %s", strings.Join(f.Paths, ", "))
	}
	return all, nil
}

func (f Files) expand(root string) ([]string, error) {
	if root == "-" {
		return []string{root}, nil
	}
	if strings.Contains(root, "://") {
		return nil, fmt.Errorf("%s: URLs are not read; download it, or pipe it to -f -", root)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var names []string
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case entry.IsDir() && name != "." && (hidden || !f.Recursive):
			return fs.SkipDir
		case !entry.IsDir() && !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			names = append(names, filepath.Join(root, name))
		}
		return nil
	})
	return names, err
}

func (f Files) readFile(all []Manifest, name string) ([]Manifest, error) {
	source := f.Stdin
	if name == "-" {
		name = "stdin"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	documents, err := document.Read(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return collect(all, name, documents)
}

// collect opens Lists, and arrays such as jq writes.
func collect(all []Manifest, file string, nodes []document.Node) ([]Manifest, error) {
	for i := range nodes {
		node, err := &nodes[i], error(nil)
		source := fmt.Sprintf("%s:%d", file, node.Line)
		text := func(keys ...string) string {
			if value := node.Get(keys...); value != nil && value.Kind == document.String {
				return value.Text
			}
			return ""
		}
		switch items := node.Get("items"); {
		case node.Kind == document.List:
			all, err = collect(all, file, node.Children)
		case node.Kind != document.Map:
			err = fmt.Errorf("%s: this is %s, not an object", source, node.Kind)
		case strings.HasSuffix(text("kind"), "List") && text("metadata", "name") == "":
			if items != nil {
				all, err = collect(all, file, items.Children)
			}
		case text("apiVersion") == "" || text("kind") == "" || text("metadata", "name") == "":
			err = fmt.Errorf("%s: an object needs apiVersion, kind and metadata.name, each as a string", source)
		case len(all) == maxObjects:
			err = fmt.Errorf("%s: more than the limit of %d objects", source, maxObjects)
		default:
			object := &unstructured.Unstructured{}
			if err = object.UnmarshalJSON([]byte(node.JSON())); err != nil {
				// The decoder's message quotes the object, which may be a Secret.
				err = fmt.Errorf("%s: %s %s has an apiVersion or metadata that cannot be read", source, text("kind"), text("metadata", "name"))
			}
			all = append(all, Manifest{object, source})
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
