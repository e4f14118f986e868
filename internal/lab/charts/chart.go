package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"embed"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"
)

//go:embed sample
var sample embed.FS

// Chart is the sample chart under a name and version. It has one DaemonSet, named
// after the release, and a NodePort Service if ports are exposed. Its own values
// are image, message and privileged, and its schema refuses another type for them.
type Chart struct {
	Name    string
	Version string
	// DOCAVersion is the constraint of the annotation dpu.nvidia.com/doca-version, if any.
	DOCAVersion string
	// Files are laid over the sample's, by their path in the chart.
	Files map[string]string
}

func (c Chart) metadata() *chartv2.Metadata {
	metadata := &chartv2.Metadata{APIVersion: chartv2.APIVersionV2, Name: c.Name, Version: c.Version}
	if c.DOCAVersion != "" {
		metadata.Annotations = map[string]string{"dpu.nvidia.com/doca-version": c.DOCAVersion}
	}
	return metadata
}

// Archive packages the chart. The same chart gives the same bytes.
func (c Chart) Archive() ([]byte, error) {
	metadata, err := yaml.Marshal(c.metadata())
	if err != nil {
		return nil, err
	}
	files := map[string]string{"Chart.yaml": string(metadata)}
	err = fs.WalkDir(sample, "sample", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := sample.ReadFile(path)
		files[strings.TrimPrefix(path, "sample/")] = string(content)
		return err
	})
	if err != nil {
		return nil, err
	}
	maps.Copy(files, c.Files)

	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: c.Name + "/" + path, Mode: 0o644, Size: int64(len(files[path]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write([]byte(files[path])); err != nil {
			return nil, err
		}
	}
	err = errors.Join(archive.Close(), zipper.Close())
	return packed.Bytes(), err
}
