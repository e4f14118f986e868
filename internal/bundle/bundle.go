// Package bundle collects a cluster's state for whoever helps with it, with secrets removed.
//
// It never asks for the content of a Secret or a ConfigMap.
package bundle

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// Bundle is what has been collected. It is kept in memory, since a secret that is found last must be removed from what came first.
type Bundle struct {
	// Problems says what could not be collected.
	Problems []string

	scrubber *scrubber
	taken    time.Time
	// files holds text, or decoded JSON that is written as its name's extension says.
	files map[string]any
}

func newBundle() *Bundle {
	return &Bundle{scrubber: newScrubber(), taken: time.Now(), files: map[string]any{}}
}

// note records an error, if there is one, and reports whether there was none.
func (b *Bundle) note(what string, err error) bool {
	if err != nil {
		b.Problems = append(b.Problems, b.scrubber.text(fmt.Sprintf("%s: %v", what, err)))
	}
	return err == nil
}

func (b *Bundle) addText(name, text string) { b.files[name] = b.scrubber.text(text) }

// addReport adds the output of one of pitcrew's commands.
func (b *Bundle) addReport(name string, report any) {
	var decoded any
	data, err := json.Marshal(report)
	if b.note(name, errors.Join(err, json.Unmarshal(data, &decoded))) {
		b.files[name] = rewrite(decoded, b.scrubber.text)
	}
}

// Write writes the bundle as a gzipped tar file, with everything in the folder pitcrew-support.
func (b *Bundle) Write(out io.Writer) error {
	if len(b.Problems) > 0 {
		b.files["problems.txt"] = strings.Join(b.Problems, "\n") + "\n"
	}
	remove := b.scrubber.remover()
	zipped := gzip.NewWriter(out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		data, err := encode(name, rewrite(b.files[name], remove))
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: path.Join("pitcrew-support", name), Mode: 0o600, Size: int64(len(data)), ModTime: b.taken})
		}
		if err == nil {
			_, err = archive.Write(data)
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", name, err)
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

func encode(name string, content any) ([]byte, error) {
	if text, isText := content.(string); isText {
		return []byte(text), nil
	}
	if path.Ext(name) == ".json" {
		return json.MarshalIndent(content, "", "  ")
	}
	return yaml.Marshal(content)
}
