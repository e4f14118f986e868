// Package deploy holds the Helm chart, embedded so that the binary needs no checkout.
package deploy

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/pitcrew/pitcrew/config"
)

//go:embed chart/Chart.yaml chart/values.yaml chart/values.schema.json all:chart/templates
var chart embed.FS

//go:embed monitoring/rules.yaml monitoring/dashboard.json
var monitoring embed.FS

// ChartFiles returns the chart's files by their paths in it. In a checkout,
// chart/files has links to the generated manifests, which embedding does not follow.
func ChartFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, source := range []struct {
		files    fs.FS
		from, to string
	}{{chart, "chart/", ""}, {monitoring, "monitoring/", "files"}, {config.Files(), "", "files"}} {
		err := fs.WalkDir(source.files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[path.Join(source.to, strings.TrimPrefix(name, source.from))], err = fs.ReadFile(source.files, name)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
