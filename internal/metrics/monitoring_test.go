package metrics

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const monitoring = "../../deploy/monitoring/"

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), labtest.Tool(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// queries returns the alerts' expressions and then the dashboard's, and the alerts' names.
func queries(t *testing.T) (expressions, alerts []string) {
	var files struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, monitoring+"rules.yaml")), &files))
	require.NoError(t, yaml.Unmarshal([]byte(read(t, monitoring+"dashboard.json")), &files))
	require.NotEmpty(t, files.Groups)
	require.NotEmpty(t, files.Panels)
	for _, group := range files.Groups {
		for _, rule := range group.Rules {
			expressions, alerts = append(expressions, rule.Expr), append(alerts, rule.Alert)
		}
	}
	for _, panel := range files.Panels {
		for _, target := range panel.Targets {
			expressions = append(expressions, target.Expr)
		}
	}
	return expressions, alerts
}

func TestTheRulesPassPromtoolAndEachIsSeenToFire(t *testing.T) {
	promtool(t, "", "check", "rules", monitoring+"rules.yaml")
	promtool(t, "", "test", "rules", monitoring+"rules_test.yaml")
	_, alerts := queries(t)
	for _, alert := range alerts {
		assert.Regexp(t, "alertname: "+alert+`\s+exp_alerts:`, read(t, monitoring+"rules_test.yaml"))
		assert.Contains(t, read(t, "../../docs/monitoring.md"), "`"+alert+"`")
	}
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	expressions, _ := queries(t)
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, expression := range expressions {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, regexp.MustCompile(`\$__\w+`).ReplaceAllString(expression, "5m"))
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool(t, "", "check", "rules", path)
}

// checkMonitoring checks a scrape against every metric and label that a query uses, and the manual against the scrape.
func checkMonitoring(t *testing.T, exported string) {
	expressions, _ := queries(t)
	for _, expression := range expressions {
		series := ""
		for _, name := range regexp.MustCompile(`pitcrew_\w+`).FindAllString(expression, -1) {
			found := regexp.MustCompile(`(?m)^` + name + `[{ ].*$`).FindString(exported)
			assert.NotEmpty(t, found, "%s is not exported", name)
			series += found
		}
		assert.NotEmpty(t, series, expression)
		for _, match := range regexp.MustCompile(`by \(([^)]+)\)|(\w+)(?:=~?|![=~])"`).FindAllStringSubmatch(expression, -1) {
			for label := range strings.SplitSeq(match[1]+match[2], ", ") {
				assert.Regexp(t, `[{,]`+label+`="`, series, expression)
			}
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(exported, -1) {
		assert.Contains(t, read(t, "../../docs/monitoring.md"), "`"+match[1]+"`")
	}
	promtool(t, exported, "check", "metrics")
}
