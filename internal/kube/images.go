package kube

import "strings"

// Images says where container images come from.
type Images struct {
	// Own is pitcrew's image, or empty if the manager was not told.
	Own string
	// Mirror is a host[:port][/path] that stands in for every registry, or empty.
	Mirror string
}

// Mirrored returns the reference with the mirror in place of its registry. One
// that is empty, or already points at the mirror, is returned as it is.
func (i Images) Mirrored(ref string) string {
	mirror := strings.TrimSuffix(i.Mirror, "/")
	if mirror == "" || ref == "" || strings.HasPrefix(ref, mirror+"/") {
		return ref
	}
	registry, path, found := strings.Cut(ref, "/")
	if !found || !strings.ContainsAny(registry, ".:") && registry != "localhost" {
		registry, path = "docker.io", ref
	}
	if registry == "docker.io" && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	return mirror + "/" + path
}
