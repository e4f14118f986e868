package ociimage

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func executable(t *testing.T, machine elf.Machine, segment elf.ProgType) []byte {
	t.Helper()
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT), Ehsize: 64, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01") // 64-bit, little-endian, version 1
	data, err := binary.Append(nil, binary.LittleEndian, header)
	require.NoError(t, err)
	data, err = binary.Append(data, binary.LittleEndian, elf.Prog64{Type: uint32(segment)})
	require.NoError(t, err)
	return data
}

// unpack returns each file's content, or for a link its target.
func unpack(t *testing.T, r io.Reader) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		if header.Typeflag != tar.TypeDir {
			files[header.Name] = append(content, header.Linkname...)
		}
	}
}

func TestTheArchiveIsAReproducibleLayoutWithTheAgentInBothImages(t *testing.T) {
	contents := Contents{AMD64: executable(t, elf.EM_X86_64, elf.PT_LOAD), ARM64: executable(t, elf.EM_AARCH64, elf.PT_LOAD), Version: "v1"}
	var archives [2]bytes.Buffer
	for i := range archives {
		index, err := Build(contents)
		require.NoError(t, err)
		require.NoError(t, WriteArchive(&archives[i], map[string]v1.ImageIndex{"localhost/pitcrew:v1": index}))
	}
	require.Equal(t, archives[0].Bytes(), archives[1].Bytes())

	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "blobs", "sha256"), 0o700))
	for name, content := range unpack(t, &archives[0]) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	top, err := layout.ImageIndexFromPath(dir)
	require.NoError(t, err)
	require.NoError(t, validate.Index(top))
	named, err := top.IndexManifest()
	require.NoError(t, err)
	index, err := top.ImageIndex(named.Manifests[0].Digest)
	require.NoError(t, err)
	platforms, err := index.IndexManifest()
	require.NoError(t, err)

	entrypoints := map[string][]byte{}
	for _, descriptor := range platforms.Manifests {
		image, err := index.Image(descriptor.Digest)
		require.NoError(t, err)
		files := unpack(t, mutate.Extract(image))
		entrypoints[descriptor.Platform.String()] = files[Entrypoint[1:]]
		assert.Equal(t, contents.ARM64, files["usr/local/bin/pitcrew-linux-arm64"])
		assert.True(t, x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"]))
	}
	assert.Equal(t, map[string][]byte{"linux/amd64": contents.AMD64, "linux/arm64": []byte(agentName)}, entrypoints)
}

func TestABinaryThatWouldNotStartIsRefused(t *testing.T) {
	arm64 := executable(t, elf.EM_AARCH64, elf.PT_LOAD)
	for message, contents := range map[string]Contents{
		"the arm64 binary: it is not a Linux executable": {ARM64: []byte("#!/bin/sh")},
		"the amd64 binary: it is for EM_AARCH64":         {ARM64: arm64, AMD64: arm64},
		"the amd64 binary: it is linked dynamically":     {ARM64: arm64, AMD64: executable(t, elf.EM_X86_64, elf.PT_INTERP)},
	} {
		_, err := Build(contents)
		assert.ErrorContains(t, err, message)
	}
}
