package arm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

const (
	sourcesList = "/etc/apt/sources.list"
	// ImageRepository is the one that every simulated image lists.
	ImageRepository = "http://ports.invalid/ubuntu"
)

// Repository has the versions of each package. A package brings a service of its own name.
type Repository map[string][]string

// Package returns the version of a package that is installed, or nothing.
func (m *Machine) Package(name string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.disk == nil {
		return ""
	}
	return m.disk.packages[name]
}

func (s *system) dpkgQuery(_ context.Context, p process) error {
	if len(p.args) != 3 || p.args[0] != "--show" || p.args[1] != "--showformat=${db:Status-Status} ${Version}" {
		return errUsage
	}
	version := s.machine.Package(p.args[2])
	if version == "" {
		return fmt.Errorf("no packages found matching %s", p.args[2])
	}
	_, err := fmt.Fprint(p.stdout, "installed ", version)
	return err
}

func dpkg(_ context.Context, p process) error {
	switch args := p.args; {
	case slices.Equal(args, []string{"--configure", "-a"}):
		return nil
	case len(args) == 4 && args[0] == "--compare-versions" && (args[2] == "ge" || args[2] == "eq"):
		if order := compareVersions(args[1], args[3]); order < 0 || order > 0 && args[2] == "eq" {
			return interp.ExitStatus(1)
		}
		return nil
	}
	return errUsage
}

var numbers = regexp.MustCompile(`\d+`)

// compareVersions goes by the numbers alone.
func compareVersions(a, b string) int {
	return slices.CompareFunc(numbers.FindAllString(a, -1), numbers.FindAllString(b, -1), func(x, y string) int {
		m, _ := strconv.Atoi(x)
		n, _ := strconv.Atoi(y)
		return cmp.Compare(m, n)
	})
}

func (s *system) aptGet(_ context.Context, p process) error {
	options, flags := map[string]string{}, map[string]bool{}
	var words []string
	for args := p.args; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "-o" && len(args) > 1:
			key, value, _ := strings.Cut(args[1], "=")
			options[key], args = value, args[1:]
		case arg == "--yes" || arg == "--no-install-recommends" || arg == "--allow-downgrades":
			flags[arg] = true
		case strings.HasPrefix(arg, "-"):
			return errUsage
		default:
			words = append(words, arg)
		}
	}
	urls, err := s.sources(options)
	switch {
	case err != nil:
		return err
	case !s.routed():
		return errors.New("failed to fetch: Network is unreachable")
	case slices.Equal(words, []string{"update"}):
		return s.locked(func() error { s.indexed = append(s.indexed, urls...); return nil })
	case len(words) != 2 || words[0] != "install" || !flags["--yes"]:
		return errUsage
	}
	name, wanted, _ := strings.Cut(words[1], "=")
	return s.locked(func() error {
		var versions []string
		for _, url := range urls {
			if slices.Contains(s.indexed, url) {
				versions = append(versions, s.machine.config.Repositories[url][name]...)
			}
		}
		has := s.disk.packages[name]
		if has != "" {
			versions = append(versions, has)
		}
		switch {
		case len(versions) == 0:
			return fmt.Errorf("unable to locate package %s", name)
		case wanted == "":
			wanted = slices.MaxFunc(versions, compareVersions)
		case !slices.Contains(versions, wanted):
			return fmt.Errorf("version '%s' for '%s' was not found", wanted, name)
		case compareVersions(wanted, has) < 0 && !flags["--allow-downgrades"]:
			return errors.New("packages were downgraded and -y was used without --allow-downgrades")
		}
		packages := map[string]string{}
		maps.Copy(packages, s.disk.packages)
		packages[name], s.disk.packages = wanted, packages
		return nil
	})
}

// sources returns the repositories that apt is to look at.
func (s *system) sources(options map[string]string) ([]string, error) {
	main, err := s.read(cmp.Or(options["Dir::Etc::sourcelist"], sourcesList))
	if err != nil {
		return nil, err
	}
	texts := append(s.configs(cmp.Or(options["Dir::Etc::sourceparts"], sourcesList+".d"), ".list"), string(main.data))
	var urls []string
	for _, line := range significant(strings.Join(texts, "\n")) {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.HasPrefix(word, "[") })
		if len(words) < 3 || words[0] != "deb" {
			return nil, fmt.Errorf("malformed entry %q", line)
		}
		urls = append(urls, words[1])
	}
	return urls, nil
}
