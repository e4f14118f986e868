package bundle

import (
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

type schema = apiextensionsv1.JSONSchemaProps

// documents are fields that hold a file, a script or a template of the user's.
var documents = []string{"raw", "rawConfigScript", "template", "playbookContents", "config", "contents", "configData"}

// driverSettings are maps that go to a storage driver as they are, and may hold its logins under any name.
var driverSettings = []string{"parameters", "storageParameters", "storagePolicyParameters", "volumeAttributes", "attachmentMetadata", "options"}

// knownAnnotation matches the keys of Kubernetes, of pitcrew, and of the APIs that it serves.
var knownAnnotation = regexp.MustCompile(`(?:^|\.)(?:kubernetes\.io|k8s\.io|helm\.sh|pitcrew\.dev|nvidia\.com|amd\.com|openstack\.org)/`)

// redact removes the secrets of a decoded JSON value, in place where it can. The schema may be nil.
//
// No pattern can tell a password from another word. So wherever a user may write anything, the
// keys are kept and every value goes; only in other text are secrets looked for.
func (s *scrubber) redact(value any, key string, shape *schema) any {
	if shape != nil && ptr.Deref(shape.XPreserveUnknownFields, false) {
		return s.blank(value, key)
	}
	switch value := value.(type) {
	case map[string]any:
		if slices.Contains(driverSettings, key) {
			return s.blank(value, key)
		}
		s.redactMap(value, key, shape)
	case []any:
		var items *schema
		if shape != nil && shape.Items != nil {
			items = shape.Items.Schema
		}
		secretFollows := false
		for i, item := range value {
			flag, _ := item.(string)
			if value[i] = s.redact(item, key, items); secretFollows {
				value[i] = s.blank(item, "password")
			}
			secretFollows = strings.HasPrefix(flag, "--") && sensitiveName.MatchString(flag) && !isReference(flag)
		}
	case string:
		return s.redactString(value, key)
	}
	return value
}

func (s *scrubber) redactMap(fields map[string]any, key string, shape *schema) {
	delete(fields, "managedFields")
	for name, value := range fields {
		var inner *schema
		if shape != nil {
			if property, declared := shape.Properties[name]; declared {
				inner = &property
			} else if shape.AdditionalProperties != nil {
				inner = shape.AdditionalProperties.Schema
			} else if len(shape.Properties) > 0 {
				// The cluster's CRD is not this program's, so the field may hold anything.
				fields[name] = s.blank(value, name)
				continue
			}
		}
		switch {
		case strings.HasSuffix(strings.ToLower(key), "annotations") && isOpaque(name):
			fields[name] = s.blank(value, name)
		case key == "terminated" && name == "message":
			// It is the end of the container's log.
			fields[name] = s.blank(value, name)
		case (name == "command" || name == "args") && !isManager(fields):
			// A script's arguments may be anything. The manager's own say how it is set up.
			fields[name] = s.blank(value, name)
		case (strings.HasSuffix(strings.ToLower(key), "env") || key == "httpHeaders") && name == "value":
			variable, _ := fields["name"].(string)
			fields[name] = s.blank(value, variable)
		default:
			fields[name] = s.redact(value, name, inner)
		}
	}
}

// isOpaque reports whether an annotation may hold anything: it is someone else's, a copy of the object, or the command that made it.
func isOpaque(annotation string) bool {
	return !knownAnnotation.MatchString(annotation) || strings.Contains(annotation, "last-applied") || annotation == "kubernetes.io/change-cause"
}

// isManager reports whether a container runs pitcrew's manager.
func isManager(container map[string]any) bool {
	args, _ := container["args"].([]any)
	return len(args) > 0 && args[0] == "manager"
}

func (s *scrubber) redactString(text, key string) any {
	switch {
	case text == "":
		return text
	case key == "bfcfgParameters":
		s.text(text)
		name, _, isSetting := strings.Cut(text, "=")
		if !isSetting || strings.ContainsAny(name, " \n") {
			return redacted
		}
		return name + "=" + redacted
	case slices.Contains(documents, key), key != "message" && key != "note" && strings.Contains(text, "\n"),
		sensitiveName.MatchString(key) && !reference.MatchString(key):
		return s.blank(text, key)
	}
	return s.text(text)
}

// blank keeps a value's keys and booleans and nothing else. It learns the secrets that it can recognise.
func (s *scrubber) blank(value any, key string) any {
	switch value := value.(type) {
	case nil, bool:
		return value
	case map[string]any:
		if name, isPair := value["name"].(string); isPair && value["value"] != nil {
			s.blank(value["value"], name)
		}
		for name, inner := range value {
			value[name] = s.blank(inner, name)
		}
		return value
	case []any:
		for i, item := range value {
			value[i] = s.blank(item, key)
		}
		return value
	case string:
		if s.text(value); sensitiveName.MatchString(key) && !reference.MatchString(key) {
			s.learn(value)
		}
	}
	return redacted
}

// rewrite applies a function to every string of a decoded JSON value, in place where it can.
func rewrite(value any, change func(string) string) any {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			value[name] = rewrite(inner, change)
		}
	case []any:
		for i, item := range value {
			value[i] = rewrite(item, change)
		}
	case string:
		return change(value)
	}
	return value
}
