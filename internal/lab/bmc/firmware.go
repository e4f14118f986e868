package bmc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

const (
	firmwareMagic = "pitcrew lab BMC firmware\n"
	maxUpload     = 200 << 20
)

var firmwareIDs = []string{"BMC_Firmware", "DPU_ATF", "DPU_BOARD", "DPU_BSP", "DPU_NIC", "DPU_OS", "DPU_UEFI"}

// BuildFirmware returns a file that brings a simulated BMC to the given version. No real BMC accepts it.
func BuildFirmware(version string) []byte {
	return fmt.Appendf(nil, "%s%s\n%08x\n", firmwareMagic, version, crc32.ChecksumIEEE([]byte(version)))
}

func parseFirmware(file []byte) (version string, err error) {
	version, _, _ = strings.Cut(strings.TrimPrefix(string(file), firmwareMagic), "\n")
	if _, err := redfish.ParseVersion(version); err != nil || string(file) != string(BuildFirmware(version)) {
		return "", errors.New("the file is not firmware for this BMC")
	}
	return version, nil
}

// upload is a multipart update request.
type upload struct {
	// file is the start of UpdateFile: all of it, if it is lab firmware.
	file  []byte
	force bool
	// bundle is what UpdateFile holds as a PLDM package, unless bundleErr says why it is none.
	bundle    pldm.Package
	bundleErr error
	err       error
}

func readUpload(w http.ResponseWriter, req *http.Request) upload {
	const kept = 1 << 10
	if req.ContentLength < 0 {
		return upload{err: errors.New("the upload has no Content-Length")}
	}
	req.Body = http.MaxBytesReader(w, req.Body, maxUpload+kept)
	form, err := req.MultipartReader()
	if err != nil {
		return upload{err: err}
	}
	var result upload
	parts := map[string][]byte{}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a form that was cut short.
			break
		}
		if err != nil {
			return upload{err: err}
		}
		name := part.FormName()
		if name != "UpdateFile" && name != "UpdateParameters" {
			return upload{err: fmt.Errorf("the part %q is unknown", name)}
		}
		if parts[name], err = io.ReadAll(io.LimitReader(part, kept)); err != nil {
			return upload{err: err}
		}
		if name == "UpdateFile" {
			result.bundle, result.bundleErr = pldm.Scan(io.MultiReader(bytes.NewReader(parts[name]), part))
		}
	}
	var options struct{ ForceUpdate bool }
	if len(parts["UpdateFile"]) == 0 || json.Unmarshal(parts["UpdateParameters"], &options) != nil {
		return upload{err: errors.New("the upload needs UpdateFile, and UpdateParameters in JSON")}
	}
	result.file, result.force = parts["UpdateFile"], options.ForceUpdate
	return result
}

func (s *Server) updateFirmware(r *call) reply {
	if r.upload.err != nil {
		return failure(http.StatusBadRequest, "UnrecognizedRequestBody", r.upload.err.Error())
	}
	if s.runningTask() != nil {
		return busy()
	}
	if s.four != nil {
		return s.stageBundle(r.upload)
	}
	s.stats.FirmwareUploads++
	file := r.upload.file
	return s.startTask(uploadPath, "UpdateFile", func(ctx context.Context, t *task) error {
		version, err := parseFirmware(file)
		if err != nil {
			return err
		}
		if err := s.paceRest(ctx, t, 0); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			s.staged = version
		}
		return ctx.Err()
	})
}

func (s *Server) firmwareEntry(r *call) object {
	id := path.Base(r.path)
	version, ok := map[string]string{
		"BMC_Firmware": s.firmware, "DPU_BOARD": PSID, "DPU_NIC": "32.43.1008", "DPU_OS": r.osVersion,
		"DPU_ATF": s.installed.ATF, "DPU_BSP": s.installed.BSP, "DPU_UEFI": s.installed.UEFI,
	}[id]
	if !ok {
		return nil
	}
	entry := resource(r.path, "SoftwareInventory", "v1_4_0", object{
		"Description": "Installed software", "Version": version, "SoftwareId": "0", "Status": healthy(),
		"Updateable": id == "BMC_Firmware" || id == "DPU_OS",
	})
	if id == "BMC_Firmware" {
		return with(entry, object{"Manufacturer": "", "WriteProtected": false, "RelatedItem": []object{}, "RelatedItem@odata.count": 0})
	}
	return with(entry, object{"RelatedItem": linkList(systemPath, "Bios"), "Members@odata.count": 1})
}

func (s *Server) updateService(*call) object {
	const oem = updatePath + "/Actions/Oem/NvidiaUpdateService."
	return resource(updatePath, "UpdateService", "v1_11_0", links(updatePath, "FirmwareInventory", "SoftwareInventory"), object{
		"Description": "Firmware and OS updates", "ServiceEnabled": true, "MaxImageSizeBytes": maxUpload,
		"Status":      object{"State": "Enabled", "Conditions": []object{}},
		"HttpPushUri": updatePath + "/update", "HttpPushUriTargets": []string{},
		"HttpPushUriOptions":   object{"HttpPushUriApplyTime": object{"ApplyTime": "OnReset"}},
		"MultipartHttpPushUri": uploadPath,
		"MultipartHttpPushUri@Redfish.OperationApplyTimeSupport": object{
			"@odata.type": "#Settings.v1_3_3.OperationApplyTimeSupport", "SupportedValues": []string{"Immediate"},
		},
		"Actions": object{
			"#UpdateService.SimpleUpdate": with(action(installPath), object{
				"TransferProtocol@Redfish.AllowableValues": []string{pick(s.legacy(), "SCP", "HTTP")},
			}),
			"Oem": object{"Nvidia": object{
				"#NvidiaUpdateService.CommitImage":                     describedAction(oem+"CommitImage", updatePath+"/Oem/Nvidia/CommitImageActionInfo"),
				"#NvidiaUpdateService.PublicKeyExchange":               action(oem + "PublicKeyExchange"),
				"#NvidiaUpdateService.RevokeAllRemoteServerPublicKeys": action(oem + "RevokeAllRemoteServerPublicKeys"),
			}},
		},
		"Oem": object{"Nvidia": with(links(updatePath+"/Oem/Nvidia", "PersistentStorage"), object{
			"@odata.type":                 "#NvidiaUpdateService.v1_2_0.NvidiaUpdateService",
			"MultipartHttpPushUriOptions": object{"UpdateOptionSupport": []string{"StageAndActivate"}},
		})},
	})
}
