package compat_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/compat"
	"github.com/pitcrew/pitcrew/internal/compat/crd"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

var allowedMessage = regexp.MustCompile(`^(\w+) [^:]*: (?:(\d+) -> )?\[?([^\]]*)\]?$`)

// allowedChange builds the change that an entry describes. With further set, it goes a little beyond.
func allowedChange(t *testing.T, entry compat.Allowance, further bool) (before, after props) {
	match := allowedMessage.FindStringSubmatch(entry.Error)
	require.NotNil(t, match, entry.Error)
	word, from, to := match[1], match[2], strings.Fields(match[3])
	if word == "new" || word == "enum" {
		if further {
			to = append(to, `"more"`)
		}
		if word == "new" {
			return props{Type: "object"}, props{Type: "object", Required: to}
		}
		after.Type = "string"
		for _, value := range to {
			after.Enum = append(after.Enum, raw(json.RawMessage(value)))
		}
		return props{Type: "string"}, after
	}

	// The message does not say which kind of bound it is, but the field does.
	kind, keyword := "string", word[:3]+"Length"
	switch last := entry.Field[strings.LastIndex(entry.Field, ".")+1:]; {
	case strings.HasSuffix(strings.ToLower(last), "mtu"), last == "revisionHistoryLimit":
		kind, keyword = "integer", word
	case last == "services":
		kind, keyword = "object", word[:3]+"Properties"
	case last == "nvconfig", last == "parameters":
		kind, keyword = "array", word[:3]+"Items"
	}
	bound, err := strconv.Atoi(to[0])
	require.NoError(t, err)
	if further {
		bound += map[string]int{"minimum": 1, "maximum": -1}[word]
	}
	if from == "" {
		from = "null"
	}
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"type": %q, %q: %s}`, kind, keyword, from), &before))
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"type": %q, %q: %d}`, kind, keyword, bound), &after))
	return before, after
}

// holding returns a CRD of the entry's kind with a schema at the entry's field.
func holding(t *testing.T, entry compat.Allowance, leaf props) []*crd.CRD {
	schema := string(raw(leaf).Raw)
	for _, step := range slices.Backward(strings.Split(strings.ReplaceAll(entry.Field, "[*]", ".*"), ".")[1:]) {
		if step == "*" {
			schema = fmt.Sprintf(`{"type": "array", "items": %s}`, schema)
		} else {
			schema = fmt.Sprintf(`{"type": "object", "properties": {%q: %s}}`, step, schema)
		}
	}
	group, version, _ := strings.Cut(entry.APIVersion, "/")
	return parse(t, "crd.json", fmt.Sprintf(`{"kind": "CustomResourceDefinition", "metadata": {"name": "things"}, "spec": {"group": %q,
		"names": {"kind": %q}, "versions": [{"name": %q, "schema": {"openAPIV3Schema": %s}}]}}`, group, entry.Kind, version, schema))
}

func TestEachEntryOfDPFsAllowListExcusesItsChangeAndNoOther(t *testing.T) {
	config, err := compat.LoadConfig(filepath.Join(labtest.ReferenceDir(t), "spec", "crdify.yaml"))
	require.NoError(t, err)
	require.Len(t, config.AllowList, 37)

	for _, entry := range config.AllowList {
		t.Run(filepath.Base(entry.Location), func(t *testing.T) {
			// compare returns the findings in the CRD, and whether the entry was used.
			compare := func(config compat.Config, at compat.Allowance, further bool) (findings []compat.Finding, used bool) {
				before, after := allowedChange(t, entry, further)
				all := compat.Compare(holding(t, at, before), holding(t, at, after), config).Findings
				used = !slices.ContainsFunc(all, func(f compat.Finding) bool { return f.Location == entry.Location })
				return slices.DeleteFunc(all, func(f compat.Finding) bool { return f.Validation == "allowList" }), used
			}
			alone, without := config, config
			alone.AllowList, without.AllowList = []compat.Allowance{entry}, nil

			findings, _ := compare(without, entry, false)
			require.Len(t, findings, 1, "without the list")
			for _, config := range []compat.Config{config, alone} {
				findings, used := compare(config, entry, false)
				assert.Empty(t, findings)
				assert.True(t, used)
			}

			neighbours := map[string]func(*compat.Allowance){
				"value":   func(*compat.Allowance) {},
				"sibling": func(a *compat.Allowance) { a.Field = strings.Replace(a.Field, ".spec", ".status", 1) },
				"child":   func(a *compat.Allowance) { a.Field += ".inner" },
				"items":   func(a *compat.Allowance) { a.Field += "[*]" },
				"kind":    func(a *compat.Allowance) { a.Kind += "Template" },
				"version": func(a *compat.Allowance) { a.APIVersion += "0" },
				"group":   func(a *compat.Allowance) { a.APIVersion = "other." + a.APIVersion },
			}
			for name, move := range neighbours {
				at := entry
				move(&at)
				findings, used := compare(config, at, name == "value")
				assert.Len(t, findings, 1, "another %s", name)
				assert.False(t, used, "another %s", name)
			}
		})
	}
}

func TestAnAllowListMatchesSetsAndEitherSpelling(t *testing.T) {
	before := widgets(version("v1", `items: {additionalProperties: {properties: {items: {}}}}`))
	after := widgets(version("v1", `items: {additionalProperties: {properties: {items: {enum: [a b, c]}}}}`))
	const message = `enum constraint added when there was none previously : `
	for _, c := range []struct {
		field, list string
		excused     bool
	}{
		{".spec[*][*].items", `["a b" "c"]`, true},
		{"^.spec.items.additionalProperties.items", `["c" "a b"]`, true},
		{".spec.items[*].items", `["c"  "a b" "c"]`, true},
		{".spec[*][*][*]", `["a b" "c"]`, false},
		{".spec.additionalProperties.items.items", `["a b" "c"]`, false},
		{".spec[*][*].items", `["b a" "c"]`, false},
		{".spec[*][*].items", `["c"]`, false},
		{".spec[*][*].items", `["a b" "c" "d"]`, false},
	} {
		entry := compat.Allowance{APIVersion: "example.com/v1", Kind: "Widget", Field: c.field, Error: message + c.list}
		want := ""
		if !c.excused {
			want = "- v1 - ^.spec[*][*].items - enum - ERROR - " + message + `["a b" "c"]` +
				fmt.Sprintf("\n- allowList - WARNING - entry matched nothing : example.com/v1 Widget %s %q", entry.Field, entry.Error)
		}
		assert.Equal(t, want, lines(t, before, after, compat.Config{AllowList: []compat.Allowance{entry}}))
	}
}

func TestAnExcusedFindingLeavesTheOthersAtItsPath(t *testing.T) {
	runSchemaCases(t, `
validations:
- name: description
  enforcement: Warn
  configuration:
    allowList: [{apiVersion: example.com/v1, kind: Widget, field: .spec, error: "minimum increased : 1 -> 2"}]
`, []schemaCase{{`minimum: 1`, `minimum: 2, description: a`, `description - WARNING - description changed : "" -> "a"`}})
}
