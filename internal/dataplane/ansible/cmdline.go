package ansible

import (
	"regexp"
	"strings"
)

// word is a value that splitting leaves whole, and that cannot be taken for an option.
var word = regexp.MustCompile(`^[^-\s'"\\][^\s'"\\]*$`)

// CommandLine returns the text of env/cmdline, which the runner splits as a shell would. Each value stays one argument.
func CommandLine(tags, limit, skipTags string) string {
	var options []string
	for _, option := range [][2]string{{"--tags", tags}, {"--limit", limit}, {"--skip-tags", skipTags}} {
		name, value := option[0], option[1]
		quoted := "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		switch {
		case value == "":
		case word.MatchString(value):
			options = append(options, name+" "+value)
		case value[0] == '-':
			options = append(options, name+"="+quoted)
		default:
			options = append(options, name+" "+quoted)
		}
	}
	return strings.Join(options, " ")
}
