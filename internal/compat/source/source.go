// Package source loads CRDs from files, folders, standard input, git and clusters.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
	"github.com/pitcrew/pitcrew/internal/compat/document"
)

const (
	standardInput = "-"
	// wholeCluster stands for the installed counterparts of the other side's CRDs.
	wholeCluster = "kube://"
)

// Loader resolves the names of sources.
type Loader struct {
	Stdin io.Reader
	// Cluster is called only for a kube:// source.
	Cluster func() (*rest.Config, error)
}

// Pair loads both sides of a comparison, at the same time where it can.
func (l Loader) Pair(ctx context.Context, oldSource, newSource string) (before, after []*crd.CRD, err error) {
	switch {
	case oldSource == standardInput && newSource == standardInput:
		return nil, nil, errors.New("only one of OLD and NEW can be standard input")
	case oldSource == wholeCluster:
		if after, err = l.start(ctx, newSource)(); err != nil {
			return nil, nil, err
		}
		before, err = l.installed(ctx, after)
		return before, after, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	awaitOld, awaitNew := l.start(ctx, oldSource), l.start(ctx, newSource)
	if before, err = awaitOld(); err != nil {
		return nil, nil, err
	}
	after, err = awaitNew()
	return before, after, err
}

// start loads in the background, since nothing interrupts the read of a pipe or a terminal.
func (l Loader) start(ctx context.Context, source string) (await func() ([]*crd.CRD, error)) {
	var crds []*crd.CRD
	done := make(chan error, 1)
	go func() {
		var err error
		crds, err = l.Load(ctx, source)
		done <- err
	}()
	return func() ([]*crd.CRD, error) {
		select {
		case err := <-done:
			return crds, err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Load returns a source's CRDs in the order of their names. It is an error if there is none.
func (l Loader) Load(ctx context.Context, source string) (crds []*crd.CRD, err error) {
	scheme, rest, isURL := strings.Cut(source, "://")
	switch {
	case source == "":
		err = errors.New("a source cannot be empty")
	case source == standardInput:
		source = "stdin"
		crds, err = read(source, l.Stdin)
	case !isURL:
		crds, err = loadPath(source)
	case scheme == "file":
		crds, err = loadPath(unescape(rest))
	case scheme == "git":
		crds, err = loadGit(ctx, rest)
	case scheme == "kube":
		crds, err = l.loadKube(ctx, rest)
	default:
		err = fmt.Errorf("%s: unknown scheme %q: use a path, -, file://, git:// or kube://", source, scheme)
	}
	if err != nil {
		return nil, err
	}
	if len(crds) == 0 {
		return nil, fmt.Errorf("%s: no CRD found: nothing there has kind: CustomResourceDefinition", source)
	}
	slices.SortStableFunc(crds, func(a, b *crd.CRD) int { return strings.Compare(a.Name, b.Name) })
	for i, second := range crds[1:] {
		if first := crds[i]; first.Name == second.Name {
			return nil, fmt.Errorf("CRD %s is defined twice, at %s and %s", first.Name, first.Location(first.Line()), second.Location(second.Line()))
		}
	}
	return crds, nil
}

// unescape decodes a part of a URL. A % that starts no escape is meant as itself.
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

func read(name string, r io.Reader) ([]*crd.CRD, error) {
	documents, err := document.Read(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	crds, err := crd.Find(name, documents)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return crds, nil
}

func loadPath(root string) ([]*crd.CRD, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return loadFile(root)
	}
	var crds []*crd.CRD
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case entry.IsDir() && name != "." && hidden(name):
			return fs.SkipDir
		case entry.IsDir() || !isManifest(name):
			return nil
		}
		found, err := loadFile(filepath.Join(root, name))
		crds = append(crds, found...)
		return err
	})
	return crds, err
}

func loadFile(name string) ([]*crd.CRD, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(name, file)
}

// isManifest reports whether a file is read, given its path inside a folder.
func isManifest(name string) bool {
	return !hidden(name) && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func hidden(name string) bool { return strings.Contains("/"+name, "/.") }
