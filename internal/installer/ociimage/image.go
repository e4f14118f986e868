// Package ociimage builds pitcrew's container image without Docker and without
// a base image. The same binaries give the same digest.
package ociimage

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/pem"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	// Entrypoint is the binary's path in the image.
	Entrypoint = "/usr/local/bin/pitcrew"
	// agentName is beside the entrypoint, where the manager looks for it.
	agentName = "pitcrew-linux-arm64"
	user      = 65532
)

// Contents are what an image is made of.
type Contents struct {
	// AMD64 and ARM64 are static Linux builds of pitcrew. Without the first, the image is for arm64 only.
	AMD64, ARM64 []byte
	// Version and Created are recorded in the configuration.
	Version string
	Created time.Time
}

// Build returns an index of one image for each architecture. The arm64 build is
// the DPUs' agent in both, and the two share its layer.
func Build(contents Contents) (v1.ImageIndex, error) {
	if err := checkBinary(contents.ARM64, elf.EM_AARCH64); err != nil {
		return nil, fmt.Errorf("the arm64 binary: %w", err)
	}
	type platform struct {
		architecture string
		entrypoint   entry
	}
	platforms := []platform{{"arm64", entry{Header: tar.Header{Name: Entrypoint[1:], Typeflag: tar.TypeSymlink, Linkname: agentName, Mode: 0o777}}}}
	if contents.AMD64 != nil {
		if err := checkBinary(contents.AMD64, elf.EM_X86_64); err != nil {
			return nil, fmt.Errorf("the amd64 binary: %w", err)
		}
		platforms = slices.Insert(platforms, 0, platform{"amd64", regular(Entrypoint[1:], 0o755, contents.AMD64)})
	}
	base, err := layer(baseEntries()...)
	if err != nil {
		return nil, err
	}
	agent, err := layer(inBin(regular(path.Join(path.Dir(Entrypoint[1:]), agentName), 0o755, contents.ARM64))...)
	if err != nil {
		return nil, err
	}

	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, p := range platforms {
		own, err := layer(inBin(p.entrypoint)...)
		if err != nil {
			return nil, err
		}
		image, err := assemble(contents, p.architecture, base, agent, own)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: p.architecture}}})
	}
	return index, nil
}

// checkBinary refuses what would not start in an image that has no C library.
func checkBinary(content []byte, machine elf.Machine) error {
	binary, err := elf.NewFile(bytes.NewReader(content))
	switch {
	case err != nil:
		return fmt.Errorf("it is not a Linux executable: %w", err)
	case binary.Machine != machine:
		return fmt.Errorf("it is for %s", binary.Machine)
	case slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return fmt.Errorf("it is linked dynamically; build it for %s with CGO_ENABLED=0", machine)
	}
	return nil
}

func assemble(contents Contents, architecture string, layers ...v1.Layer) (v1.Image, error) {
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Created: v1.Time{Time: contents.Created.UTC()}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{Entrypoint},
			User:       fmt.Sprintf("%d:%[1]d", user),
			// Agents run programs that they mount from their machine.
			Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
			Labels: map[string]string{
				"org.opencontainers.image.title":   "pitcrew",
				"org.opencontainers.image.source":  "https://github.com/pitcrew/pitcrew",
				"org.opencontainers.image.version": contents.Version,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layers...)
}

type entry struct {
	tar.Header
	content []byte
}

func regular(name string, mode int64, content []byte) entry {
	return entry{tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: mode, Size: int64(len(content))}, content}
}

func directory(name string, mode int64, owner int) entry {
	return entry{Header: tar.Header{Name: name + "/", Typeflag: tar.TypeDir, Mode: mode, Uid: owner, Gid: owner}}
}

func inBin(file entry) []entry {
	return []entry{directory("usr", 0o755, 0), directory("usr/local", 0o755, 0), directory("usr/local/bin", 0o755, 0), file}
}

// baseEntries take Mozilla's CA roots from a Go module, so go.sum pins them.
func baseEntries() []entry {
	var roots []byte
	for root := range bundle.Roots() {
		// A file of certificates cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return []entry{
		directory("etc", 0o755, 0),
		regular("etc/group", 0o644, fmt.Appendf(nil, "root:x:0:\npitcrew:x:%d:\n", user)),
		regular("etc/passwd", 0o644, fmt.Appendf(nil, "root:x:0:0::/tmp:/sbin/nologin\npitcrew:x:%d:%[1]d::/tmp:/sbin/nologin\n", user)),
		directory("etc/ssl", 0o755, 0),
		directory("etc/ssl/certs", 0o755, 0),
		regular("etc/ssl/certs/ca-certificates.crt", 0o644, roots),
		directory("tmp", 0o1777, 0),
		directory("var", 0o755, 0),
		directory("var/lib", 0o755, 0),
		directory("var/lib/pitcrew", 0o750, user),
	}
}

func layer(entries ...entry) (v1.Layer, error) {
	var packed bytes.Buffer
	if err := pack(&packed, entries); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

// pack writes a tar archive in which nothing depends on when or by whom it was made.
func pack(w io.Writer, entries []entry) error {
	archive := tar.NewWriter(w)
	for _, e := range entries {
		e.ModTime = time.Unix(0, 0)
		if err := archive.WriteHeader(&e.Header); err != nil {
			return err
		}
		if _, err := archive.Write(e.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
