package bmc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
)

// FactoryBundle is the firmware of a new BlueField-4.
var FactoryBundle = pldm.Versions{BMC: "BF4-26.01-2", ERoT: "01.04.0010", SBIOS: "02.01.03", NIC: "82.47.1026"}

// Handlers know a resource by its name on a BlueField-3. A BlueField-4 answers only to its own.
var toBlueField4, fromBlueField4 = translations(
	"Card1", "BlueField_0", "NvidiaNetworkAdapter", "BlueField_NIC_0", "Bluefield_BMC", "BlueField_BMC_0",
	"Systems/Bluefield", "Systems/BlueField_0", "Accounts/root", "Accounts/admin",
)

func translations(pairs ...string) (to, from *strings.Replacer) {
	var back []string
	for pair := range slices.Chunk(pairs, 2) {
		back = append(back, pair[1], pair[0], pair[0], "-")
	}
	return strings.NewReplacer(pairs...), strings.NewReplacer(back...)
}

const (
	chassisResetPath = chassisPath + "/Actions/Oem/NvidiaChassis.Reset"
	privilegePath    = adapterPath + "/Oem/Nvidia/HostPrivilegeConfig/Settings"
	erotPath         = rootPath + "/Chassis/BlueField_ERoT_BMC_0"
	bundlePrefix     = "BlueField_FW_"
)

// blueField4 is what only that generation has. The server's lock guards it.
type blueField4 struct {
	arm        MediaArm
	restricted bool

	running pldm.Versions
	// pending has been uploaded, and takes effect at a power cycle once it is activated.
	pending   *pldm.Versions
	activated bool
	// copiedAt is when the root of trust will have copied the running firmware to its second slot.
	copiedAt time.Time

	stored   map[string][]byte
	inserted map[string]bool
	// bootTarget and bootEnabled are the override for the next boot.
	bootTarget, bootEnabled string
}

func newBlueField4(arm MediaArm) *blueField4 {
	return &blueField4{
		arm: arm, running: FactoryBundle, stored: map[string][]byte{}, inserted: map[string]bool{}, bootTarget: "None", bootEnabled: "Disabled",
	}
}

// blueField4Routes are the routes of a BlueField-3, less its rshim, and with those that differ.
var blueField4Routes = func() map[string]handlers {
	table := maps.Clone(routes)
	delete(table, boardPath+"/Actions/HostRshim.Set")
	delete(table, managerPath+"/Oem/Nvidia")
	maps.Copy(table, map[string]handlers{
		rootPath + "/Chassis": fixed(collection(rootPath+"/Chassis", "Chassis", "Card1", path.Base(erotPath))),
		erotPath:              readOnly((*Server).erot),
		chassisResetPath:      {http.MethodPost: (*Server).resetChassis},
		functionsPath:         fixed(collection(functionsPath, "NetworkDeviceFunction", "0", "1")),
		functionsPath + "/*":  readOnly((*Server).permanentFunction),
		privilegePath:         {http.MethodGet: serveResource((*Server).privilege), http.MethodPatch: (*Server).setPrivilege},

		systemPath:               readOnly(func(s *Server, r *call) object { return with(s.system(r), object{"AssetTag": PSID}) }),
		systemPath + "/Settings": {http.MethodGet: serveResource((*Server).bootSettings), http.MethodPatch: (*Server).setBoot},

		firmwarePath: fixed(collection(firmwarePath, "SoftwareInventory",
			bundlePrefix+"BMC_0", bundlePrefix+"CPU_0", bundlePrefix+"ERoT_BMC_0", bundlePrefix+"NIC_0")),
		firmwarePath + "/*":                            readOnly((*Server).bundleEntry),
		updatePath + "/Actions/UpdateService.Activate": {http.MethodPost: (*Server).activate},
	})
	for medium := range mediaFiles {
		actions := managerPath + "/VirtualMedia/" + medium + "/Actions/VirtualMedia."
		table[actions+"EjectMedia"] = handlers{http.MethodPost: func(s *Server, r *call) reply { return s.eject(r, medium) }}
		table[actions+"InsertMedia"] = handlers{http.MethodPost: func(s *Server, r *call) reply { return s.insert(r, medium) }}
	}
	return table
}()

