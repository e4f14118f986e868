package arm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The releases of the firmware tools that are simulated.
const (
	// NewMFT has `mlxconfig --with_default` and `mlxfwreset status --json`.
	NewMFT = "4.36.0-95"
	// OldMFT has neither.
	OldMFT = "4.30.1-8"
)

// Firmware describes a card's NIC firmware. The zero value is a healthy card with two ports and new tools.
type Firmware struct {
	// MFT is NewMFT or OldMFT.
	MFT        string
	SinglePort bool
	// Stuck names parameters whose staged value never takes effect.
	Stuck []string
	// UpdateResets is the number of resets for which a firmware update stays pending.
	UpdateResets int
	// LiveReset lets mlxfwreset reset the firmware while the host runs.
	LiveReset bool
	// ColdOnly names parameters that, against all advice, change only when the power is cut.
	ColdOnly []string
	// SocketDirect gives a BlueField-4 a second link to its host.
	SocketDirect bool
	// EastWestNICs is the number of ConnectX-9 adapters that a BlueField-4 sees.
	EastWestNICs int
}

// secondLink is the network function on a socket-direct card's other link.
const secondLink = "0002:03:00.0"

// EastWestFirmware is what east-west NICs run when they are new.
const EastWestFirmware = "82.48.1000"

// parameter is one that the simulated firmware has.
type parameter struct {
	// names are an enumeration's values, from 0. A number has a max instead.
	names    []string
	max      uint64
	initial  uint64
	needCold bool
}

var (
	boolean = []string{"False", "True"}
	owner   = []string{"ECPF", "EXT_HOST_PF"}
	link    = []string{"", "IB", "ETH"}
)

// parameters are those that flavors commonly set. Their defaults and ranges are plausible, not recorded.
var parameters = map[string]parameter{
	"ADVANCED_PCI_SETTINGS":         {names: boolean},
	"CQE_COMPRESSION":               {names: []string{"BALANCED", "AGGRESSIVE"}},
	"DELAY_HOST_OS_INIT":            {names: []string{"DEVICE_DEFAULT", "DISABLE", "ENABLE", "ENABLE_USER"}, needCold: true},
	"FLEX_PARSER_PROFILE_ENABLE":    {max: 8},
	"INTERNAL_CPU_ESWITCH_MANAGER":  {names: owner, needCold: true},
	"INTERNAL_CPU_IB_VPORT0":        {names: owner, needCold: true},
	"INTERNAL_CPU_MODEL":            {names: []string{"SEPARATED_HOST", "EMBEDDED_CPU"}, initial: 1, needCold: true},
	"INTERNAL_CPU_OFFLOAD_ENGINE":   {names: []string{"ENABLED", "DISABLED"}, needCold: true},
	"INTERNAL_CPU_PAGE_SUPPLIER":    {names: owner, needCold: true},
	"INT_CPU_AUTO_SHUTDOWN":         {names: boolean, needCold: true},
	"LAG_RESOURCE_ALLOCATION":       {names: []string{"DEVICE_DEFAULT", "PRE_ALLOCATION"}},
	"LINK_TYPE_P1":                  {names: link, initial: 2},
	"LINK_TYPE_P2":                  {names: link, initial: 2},
	"MAX_ACC_OUT_READ":              {max: 255},
	"NUM_OF_PF":                     {max: 16, initial: 2},
	"NUM_OF_VFS":                    {max: 127, initial: 16},
	"NUM_PF_MSIX":                   {max: 4095, initial: 63},
	"NUM_PF_MSIX_VALID":             {names: boolean, initial: 1},
	"NUM_VF_MSIX":                   {max: 4095, initial: 11},
	"NVME_EMULATION_ENABLE":         {names: boolean},
	"NVME_EMULATION_NUM_PF":         {max: 31, initial: 1},
	"NVME_EMULATION_NUM_VF":         {max: 512},
	"PCI_SWITCH_EMULATION_ENABLE":   {names: boolean},
	"PCI_SWITCH_EMULATION_NUM_PORT": {max: 32},
	"PER_PF_NUM_SF":                 {names: boolean},
	"PF_BAR2_ENABLE":                {names: boolean, initial: 1},
	"PF_NUM_PF_MSIX":                {max: 4095, initial: 63},
	"PF_NUM_PF_MSIX_VALID":          {names: boolean},
	"PF_SF_BAR_SIZE":                {max: 31},
	"PF_TOTAL_SF":                   {max: 1024},
	"PROG_PARSE_GRAPH":              {names: boolean},
	"SRIOV_EN":                      {names: boolean, initial: 1},
	"VIRTIO_FS_EMULATION_ENABLE":    {names: boolean},
	"VIRTIO_FS_EMULATION_NUM_PF":    {max: 31},
	"VIRTIO_NET_EMULATION_ENABLE":   {names: boolean},
	"USER_PROGRAMMABLE_CC":          {names: boolean},
}

