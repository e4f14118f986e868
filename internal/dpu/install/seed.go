package install

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	agentconfig "github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/image"
	"github.com/pitcrew/pitcrew/internal/hardware/iso"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// seedLabel is the volume label by which cloud-init finds its seed.
const seedLabel = "cidata"

// renderSeed returns the ISO image that a BlueField-4 gets in place of a bf.cfg.
func (s *Server) renderSeed(ctx context.Context, dpu *provisioningv1.DPU, input flavor.Input) ([]byte, error) {
	if input.Agent.EastWest != nil {
		software := client.ObjectKey{Namespace: dpu.Namespace, Name: dpu.Status.Progress.Install.BlueFieldSoftware}
		if err := s.offerNICFirmware(ctx, software, input.Agent.EastWest); err != nil {
			return nil, fmt.Errorf("the NIC firmware of BlueFieldSoftware %s: %w", software.Name, err)
		}
	}
	files, err := flavor.RenderSeed(input)
	if err != nil {
		return nil, err
	}
	return iso.Build(seedLabel, files)
}

// offerNICFirmware tells an agent where the firmware for its east-west NICs is, if there is any.
func (s *Server) offerNICFirmware(ctx context.Context, software client.ObjectKey, nics *agentconfig.EastWest) error {
	config, err := s.Env.OperatorConfig(ctx)
	if err != nil {
		return err
	}
	firmware, err := s.openNICFirmware(ctx, software)
	if firmware == nil {
		return err
	}
	defer func() { _ = firmware.Close() }()
	nics.FirmwareURL = fmt.Sprintf("http://%s/nic-firmware/%s/%s", kube.SettingsOf(config).Registry, software, firmware.Digest)
	nics.FirmwareSHA256, err = firmware.SHA256()
	return err
}

func (s *Server) openNICFirmware(ctx context.Context, key client.ObjectKey) (*image.NICFirmware, error) {
	var software provisioningv1.BlueFieldSoftware
	if err := s.Env.Cache.Get(ctx, key, &software); err != nil {
		return nil, err
	}
	return s.Images.OpenNICFirmware(&software)
}

func (s *Server) serveNICFirmware(w http.ResponseWriter, r *http.Request) {
	firmware, err := s.openNICFirmware(r.Context(), client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")})
	if client.IgnoreNotFound(err) != nil {
		http.Error(w, "try again", http.StatusServiceUnavailable)
		return
	}
	if firmware != nil {
		defer func() { _ = firmware.Close() }()
	}
	if firmware == nil || firmware.Digest != r.PathValue("digest") {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, "", time.Time{}, firmware)
}
