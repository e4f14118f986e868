// Package sandbox runs Go templates that users wrote inside the manager.
//
// A template sees its input and nothing else: no environment, network, clock or
// randomness, so the same input always gives the same text. Its size, its
// output, the values that it builds and the work that it does are all bounded.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"time"
)

// The limits. All but the last give the same verdict on any machine.
const (
	maxSource = 1 << 20
	// maxValue bounds the output, and each value that a function takes or gives.
	maxValue = 2 << 20
	// maxWork bounds the sum of those values, and of the source of each loop for every turn that it takes.
	maxWork = 64 << 20
	// maxDepth bounds blocks within blocks, and lists within lists.
	maxDepth = 100
	// maxBlocks bounds the parser's recursion, before the depth is known.
	maxBlocks = 20000
	maxTime   = 10 * time.Second
)

var (
	errTooLarge = fmt.Errorf("a value or the output would be larger than %d MiB, or nested more than %d deep", maxValue>>20, maxDepth)
	errTooLong  = errors.New("the template does too much work")
)

// turn is the function that each loop is made to call. It is added after parsing, so no template can name it.
const turn = "_turn"

// Check returns what is wrong with a template, as far as that is known without its input.
func Check(name, source string) error {
	_, err := new(run).parse(name, source)
	return err
}

// Render runs a template. A key that the data lacks is an error.
func Render(name, source string, data any) (string, error) {
	r := &run{deadline: time.Now().Add(maxTime)}
	t, err := r.parse(name, source)
	if err == nil {
		err = t.Execute(r, data)
	}
	for _, limit := range []error{errTooLarge, errTooLong} {
		if errors.Is(err, limit) {
			return "", fmt.Errorf("template: %s: %w", name, limit)
		}
	}
	if err != nil {
		return "", err
	}
	// This is how a null, or what index does not find, is printed.
	if text := r.output.String(); strings.Contains(text, "<no value>") && !strings.Contains(source, "<no value>") {
		return "", fmt.Errorf("template: %s: it prints a value that is null or missing", name)
	}
	return r.output.String(), nil
}

// run is one use of a template.
type run struct {
	output   strings.Builder
	work     int
	deadline time.Time
}

func (r *run) Write(data []byte) (int, error) {
	if r.output.Len()+len(data) > maxValue {
		return 0, errTooLarge
	}
	return r.output.Write(data)
}

func (r *run) spend(work int) error {
	if r.work += work; r.work > maxWork || time.Now().After(r.deadline) {
		return errTooLong
	}
	return nil
}

func (r *run) parse(name, source string) (*template.Template, error) {
	if len(source) > maxSource || strings.Count(source, "{{") > maxBlocks {
		return nil, fmt.Errorf("template: %s: it is larger than %d MiB, or has more than %d actions", name, maxSource>>20, maxBlocks)
	}
	source = strings.ReplaceAll(strings.TrimPrefix(source, "\ufeff"), "\r\n", "\n")
	t, err := template.New(name).Option("missingkey=error").Funcs(r.functions()).Parse(source)
	if err != nil {
		return nil, err
	}
	if len(t.Templates()) > 1 {
		return nil, fmt.Errorf("template: %s: %w", name, errNamed)
	}
	t.Funcs(template.FuncMap{turn: func(work int) (string, error) { return "", r.spend(work) }})
	if _, err := meter(t.Root, 0); err != nil {
		return nil, fmt.Errorf("template: %s: %w", name, err)
	}
	return t, nil
}

var errNamed = errors.New("define, block and template are not allowed")

// meter makes each loop pay for its turns, and returns what one pass over the list costs.
func meter(list *parse.ListNode, depth int) (int, error) {
	const perNode = 128
	if list == nil {
		return 0, nil
	}
	if depth > maxDepth {
		return 0, fmt.Errorf("blocks are nested more than %d deep", maxDepth)
	}
	cost := perNode
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		switch n := node.(type) {
		case *parse.TemplateNode:
			return 0, errNamed
		case *parse.IfNode:
			branch = &n.BranchNode
		case *parse.WithNode:
			branch = &n.BranchNode
		case *parse.RangeNode:
			branch = &n.BranchNode
		default:
			cost += perNode + len(node.String())
			continue
		}
		body, err := meter(branch.List, depth+1)
		otherwise, elseErr := meter(branch.ElseList, depth+1)
		if err != nil || elseErr != nil {
			return 0, cmp.Or(err, elseErr)
		}
		cost += perNode + len(branch.Pipe.String()) + body + otherwise
		if branch.NodeType == parse.NodeRange {
			call, err := parse.Parse(turn, fmt.Sprintf("{{%s %d}}", turn, body), "", "", map[string]any{turn: true})
			if err != nil {
				return 0, err
			}
			branch.List.Nodes = slices.Concat(call[turn].Root.Nodes, branch.List.Nodes)
		}
	}
	return cost, nil
}
