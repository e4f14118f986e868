package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMirrorReplacesTheRegistryOnce(t *testing.T) {
	images := Images{Mirror: "mirror.example:5000/site/"}
	for ref, want := range map[string]string{
		"nvcr.io/nvidia/doca:1":   "mirror.example:5000/site/nvidia/doca:1",
		"localhost/pause@sha256:": "mirror.example:5000/site/pause@sha256:",
		"rocm/exporter:v1":        "mirror.example:5000/site/rocm/exporter:v1",
		"busybox:1.36":            "mirror.example:5000/site/library/busybox:1.36",
		"docker.io/busybox":       "mirror.example:5000/site/library/busybox",
		"":                        "",
	} {
		assert.Equal(t, want, images.Mirrored(ref))
		assert.Equal(t, want, images.Mirrored(want))
		assert.Equal(t, ref, Images{}.Mirrored(ref))
	}
}
