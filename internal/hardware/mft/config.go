package mft

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Setting is a value for one firmware parameter.
type Setting struct{ Name, Value string }

// A name starts with a letter, so no setting can pass for an option. Arrays take an index or a range.
var settingPattern = regexp.MustCompile(`^([A-Za-z]\w*(?:\[\d+(?:\.\.\d+)?\])?)=([[:graph:]]*)$`)

// ParseSetting reads NAME=VALUE.
func ParseSetting(text string) (Setting, error) {
	match := settingPattern.FindStringSubmatch(text)
	if match == nil {
		return Setting{}, errors.New("must be a firmware parameter's NAME=VALUE, without spaces")
	}
	return Setting{Name: match[1], Value: match[2]}, nil
}

func (s Setting) String() string { return s.Name + "=" + s.Value }

// DeviceSettings is all that should differ from the defaults on one device.
type DeviceSettings struct {
	// Device is a PCI address.
	Device   string
	Settings []Setting
}

// Apply stages the settings on the ports of one card, and the default for every
// other parameter. They take effect at a later reset. It is safe to repeat.
func (t *Tools) Apply(ctx context.Context, ports []DeviceSettings) error {
	// Ports share many parameters, so going back to the defaults on one can undo
	// what was set on another. All resets therefore come first, and --with_default
	// is only for when every configured port gets the same.
	configured := slices.DeleteFunc(slices.Clone(ports), func(p DeviceSettings) bool { return len(p.Settings) == 0 })
	withDefault := t.modern() && !slices.ContainsFunc(configured, func(p DeviceSettings) bool {
		return !slices.Equal(p.Settings, configured[0].Settings)
	})
	for _, port := range ports {
		if withDefault && len(port.Settings) > 0 {
			continue
		}
		if _, err := t.run(ctx, "mlxconfig", "-d", port.Device, "-y", "reset"); err != nil {
			return err
		}
	}
	for _, port := range configured {
		args := []string{"-d", port.Device, "-y"}
		if withDefault {
			args = append(args, "--with_default")
		}
		args = append(args, "set")
		for _, s := range port.Settings {
			args = append(args, s.String())
		}
		if _, err := t.run(ctx, "mlxconfig", args...); err != nil {
			return err
		}
	}
	return nil
}

// Parameter is the state of one firmware parameter, in the tools' own spelling, such as "True(1)".
type Parameter struct {
	Name     string `json:"name"`
	Default  string `json:"default"`
	Current  string `json:"current"`
	NextBoot string `json:"next_boot"`
}

// Query returns a device's parameters, sorted by name.
func (t *Tools) Query(ctx context.Context, device string) ([]Parameter, error) {
	out, err := t.run(ctx, "mlxconfig", "-d", device, "-e", "q")
	if err != nil {
		return nil, err
	}
	parameters, err := parseQuery(string(out))
	if err != nil {
		return nil, fmt.Errorf("mlxconfig -d %s: %w", device, err)
	}
	return parameters, nil
}

func parseQuery(output string) ([]Parameter, error) {
	_, table, found := strings.Cut(output, "Configurations:")
	header, rows, _ := strings.Cut(table, "\n")
	if !found || strings.Join(strings.Fields(header), " ") != "Default Current Next Boot" {
		return nil, errors.New("the output has no table of default, current and next-boot values")
	}
	var parameters []Parameter
	for row := range strings.Lines(rows) {
		// A star marks a changed row, and RO one that cannot be changed.
		cells := strings.Fields(strings.TrimLeft(row, "* \t"))
		if len(cells) > 0 && cells[0] == "RO" {
			cells = cells[1:]
		}
		// Other rows are legends, or text parameters that are empty in some column.
		if len(cells) == 4 && settingPattern.MatchString(cells[0]+"=") {
			parameters = append(parameters, Parameter{cells[0], cells[1], cells[2], cells[3]})
		}
	}
	if len(parameters) == 0 {
		return nil, errors.New("the output lists no parameters")
	}
	sortByName(parameters)
	return parameters, nil
}