var (
	parameterNames = slices.Sorted(maps.Keys(parameters))
	defaults       = func() map[string]string {
		values := make(map[string]string, len(parameters))
		for name, p := range parameters {
			values[name] = p.spell(p.initial)
		}
		return values
	}()
)

func (p parameter) spell(value uint64) string {
	if p.names == nil {
		return strconv.FormatUint(value, 10)
	}
	return fmt.Sprintf("%s(%d)", p.names[value], value)
}

// parse takes a number, or the name of an enumeration's value.
func (p parameter) parse(text string) (string, bool) {
	number, err := strconv.ParseUint(text, 0, 64)
	for i, name := range p.names {
		if name != "" && (strings.EqualFold(name, text) || err == nil && number == uint64(i)) {
			return p.spell(uint64(i)), true
		}
	}
	if p.names != nil || err != nil || number > p.max {
		return "", false
	}
	return p.spell(number), true
}

// firmware outlives any OS. The machine's lock guards it.
type firmware struct {
	Firmware
	ports, eastWest []*port
	restricted      bool
}

type port struct {
	address       string
	current, next map[string]string
	// An east-west NIC has firmware of its own, and may be part of a network bay.
	running, flashed, systemConf string
}

// number returns the value in effect of a parameter.
func (p *port) number(name string) int {
	_, digits, isEnumeration := strings.Cut(strings.TrimSuffix(p.current[name], ")"), "(")
	if !isEnumeration {
		digits = p.current[name]
	}
	n, _ := strconv.Atoi(digits) // spell made it.
	return n
}

func newFirmware(config Firmware) *firmware {
	config.MFT = cmp.Or(config.MFT, NewMFT)
	addresses := []string{"0000:03:00.0", "0000:03:00.1"}
	if config.SinglePort {
		addresses = addresses[:1]
	}
	f := &firmware{Firmware: config}
	for _, address := range addresses {
		f.ports = append(f.ports, &port{address: address, current: maps.Clone(defaults), next: maps.Clone(defaults)})
	}
	for i := range config.EastWestNICs {
		f.eastWest = append(f.eastWest, &port{
			address: fmt.Sprintf("0001:%02x:00.0", i+1), current: maps.Clone(defaults), next: maps.Clone(defaults),
			running: EastWestFirmware, flashed: EastWestFirmware,
		})
	}
	return f
}

func (f *firmware) port(address string) *port {
	for _, p := range slices.Concat(f.ports, f.eastWest) {
		if address == p.address || "0000:"+address == p.address {
			return p
		}
	}
	return nil
}

// reset makes staged settings current.
func (f *firmware) reset(cold bool) {
	f.UpdateResets = max(0, f.UpdateResets-1)
	for _, p := range slices.Concat(f.ports, f.eastWest) {
		p.running = p.flashed
		for name, value := range p.next {
			if (cold || !parameters[name].needCold && !slices.Contains(f.ColdOnly, name)) && !slices.Contains(f.Stuck, name) {
				p.current[name] = value
			}
		}
	}
}
