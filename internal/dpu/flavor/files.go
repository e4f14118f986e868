package flavor

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// Linux's limits on a path, and on each name in it.
const (
	maxPath = 4095
	maxName = 255
)

var permissionsPattern = regexp.MustCompile(`^0?([0-7]{3,4})$`)

// reserved are the places that provisioning depends on.
var reserved = []string{config.Path, config.BinaryPath, config.StateDir, unitPath, fetchPath, seedDir}

// file is one of the flavor's files, checked.
type file struct {
	path, content string
	permissions   string // four octal digits
	append        bool
}

// parseFiles checks all of spec.configFiles, and returns the files that cloud-init writes.
func parseFiles(entries []provisioningv1.ConfigFile, root *field.Path) ([]file, field.ErrorList) {
	var files []file
	var errs field.ErrorList
	permissions := map[string]string{} // of the files so far
	directories := map[string]bool{}   // that they are in
	for i, entry := range entries {
		at := root.Index(i)
		f := file{path: path.Clean(entry.Path), content: ptr.Deref(entry.Raw, ""), append: entry.Operation == provisioningv1.FileAppend}
		if err := checkPath(entry.Path); err != nil {
			errs = append(errs, field.Invalid(at.Child("path"), fmt.Sprintf("%.200s", entry.Path), err.Error()))
			continue
		}
		clash := directories[f.path]
		for dir := path.Dir(f.path); dir != "/"; dir = path.Dir(dir) {
			clash = clash || permissions[dir] != ""
			directories[dir] = true
		}
		if clash {
			errs = append(errs, field.Invalid(at.Child("path"), entry.Path, "makes one path both a file and a directory, with an earlier entry"))
		}
		if !f.append && entry.Operation != "" && entry.Operation != provisioningv1.FileOverride {
			errs = append(errs, field.NotSupported(at.Child("operation"), entry.Operation, []provisioningv1.DPUFlavorFileOp{provisioningv1.FileOverride, provisioningv1.FileAppend}))
		}
		// cloud-init sets the mode on every write, so a second entry must not open up what the first one closed.
		f.permissions = cmp.Or(permissions[f.path], "0644")
		if match := permissionsPattern.FindStringSubmatch(entry.Permissions); match != nil {
			f.permissions = fmt.Sprintf("%04s", match[1])
		} else if entry.Permissions != "" {
			errs = append(errs, field.Invalid(at.Child("permissions"), fmt.Sprintf("%.20s", entry.Permissions), `must be three or four octal digits, such as "0644"`))
		}
		permissions[f.path] = f.permissions
		if entry.Type != provisioningv1.ConfigFileTypeAgentApplied {
			files = append(files, f)
		}
	}
	return files, errs
}

// ConfigMaps returns the names of those that a flavor's files come from, sorted.
func ConfigMaps(flavor *provisioningv1.DPUFlavor) []string {
	var names []string
	for _, f := range flavor.Spec.ConfigFiles {
		if f.ContentFrom != nil && f.ContentFrom.ConfigMapKeyRef != nil {
			names = append(names, f.ContentFrom.ConfigMapKeyRef.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func checkPath(name string) error {
	elements := strings.Split(name, "/")
	last := elements[len(elements)-1]
	switch {
	case len(name) > maxPath || slices.ContainsFunc(elements, func(e string) bool { return len(e) > maxName }):
		return fmt.Errorf("must be at most %d bytes, and %d between slashes", maxPath, maxName)
	case !path.IsAbs(name):
		return errors.New("must be an absolute path")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return errors.New("must hold only printable characters")
	case slices.Contains(elements, ".."):
		return errors.New(`must not contain ".."`)
	case last == "" || last == ".":
		return errors.New("must name a file, not a directory")
	}
	name = path.Clean(name)
	for _, dir := range []string{"/dev", "/proc", "/sys"} {
		if within(name, dir) {
			return fmt.Errorf("must be on the disk, and %s is not", dir)
		}
	}
	for _, place := range reserved {
		if within(name, place) || within(place, name) {
			return fmt.Errorf("would overwrite %s, which provisioning needs", place)
		}
	}
	return nil
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }
