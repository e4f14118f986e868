package redfish

import (
	"context"
	"errors"
	"net"
	"net/http"
	"regexp"
	"strconv"
)

// Mode says whether the Arm cores own the NIC.
type Mode string

// The modes.
const (
	ModeUnknown Mode = ""
	ModeDPU     Mode = "DpuMode"
	ModeNIC     Mode = "NicMode"
)

// Inventory describes a card. A zero value means that the BMC does not say.
type Inventory struct {
	Card
	PSID string
	Mode Mode
	// MAC is the address of the first physical function.
	MAC       string
	Firmware  Firmware
	Cores     int
	MemoryGiB int
	// SecureBoot tells whether the current boot was a secure one.
	SecureBoot *bool
}

// Firmware holds the versions on a card. Empty means unknown.
type Firmware struct {
	BMC, NIC, UEFI, BSP, ATF, OS string
}

// Inventory reads the card's description. What the BMC lacks is left unknown;
// any other failure fails the whole, so that an outage never reads as a change.
func (c *Client) Inventory(ctx context.Context) (Inventory, error) {
	card, err := c.Card(ctx)
	if err != nil {
		return Inventory{}, err
	}
	inv := Inventory{Card: card}
	reads := []func(context.Context, *Inventory) error{c.readVersions, c.readMAC, c.readSecureBoot, c.readOEM, c.readBIOS}
	if card.Generation == BlueField4 {
		reads[0] = c.readBlueField4
	}
	for _, read := range reads {
		if err := read(ctx, &inv); err != nil && !errors.Is(err, ErrNotFound) {
			return Inventory{}, err
		}
	}
	return inv, nil
}

// BMCFirmware returns the BMC's running version, or "" if it does not say. It
// comes from the firmware inventory: the Manager's own field can be stale.
func (c *Client) BMCFirmware(ctx context.Context) (string, error) {
	return c.version(ctx, "BMC_Firmware")
}

func (c *Client) version(ctx context.Context, id string) (string, error) {
	var item struct{ Version string }
	if err := c.get(ctx, updatePath+"/FirmwareInventory/"+id, &item); err != nil && !errors.Is(err, ErrNotFound) {
		return "", err
	}
	return clean(item.Version), nil
}

func (c *Client) readVersions(ctx context.Context, inv *Inventory) (err error) {
	f := &inv.Firmware
	for id, into := range map[string]*string{
		"BMC_Firmware": &f.BMC, "DPU_NIC": &f.NIC, "DPU_UEFI": &f.UEFI, "DPU_BSP": &f.BSP, "DPU_ATF": &f.ATF, "DPU_OS": &f.OS, "DPU_BOARD": &inv.PSID,
	} {
		if *into, err = c.version(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) readMAC(ctx context.Context, inv *Inventory) error {
	var function struct {
		Ethernet struct{ MACAddress, PermanentMACAddress string }
	}
	err := c.get(ctx, adapterPath+"/NetworkDeviceFunctions/{function}", &function)
	address := function.Ethernet.MACAddress
	if inv.Generation == BlueField4 {
		address = function.Ethernet.PermanentMACAddress
	}
	if mac, parseErr := net.ParseMAC(clean(address)); parseErr == nil && len(mac) == 6 {
		inv.MAC = mac.String()
	}
	return err
}

func (c *Client) readSecureBoot(ctx context.Context, inv *Inventory) error {
	var boot struct{ SecureBootCurrentBoot string }
	err := c.get(ctx, systemPath+"/SecureBoot", &boot)
	if state := boot.SecureBootCurrentBoot; state == "Enabled" || state == "Disabled" {
		inv.SecureBoot = new(state == "Enabled")
	}
	return err
}

var (
	coresPattern  = regexp.MustCompile(`(?i)\b(\d{1,3}) Arm cores`)
	memoryPattern = regexp.MustCompile(`(?i)\b(\d{1,4}) ?GB on-?board DDR`)

	// firstWithOEM is the first BMC release known to answer for the OEM resource in NIC mode. Older ones hang.
	firstWithOEM = Version{Year: 24, Month: 7}
)

func (c *Client) readOEM(ctx context.Context, inv *Inventory) error {
	if version, err := ParseVersion(inv.Firmware.BMC); err == nil && version.Less(firstWithOEM) {
		return nil
	}
	var oem struct{ Mode, Description string }
	err := c.get(ctx, systemPath+"/Oem/Nvidia", &oem)
	inv.Mode = modeOf(oem.Mode)
	inv.Cores = numberIn(oem.Description, coresPattern)
	inv.MemoryGiB = numberIn(oem.Description, memoryPattern)
	return err
}

// readBIOS finds the mode where the OEM resource has none.
func (c *Client) readBIOS(ctx context.Context, inv *Inventory) error {
	if inv.Mode != ModeUnknown {
		return nil
	}
	var bios struct{ Attributes struct{ NicMode string } }
	err := c.get(ctx, systemPath+"/Bios", &bios)
	if status, ok := errors.AsType[*StatusError](err); ok && status.Code == http.StatusInternalServerError {
		return nil // Old firmware does this in NIC mode.
	}
	inv.Mode = modeOf(bios.Attributes.NicMode)
	return err
}

func modeOf(text string) Mode {
	if mode := Mode(clean(text)); mode == ModeDPU || mode == ModeNIC {
		return mode
	}
	return ModeUnknown
}

func numberIn(text string, pattern *regexp.Regexp) int {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1]) // The pattern admits only a few digits.
	return n
}
