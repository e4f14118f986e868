// Package chart fetches Helm charts from OCI registries and index repositories,
// with the credentials that the cluster holds for them, and keeps them on disk.
package chart

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// Source says where a chart is, in the terms of a helmChart.source.
type Source struct {
	RepoURL, Path, Chart, Version string
}

// SourceOf returns where a spec's chart is.
func SourceOf(spec svcv1.HelmChart) Source {
	return Source{RepoURL: spec.Source.RepoURL, Path: spec.Source.Path, Chart: spec.Source.Chart, Version: spec.Source.Version}
}

// InvalidError is a fault that only a change to the source mends.
type InvalidError struct{ error }

// location is a Source that has been checked.
type location struct {
	oci  bool
	host string
	// dir is the repository's path on the host: empty, or with a slash before and none after.
	dir     string
	name    string
	version string
}

// locate joins repoURL, path and chart. The last element of the three is the chart's name.
func (s Source) locate() (location, error) {
	parsed, err := url.Parse(strings.TrimSpace(s.RepoURL))
	// No message repeats the URL, which may hold a password.
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "oci" && parsed.Scheme != "https":
		return location{}, errors.New("repoURL is not of the form oci://host/path or https://host/path")
	case parsed.User != nil:
		return location{}, errors.New("repoURL holds a user name or password: put them in a repository Secret")
	case parsed.RawQuery != "" || parsed.Fragment != "":
		return location{}, errors.New("repoURL cannot have a query or a fragment")
	case parsed.Scheme == "https" && s.Chart == "" && strings.HasSuffix(strings.TrimRight(parsed.Path, "/"), ".git"):
		return location{}, errors.New("repoURL is a Git repository: publish the chart to an OCI registry or a Helm repository")
	case parsed.Scheme == "https" && path.Join("/", s.Path, s.Chart) == "/":
		return location{}, errors.New("an https:// repository needs source.chart")
	case strings.TrimSpace(s.Version) == "":
		return location{}, errors.New("source.version is empty")
	}
	dir, name := path.Split(path.Join("/", parsed.Path, s.Path, s.Chart))
	if name == "" {
		return location{}, errors.New("source.chart is needed, since repoURL names no chart")
	}
	return location{
		oci: parsed.Scheme == "oci", host: canonicalHost(parsed.Host),
		dir: strings.TrimSuffix(dir, "/"), name: name, version: strings.TrimSpace(s.Version),
	}, nil
}

func canonicalHost(host string) string {
	return strings.TrimSuffix(strings.ToLower(host), ":443")
}

func (l location) String() string {
	scheme := "https"
	if l.oci {
		scheme = "oci"
	}
	return fmt.Sprintf("%s %s from %s://%s%s", l.name, l.version, scheme, l.host, l.dir)
}

// constraint returns the range that the version stands for, or nil if it names one version or tag.
func (l location) constraint() *semver.Constraints {
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(l.version, "v")); err == nil {
		return nil
	}
	constraint, err := semver.NewConstraint(l.version)
	if err != nil {
		return nil
	}
	return constraint
}

// choose returns the offered version that is spelled as asked for, or else the highest that fits.
func (l location) choose(offered []string) (string, error) {
	var best *semver.Version
	constraint := l.constraint()
	for _, text := range offered {
		if text == l.version {
			return text, nil
		}
		version, err := semver.NewVersion(text)
		if err != nil {
			continue
		}
		fits := strings.TrimPrefix(text, "v") == strings.TrimPrefix(l.version, "v") || constraint != nil && constraint.Check(version)
		if fits && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", errNoVersion
	}
	return best.Original(), nil
}

var errNoVersion = errors.New("the repository has no such version")
