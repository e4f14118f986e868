// Package ansible reads and writes Ansible's own formats: host patterns, the
// runner's command line, variables in YAML, and a playbook's output.
package ansible

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Localhost is the host that every inventory has without listing it.
const Localhost = "localhost"

var (
	// term is one pattern of a list without commas.
	term = regexp.MustCompile(`(?:[^\s:\[\]]|\[[^\]]*\])+`)
	// withPort is what Ansible takes for one address, and so does not split at the colon.
	withPort  = regexp.MustCompile(`^[\w.-]+:[0-9]+$`)
	subscript = regexp.MustCompile(`^(.+)\[(?:(-?[0-9]+)|([0-9]+)[:-]([0-9]*))\]$`)
)

// Inventory is one group and its hosts, in the order of the file.
type Inventory struct {
	Group string
	Hosts []string
}

// Select returns the hosts that --limit leaves, in the inventory's order. It
// fails where Ansible would, and where only the runner can know the answer.
func (v Inventory) Select(limit string) ([]string, error) {
	selected, err := v.evaluate(limit)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(v.Hosts), func(host string) bool { return !selected[host] }), nil
}

// SelectsLocalhost reports whether plays for the runner's own host run under the limit.
func (v Inventory) SelectsLocalhost(limit string) bool {
	selected, _ := v.evaluate(limit)
	return len(split(limit)) == 0 || selected[Localhost]
}

func split(limit string) []string {
	terms := strings.Split(limit, ",")
	if len(terms) == 1 && !withPort.MatchString(limit) {
		terms = term.FindAllString(limit, -1)
	}
	for i := range terms {
		terms[i] = strings.TrimFunc(terms[i], unicode.IsSpace)
	}
	return slices.DeleteFunc(terms, func(t string) bool { return t == "" })
}

// evaluate takes the union of the plain terms, then applies those with & and !, wherever they stand.
func (v Inventory) evaluate(limit string) (map[string]bool, error) {
	if _, err := netip.ParseAddr(limit); !strings.Contains(limit, ",") && (strings.Contains(limit, "::") || (err == nil && strings.Contains(limit, ":"))) {
		return nil, fmt.Errorf("%q may be read as an IPv6 address; separate patterns with commas", limit)
	}
	terms := split(limit)
	modifies := func(t string) bool { return t[0] == '&' || t[0] == '!' }
	plain := slices.DeleteFunc(slices.Clone(terms), modifies)
	if len(plain) == 0 {
		plain = []string{"all"}
	}
	listed, selected := setOf(v.Hosts), map[string]bool{}
	for _, t := range plain {
		if t[0] == '@' {
			return nil, fmt.Errorf("%q names a file, which only the runner can read", t)
		}
		if listed[t] {
			selected[t] = true
			continue
		}
		hosts, err := v.match(t)
		if err != nil {
			return nil, err
		}
		for _, host := range hosts {
			selected[host] = true
		}
	}
	for _, t := range terms {
		if !modifies(t) {
			continue
		}
		hosts, err := v.match(t[1:])
		if err != nil {
			return nil, err
		}
		matched := setOf(hosts)
		for host := range selected {
			if matched[host] == (t[0] == '!') {
				delete(selected, host)
			}
		}
	}
	return selected, nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// match applies one term, with its subscript if it has one.
func (v Inventory) match(t string) ([]string, error) {
	if t == "" {
		return nil, errors.New("each & and ! must be followed by a pattern")
	}
	parts := subscript.FindStringSubmatch(t)
	if parts == nil || t[0] == '~' {
		return v.enumerate(t)
	}
	hosts, err := v.enumerate(parts[1])
	if err != nil || len(hosts) == 0 {
		return nil, err
	}
	// A number that is too large comes back as the largest.
	start, _ := strconv.Atoi(parts[2] + parts[3])
	end, _ := strconv.Atoi(parts[4])
	if parts[3] != "" && parts[4] == "" {
		return hosts[min(start, len(hosts)):], nil
	}
	if end > 0 {
		end = min(end, len(hosts)-1) + 1
		return hosts[min(start, end):end], nil
	}
	if start < 0 {
		start += len(hosts)
	}
	if start < 0 || start >= len(hosts) {
		return nil, fmt.Errorf("%q is past the last host", t)
	}
	return hosts[start : start+1], nil
}

// enumerate lists a host once for each way in which it matches, as Ansible does before it applies a subscript.
func (v Inventory) enumerate(pattern string) ([]string, error) {
	expression, isRegexp := strings.CutPrefix(pattern, "~")
	if !isRegexp {
		expression = translate(pattern)
	}
	matcher, err := regexp.Compile(`^(?:` + expression + `)`)
	if err != nil {
		return nil, fmt.Errorf("cannot evaluate %q: %w", pattern, err)
	}
	var hosts []string
	isGroup := matcher.MatchString("ungrouped")
	for _, group := range []string{"all", v.Group} {
		if matcher.MatchString(group) {
			hosts, isGroup = append(hosts, v.Hosts...), true
		}
	}
	if !isGroup || isRegexp || strings.ContainsAny(pattern, ".?*[") {
		for _, host := range v.Hosts {
			if matcher.MatchString(host) {
				hosts = append(hosts, host)
			}
		}
	}
	if len(hosts) == 0 && (pattern == Localhost || pattern == "127.0.0.1" || pattern == "::1") {
		return []string{Localhost}, nil
	}
	return hosts, nil
}

// glob splits a shell pattern into character classes and single characters.
var glob = regexp.MustCompile(`(?s)\[!(?:\]|[^\]])[^\]]*\]|\[[^!][^\]]*\]|.`)

// translate turns a shell pattern into a regular expression, as Python's fnmatch does.
func translate(pattern string) string {
	return glob.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case strings.HasPrefix(part, "[!"):
			return "[^" + regexp.QuoteMeta(part[2:len(part)-1]) + "]"
		case len(part) > 2 && part[0] == '[':
			return "[" + regexp.QuoteMeta(part[1:len(part)-1]) + "]"
		}
		return regexp.QuoteMeta(part)
	}) + "$"
}
