// Package installer installs, upgrades and removes pitcrew, with the embedded
// chart and the checks that Helm cannot make. The chart's hooks run the same checks.
package installer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/deploy"
	"github.com/pitcrew/pitcrew/internal/version"
)

// Values are values for the chart.
type Values = map[string]any

// Chart returns the embedded chart, at this binary's version.
func Chart() (*chartv2.Chart, error) {
	files, err := deploy.ChartFiles()
	if err != nil {
		return nil, err
	}
	var buffered []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(files)) {
		buffered = append(buffered, &archive.BufferedFile{Name: name, Data: files[name]})
	}
	chart, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, fmt.Errorf("loading the chart: %w", err)
	}
	// An image's tag cannot have the plus of a version's build metadata.
	chart.Metadata.AppVersion = strings.ReplaceAll(version.Version, "+", "_")
	if release, err := semver.StrictNewVersion(strings.TrimPrefix(version.Version, "v")); err == nil {
		chart.Metadata.Version = release.String()
	}
	return chart, nil
}

// Scope is what the checks need to know of an installation.
type Scope struct {
	Namespace        string
	Families         config.Families
	IgnoredOperators []string
	// CSI is whether the release has the hosts' CSI driver.
	CSI bool
}

// scopeOf checks the values against the chart's schema, and reads them over its defaults.
func scopeOf(chart *chartv2.Chart, namespace string, values Values) (Scope, error) {
	merged, err := chartutil.ToRenderValues(chart, values, common.ReleaseOptions{}, nil)
	if err != nil {
		return Scope{}, err
	}
	data, err := json.Marshal(merged["Values"])
	if err != nil {
		return Scope{}, err
	}
	var read struct {
		Families        map[config.Family]bool `json:"families"`
		IgnoreOperators []string               `json:"ignoreOperators"`
		CSI             struct {
			Enabled bool `json:"enabled"`
		} `json:"csi"`
	}
	if err := json.Unmarshal(data, &read); err != nil {
		return Scope{}, err
	}
	on := slices.DeleteFunc(config.AllFamilies(), func(family config.Family) bool { return !read.Families[family] })
	return Scope{Namespace: namespace, Families: on, IgnoredOperators: read.IgnoreOperators, CSI: read.CSI.Enabled}, nil
}

// FamilyValues switches these families on, and the others off.
func FamilyValues(on config.Families) Values {
	families := Values{}
	for _, family := range config.AllFamilies() {
		families[string(family)] = on.Has(family)
	}
	return Values{"families": families}
}

// ImageValues names pitcrew's image, as repository[:tag][@digest].
func ImageValues(reference string) Values {
	repository, digest, _ := strings.Cut(reference, "@")
	tag := ""
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		repository, tag = repository[:colon], repository[colon+1:]
	}
	return Values{"image": Values{"repository": repository, "tag": tag, "digest": digest}}
}
