// Package mft drives NVIDIA's firmware tools: mlxconfig, which edits a card's
// non-volatile settings, and mlxfwreset, which knows what makes them take effect.
package mft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Runner runs a program without a shell and returns its standard output, also when it fails.
type Runner interface {
	Run(ctx context.Context, name string, args ...string) ([]byte, error)
}

// Tools are the firmware tools of one machine.
type Tools struct {
	runner  Runner
	version Version
}

// Open finds out which release of the tools is installed.
func Open(ctx context.Context, runner Runner) (*Tools, error) {
	t := &Tools{runner: runner}
	out, err := t.run(ctx, "mlxconfig", "-v")
	if err != nil {
		return nil, err
	}
	if t.version, err = ParseVersion(string(out)); err != nil {
		return nil, err
	}
	return t, nil
}

// modern reports whether the tools have `mlxfwreset status --json`. It also
// decides on `--with_default`, whose first release is not documented: the older
// way to the same result works with every release.
func (t *Tools) modern() bool {
	return t.version.Compare(Version{4, 36, 0, 95}) >= 0
}

// run runs a tool. The tools print their errors to standard output, marked
// "-E-", and do not always exit with a failure when they do.
func (t *Tools) run(ctx context.Context, name string, args ...string) ([]byte, error) {
	out, err := t.runner.Run(ctx, name, args...)
	for line := range strings.Lines(string(out)) {
		if _, complaint, found := strings.Cut(line, "-E- "); found {
			err = errors.New(strings.TrimSpace(complaint))
			break
		}
	}
	if err != nil {
		// The first few arguments say what was tried, and a long list of settings would bury the cause.
		return nil, fmt.Errorf("%s %s: %w", name, strings.Join(args[:min(len(args), 2)], " "), err)
	}
	return out, nil
}

// Version is a release of the tools, such as 4.30.1-8.
type Version struct{ Major, Minor, Patch, Build int }

var versionPattern = regexp.MustCompile(`\bmft (\d{1,6})\.(\d{1,6})\.(\d{1,6})(?:-(\d{1,6}))?\b`)

// ParseVersion reads the output of `mlxconfig -v`.
func ParseVersion(output string) (Version, error) {
	match := versionPattern.FindStringSubmatch(output)
	if match == nil {
		return Version{}, fmt.Errorf("mlxconfig -v names no MFT version: %.80q", output)
	}
	var n [4]int
	for i, digits := range match[1:] {
		n[i], _ = strconv.Atoi(digits) // Only a missing build number fails, and that is 0.
	}
	return Version{n[0], n[1], n[2], n[3]}, nil
}

// Compare orders versions from old to new.
func (v Version) Compare(o Version) int {
	return cmp.Or(cmp.Compare(v.Major, o.Major), cmp.Compare(v.Minor, o.Minor), cmp.Compare(v.Patch, o.Patch), cmp.Compare(v.Build, o.Build))
}

func (v Version) String() string {
	return fmt.Sprintf("%d.%d.%d-%d", v.Major, v.Minor, v.Patch, v.Build)
}

func containsFold(text, lower string) bool { return strings.Contains(strings.ToLower(text), lower) }

func sortByName(parameters []Parameter) {
	slices.SortStableFunc(parameters, func(a, b Parameter) int { return cmp.Compare(a.Name, b.Name) })
}
