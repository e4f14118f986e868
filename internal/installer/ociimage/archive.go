package ociimage

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// blobs holds content by its digest.
type blobs map[string][]byte

// WriteArchive writes the indexes, by their references, as a tar archive of an OCI image layout.
func WriteArchive(w io.Writer, indexes map[string]v1.ImageIndex) error {
	stored := blobs{}
	top := v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}
	for _, reference := range slices.Sorted(maps.Keys(indexes)) {
		descriptor, err := partial.Descriptor(indexes[reference])
		if err != nil {
			return err
		}
		descriptor.Annotations = map[string]string{"io.containerd.image.name": reference, "org.opencontainers.image.ref.name": reference}
		top.Manifests = append(top.Manifests, *descriptor)
		if err := stored.addIndex(indexes[reference]); err != nil {
			return err
		}
	}
	index, err := json.Marshal(top)
	if err != nil {
		return err
	}
	entries := []entry{
		regular("oci-layout", 0o644, []byte(`{"imageLayoutVersion":"1.0.0"}`)),
		regular("index.json", 0o644, index),
		directory("blobs", 0o755, 0),
		directory("blobs/sha256", 0o755, 0),
	}
	for _, digest := range slices.Sorted(maps.Keys(stored)) {
		entries = append(entries, regular("blobs/sha256/"+digest, 0o644, stored[digest]))
	}
	return pack(w, entries)
}

func (b blobs) add(digest func() (v1.Hash, error), content func() ([]byte, error)) error {
	hash, err := digest()
	if err == nil && b[hash.Hex] == nil {
		b[hash.Hex], err = content()
	}
	return err
}

func (b blobs) addIndex(index v1.ImageIndex) error {
	manifest, err := index.IndexManifest()
	if err != nil {
		return err
	}
	errs := []error{b.add(index.Digest, index.RawManifest)}
	for _, descriptor := range manifest.Manifests {
		image, err := index.Image(descriptor.Digest)
		if err != nil {
			return err
		}
		layers, err := image.Layers()
		errs = append(errs, err, b.add(image.Digest, image.RawManifest), b.add(image.ConfigName, image.RawConfigFile))
		for _, l := range layers {
			errs = append(errs, b.add(l.Digest, func() ([]byte, error) {
				content, err := l.Compressed()
				if err != nil {
					return nil, err
				}
				defer content.Close()
				return io.ReadAll(content)
			}))
		}
	}
	return errors.Join(errs...)
}
