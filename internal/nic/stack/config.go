package stack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

// This file checks the JSON that a policy hands to Multus and the device plugins.

const (
	maxConfigBytes = 256 << 10
	// maxResources keeps both plugins' resources within what a HostMaintenance holds.
	maxResources = 256
)

var (
	rdmaResourceName  = regexp.MustCompile(`^[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$`)
	sriovResourceName = regexp.MustCompile(`^[a-zA-Z0-9]([\w.]{0,61}[a-zA-Z0-9])?$`)

	rdmaSelectors  = strings.Fields("vendors deviceIDs drivers ifNames linkTypes")
	sriovSelectors = map[string][]string{
		"netDevice":    strings.Fields("vendors devices drivers pciAddresses acpiIndexes pfNames rootDevices linkTypes pKeys ddpProfiles isRdma needVhostNet vdpaType"),
		"accelerator":  strings.Fields("vendors devices drivers pciAddresses"),
		"auxNetDevice": strings.Fields("vendors devices drivers pfNames rootDevices linkTypes isRdma auxTypes"),
	}
)

type selector = map[string]json.RawMessage

// resource is what the entries of both plugins have.
type resource struct {
	Name   string `json:"resourceName"`
	Prefix string `json:"resourcePrefix"`
}

func (r resource) qualified(defaultPrefix string) corev1.ResourceName {
	return corev1.ResourceName(cmp.Or(r.Prefix, defaultPrefix) + "/" + r.Name)
}

// The prefixes that the plugins use where an entry has none.
const rdmaPrefix, sriovPrefix = "rdma", "intel.com"

type rdmaConfig struct {
	List []struct {
		resource
		Max       *int     `json:"rdmaHcaMax"`
		Devices   []string `json:"devices"`
		Selectors selector `json:"selectors"`
	} `json:"configList"`
}

type sriovConfig struct {
	List []struct {
		resource
		DeviceType string          `json:"deviceType"`
		Selectors  json.RawMessage `json:"selectors"`
	} `json:"resourceList"`
}

