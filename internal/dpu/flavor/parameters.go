package flavor

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxParameterLine also bounds how deeply the shell parser can be made to nest.
const maxParameterLine = 4096

// passwordKey holds the password hash of the OS's default user.
const passwordKey = "ubuntu_PASSWORD"

var (
	assignmentPattern = regexp.MustCompile(`^([A-Za-z_]\w*)=(.*)$`)
	firstWordPattern  = regexp.MustCompile(`^[\w./-]{0,40}`)
	hashPattern       = regexp.MustCompile(`^\$[0-9a-z]+\$[./0-9A-Za-z$=,+-]+$`)
	// shellVariables steer the installer's shell rather than the installer. Bash
	// evaluates what is assigned to some of them, however well it is quoted.
	shellVariables = regexp.MustCompile(`^(_|BASH\w*|COMP_\w+|HIST(CMD|FILE|FILESIZE|SIZE)|LD_\w+|LC_\w+|PS[0-4]|CDPATH|DIRSTACK|ENV|EPOCH(REALTIME|SECONDS)|E?UID|EXECIGNORE|FUNCNAME|FUNCNEST|GLOBIGNORE|GROUPS|IFS|LANG|LINENO|MAILCHECK|OPTIND|PATH|PIPESTATUS|POSIXLY_CORRECT|PPID|PROMPT_COMMAND|S?RANDOM|SECONDS|SHELLOPTS|TMOUT|TMPDIR)$`)
)

// parameter is one variable of bf.cfg. Its value is plain text, with no quoting left in it.
type parameter struct{ key, value string }

// parseParameters reads spec.bfcfgParameters. Its errors never show a value, which may be a secret.
func parseParameters(entries []string, path *field.Path) ([]parameter, field.ErrorList) {
	var parameters []parameter
	var errs field.ErrorList
	for i, entry := range entries {
		for line := range strings.Lines(strings.TrimPrefix(entry, "\ufeff")) {
			line = strings.Trim(line, " \t\r\n")
			if line == "" || line[0] == '#' {
				continue
			}
			p, err := parseParameter(line)
			if err != nil {
				name := firstWordPattern.FindString(line)
				if name != line {
					name += "..."
				}
				errs = append(errs, field.Invalid(path.Index(i), name, err.Error()))
				break
			}
			parameters = append(parameters, p)
		}
	}
	return parameters, errs
}

func parseParameter(line string) (parameter, error) {
	if len(line) > maxParameterLine {
		return parameter{}, fmt.Errorf("is longer than %d bytes", maxParameterLine)
	}
	match := assignmentPattern.FindStringSubmatch(line)
	if match == nil {
		return parameter{}, errors.New("is not an assignment: write KEY=value")
	}
	key := match[1]
	if shellVariables.MatchString(key) {
		return parameter{}, fmt.Errorf("%s belongs to the shell, and is not a bf.cfg parameter", key)
	}
	if !isText(line) {
		return parameter{}, errNotText
	}
	value, err := unquote(match[2])
	switch {
	case err != nil:
		return parameter{}, err
	case !isText(value):
		return parameter{}, errNotText
	case key == passwordKey && value != "" && !hashPattern.MatchString(value):
		return parameter{}, errors.New("must be a password hash, such as `openssl passwd -6` prints")
	}
	return parameter{key, value}, nil
}

var errNotText = errors.New("must be UTF-8 text without control characters")

func isText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return r != '\t' && unicode.IsControl(r) })
}

// unquote returns the text that a value stands for. One shell word loses its
// quotes and a trailing comment, and keeps its expansions as they were written.
// Anything else would make a shell do more than assign, and is taken whole.
func unquote(value string) (string, error) {
	source := "v=" + value
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		if value[0] != '\'' && value[0] != '"' {
			return value, nil
		}
		// Double quotes around something that only looks like the start of an expansion.
		if inner, closed := strings.CutSuffix(value[1:], `"`); closed && value[0] == '"' && !strings.ContainsAny(inner, `"\`) {
			return inner, nil
		}
		return "", errors.New("has a quote that is not closed on its line")
	}
	assign := soleAssignment(file)
	switch {
	case assign == nil:
		return value, nil
	case assign.Value == nil:
		return "", nil
	}
	return literal(source, assign.Value.Parts, false)
}

func soleAssignment(file *syntax.File) *syntax.Assign {
	if len(file.Stmts) != 1 {
		return nil
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) != 1 || len(call.Args) > 0 || len(stmt.Redirs) > 0 || stmt.Semicolon.IsValid() || call.Assigns[0].Array != nil {
		return nil
	}
	return call.Assigns[0]
}

var (
	bareEscape   = regexp.MustCompile(`\\(.)`)
	quotedEscape = regexp.MustCompile("\\\\([$`\"\\\\])")
)

func literal(source string, parts []syntax.WordPart, inQuotes bool) (string, error) {
	escape := bareEscape
	if inQuotes {
		escape = quotedEscape
	}
	var b strings.Builder
	for _, part := range parts {
		var text string
		var err error
		switch part := part.(type) {
		case *syntax.Lit:
			text = escape.ReplaceAllString(part.Value, "$1")
		case *syntax.SglQuoted:
			text, err = expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
		case *syntax.DblQuoted:
			text, err = literal(source, part.Parts, true)
		default:
			text = source[part.Pos().Offset():min(part.End().Offset(), uint(len(source)))]
		}
		if err != nil {
			return "", errors.New("has an escape sequence that cannot be read")
		}
		b.WriteString(text)
	}
	return b.String(), nil
}

// quote makes text one word that no POSIX shell looks into.
func quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// String returns the line for bf.cfg. Plain values stay bare, for the tools that search the file rather than source it.
func (p parameter) String() string {
	if plainPattern.MatchString(p.value) {
		return p.key + "=" + p.value
	}
	return p.key + "=" + quote(p.value)
}

var plainPattern = regexp.MustCompile(`^[\w.,:/+-]+$`)
