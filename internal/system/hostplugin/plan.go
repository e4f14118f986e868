package hostplugin

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/vfpool"
)

const (
	defaultPrefix = "nvidia.com"
	// maxRanges keeps a host's ranges within what a program's argument may hold.
	maxRanges = 128
	// maxFunction is the highest number that a PCI device's function has.
	maxFunction = 7
)

// Validate finds what the schema lets through, and the plugin would refuse or get wrong.
func Validate(config *noderesourcesv1.NodeSRIOVDevicePluginConfig) field.ErrorList {
	type taken struct {
		noderesourcesv1.VFRange
		path *field.Path
	}
	var (
		problems field.ErrorList
		earlier  []taken
		names    = map[string]bool{}
		root     = field.NewPath("spec", "devicePluginResources")
	)
	if len(config.Spec.DevicePluginResources) == 0 {
		return field.ErrorList{field.Required(root, "")}
	}
	for i, resource := range config.Spec.DevicePluginResources {
		name := cmp.Or(resource.ResourcePrefix, defaultPrefix) + "/" + resource.Name
		if invalid := validation.IsQualifiedName(name); len(invalid) > 0 {
			problems = append(problems, field.Invalid(root.Index(i).Child("name"), name, invalid[0]))
		}
		if names[name] {
			problems = append(problems, field.Duplicate(root.Index(i).Child("name"), name))
		}
		names[name] = true
		for j, r := range resource.Ranges {
			path := root.Index(i).Child("ranges").Index(j)
			if len(earlier) == maxRanges {
				return append(problems, field.Forbidden(path, fmt.Sprintf("a config may have %d ranges in all", maxRanges)))
			}
			if r.PFIndex > maxFunction {
				problems = append(problems, field.Invalid(path.Child("pfIndex"), r.PFIndex, fmt.Sprintf("must be at most %d", maxFunction)))
			}
			if k := slices.IndexFunc(earlier, func(other taken) bool { return overlap(r, other.VFRange) }); k >= 0 {
				problems = append(problems, field.Forbidden(path, "it shares virtual functions with "+earlier[k].path.String()))
			}
			earlier = append(earlier, taken{r, path})
		}
	}
	return problems
}

func overlap(a, b noderesourcesv1.VFRange) bool {
	return a.PFIndex == b.PFIndex &&
		ptr.Deref(a.Start, 0) <= ptr.Deref(b.End, math.MaxInt32) && ptr.Deref(b.Start, 0) <= ptr.Deref(a.End, math.MaxInt32)
}

var cardAddress = regexp.MustCompile(`^(?:([0-9a-f]{4})[-:])?([0-9a-f]{2})[-:]([0-9a-f]{2})(?:\.[0-7])?$`)

// rangesOf returns what a valid config asks of the card at an address such as 0000-2b-00, or nil if that is no address.
func rangesOf(config *noderesourcesv1.NodeSRIOVDevicePluginConfig, address, prefix string) []vfpool.Range {
	parts := cardAddress.FindStringSubmatch(strings.ToLower(address))
	if parts == nil {
		return nil
	}
	var ranges []vfpool.Range
	for _, resource := range config.Spec.DevicePluginResources {
		for _, r := range resource.Ranges {
			one := vfpool.Range{
				Prefix: cmp.Or(resource.ResourcePrefix, prefix, defaultPrefix), Name: resource.Name,
				RDMA:     resource.Options != nil && ptr.Deref(resource.Options.IsRdma, false),
				Function: fmt.Sprintf("%s:%s:%s.%d", cmp.Or(parts[1], "0000"), parts[2], parts[3], r.PFIndex), Start: int(ptr.Deref(r.Start, 0)),
			}
			if r.End != nil {
				one.End = new(int(*r.End))
			}
			ranges = append(ranges, one)
		}
	}
	return ranges
}
