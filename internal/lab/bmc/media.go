package bmc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/iso"
)

// This file has the virtual media of a BlueField-4, and its boot from them.

const (
	installerLabel = "lab-installer"
	releaseFile    = "release"
	// maxMedium is far below a real BMC's limit, since these are kept in memory.
	maxMedium = 64 << 20
)

var (
	mediaTargets = map[string]string{firmwarePath + "/BlueField_OS_Image_CPU_0": "IMAGE", firmwarePath + "/BlueField_OS_Config_CPU_0": "CONFIG"}
	mediaFiles   = map[string]string{"IMAGE": "file:///media/bf_arm_os/image/image.iso", "CONFIG": "file:///media/bf_arm_os/config/config.iso"}
)

// BuildInstaller returns an ISO image that installs a DOCA release on a simulated BlueField-4. No real card boots it.
func BuildInstaller(doca string) []byte {
	image, err := iso.Build(installerLabel, map[string][]byte{releaseFile: []byte(doca)})
	if err != nil {
		panic(err) // The names are constants.
	}
	return image
}

// storeMedium fetches an image into the BMC's storage. As on a real BMC, what is in it shows only at boot.
func (s *Server) storeMedium(ctx context.Context, t *task, source *url.URL, medium string) error {
	s.mu.Lock()
	delete(s.four.stored, medium)
	s.mu.Unlock()
	stream, err := s.fetch(ctx, t, source)
	if err != nil {
		return err
	}
	defer func() { _ = stream.source.Close() }()
	image, err := io.ReadAll(io.LimitReader(stream, maxMedium+1))
	if err != nil {
		return err
	}
	if len(image) > maxMedium {
		return errors.New("the image is larger than the 64 MiB that a simulated BMC holds")
	}
	if err := s.paceRest(ctx, t, stream.step); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		s.four.stored[medium] = image
	}
	return ctx.Err()
}

func (s *Server) eject(r *call, medium string) reply {
	if refusal, ok := r.decode(&struct{}{}); !ok {
		return refusal
	}
	if !s.four.inserted[medium] {
		return failure(http.StatusBadRequest, "ResourceInStandby", "Nothing is inserted.")
	}
	delete(s.four.inserted, medium)
	return success()
}

func (s *Server) insert(r *call, medium string) reply {
	var body struct{ Image, TransferMethod string }
	refusal, ok := r.decode(&body)
	switch {
	case !ok:
		return refusal
	case body.TransferMethod != "Stream":
		return notAllowed("TransferMethod", body.TransferMethod)
	case body.Image != mediaFiles[medium] || s.four.stored[medium] == nil:
		return notAllowed("Image", body.Image)
	case s.four.inserted[medium]:
		return failure(http.StatusBadRequest, "ResourceInUse", "Eject the inserted image first.")
	}
	s.four.inserted[medium] = true
	return success()
}

func (s *Server) bootSettings(*call) object {
	return resource(systemPath+"/Settings", "ComputerSystem", "v1_22_0", object{
		"Boot": object{"BootSourceOverrideTarget": s.four.bootTarget, "BootSourceOverrideEnabled": s.four.bootEnabled, "BootSourceOverrideMode": "UEFI"},
	})
}

func (s *Server) setBoot(r *call) reply {
	var body struct {
		Boot struct {
			BootSourceOverrideTarget, BootSourceOverrideEnabled, BootSourceOverrideMode string
			UefiTargetBootSourceOverride, BootNext, AutomaticRetryConfig                string
		}
	}
	refusal, ok := r.decode(&body)
	boot := body.Boot
	switch {
	case !ok:
		return refusal
	case !slices.Contains([]string{"None", "Usb"}, boot.BootSourceOverrideTarget):
		return notAllowed("BootSourceOverrideTarget", boot.BootSourceOverrideTarget)
	case !slices.Contains([]string{"Disabled", "Once"}, boot.BootSourceOverrideEnabled):
		return notAllowed("BootSourceOverrideEnabled", boot.BootSourceOverrideEnabled)
	case boot.BootSourceOverrideMode != "UEFI":
		return notAllowed("BootSourceOverrideMode", boot.BootSourceOverrideMode)
	}
	s.four.bootTarget, s.four.bootEnabled = boot.BootSourceOverrideTarget, boot.BootSourceOverrideEnabled
	return reply{code: http.StatusNoContent}
}

// bootMedia uses up a boot override. It returns the install that follows, or nil
// if the Arm boots its disk. Without a seed the OS is installed, and not set up.
func (s *Server) bootMedia() func() {
	f := s.four
	if f == nil || f.bootEnabled != "Once" {
		return nil
	}
	target := f.bootTarget
	f.bootTarget, f.bootEnabled = "None", "Disabled"
	label, installer, err := iso.Read(f.stored["IMAGE"])
	if target != "Usb" || !f.inserted["IMAGE"] || err != nil || label != installerLabel {
		return nil
	}
	label, seed, err := iso.Read(bytes.Clone(f.stored["CONFIG"]))
	if !f.inserted["CONFIG"] || err != nil || !strings.EqualFold(label, "cidata") {
		seed = nil
	}
	s.stats.InstallsStarted++
	s.stats.InstallsCompleted++
	image := bfb.Info{Versions: bfb.Versions{DOCA: string(installer[releaseFile])}}
	return func() {
		f.arm.Halt()
		f.arm.InstallFromSeed(image, seed)
	}
}