func (s *Server) permanentFunction(r *call) object {
	port := slices.Index([]string{"0", "1"}, path.Base(r.path))
	if port < 0 {
		return nil
	}
	return resource(r.path, "NetworkDeviceFunction", "v1_9_0", object{"Ethernet": object{"PermanentMACAddress": s.mac(port).String()}})
}

func (s *Server) privilege(*call) object {
	return with(link(privilegePath), object{"PrivilegeMode": pick(s.four.restricted, "Restricted", "Privileged")})
}

func (s *Server) setPrivilege(r *call) reply {
	var body struct{ PrivilegeMode string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if body.PrivilegeMode != "Restricted" && body.PrivilegeMode != "Privileged" {
		return notAllowed("PrivilegeMode", body.PrivilegeMode)
	}
	s.four.restricted = body.PrivilegeMode == "Restricted"
	return success()
}

func (s *Server) resetChassis(r *call) reply {
	var body struct{ ResetType string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	switch body.ResetType {
	case "ArmReset":
		return s.restartArm(r)
	case "ArmShutdown":
		return s.stopArm()
	}
	return notAllowed("ResetType", body.ResetType)
}

func (s *Server) copying() bool { return s.config.Now().Before(s.four.copiedAt) }

func (s *Server) erot(*call) object {
	return resource(erotPath, "Chassis", "v1_22_0", object{"Oem": object{"Nvidia": object{"BackgroundCopyStatus": pick(s.copying(), "InProgress", "Completed")}}})
}

func (s *Server) bundleEntry(r *call) object {
	v := s.four.running
	version, ok := map[string]string{
		bundlePrefix + "BMC_0": s.firmware, bundlePrefix + "ERoT_BMC_0": v.ERoT, bundlePrefix + "CPU_0": v.SBIOS, bundlePrefix + "NIC_0": v.NIC,
	}[path.Base(r.path)]
	if !ok {
		return nil
	}
	return resource(r.path, "SoftwareInventory", "v1_4_0", object{"Version": version, "Status": healthy(), "Updateable": true})
}

func (s *Server) stageBundle(file upload) reply {
	if s.copying() {
		return failure(http.StatusBadRequest, "ResourceInUse", "The root of trust is still copying the running firmware.")
	}
	s.stats.FirmwareUploads++
	s.four.pending, s.four.activated = nil, false
	running, versions := s.four.running, file.bundle.Versions()
	return s.startTask(uploadPath, "UpdateFile", func(ctx context.Context, t *task) error {
		if file.bundleErr != nil {
			return file.bundleErr
		}
		for _, d := range running.Differences(versions) {
			if d.Downgrade() && !file.force {
				return fmt.Errorf("%s firmware %s is older than the running %s", d.Name, d.Wants, d.Has)
			}
		}
		if err := s.paceRest(ctx, t, 0); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			s.four.pending = &versions
		}
		return ctx.Err()
	})
}

func (s *Server) activate(r *call) reply {
	var body struct{ Targets []reference }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if !slices.Equal(body.Targets, []reference{{firmwarePath + "/Pending_Bundle"}}) {
		return notAllowed("Targets", fmt.Sprint(body.Targets))
	}
	if s.four.pending == nil {
		return failure(http.StatusBadRequest, "ResourceMissingAtURI", "No bundle is pending.")
	}
	s.four.activated = true
	return success()
}

// switchBundle starts the activated firmware, and reports whether there was any.
func (s *Server) switchBundle() bool {
	f := s.four
	if !f.activated {
		return false
	}
	from, to := f.running, *f.pending
	f.running = pldm.Versions{BMC: cmp.Or(to.BMC, from.BMC), ERoT: cmp.Or(to.ERoT, from.ERoT), SBIOS: cmp.Or(to.SBIOS, from.SBIOS), NIC: cmp.Or(to.NIC, from.NIC)}
	f.pending, f.activated, f.copiedAt = nil, false, s.config.Now().Add(s.config.RestartTime+s.config.TransferTime)
	s.staged = f.running.BMC
	return true
}

// Bundle returns the firmware that a BlueField-4 runs, and whether its host's privilege is restricted.
func (s *Server) Bundle() (running pldm.Versions, restricted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.four == nil {
		return pldm.Versions{}, false
	}
	return s.four.running, s.four.restricted
}
