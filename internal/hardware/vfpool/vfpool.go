// Package vfpool writes the SR-IOV device plugin's configuration for a host, from the virtual functions that it has.
package vfpool

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Range is consecutive virtual functions of one physical function, and the resource that they belong to.
type Range struct {
	Prefix string `json:"prefix"`
	Name   string `json:"name"`
	RDMA   bool   `json:"rdma,omitempty"`
	// Function is the physical function's address, such as 0000:2b:00.1.
	Function string `json:"function"`
	Start    int    `json:"start,omitempty"`
	// End is nil for the last that there is.
	End *int `json:"end,omitempty"`
}

type resource struct {
	Prefix    string     `json:"resourcePrefix"`
	Name      string     `json:"resourceName"`
	Selectors []selector `json:"selectors"`
}

type selector struct {
	RootDevices []string `json:"rootDevices"`
	RDMA        bool     `json:"isRdma,omitempty"`
}

// Render returns the plugin's config.json. It fails until every range has a function, since the plugin looks only once.
func Render(sysfs fs.FS, ranges []Range) ([]byte, error) {
	resources := []resource{}
	for _, r := range ranges {
		text, err := fs.ReadFile(sysfs, path.Join("bus/pci/devices", r.Function, "sriov_numvfs"))
		if err != nil {
			return nil, fmt.Errorf("%s/%s needs PCI function %s, with SR-IOV: %w", r.Prefix, r.Name, r.Function, err)
		}
		count, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil || count <= r.Start {
			return nil, fmt.Errorf("%s/%s starts at virtual function %d, and %s has %d", r.Prefix, r.Name, r.Start, r.Function, count)
		}
		last := count - 1
		if r.End != nil {
			last = min(last, *r.End)
		}
		i := slices.IndexFunc(resources, func(known resource) bool { return known.Prefix == r.Prefix && known.Name == r.Name })
		if i < 0 {
			i, resources = len(resources), append(resources, resource{Prefix: r.Prefix, Name: r.Name})
		}
		resources[i].Selectors = append(resources[i].Selectors, selector{[]string{fmt.Sprintf("%s#%d-%d", r.Function, r.Start, last)}, r.RDMA})
	}
	return json.MarshalIndent(map[string][]resource{"resourceList": resources}, "", "  ")
}
