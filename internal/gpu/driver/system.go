// Package driver turns a DeviceConfig into what Kernel Module Management needs
// to build, sign and load its driver: a Module, and a Dockerfile for each OS.
package driver

import (
	"embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
)

//go:embed dockerfiles/*.tmpl
var dockerfileFiles embed.FS

var (
	dockerfiles = template.Must(template.ParseFS(dockerfileFiles, "dockerfiles/*.tmpl"))

	releaseNumber = regexp.MustCompile(`(\d+\.\d+)(?:\.(\d+))?`)
	codenames     = map[string]string{"20.04": "focal", "22.04": "jammy", "24.04": "noble"}
)

const (
	ubuntu = "ubuntu"
	coreOS = "coreos"
)

// system is an operating system that a driver can be built for.
type system struct {
	family, release string
	point           int
}

// OpenShift reports whether a Node runs OpenShift's operating system.
func OpenShift(node *corev1.Node) bool {
	image := strings.ToLower(node.Status.NodeInfo.OSImage)
	return strings.Contains(image, coreOS) && strings.Contains(image, "red hat")
}

func systemOf(node *corev1.Node) (system, error) {
	image := node.Status.NodeInfo.OSImage
	if number := releaseNumber.FindStringSubmatch(image); number != nil {
		point, _ := strconv.Atoi(number[2]) // Zero if there is none.
		switch {
		case OpenShift(node):
			return system{coreOS, number[1], point}, nil
		case strings.Contains(strings.ToLower(image), ubuntu) && codenames[number[1]] != "":
			return system{ubuntu, number[1], point}, nil
		}
	}
	return system{}, fmt.Errorf("drivers are built for Ubuntu 20.04, 22.04 and 24.04 and for Red Hat CoreOS, not for %q", image)
}

func (s system) String() string { return s.family + "-" + s.release }

func (s system) defaultVersion() string {
	switch {
	case s.family == coreOS:
		return "6.2.2"
	case s.release == "20.04" || (s.release == "22.04" && s.point < 5):
		return "6.1.3"
	}
	return "6.3.3"
}

// modulesDir is where a build leaves the modules that it made.
func (s system) modulesDir() string {
	if s.family == coreOS {
		return "/opt/lib/modules/${KERNEL_FULL_VERSION}/extra/"
	}
	return "/opt/lib/modules/${KERNEL_FULL_VERSION}/updates/dkms/"
}

// dockerfile returns the recipe for a module. The version and the repository reach it as build arguments.
func (s system) dockerfile(module, registry string) (string, error) {
	var text strings.Builder
	err := dockerfiles.ExecuteTemplate(&text, s.family+".tmpl", struct {
		Registry, Release, Codename, Module string
		GIM                                 bool
	}{strings.TrimSuffix(registry, "/"), s.release, codenames[s.release], module, module == gim})
	return text.String(), err
}