// decode reads JSON as the programs will, and says where it is wrong.
func decode[T any](text string, into *T, path *field.Path) field.ErrorList {
	if len(text) > maxConfigBytes {
		return field.ErrorList{field.TooLong(path, "", maxConfigBytes)}
	}
	text = withoutBOM(text)
	err := json.Unmarshal([]byte(text), into)
	problem := fmt.Sprint(err)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		problem = fmt.Sprintf("it is not JSON: line %d: %v", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		names := map[reflect.Kind]string{reflect.Int: "a whole number", reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list"}
		problem = fmt.Sprintf("%s must be %s, not %s", cmp.Or(mismatch.Field, "it"), cmp.Or(names[mismatch.Type.Kind()], "an object"), mismatch.Value)
	}
	return unless(err == nil, path, field.OmitValueType{}, problem)
}

// Resources returns the extended resources that a policy's device plugins offer.
func Resources(s *nicv1.NicClusterPolicySpec) []corev1.ResourceName {
	var names []corev1.ResourceName
	if config := (rdmaConfig{}); s.RdmaSharedDevicePlugin != nil && decode(s.RdmaSharedDevicePlugin.Config, &config, specPath) == nil {
		for _, entry := range config.List[:min(len(config.List), maxResources)] {
			names = append(names, entry.qualified(rdmaPrefix))
		}
	}
	if config := (sriovConfig{}); s.SriovDevicePlugin != nil && decode(s.SriovDevicePlugin.Config, &config, specPath) == nil {
		for _, entry := range config.List[:min(len(config.List), maxResources)] {
			names = append(names, entry.qualified(sriovPrefix))
		}
	}
	return names
}

func checkMultus(s *spec, path *field.Path) field.ErrorList {
	if config := s.SecondaryNetwork.Multus.Config; config != "" {
		return decode(config, new(map[string]json.RawMessage), path.Child("config"))
	}
	return nil
}

func checkRDMAPlugin(s *spec, path *field.Path) field.ErrorList {
	var config rdmaConfig
	text, path := s.RdmaSharedDevicePlugin.Config, path.Child("config")
	if text == "" {
		return nil
	}
	if problems := decode(text, &config, path); problems != nil {
		return problems
	}
	path = path.Child("configList")
	if problems := checkCount(len(config.List), path); problems != nil {
		return problems
	}
	var problems field.ErrorList
	seen := map[corev1.ResourceName]bool{}
	for i, entry := range config.List {
		at := path.Index(i)
		problems = append(problems, entry.check(rdmaResourceName, "'_', '.' and '-'", rdmaPrefix, seen, at)...)
		if entry.Max == nil || *entry.Max < 0 {
			problems = append(problems, field.Required(at.Child("rdmaHcaMax"), "the number of pods that may share the device"))
		}
		if entry.Selectors != nil || len(entry.Devices) == 0 {
			problems = append(problems, checkDeviceSelector(entry.Selectors, rdmaSelectors, at.Child("selectors"))...)
		}
	}
	return problems
}

func checkSRIOVPlugin(s *spec, path *field.Path) field.ErrorList {
	var config sriovConfig
	text, path := s.SriovDevicePlugin.Config, path.Child("config")
	if text == "" {
		return nil
	}
	if problems := decode(text, &config, path); problems != nil {
		return problems
	}
	path = path.Child("resourceList")
	if problems := checkCount(len(config.List), path); problems != nil {
		return problems
	}
	var problems field.ErrorList
	seen := map[corev1.ResourceName]bool{}
	for i, entry := range config.List {
		at := path.Index(i)
		problems = append(problems, entry.check(sriovResourceName, "'_' and '.'", sriovPrefix, seen, at)...)
		if keys, known := sriovSelectors[cmp.Or(entry.DeviceType, "netDevice")]; known {
			problems = append(problems, checkDeviceSelectors(entry.Selectors, keys, at.Child("selectors"))...)
		} else {
			problems = append(problems, field.NotSupported(at.Child("deviceType"), entry.DeviceType, slices.Sorted(maps.Keys(sriovSelectors))))
		}
	}
	return problems
}

func checkCount(count int, path *field.Path) field.ErrorList {
	switch {
	case count == 0:
		return field.ErrorList{field.Required(path, "at least one resource")}
	case count > maxResources:
		return field.ErrorList{field.TooMany(path, count, maxResources)}
	}
	return nil
}

func (r resource) check(form *regexp.Regexp, inside, defaultPrefix string, seen map[corev1.ResourceName]bool, path *field.Path) field.ErrorList {
	problems := append(
		unless(form.MatchString(r.Name), path.Child("resourceName"), r.Name, "must be 1 to 63 letters and digits, with "+inside+" allowed between them"),
		unless(r.Prefix == "" || len(validation.IsDNS1123Subdomain(r.Prefix)) == 0, path.Child("resourcePrefix"), r.Prefix, "must be a domain name, such as nvidia.com")...,
	)
	if seen[r.qualified(defaultPrefix)] {
		problems = append(problems, field.Duplicate(path.Child("resourceName"), r.Name))
	}
	seen[r.qualified(defaultPrefix)] = true
	return problems
}

// checkDeviceSelectors takes one selector, or a list of them.
func checkDeviceSelectors(text json.RawMessage, keys []string, path *field.Path) field.ErrorList {
	var one selector
	if len(text) == 0 || json.Unmarshal(text, &one) == nil {
		return checkDeviceSelector(one, keys, path)
	}
	var many []selector
	if json.Unmarshal(text, &many) != nil || len(many) == 0 {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "must be an object, or a list of at least one")}
	}
	var problems field.ErrorList
	for i := range many {
		problems = append(problems, checkDeviceSelector(many[i], keys, path.Index(i))...)
	}
	return problems
}

// checkDeviceSelector is strict, since the plugins pass over a key that they do not know, and so take too many devices.
func checkDeviceSelector(s selector, keys []string, path *field.Path) field.ErrorList {
	if len(s) == 0 {
		return field.ErrorList{field.Required(path, "at least one of "+strings.Join(keys, ", "))}
	}
	var problems field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(s)) {
		switch value := string(s[key]); {
		case !slices.Contains(keys, key):
			problems = append(problems, field.NotSupported(path, key, keys))
		case key == "isRdma" || key == "needVhostNet":
			problems = append(problems, decode(value, new(bool), path.Child(key))...)
		case key == "vdpaType":
			problems = append(problems, decode(value, new(string), path.Child(key))...)
		default:
			problems = append(problems, decode(value, new([]string), path.Child(key))...)
		}
	}
	return problems
}
