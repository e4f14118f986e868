package flavor

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	// defaultOSMemory is an estimate of what the firmware, the OS, Open vSwitch and the kubelet need.
	defaultOSMemory = 6 << 30
	// defaultHugePage is that of a kernel with pages of 4 KiB.
	defaultHugePage = 2 << 20
	// plenty is more than any card has, and leaves room to add to.
	plenty = 1 << 60
)

// Memory returns how much memory a flavor reserves as huge pages, and how much must be left for the card to boot.
func Memory(flavor *provisioningv1.DPUFlavor) (hugePages, forOS *resource.Quantity) {
	forOS = resource.NewQuantity(defaultOSMemory, resource.BinarySI)
	if amount, err := resource.ParseQuantity(flavor.Annotations[provisioningv1.OSMemoryAnnotation]); err == nil {
		forOS = &amount
	}
	// The counts by page size. Size 0 stands for the default one, which may be named later.
	counts, size, defaultSize := map[float64]float64{}, 0.0, float64(defaultHugePage)
	words, _ := config.KernelParameters(&flavor.Spec) // Validate reports what cannot be read.
	for _, word := range words {
		switch key, value, _ := strings.Cut(strings.ReplaceAll(word, "-", "_"), "="); key {
		case "default_hugepagesz":
			defaultSize, size = pageSize(value), 0
		case "hugepagesz":
			size = pageSize(value)
		case "hugepages":
			counts[size] = pageCount(value)
		}
	}
	counts[defaultSize] = max(counts[defaultSize], counts[0])
	if sysctl := flavor.Spec.Sysctl; sysctl != nil {
		for _, entry := range sysctl.Parameters {
			if key, value, _ := config.ParseSysctl(entry); strings.ReplaceAll(strings.TrimPrefix(key, "-"), "/", ".") == "vm.nr_hugepages" {
				counts[defaultSize] = max(counts[defaultSize], pageCount(value))
			}
		}
	}
	total := 0.0
	for size, count := range counts {
		total += size * count
	}
	return resource.NewQuantity(int64(min(total, plenty)), resource.BinarySI), forOS
}

var sizePattern = regexp.MustCompile(`^(\d{1,18})([kmgt]?)`)

// pageSize reads a size as the kernel does, which ignores what follows the unit's letter.
func pageSize(text string) float64 {
	match := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(match[1], 64) // It is all digits.
	if match[2] == "" {
		return number
	}
	return math.Ldexp(number, 10*(1+strings.Index("kmgt", match[2])))
}

// pageCount reads a count, or counts by NUMA node such as 0:16,1:16.
func pageCount(text string) float64 {
	total := 0.0
	for part := range strings.SplitSeq(text, ",") {
		count, _ := strconv.ParseUint(part[strings.IndexByte(part, ':')+1:], 10, 64) // What is no number reserves nothing.
		total += float64(count)
	}
	return total
}
