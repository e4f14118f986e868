package device

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// action is something to do to a BMC at the start of a visit.
type action int

const (
	noAction action = iota
	uploadFirmware
	restartBMC
)

// observation is what one visit to a BMC found.
type observation struct {
	target target
	did    action
	held   bmc.Credential
	err    error
	// inherited stands for the visit, by an earlier manager, that made the device Ready.
	inherited bool

	inventory redfish.Inventory
	// bmcStart and tasks are read only while the firmware is too old.
	bmcStart string
	tasks    []redfish.Task
	// uploadRefused is why the BMC would not take the firmware file.
	uploadRefused string
	// secured is nil if the visit did not get as far as certificates.
	secured *secured
}

func (r *reconciler) visit(ctx context.Context, device *provisioningv1.DPUDevice, want target, act action, sec security) observation {
	seen := observation{target: want, did: act}
	seen.held, seen.err = r.access.Manage(ctx, device, func(ctx context.Context, session bmc.Session) (err error) {
		c := session.Client
		switch act {
		case restartBMC:
			log.FromContext(ctx).Info("Restarting the BMC into its new firmware")
			return c.RestartBMC(ctx)
		case uploadFirmware:
			log.FromContext(ctx).Info("Uploading BMC firmware", "file", r.firmware.path)
			if err := r.firmware.upload(ctx, c); isRefusal(err) {
				seen.uploadRefused = err.Error()
			} else if err != nil {
				return err
			}
		case noAction:
		}

		if seen.inventory, err = session.Inventory(ctx); err != nil {
			return err
		}
		version, unknown := redfish.ParseVersion(seen.inventory.Firmware.BMC)
		switch {
		case seen.inventory.Generation == redfish.BlueField4 || (unknown == nil && !version.Less(MinimumFirmware)):
			seen.secured, err = sec.apply(ctx, session, device, r.Clock.Now())
		case unknown == nil && r.firmware != nil:
			err = seen.readUpgrade(ctx, c)
		}
		return err
	})
	return seen
}

// readUpgrade reads the start time on both sides of the version and the tasks,
// so that all three are known to be of one boot.
func (o *observation) readUpgrade(ctx context.Context, c *redfish.Client) (err error) {
	if o.bmcStart, err = c.LastReset(ctx); err != nil {
		return err
	}
	if o.inventory.Firmware.BMC, err = c.BMCFirmware(ctx); err != nil {
		return err
	}
	if o.tasks, err = c.Tasks(ctx); err != nil {
		return err
	}
	after, err := c.LastReset(ctx)
	if err == nil && !redfish.SameStart(after, o.bmcStart) {
		return fmt.Errorf("the BMC at %s restarted while it was being read", c.Addr())
	}
	return err
}

// isRefusal reports an answer that sending the same file again would not change.
func isRefusal(err error) bool {
	status, ok := errors.AsType[*redfish.StatusError](err)
	if !ok || errors.Is(err, redfish.ErrUpdateInProgress) {
		return false
	}
	switch status.Code {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType:
		return true
	}
	return false
}

// firmwareFile is the BMC firmware package that the manager was given.
type firmwareFile struct {
	path, digest string
	size         int64
}

// loadFirmware returns nil for no path.
func loadFirmware(path string) (*firmwareFile, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("opening the BMC firmware: %w", err)
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	size, err := io.Copy(hash, io.LimitReader(file, redfish.MaxFirmwareSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading the BMC firmware: %w", err)
	}
	if size == 0 || size > redfish.MaxFirmwareSize {
		return nil, fmt.Errorf("the BMC firmware %s is empty, or larger than the %d MiB that a BMC takes", path, redfish.MaxFirmwareSize>>20)
	}
	return &firmwareFile{path: path, digest: fmt.Sprintf("sha256:%x", hash.Sum(nil)), size: size}, nil
}

func (f *firmwareFile) upload(ctx context.Context, c *redfish.Client) error {
	file, err := os.Open(f.path)
	if err != nil {
		return fmt.Errorf("opening the BMC firmware: %w", err)
	}
	defer func() { _ = file.Close() }()
	_, err = c.UploadFirmware(ctx, file, f.size)
	return err
}
