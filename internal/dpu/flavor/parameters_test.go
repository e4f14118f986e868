package flavor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"mvdan.cc/sh/v3/syntax"
)

const hash = "$6$salt$Zm9v.YmFy/0"

// spellings maps what people write to the value that it stands for.
var spellings = map[string]string{
	`K=yes`:                 `yes`,
	`K=`:                    ``,
	`K=''`:                  ``,
	`K='` + hash + `'`:      hash,
	`K="` + hash + `"`:      hash,
	`K=` + hash:             hash,
	`K="\$6\$salt\n"`:       `$6$salt\n`,
	`K=\$6\ a`:              `$6 a`,
	`K='it'\''s'`:           `it's`,
	`K=it's`:                `it's`,
	`K=$'a\tb'`:             "a\tb",
	`K='a\tb'`:              `a\tb`,
	`K=yes # a comment`:     `yes`,
	`K='a # b'  # c`:        `a # b`,
	`K=a#b`:                 `a#b`,
	"\ufeff  K='x' \r\n":    `x`,
	"# note\r\n\r\nK=1\r\n": `1`,
	`K=two words`:           `two words`,
	`K=$(touch ran)`:        `$(touch ran)`,
	`K="$(touch "ran")"`:    `$(touch "ran")`,
	"K=`touch ran`":         "`touch ran`",
	"K=\"a `touch ran` b\"": "a `touch ran` b",
	`K=${HOME:-x}/~/*`:      `${HOME:-x}/~/*`,
	`K=~root`:               `~root`,
	`K=$((1+1))`:            `$((1+1))`,
	`K=a; touch ran`:        `a; touch ran`,
	`K='a'; touch ran`:      `'a'; touch ran`,
	`K=a&`:                  `a&`,
	`K=a>ran`:               `a>ran`,
	`K=<(touch ran)`:        `<(touch ran)`,
	`K=(a b)`:               `(a b)`,
	`K=a J=b`:               `a J=b`,
	`K=<<PITCREW_EOF`:       `<<PITCREW_EOF`,
	`K="${"`:                `${`,
	`K=a\`:                  `a\`,
	`K={{ v1.region }}`:     `{{ v1.region }}`,
	`K='é ☃'`:               `é ☃`,
}

func TestValuesLoseTheirQuotesAndNothingElse(t *testing.T) {
	for entry, want := range spellings {
		parameters, errs := parseParameters([]string{entry}, field.NewPath("p"))
		assert.Empty(t, errs, entry)
		assert.Equal(t, []parameter{{"K", want}}, parameters, entry)
	}
}

func TestBadParametersAreRefusedByName(t *testing.T) {
	for entry, want := range map[string]string{
		"reboot":                         `p[1]: Invalid value: "reboot": is not an assignment`,
		"A=1\nreboot now":                `"reboot...": is not an assignment`,
		"export A=1":                     `"export...": is not an assignment`,
		"A = 1":                          `"A...": is not an assignment`,
		"A[0]=1":                         "is not an assignment",
		"bfb_modify_os() { :; }":         `"bfb_modify_os...": is not an assignment`,
		"A='open":                        "not closed",
		"A=\"one\ntwo\"":                 "not closed",
		"A=a\x00b":                       "control characters",
		"A=a\rb":                         "control characters",
		`A=$'a\nb'`:                      "control characters",
		"A=\xff":                         "UTF-8",
		"PATH=/tmp":                      "PATH belongs to the shell",
		"OPTIND='a[$(touch ran)]'":       "OPTIND belongs to the shell",
		"A=" + strings.Repeat("$(", 3e3): "longer than 4096 bytes",
		"ubuntu_PASSWORD=hunter2":        "must be a password hash",
		"ubuntu_PASSWORD: hunter2":       "is not an assignment",
	} {
		_, errs := parseParameters([]string{"OK=1", entry}, field.NewPath("p"))
		require.Len(t, errs, 1, entry)
		assert.ErrorContains(t, errs[0], want)
		assert.NotContains(t, errs[0].Error(), "hunter2")
	}
}

func FuzzParseParameters(f *testing.F) {
	for entry := range spellings {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		parameters, _ := parseParameters([]string{entry}, field.NewPath("p"))
		for _, p := range parameters {
			line := p.String()
			file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
			require.NoError(t, err)
			assign := soleAssignment(file)
			require.NotNil(t, assign, line)
			for _, part := range assign.Value.Parts {
				switch part.(type) {
				case *syntax.Lit, *syntax.SglQuoted:
				default:
					t.Fatalf("%s would expand", line)
				}
			}
			value, err := unquote(strings.TrimPrefix(line, p.key+"="))
			require.NoError(t, err)
			require.Equal(t, p.value, value)
		}
	})
}
