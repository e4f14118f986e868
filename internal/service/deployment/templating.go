package deployment

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// maxRendered bounds the text that a configuration's templates make, along the way and in the end.
const maxRendered = 1 << 20

var errTooLarge = fmt.Errorf("the templates make more than %d MiB of text", maxRendered>>20)

// dependency is what a template knows of a service that it depends on.
type dependency struct{ Name, Namespace string }

// renderer fills in the templates in a configuration's values. Each string is a
// template of its own, so that what it makes stays one string, whatever is in it.
type renderer struct {
	left, right string
	// Services holds pointers, so that asking for an undeclared one fails and is not empty.
	data struct{ Services map[string]*dependency }
	room int
}

func newRenderer(configuration *svcv1.DPUServiceConfiguration, services map[string]*dependency) (*renderer, error) {
	r := &renderer{left: "{{", right: "}}", room: maxRendered}
	r.data.Services = services
	if text, ok := configuration.Annotations[svcv1.TemplateDelimiterAnnotation]; ok {
		left, right, _ := strings.Cut(text, ",")
		if r.left, r.right = strings.TrimSpace(left), strings.TrimSpace(right); r.left == "" || r.right == "" || strings.Contains(right, ",") {
			return nil, fmt.Errorf(`annotation %s must be two delimiters with a comma between them, such as "[[,]]"`, svcv1.TemplateDelimiterAnnotation)
		}
	}
	return r, nil
}

func (r *renderer) values(path string, v values) (values, error) {
	rendered := make(values, len(v))
	for _, key := range slices.Sorted(maps.Keys(v)) {
		name, err := r.text(path+"."+key, key)
		if err != nil {
			return nil, err
		}
		if _, taken := rendered[name]; taken {
			return nil, fmt.Errorf("%s: two keys become %q", path, name)
		}
		if rendered[name], err = r.value(path+"."+key, v[key]); err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

func (r *renderer) value(path string, value any) (any, error) {
	switch value := value.(type) {
	case string:
		return r.text(path, value)
	case values:
		return r.values(path, value)
	case []any:
		rendered := make([]any, len(value))
		for i, item := range value {
			var err error
			if rendered[i], err = r.value(fmt.Sprintf("%s[%d]", path, i), item); err != nil {
				return nil, err
			}
		}
		return rendered, nil
	default:
		return value, nil
	}
}

func (r *renderer) text(path, text string) (string, error) {
	if !strings.Contains(text, r.left) {
		return text, nil
	}
	parsed, err := template.New(path).Delims(r.left, r.right).Option("missingkey=error").Funcs(r.functions()).Parse(text)
	if err != nil {
		return "", err
	}
	if err := bounded(parsed.Root, false); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	out := &meter{renderer: r}
	if err := parsed.Execute(out, r.data); err != nil {
		return "", err
	}
	return out.text.String(), nil
}

func (r *renderer) spend(bytes int) error {
	if r.room -= bytes; r.room < 0 {
		return errTooLarge
	}
	return nil
}

// functions replaces the built-in functions that make text with ones that count it.
func (r *renderer) functions() template.FuncMap {
	counted := func(join func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			for _, arg := range args {
				if text, ok := arg.(string); ok && r.spend(len(text)) != nil {
					return "", errTooLarge
				}
			}
			text := join(args...)
			return text, r.spend(len(text))
		}
	}
	return template.FuncMap{
		"print": counted(fmt.Sprint), "println": counted(fmt.Sprintln),
		"html": counted(template.HTMLEscaper), "js": counted(template.JSEscaper), "urlquery": counted(template.URLQueryEscaper),
		"printf": func(format string, args ...any) (string, error) {
			if strings.Count(format, "%") > maxVerbs {
				return "", fmt.Errorf("a format may have at most %d verbs", maxVerbs)
			}
			return counted(func(args ...any) string { return fmt.Sprintf(format, args...) })(args...)
		},
	}
}

// maxVerbs bounds one call of printf, each of whose verbs can pad to a megabyte.
const maxVerbs = 16

type meter struct {
	*renderer
	text strings.Builder
}

func (m *meter) Write(data []byte) (int, error) {
	if err := m.spend(len(data)); err != nil {
		return 0, err
	}
	return m.text.Write(data)
}

// bounded refuses what could keep a template running without making any text.
func bounded(list *parse.ListNode, inRange bool) error {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		looping := inRange
		switch node := node.(type) {
		case *parse.TemplateNode:
			return errors.New("a template cannot call another")
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			if commands := node.Pipe.Cmds; inRange || len(commands) != 1 || commands[0].String() != ".Services" {
				return errors.New("a range must be over .Services, and not inside another")
			}
			branch, looping = &node.BranchNode, true
		default:
			continue
		}
		if err := errors.Join(bounded(branch.List, looping), bounded(branch.ElseList, looping)); err != nil {
			return err
		}
	}
	return nil
}
