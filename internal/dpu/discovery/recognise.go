package discovery

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

const maxUUID = 64

var errElsewhere = errors.New("the device has moved")

// recognise returns the device of the BMC at addr, or nil if it takes the shared password to find out.
// The UUID is only a hint: the serial number is checked before anything is done to a card.
func (s *scan) recognise(ctx context.Context, addr netip.AddrPort, uuid string) (*provisioningv1.DPUDevice, error) {
	here, err := s.find(ctx, indexByAddress, addr.String())
	if err != nil {
		return nil, err
	}
	for i := range here {
		if recorded := here[i].Annotations[provisioningv1.BMCUUIDAnnotation]; recorded == uuid || recorded == "" || uuid == "" {
			return &here[i], nil
		}
	}

	if uuid != "" {
		// The shared password is no use with a card that has its own.
		same, err := s.find(ctx, indexByUUID, uuid)
		if err != nil {
			return nil, err
		}
		if len(same) == 1 && bmc.PerDevice(same[0].Status.BMCCredentialSecretName) {
			return &same[0], nil
		}
	}

	// Another card has the address, or the BMC was reset to its defaults and made itself a new UUID.
	for i := range here {
		err := s.confirm(ctx, &here[i], addr)
		if err == nil {
			return &here[i], nil
		}
		if errors.As(err, new(*redfish.UnreachableError)) || errors.As(err, new(*redfish.StatusError)) {
			return nil, err
		}
	}
	return nil, nil
}

// claimant names a device that has this address and whose BMC is verified, if there is one.
func (s *scan) claimant(ctx context.Context, addr netip.AddrPort) (string, error) {
	here, err := s.find(ctx, indexByAddress, addr.String())
	for i := range here {
		if bmc.Verified(&here[i]) {
			return here[i].Name, nil
		}
	}
	return "", err
}

// confirm checks with the device's own password that its card answers at addr.
func (s *scan) confirm(ctx context.Context, d *provisioningv1.DPUDevice, addr netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return s.access.Do(ctx, d, func(ctx context.Context, c *redfish.Client) error {
		// Do goes by the latest spec, which another worker may just have changed.
		if c.Addr() != addr {
			return errElsewhere
		}
		_, err := c.Login(ctx)
		return err
	})
}

func setUUID(d *provisioningv1.DPUDevice, uuid string) {
	if uuid != "" && len(uuid) <= maxUUID {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, provisioningv1.BMCUUIDAnnotation, uuid)
	}
}

// refreshUUID records a changed UUID. A device that was made by hand is worth
// the write only once it has a password of its own.
func (s *scan) refreshUUID(ctx context.Context, d *provisioningv1.DPUDevice, uuid string) error {
	recorded, updated := d.Annotations[provisioningv1.BMCUUIDAnnotation], d.DeepCopy()
	setUUID(updated, uuid)
	needed := recorded != "" ||
		(bmc.PerDevice(d.Status.BMCCredentialSecretName) && meta.IsStatusConditionTrue(d.Status.Conditions, provisioningv1.DPUDeviceCondReady))
	if !needed || updated.Annotations[provisioningv1.BMCUUIDAnnotation] == recorded {
		return nil
	}
	if err := s.write(ctx, func() error { return s.Client.Patch(ctx, updated, client.MergeFrom(d)) }); err != nil {
		return fmt.Errorf("DPUDevice %s could not be updated: %w", d.Name, err)
	}
	return nil
}
